//! What a template and signatures cost, beside the default shape on the same broker.

use std::path::Path;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use toml::Table;

use super::delivery::{confirmed, with_consumer_away};
use super::{MAIN, ScaleRun, median};
use crate::lab::{BrokerSetup, Mode};

/// A message for a gateway, which says about as much as the default shape does.
const TEMPLATE: &str = r#"
    format = "template"
    sign = false
    body = """{"id": {{ id }}, "to": {{ data.recipients }}, "alert": {{ subject }}, "sent": {{ time }},
               "version": {{ data.version }}, "text": {{ data.headline }}, "advice": {{ data.instruction }},
               "valid_until": {{ data.expires }}, "test": {{ data.drill }}}"""
    headers = { x-priority = "{{ data.tier }}" }
"#;
const PLAIN: (&str, &str) = ("plain", "sign = false");
const SIGNED: (&str, &str) = ("signed", "");
const TEMPLATED: (&str, &str) = ("template", TEMPLATE);

pub(super) async fn measure(run: &ScaleRun<'_>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let key_file = folder.path().join("key");
    std::fs::write(&key_file, new_key())?;
    for setup in run.lab.setups.iter().filter(|setup| setup.broker.capabilities().headers) {
        let figure = |what: &str, [plain, rate]: [f64; 2]| {
            let what = format!("{}: {}, {what}", setup.name, setup.mode.as_str());
            run.findings.add(what, rate, "/s").beside("default shape", plain)
        };
        if setup.mode == Mode::Batch {
            figure("signed", rates(run, setup, &key_file, [PLAIN, SIGNED]).await?)
                .at_least_times(0.9);
        } else {
            let [plain, template, signed] =
                rates(run, setup, &key_file, [PLAIN, TEMPLATED, SIGNED]).await?;
            figure("with a template", [plain, template]).at_least_times(0.9);
            figure("signed", [plain, signed]).without_target();
        }
    }
    Ok(())
}

/// The median recipients in a second in each shape, which one dispatcher sends in turns.
async fn rates<const N: usize>(
    run: &ScaleRun<'_>,
    setup: &BrokerSetup,
    key_file: &Path,
    shapes: [(&str, &str); N],
) -> Result<[f64; N]> {
    let messages =
        shapes.iter().map(|(_, text)| text.parse()).collect::<Result<Vec<Table>, _>>()?;
    let dispatcher = run.lab.dispatcher_with(MAIN, |config| {
        let with_shape = |((name, _), message): (&(&str, _), Table)| {
            let mut broker =
                config["brokers"][setup.label()].as_table().cloned().unwrap_or_default();
            broker.insert("message".into(), message.into());
            ((*name).to_owned(), broker.into())
        };
        config["brokers"] = Table::from_iter(shapes.iter().zip(messages).map(with_shape)).into();
        let signing =
            Table::from_iter([("key_file".into(), (&*key_file.to_string_lossy()).into())]);
        config.insert("signing".into(), signing.into());
    });
    let dispatcher = dispatcher.await?;
    let mut alert = match setup.mode {
        Mode::Batch => json!({}),
        Mode::Each => json!({"reach": run.reach_of(run.homes.len() / 10)}),
    };
    let mut rates = [(); N].map(|()| Vec::new());
    // The first round only warms up, and each begins with another shape.
    for round in 0..=run.rounds as usize {
        for shape in (round..round + N).map(|turn| turn % N) {
            alert["brokers"] = json!([shapes[shape].0]);
            let sent = with_consumer_away(setup, confirmed(&dispatcher, setup, &alert)).await?;
            rates[shape].extend((round > 0).then(|| sent.confirmed as f64 / sent.last_ms * 1e3));
        }
    }
    let status = dispatcher.get("/v1/status").await?["brokers"].to_string();
    ensure!(!status.contains("went as CloudEvents"), "the template failed: {status}");
    dispatcher.stop().await?;
    Ok(rates.map(median))
}

/// An Ed25519 key in PKCS #8, which is a fixed beginning and 32 random bytes (RFC 8410).
fn new_key() -> String {
    let beginning = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];
    let key = BASE64_STANDARD.encode([&beginning[..], &rand::random::<[u8; 32]>()].concat());
    format!("-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----\n")
}
