//! Failure looks like failure, and a resend mends it.

use super::*;

const SEND: [&str; 11] = [
    "alert",
    "send",
    "--wait",
    "--id",
    "flood",
    "--hazard",
    "flooding",
    "--headline",
    "Leave",
    "--at",
    "33.64,-117.84",
];

#[tokio::test]
async fn an_alert_that_nobody_listens_for_is_in_trouble_until_it_is_resent() {
    let site = Site::start(Kind::RabbitMq).await;
    let hailer = &site.hailer;
    site.database.add_town([2, 1, 0]).await;
    let ran = hailer.cli(&SEND).await.failed();
    let sentence = "nobody was reached, of 3: 3 unrouted on `city`";
    assert!(ran.stderr.contains(sentence) && ran.stdout.contains("IN TROUBLE"), "{ran:?}");
    let progress = hailer.sent("flood").await;
    assert_eq!(
        (counts(&progress["people"]), &progress["trouble"]),
        ([3, 0, 0, 3], &json!([sentence]))
    );
    assert!(hailer.cli(&["alert", "list"]).await.ok().stdout.contains(sentence));
    let metric = async |line: &str| {
        until(line, async || hailer.get("/metrics").await.text.contains(line)).await
    };
    metric("hailer_alerts_in_trouble 1\n").await;
    metric("hailer_people_unreached 3\n").await;
    assert_eq!(hailer.log().matches(&format!("WARN trouble: {sentence}")).count(), 1);

    let consumer = site.channel.consume().await;
    hailer.cli(&["alert", "resend", "flood", "--wait"]).await.ok();
    let data = consumer.told("hailer.alert", "flood", 3).await[0].event["data"].clone();
    assert_eq!([&data["version"], &data["resend"]], [1, 1]);
    let progress = hailer.sent("flood").await;
    assert_eq!((counts(&progress["people"]), &progress["trouble"]), ([3, 0, 3, 0], &json!([])));
    metric("hailer_alerts_in_trouble 0\n").await;
    assert_eq!(hailer.post("/v1/alerts/flood/resend", &json!({})).await.expect(200)["resent"], 0);
}

#[tokio::test]
async fn an_empty_audience_is_trouble() {
    let site = Site::start(Kind::Nats).await;
    assert!(site.hailer.cli(&SEND).await.failed().stderr.contains("nobody is in its audience"));
}

#[tokio::test]
async fn a_dead_gateway_behind_a_durable_queue_reaches_nobody() {
    let site =
        Site::with(Channel::new(Kind::Nats), "receipts = true\nreceipt_timeout = '300 ms'").await;
    site.database.add_town([3, 0, 0]).await;
    let consumer = site.channel.consume().await;
    let ran = site.hailer.cli(&SEND).await.failed();
    assert!(
        ran.stderr.contains("nobody was reached, of 3: 3 without a receipt on `city`"),
        "{ran:?}"
    );
    assert!(ran.stdout.contains("receipts from `city` have stopped"), "{ran:?}");

    // NATS drops a message whose id it has seen, so a resend has its own.
    site.hailer.post("/v1/receipts", &receipts((1, "city", "delivered"), [0])).await.ok();
    for round in 1..=2 {
        site.hailer.post("/v1/alerts/flood/resend", &json!({})).await.expect(202);
        let heard = consumer.messages(3 + 2 * round).await;
        let again = heard.iter().filter(|one| one.event["data"]["resend"] == round);
        assert_eq!(
            BTreeSet::from_iter(again.flat_map(Heard::recipients).map(String::from)),
            residents(1..3)
        );
        site.hailer.sent("flood").await;
    }
    site.hailer.post("/v1/receipts", &receipts((1, "city", "delivered"), 1..3)).await.ok();
    assert_eq!(site.hailer.sent("flood").await["trouble"], json!([]));
}

#[tokio::test]
async fn scattered_silence_is_no_dead_gateway_but_silence_from_some_point_on_is() {
    for (answering, is_dead) in
        [(Vec::from_iter((0..60).step_by(4)), false), (Vec::from_iter(0..30), true)]
    {
        let mut town = Town::with_failover([60, 0, 0]).await;
        town.send(&flood("Leave")).await;
        town.report(&receipts((1, "app", "delivered"), answering.clone())).await;
        town.time_passes("app").await;
        let reached = answering.len() as u64;
        let progress = town.until_counts([60, reached, 60 - reached, 0]).await;
        assert_eq!(progress["trouble"], json!([]), "receipts still came a moment ago");

        town.database.execute("UPDATE recipient_receipts SET at = at - interval '2 h'").await;
        town.hailer.kill();
        town.hailer.up().await;
        assert_eq!(in_trouble(&town.progress().await, "receipts from `app` have stopped"), is_dead);
    }
}

#[tokio::test]
async fn a_few_unreached_are_no_trouble_and_many_are() {
    let town =
        Town::start(Channel::new(Kind::Nats), ["needs_contact = 'app'\n", SMS, ""], [20, 0, 0])
            .await;
    town.send(&flood("Leave")).await;
    town.report(&receipts((1, "sms", "failed"), [0])).await;
    assert_eq!(town.until_counts([20, 0, 19, 1]).await["trouble"], json!([]));
    town.report(&receipts((1, "sms", "failed"), [1])).await;
    assert_eq!(
        town.progress().await["trouble"],
        json!(["2 of 20 were not reached: 2 failed on `sms`"])
    );
    // What failed before does not count against a resend.
    town.post("/v1/alerts/flood/resend", &json!({})).await.expect(202);
    town.until_counts([20, 0, 20, 0]).await;
    town.report(&receipts((1, "sms", "failed"), [1])).await;
    assert_eq!(town.unreached_ids().await, residents([1]));
}

#[tokio::test]
async fn neither_a_working_broker_nor_a_held_update_hides_it() {
    let town = Town::start(
        Channel::new(Kind::RabbitMq),
        ["", "", "[alerts]\napprove_above = 2\n"],
        [2, 2, 0],
    )
    .await;
    let mut near = flood("Leave");
    near["reach"] = "10 mi".into();
    let trouble = json!(["nobody listens on `app` for any of its 2"]);
    assert_eq!(town.send(&near).await["trouble"], trouble);
    let held = town.put("/v1/alerts/flood", &flood("Leave")).await.expect(202);
    assert_eq!((&held["state"], &held["trouble"]), (&json!("held"), &trouble));
}

#[tokio::test]
async fn a_small_broker_that_reaches_nobody_is_trouble() {
    let town =
        Town::start(Channel::new(Kind::RabbitMq), ["needs_contact = 'app'\n", SMS, ""], [20, 0, 0])
            .await;
    town.put(
        &format!("/v1/subscribers/{}", resident(0)),
        &json!({"contact": {"app": "a", "sms": null}}),
    )
    .await
    .ok();
    assert_eq!(
        town.send(&flood("Leave")).await["trouble"],
        json!(["nobody listens on `app` for any of its 1"])
    );
}

#[tokio::test]
async fn a_few_dead_phones_are_not_blamed_on_the_second_gateway() {
    let sms = format!("{SMS}receipts = true\n");
    let town =
        Town::start(Channel::new(Kind::Nats), ["receipts = true\n", &sms, FAILOVER], [60, 0, 0])
            .await;
    town.send(&flood("Leave")).await;
    town.report(&receipts((1, "app", "delivered"), 4..60)).await;
    town.time_passes("app").await;
    town.get_until("/v1/alerts/flood", |it| it["brokers"]["sms"]["high"]["confirmed"] == 4).await;
    town.time_passes("sms").await;
    assert_eq!(
        town.get_until("/v1/alerts/flood", |it| it["awaiting"] == 0).await["trouble"],
        json!([])
    );
}
