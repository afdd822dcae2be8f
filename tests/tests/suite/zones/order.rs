//! Who goes first on a paced gateway.

use std::collections::BTreeSet;

use super::*;

#[tokio::test]
async fn updates_in_quick_succession_keep_nobody_from_hearing() {
    let county = County::empty("max_rate = '100/s'").await;
    county.site.database.add_town([100, 100, 100]).await;
    let mut alert = alert_at_centre("a");
    county.raise(&alert).await;
    // Each version lives for fewer messages than the high tier has people.
    for version in 2..=12 {
        county.consumer.messages(county.consumer.heard().len() + 60).await;
        if county.consumer.recipients().len() == 300 {
            break;
        }
        alert["headline"] = format!("Bulletin {version}").into();
        county.put("/v1/alerts/a", &alert).await.expect(202);
    }
    let heard = county.settle().await;

    let (mut reached, mut first_tiers) = (BTreeSet::new(), Vec::new());
    for (sent, message) in heard.iter().enumerate() {
        if reached.insert(message.recipient.clone()) {
            first_tiers.push(["high", "medium", "low"].iter().position(|it| *it == message.tier()));
            assert!(
                sent <= 2 * reached.len(),
                "the {}th to hear got message {sent}",
                reached.len()
            );
        }
    }
    assert!(reached.len() == 300 && first_tiers.is_sorted(), "{first_tiers:?}");
    assert!((0..300).all(|n| county.last_headline(&resident(n)) == alert["headline"]));
}

/// Forty in zone 1 and forty in zone 2, behind a gateway that takes 20 a second.
async fn crowded() -> County {
    let county = County::empty("max_rate = '20/s'").await;
    county.site.database.add_homes((0..80).map(|n| (resident(n), middle(1 + n % 2)))).await;
    county
}

#[tokio::test]
async fn an_order_goes_before_a_warning_in_another_block() {
    let county = crowded().await;
    county.send(&fire("a", &[warning(&[1]), order(&[2])])).await;
    assert_eq!(headlines(&county.consumer.heard()), [ORDER, WARNING]);
}

#[tokio::test]
async fn an_order_goes_before_a_warning_in_another_alert() {
    let county = crowded().await;
    county.site.database.add_homes((80..160).map(|n| (resident(n), middle(1)))).await;
    county.raise(&fire("warning", &[warning(&[1])])).await;
    county.consumer.messages(1).await;
    county.send(&fire("order", &[order(&[2])])).await;
    assert_eq!(headlines(&county.consumer.heard()), [WARNING, ORDER, WARNING]);
}

#[tokio::test]
async fn the_unchanged_come_after_the_new() {
    let county = crowded().await;
    county.send(&fire("a", &[order(&[1])])).await;
    county.update("", &fire("a", &[order(&[1]), warning(&[2])])).await;
    assert_eq!(headlines(&county.consumer.heard()[40..]), [WARNING, ORDER]);
}

#[tokio::test]
async fn a_quiet_update_does_not_drop_a_change_that_has_yet_to_be_sent() {
    let county = crowded().await;
    let mut alert = fire("a", &[order(&[1, 2])]);
    county.send(&alert).await;
    alert["instruction"] = "Go north.".into();
    county.put("/v1/alerts/a", &alert).await.expect(202);
    alert["description"] = "The east road is closed.".into();
    county.update("?tell=escalations", &alert).await;
    assert!((0..80).all(|n| county.last(&resident(n))["data"]["instruction"] == "Go north."));
}
