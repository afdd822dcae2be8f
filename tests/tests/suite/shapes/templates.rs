//! Templates that are wrong, or that do not fit every message.

use hailer_adapters::{Fanout, Subscription};
use hailer_tests::*;
use serde_json::json;

const SMS: &str = r#"{"to": {{ data.recipients }}, "text": {{ data.headline }}}"#;

fn template(body: &str) -> String {
    format!("message.format = 'template'\nmessage.body = '''{body}'''\n")
}

#[tokio::test]
async fn a_mistake_stops_the_start_and_is_named_with_its_place() {
    let xml = "message.content_type = 'application/xml'";
    for (scheme, settings, expected) in [
        ("mqtt", template("{{ data.headline "), "message.body: line 1: syntax error"),
        (
            "mqtt",
            template("{% if data.drill %}{{ data.hedline }}{% endif %}1"),
            "no message has `data.hedline`",
        ),
        ("mqtt", template("{{ headline }}"), "write `data.headline`"),
        ("mqtt", template("{{ data.contacts }}"), "`include_contact`"),
        ("mqtt", template("{{ data.nature }}"), "a field that no hailer.alert has"),
        ("mqtt", template(r#"{"text": "{{ data.headline }}"}"#), "put none around it"),
        (
            "mqtt",
            template(r#"{"text": "{{ data.headline }}"}"#)
                + "message.content_type = 'application/x-ndjson'",
            "put none around it",
        ),
        ("mqtt", template("{{ data.short_text }}"), "would have no words"),
        (
            "mqtt",
            template("{{ data.contacts[data.recipients[0]].mobile }}")
                + "include_contact = ['sms']",
            "a field that no",
        ),
        ("mqtt", template("{{ data.headline | safe }}"), "unknown filter"),
        (
            "mqtt",
            template(r#"{% autoescape false %}"{{ data.headline }}"{% endautoescape %}"#),
            "quotes and line breaks",
        ),
        ("mqtt", template("{{ data.attributes.level + 1 }}"), "message.body: line 1"),
        (
            "mqtt",
            template(
                "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            ),
            "fuel",
        ),
        (
            "mqtt",
            template("{{ data.recipients[0] }}") + "delivery = 'batch'",
            "the rest would not be told",
        ),
        ("mqtt", template("<a><![CDATA[{{ data.headline }}]]></a>") + xml, "CDATA"),
        ("mqtt", template("<a><b>{{ data.headline }}</a>") + xml, "not sound XML"),
        ("mqtt", "message.body = '1'".into(), "need `format = \"template\"`"),
        ("mqtt", "message.fromat = 'cap'".into(), "fromat"),
        (
            "mqtt",
            "mqtt_version = '3.1.1'\nmessage.format = 'cloudevents-binary'".into(),
            "carries no headers",
        ),
        ("mqtt", "message.sign = true".into(), "no [signing]"),
        (
            "activemq",
            template(SMS) + "message.headers.destination = 'x'",
            "`destination` has a meaning",
        ),
        ("activemq", "message.priority.high = 10".into(), "the highest on this broker is 9"),
        ("kafka", "message.priority.high = 1".into(), "no priority property"),
    ] {
        let config = format!("[brokers.city]\nurl = '{scheme}://127.0.0.1:1'\n{settings}");
        let refused = Hailer::prepare("postgres://127.0.0.1:1/none", &config)
            .cli(&["serve", "--config", "hailer.toml"])
            .await;
        let said = &refused.stderr;
        assert!(said.contains("brokers.city") && said.contains(expected), "{settings}: {said}");
    }
}

#[tokio::test]
async fn check_prints_a_sample_and_a_signature_needs_headers() {
    let config = format!(
        "[signing]\nkey_file = 'hailer.key'\n[brokers.city]\nurl = 'mqtt://127.0.0.1:1'\n{}\
         message.headers.x-priority = '{{{{ data.tier }}}}'",
        template(SMS)
    );
    let hailer = Hailer::prepare("postgres://127.0.0.1:1/none", &config);
    let sample = async |more: &[&str]| {
        hailer.cli(&[&["check", "--config", "hailer.toml", "--sample"], more].concat()).await
    };
    let (private, public) = signing_key().await;
    hailer.write("hailer.key", public);
    assert!(sample(&[]).await.stderr.contains("signing.key_file: hailer.key holds no"));
    hailer.write("hailer.key", format!("\u{feff}{}", private.replace('\n', "\r\n")));

    let printed = sample(&[]).await.ok();
    for line in [
        "x-priority: high",
        "signature: (left out",
        r#"{"to": ["5550101"], "text": "Leave the creek now"}"#,
    ] {
        assert!(printed.stdout.contains(line), "{}", printed.stdout);
    }
    assert!(printed.stderr.contains("does not fit them: hailer.assignment"), "{}", printed.stderr);
    let assignment = &sample(&["assignment", "--json"]).await.ok().json()["samples"][0];
    assert_eq!(assignment["content_type"], "application/cloudevents+json");

    hailer.edit_config(|text| {
        text.replace("1:1\"", "1:1?mqtt_version=3.1.1\"").replace("x-priority", "#")
    });
    assert!(sample(&[]).await.stderr.contains("message.sign: this broker carries no headers"));
}

#[tokio::test]
async fn one_that_fails_on_a_real_alert_falls_back_and_raises_trouble() {
    let body = r#"{"text": {{ data.headline }}, "depth": {{ (data.attributes.depth or 0) + 1 }}}"#;
    let Site { hailer, channel, database } =
        &Site::with(Channel::new(Kind::Nats), &template(body)).await;
    database.add_town([2, 1, 0]).await;
    let consumer = channel.consume().await;
    let flood = |id, depth| {
        let mut alert = alert_at_centre(id);
        alert["attributes"] = json!({"depth": depth});
        alert
    };
    hailer.raise(&flood("odd", json!("knee-deep"))).await;
    let heard = consumer.told("hailer.alert", "odd", 3).await;
    assert_eq!(heard[0].content_type.as_deref(), Some("application/cloudevents+json"));
    let trouble = hailer.sent("odd").await["trouble"][0].to_string();
    assert!(trouble.contains("`city`") && trouble.contains("message.body: line 1"), "{trouble}");
    let warnings = hailer.get("/v1/status").await.ok()["brokers"][0]["warnings"].to_string();
    assert!(warnings.contains("went as CloudEvents"), "{warnings}");

    hailer.raise(&flood("usual", json!(2))).await;
    assert_eq!(consumer.messages(6).await[5].event["depth"], 3);
    assert_eq!(hailer.sent("usual").await["trouble"], json!([]));
}

#[tokio::test]
async fn those_whose_shape_failed_stay_in_trouble_until_a_resend_in_a_mended_one() {
    let body = r#"{"text": {{ data.headline }}, "depth": {{ (data.attributes.depth or 0) + 1 }}}"#;
    let Site { hailer, channel, database } =
        &Site::with(Channel::new(Kind::Mqtt), &template(body)).await;
    database.add_town([2, 1, 0]).await;
    let consumer = channel.consume().await;
    let mut alert = alert_at_centre("odd");
    alert["attributes"] = json!({"depth": "knee-deep"});
    hailer.raise(&alert).await;
    hailer.sent("odd").await;
    hailer
        .cli(&["alert", "update", "odd", "--instruction", "Go", "--tell", "escalations", "--yes"])
        .await;
    let updated = hailer.sent("odd").await;
    assert!(
        updated["version"] == 2 && updated["trouble"].to_string().contains("resend"),
        "{updated}"
    );
    assert!(hailer.get("/metrics").await.text.contains(r#"hailer_shape_failed{broker="city"} 1"#));

    hailer.edit_config(|text| text.replace(" + 1", ""));
    hailer.cli(&["reload"]).await.ok();
    for (query, resent) in [("", 3), ("", 0), ("?everyone_on=city", 3)] {
        assert_eq!(
            hailer.post(&format!("/v1/alerts/odd/resend{query}"), &json!({})).await.ok()["resent"],
            resent
        );
        assert_eq!(hailer.sent("odd").await["trouble"], json!([]));
    }
    assert!(consumer.messages(9).await[3..].iter().all(|one| one.event["depth"] == "knee-deep"));
}

#[tokio::test]
async fn an_assignment_takes_the_template_only_if_that_provides_for_it() {
    let both = r#"{"text": {{ data.headline | default(data.nature) }}, "type": {{ type }}}"#;
    let pager = Channel::new(Kind::Mqtt);
    let wordless = r#"{{ {"text": data.headline, "ref": subject} | tojson }}"#;
    let config = template(wordless) + &pager.section("pager") + &template(both);
    let Site { hailer, channel, .. } = &Site::with(Channel::new(Kind::Mqtt), &config).await;
    let hear = async |channel: &Channel| {
        let to = channel.destination(&["dispatch"], Fanout::Direct);
        Consumer::start(channel.broker(), Subscription::new(vec![to])).await
    };
    let (plain, shaped) = (hear(channel).await, hear(&pager).await);
    let at = json!({"lat": CENTRE.0, "lon": CENTRE.1});
    hailer
        .put("/v1/subscribers/medic", &json!({"home": at, "unit": {"service": "ambulance"}}))
        .await
        .ok();
    hailer
        .post("/v1/incidents", &json!({"at": at, "needs": {"ambulance": 1}, "nature": "Fall"}))
        .await
        .ok();
    assert_eq!(plain.messages(1).await[0].event["data"]["nature"], "Fall");
    assert_eq!(
        *shaped.messages(1).await[0].event,
        json!({"text": "Fall", "type": "hailer.assignment"})
    );
    let status = hailer.get("/v1/status").await.ok();
    assert!(status["brokers"][0]["warnings"].to_string().contains("hailer.assignment"), "{status}");
}

#[tokio::test]
async fn each_message_has_its_own_id_and_recipient_however_they_are_written() {
    let plain = r#"{"id": {{id}}, "to": {{ data.recipients[0] }}, "all": {{ data.recipients }}}"#;
    let worked_on =
        r#"{"id": {{ id }}, "to": {{ data.recipients | first }}, "all": {{ data.recipients }}}"#;
    for body in [plain, worked_on] {
        let Site { hailer, channel, database } =
            &Site::with(Channel::new(Kind::Mqtt), &template(body)).await;
        database.add_town([5, 0, 0]).await;
        let consumer = channel.consume().await;
        hailer.raise(&alert_at_centre("flood")).await;
        let heard = consumer.messages(5).await;
        for (number, one) in heard.iter().enumerate() {
            let to = resident(number);
            assert_eq!((&one.event["to"], &one.event["all"]), (&json!(to), &json!([to])));
            assert_eq!(
                heard.iter().filter(|other| other.event["id"] == one.event["id"]).count(),
                1
            );
        }
    }
}
