-- The W3C trace context of the request that made a version.
ALTER TABLE versions ADD trace jsonb;
-- Its messages' ids end in its key. Those of earlier versions stay as they were, for their repeats.
ALTER TABLE versions ADD has_message_ids boolean NOT NULL DEFAULT false;

-- Why some of a run's messages went in the default shape, in place of the broker's own.
ALTER TABLE runs ADD shape_fault text;

-- The ids of the messages that were cut between two checkpoints. A message for one person is not
-- here unless it was cut again, since its id can be worked out. A later row overrides an earlier.
CREATE TABLE batches (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    -- Start and end of each message's stretch, in turn.
    stretches integer[] NOT NULL,
    -- Sixteen bytes for each.
    ids bytea NOT NULL
);
CREATE INDEX ON batches (run);

ALTER TABLE tokens ADD expires_at timestamptz;
