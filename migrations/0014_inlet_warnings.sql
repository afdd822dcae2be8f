-- What the broker's adapter found amiss when the inlet last began to listen.
ALTER TABLE inlets ADD COLUMN warnings text[] NOT NULL DEFAULT '{}';
