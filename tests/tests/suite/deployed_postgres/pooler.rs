//! PgBouncer.

use hailer_tests::{CENTRE, Channel, Database, Hailer, Kind, PgBouncer, until};

use super::{assert_refused, check, warned};

#[tokio::test]
async fn session_mode_works_with_stock_settings() {
    for (setting, schema) in [("", "public"), ("[database]\nschema = 'county'", "county")] {
        let (database, channel) = (Database::create().await, Channel::new(Kind::Nats));
        let consumer = channel.consume().await;
        let pooler = PgBouncer::start(database.url(), "").await;
        let config = format!("{}[events]\n{setting}", channel.section("city"));
        let mut hailer = Hailer::prepare(pooler.url(), &config);
        let (ok, detail) = check(&hailer).await;
        assert!(ok, "{detail}");
        hailer.up().await;

        let (lat, lon) = CENTRE;
        let add = format!(
            "INSERT INTO {schema}.subscribers (id, home_lat, home_lon) VALUES ('ana', {lat}, {lon})"
        );
        database.execute(&add).await;
        assert_eq!(warned(&hailer, &consumer, "flood").await, ["ana".into()].into());
        let listens = "EXISTS (SELECT FROM pg_stat_activity
            WHERE datname = current_database() AND query LIKE 'LISTEN%')";
        until("the listener", async || database.holds(listens).await).await;
        hailer.get_until("/readyz", |ready| ready.get("failing_tasks").is_none()).await;
    }
}

#[tokio::test]
async fn other_modes_are_refused_by_name_before_anything_is_written() {
    let database = Database::create().await;
    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 4",
        "pool_mode = statement",
    ] {
        let pooler = PgBouncer::start(database.url(), settings).await;
        assert_refused(Hailer::prepare(pooler.url(), ""), "`pool_mode = session`").await;
    }
    assert!(database.holds("NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'public')").await);
}

#[tokio::test]
async fn a_login_that_it_refuses_is_explained() {
    let database = Database::create().await;
    let pooler = PgBouncer::start(database.url(), "").await;
    for (url, words) in [
        (pooler.url().replace('@', "x@"), "check the user name and password"),
        (format!("{}?options=-cjit%3Doff", pooler.url()), "take it out of `database.url`"),
    ] {
        assert_refused(Hailer::prepare(&url, ""), words).await;
    }
}

#[tokio::test]
async fn a_pool_that_is_too_small_to_send_on_is_refused() {
    let database = Database::create().await;
    let pooler = PgBouncer::start(database.url(), "default_pool_size = 10").await;
    let words = "gave only 10 connections, and a dispatcher keeps 13 open";
    assert_refused(Hailer::prepare(pooler.url(), ""), words).await;
}
