//! Made-up messages of every type: for trying a template, and for `hailer check --sample`.

use std::sync::Arc;

use chrono::DateTime;
use hailer_adapters::{Destination, Fanout, Message};
use hailer_core::Tier;
use serde_json::{Map, Value, json};

use super::is_alert;
use crate::delivery::config::{BrokerConfig, Mode};
use crate::delivery::envelope::{Addressees, Envelope, Heading};
use crate::delivery::{Channel, Outlet};
use crate::platform::trace::Trace;

pub(crate) const KINDS: [&str; 9] = [
    "hailer.alert",
    "hailer.update",
    "hailer.cancel",
    "hailer.assignment",
    "hailer.stand-down",
    "hailer.inbound",
    "hailer.event",
    "hailer.position",
    "hailer.position-ended",
];

/// The text of a message that is not an alert's. No escaping changes it.
pub(super) const OTHER_WORDS: &str = "Collapse";
/// A word of every alert's headline.
pub(super) const ALERT_WORD: &str = "creek";
pub(super) const CONTACT_PREFIX: &str = "1949";
const TIME: &str = "2030-04-12T15:04:05.123Z";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fields {
    /// Only those that every message of its type has.
    Required,
    Usual,
    /// The usual ones, with text that would break out of a careless template.
    Awkward,
    /// Every one that its type may have. For an alert's type, also those of the other two.
    All,
}

pub(super) struct Sample {
    pub envelope: Envelope,
    pub to: Addressees,
    /// For each recipient, digits that only their id and their contacts have.
    pub marks: Vec<String>,
    channel: Channel,
}

/// The fields that a message of this type always has, often has, and may have besides.
fn fields_of(kind: &str, words: &str) -> [Value; 3] {
    let point = json!({"lat": 33.6846, "lon": -117.8265});
    match kind {
        _ if is_alert(kind) => {
            let mut required = json!({"hazard": "flooding", "language": "en", "headline": words,
                                      "expires": "2030-04-12T18:00:00Z", "drill": false});
            let mut usual = json!({"topic": "natural/flooding", "block": "Zone 4", "severity": "severe",
                                   "short_text": words, "instruction": "Go to higher ground."});
            match kind {
                "hailer.update" => required["affected"] = true.into(),
                "hailer.cancel" => {
                    required["reason"] = "all-clear".into();
                    usual = json!({"topic": "natural/flooding", "short_text": words});
                }
                _ => {}
            }
            let others = json!({"description": words, "instruction": words, "block": words, "severity": "severe",
                                "starts": TIME, "scopes": ["north"], "attributes": {}, "affected": true,
                                "reason": "replaced", "replaced_by": "flood-0413", "resend": 1});
            [required, usual, others]
        }
        "hailer.assignment" | "hailer.stand-down" => [
            json!({"id": "call-17", "service": "ambulance", "answer_by": TIME, "at": point, "priority": 1,
                   "state": if kind == "hailer.assignment" { "offered" } else { "released" },
                   "needs": {"ambulance": 1}, "drill": false}),
            json!({"nature": words, "address": "12 Creek Road"}),
            json!({"notes": words, "capabilities": ["als"], "received_at": TIME, "diverted_from": "call-16", "diverted_to": "call-18"}),
        ],
        "hailer.inbound" => [
            json!({"id": "call-17", "unit": "medic-12", "service": "ambulance", "state": "inbound", "priority": 1, "drill": false}),
            json!({"nature": words, "due_at": TIME}),
            json!({}),
        ],
        "hailer.event" => [
            json!({"id": "reading-9", "topic": "river/level", "source": "gauge-3", "time": TIME, "importance": "normal"}),
            json!({"attributes": {"level": 2.4, "note": words}, "place": point}),
            json!({"sequence": 9, "quality": {}}),
        ],
        "hailer.position" => [
            json!({"id": "medic-12", "lat": 33.6846, "lon": -117.8265, "at": TIME, "accuracy_m": 5, "purpose": "team-map"}),
            json!({}),
            json!({}),
        ],
        _ => [json!({"id": "medic-12"}), json!({}), json!({})],
    }
}

impl Sample {
    pub fn new(kind: &str, fields: Fields, broker: &BrokerConfig) -> Self {
        let words = match (fields, kind) {
            (Fields::Awkward, _) => {
                "Leave \"now\": {it's} <fast> & 100% \\ real\r\n\tSalga ya, señor"
            }
            (_, "hailer.cancel") => "All clear, no longer in force: Leave the creek now",
            _ if is_alert(kind) => "Leave the creek now",
            _ => OTHER_WORDS,
        };
        let groups = [1, 2, 2, 3][fields as usize];
        let mut data = Map::new();
        for group in fields_of(kind, words).iter().take(groups).rev() {
            data.extend(group.as_object().cloned().unwrap_or_default());
        }
        let (channel, subject) = match kind {
            _ if is_alert(kind) => (Channel::Alert(Tier::High), "flood-0412"),
            "hailer.assignment" | "hailer.stand-down" => (Channel::Dispatch, "call-17"),
            "hailer.inbound" => (Channel::Dispatch, "call-17/medic-12"),
            "hailer.event" => (Channel::Event, "9"),
            _ => (Channel::Event, "positions/medic-12"),
        };
        let parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01".into();
        let trace = Trace { parent, state: Some("a=1".into()) };
        let heading = Heading {
            source: "/hailer/sample",
            kind,
            subject,
            version: if matches!(kind, "hailer.update" | "hailer.cancel") { 2 } else { 1 },
            tier: is_alert(kind).then_some(Tier::High),
            language: None,
            time: TIME.parse().unwrap_or(DateTime::UNIX_EPOCH),
            trace: (fields == Fields::All).then_some(&trace),
            version_key: None,
        };
        let envelope = Envelope::new(&heading, data, !broker.include_contact.is_empty());

        let people = if is_alert(kind) && broker.delivery == Mode::Batch { 3 } else { 1 };
        let marks = Vec::from_iter((1..=people).map(|number| format!("555010{number}")));
        let mut to = Addressees::default();
        for mark in &marks {
            let contacts = broker
                .include_contact
                .iter()
                .map(|kind| (kind.clone(), json!(format!("+{CONTACT_PREFIX}{mark}"))));
            to.push(mark, Some(&Value::from_iter(contacts).to_string()));
        }
        Self { envelope, to, marks, channel }
    }

    /// A message with its id, for no broker in particular.
    pub fn blank(&self) -> Message {
        let (id, to) =
            (self.envelope.id(&self.to).hex(), Destination::new(Vec::new(), Fanout::Batch));
        Message::new(0, id, Arc::new(to), self.marks.first().cloned(), Default::default(), None)
    }
}

/// A message of this type as the broker's consumers would get it. It is never signed, or anyone who
/// saw it could pass it off as a real one.
pub(crate) fn message(outlet: &Outlet, kind: &str) -> Message {
    let (sample, shape) = (Sample::new(kind, Fields::Usual, &outlet.config), &outlet.lane.shape);
    let mut message = sample.blank();
    message.to = outlet.lane.addresses.of(sample.channel).clone();
    shape.fill(&mut shape.form(sample.envelope, sample.channel, None), &sample.to, &mut message);
    for (_, value) in message
        .headers
        .iter_mut()
        .filter(|(name, _)| shape.signer.is_some() && &**name == super::signing::HEADER)
    {
        *value = "(left out of a sample)".into();
    }
    message
}
