//! Passwords that change, and what `hailer check` makes of an account and its database.

use hailer_tests::{Channel, Database, Hailer, Kind, Server, until};

use super::{assert_refused, check, logged, warned};

/// The database's URL with another `USER:PASSWORD`.
fn url_as(account: &str, database: &Database) -> String {
    format!("postgres://{account}@{}", database.url().split_once('@').unwrap().1)
}

#[tokio::test]
async fn a_password_in_a_file_is_rotated_with_no_restart() {
    let (server, channel) = (Server::start(Kind::Postgres).await, Channel::new(Kind::Nats));
    let (database, consumer) = (Database::create_on(server.url()).await, channel.consume().await);
    database
        .execute("CREATE USER ops PASSWORD 's3cret-1'; GRANT ALL ON SCHEMA public TO ops")
        .await;
    let url = url_as("ops:${file:password}", &database);
    let mut hailer = Hailer::prepare(&url, &format!("{}[events]", channel.section("city")));
    let file = hailer.write("password", "s3cret-1\n");
    hailer.up().await;
    database.add_town([3, 2, 1]).await;
    let disconnect = async || {
        let end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'ops'";
        database.execute(end).await;
    };
    let works = async |id: &str| {
        // Long enough for every task to have met its closed connection.
        let settled = "EXISTS (SELECT FROM pg_stat_activity
            WHERE query LIKE 'LISTEN%' AND backend_start < now() - interval '0.3 seconds')";
        until("the listener", async || database.holds(settled).await).await;
        hailer.get_until("/readyz", |ready| ready.get("failing_tasks").is_none()).await;
        assert_eq!(warned(&hailer, &consumer, id).await.len(), 6);
    };

    // The file first: until the server follows, the old password stays in use.
    std::fs::remove_file(file).unwrap();
    logged(&hailer, "cannot read password").await;
    hailer.write("password", "s3cret/2@\n");
    logged(&hailer, "the old one stays in use").await;
    assert_eq!(warned(&hailer, &consumer, "between").await.len(), 6);
    database.execute("ALTER USER ops PASSWORD 's3cret/2@'").await;
    disconnect().await;
    works("second").await;

    // The server first: until the file follows, the database is unavailable.
    database.execute("ALTER USER ops PASSWORD 's3cret-3'").await;
    disconnect().await;
    until("the refusal", async || {
        let reply = hailer.get("/v1/alerts").await;
        assert_ne!(reply.status, 500, "{}", reply.text);
        reply.status == 503 && reply.text.contains("password authentication failed")
    })
    .await;
    hailer.write("password", "s3cret-3\n");
    works("third").await;
    assert!(!hailer.log().contains("s3cret"), "{}", hailer.log());
}

#[tokio::test]
async fn a_url_in_a_file_cannot_move_a_dispatcher_to_another_installation() {
    let (ours, theirs) = (Database::create().await, Database::create().await);
    let mut hailer = Hailer::prepare("${file:url}", "");
    hailer.write("url", ours.url());
    tokio::join!(hailer.up(), Hailer::start(&theirs, ""));
    ours.add_town([2, 0, 0]).await;
    hailer.write("url", theirs.url());
    logged(&hailer, "belongs to another installation").await;
    assert_eq!(hailer.get("/v1/status").await.ok()["subscribers"], 2);
}

#[tokio::test]
async fn check_passes_only_where_serve_starts() {
    let server = Server::start(Kind::Postgres).await;
    let database = Database::create_on(server.url()).await;
    let owner = || Hailer::prepare(database.url(), "");
    let guest = || Hailer::prepare(&url_as("guest:guest", &database), "");

    database.execute("CREATE TABLE positions (of_another_program text)").await;
    assert_refused(owner(), "\"positions\" already exists").await;
    database.execute("DROP TABLE positions, _sqlx_migrations").await;

    let in_a_schema = Hailer::prepare(database.url(), "[database]\nschema = 'county'");
    for hailer in [owner(), in_a_schema] {
        let (ok, detail) = check(&hailer).await;
        assert!(ok && detail.contains("will create"), "{detail}");
    }
    let is_empty = "to_regclass('_sqlx_migrations') IS NULL AND to_regnamespace('county') IS NULL";
    assert!(database.holds(is_empty).await, "the check has left something behind");

    owner().up().await;
    database
        .execute("CREATE USER guest PASSWORD 'guest'; GRANT ALL ON SCHEMA public TO guest")
        .await;
    assert_refused(guest(), "permission denied").await;

    // As if an upgrade were due.
    database.execute("GRANT ALL ON ALL TABLES IN SCHEMA public TO guest").await;
    assert!(check(&guest()).await.0);
    let last = "(SELECT max(version) FROM _sqlx_migrations)";
    database.execute(&format!("DELETE FROM _sqlx_migrations WHERE version = {last}")).await;
    let (ok, detail) = check(&guest()).await;
    assert!(!ok && detail.contains("only their owner"), "{detail}");

    database.execute("UPDATE _sqlx_migrations SET checksum = '' WHERE version = 1").await;
    assert_refused(owner(), "migration 1 ").await;
}
