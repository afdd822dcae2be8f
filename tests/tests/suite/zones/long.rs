//! Emergencies with many versions, many people or many zones.

use std::collections::BTreeMap;

use super::*;

/// How many bytes of audience are stored.
async fn stored(site: &Site) -> i64 {
    let query = "SELECT sum(length(keys) + length(texts) + length(reasons)) FROM chunks";
    sqlx::query_scalar(query).fetch_one(&mut site.database.connect().await).await.unwrap()
}

/// A county whose broker takes batches, with a function that waits for so many recipients and gives
/// the messages that have come since it was last called.
async fn in_batches() -> (County, impl AsyncFnMut(&County, usize) -> Vec<Heard>) {
    let mut seen = 0;
    let next = async move |county: &County, recipients: usize| {
        let new = eventually("everyone's message", async || {
            let new = county.consumer.heard().split_off(seen);
            let count: usize = new.iter().map(|one| one.recipients().count()).sum();
            if count == recipients { Ok(new) } else { Err(format!("{count} have it")) }
        })
        .await;
        seen += new.len();
        new
    };
    let site = Site::with(Channel::new(Kind::Nats).batch(), "").await;
    (County { consumer: site.channel.consume().await, site }, next)
}

fn order_of(messages: &[Heard]) -> Vec<&str> {
    messages.iter().flat_map(Heard::recipients).collect()
}

#[tokio::test]
async fn an_update_of_the_words_stores_no_audience_and_still_reaches_everyone_in_order() {
    let (county, mut next) = in_batches().await;
    county.site.database.add_town([3000, 2000, 1000]).await;
    let (mut alert, mut everyone) = (alert_at_centre("a"), Vec::from_iter((0..6000).map(resident)));
    county.raise(&alert).await;
    assert_eq!(order_of(&next(&county, 6000).await), everyone);
    county.sent("a").await;
    let bytes = stored(&county.site).await;
    // More than the few versions that the next one looks at.
    for version in 2..=7 {
        alert["headline"] = format!("Bulletin {version}").into();
        county.put("/v1/alerts/a", &alert).await.expect(202);
        let messages = next(&county, 6000).await;
        assert_eq!(order_of(&messages), everyone);
        assert_eq!(headlines(&messages), [alert["headline"].as_str().unwrap()]);
        county.sent("a").await;
    }
    assert_eq!(stored(&county.site).await, bytes);
    assert_eq!(county.inbox(&resident(5999)).await, ["Bulletin 7"]);

    // One erasure covers every version that shares the chunk, and nothing is left to check a guess by.
    county.delete(&format!("/v1/subscribers/{}", everyone.remove(3500))).await.expect(204);
    let erased = "SELECT count(*) = 1 FROM chunks WHERE digest IS NULL AND same_run IS NULL";
    assert!(county.site.database.holds(erased).await);
    let as_an_older_one_would =
        "UPDATE chunks SET reasons = overlay(reasons PLACING '\\x00' FROM 1)";
    let db = &mut county.site.database.connect().await;
    let refusal = sqlx::query(as_an_older_one_would).execute(db).await.unwrap_err();
    assert!(refusal.to_string().contains("too old to erase"), "{refusal}");
    county.post("/v1/alerts/a/cancel", &json!({"reason": "all-clear"})).await.expect(202);
    assert_eq!(order_of(&next(&county, 5999).await), everyone);
}

#[tokio::test]
async fn a_cancel_finds_those_who_left_long_ago_also_after_a_restart() {
    let mut county = County::start("").await;
    let bulletin = |number: usize, zones: &[usize]| {
        let mut alert = fire("a", &[order(zones)]);
        alert["headline"] = format!("Bulletin {number}").into();
        alert
    };
    county.send(&bulletin(1, &[1, 2, 3])).await;
    for number in 2..=12 {
        let zones: &[usize] = if number < 7 { &[2, 3] } else { &[3, 4] };
        county.update("", &bulletin(number, zones)).await;
    }
    county.site.hailer.kill();
    county.site.hailer.up().await;
    county.cancel("a", json!({"reason": "error"})).await;
    for (person, messages, last_warning) in
        [("z1", 3, 1), ("z2", 8, 6), ("z3", 13, 12), ("z4", 7, 12)]
    {
        assert_eq!(county.heard_by(person).len(), messages, "{person}");
        let headline = county.last_headline(person);
        assert!(headline.ends_with(&format!(": Bulletin {last_warning}")), "{person}: {headline}");
    }
    assert!(county.heard_by("z5").is_empty());
}

#[tokio::test]
async fn batches_stay_large_when_neighbours_in_distance_have_different_zones() {
    let (county, mut next) = in_batches().await;
    // Four zones have 3,000 people each, from just outside them to 400 m north.
    let home = |n: usize| {
        let (lat, lon) = middle(1 + n % 4);
        (resident(n), (lat + 0.0101 + 0.0035 * n as f64 / 12_000.0, lon))
    };
    county.site.database.add_homes((0..12_000).map(home)).await;
    let zone = |n: usize| json!({"name": format!("zone {n}"), "headline": format!("Leave zone {n}"), "area": area(&[n])});
    let mut alert = fire("a", &[1, 2, 3, 4].map(zone));
    alert["reach"] = "1 km".into();
    county.raise(&alert).await;

    let messages = next(&county, 12_000).await;
    let told = messages.iter().flat_map(|one| {
        one.recipients().map(|id| (id.to_owned(), one.event["data"]["headline"].clone()))
    });
    let expected = (0..12_000).map(|n| (resident(n), json!(format!("Leave zone {}", 1 + n % 4))));
    assert!(BTreeMap::from_iter(told) == BTreeMap::from_iter(expected));
    assert!(messages.len() <= 24, "{} messages", messages.len());
}
