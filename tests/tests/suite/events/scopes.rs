use std::collections::BTreeSet;

use super::*;
use crate::subscriptions::with;

const CONFIG: &str = r#"
[events.scopes]
"site/plant" = ["team:hazmat"]

[rules.inherited]
when = "site/plant"
emit = { topic = "site-news", attributes.n = "inherited" }

[rules.public]
when = "site/plant"
emit = { topic = "site-news", attributes.n = "public", scopes = [] }

[rules.warning]
when = "site/plant"
alert = { hazard = "fire", headline = "Stay indoors", area = { lat = 33.64, lon = -117.84 } }
"#;

#[tokio::test]
async fn a_scoped_event_and_what_is_made_of_it_reach_only_members() {
    let site = Site::with(Channel::new(Kind::Nats), &format!("{PROMPT}{CONFIG}")).await;
    let (hailer, events) = (&site.hailer, hear_events(&site.channel).await);
    let warnings = site.channel.consume().await;
    for (scope, within) in [
        ("team:hazmat", json!([])),
        ("region:county", json!([])),
        ("region:east", json!([{"scope": "region:county"}])),
    ] {
        hailer.put(&format!("/v1/scopes/{scope}"), &json!({"within": within})).await.ok();
    }
    let join = async |id: &str, scopes: Value| {
        hailer.put(&format!("/v1/subscribers/{id}"), &json!({"scopes": scopes})).await.ok();
    };
    let people = ["both", "hazmat", "east", "outsider"];
    for id in people {
        subscribe(hailer, id, json!([{"topic": "site"}, {"topic": "site-news"}])).await;
    }
    join("both", json!(["team:hazmat", "region:east"])).await;
    join("hazmat", json!(["team:hazmat"])).await;
    join("east", json!(["region:east"])).await;

    let named = |topic, n: &str| event(topic, "secret-sensor", json!({"n": n}));
    let in_county = |event| with(event, json!({"scopes": ["region:county"]}));
    report(
        hailer,
        &[in_county(named("site/gate", "gate")), in_county(named("site/plant/tank", "tank"))],
    )
    .await;
    let heard = events.messages(2 + 1 + 1 + 4).await;
    let names = |heard: &[Heard], id| {
        let all = sent_to(heard, id);
        let all =
            BTreeSet::from_iter(all.iter().map(|data| data["attributes"]["n"].as_str().unwrap()));
        Vec::from_iter(all).join(" ")
    };
    assert_eq!(
        people.map(|id| names(&heard, id)),
        ["gate inherited public tank", "public", "gate public", "public"]
    );
    assert!(!sent_to(&heard, "outsider")[0].to_string().contains("secret-sensor"));

    // A warning is for everyone in danger, and does not quote what they may not hear.
    let warned = warnings.messages(1).await;
    assert_eq!(warned[0].event["data"]["attributes"]["evidence"], json!([]));

    join("east", json!([])).await;
    report(hailer, &[in_county(named("site/gate", "later")), named("site", "last")]).await;
    let heard = events.messages(8 + 1 + 4).await;
    assert_eq!(names(&heard, "east"), "gate last public");
    let counted = hailer.get(&subscriptions("outsider")).await.ok();
    assert_eq!(counted["subscriptions"][0]["sent"], 1);

    for scopes in [json!(["team:nobody"]), json!([])] {
        let bad = with(named("site", "bad"), json!({"scopes": scopes}));
        assert_eq!(hailer.post("/v1/events", &bad).await.expect(422)["field"], "scopes");
    }
    let forged = with(named("site", "bad"), json!({"inherited_scopes": []}));
    hailer.post("/v1/events", &forged).await.expect(422);
}

#[tokio::test]
async fn the_absence_of_a_scoped_event_is_as_private_as_the_event() {
    let rule = |name: &str, absent: &str| {
        format!("[rules.{name}]\nwhen = 'probe ! {absent} for 0 s'\nemit.topic = 'quiet/{name}'\n")
    };
    let rules = [rule("above", "dam"), rule("below", "dam/gate/2"), rule("beside", "dam/wall")];
    let config = format!("{PROMPT}scopes.'dam/gate' = ['team:dam']\n{}", rules.concat());
    let site = Site::with(Channel::new(Kind::Nats), &config).await;
    report(&site.hailer, &[event("probe", "s", json!({}))]).await;
    logged(&site.hailer, 4).await;
    let log = site.hailer.get("/v1/events").await.ok();
    let limits = ["quiet/above", "quiet/below", "quiet/beside"].map(|topic| {
        let mut all = log["events"].as_array().unwrap().iter();
        all.find(|it| it["topic"] == topic).unwrap()["inherited_scopes"].clone()
    });
    assert_eq!(limits, [json!([["team:dam"]]), json!([["team:dam"]]), Value::Null]);
}
