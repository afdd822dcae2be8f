//! Races and crashes.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use hailer_tests::{Hailer, alert_at_centre};

use super::*;

/// Opens `incidents` all at once, through two dispatchers, and gives the units that they hold.
async fn race(units: usize, incidents: usize) -> (Vec<String>, u64) {
    let miles: Vec<f64> = (0..units).map(|n| n as f64 * 0.1).collect();
    let site = site(&miles).await;
    let config = site.channel.section("city")
        + "[services.ambulance]\nwait_if_undelivered = true\ntimeout = \"1 h\"";
    let second = Hailer::start(&site.database, &config).await;
    let dispatchers: [&Api; 2] = [&site.hailer, &second];
    join_all((0..incidents).map(|n| open(dispatchers[n % 2], incident(&format!("i{n}"), 1)))).await;

    let page = second.get("/v1/incidents?limit=1000").await.ok();
    let all = page["incidents"].as_array().unwrap();
    assert_eq!(all.len(), incidents);
    let held = all.iter().flat_map(|incident| each(&incident["assignments"], "unit"));
    let short = all.iter().map(|incident| incident["shortfall"]["ambulance"].as_u64().unwrap());
    (held.map(String::from).collect(), short.sum())
}

#[tokio::test]
async fn two_hundred_incidents_through_two_dispatchers_hold_fifty_units_once_each() {
    let (held, short) = race(50, 200).await;
    assert_eq!((held.len(), BTreeSet::from_iter(&held).len(), short), (50, 50, 150));
}

#[tokio::test]
async fn of_two_operators_with_one_unit_free_one_gets_it_and_one_a_shortfall() {
    assert_eq!(race(1, 2).await, (vec!["m1".to_owned()], 1));
}

#[tokio::test]
async fn an_offer_that_outlives_its_dispatcher_still_passes_to_the_next_unit() {
    let mut site = site(&[1.0, 2.0]).await;
    let consumer = site.channel.consume_from(site.channel.dispatch()).await;
    open(&site.hailer, incident("i", 1)).await;
    consumer.told("hailer.assignment", "i", 1).await;
    site.hailer.kill();
    // The deadline is brought forward only now, so that it cannot have passed before the kill.
    site.database.execute("UPDATE assignments SET answer_by = now() + interval '1 second'").await;
    site.hailer.up().await;

    let offers = consumer.told("hailer.assignment", "i", 2).await;
    assert!(offers.iter().any(|offer| offer.recipient.as_deref() == Some("m2")));
    assert_eq!(states(&shown(&site.hailer, "i").await), "m1 timed-out, m2 offered");
    consumer.told("hailer.stand-down", "i", 1).await;
    refused(act(&site.hailer, "i", "m1", "accept").await, 409, "`timed-out`");
    assert_eq!(states(&open(&site.hailer, incident("next", 2)).await), "m1 offered");
}

#[tokio::test]
async fn an_assignment_passes_the_high_tier_of_an_alert() {
    // At this rate the alert takes longer than any test may wait.
    let site = Site::with(Channel::new(Kind::Mqtt), "max_rate = '5/s'").await;
    let api = &site.hailer;
    site.database.add_town([3000, 0, 0]).await;
    add_unit(api, "m1", 1.0, json!({"service": "ambulance"})).await;
    let residents = site.channel.consume().await;
    let crews = site.channel.consume_from(site.channel.dispatch()).await;
    api.raise(&alert_at_centre("flood")).await;
    residents.messages(1).await;

    open(api, incident("i", 1)).await;
    crews.told("hailer.assignment", "i", 1).await;
    let progress = api.get("/v1/alerts/flood").await.ok();
    assert!(progress["brokers"]["city"]["high"]["pending"].as_u64() > Some(2000), "{progress}");
}

#[tokio::test]
async fn a_request_that_fails_half_way_keeps_no_unit() {
    let site = site(&[1.0]).await;
    let obstacle = "ALTER TABLE notices ADD CONSTRAINT obstacle CHECK (subject <> 'doomed')";
    site.database.execute(obstacle).await;
    site.hailer.post("/v1/incidents", &incident("doomed", 1)).await.expect(500);
    site.hailer.get("/v1/incidents/doomed").await.expect(404);
    assert_eq!(states(&open(&site.hailer, incident("i", 1)).await), "m1 offered");
}
