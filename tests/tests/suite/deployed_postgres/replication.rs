//! Rows that arrive by logical replication, or under `session_replication_role = replica`.

use std::collections::BTreeSet;

use hailer_tests::{CENTRE, Channel, Database, Hailer, Kind, Server, Site, until};
use serde_json::json;

use super::warned;

fn ids<const N: usize>(ids: [&str; N]) -> BTreeSet<String> {
    ids.map(String::from).into()
}

#[tokio::test]
async fn the_next_alert_sees_rows_from_logical_replication() {
    let mut server = Server::prepare(Kind::Postgres);
    server.configure("wal_level = logical\nwal_retrieve_retry_interval = 100ms");
    server.up().await;
    let (source, database) =
        (Database::create_on(server.url()).await, Database::create_on(server.url()).await);
    let channel = Channel::new(Kind::Nats);
    let consumer = channel.consume().await;
    let hailer = Hailer::start(&database, &channel.section("city")).await;
    let (lat, lon) = CENTRE;
    let replicated = async |change: &str, condition: &str| {
        source.execute(change).await;
        until(condition, async || database.holds(condition).await).await;
    };

    // The agency's own table has no `key`, and only some of the columns.
    source
        .execute(&format!(
            "CREATE TABLE subscribers (id text PRIMARY KEY, home_lat float8, home_lon float8);
             INSERT INTO subscribers VALUES ('ana', {lat}, {lon}), ('bo', {lat}, {lon});
             CREATE PUBLICATION roster FOR TABLE subscribers"
        ))
        .await;
    // Within one server, a subscription cannot make its own slot.
    source.execute("SELECT pg_create_logical_replication_slot('roster', 'pgoutput')").await;
    database
        .execute(&format!(
            "CREATE SUBSCRIPTION roster CONNECTION '{}' PUBLICATION roster WITH (create_slot = false)",
            source.url()
        ))
        .await;
    replicated("SELECT", "(SELECT srsubstate = 'r' FROM pg_subscription_rel)").await;
    assert_eq!(warned(&hailer, &consumer, "copied").await, ids(["ana", "bo"]));

    let token = json!({"name": "phone", "role": "subscriber", "subscriber": "ana"});
    let token = hailer.post("/v1/tokens", &token).await.expect(201);
    let phone = hailer.with_token(token["token"].as_str().unwrap());
    phone.get("/v1/subscribers/ana").await.ok();
    database
        .execute(&format!(
            "UPDATE subscribers SET opted_out = '{{sms}}', privacy = '{{\"team-map\": \"never\"}}';
             INSERT INTO positions (key, lat, lon) SELECT key, {lat}, {lon} FROM subscribers
             WHERE id = 'ana'"
        ))
        .await;
    let changes = format!(
        "DELETE FROM subscribers WHERE id = 'ana'; UPDATE subscribers SET home_lat = 0;
         INSERT INTO subscribers VALUES ('cy', {lat}, {lon})"
    );
    replicated(&changes, "EXISTS (SELECT FROM subscribers WHERE id = 'cy')").await;
    assert_eq!(warned(&hailer, &consumer, "changed").await, ids(["cy"]));
    assert!(database.holds("NOT EXISTS (SELECT FROM positions)").await);

    // Whoever gets the id next has its refusals, and not its token.
    let has_refusals = "EXISTS (SELECT FROM subscribers
        WHERE id = 'ana' AND opted_out = '{sms}' AND privacy ->> 'team-map' = 'never')";
    replicated("INSERT INTO subscribers VALUES ('ana', 0, 0)", has_refusals).await;
    until("401", async || phone.get("/v1/subscribers/ana").await.status == 401).await;
}

#[tokio::test]
async fn the_next_alert_sees_rows_written_in_the_replica_role() {
    let Site { hailer, channel, database } = &Site::start(Kind::Nats).await;
    let consumer = channel.consume().await;
    let (lat, lon) = CENTRE;
    let as_replica = async |sql: String| {
        database.execute(&format!("SET session_replication_role = replica; {sql}")).await;
    };

    // A position may come before its subscriber.
    as_replica(format!(
        "INSERT INTO subscribers (id, home_lat, home_lon) VALUES ('home', {lat}, {lon});
         INSERT INTO subscribers (id, postal_code) VALUES ('coded', '92617'), ('moving', NULL);
         INSERT INTO positions (key, lat, lon) VALUES (900, {lat}, {lon})"
    ))
    .await;
    assert_eq!(warned(hailer, &consumer, "first").await, ids(["home"]));
    as_replica(format!(
        "INSERT INTO places (code, lat, lon) VALUES ('POSTAL:92617', {lat}, {lon});
         INSERT INTO positions (key, lat, lon) SELECT key, {lat}, {lon} FROM subscribers
             WHERE id = 'moving';
         INSERT INTO subscribers (key, id) OVERRIDING SYSTEM VALUE VALUES (900, 'late');
         DELETE FROM subscribers WHERE id = 'home'"
    ))
    .await;
    assert_eq!(warned(hailer, &consumer, "second").await, ids(["coded", "late", "moving"]));
    as_replica("TRUNCATE positions".into()).await;
    assert_eq!(warned(hailer, &consumer, "third").await, ids(["coded"]));
    database.execute("UPDATE subscribers SET opted_out = '{sms}'").await;
    as_replica("TRUNCATE subscribers CASCADE; INSERT INTO subscribers (id) VALUES ('late')".into())
        .await;
    assert!(database.holds("(SELECT opted_out FROM subscribers) = '{sms}'").await);

    // An ordinary import still logs one row, however many it adds.
    database.execute("DELETE FROM registry_changes").await;
    database.add_town([100, 0, 0]).await;
    assert!(database.holds("(SELECT count(*) FROM registry_changes) = 1").await);
}

/// Guards later migrations.
#[tokio::test]
async fn every_mirrored_table_and_cascade_is_covered() {
    let database = Database::create().await;
    let _hailer = Hailer::start(&database, "").await;
    let covered: Vec<(String, bool)> = sqlx::query_as(
        "SELECT tgrelid::regclass::text, EXISTS (SELECT FROM pg_trigger
             WHERE tgrelid = t.tgrelid AND tgname = 'mirror_replicated' AND tgenabled = 'R')
         FROM pg_trigger t WHERE tgname = 'mirror_insert'
         UNION ALL
         SELECT line, strpos(pg_get_functiondef('remove_replicated_subscriber'::regproc), line) > 0
             AND NOT EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.conrelid)
         FROM pg_constraint c JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1],
             format('DELETE FROM %s WHERE %s = OLD.key', conrelid::regclass, attname) AS line
         WHERE confrelid = 'subscribers'::regclass",
    )
    .fetch_all(&mut database.connect().await)
    .await
    .unwrap();
    assert!(covered.len() >= 18 && covered.iter().all(|(_, is)| *is), "{covered:#?}");
}
