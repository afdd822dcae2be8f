-- The tokens that may warn are read together, from among one for each resident.
CREATE INDEX operator_tokens ON tokens (hash) WHERE role IN ('admin', 'sender') AND revoked_at IS NULL;
