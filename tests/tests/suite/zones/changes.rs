//! What an update or a cancel means for each person.

use super::*;

fn changes(new: u64, changed: u64, unchanged: u64, no_longer_affected: u64) -> Value {
    json!({"new": new, "changed": changed, "unchanged": unchanged, "no_longer_affected": no_longer_affected})
}

#[tokio::test]
async fn a_lifted_zone_is_told_only_that_the_alert_no_longer_applies() {
    let county = County::start("").await;
    let progress = county.send(&fire("a", &[order(&[4, 5]), warning(&[1, 2, 3])])).await;
    assert_eq!(progress["blocks"], json!({"order": 2, "warning": 3}));
    let data = &county.last("z1")["data"];
    assert_eq!(
        json!([data["block"], data["severity"], data["headline"]]),
        json!(["warning", "moderate", WARNING])
    );

    let update = fire("a", &[order(&[3, 4, 5]), warning(&[2])]);
    let preview = county.post("/v1/alerts/a/preview", &update).await.ok();
    for (name, count) in changes(0, 1, 3, 1).as_object().unwrap() {
        assert_eq!(&preview[name], count, "{name}");
    }
    assert_eq!(county.update("", &update).await["changes"], changes(0, 1, 3, 1));

    let lifted = county.last("z1");
    assert_eq!(
        json!([lifted["type"], lifted["data"]["affected"]]),
        json!(["hailer.update", false])
    );
    assert_eq!(lifted["data"]["headline"], NO_LONGER);
    for words in ["leave", "Go east", "extreme", "safe", "clear"] {
        assert!(!lifted.to_string().contains(words), "{lifted}");
    }
    assert!(county.inbox("z1").await.is_empty());
    assert_eq!(county.last_headline("z3"), ORDER);
    assert_eq!(county.inbox("z2").await, [WARNING]);

    let why = county.get("/v1/alerts/a/recipients/z1").await.ok();
    let metres = why["distance_m"].as_f64().unwrap();
    assert!((3700.0..3730.0).contains(&metres), "{why}");

    county.update("", &fire("a", &[order(&[2, 3, 4, 5])])).await;
    assert_eq!(county.heard_by("z1").len(), 2, "they are told once");
    assert_eq!(
        county.update("", &fire("a", &[order(&[1, 2, 3, 4, 5])])).await["changes"],
        changes(1, 0, 4, 0)
    );
    assert_eq!(county.last_headline("z1"), ORDER);
}

#[tokio::test]
async fn with_tell_changes_the_unchanged_get_no_message_and_keep_it_in_their_inbox() {
    let county = County::start("").await;
    county.send(&fire("a", &[order(&[5]), warning(&[3, 4])])).await;
    let progress =
        county.update("?tell=changes", &fire("a", &[order(&[4, 5]), warning(&[2, 3])])).await;
    assert_eq!(progress["changes"], changes(1, 1, 2, 0));
    assert_eq!(["z2", "z3", "z4", "z5"].map(|it| county.heard_by(it).len()), [1, 1, 2, 1]);
    assert_eq!(county.inbox("z5").await, [ORDER]);
    assert_eq!(county.get("/v1/alerts/a/recipients/z5").await.ok()["told"], true);

    county.cancel("a", json!({"reason": "all-clear"})).await;
    assert_eq!(county.last("z5")["data"]["reason"], "all-clear");
}

#[tokio::test]
async fn a_cancel_with_an_area_ends_it_only_there() {
    let county = County::start("").await;
    county.send(&fire("a", &[order(&[4, 5]), warning(&[1, 2, 3])])).await;
    let (lat, lon) = middle(4);
    let cancel = json!({"reason": "all-clear", "area": {"lat": lat, "lon": lon, "radius": "2 km"}});
    let progress = county.cancel("a", cancel.clone()).await;
    assert_eq!(json!([progress["in_force"], progress["changes"]]), json!([2, changes(0, 0, 4, 1)]));
    let last = county.last("z4");
    assert_eq!(
        json!([last["type"], last["data"]["reason"]]),
        json!(["hailer.cancel", "all-clear"])
    );
    assert!(county.inbox("z4").await.is_empty());
    assert_eq!((county.heard_by("z5").len(), county.inbox("z5").await), (1, vec![ORDER.into()]));
    assert_eq!(county.post("/v1/alerts/a/cancel", &cancel).await.expect(200)["version"], 2);

    // An update that starts from the alert's content leaves that area ended.
    let mut content = county.get("/v1/alerts/a/content").await.ok();
    content["instruction"] = "Go north.".into();
    county.update("", &content).await;
    assert_eq!(county.last("z4")["type"], "hailer.cancel");

    county.cancel("a", json!({"reason": "ended", "blocks": ["warning"]})).await;
    assert_eq!(county.last_headline("z1"), format!("No longer in force: {WARNING}"));
    assert_eq!(county.inbox("z5").await, [ORDER]);
    for (part, field) in [
        (json!({"blocks": ["nowhere"]}), "blocks"),
        (json!({"blocks": []}), "blocks"),
        (json!({"area": {"lat": lat, "lon": lon}}), "area"),
        (json!({"area": {"codes": ["ZONE:9"]}}), "area.codes"),
        (json!({"replaced_by": "a"}), "replaced_by"),
    ] {
        let mut cancel = part;
        cancel["reason"] = "all-clear".into();
        assert_eq!(county.post("/v1/alerts/a/cancel", &cancel).await.expect(422)["field"], field);
    }
    assert_eq!(
        county.cancel("a", json!({"reason": "all-clear", "blocks": ["order"]})).await["state"],
        "cancelled"
    );
}

#[tokio::test]
async fn an_all_clear_is_not_said_to_those_whom_an_update_had_left_out() {
    let county = County::start("").await;
    county.send(&fire("a", &[order(&[4, 5])])).await;
    county.update("", &fire("a", &[order(&[5])])).await;
    county.cancel("a", json!({"reason": "all-clear", "headline": "You may go home"})).await;
    assert_eq!(county.last_headline("z5"), "You may go home");
    assert_eq!(
        json!([county.last("z4")["data"]["reason"], county.last_headline("z4")]),
        json!(["ended", NO_LONGER])
    );
}

#[tokio::test]
async fn the_more_severe_block_wins_an_overlap_and_a_start_is_carried() {
    let county = County::start("").await;
    let mut alert = fire("a", &[warning(&[1, 2]), order(&[2])]);
    alert["starts"] = "2098-01-01T00:00:00Z".into();
    alert["expires"] = "2099-01-01T00:00:00Z".into();
    county.send(&alert).await;
    assert_eq!([county.last_headline("z1"), county.last_headline("z2")], [WARNING, ORDER]);
    assert_eq!(county.last("z1")["data"]["starts"], alert["starts"]);
}

#[tokio::test]
async fn an_alert_follows_someone_into_a_more_severe_zone_and_back_from_a_lifted_one() {
    let county = County::start("").await;
    let following = |blocks: &[Value]| {
        let mut alert = fire("a", blocks);
        alert["follow"] = true.into();
        alert
    };
    county.send(&following(&[order(&[5]), warning(&[1, 2, 3])])).await;
    county.update("", &following(&[order(&[5]), warning(&[2, 3])])).await;
    for person in ["z1", "z2"] {
        county.move_to(person, 5).await;
    }
    until("both have the order", async || {
        ["z1", "z2"].iter().all(|it| county.last_headline(it) == ORDER)
    })
    .await;
    county.settle().await;
    assert_eq!(county.inbox("z1").await, [ORDER]);
    assert_eq!((county.heard_by("z3").len(), county.inbox("z3").await), (2, vec![WARNING.into()]));
}

#[tokio::test]
async fn ending_a_block_does_not_pass_its_people_on_to_another_that_reaches_them() {
    for part in [json!({"blocks": ["warning"]}), json!({"area": area(&[2])})] {
        let county = County::start("").await;
        let mut alert = fire("a", &[order(&[5]), warning(&[2])]);
        (alert["reach"], alert["follow"]) = ("30 km".into(), true.into());
        county.send(&alert).await;
        let mut cancel = part;
        cancel["reason"] = "all-clear".into();
        county.cancel("a", cancel).await;

        let mut content = county.get("/v1/alerts/a/content").await.ok();
        content["instruction"] = "Go north.".into();
        county.update("", &content).await;
        for person in ["z1", "z2", "z3"] {
            assert_eq!(county.heard_by(person).len(), 2, "{person}");
            assert_eq!(county.last(person)["data"]["reason"], "all-clear");
            assert!(county.inbox(person).await.is_empty());
        }
        assert_eq!(county.last("z4")["data"]["instruction"], "Go north.");
    }
}

#[tokio::test]
async fn an_update_that_prolongs_an_alert_without_telling_everyone_says_so() {
    let county = County::start("").await;
    let mut alert = fire("a", &[order(&[5])]);
    county.send(&alert).await;
    alert["expires"] = "2099-01-01T00:00:00Z".into();
    for (tell, warns) in [("all", false), ("changes", true)] {
        let preview = county.post(&format!("/v1/alerts/a/preview?tell={tell}"), &alert).await.ok();
        assert_eq!(preview["warnings"].to_string().contains("expires later"), warns, "{preview}");
    }
}

#[tokio::test]
async fn those_who_come_back_before_their_ending_has_left_are_still_reached() {
    let county = County::empty("max_rate = '20/s'").await;
    county.site.database.add_homes((0..60).map(|n| (resident(n), middle(1)))).await;
    county.send(&fire("a", &[order(&[1, 2])])).await;
    county.put("/v1/alerts/a?tell=changes", &fire("a", &[order(&[2])])).await.expect(202);
    county.update("?tell=changes", &fire("a", &[order(&[1, 2])])).await;

    let progress = county.get("/v1/alerts/a").await.ok();
    let people = &progress["people"];
    assert_eq!(json!([people["handed_over"], people["unreached"]]), json!([60, 0]));
    assert_eq!(progress["trouble"], json!([]));
    let why = crate::subscriptions::why(&county, "a", &resident(59)).await;
    assert!(why.contains("placed by their home") && why.contains("confirmed it"), "{why}");
}
