-- The alerts and events that cross between neighbours.

-- The newest version of each alert that has been put in the outbox for a peer.
CREATE TABLE offered_alerts (
    peer text COLLATE "C" NOT NULL,
    alert text COLLATE "C" NOT NULL REFERENCES alerts ON DELETE CASCADE,
    number integer NOT NULL,
    -- The latest expiry of any version that the peer may have.
    until timestamptz NOT NULL,
    -- Why this version could not be sent, or was not taken.
    cause text,
    PRIMARY KEY (peer, alert)
);
CREATE INDEX ON offered_alerts (alert);

-- The newest that a peer has said of each of its alerts. The row outlasts the alert, so that a version
-- that comes late cannot bring it back.
CREATE TABLE taken_alerts (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    peer text COLLATE "C" NOT NULL,
    -- The peer's id for it, which may be used again for an alert that is raised later.
    alert text COLLATE "C" NOT NULL,
    raised_at timestamptz NOT NULL,
    -- 0 and null until all the pieces of a version have come.
    number integer NOT NULL DEFAULT 0,
    offer text,
    until timestamptz NOT NULL,
    -- The id of the alert that stands for it here. It is stored before that is raised.
    own_id text COLLATE "C" UNIQUE,
    -- When that alert must next be brought into line with the offer.
    due_at timestamptz,
    cause text,
    holder text,
    held_until timestamptz NOT NULL DEFAULT '-infinity',
    UNIQUE (peer, alert, raised_at)
);
CREATE INDEX ON taken_alerts (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE offer_pieces (
    taken bigint NOT NULL REFERENCES taken_alerts ON DELETE CASCADE,
    number integer NOT NULL,
    index integer NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (taken, number, index)
);

-- How far the log has been read for each peer that wants events.
CREATE TABLE event_exports (
    peer text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,
    topics text[] NOT NULL,
    sent bigint NOT NULL DEFAULT 0,
    -- It falls behind once the peer has left the configuration.
    checked_at timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 20);
