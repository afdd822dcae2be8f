//! One drill message, to learn whether a broker takes what Hailer sends.

use anyhow::bail;
use chrono::{SecondsFormat, SubsecRound, TimeDelta, Utc};
use hailer_adapters::{Message, Outcome};
use hailer_core::Tier;
use serde_json::Map;

use super::envelope::{Addressees, Envelope, Heading};
use super::{Channel, Outlet};

const RECIPIENT: &str = "hailer-check";

/// Connects as a lane would, sends the probe, and says what came of it, with any warnings.
pub(crate) async fn send(outlet: &Outlet) -> anyhow::Result<(String, Vec<String>)> {
    let mut link = outlet.connect().await?;
    let message = message(outlet)?;
    let address = message.to.name(outlet.broker.capabilities().separator);
    link.send(vec![message]);
    let mut answers = Vec::new();
    outlet.with_timeout(link.answers(&mut answers)).await?;

    let server = link.server().unwrap_or("the broker");
    let found = match answers.pop().map(|answer| answer.outcome) {
        Some(Outcome::Confirmed) => format!("{server} confirmed a drill probe on `{address}`"),
        Some(Outcome::Unrouted) => {
            format!("{server} took a drill probe on `{address}`, where nobody listens for it")
        }
        Some(Outcome::Retry(error)) => {
            bail!(
                "connected, but the drill probe failed: {error}. If drills go elsewhere, set `addresses.drill`"
            )
        }
        Some(Outcome::Refused(why)) => {
            bail!("connected, but the drill probe on `{address}` was refused: {why}")
        }
        None => bail!("connected, but the drill probe was not answered"),
    };
    Ok((found, [link.warnings(), outlet.lane.shape.warnings.clone()].concat()))
}

fn message(outlet: &Outlet) -> anyhow::Result<Message> {
    let now = Utc::now().trunc_subsecs(3);
    let expires = now + TimeDelta::minutes(1);
    let heading = Heading {
        source: "/hailer/check",
        kind: "hailer.alert",
        subject: &format!("check-{}", uuid::Uuid::now_v7()),
        version: 1,
        tier: Some(Tier::Low),
        language: Some("en"),
        time: now,
        trace: None,
        version_key: None,
    };
    let data = Map::from_iter([
        ("drill".into(), true.into()),
        ("hazard".into(), "other".into()),
        ("language".into(), "en".into()),
        ("headline".into(), "Test of the connection. No action is needed.".into()),
        ("expires".into(), expires.to_rfc3339_opts(SecondsFormat::Millis, true).into()),
    ]);
    let envelope = Envelope::new(&heading, data, outlet.lane.with_contacts);
    let mut to = Addressees::default();
    envelope.add(&mut to, RECIPIENT, None);
    let (id, channel, shape) =
        (envelope.id(&to).hex(), Channel::DrillAlert(Tier::Low), &outlet.lane.shape);
    let destination = outlet.lane.addresses.of(channel).clone();
    let mut message =
        Message::new(0, id, destination, Some(RECIPIENT.into()), Default::default(), Some(expires));
    match shape.fill(&mut shape.form(envelope, channel, None), &to, &mut message) {
        Some(fault) => {
            bail!("{fault}. That came of the drill probe, whose recipient has no contact")
        }
        None => Ok(message),
    }
}
