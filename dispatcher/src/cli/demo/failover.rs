//! The demo's receipts and failover: a street is warned by app, and those who stay silent by text.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use hailer_adapters::embedded;
use serde_json::{Value, json};

use super::street::{self, StandIns};
use super::town::CENTRE;
use crate::cli::client::Client;
use crate::cli::output;
use crate::delivery::listen::{Listening, listen};
use crate::platform::access::secret;
use crate::server::{Config, Service};

const ALERT: &str = "demo-street";
const BROKERS: [&str; 2] = ["app", "sms"];
/// How long a receipt is awaited.
const AFTER: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(60);

/// What the dispatcher reported, and what the stand-ins did.
pub(super) struct Outcome {
    pub report: Value,
    stand_ins: StandIns,
}

/// Runs on a second dispatcher with a schema and a broker of its own, so that the town and its
/// console stay as they are. Where it cannot, it says so and returns `None`.
pub(super) async fn run(town: &Service, folder: &Path) -> anyhow::Result<Option<Outcome>> {
    let left_out = |why: &str| {
        eprintln!("Leaving out receipts and the failover, which need {why}.");
        Ok(None)
    };
    let Some(database) = town.private_database_url() else {
        return left_out("the demo's own private Postgres");
    };
    if embedded::check().is_err() {
        return left_out("a build with the embedded broker");
    }
    eprintln!(
        "Warning a street of {} by app, and by text if no receipt comes within {} s.",
        street::HOUSES,
        AFTER.as_secs()
    );
    let token = secret::generate();
    let service = Service::start(config(database)?, folder, Some(&token)).await?;
    let outcome = tokio::time::timeout(TIMEOUT, warn(&service, &token)).await;
    service.stop().await;
    outcome.context("the street's alert did not finish")?.map(Some)
}

fn config(database: &str) -> anyhow::Result<Config> {
    let app = embedded::start(([127, 0, 0, 1], 0).into())?;
    let (sms, after) = (app.clone(), format!("{} s", AFTER.as_secs()));
    let config = toml::toml! {
        [database]
        url = database
        schema = "demo_street"

        [http]
        listen = "127.0.0.1:0"

        [brokers.app]
        url = app
        prefix = "app"
        delivery = "batch"
        receipts = true

        [brokers.sms]
        url = sms
        prefix = "sms"
        receipts = true
        include_contact = ["sms"]
        needs_contact = "sms"

        [failover]
        order = ["app", "sms"]
        after = after
    };
    Config::from_toml(&config.to_string())
}

async fn warn(service: &Service, token: &str) -> anyhow::Result<Outcome> {
    let client = Client::local(service.url(), token)?;
    street::register(&client).await?;
    super::wait_for_brokers(&service.features).await?;
    let mut events = listen(&service.features.lanes.outlets, Listening::default()).await?;
    let alert = json!({"id": ALERT, "hazard": "flooding", "area": {"lat": CENTRE.0, "lon": CENTRE.1},
                       "headline": "Demo: leave Creek Lane now, and reply SAFE"});
    let (raised, mut stand_ins) = (Instant::now(), StandIns::default());
    client.post(&["alerts"], &alert).await?;
    loop {
        if let Ok(event) = tokio::time::timeout(AFTER / 10, events.try_next()).await {
            let event = event?.context("the broker has gone")?;
            stand_ins.answer(&client, &event, raised, AFTER).await?;
            continue;
        }
        let progress = client.get(&["alerts", ALERT]).await?;
        let sent = BROKERS.map(|broker| {
            let tiers = progress["brokers"][broker].as_object().into_iter().flatten();
            tiers.filter_map(|(_, tier)| tier["confirmed"].as_u64()).sum::<u64>()
        });
        let heard = [&stand_ins.heard_on_app, &stand_ins.texted].map(|them| them.len() as u64);
        if progress["state"] == "sent" && progress["awaiting"] == 0 && sent == heard {
            let unreached = client.get(&["alerts", ALERT, "unreached"]).await?;
            let report = json!({"people": progress["people"], "sent": {"app": sent[0], "sms": sent[1]},
                                "unreached": unreached["subscribers"]});
            return Ok(Outcome { report, stand_ins });
        }
    }
}

impl Outcome {
    pub fn tables(&self) -> String {
        let counts = [
            ("STREET", "/people/audience"),
            ("SENT BY APP", "/sent/app"),
            ("THEN BY TEXT", "/sent/sms"),
            ("REACHED", "/people/reached"),
            ("SAFE", "/people/safe"),
            ("UNREACHED", "/people/unreached"),
        ];
        let doors = [
            ("UNREACHED", "/details/name"),
            ("ADDRESS", "/details/address"),
            ("NEEDS", "/details/needs"),
            ("WHY", "/why"),
        ];
        let counts = output::columns(&json!([self.report]), &counts);
        format!("{counts}\n\n{}", output::columns(&self.report["unreached"], &doors))
    }

    /// Fails unless the dispatcher's report is what the stand-ins did.
    pub fn check(&self) -> anyhow::Result<()> {
        let (did, everyone) = (&self.stand_ins, street::everyone());
        did.check()?;
        let reached = &did.answered | &did.texted;
        let rest = &everyone - &reached;
        let counts = [
            ("audience", &everyone),
            ("reached", &reached),
            ("safe", &did.safe),
            ("unreached", &rest),
        ];
        for (name, people) in counts {
            let (counted, real) = (&self.report["people"][name], people.len());
            ensure!(*counted == real, "the dispatcher counts {counted} as {name}, and not {real}");
        }
        let listed = self.report["unreached"].as_array().into_iter().flatten();
        let listed: BTreeSet<String> = listed.map(|line| output::cell(&line["id"])).collect();
        ensure!(listed == rest, "the dispatcher lists {listed:?} as unreached, and not {rest:?}");
        Ok(())
    }
}
