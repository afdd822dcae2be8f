//! Warnings first: what else is asked of a dispatcher keeps no alert from going out.

use std::fmt::Write;

use futures_util::future::join_all;
use hailer_tests::*;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::subscriptions::{at, register, token};

async fn town() -> Site {
    let site = Site::start(Kind::Nats).await;
    site.database.add_town([3, 0, 0]).await;
    site
}

async fn holding(site: &Site, lock: &str) -> PgConnection {
    let mut db = site.database.connect().await;
    sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {lock}"))).execute(&mut db).await.unwrap();
    db
}

async fn until_waiting_on_locks(site: &Site, count: i64) {
    let mut db = site.database.connect().await;
    let waiting = "SELECT count(*) FROM pg_stat_activity
                   WHERE datname = current_database() AND wait_event_type = 'Lock'";
    until("requests to wait on the lock", async || {
        sqlx::query_scalar::<_, i64>(waiting).fetch_one(&mut db).await.unwrap() >= count
    })
    .await;
}

fn all_clear() -> Value {
    json!({"reason": "all-clear"})
}

async fn warn_and_cancel(api: &Api, id: &str) {
    api.raise(&alert_at_centre(id)).await;
    api.post(&format!("/v1/alerts/{id}/cancel"), &all_clear()).await.expect(202);
}

#[track_caller]
fn is_told_to_retry(reply: &Reply) {
    assert!([429, 503].contains(&reply.status), "{reply:?}");
    assert!(reply.headers.contains_key("retry-after"), "{reply:?}");
}

#[tokio::test]
async fn requests_that_wait_on_locked_rows_give_up_and_hold_up_no_alert() {
    let site = town().await;
    let (hailer, consumer) = (&site.hailer, site.channel.consume().await);
    hailer.raise(&alert_at_centre("locked")).await;
    let sender = token(hailer, json!({"name": "desk", "role": "sender"})).await;
    let lock = "SELECT FROM subscribers FOR UPDATE; SELECT FROM alerts FOR UPDATE";
    let db = holding(&site, lock).await;

    let (path, spanish) = (format!("/v1/subscribers/{}", resident(0)), json!({"language": "es"}));
    let over = all_clear();
    let (edits, cancels, ()) = tokio::join!(
        join_all((0..15).map(|_| hailer.put(&path, &spanish))),
        join_all((0..15).map(|_| hailer.post("/v1/alerts/locked/cancel", &over))),
        async {
            until_waiting_on_locks(&site, 2).await;
            sender.raise(&alert_at_centre("urgent")).await;
            consumer.told("hailer.alert", "urgent", 3).await;
            sender.post("/v1/alerts/urgent/cancel", &over).await.expect(202);
            hailer.get(&path).await.ok();
        }
    );
    edits.iter().chain(&cancels).for_each(is_told_to_retry);
    assert!(edits.iter().any(|reply| reply.text.contains("locked by an import or by plain SQL")));
    drop(db);
    hailer.put(&path, &spanish).await.ok();
    hailer.post("/v1/alerts/locked/cancel", &over).await.expect(202);
}

#[tokio::test]
async fn an_alert_needs_none_of_the_connections_that_other_requests_share() {
    let database = Database::create().await;
    let config =
        format!("{}[database]\nmax_connections = 4\n", Channel::new(Kind::Mqtt).section("city"));
    let hailer = Hailer::start(&database, &config).await;
    let site = Site { hailer, channel: Channel::new(Kind::Mqtt), database };
    let hailer = &site.hailer;
    let mut crowd = Vec::new();
    for (number, role) in (0..8).zip(["admin", "viewer"].iter().cycle()) {
        crowd.push(token(hailer, json!({"name": format!("t{number}"), "role": role})).await);
    }
    let sender = token(hailer, json!({"name": "desk", "role": "sender"})).await;
    let _db = holding(&site, "LOCK incidents").await;
    let asking = join_all(crowd.iter().map(async |api| {
        loop {
            is_told_to_retry(&api.get("/v1/incidents").await);
        }
    }));
    let warning = async {
        until_waiting_on_locks(&site, 4).await;
        warn_and_cancel(&sender, "urgent").await;
        hailer.get("/readyz").await.ok();
    };
    tokio::select! {
        _ = asking => unreachable!(),
        () = warning => {}
    }
}

async fn connect(hailer: &Api, sent: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(&hailer.url()["http://".len()..]).await.unwrap();
    stream.write_all(sent).await.unwrap();
    stream
}

async fn until_closed(mut stream: TcpStream) -> String {
    let mut answer = Vec::new();
    let _ = within("the connection to be closed", stream.read_to_end(&mut answer)).await;
    String::from_utf8(answer).unwrap()
}

#[tokio::test]
async fn silent_and_stalled_clients_are_closed_and_leave_room_for_an_alert() {
    let mut site = town().await;
    site.hailer.kill();
    site.hailer.up_with_open_files(200).await;
    let hailer = &site.hailer;
    let mut silent = Vec::new();
    for _ in 0..220 {
        silent.push(connect(hailer, b"").await);
    }
    let half_a_head = connect(hailer, b"GET /readyz HTTP/1.1\r\nho").await;
    let head = format!(
        "POST /v1/alerts HTTP/1.1\r\nhost: h\r\nauthorization: Bearer {ADMIN_TOKEN}\r\n\
         content-length: 99\r\n\r\n{{"
    );
    let half_a_body = connect(hailer, head.as_bytes()).await;

    warn_and_cancel(&Api::new(hailer.url(), ADMIN_TOKEN), "urgent").await;
    assert!(hailer.log().contains("all 100 connections are in use"));
    let metrics = Api::new(hailer.url(), "").get("/metrics").await.text;
    assert!(metrics.contains("hailer_shed_total{kind=\"connections\"}"), "{metrics}");
    assert!(until_closed(half_a_body).await.starts_with("HTTP/1.1 408"));
    for stream in silent.into_iter().chain([half_a_head]) {
        assert_eq!(until_closed(stream).await, "");
    }
}

#[tokio::test]
async fn each_route_has_a_limit_that_fits_it_and_a_resident_has_the_smallest() {
    let site = town().await;
    let (hailer, id) = (&site.hailer, resident(0));
    let own = token(hailer, json!({"name": "own", "role": "subscriber", "subscriber": id})).await;
    let padded = |json: &str| format!("{json}{}", " ".repeat(2 << 20)).into_bytes();
    for (api, path, status) in [
        (&**hailer, "/v1/positions", 200),
        (&own, "/v1/positions", 413),
        (&own, "/v1/alerts", 413),
        (hailer, "/v1/tokens", 413),
        (hailer, "/v1/incidents", 413),
        (&hailer.with_token("unknown"), "/v1/alerts", 401),
    ] {
        let answer = api.post_bytes(path, "application/json", padded("[]")).await.expect(status);
        assert!(status != 413 || answer["detail"] == "the body is larger than 1 MiB", "{answer}");
    }
}

fn roster(people: usize, miles: f64) -> Vec<u8> {
    let (mut csv, (lat, lon)) = (String::from("id,home_lat,home_lon\n"), north_of_centre(miles));
    (0..people)
        .for_each(|n| writeln!(csv, "{},{lat},{}", resident(n), lon + n as f64 * 1e-7).unwrap());
    csv.into_bytes()
}

async fn nearest_tier(api: &Api) -> Value {
    api.post("/v1/alerts/preview", &alert_at_centre("a")).await.ok()["audience"]["high"].take()
}

#[tokio::test]
async fn a_large_import_shows_at_once_with_all_that_others_changed_meanwhile() {
    let site = town().await;
    let hailer = &site.hailer;
    let other = Hailer::start(&site.database, &site.channel.section("city")).await;
    let (mut imported, mut newcomers) = (false, 0);
    let mut importing =
        std::pin::pin!(hailer.post_bytes("/v1/roster", "text/csv", roster(21_000, 0.1)));
    while !imported {
        let id = format!("new-{newcomers}");
        let mut registering = std::pin::pin!(register(&other, &id, json!({"home": at(0.1)})));
        tokio::select! {
            reply = &mut importing => {
                imported = reply.ok()["imported"] == 21_000;
                registering.await;
            }
            () = &mut registering => {}
        }
        newcomers += 1;
    }
    for api in [hailer, &other] {
        assert_eq!(nearest_tier(api).await, 21_000 + newcomers);
    }
    hailer.post_bytes("/v1/roster?sync=true", "text/csv", roster(20_500, 500.0)).await.ok();
    register(hailer, "last", json!({"home": at(0.1)})).await;
    for api in [hailer, &other] {
        assert_eq!(nearest_tier(api).await, 1);
        assert_eq!(api.get("/v1/status").await.ok()["subscribers"], 20_501);
    }
}

#[tokio::test]
async fn a_dispatcher_is_not_ready_while_an_alert_would_wait_for_its_mirror() {
    let site = town().await;
    let db = holding(&site, "LOCK position_subscriptions").await;
    site.database.execute("UPDATE registry_era SET id = 'another'").await;
    let says_why = async || site.hailer.get("/readyz").await.text.contains("is being read again");
    until("/readyz to say why", says_why).await;
    drop(db);
    site.hailer.get_until("/readyz", |_| true).await;
    assert_eq!(nearest_tier(&site.hailer).await, 3);
}

#[tokio::test]
async fn an_inbox_follows_each_change_made_through_another_dispatcher() {
    let site = town().await;
    let other = Hailer::start(&site.database, &site.channel.section("city")).await;
    let headlines = async |id: &str| {
        let inbox = other.get(&format!("/v1/subscribers/{id}/inbox")).await.ok();
        let all = inbox["notifications"].as_array().unwrap().iter();
        Vec::from_iter(all.map(|event| event["data"]["headline"].as_str().unwrap().to_owned()))
    };
    let (first, mut alert) = (resident(0), alert_at_centre("a"));
    assert!(headlines(&first).await.is_empty());
    (alert["headline"], alert["follow"]) = ("Get ready".into(), true.into());
    site.hailer.raise(&alert).await;
    assert_eq!(headlines(&first).await, ["Get ready"]);
    alert["headline"] = "Leave now".into();
    site.hailer.put("/v1/alerts/a", &alert).await.ok();
    assert_eq!(headlines(&first).await, ["Leave now"]);
    register(&site.hailer, "late", json!({"home": at(0.1)})).await;
    until("the alert to follow", async || headlines("late").await == ["Leave now"]).await;
    site.hailer.post("/v1/alerts/a/cancel", &all_clear()).await.ok();
    assert!(headlines(&first).await.is_empty());
    other.get("/v1/subscribers/nobody/inbox").await.expect(404);
}
