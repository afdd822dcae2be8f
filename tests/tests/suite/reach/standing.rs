//! The standing test.

use super::*;

async fn the_test_passes_only_while_its_receipts_come_back(channel: Channel) {
    let config =
        "receipt_timeout = '1 s'\ntest_recipients = ['duty']\n[standing_test]\nevery = '1 s'";
    let site = Site::with(channel, config).await;
    let (hailer, drills) = (&site.hailer, site.channel.consume_from(site.channel.drills()).await);
    let fails_for = async |cause: &str| {
        let has_failed =
            |status: &Value| status["standing_tests"][0]["cause"].to_string().contains(cause);
        assert_eq!(
            hailer.get_until("/v1/status", has_failed).await["standing_tests"][0]["ok"],
            false
        );
    };
    let has_metric = async |value: u8| {
        let line = format!("hailer_standing_tests_failing{{broker=\"city\"}} {value}");
        hailer.get("/metrics").await.text.contains(&line)
    };
    fails_for("not a subscriber").await;
    hailer.put("/v1/subscribers/duty", &json!({})).await.ok();
    fails_for("no receipt").await;
    assert!(has_metric(1).await);
    until("the log", async || hailer.log().contains("the standing test has failed")).await;

    until("a test to pass", async || {
        let last = drills.messages(1).await.pop().unwrap();
        assert_eq!((&last.event["data"]["drill"], last.recipients().next()), (&json!(true), Some("duty")));
        let receipt = json!({"subject": last.subject(), "version": 1, "recipient": "duty", "status": "delivered"});
        hailer.post("/v1/receipts", &receipt).await.ok()["accepted"] == 1 && has_metric(0).await
    })
    .await;
    fails_for("no receipt").await;
    assert_eq!(hailer.get("/v1/alerts").await.ok()["alerts"], json!([]));
}

async fn a_message_for_each(kind: Kind) {
    the_test_passes_only_while_its_receipts_come_back(Channel::new(kind)).await;
}
on_every_broker!(a_message_for_each);

async fn in_batches(kind: Kind) {
    the_test_passes_only_while_its_receipts_come_back(Channel::new(kind).batch()).await;
}
on_every_broker!(in_batches);
