-- The value of the rule's aggregate, if it has one.
ALTER TABLE matches ADD value double precision;
