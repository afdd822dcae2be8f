//! An alert's messages as CAP 1.2, each addressed to its own recipients.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use hailer_adapters::Message;
use hailer_formats::alert::{Alert, Block, Severity, Text};
use hailer_formats::cap::{self, EndReason, Kind, Outgoing, Reference};
use serde_json::Value;

use crate::delivery::envelope::{Addressees, Envelope};
use crate::delivery::wording::Wording;

/// How many earlier versions a message refers to.
const MAX_REFERENCES: usize = 100;

/// The CAP `sender` of an installation whose messages have this `source`.
pub(crate) fn sender(configured: Option<&str>, source: &str) -> String {
    configured.map_or_else(|| source.trim_start_matches('/').replace('/', "-"), str::to_owned)
}

/// CAP wants a new identifier for each version. The first keeps the id, where that cannot be
/// mistaken for another alert's later version.
pub(crate) fn identifier(id: &str, number: i64) -> String {
    if number == 1 && !id.contains('@') { id.to_owned() } else { format!("{id}@{number}") }
}

pub(super) struct Form {
    alert: Alert,
    /// Its name and references are those of the versions as the feed publishes them.
    head: Outgoing,
    is_for_each: bool,
    content_type: Arc<str>,
}

impl Form {
    pub fn new(
        envelope: &Envelope,
        own_sender: Option<&str>,
        of: Option<(&Wording, u16)>,
        is_for_each: bool,
    ) -> Self {
        let attribute = |name| envelope.attribute(name).unwrap_or_default();
        let field = |name: &str| envelope.data.get(name).unwrap_or(&Value::Null);
        let text = |name| field(name).as_str().map(str::to_owned);
        let time = |text: Option<String>| text?.parse::<DateTime<Utc>>().ok();

        let (id, sender) = (attribute("subject"), sender(own_sender, attribute("source")));
        let own = identifier(id, field("version").as_i64().unwrap_or(1));
        let mut head = Outgoing::new(&sender, &own, attribute("time").parse().unwrap_or_default());
        let earlier = of.map_or(&[][..], |(wording, _)| &wording.setting.earlier);
        let earlier = earlier[earlier.len().saturating_sub(MAX_REFERENCES)..].iter();
        head.references = earlier
            .map(|&(number, at)| Reference::new(&sender, &identifier(id, number), Some(at)))
            .collect();
        // For those to whom it no longer applies, the alert has ended.
        let is_ending = envelope.kind() == "hailer.cancel" || *field("affected") == false;
        if is_ending {
            head.kind = Kind::Cancel;
            head.note = text("headline");
            head.reason = Some(match field("reason").as_str() {
                Some("all-clear") => EndReason::AllClear,
                Some("error") => EndReason::Error,
                Some("replaced") => EndReason::Replaced,
                _ => EndReason::Ended,
            });
        } else if envelope.kind() == "hailer.update" {
            head.kind = Kind::Update;
        }
        for name in ["version", "tier", "resend", "replaced_by"] {
            let value = envelope
                .data
                .get(name)
                .map(|value| text(name).unwrap_or_else(|| value.to_string()));
            head.parameters.extend(value.map(|value| (format!("hailer:{name}"), value)));
        }

        let mut words =
            Text::new(text("language").unwrap_or_default(), text("headline").unwrap_or_default());
        (words.instruction, words.short_text, words.description) =
            (text("instruction"), text("short_text"), text("description"));
        let area = of.filter(|_| !is_ending).and_then(|(wording, text)| wording.area_of(text));
        let mut block = Block::new(area.cloned().unwrap_or_default(), words);
        (block.name, block.severity) =
            (text("block"), field("severity").as_str().and_then(Severity::from_word));
        let mut alert = Alert::new(text("hazard").unwrap_or_default(), block);
        (alert.id, alert.drill) = (id.parse().ok(), *field("drill") == true);
        (alert.starts, alert.expires) = (time(text("starts")), time(text("expires")));
        alert.attributes.extend(field("attributes").as_object().cloned().unwrap_or_default());
        Self { alert, head, is_for_each, content_type: "application/cap+xml".into() }
    }

    /// A CAP reader drops a message whose identifier it has seen, so no two may share one. One
    /// person's is made so that a later version can name it.
    pub fn fill(
        &self,
        envelope: &Envelope,
        to: &Addressees,
        message: &mut Message,
    ) -> Result<(), String> {
        let mut head = self.head.clone();
        head.addresses = serde_json::from_slice(&to.recipients()).map_err(|it| it.to_string())?;
        let mut own = message.id.clone();
        if let [person] = &head.addresses[..]
            && self.is_for_each
        {
            let person = person.replace('%', "%25").replace('/', "%2F");
            head.references.iter_mut().for_each(|it| it.identifier += &format!("/{person}"));
            if !envelope.data.contains_key("resend") {
                own = person;
            }
        }
        head.name.identifier += &format!("/{own}");
        head.parameters.push(("hailer:id".into(), message.id.clone()));
        if envelope.has_contacts() {
            head.parameters
                .push(("hailer:contacts".into(), String::from_utf8_lossy(&to.contacts()).into()));
        }
        message.body = cap::write(&self.alert, &head).into();
        message.content_type = Some(self.content_type.clone());
        Ok(())
    }
}
