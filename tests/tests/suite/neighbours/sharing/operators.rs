//! What an operator does with a neighbour's alert is neither undone nor lets an escalation go unseen.

use super::*;

#[tokio::test]
async fn a_copy_is_not_updated_here_and_a_part_stays_ended_until_it_is_more_severe() {
    let region = pair(Kind::Nats, "live", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let phones = tustin.channel.consume().await;
    irvine.hailer.raise(&evacuation(&[1.0], &[3.0, 6.0])).await;
    tustin.hailer.sent(ID).await;
    let own = fire(ID, circle(1.0));
    let refusal = tustin.hailer.put(THEIRS, &own).await.expect(409);
    assert!(refusal.to_string().contains("Raise an alert of your own"), "{refusal}");
    tustin.hailer.post(&format!("{THEIRS}/preview"), &own).await.expect(409);

    cancel(tustin, THEIRS, json!({"reason": "all-clear", "blocks": ["warning"]})).await;
    cancel(tustin, THEIRS, json!({"reason": "all-clear", "area": circle(1.0)})).await;
    hears(&phones, "near", ("cancel", ID), "All clear").await;
    let mut alert = evacuation(&[1.0], &[3.0, 6.0]);
    alert["headline"] = "Leave by the north".into();
    irvine.hailer.put(OURS, &alert).await.ok();
    has_taken(tustin, 2).await;
    let progress = tustin.hailer.sent(ID).await;
    assert!(progress["warnings"].to_string().contains("stays ended"), "{progress}");

    irvine.hailer.put(OURS, &evacuation(&[1.0, 3.0], &[6.0])).await.ok();
    hears(&phones, "far", ("update", ID), "Leave now").await;
    tustin.hailer.sent(ID).await;
    for id in ["near", &resident(0)] {
        hears(&phones, id, ("cancel", ID), "All clear").await;
    }
    // The operator's all-clear is older than that order, so it does not end the warning that follows.
    irvine.hailer.put(OURS, &alert).await.ok();
    hears(&phones, "far", ("update", ID), "Get ready").await;
    assert!(phones.heard().iter().all(|one| !one.body.contains("by the north")));
}

#[tokio::test]
async fn an_alert_that_grows_after_it_was_cancelled_here_is_put_up_for_approval() {
    let region = pair(Kind::Nats, "live", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let phones = tustin.channel.consume().await;
    let mut alert = evacuation(&[1.0], &[3.0]);
    irvine.hailer.raise(&alert).await;
    tustin.hailer.sent(ID).await;
    cancel(tustin, THEIRS, json!({"reason": "ended"})).await;
    alert["headline"] = "Leave by the north".into();
    irvine.hailer.put(OURS, &alert).await.ok();
    has_taken(tustin, 2).await;
    assert_eq!(alert_ids(tustin).await, [ID]);

    irvine.hailer.put(OURS, &evacuation(&[1.0, 3.0], &[3.0])).await.ok();
    has_trouble(tustin, "irvine", "nobody has approved").await;
    has_trouble(irvine, "tustin", "nobody has approved").await;
    irvine.hailer.put(OURS, &evacuation(&[1.0, 3.0], &[6.0])).await.ok();
    has_taken(tustin, 4).await;
    approve(tustin, "/v1/alerts/irvine:canyon:3").await;
    hears(&phones, "far", ("update", "irvine:canyon:3"), "Leave now").await;
    peer(irvine, "tustin", |it| it["trouble"] == json!([])).await;
}
