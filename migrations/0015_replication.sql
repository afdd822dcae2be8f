-- Rows that arrive by logical replication, or under `session_replication_role = replica`, have the
-- same effects as any others.
--
-- There Postgres fires neither ordinary triggers nor foreign keys' cascades, and replication fires
-- no trigger for a statement except TRUNCATE. So the work is done for each row, by triggers that
-- fire only in that role and so cost an ordinary import nothing.

CREATE FUNCTION note_replicated_row() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO registry_changes (source, keys)
    VALUES (TG_TABLE_NAME, CASE WHEN OLD.key <> NEW.key THEN ARRAY[OLD.key, NEW.key]
                                ELSE ARRAY[coalesce(NEW.key, OLD.key)] END);
    RETURN NULL;
END $$;

-- Call it after `mirror_table`.
CREATE PROCEDURE mirror_replicated_rows(followed regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'CREATE TRIGGER mirror_replicated AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW '
        'EXECUTE FUNCTION note_replicated_row()', followed
    );
    EXECUTE format(
        'ALTER TABLE %s ENABLE REPLICA TRIGGER mirror_replicated, '
        'ENABLE ALWAYS TRIGGER mirror_truncate', followed
    );
END $$;

CALL mirror_replicated_rows('subscribers');
CALL mirror_replicated_rows('positions');
CALL mirror_replicated_rows('places');
CALL mirror_replicated_rows('scopes');
CALL mirror_replicated_rows('position_subscriptions');

-- What `revoke_on_delete`, `keep_withdrawals_on_delete` and the cascades do, for one subscriber.
CREATE FUNCTION remove_replicated_subscriber() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    limits jsonb;
BEGIN
    UPDATE tokens SET revoked_at = coalesce(revoked_at, now()), subscriber = NULL
    WHERE subscriber = OLD.id;

    SELECT jsonb_object_agg(purpose, consent) INTO limits
    FROM jsonb_each(OLD.privacy) AS terms (purpose, consent) WHERE consent <> '"exact"';
    IF OLD.opted_out <> '{}' OR limits IS NOT NULL THEN
        INSERT INTO withdrawals (id_hash, quick_hash, key, opted_out, privacy)
        VALUES (sha256(convert_to(OLD.id, 'UTF8')), hashtext(OLD.id), OLD.key,
                nullif(OLD.opted_out, '{}'), limits)
        ON CONFLICT (id_hash) DO UPDATE
            SET key = excluded.key, opted_out = excluded.opted_out, privacy = excluded.privacy;
    END IF;

    -- A line for each foreign key to `subscribers`. Written out, so that each is planned once.
    DELETE FROM positions WHERE key = OLD.key;
    DELETE FROM position_subscriptions WHERE key = OLD.key;
    DELETE FROM position_views WHERE consumer = OLD.key;
    DELETE FROM position_views WHERE member = OLD.key;
    DELETE FROM set_aside WHERE sender = OLD.key;
    DELETE FROM events WHERE about = OLD.key;
    DELETE FROM matches WHERE about = OLD.key;
    DELETE FROM zone_members WHERE subscriber = OLD.key;
    DELETE FROM event_subscriptions WHERE subscriber = OLD.key;
    DELETE FROM link_presence WHERE subscriber = OLD.key;
    DELETE FROM link_traffic WHERE subscriber = OLD.key;
    DELETE FROM help_requests WHERE subscriber = OLD.key;
    DELETE FROM safe_replies WHERE subscriber = OLD.key;
    RETURN NULL;
END $$;

-- What `restore_withdrawals` does, for one subscriber.
CREATE FUNCTION add_replicated_subscriber() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF EXISTS (SELECT FROM withdrawals WHERE quick_hash = hashtext(NEW.id)) THEN
        PERFORM apply_withdrawals(ARRAY[NEW.key]);
    END IF;
    -- Tables are first copied in any order, and a mirror ignores the position of a stranger.
    IF EXISTS (SELECT FROM positions WHERE key = NEW.key) THEN
        INSERT INTO registry_changes (source, keys) VALUES ('positions', ARRAY[NEW.key]);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER remove_replicated AFTER DELETE ON subscribers
FOR EACH ROW EXECUTE FUNCTION remove_replicated_subscriber();
CREATE TRIGGER add_replicated AFTER INSERT ON subscribers
FOR EACH ROW EXECUTE FUNCTION add_replicated_subscriber();

ALTER TABLE subscribers
    ENABLE REPLICA TRIGGER remove_replicated,
    ENABLE REPLICA TRIGGER add_replicated,
    ENABLE ALWAYS TRIGGER revoke_on_truncate,
    ENABLE ALWAYS TRIGGER keep_withdrawals_on_truncate;
ALTER TABLE position_views ENABLE ALWAYS TRIGGER forget_on_delete;
