//! A copy that is behind the neighbour's alert ends only where the neighbour has said so.

use super::*;

fn all_clear(block: &str) -> Value {
    json!({"reason": "all-clear", "blocks": [block]})
}

#[tokio::test]
async fn a_partial_cancel_goes_by_its_ground_and_not_by_its_name() {
    let region = pair(Kind::Nats, "hold", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let phones = tustin.channel.consume().await;
    irvine.hailer.raise(&evacuation(&[1.0], &[3.0, 6.0])).await;
    approve(tustin, THEIRS).await;
    hears(&phones, "far", ("alert", ID), "Get ready").await;

    // The order takes in `far`, and the warning keeps only the village.
    irvine.hailer.put(OURS, &evacuation(&[1.0, 3.0], &[6.0, 8.0])).await.ok();
    has_trouble(tustin, "irvine", "which extends it, waits for approval").await;
    cancel(irvine, OURS, all_clear("warning")).await;
    hears(&phones, &resident(0), ("cancel", ID), "All clear").await;
    has_taken(tustin, 3).await;
    approve(tustin, THEIRS).await;
    hears(&phones, "far", ("update", ID), "Leave now").await;
    let is_release =
        |it: &Heard| it.kind() == "hailer.cancel" && it.recipients().any(|it| it == "far");
    assert!(!phones.heard().iter().any(is_release));
}

#[tokio::test]
async fn a_block_that_ends_releases_nobody_whom_a_held_order_covers() {
    let region = pair(Kind::Nats, "hold", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    irvine.hailer.raise(&evacuation(&[1.0], &[3.0])).await;
    approve(tustin, THEIRS).await;
    irvine.hailer.put(OURS, &evacuation(&[1.0, 3.0], &[3.0])).await.ok();
    is_held(tustin, THEIRS).await;
    tustin.hailer.post(&format!("{THEIRS}/reject"), &json!({})).await.ok();
    cancel(irvine, OURS, all_clear("warning")).await;
    has_taken(tustin, 3).await;
    assert!(!has_a_cancel(tustin).await);
    // Nor is what was rejected put up again.
    assert!(tustin.database.holds("(SELECT max(number) = 2 FROM versions)").await);
}

#[tokio::test]
async fn after_missed_versions_the_all_clear_is_for_all_the_ground_that_had_it() {
    let region = pair(Kind::Nats, "live", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let phones = tustin.channel.consume().await;
    irvine.hailer.raise(&evacuation(&[1.0], &[3.0, 6.0])).await;
    tustin.hailer.sent(ID).await;

    irvine.line.cut();
    // The order is drawn again and wider, and the village is dropped without an all-clear.
    let mut wider = evacuation(&[1.0], &[3.0, 10.0]);
    wider["area"] = circle(1.0);
    wider["area"]["radius"] = "2.5 mi".into();
    irvine.hailer.put(OURS, &wider).await.ok();
    cancel(irvine, OURS, all_clear("warning")).await;
    cancel(irvine, OURS, json!({"reason": "all-clear"})).await;
    let is_offered = "EXISTS (SELECT FROM offered_alerts WHERE number = 4)";
    until("the offer", async || irvine.database.holds(is_offered).await).await;
    has_trouble(irvine, "tustin", "may not have version 4 of `canyon`").await;
    irvine.line.mend();
    for id in ["near", "far"] {
        hears(&phones, id, ("cancel", ID), "All clear").await;
    }
    assert_eq!(hears(&phones, &resident(0), ("cancel", ID), "").await["reason"], "ended");
}

#[tokio::test]
async fn a_replaced_alert_stays_until_its_replacement_is_in_force() {
    let region = pair(Kind::Nats, "hold", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let phones = tustin.channel.consume().await;
    irvine.hailer.raise(&evacuation(&[1.0], &[3.0])).await;
    approve(tustin, THEIRS).await;
    irvine.hailer.raise(&fire("ridge", squares(&[3.0]))).await;
    let part = json!({"reason": "replaced", "replaced_by": "ridge", "blocks": ["warning"]});
    cancel(irvine, OURS, part).await;
    has_trouble(tustin, "irvine", "replaced by `ridge`").await;
    irvine.hailer.raise(&fire("valley", squares(&[1.0]))).await;
    cancel(irvine, OURS, json!({"reason": "replaced", "replaced_by": "valley"})).await;
    has_trouble(tustin, "irvine", "replaced by `valley`").await;
    has_trouble(irvine, "tustin", "replaced by `valley`").await;
    assert!(!has_a_cancel(tustin).await);
    hears(&phones, "far", ("alert", ID), "Get ready").await;

    for (id, successor) in [("far", "irvine:ridge"), ("near", "irvine:valley")] {
        approve(tustin, &format!("/v1/alerts/{successor}")).await;
        assert_eq!(hears(&phones, id, ("cancel", ID), "Replaced").await["replaced_by"], successor);
    }
    peer(irvine, "tustin", |it| it["trouble"] == json!([])).await;
}
