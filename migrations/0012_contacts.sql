-- Subscribers' details and opt-outs, and what is kept of their wishes when they are removed.

ALTER TABLE subscribers
    -- Free text, such as a name, an address and needs.
    ADD details jsonb CONSTRAINT details_are_an_object CHECK (jsonb_typeof(details) = 'object'),
    -- Channels (a kind of contact, or a broker's name) and single addresses (`sms:+19495550100`).
    ADD opted_out text[] CONSTRAINT opt_outs_are_a_plain_list CHECK (
        CASE WHEN array_ndims(opted_out) > 1 OR array_lower(opted_out, 1) <> 1 THEN false
             ELSE array_position(opted_out, NULL) IS NULL END
    );

-- What removed subscribers had refused, under the SHA-256 of each id, until that id comes back.
CREATE TABLE withdrawals (
    id_hash bytea PRIMARY KEY,
    -- Postgres's own hash of the id. Working out the SHA-256 of every new id would slow an import.
    quick_hash integer NOT NULL,
    -- The key that they had, so that erasure can still find what was stored under it.
    key integer NOT NULL,
    opted_out text[],
    privacy jsonb
);
CREATE INDEX ON withdrawals (quick_hash);

-- Only limits are kept, and no consent, because the id may go to someone else.
CREATE FUNCTION keep_withdrawals() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    EXECUTE format($sql$
        INSERT INTO withdrawals (id_hash, quick_hash, key, opted_out, privacy)
        SELECT sha256(convert_to(id, 'UTF8')), hashtext(id), key, nullif(opted_out, '{}'), limits
        FROM (SELECT * FROM %I WHERE opted_out IS NOT NULL OR privacy IS NOT NULL) AS leaving,
            LATERAL (SELECT jsonb_object_agg(purpose, consent) AS limits
                     FROM jsonb_each(privacy) AS terms (purpose, consent)
                     WHERE consent <> '"exact"') AS kept
        WHERE opted_out <> '{}' OR limits IS NOT NULL
        ON CONFLICT (id_hash) DO UPDATE
            SET key = excluded.key, opted_out = excluded.opted_out, privacy = excluded.privacy
    $sql$, CASE TG_OP WHEN 'TRUNCATE' THEN 'subscribers' ELSE 'gone' END);
    RETURN NULL;
END $$;

CREATE TRIGGER keep_withdrawals_on_delete AFTER DELETE ON subscribers REFERENCING OLD TABLE AS gone
FOR EACH STATEMENT EXECUTE FUNCTION keep_withdrawals();
CREATE TRIGGER keep_withdrawals_on_truncate BEFORE TRUNCATE ON subscribers
FOR EACH STATEMENT EXECUTE FUNCTION keep_withdrawals();

-- Gives back to those of these subscribers who had been removed what was kept of them.
CREATE FUNCTION apply_withdrawals(candidates integer[]) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT
-- The planner cannot see the rows of an import that is under way, and would scan the table.
SET enable_hashjoin = off SET enable_mergejoin = off SET enable_seqscan = off AS $$
    WITH back AS (
        DELETE FROM withdrawals w USING subscribers added
        WHERE added.key = ANY(candidates) AND w.id_hash = sha256(convert_to(added.id, 'UTF8'))
        RETURNING added.key, w.opted_out, w.privacy
    )
    UPDATE subscribers s SET
        opted_out = nullif(ARRAY(SELECT DISTINCT unnest(back.opted_out || s.opted_out) ORDER BY 1), '{}'),
        privacy = nullif(coalesce(s.privacy, '{}') || coalesce((
            SELECT jsonb_object_agg(purpose, consent)
            FROM jsonb_each(back.privacy) AS terms (purpose, consent)
            -- A kept limit must not loosen `never`, which is also the team map's default.
            WHERE consent = '"never"' OR coalesce(s.privacy ->> purpose,
                CASE purpose WHEN 'team-map' THEN 'never' ELSE 'exact' END) <> 'never'
        ), '{}'), '{}')
    FROM back WHERE s.key = back.key;
$$;

-- It runs once for a statement, and does no work for each row while nothing is kept.
CREATE FUNCTION restore_withdrawals() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
-- An import turns these off for its own statements.
SET enable_hashjoin = on SET enable_seqscan = on SET jit = off AS $$
DECLARE
    candidates integer[];
BEGIN
    IF NOT EXISTS (SELECT FROM withdrawals) THEN
        RETURN NULL;
    END IF;
    -- `EXECUTE` plans afresh, because one new row and a million need different plans.
    EXECUTE 'SELECT array_agg(added.key) FROM added JOIN withdrawals ON quick_hash = hashtext(id)'
        INTO candidates;
    IF candidates IS NOT NULL THEN
        PERFORM apply_withdrawals(candidates);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER restore_withdrawals AFTER INSERT ON subscribers REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION restore_withdrawals();
