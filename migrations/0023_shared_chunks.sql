-- A chunk that an earlier version of the same alert has stored already is not stored again.
-- An alert's versions are only ever deleted together, so what is pointed at stays.

ALTER TABLE chunks
    -- The chunk that has this one's keys, texts and reasons. Its own are then empty.
    ADD same_run bigint,
    ADD same_start integer,
    -- SHA-256 of the three, by which a later version finds it. An erasure takes it away.
    ADD digest bytea;

-- From here on, `chunks.reasons` may be packed. It is then shorter than `keys`, and has five bytes for
-- each stretch of people with one reason: that reason, and how many more than one they are.

-- The usual compression holds up an alert with a long outline. Not every Postgres is built with LZ4.
DO $$ BEGIN
    ALTER TABLE versions ALTER content SET COMPRESSION lz4, ALTER texts SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;
