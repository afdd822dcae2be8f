-- What is known of each neighbouring agency, and what the next envelope owes it.
CREATE TABLE peers (
    name text COLLATE "C" PRIMARY KEY,
    heard_at timestamptz,
    -- When its newest envelope was sent, by its clock.
    newest timestamptz,
    -- When the newest of ours that it has had was sent.
    echo timestamptz,
    sent_at timestamptz,
    -- The revision of `aid_ledgers.statement` that was last sent.
    stated bigint NOT NULL DEFAULT 0,
    owes_reply boolean NOT NULL DEFAULT false,
    acknowledgements jsonb NOT NULL DEFAULT '[]',
    -- Why sending fails, and why its last envelope was set aside.
    unsent text,
    refused text,
    advert jsonb,
    -- The digest of our own last advert to it.
    advertised bytea,
    advertised_at timestamptz
);

-- Messages that wait for a peer's acknowledgement.
CREATE TABLE peer_outbox (
    peer text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    rank smallint NOT NULL,
    message text NOT NULL,
    due_at timestamptz NOT NULL DEFAULT '-infinity',
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (peer, key)
);
CREATE INDEX ON peer_outbox (peer, rank, version);

-- The envelopes and messages that have been taken, for as long as they could come again.
CREATE TABLE peer_seen (
    peer text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (peer, key)
);

-- The borrowing and lending of units, with each peer.
CREATE TABLE aid_ledgers (
    peer text COLLATE "C" PRIMARY KEY,
    -- Our own records, and what they come to for the peer. Both change only under the incidents' lock.
    ledger jsonb NOT NULL DEFAULT '{}',
    statement jsonb NOT NULL DEFAULT '{}',
    revision bigint NOT NULL DEFAULT 0,
    -- The peer's newest statement, and when it was sent, by its clock.
    heard jsonb NOT NULL DEFAULT '{}',
    heard_sent_at timestamptz NOT NULL DEFAULT '-infinity',
    in_touch_until timestamptz NOT NULL DEFAULT '-infinity'
);

-- The incidents that stand for a neighbour's call, each with the one unit that is lent to it. This
-- is no column of `incidents`, because an earlier release's prepared statements select all of those.
CREATE TABLE lent_incidents (
    incident bigint PRIMARY KEY REFERENCES incidents ON DELETE CASCADE,
    agency text COLLATE "C" NOT NULL
);

ALTER TABLE assignments
    -- A borrowed unit has its agency's name, and no key here.
    ADD agency text COLLATE "C",
    ALTER unit_key DROP NOT NULL,
    -- The agency whose unit was sooner, and went in this one's place.
    ADD replaced_by text COLLATE "C",
    -- An operator chose the unit, so no neighbour's takes its place.
    ADD by_hand boolean NOT NULL DEFAULT false;
