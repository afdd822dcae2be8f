//! Messages as CloudEvents in structured JSON.
//!
//! All but the id and the recipients is the same for many messages, so it is written once.

use std::io::Write;

use bytes::Bytes;
use chrono::{DateTime, SecondsFormat, Utc};
use hailer_core::Tier;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::message_ids::MessageId;
use crate::platform::trace::Trace;

/// The most bytes in a message with several recipients.
const MAX_BYTES: usize = 64 * 1024;
const OPENING: &[u8] = br#"{"specversion":"1.0","id":""#;
const CONTACTS: &[u8] = br#","contacts":{"#;

/// With the recipients, what a message's id follows from; and its time and trace.
pub(super) struct Heading<'a> {
    pub source: &'a str,
    pub kind: &'a str,
    pub subject: &'a str,
    pub version: i64,
    pub tier: Option<Tier>,
    pub language: Option<&'a str>,
    pub time: DateTime<Utc>,
    pub trace: Option<&'a Trace>,
    /// What the id ends in, so that it can be looked up.
    pub version_key: Option<u32>,
}

/// A message that lacks only its recipients.
pub(super) struct Envelope {
    identity: Sha256,
    version_key: Option<u32>,
    /// The event's attributes, but for `specversion` and `id`.
    pub attributes: Vec<(&'static str, String)>,
    /// All of `data` but `recipients` and `contacts`.
    pub data: Map<String, Value>,
    /// From the end of the id to the start of `data`, and from there to the start of the recipients.
    middle: (String, String),
    with_contacts: bool,
}

/// The recipients of one message, and their contacts, as they will stand in it.
#[derive(Default)]
pub(super) struct Addressees {
    ids: Vec<u8>,
    contacts: Vec<u8>,
}

impl Addressees {
    pub fn clear(&mut self) {
        self.ids.clear();
        self.contacts.clear();
    }

    /// Adds a recipient, whose `contact` is JSON.
    pub fn push(&mut self, id: &str, contact: Option<&str>) {
        push_item(&mut self.ids, id);
        if let Some(contact) = contact {
            push_item(&mut self.contacts, id);
            let _ = write!(self.contacts, ":{contact}");
        }
    }

    /// `data.recipients`, as JSON.
    pub fn recipients(&self) -> Vec<u8> {
        [b"[", &self.ids[..], b"]"].concat()
    }

    /// `data.contacts`, as JSON.
    pub fn contacts(&self) -> Vec<u8> {
        [b"{", &self.contacts[..], b"}"].concat()
    }
}

impl Envelope {
    /// `data` is everything but `version`, `tier`, `recipients` and `contacts`.
    pub fn new(heading: &Heading<'_>, mut data: Map<String, Value>, with_contacts: bool) -> Self {
        let &Heading { source, kind, subject, version, tier, language, time, trace, version_key } =
            heading;
        let mut identity = json!([source, kind, subject, version, tier, language]).to_string();
        // Brokers and gateways drop a message whose id they have seen.
        identity.extend(data.get("resend").map(Value::to_string));
        data.retain(|name, _| name != "recipients" && name != "contacts");
        data.insert("version".into(), version.into());
        data.extend(tier.map(|tier| ("tier".into(), tier.as_str().into())));

        let time = time.to_rfc3339_opts(SecondsFormat::Millis, true);
        let own = [("source", source), ("type", kind), ("subject", subject), ("time", &time)];
        let attributes = own.into_iter().chain(trace.into_iter().flat_map(Trace::fields));
        let attributes = Vec::from_iter(attributes.map(|(name, value)| (name, value.to_owned())));
        let written =
            attributes.iter().map(|(name, value)| format!(r#","{name}":{}"#, json!(value)));
        let before_data = format!(r#""{},"data":"#, String::from_iter(written));
        let mut in_data = json!(data).to_string();
        in_data.pop();
        in_data.push_str(r#","recipients":["#);
        let identity = Sha256::new_with_prefix(identity);
        Self {
            identity,
            version_key,
            attributes,
            data,
            middle: (before_data, in_data),
            with_contacts,
        }
    }

    /// Takes apart a stored notice, for a broker that wants another shape. Its id is stored too.
    pub fn read(body: &[u8]) -> Option<(Self, Addressees)> {
        let event: Value = serde_json::from_slice(body).ok()?;
        let (data, text) = (event["data"].as_object()?, |name: &str| event[name].as_str());
        let trace = Trace::from_headers(text);
        let heading = Heading {
            source: text("source")?,
            kind: text("type")?,
            subject: text("subject")?,
            version: data.get("version")?.as_i64()?,
            tier: None,
            language: None,
            time: text("time")?.parse().ok()?,
            trace: trace.as_ref(),
            version_key: None,
        };
        let (contacts, mut to) = (data.get("contacts"), Addressees::default());
        for id in data.get("recipients")?.as_array()?.iter().filter_map(Value::as_str) {
            to.push(id, contacts.and_then(|all| all.get(id)).map(Value::to_string).as_deref());
        }
        Some((Self::new(&heading, data.clone(), contacts.is_some()), to))
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| *own == name).map(|(_, value)| value.as_str())
    }

    pub fn kind(&self) -> &str {
        self.attribute("type").unwrap_or_default()
    }

    pub fn has_contacts(&self) -> bool {
        self.with_contacts
    }

    /// Adds a recipient, whose `contact` is JSON, unless the message is full. The first always fits.
    /// Every shape is cut by the size of this one, so a change of shape changes no id.
    pub fn add(&self, to: &mut Addressees, id: &str, contact: Option<&str>) -> bool {
        let before = (to.ids.len(), to.contacts.len());
        to.push(id, contact);
        let fits = before.0 == 0 || self.size(to) <= MAX_BYTES;
        if !fits {
            to.ids.truncate(before.0);
            to.contacts.truncate(before.1);
        }
        fits
    }

    fn size(&self, to: &Addressees) -> usize {
        let contacts = if self.with_contacts { CONTACTS.len() + to.contacts.len() + 1 } else { 0 };
        let middle = self.middle.0.len() + self.middle.1.len();
        OPENING.len() + MessageId::DIGITS + middle + to.ids.len() + contacts + b"]}}".len()
    }

    pub fn id(&self, to: &Addressees) -> MessageId {
        MessageId::new(
            &self.identity.clone().chain_update(&to.ids).finalize().into(),
            self.version_key,
        )
    }

    /// The whole event.
    pub fn structured(&self, id: &str, to: &Addressees) -> Bytes {
        let mut body = Vec::with_capacity(self.size(to));
        for part in [OPENING, id.as_bytes(), self.middle.0.as_bytes()] {
            body.extend_from_slice(part);
        }
        self.write_data(&mut body, to);
        body.push(b'}');
        body.into()
    }

    /// Its `data` alone.
    pub fn data_only(&self, to: &Addressees) -> Bytes {
        let mut body = Vec::with_capacity(self.size(to));
        self.write_data(&mut body, to);
        body.into()
    }

    fn write_data(&self, body: &mut Vec<u8>, to: &Addressees) {
        for part in [self.middle.1.as_bytes(), &to.ids, b"]"] {
            body.extend_from_slice(part);
        }
        if self.with_contacts {
            for part in [CONTACTS, &to.contacts, b"}"] {
                body.extend_from_slice(part);
            }
        }
        body.push(b'}');
    }

    /// The message's id, and the whole event.
    pub fn seal(&self, to: &Addressees) -> (String, Bytes) {
        let id = self.id(to).hex();
        let body = self.structured(&id, to);
        (id, body)
    }
}

fn push_item(list: &mut Vec<u8>, text: &str) {
    if !list.is_empty() {
        list.push(b',');
    }
    // Nearly every id needs no escaping, and looking for that first is several times as quick.
    if text.bytes().fold(false, |found, byte| found | matches!(byte, ..b' ' | b'"' | b'\\')) {
        // Writing a string to memory cannot fail.
        let _ = serde_json::to_writer(list, text);
    } else {
        list.push(b'"');
        list.extend_from_slice(text.as_bytes());
        list.push(b'"');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn envelope(version: i64, with_contacts: bool) -> Envelope {
        let heading = Heading {
            source: "/hailer/x",
            kind: "hailer.alert",
            subject: "a \"b\"",
            version,
            tier: Some(Tier::High),
            language: Some("en"),
            time: DateTime::UNIX_EPOCH,
            trace: None,
            version_key: None,
        };
        Envelope::new(&heading, Map::from_iter([("headline".into(), "}\n".into())]), with_contacts)
    }

    fn sealed(envelope: &Envelope, ids: &[&str]) -> (String, Value) {
        let mut to = Addressees::default();
        for id in ids {
            assert!(envelope.add(&mut to, id, None));
        }
        let (id, body) = envelope.seal(&to);
        (id, serde_json::from_slice(&body).unwrap())
    }

    #[test]
    fn text_stays_text() {
        let (id, event) = sealed(&envelope(1, false), &["\"],", "Zoë"]);
        let data =
            json!({"version": 1, "tier": "high", "headline": "}\n", "recipients": ["\"],", "Zoë"]});
        assert_eq!(
            event,
            json!({"specversion": "1.0", "id": id, "source": "/hailer/x", "type": "hailer.alert",
                   "subject": "a \"b\"", "time": "1970-01-01T00:00:00.000Z", "data": data})
        );
    }

    #[test]
    fn the_id_follows_from_the_heading_and_the_recipients() {
        let id = |version, ids: &[&str]| sealed(&envelope(version, false), ids).0;
        assert_eq!(id(1, &["a", "b"]), id(1, &["a", "b"]));
        assert_ne!(id(1, &["a", "b"]), id(2, &["a", "b"]));
        assert_ne!(id(1, &["a", "b"]), id(1, &["a,b"]));
    }

    #[test]
    fn a_full_message_is_whole_and_within_the_limit() {
        let (envelope, mut to) = (envelope(1, true), Addressees::default());
        let contact = Some(r#"{"sms":"+15550100"}"#);
        let added =
            (0..).take_while(|n| envelope.add(&mut to, &format!("{n:064}"), contact)).count();
        let (_, body) = envelope.seal(&to);
        assert!((MAX_BYTES - 160..=MAX_BYTES).contains(&body.len()));
        let data = &serde_json::from_slice::<Value>(&body).unwrap()["data"];
        assert_eq!(data["recipients"].as_array().unwrap().len(), added);
        assert_eq!(data["contacts"].as_object().unwrap().len(), added);
    }
}
