use super::*;

const FLOOD: &str = r#"
[rules.high]
when = "mean(river, level) > 2 within 1 h by source"
emit = { topic = "summary/high", attributes.text = "{source} averages {value} m" }
"#;

#[tokio::test]
async fn a_window_outlives_the_dispatcher_and_subscribers_get_its_value() {
    let (database, channel) = (Database::create().await, Channel::new(Kind::Nats));
    let config = format!("{}\n{PROMPT}{FLOOD}", channel.section("city"));
    let events = hear_events(&channel).await;
    let level = |level: Value| event("river", "gauge-1", json!({"level": level}));
    let taken = async |api: &Api, count: u64| {
        api.get_until("/v1/rules", |all| all["rules"][0]["taken"] == count).await["rules"][0]
            .clone()
    };

    let mut hailer = Hailer::start(&database, &config).await;
    let by_name = json!([{"topic": "summary", "where": [["text", "matches", r"^GAUGE-\d "]]}]);
    subscribe(&hailer, "warden", by_name).await;
    report(&hailer, &[level(json!(1)), level(json!("dry")), level(json!(1))]).await;
    assert_eq!(taken(&hailer, 2).await["valueless"], 1);
    hailer.kill();

    // Alone, the first of these would match. The mean is over 2 only with the second.
    let mut hailer = Hailer::start(&database, &config).await;
    report(&hailer, &[level(json!(3)), level(json!(4.5))]).await;
    let found = &matches(&hailer, 1).await[0];
    assert_eq!(found["value"], 2.375);
    let summary = &sent_to(&events.messages(1).await, "warden")[0]["attributes"];
    assert_eq!(
        (&summary["value"], &summary["text"]),
        (&json!(2.375), &json!("gauge-1 averages 2.38 m"))
    );
    assert_eq!(summary["window_end"], found["time"]);
    hailer.kill();

    // It is still true, and then false, and true again.
    let hailer = Hailer::start(&database, &config).await;
    report(&hailer, &[level(json!(9)), level(json!(-20)), level(json!(22.5))]).await;
    let values: Value = matches(&hailer, 2).await.iter().map(|one| one["value"].clone()).collect();
    assert_eq!(values, json!([2.375, 3.0]));

    let many = json!([{"topic": "a", "where": vec![json!(["a", "matches", "b"]); 9]}]);
    let refusal = hailer.put(&subscriptions("warden"), &many).await.expect(422);
    assert!(refusal["detail"].as_str().unwrap().contains("limit of 8"), "{refusal}");
}

#[tokio::test]
async fn the_manuals_patterns_can_be_replayed() {
    let hailer = Hailer::prepare("postgres://unused", "");
    let reading = |minute: u32, level: Value| {
        let time = format!("2027-04-12T15:{minute:02}:00Z");
        json!({"topic": "river", "source": "g", "time": time, "attributes": {"level": level}})
    };
    let readings = json!([reading(1, json!(1)), reading(2, json!(null)), reading(3, json!(4))]);
    let file = hailer.write("day.json", readings.to_string());
    let page = std::fs::read_to_string(root().join("docs/patterns.md")).unwrap();
    let patterns = page.split("```\n").skip(1).step_by(2).flat_map(str::lines);
    let mut summaries = 0;
    for pattern in patterns.filter(|line| !line.starts_with("rules.")) {
        let ran = hailer.cli(&["rule", "test", file.to_str().unwrap(), "--when", pattern]).await;
        assert_eq!(ran.code, Some(0), "{pattern}: {}", ran.stderr);
        if pattern.starts_with("mean(river, level)") {
            assert!(ran.stdout.contains("value=2.5"), "{pattern}: {}", ran.stdout);
            assert!(ran.stderr.contains("1 of the events for lack of a number"), "{}", ran.stderr);
            summaries += 1;
        }
    }
    assert_eq!(summaries, 2);
}
