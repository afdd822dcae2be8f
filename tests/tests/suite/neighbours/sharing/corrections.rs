//! The last thing that a neighbour's people hear is true where they are.

use chrono::{TimeDelta, Utc};

use super::*;

/// An order for `near`, and a warning for `far`.
fn zones(id: &str) -> Value {
    let mut alert = fire(id, circle(1.0));
    alert["name"] = "order".into();
    alert["blocks"] = json!([{"name": "warning", "headline": "Get ready", "area": circle(3.0)}]);
    alert
}

#[tokio::test]
async fn parts_end_with_their_reason_and_a_replacement_is_named() {
    let region = pair(Kind::Nats, "live", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let phones = tustin.channel.consume().await;
    let mut alert = zones("canyon");
    let village = json!({"name": "watch", "headline": "Stay alert", "area": circle(6.0)});
    alert["blocks"].as_array_mut().unwrap().push(village);
    irvine.hailer.raise(&alert).await;
    hears(&phones, "far", ("alert", ID), "Get ready").await;
    hears(&phones, "near", ("alert", ID), "Leave now").await;

    let mut around = circle(1.0);
    around["radius"] = "0.2 mi".into();
    cancel(irvine, OURS, json!({"reason": "all-clear", "area": around})).await;
    cancel(irvine, OURS, json!({"reason": "all-clear", "blocks": ["warning"]})).await;
    hears(&phones, "near", ("cancel", ID), "All clear").await;
    hears(&phones, "far", ("cancel", ID), "All clear").await;
    hears(&phones, &resident(0), ("alert", ID), "Stay alert").await;

    irvine.hailer.raise(&fire("ridge", circle(6.0))).await;
    cancel(irvine, OURS, json!({"reason": "replaced", "replaced_by": "ridge"})).await;
    let heard = hears(&phones, &resident(0), ("cancel", ID), "Replaced").await;
    assert_eq!(heard["replaced_by"], "irvine:ridge");

    // What an operator here has ended stays so.
    cancel(tustin, "/v1/alerts/irvine:ridge", json!({"reason": "ended"})).await;
    let mut reworded = fire("ridge", circle(6.0));
    reworded["headline"] = "Leave by the north".into();
    irvine.hailer.put("/v1/alerts/ridge", &reworded).await.ok();
    let has_come = "EXISTS (SELECT FROM taken_alerts WHERE alert = 'ridge' AND number = 2)";
    until("the update", async || tustin.database.holds(has_come).await).await;
    settled(tustin).await;
    assert_eq!(alert_ids(tustin).await, [ID, "irvine:ridge"]);
    assert_eq!(tustin.hailer.get("/v1/alerts/irvine:ridge").await.ok()["state"], "cancelled");
}

#[tokio::test]
async fn new_words_wait_for_approval_and_endings_do_not() {
    let region = pair(Kind::Nats, "hold", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let phones = tustin.channel.consume().await;
    let mut alert = zones("canyon");
    alert["follow"] = true.into();
    irvine.hailer.raise(&alert).await;
    approve(tustin, THEIRS).await;
    hears(&phones, "near", ("alert", ID), "Leave now").await;
    hears(&phones, "far", ("alert", ID), "Get ready").await;

    // A part ends while other words wait.
    alert["headline"] = "Unapproved".into();
    irvine.hailer.put(OURS, &alert).await.ok();
    is_held(tustin, THEIRS).await;
    let part = json!({"reason": "all-clear", "blocks": ["warning"], "headline": "Unapproved"});
    cancel(irvine, OURS, part).await;
    hears(&phones, "far", ("cancel", ID), "All clear").await;

    // It moves away, and comes back.
    let mut moved = fire("canyon", circle(40.0));
    (moved["headline"], moved["follow"]) = (json!("Unapproved"), json!(true));
    irvine.hailer.put(OURS, &moved).await.ok();
    hears(&phones, "near", ("update", ID), "no longer applies").await;
    irvine.hailer.put(OURS, &fire("canyon", circle(1.0))).await.ok();
    approve(tustin, THEIRS).await;
    hears(&phones, "near", ("update", ID), "Leave now").await;

    // The all-clear is for where it has moved to, which nobody here has approved.
    irvine.hailer.put(OURS, &fire("canyon", circle(3.0))).await.ok();
    is_held(tustin, THEIRS).await;
    cancel(irvine, OURS, json!({"reason": "all-clear"})).await;
    assert_eq!(hears(&phones, "near", ("cancel", ID), "").await["reason"], "ended");
    assert!(phones.heard().iter().all(|one| !one.body.contains("Unapproved")));
}

#[tokio::test]
async fn an_alert_that_is_cut_short_ends_although_nobody_approved_that() {
    let region = pair(Kind::Nats, "hold", "").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let phones = tustin.channel.consume().await;
    let mut alert = fire("canyon", circle(1.0));
    irvine.hailer.raise(&alert).await;
    approve(tustin, THEIRS).await;
    hears(&phones, "near", ("alert", ID), "Leave now").await;
    alert["headline"] = "Nearly over".into();
    eventually("an update that has not expired on its way", async || {
        alert["expires"] = json!(Utc::now() + TimeDelta::seconds(2));
        let reply = irvine.hailer.put(OURS, &alert).await;
        (reply.status < 300).then_some(()).ok_or(reply.text)
    })
    .await;
    hears(&phones, "near", ("cancel", ID), "No longer in force").await;
}

#[tokio::test]
async fn corrections_outlast_the_death_of_either_side_and_a_change_of_setting() {
    let mut region = pair(Kind::Nats, "live", "").await;
    let [irvine, tustin] = &mut region.agencies[..] else { unreachable!() };
    let phones = tustin.channel.consume().await;
    irvine.hailer.raise(&zones("canyon")).await;
    hears(&phones, "near", ("alert", ID), "Leave now").await;
    hears(&phones, "far", ("alert", ID), "Get ready").await;

    tustin.hailer.kill();
    let mut alert = zones("canyon");
    alert["headline"] = "Leave by the north".into();
    irvine.hailer.put(OURS, &alert).await.ok();
    cancel(irvine, OURS, json!({"reason": "all-clear", "blocks": ["warning"]})).await;
    irvine.hailer.kill();
    tokio::join!(irvine.hailer.up(), tustin.hailer.up());
    hears(&phones, "near", ("update", ID), "north").await;
    hears(&phones, "far", ("cancel", ID), "All clear").await;

    tustin.hailer.edit_config(|text| text.replace("alerts = \"live\"", ""));
    tustin.hailer.hang_up();
    peer(irvine, "tustin", |it| it["advert"]["outline"].is_null()).await;
    irvine.hailer.raise(&fire("unwanted", circle(1.0))).await;
    cancel(irvine, OURS, json!({"reason": "all-clear"})).await;
    hears(&phones, "near", ("cancel", ID), "All clear").await;
    assert_eq!(
        peer(irvine, "tustin", |_| true).await["shared"]["alerts_offered"],
        json!(["canyon"])
    );
}
