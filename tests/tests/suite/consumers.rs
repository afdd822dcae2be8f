//! The example consumers under docs/consumers, against the real brokers.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use hailer_adapters::{Fanout, Message};
use hailer_tests::{
    Channel, Database, Hailer, Kind, Site, alert_at_centre, eventually, north_of_centre,
    on_every_broker, python, resident, signing_key, within,
};
use serde_json::{Value, json};
use tokio::process::Child;

/// A running example, and the file that it prints to.
struct Example {
    output: PathBuf,
    _process: Child,
}

impl Example {
    async fn start(kind: Kind, Site { hailer, channel, .. }: &Site) -> Self {
        Self::start_with(kind, hailer, channel, &[]).await
    }

    async fn start_with(
        kind: Kind,
        hailer: &Hailer,
        channel: &Channel,
        arguments: &[&str],
    ) -> Self {
        // The stream that the NATS example reads is the dispatcher's to make.
        hailer.get_until("/v1/status", |status| status["brokers"][0]["up"] == true).await;
        let output = hailer.write("consumer.log", "");
        let log = File::options().append(true).open(&output).unwrap();
        let mut command = python(&format!("docs/consumers/from_{kind}.py"));
        command.args([&channel.url, "--prefix", &channel.prefix]).args(arguments);
        let _process = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let example = Self { output, _process };
        example.printed("listening", 1).await;
        example
    }

    /// Waits until it has printed `text` so many times, and gives all that it has printed.
    async fn printed(&self, text: &str, times: usize) -> String {
        eventually(text, async || {
            let all = fs::read_to_string(&self.output).unwrap();
            if all.matches(text).count() >= times { Ok(all) } else { Err(all) }
        })
        .await
    }
}

async fn the_python_consumer_tells_each_recipient_once(kind: Kind) {
    let site @ Site { hailer, channel, database } = &Site::start(kind).await;
    database.add_town([1, 1, 1]).await;
    let example = Example::start(kind, site).await;

    hailer.raise(&alert_at_centre("flood")).await;
    example.printed("hailer.alert", 3).await;
    let cancel = json!({"reason": "all-clear", "headline": "The water has gone down"});
    hailer.post("/v1/alerts/flood/cancel", &cancel).await.ok();
    example.printed("hailer.cancel", 3).await;

    // A late repeat of the warning, then rubbish, which shows when the repeat has been read.
    let source = hailer.get("/v1/status").await.ok()["source"].clone();
    let data = json!({"version": 1, "headline": "Late", "recipients": [resident(0)]});
    let late = json!({"source": source, "subject": "flood", "type": "hailer.alert", "data": data});
    let high = channel.destination(&["alerts", "high"], Fanout::Each);
    let link = within("a link", channel.broker().connect(&channel.alerts())).await.unwrap();
    let message = |(ticket, body): (u64, String)| {
        let id = format!("stray-{ticket}");
        Message::new(ticket, id, Arc::clone(&high), Some(resident(0)), body.into(), None)
    };
    link.send((0..).zip([late.to_string(), "rubbish".into()]).map(message).collect());
    let all = example.printed("not one of Hailer's alerts", 1).await;

    let mut told: Vec<_> = all.lines().filter(|line| line.contains('\t')).collect();
    told.sort_unstable();
    let expected = (0..3).map(resident).flat_map(|id| {
        ["alert\tMove away from the river", "cancel\tThe water has gone down"]
            .map(|what| format!("{id}\thailer.{what}"))
    });
    assert_eq!(told, expected.collect::<Vec<_>>());

    // A resend is no repeat, although it has the same version.
    hailer.raise(&alert_at_centre("again")).await;
    example.printed("hailer.alert", 6).await;
    let failed = json!({"subject": "again", "recipient": resident(1), "status": "failed"});
    hailer.post("/v1/receipts", &failed).await.ok();
    hailer.sent("again").await;
    hailer.post("/v1/alerts/again/resend", &json!({})).await.expect(202);
    example.printed("hailer.alert", 7).await;
}
on_every_broker!(the_python_consumer_tells_each_recipient_once);

/// The examples know nothing of zones, `affected` or `reason`,
/// and show only a message's type and headline, once for each version.
async fn the_python_consumer_shows_each_person_their_own_correction(kind: Kind) {
    let site @ Site { hailer, database, .. } = &Site::start(kind).await;
    let people = [("ann", 0.0), ("bea", 0.0), ("cal", 2.0), ("dora", 2.0), ("eva", 4.0)];
    database.add_homes(people.map(|(id, miles)| (id.into(), north_of_centre(miles)))).await;
    database.execute("UPDATE subscribers SET language = 'es' WHERE id IN ('bea', 'dora')").await;
    database.execute("UPDATE subscribers SET language = 'de' WHERE id = 'eva'").await;
    let example = Example::start(kind, site).await;
    let mut seen = 0;
    let mut shows = async |lines: &[&str]| {
        let all = example.printed("\thailer.", seen + lines.len()).await;
        let told = all.lines().filter(|line| line.contains('\t')).skip(seen);
        let mut told: Vec<_> =
            told.map(|line| line.replace("\thailer.", " ").replace('\t', ": ")).collect();
        told.sort();
        assert_eq!(told, lines);
        seen += lines.len();
    };
    let around = |miles| {
        let (lat, lon) = north_of_centre(miles);
        json!({"lat": lat, "lon": lon, "radius": "500 m"})
    };
    let warning = |miles| {
        json!({"name": "warning", "headline": "Get ready", "area": around(miles),
               "translations": {"es": {"headline": "Prepárese"}}})
    };
    let fire = |id: &str, blocks: &[Value]| {
        json!({"id": id, "hazard": "fire", "name": "order", "severity": "extreme", "headline": "Leave",
               "translations": {"es": {"headline": "Salga"}}, "area": around(0.0), "blocks": blocks})
    };
    let cancel = async |body| hailer.post("/v1/alerts/canyon/cancel", &body).await.expect(202);

    hailer.raise(&fire("canyon", &[warning(2.0), warning(4.0)])).await;
    shows(&[
        "ann alert: Leave",
        "bea alert: Salga",
        "cal alert: Get ready",
        "dora alert: Prepárese",
        "eva alert: Get ready",
    ])
    .await;
    hailer.sent("canyon").await;

    hailer
        .put("/v1/alerts/canyon?tell=changes", &fire("canyon", &[warning(2.0)]))
        .await
        .expect(202);
    shows(&["eva update: Eine frühere Warnung gilt für Ihren Standort nicht mehr."]).await;
    hailer.sent("canyon").await;

    cancel(json!({"reason": "all-clear", "area": around(2.0)})).await;
    shows(&[
        "cal cancel: All clear, no longer in force: Get ready",
        "dora cancel: Fin del peligro, ya no está en vigor: Prepárese",
    ])
    .await;
    hailer.sent("canyon").await;

    // A warning after a cancel has a higher version, so the example does not take it for a late one.
    hailer
        .put("/v1/alerts/canyon?tell=changes", &fire("canyon", &[warning(2.0), warning(4.0)]))
        .await
        .expect(202);
    shows(&["cal update: Get ready", "dora update: Prepárese", "eva update: Get ready"]).await;
    hailer.sent("canyon").await;

    hailer.raise(&fire("ridge", &[warning(2.0), warning(4.0)])).await;
    shows(&[
        "ann alert: Leave",
        "bea alert: Salga",
        "cal alert: Get ready",
        "dora alert: Prepárese",
        "eva alert: Get ready",
    ])
    .await;
    cancel(json!({"reason": "replaced", "replaced_by": "ridge"})).await;
    let en = "Another alert is still in force for you: keep following it.";
    let es = "Otra alerta sigue en vigor para usted: siga sus indicaciones.";
    let de = "Eine andere Warnung gilt für Sie weiterhin: Befolgen Sie diese weiter.";
    shows(&[
        &format!("ann cancel: Replaced by a later message: Leave. {en}"),
        &format!("bea cancel: Sustituido por un mensaje posterior: Salga. {es}"),
        &format!("cal cancel: Replaced by a later message: Get ready. {en}"),
        &format!("dora cancel: Sustituido por un mensaje posterior: Prepárese. {es}"),
        &format!("eva cancel: Durch eine neuere Meldung ersetzt: Get ready. {de}"),
    ])
    .await;
}
on_every_broker!(the_python_consumer_shows_each_person_their_own_correction);

async fn the_python_consumer_takes_only_what_a_published_key_has_signed(kind: Kind) {
    let (database, channel) = (Database::create().await, Channel::new(kind));
    let config = channel.section("city")
        + "message.format = 'cloudevents-binary'\n[signing]\nkey_file = 'old.key'";
    let mut hailer = Hailer::prepare(database.url(), &config);
    let ((old, old_public), (new, _)) = (signing_key().await, signing_key().await);
    for (name, key) in [("old.key", old), ("old.pub", old_public), ("new.key", new)] {
        hailer.write(name, key);
    }
    hailer.up().await;
    database.add_town([1, 0, 0]).await;
    hailer.get_until("/v1/status", |status| status["brokers"][0]["up"] == true).await;

    // Genuine messages that the example has not seen, to be tampered with.
    let tap = channel.consume().await;
    for (count, id) in (1..).zip(["one", "two"]) {
        hailer.raise(&alert_at_centre(id)).await;
        tap.messages(count).await;
    }
    let genuine = tap.heard();
    drop(tap);
    let drills = channel.consume_from(channel.drills()).await;
    let mut drill = alert_at_centre("drill");
    drill["drill"] = true.into();
    hailer.raise(&drill).await;
    let drill = drills.messages(1).await.remove(0);
    let keys = format!("{}/.well-known/jwks.json", hailer.url());
    let example = Example::start_with(kind, &hailer, &channel, &["--keys", &keys]).await;
    let link = within("a link", channel.broker().connect(&channel.alerts())).await.unwrap();
    let send = |heard: &hailer_tests::Heard, name: &str, change: &dyn Fn(&str) -> String| {
        let to = channel.destination(&["alerts", "high"], Fanout::Each);
        let mut message =
            Message::new(0, name.into(), to, Some(resident(0)), change(&heard.body).into(), None);
        let can = channel.broker().capabilities().clone();
        let headers =
            heard.headers.iter().filter(|(name, value)| can.check_header(name, value).is_ok());
        message.headers =
            headers.map(|(name, value)| (change(name).into(), change(value).into())).collect();
        link.send(vec![message]);
    };
    send(&genuine[0], "words", &|text| text.replace("Move away", "Go towards"));
    send(&genuine[0], "unsigned", &|text| text.replace("signature", "other"));
    send(&genuine[1], "type", &|text| text.replace("hailer.alert", "hailer.cancel"));
    send(&drill, "drill", &str::to_owned);
    example.printed("no valid signature", 2).await;
    example.printed("signed for another address", 1).await;

    // The example finds the new key by itself, and the old one still verifies what it has signed.
    hailer.edit_config(|text| {
        text.replace("\"old.key\"", "'new.key'\nother_key_files = ['old.pub']")
    });
    hailer.cli(&["reload"]).await.ok();
    hailer
        .post("/v1/alerts/one/cancel", &json!({"reason": "error", "headline": "A mistake"}))
        .await
        .ok();
    example.printed("hailer.cancel\tA mistake", 1).await;
    let all = example.printed("hailer.alert\tMove away", 1).await;
    assert!(!all.contains("Go towards") && !all.contains("cancel\tMove"), "{all}");
    let published = hailer.with_token("").get("/.well-known/jwks.json").await.ok();
    assert_eq!(published["keys"].as_array().unwrap().len(), 2);
    assert!(published["keys"][0].get("d").is_none());
}
on_every_broker!(the_python_consumer_takes_only_what_a_published_key_has_signed);
