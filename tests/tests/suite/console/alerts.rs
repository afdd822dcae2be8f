//! Sending and correcting alerts.

use std::collections::BTreeMap;

use hailer_tests::*;
use serde_json::json;

use super::{play, tiers, token};

const HEADLINE: &str = "Leave now <script>alert(1)</script> <img src=x onerror=alert(2)>";

#[tokio::test]
async fn a_sender_draws_an_area_warns_it_and_cancels_while_answers_get_lost() {
    let Site { hailer, channel, database } = &Site::start(Kind::RabbitMq).await;
    // The area is drawn from 0 to 6 miles north of the centre, and reaches 30 miles beyond that.
    // The home in the south puts it in the middle of the map, which moves to a point typed near its edge.
    let homes = [-40, 2, 3, 4, 11, 20, 23, 31, 45];
    database.add_homes(homes.map(|at| (format!("at-{at}"), north_of_centre(at.into())))).await;
    hailer.put("/v1/subscribers/at-3", &json!({"language": "es"})).await.ok();
    let phones = channel.consume().await;
    let sender = token(hailer, "desk", "sender", false).await;

    play("duty", hailer, &[("SENDER", &sender), ("HEADLINE", HEADLINE)]).await;

    let alerts = hailer.get("/v1/alerts").await.ok()["alerts"].take();
    assert_eq!(alerts.as_array().unwrap().len(), 1);
    let id = alerts[0]["id"].as_str().unwrap();
    let near = ["at-2", "at-3", "at-4", "at-11"].map(|id| (id, "high"));
    let far = [("at-20", "medium"), ("at-23", "medium"), ("at-31", "low")];
    let audience = near.into_iter().chain(far).collect::<BTreeMap<_, _>>();
    let warned = phones.told("hailer.alert", id, 7).await;
    assert_eq!(tiers(&warned), audience);
    assert_eq!(warned[0].event["data"]["headline"], HEADLINE);
    let updated = phones.told("hailer.update", id, 7).await;
    assert_eq!(tiers(&updated), audience);
    assert_eq!(updated[0].event["data"]["instruction"], "Go to higher ground.");
    let cancels = phones.told("hailer.cancel", id, 7).await;
    assert!(tiers(&cancels).keys().eq(audience.keys()));
    let said = headlines(&cancels);
    assert_eq!((said["at-2"][0], said["at-3"][0]), ("Come home", "Vuelva a casa"));
}

#[tokio::test]
async fn a_correction_keeps_the_zones_and_undoes_nobodys_change() {
    let config = "[alerts]\napprove_above = 3";
    let Site { hailer, channel, database } = &Site::with(Channel::new(Kind::Nats), config).await;
    let homes = [0, 2, 4, 10, 11, 12, 13];
    database.add_homes(homes.map(|at| (format!("at-{at}"), north_of_centre(at.into())))).await;
    let around = |miles| {
        let (lat, lon) = north_of_centre(miles);
        json!({"lat": lat, "lon": lon, "radius": "500 m"})
    };
    let phones = channel.consume().await;
    let block = |name: &str, miles| {
        json!({"name": name, "severity": "moderate", "headline": "Get ready",
        "description": "It is 5 km away", "area": around(miles),
        "translations": {"es": {"headline": "Prepárese", "description": "Está a 5 km"}}})
    };
    hailer
        .raise(&json!({"id": "canyon", "hazard": "fire", "name": "order", "severity": "extreme",
            "headline": "Shelter in place", "translations": {"es": {"headline": "Salga ya"}},
            "starts": "2030-01-01T00:00:00Z", "area": around(0.0),
            "blocks": [block("warning", 2.0), block("north", 4.0)]}))
        .await;
    hailer.sent("canyon").await;
    hailer
        .post("/v1/alerts/canyon/cancel", &json!({"reason": "ended", "area": around(4.0)}))
        .await
        .ok();
    hailer
        .raise(&json!({"id": "ridge", "hazard": "fire", "headline": "Smoke", "area": around(10.0)}))
        .await;
    for number in 0..100 {
        let drill = json!({"id": format!("drill-{number}"), "hazard": "fire", "headline": "Practice",
            "drill": true, "area": around(50.0)});
        hailer.raise(&drill).await;
        hailer
            .post(&format!("/v1/alerts/drill-{number}/cancel"), &json!({"reason": "ended"}))
            .await
            .ok();
    }

    play("corrections", hailer, &[("SENDER", &token(hailer, "desk", "sender", false).await)]).await;

    let ends = phones.told("hailer.cancel", "canyon", 3).await;
    let reasons = ends.iter().map(|one| {
        (one.recipients().next().unwrap(), one.event["data"]["reason"].as_str().unwrap())
    });
    let expected = [("at-0", "replaced"), ("at-2", "replaced"), ("at-4", "ended")];
    assert_eq!(reasons.collect::<BTreeMap<_, _>>(), expected.into());
    for one in phones.heard() {
        let event = one.event.to_string();
        let unsent = ["Everyone must", "Changed behind", "All clear"];
        assert!(!unsent.iter().any(|words| event.contains(words)), "{event}");
    }
}

/// For each person, the headline of each message, in order.
fn headlines(heard: &[Heard]) -> BTreeMap<&str, Vec<&str>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for one in heard {
        let headline = one.event["data"]["headline"].as_str().unwrap();
        one.recipients().for_each(|id| all.entry(id).or_default().push(headline));
    }
    all
}

#[tokio::test]
async fn zones_are_raised_and_lifted_and_the_unreached_are_listed() {
    let config = "receipts = true\nreceipt_timeout = '1 h'";
    let Site { hailer, channel, .. } = &Site::with(Channel::new(Kind::Nats), config).await;
    let phones = channel.consume().await;

    play("zones", hailer, &[]).await;

    let (order, clear) =
        ("Leave now by CA-241", "All clear, no longer in force: Leave now by CA-241");
    let spanish = [
        "Get ready",
        "Salga ya por CA-241",
        "Fin del peligro, ya no está en vigor: Salga ya por CA-241",
    ];
    let expected = [
        ("ada", &[order, order, clear][..]),
        ("ben", &spanish),
        ("cy", &["Get ready", "Leave soon"]),
    ];
    let has_all = |heard: &[Heard]| {
        let all = headlines(heard);
        expected.iter().all(|(id, words)| all.get(id).is_some_and(|it| it == words))
    };
    phones.until("each person to have the words of their own zone", has_all).await;
}

#[tokio::test]
async fn a_file_is_reviewed_as_it_will_be_sent_and_a_drill_stays_one() {
    let Site { hailer, channel, .. } = &Site::start(Kind::Nats).await;
    let (live, drills) = (channel.consume().await, channel.consume_from(channel.drills()).await);
    let counties = std::fs::read(data("geo/us-counties-fips.geojson")).unwrap();
    hailer.post_bytes("/v1/places", "application/geo+json", counties).await.ok();
    let (trainee, kmz) =
        (token(hailer, "trainee", "sender", true).await, data("zones/flagler.kmz"));

    play("files", hailer, &[("TRAINEE", &trainee), ("KMZ", kmz.to_str().unwrap())]).await;

    drills.told("hailer.alert", "creek-9", 3).await;
    live.told("hailer.cancel", "creek-0", 4).await;
    let has_followed = |heard: &[Heard]| headlines(heard)["c"].contains(&"Check the bridges");
    let heard = live.until("the alert to follow c", has_followed).await;
    assert!(heard.iter().all(|one| !one.event.to_string().contains("Practise")));
}
