//! Reach and failover across the versions of an alert.

use super::*;

#[tokio::test]
async fn a_receipt_counts_for_as_long_as_the_words_are_the_same() {
    let town = Town::start(
        Channel::new(Kind::Nats),
        ["receipts = true\n", "receipts = true\n", ""],
        [3, 0, 0],
    )
    .await;
    town.send(&flood("Get ready")).await;
    town.report(&receipts((1, "app", "delivered"), [0])).await;
    town.report(&receipts((1, "sms", "safe"), [0, 1])).await;

    let mut longer = flood("Get ready");
    longer["expires"] = "2099-01-01T00:00:00Z".into();
    let people = town.update("?tell=changes", &longer).await["people"].take();
    assert_eq!((counts(&people), &people["safe"]), ([3, 2, 0, 1], &json!(2)));

    let people = town.update("", &flood("Leave now")).await["people"].take();
    assert_eq!((counts(&people), &people["safe"]), ([3, 0, 0, 3], &json!(0)));
    // It comes late, and is for words that no longer hold.
    town.report(&receipts((1, "app", "delivered"), [2])).await;
    town.report(&receipts((3, "app", "delivered"), [1])).await;
    assert_eq!(town.unreached_ids().await, residents([0, 2]));

    // Other words may have come between, so the first version's receipts do not count again.
    assert_eq!(counts(&town.update("", &flood("Get ready")).await["people"]), [3, 0, 0, 3]);
    town.report(&receipts((4, "app", "delivered"), [0])).await;
    // Those who are not told new words on purpose stay as they were.
    let quiet = town.update("?tell=escalations", &flood("Get ready soon")).await;
    assert_eq!(counts(&quiet["people"]), [3, 1, 0, 2]);
    let first = town.get("/v1/alerts/flood?version=1").await.ok();
    assert_eq!((counts(&first["people"]), &first["trouble"]), ([3, 3, 0, 0], &json!([])));
}

#[tokio::test]
async fn an_update_goes_where_each_was_last_reached_and_after_old_words_that_may_still_come() {
    let town = Town::with_failover([3, 0, 0]).await;
    town.send(&flood("Get ready")).await;
    town.report(&receipts((1, "app", "delivered"), [0])).await;
    town.report(&receipts((1, "app", "failed"), [1])).await;
    town.time_passes("app").await;
    town.until_counts([3, 1, 2, 0]).await;

    let mut longer = flood("Get ready");
    longer["expires"] = "2099-01-01T00:00:00Z".into();
    town.update("", &longer).await;
    assert_eq!(
        [town.sent_on("app", 2).await, town.sent_on("sms", 2).await],
        [residents([0]), residents([1, 2])]
    );

    // The app may yet show resident 2 the old words, and is known not to have shown them to resident 1.
    let progress = town.update("", &flood("Leave now")).await;
    assert_eq!(
        [town.sent_on("app", 3).await, town.sent_on("sms", 3).await],
        [residents([0, 2]), residents([1, 2])]
    );
    assert_eq!(counts(&progress["people"]), [3, 0, 2, 1]);

    town.report(&receipts((3, "sms", "failed"), [1])).await;
    town.report(&receipts((3, "app", "failed"), [0])).await;
    until("each to be tried the other way", async || {
        town.sent_on("app", 3).await == residents(0..3)
            && town.sent_on("sms", 3).await == residents(0..3)
    })
    .await;
}

#[tokio::test]
async fn a_stream_of_updates_does_not_start_the_wait_again() {
    for query in ["?tell=changes", "?tell=all"] {
        let town = Town::with_failover([2, 0, 0]).await;
        let texts = town.sms.consume().await;
        town.send(&flood("Leave by 5")).await;
        town.report(&receipts((1, "app", "delivered"), [0])).await;
        let mut next = flood(if query == "?tell=all" { "Leave by 4" } else { "Leave by 5" });
        next["expires"] = "2099-01-01T00:00:00Z".into();
        town.update(query, &next).await;
        town.time_passes_for("version = (SELECT min(key) FROM versions)").await;
        let heard = texts.told("hailer.update", "flood", 1).await;
        assert_eq!(heard[0].event["data"]["headline"], next["headline"]);
        assert_eq!(town.sent_on("sms", 2).await, residents([1]), "{query}");
    }
}

#[tokio::test]
async fn a_cancel_goes_on_only_for_those_who_are_known_to_have_had_the_warning() {
    let town = Town::with_failover([3, 0, 0]).await;
    let texts = town.sms.consume().await;
    town.send(&flood("Leave")).await;
    town.report(&receipts((1, "app", "delivered"), [0, 1])).await;
    town.post("/v1/alerts/flood/cancel", &json!({"reason": "all-clear"})).await.expect(202);
    town.get_until("/v1/alerts/flood", |it| it["brokers"]["app"]["high"]["confirmed"] == 3).await;
    town.report(&receipts((2, "app", "delivered"), [0])).await;
    town.time_passes("app").await;

    let heard = texts.told("hailer.cancel", "flood", 1).await;
    assert_eq!(heard[0].event["data"]["reason"], "all-clear");
    town.until_counts([3, 1, 1, 1]).await;
    assert_eq!(
        [town.sent_on("sms", 1).await, town.sent_on("sms", 2).await],
        [residents([]), residents([1])]
    );
    town.post("/v1/alerts/flood/resend", &json!({})).await.expect(409);
}

#[tokio::test]
async fn those_whom_an_update_releases_are_not_unreached() {
    let town = Town::start(
        Channel::new(Kind::Nats),
        ["receipts = true\n", "receipts = true\n", ""],
        [2, 2, 0],
    )
    .await;
    town.send(&flood("Leave")).await;
    let mut smaller = flood("Leave");
    smaller["reach"] = "10 mi".into();
    assert_eq!(counts(&town.update("", &smaller).await["people"]), [2, 0, 0, 2]);
    assert_eq!(town.unreached_ids().await, residents(0..2));
}

#[tokio::test]
async fn a_new_warning_follows_an_ending_that_a_silent_broker_may_yet_deliver() {
    let town = Town::with_failover([1, 1, 0]).await;
    town.send(&flood("Leave")).await;
    town.time_passes("app").await;
    town.until_counts([2, 0, 2, 0]).await;
    let mut smaller = flood("Leave");
    smaller["reach"] = "10 mi".into();
    town.update("?tell=changes", &smaller).await;
    town.update("?tell=changes", &flood("Leave")).await;
    for broker in ["app", "sms"] {
        assert_eq!(
            [town.sent_on(broker, 2).await, town.sent_on(broker, 3).await],
            [residents([1]), residents([1])]
        );
    }
}

#[tokio::test]
async fn an_ending_still_fails_over_after_the_next_version() {
    let town = Town::with_failover([1, 2, 0]).await;
    let texts = town.sms.consume().await;
    town.send(&flood("Leave")).await;
    town.report(&receipts((1, "app", "delivered"), 0..3)).await;
    let mut smaller = flood("Leave");
    smaller["reach"] = "10 mi".into();
    town.update("?tell=changes", &smaller).await;
    town.report(&receipts((2, "app", "delivered"), [1])).await;
    smaller["expires"] = "2099-01-01T00:00:00Z".into();
    town.update("?tell=changes", &smaller).await;
    town.time_passes("app").await;

    let heard = texts.told("hailer.update", "flood", 1).await;
    assert_eq!(heard[0].event["data"]["affected"], false);
    assert_eq!(town.sent_on("sms", 3).await, residents([2]));
}

#[tokio::test]
async fn a_reply_is_not_taken_for_a_version_that_has_not_left() {
    let proxy = Proxy::start(&Kind::Nats.url()).await;
    let (app, sms, database) =
        (Channel::new(Kind::Nats), Channel::new(Kind::Nats), Database::create().await);
    let hailer =
        Hailer::start(&database, &(app.section_by_way_of("app", proxy.url()) + "receipts = true"))
            .await;
    let town = Town { hailer, app, sms, database };
    town.database.add_town([2, 0, 0]).await;
    town.send(&flood("Get ready")).await;
    proxy.cut();
    town.get_until("/v1/status", |status| status["brokers"][0]["up"] == false).await;
    town.put("/v1/alerts/flood", &flood("Leave now")).await.expect(202);

    town.report(&json!({"subject": "flood", "recipient": resident(0), "status": "safe"})).await;
    assert_eq!(
        town.post("/v1/receipts", &receipts((2, "app", "delivered"), [0])).await.ok()["accepted"],
        0
    );
    town.hailer.cli(&["alert", "mark", "flood", &resident(1), "read"]).await.ok();
    assert_eq!(town.unreached_ids().await, residents([0]));
}
