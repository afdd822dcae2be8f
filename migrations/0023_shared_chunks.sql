-- A chunk that an earlier version of the same alert has stored already is not stored again.
-- An alert's versions are only ever deleted together, so what is pointed at stays.

ALTER TABLE chunks
    -- The chunk that has this one's keys, texts and reasons. Its own are then empty.
    ADD same_run bigint,
    ADD same_start integer,
    -- SHA-256 of the three, by which a later version finds it. An erasure takes it away.
    ADD digest bytea,
    ADD erasures integer NOT NULL DEFAULT 0;

-- From here on, `chunks.reasons` may be packed. It is then shorter than `keys`, and has five bytes for
-- each stretch of people with one reason: that reason, and how many more than one they are.

-- The usual compression holds up an alert with a long outline. Not every Postgres is built with LZ4.
DO $$ BEGIN
    ALTER TABLE versions ALTER content SET COMPRESSION lz4, ALTER texts SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;

-- An older dispatcher would take a shared chunk for an empty one. While one is still running beside
-- a newer one, it can hold no lane, and plan no version that knows of earlier ones.
ALTER TABLE versions DROP CONSTRAINT planner_knows_format_2;
UPDATE versions SET planner = '3:', planner_until = now() WHERE planner LIKE '2:%';
ALTER TABLE versions ADD CONSTRAINT planner_knows_format_3 CHECK (plan IS NULL OR planner LIKE '3:%');
ALTER TABLE lanes DROP CONSTRAINT holder_knows_format_2;
UPDATE lanes SET holder = NULL, epoch = epoch + 1, expires_at = '-infinity';
ALTER TABLE lanes ADD CONSTRAINT holder_knows_format_3 CHECK (holder LIKE '3:%');

-- It would also blank the wrong bytes of packed reasons, and say that someone had been erased.
CREATE FUNCTION refuse_older_erasure() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'this dispatcher is too old to erase a subscriber: upgrade it, or ask one that is upgraded';
END $$;
CREATE TRIGGER refuse_older_erasure BEFORE UPDATE OF reasons ON chunks
FOR EACH ROW WHEN (NEW.erasures = OLD.erasures) EXECUTE FUNCTION refuse_older_erasure();
