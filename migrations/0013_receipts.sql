-- Who was reached: receipts and replies, failover, brokers' outages and the standing test.

ALTER TABLE runs
    -- 0 as it was planned, 1 passed on from another broker, 2 and up resent.
    ADD round smallint NOT NULL DEFAULT 0,
    -- Not sent when their turn came, because they had opted out or answered meanwhile.
    ADD skipped integer NOT NULL DEFAULT 0,
    -- Since when the broker has answered only "try again".
    ADD stuck_since timestamptz;
DO $$ BEGIN
    EXECUTE format('ALTER TABLE runs DROP CONSTRAINT %I', (
        SELECT conname FROM pg_constraint WHERE conrelid = 'runs'::regclass AND contype = 'u'));
END $$;
ALTER TABLE runs ADD UNIQUE (version, broker, tier, class, severity, round);

-- A run has one writer at a time, so its rows commit in the order of this key.
ALTER TABLE receipts ADD key bigint GENERATED ALWAYS AS IDENTITY;

ALTER TABLE versions
    -- The brokers that it goes through. Null in a cancel, and in a version that is older than this.
    ADD brokers text[],
    -- The brokers that gave receipts when it was accepted.
    ADD receipts_from text[] NOT NULL DEFAULT '{}';

-- A sender who may see who has not been reached.
ALTER TABLE tokens ADD sees_unreached boolean NOT NULL DEFAULT false;

-- What gateways and people have said of a version: one row for all who say the same at one time.
CREATE TABLE recipient_receipts (
    version bigint NOT NULL REFERENCES versions ON DELETE CASCADE,
    -- Empty if it is not known.
    broker text NOT NULL,
    -- For a failure, the round of the run that failed.
    round smallint NOT NULL,
    -- 0 delivered, 1 failed, 2 read, 3 safe, 4 help.
    status smallint NOT NULL,
    -- Four bytes for each, little-endian: the subscriber's key, or 0 for someone erased.
    keys bytea NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    -- Dispatchers read only what is new to them, by transaction snapshots.
    xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
    merged boolean NOT NULL DEFAULT false
);
ALTER TABLE recipient_receipts ALTER keys SET STORAGE EXTERNAL;
CREATE INDEX ON recipient_receipts (version, xid);
CREATE INDEX ON recipient_receipts (at) WHERE NOT merged;

-- A request for help stands until the same person says, at a later time, that they are safe.
CREATE TABLE help_requests (
    subscriber integer NOT NULL REFERENCES subscribers (key) ON DELETE CASCADE,
    -- Null if it is about no alert.
    alert bigint REFERENCES alerts (key) ON DELETE CASCADE,
    asked_at timestamptz NOT NULL,
    -- When it last became an event.
    announced_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX ON help_requests (subscriber, coalesce(alert, 0));
CREATE INDEX ON help_requests (alert);

-- The latest time at which each person has said that they are safe, if they gave a time.
CREATE TABLE safe_replies (
    subscriber integer PRIMARY KEY REFERENCES subscribers (key) ON DELETE CASCADE,
    at timestamptz NOT NULL
);

CREATE TABLE outages (
    broker text NOT NULL,
    began_at timestamptz NOT NULL DEFAULT now(),
    ended_at timestamptz,
    cause text NOT NULL
);
CREATE UNIQUE INDEX ON outages (broker) WHERE ended_at IS NULL;

-- The last standing test of each test recipient on each broker.
CREATE TABLE standing_tests (
    broker text NOT NULL,
    recipient text COLLATE "C" NOT NULL,
    subject text NOT NULL,
    sent_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    answered_at timestamptz,
    -- Why it has failed, before it is due.
    cause text,
    -- How the one before it went.
    was_ok boolean,
    PRIMARY KEY (broker, recipient)
);
