//! The end of one alert, for people who are under another.

use super::*;

const ANOTHER: &str = "Another alert is still in force for you: keep following it.";
const NO_OTHER: &str = "This does not end any other alert.";

#[tokio::test]
async fn the_end_of_a_warning_does_not_weaken_an_order() {
    let county = County::start("").await;
    county.send(&fire("order", &[order(&[4, 5])])).await;
    county.send(&fire("warning", &[warning(&[1, 2, 3])])).await;
    county.update("", &fire("order", &[order(&[2, 3, 4, 5])])).await;
    assert_eq!(county.inbox("z3").await, [ORDER, WARNING]);

    let reminder = "The more serious alert for your location is still in force: keep following it.";
    county.update("?tell=changes", &fire("warning", &[warning(&[1, 2])])).await;
    assert_eq!(county.last_headline("z3"), format!("{NO_LONGER} {reminder}"));
    assert_eq!(county.inbox("z3").await, [ORDER]);

    county.cancel("warning", json!({"reason": "all-clear"})).await;
    assert!(county.last_headline("z2").ends_with(reminder));
    assert_eq!(county.last_headline("z1"), format!("All clear, no longer in force: {WARNING}"));
}

#[tokio::test]
async fn an_all_clear_names_another_alert_even_if_that_is_less_severe() {
    let county = County::start("").await;
    county.send(&fire("east", &[order(&[1, 2, 3])])).await;
    county.send(&fire("west", &[order(&[2]), warning(&[3])])).await;
    county.cancel("east", json!({"reason": "all-clear", "headline": "Go home"})).await;
    assert_eq!(
        ["z1", "z2", "z3"].map(|it| county.last_headline(it)),
        ["Go home", &format!("Go home. {ANOTHER}"), &format!("Go home. {ANOTHER}")]
    );
    assert_eq!(county.last("z1")["data"].get("if_overtaken"), None);
}

#[tokio::test]
async fn an_alert_that_makes_way_for_another_says_so_to_those_who_get_that_one() {
    let county = County::start("[alerts]\napprove_above = 2").await;
    county.send(&fire("old", &[warning(&[1, 2])])).await;
    let cancel = json!({"reason": "replaced", "replaced_by": "new"});
    let refusal =
        async || county.post("/v1/alerts/old/cancel", &cancel).await.expect(422).to_string();
    assert!(refusal().await.contains("raise it first"));
    county.send(&fire("new", &[warning(&[2, 3, 4])])).await;
    assert!(refusal().await.contains("is held"));
    county.post("/v1/alerts/new/reject", &json!({})).await.expect(202);
    assert!(refusal().await.contains("not in force"));

    county.update("", &fire("new", &[warning(&[2, 3])])).await;
    county.cancel("old", cancel).await;
    let data = &county.last("z2")["data"];
    assert_eq!(json!([data["reason"], data["replaced_by"]]), json!(["replaced", "new"]));
    assert_eq!(data["headline"], format!("Replaced by a later message: {WARNING}. {ANOTHER}"));
    assert_eq!(county.inbox("z2").await, [WARNING]);
    assert_eq!(county.last_headline("z1"), format!("No longer in force: {WARNING}"));
}

/// Sixty in zone 1, behind a gateway that takes 20 a second. The last of them is told last.
async fn paced() -> County {
    let county = County::empty("max_rate = '20/s'").await;
    county.site.database.add_homes((0..60).map(|n| (resident(n), middle(1)))).await;
    county.send(&fire("warning", &[warning(&[1])])).await;
    county
}

fn data_of(heard: &[Heard]) -> impl Iterator<Item = &Value> {
    heard.iter().map(|one| &one.event["data"])
}

#[tokio::test]
async fn an_all_clear_that_a_new_order_overtakes_does_not_seem_to_lift_it() {
    let county = paced().await;
    let cancel = json!({"reason": "all-clear", "headline": "Go home", "short_text": "Clear!"});
    county.post("/v1/alerts/warning/cancel", &cancel).await.expect(202);
    county.raise(&fire("order", &[order(&[1])])).await;
    let heard = county.settle().await;

    let first_order = heard.iter().position(|one| one.subject() == "order").unwrap();
    let (orders, late) = heard[first_order..].split_at(60);
    assert!(data_of(orders).all(|data| data["headline"] == ORDER) && !late.is_empty());
    for data in data_of(late) {
        assert_eq!(data["headline"], format!("Go home. {NO_OTHER}"));
        assert_eq!(data["short_text"], format!("Clear! {NO_OTHER}"));
    }
}

#[tokio::test]
async fn nobody_is_told_that_an_order_is_still_in_force_after_its_all_clear() {
    let county = paced().await;
    county.send(&fire("order", &[order(&[1])])).await;
    for id in ["warning", "order"] {
        let cancel = json!({"reason": "all-clear"});
        county.post(&format!("/v1/alerts/{id}/cancel"), &cancel).await.expect(202);
    }
    let heard = county.settle().await.split_off(120);
    let late = &heard[heard.iter().position(|one| one.subject() == "order").unwrap()..];
    assert!(late.iter().any(|one| one.subject() == "warning"));
    assert!(data_of(late).all(|data| !data.to_string().contains("still in force")));
}
