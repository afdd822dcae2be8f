//! The shapes in which a broker's consumers can have their messages.

mod cap;
mod templates;

use hailer_tests::*;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::process::Command;

const HEADLINE: &str =
    "Leave \"now\" {{ 1 }} {% x %} <b>&amp; 100%25 \\n it's\r\nreceipt:1\n\n\tseñor ]]>";
const ID: &str = "río 100%";

fn awkward_alert() -> Value {
    let mut alert = alert_at_centre(ID);
    alert["headline"] = HEADLINE.into();
    alert
}

/// What libxml2 finds at `path`.
async fn xpath(hailer: &Hailer, xml: &str, path: &str) -> String {
    let file = hailer.write("message.xml", xml.replace(" xmlns=", " ns="));
    let found =
        run(Command::new("xmllint").args(["--xpath", &format!("string({path})")]).arg(file)).await;
    found.ok().stdout.strip_suffix('\n').unwrap().into()
}

/// The event as the official SDK reads it. Only that for JavaScript has a binding for MQTT.
async fn read_by_the_sdk(kind: Kind, heard: &Heard) -> Value {
    let message =
        json!({"headers": heard.headers, "content_type": heard.content_type, "body": &*heard.body});
    let mut reader = python("tests/read_binary_mode.py");
    if kind == Kind::Mqtt {
        let script = "const { MQTT, MQTTMessageFactory: make } = require('cloudevents');
            const { content_type, headers, body } = JSON.parse(process.argv[2]);
            console.log(JSON.stringify(MQTT.toEvent(make(content_type, headers, JSON.parse(body)), true)))";
        reader = Command::new("node");
        reader.args(["-e", script]).current_dir(root().join("console"));
    }
    run(reader.args([kind.name(), &message.to_string()])).await.ok().json()
}

async fn an_awkward_headline_comes_through_each_shape_unchanged(kind: Kind) {
    let shapes = [
        "",
        "format = 'cloudevents-binary'",
        "format = 'cap'",
        r#"format = 'template'
           body = '{"to": {{ data.recipients }}, "text": {{ data.headline }}, "more": {{ data.instruction }}}'
           headers = { x-text = '{{ data.headline }}', x-id = '{{ id }}', x-none = '{{ data.reason }}' }"#,
        r#"format = 'template'
           content_type = 'text/{{ "xml" }}'
           body = '<sms text="{{ data.headline }}">{{ data.headline }}</sms>'"#,
        r#"format = 'template'
           content_type = 'application/x-www-form-urlencoded'
           body = 'text={{ data.headline }}'"#,
    ];
    let (database, channels) = (Database::create().await, shapes.map(|_| Channel::new(kind)));
    let section = |(n, (channel, shape)): (usize, (&Channel, &str))| {
        format!("{}[brokers.b{n}.message]\n{shape}\n", channel.section(&format!("b{n}")))
    };
    let hailer = &Hailer::start(
        &database,
        &String::from_iter(channels.iter().zip(shapes).enumerate().map(section)),
    )
    .await;
    let consumers = futures_util::future::join_all(channels.iter().map(Channel::consume)).await;
    database.add_town([1, 0, 0]).await;
    let trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let request = hailer.request(reqwest::Method::POST, "/v1/alerts").header("traceparent", trace);
    Reply::to(request.json(&awkward_alert())).await.expect(202);
    let heard = futures_util::future::join_all(
        consumers.iter().map(async |it| it.messages(1).await.remove(0)),
    )
    .await;
    let [structured, binary, cap, template, xml, form] = &heard[..] else { unreachable!() };
    assert!(heard.iter().all(|one| one.headers["traceparent"] == trace));

    let event = &structured.event;
    assert_eq!(
        (&event["data"]["headline"], &event["traceparent"]),
        (&json!(HEADLINE), &json!(trace))
    );
    let read = read_by_the_sdk(kind, binary).await;
    for name in ["specversion", "id", "source", "type", "subject", "traceparent", "data"] {
        assert_eq!(read[name], event[name], "{name}");
    }
    let time = |event: &Value| {
        event["time"].as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().unwrap()
    };
    assert_eq!(time(&read), time(event));

    assert_eq!(cap.content_type.as_deref(), Some("application/cap+xml"));
    assert_eq!(xpath(hailer, &cap.body, "//headline").await, HEADLINE);
    assert_eq!(*template.event, json!({"to": [resident(0)], "text": HEADLINE, "more": null}));
    assert_eq!(template.content_type.as_deref(), Some("application/json"));
    assert_eq!(
        (&*template.headers["x-id"], template.headers.get("x-none")),
        (structured.id(), None)
    );
    let decoded = |text: &str| percent_decode_str(text).decode_utf8().unwrap().into_owned();
    match kind {
        Kind::Nats | Kind::Mqtt => assert_eq!(decoded(&template.headers["x-text"]), HEADLINE),
        _ => assert_eq!(template.headers["x-text"], HEADLINE),
    }
    for path in ["/sms", "/sms/@text"] {
        assert_eq!(xpath(hailer, &xml.body, path).await, HEADLINE);
    }
    assert_eq!(decoded(&form.body), format!("text={HEADLINE}"));
    assert!(!form.body.contains(['&', ' ', '+']));
}
on_every_broker!(an_awkward_headline_comes_through_each_shape_unchanged);

#[tokio::test]
async fn listening_shows_binary_mode_as_the_event_and_another_shape_as_it_came() {
    let (plain, channel) = (Channel::new(Kind::Mqtt), Channel::new(Kind::Nats));
    let config = format!(
        "message.format = 'cloudevents-binary'\n{}message = {{ format = 'template', content_type = 'text/plain', body = '{{{{ subject }}}}' }}",
        plain.section("plain")
    );
    let Site { hailer, database, .. } = &Site::with(channel, &config).await;
    database.add_town([2, 0, 0]).await;
    let path = format!("/v1/listen?subscriber={}", resident(1));
    let mut lines = hailer.request(reqwest::Method::GET, &path).send().await.unwrap();
    hailer.raise(&awkward_alert()).await;
    let mut text = Vec::new();
    while text.iter().filter(|byte| **byte == b'\n').count() < 2 {
        text.extend(within("a line", lines.chunk()).await.unwrap().unwrap());
    }
    let mut heard: Vec<Value> =
        serde_json::Deserializer::from_slice(&text).into_iter().flatten().collect();
    heard.sort_by_key(|line| line["broker"].to_string());
    assert_eq!(
        (&heard[0]["subject"], &heard[0]["data"]["headline"]),
        (&json!(ID), &json!(HEADLINE))
    );
    assert_eq!((&heard[1]["body"], &heard[1]["recipient"]), (&json!(ID), &json!(resident(1))));
}

#[tokio::test]
async fn activemq_and_rabbitmq_are_given_each_tier_s_priority() {
    let config = "message.priority = { high = 9, low = 1 }";
    let Site { hailer, channel, database } =
        &Site::with(Channel::new(Kind::ActiveMq), config).await;
    database.add_town([1, 1, 1]).await;
    let consumer = channel.consume().await;
    hailer.raise(&alert_at_centre("flood")).await;
    for heard in consumer.messages(3).await {
        // 4 is the broker's own default.
        let expected = [("high", "9"), ("medium", "4"), ("low", "1")]
            .into_iter()
            .find(|it| it.0 == heard.tier());
        assert_eq!(heard.headers["priority"], expected.unwrap().1);
    }

    let Site { hailer, channel, database } =
        &Site::with(Channel::new(Kind::RabbitMq), config).await;
    database.add_town([1, 1, 1]).await;
    let connection = lapin::Connection::connect(&channel.url, Default::default()).await.unwrap();
    let reader = connection.create_channel().await.unwrap();
    hailer.get_until("/v1/status", |status| status["brokers"][0]["up"] == true).await;
    let own = lapin::options::QueueDeclareOptions { exclusive: true, ..Default::default() };
    let queue =
        reader.queue_declare("".into(), own, Default::default()).await.unwrap().name().clone();
    let key = format!("{}.alerts.#", channel.prefix);
    reader
        .queue_bind(
            queue.clone(),
            "hailer".into(),
            key.into(),
            Default::default(),
            Default::default(),
        )
        .await
        .unwrap();
    hailer.raise(&alert_at_centre("flood")).await;
    hailer.sent("flood").await;
    for expected in [Some(9), None, Some(1)] {
        let message = reader.basic_get(queue.clone(), Default::default()).await.unwrap().unwrap();
        assert_eq!(*message.properties.priority(), expected);
    }
}
