use std::collections::BTreeSet;

use chrono::{DateTime, TimeDelta, Utc};

use super::*;

/// The zone and rule that the manual gives, word for word.
fn manuals_example() -> String {
    let page = std::fs::read_to_string(root().join("docs/events.md")).unwrap();
    page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

async fn matched_up_to(api: &Api, time: DateTime<Utc>) {
    api.get_until("/v1/rules", |state| {
        let watermark = state["rules"][0]["watermark"].as_str();
        watermark.is_some_and(|watermark| watermark.parse::<DateTime<Utc>>().unwrap() > time)
    })
    .await;
}

/// The story lies in the recent past, and each start allows less lateness than the one before. That
/// takes the rule's clock through the two minutes step by step, however slow the machine is.
#[tokio::test]
async fn a_unit_goes_to_exactly_those_still_inside_although_the_dispatcher_is_killed() {
    let (database, channel) = (Database::create().await, Channel::new(Kind::Nats));
    let units = channel.consume_from(channel.dispatch()).await;
    let start = async |lateness: &str| {
        let (broker, example) = (channel.section("city"), manuals_example());
        let config =
            format!("{broker}\n[events]\nlateness = '{lateness}'\ncatch_up = '0 s'\n{example}");
        Hailer::start(&database, &config).await
    };
    let mut hailer = start("10 min").await;
    let alarm = Utc::now() - TimeDelta::minutes(5);
    let walk = async |api: &Api, people: &[&str], lat: f64, seconds: i64| {
        let at = alarm + TimeDelta::seconds(seconds);
        let fixes = people.iter().map(|id| json!({"id": id, "lat": lat, "lon": -117.84, "at": at}));
        assert_eq!(api.post("/v1/positions", &fixes.collect()).await.ok()["rejected"], json!([]));
    };
    let (inside, outside) = (33.64, 33.65);
    for id in ["stays", "slow", "quick", "early", "visitor", "passer-by"] {
        hailer.put(&format!("/v1/subscribers/{id}"), &json!({})).await.ok();
    }
    for number in 0..5 {
        let unit =
            json!({"home": {"lat": 33.66, "lon": -117.84}, "unit": {"service": "ambulance"}});
        hailer.put(&format!("/v1/subscribers/medic-{number}"), &unit).await.ok();
    }

    walk(&hailer, &["passer-by"], outside, -60).await;
    walk(&hailer, &["stays", "slow", "quick", "early"], inside, -60).await;
    logged(&hailer, 4).await;
    walk(&hailer, &["early"], outside, -30).await;
    let ringing = json!({"topic": "fire/alarm", "source": "panel", "time": alarm,
                         "attributes": {"zone": "library"}});
    report(&hailer, &[ringing.clone(), ringing]).await;
    logged(&hailer, 6).await;
    hailer.kill();

    // The alarm is matched, and three people's two minutes are running.
    let mut hailer = start("299 s").await;
    matched_up_to(&hailer, alarm).await;
    walk(&hailer, &["visitor"], inside, 100).await;
    walk(&hailer, &["quick"], outside, 119).await;
    walk(&hailer, &["slow"], outside, 121).await;
    logged(&hailer, 9).await;
    assert!(matches(&hailer, 0).await.is_empty());
    hailer.kill();

    let mut hailer = start("0 s").await;
    let told = units.messages(2).await;
    let notes: BTreeSet<&str> = told
        .iter()
        .map(|one| one.event["data"]["notes"].as_str().unwrap().lines().next().unwrap())
        .collect();
    assert_eq!(notes, BTreeSet::from(["slow has not come out.", "stays has not come out."]));
    assert_eq!(units.recipients().len(), 2);
    let evidence = hailer.get(&format!("/v1/matches/{}", told[0].subject())).await.ok();
    assert_eq!(evidence["evidence"][0]["topic"], "zone/entered");
    assert_eq!(evidence["evidence"][1]["source"], "panel");
    hailer.kill();

    // As if it had died after opening the incidents, and before noting that it had.
    database.execute("UPDATE matches SET state = 'pending'").await;
    let hailer = start("0 s").await;
    matched_up_to(&hailer, Utc::now()).await;
    let fired = matches(&hailer, 2).await;
    assert_eq!(fired.iter().map(|one| &one["state"]).collect::<Vec<_>>(), ["done", "done"]);
    assert_eq!(hailer.get("/v1/incidents").await.ok()["incidents"].as_array().unwrap().len(), 2);

    hailer.delete("/v1/subscribers/stays").await.expect(204);
    for path in ["/v1/events", "/v1/matches"] {
        let text = hailer.get(path).await.text;
        assert!(text.contains("slow") && !text.contains("stays"), "{path}: {text}");
    }
}

#[tokio::test]
async fn a_rule_fires_once_whichever_dispatcher_takes_the_events_or_stalls() {
    let (database, channel) = (Database::create().await, Channel::new(Kind::Nats));
    let config = format!(
        "{}\n{PROMPT}
         [rules.shots]
         when = '3 of sensor/gunshot[quality.confidence >= 0.8] within 1 h by block'
         radius = '300 m'
         alert = {{ hazard = 'gunshot', headline = 'Shots near {{block}}' }}",
        channel.section("city")
    );
    let first = Hailer::start(&database, &config).await;
    matched_up_to(&first, Utc::now()).await;
    let second = Hailer::start(&database, &config).await;
    database
        .add_homes([("near".to_owned(), CENTRE), ("far".to_owned(), north_of_centre(5.0))])
        .await;
    let residents = channel.consume().await;
    let shot = |block: &str, source: &str, confidence: f64| {
        json!({"topic": "sensor/gunshot", "source": source, "id": block, "attributes": {"block": block},
               "quality": {"confidence": confidence}, "place": {"lat": CENTRE.0, "lon": CENTRE.1}})
    };

    for api in [&first, &second] {
        report(api, &[shot("Elm", "a", 0.9), shot("Elm", "b", 0.9), shot("Elm", "c", 0.5)]).await;
        report(api, &[shot("Oak", "a", 0.9), shot("Oak", "b", 0.9)]).await;
    }
    report(&second, &[shot("Oak", "c", 0.9)]).await;
    matches(&second, 1).await;
    first.pause();
    report(&second, &[shot("Elm", "d", 0.9)]).await;
    matches(&second, 2).await;
    first.resume();
    // Three more sources, but within the cool-down.
    report(&first, &["x", "y", "z"].map(|source| shot("Elm", source, 0.9))).await;
    matched_up_to(&first, Utc::now()).await;

    let fired = matches(&first, 2).await;
    assert_eq!(fired.iter().map(|one| &one["keys"]["block"]).collect::<Vec<_>>(), ["Oak", "Elm"]);
    assert_eq!(first.get("/v1/alerts").await.ok()["alerts"].as_array().unwrap().len(), 2);
    let told = residents.told("hailer.alert", fired[1]["id"].as_str().unwrap(), 1).await;
    let data = &told[0].event["data"];
    assert_eq!(
        (&data["headline"], &data["recipients"]),
        (&json!("Shots near Elm"), &json!(["near"]))
    );
    assert_eq!(data["attributes"]["evidence"].as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn a_drills_cool_down_holds_back_no_real_alert() {
    let (database, channel) = (Database::create().await, Channel::new(Kind::Nats));
    let mut sent = Vec::new();
    for (drill, expected) in [(true, 1), (true, 1), (false, 2), (false, 2)] {
        let config = format!(
            "{}\n{PROMPT}
             [rules.flood]
             when = 'river[level > 2] by source'
             radius = '1 km'
             cooldown = '6 h'
             alert = {{ hazard = 'flooding', headline = 'Go uphill', drill = {drill} }}",
            channel.section("city")
        );
        let mut hailer = Hailer::start(&database, &config).await;
        matched_up_to(&hailer, Utc::now()).await;
        let reading = json!({"topic": "river", "source": "gauge", "attributes": {"level": 3},
                             "place": {"lat": CENTRE.0, "lon": CENTRE.1}});
        report(&hailer, &[reading]).await;
        matched_up_to(&hailer, Utc::now()).await;
        assert_eq!(matches(&hailer, expected).await.len(), expected);
        let alerts = hailer.get("/v1/alerts").await.ok();
        sent = alerts["alerts"].as_array().unwrap().iter().map(|it| it["drill"].clone()).collect();
        hailer.terminate().await;
    }
    assert_eq!(sent, [false, true], "the newest first");
}

#[tokio::test]
async fn rules_build_on_each_other_and_on_hailers_own_events() {
    let config = format!(
        "{PROMPT}
         [rules.wet]
         when = 'alert/raised[hazard = flooding] & gauge[level > 2] within 1 h'
         emit = {{ topic = 'river/high', attributes = {{ level = '{{level}}' }} }}
         [rules.ask]
         when = 'river'
         hold = true
         alert = {{ hazard = 'other', headline = 'River at {{level}} m', reach = '5 km' }}
         [rules.lost]
         when = 'gauge'
         incident.needs.ambulance = 1"
    );
    let Site { hailer, channel, database: _database } =
        Site::with(Channel::new(Kind::Nats), &config).await;
    let events = hear_events(&channel).await;
    subscribe(&hailer, "desk", json!([{"topic": "alert"}, {"topic": "assignment"}])).await;

    let mut drill = alert_at_centre("rehearsal");
    drill["drill"] = true.into();
    hailer.raise(&drill).await;
    hailer.raise(&alert_at_centre("flood")).await;
    report(&hailer, &[event("gauge", "g-1", json!({"level": 3}))]).await;
    let fired = matches(&hailer, 3).await;
    let of = |rule: &str| fired.iter().find(|one| one["rule"] == rule).unwrap();
    assert_eq!(of("lost")["state"], "failed");
    assert!(of("lost")["cause"].as_str().unwrap().contains("no event had a place"));
    let held = format!("/v1/alerts/{}", of("ask")["id"].as_str().unwrap());
    let progress = hailer.get(&held).await.ok();
    assert_eq!(
        (&progress["state"], &progress["headline"]),
        (&json!("held"), &json!("River at 3 m"))
    );

    hailer.post(&format!("{held}/approve"), &json!({})).await.ok();
    hailer.post("/v1/alerts/flood/cancel", &json!({"reason": "all-clear"})).await.ok();
    let here = json!({"lat": CENTRE.0, "lon": CENTRE.1});
    hailer
        .put("/v1/subscribers/medic", &json!({"home": here, "unit": {"service": "ambulance"}}))
        .await
        .ok();
    hailer
        .post("/v1/incidents", &json!({"id": "i-1", "at": here, "needs": {"ambulance": 1}}))
        .await
        .ok();
    hailer.post("/v1/incidents/i-1/units/medic/accept", &json!({})).await.ok();
    let heard = sent_to(&events.messages(5).await, "desk");
    let topics: Vec<_> = heard.iter().map(|data| &data["topic"]).collect();
    assert_eq!(
        topics,
        [
            "alert/raised",
            "alert/raised",
            "alert/cancelled",
            "assignment/offered",
            "assignment/accepted"
        ]
    );
    assert_eq!(heard[0]["attributes"]["alert"], "flood");
    assert_eq!(heard[4]["attributes"]["unit"], "medic");
}

#[tokio::test]
async fn zones_use_no_position_that_is_withheld_and_name_nobody_who_is_erased() {
    let config = format!("{PROMPT}{}", manuals_example().replace("for 2 min", "for 0 s"));
    let site = Site::with(Channel::new(Kind::Nats), &config).await;
    let hailer = &site.hailer;
    let change = async |id: &str, record: Value| {
        hailer.put(&format!("/v1/subscribers/{id}"), &record).await.ok();
    };
    let never = json!({"privacy": {"dispatch": "never"}});
    change("private", never.clone()).await;
    for id in ["private", "withdraws", "forgets", "erased", "stays"] {
        change(id, json!({})).await;
        hailer.post("/v1/positions", &json!([{"id": id, "lat": 33.64, "lon": -117.84}])).await.ok();
    }
    logged(hailer, 4).await;
    matched_up_to(hailer, Utc::now()).await;
    change("withdraws", never).await;
    change("forgets", json!({"position": null})).await;
    logged(hailer, 6).await;
    hailer.delete("/v1/subscribers/erased").await.expect(204);

    report(hailer, &[event("fire/alarm", "panel", json!({"zone": "library"}))]).await;
    matched_up_to(hailer, Utc::now()).await;
    let fired = matches(hailer, 1).await;
    assert_eq!(fired.iter().map(|one| &one["keys"]["subscriber"]).collect::<Vec<_>>(), ["stays"]);
    assert!(!hailer.get("/v1/events").await.text.contains("private"));
}

#[tokio::test]
async fn an_unknown_zone_never_widens_an_alert_to_everyone() {
    let config = format!(
        "{PROMPT}
         [zones.hall]
         area = {{ lat = 1, lon = 2, radius = '50 m' }}
         [rules.smoke]
         when = 'smoke by zone'
         alert = {{ hazard = 'fire', headline = 'Smoke' }}"
    );
    let site = Site::with(Channel::new(Kind::Nats), &config).await;
    let mut smoke = event("smoke", "s", json!({"zone": "Hall"}));
    smoke["place"] = json!({"lat": 1, "lon": 2});
    report(&site.hailer, &[smoke]).await;
    let cause = matches(&site.hailer, 1).await[0]["cause"].to_string();
    assert!(cause.contains("there is no zone `Hall`"), "{cause}");
    assert_eq!(site.hailer.get("/v1/alerts").await.ok()["alerts"], json!([]));
}

#[tokio::test]
async fn a_file_is_replayed_with_nothing_running() {
    let hailer = Hailer::prepare("postgres://localhost/unused", &manuals_example());
    let line = |minute: u32, topic: &str, who: &str| {
        let mut line = event(topic, "door", json!({"zone": "library", "subscriber": who}));
        line["time"] = format!("2027-04-12T15:{minute:02}:00Z").into();
        format!("{line}\r\n")
    };
    let lines = [
        line(0, "zone/entered", "ana"),
        line(0, "zone/entered", "ben"),
        line(10, "fire/alarm", ""),
        line(1, "zone/entered", "straggler"),
        line(11, "zone/left", "ben"),
    ];
    hailer.write("day.jsonl", lines.concat());
    let ran =
        hailer.cli(&["rule", "test", "day.jsonl", "--config", "hailer.toml", "--json"]).await.ok();
    let found = &ran.json()["matches"];
    assert_eq!(found.as_array().unwrap().len(), 1);
    assert_eq!(found[0]["time"], "2027-04-12T15:12:00Z");
    assert_eq!(found[0]["keys"]["subscriber"], "ana");
    assert_eq!(found[0]["outcome"]["incident"]["at"]["lat"], 33.64);
    assert!(ran.stderr.contains("ignored 1 of the events as more than 5 s late"), "{}", ran.stderr);

    let refused = async |pattern| {
        hailer.cli(&["rule", "test", "day.jsonl", "--when", pattern]).await.failed().stderr
    };
    assert!(refused("(a ; ) within 1 s").await.contains("column 6: expected a topic"));
    assert!(refused("a ; b").await.contains("a window must be bounded"));
    hailer.write("day.jsonl", lines[0].clone() + r#"{"topic": "a", "source": "s"}"#);
    assert!(refused("a").await.contains("day.jsonl, line 2: time"));
}

#[tokio::test]
async fn a_changed_rule_takes_what_queued_up_and_a_reload_says_that_it_forgets() {
    let (database, channel) = (Database::create().await, Channel::new(Kind::Nats));
    let config = |when: &str| {
        let rule = format!("[rules.r]\nwhen = '{when}'\nemit.topic = 'seen'\n");
        format!("{}\n[events]\nlateness = '0 s'\ncatch_up = '1 h'\n{rule}", channel.section("city"))
    };
    let mut hailer = Hailer::start(&database, &config("before")).await;
    report(&hailer, &[event("before", "s", json!({}))]).await;
    hailer.get_until("/v1/rules", |all| all["rules"][0]["taken"] == 1).await;
    hailer.kill();

    let time = chrono::Utc::now();
    let queued = ["s", "t"].map(|source| json!({"topic": "after", "source": source, "time": time}));
    let hailer = Hailer::start(&database, &config("after")).await;
    report(&hailer, &queued).await;
    let is_counted = |all: &Value| all["rules"][0]["taken"] == 2 || all["rules"][0]["late"] == 2;
    assert_eq!(hailer.get_until("/v1/rules", is_counted).await["rules"][0]["late"], 0);

    hailer.edit_config(|text| text.replace("after", "later"));
    for forgets in [true, false] {
        let ran = hailer.cli(&["reload"]).await;
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        assert_eq!((ran.stdout + &ran.stderr).contains("rules.r: `when` has changed"), forgets);
    }
}
