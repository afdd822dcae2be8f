//! Messages as CloudEvents in structured JSON.
//!
//! All but the id and the recipients is the same for many messages, so it is written once.

use std::io::Write;

use bytes::Bytes;
use chrono::{DateTime, SecondsFormat, Utc};
use hailer_core::Tier;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// The most bytes in a message with several recipients.
const MAX_BYTES: usize = 64 * 1024;
const OPENING: &[u8] = br#"{"specversion":"1.0","id":""#;
const CONTACTS: &[u8] = br#","contacts":{"#;
const ID_BYTES: usize = 16;

/// With the recipients, what a message's id follows from; and its time.
pub(super) struct Heading<'a> {
    pub source: &'a str,
    pub kind: &'a str,
    pub subject: &'a str,
    pub version: i64,
    pub tier: Option<Tier>,
    pub language: Option<&'a str>,
    pub time: DateTime<Utc>,
}

/// A message that lacks only its recipients.
pub(super) struct Envelope {
    identity: Sha256,
    /// From the end of the id to the start of the recipients.
    middle: Vec<u8>,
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
}

impl Envelope {
    /// `data` is everything but `version`, `tier`, `recipients` and `contacts`.
    pub fn new(heading: &Heading<'_>, mut data: Map<String, Value>, with_contacts: bool) -> Self {
        let &Heading { source, kind, subject, version, tier, language, time } = heading;
        let mut identity = json!([source, kind, subject, version, tier, language]).to_string();
        // Brokers and gateways drop a message whose id they have seen.
        identity.extend(data.get("resend").map(Value::to_string));
        data.retain(|name, _| name != "recipients" && name != "contacts");
        data.insert("version".into(), version.into());
        data.extend(tier.map(|tier| ("tier".into(), tier.as_str().into())));

        let time = time.to_rfc3339_opts(SecondsFormat::Millis, true);
        let [source, kind, subject] = [source, kind, subject].map(Value::from);
        let mut middle = format!(
            r#"","source":{source},"type":{kind},"subject":{subject},"time":"{time}","data":{}"#,
            Value::Object(data)
        );
        middle.pop();
        middle.push_str(r#","recipients":["#);
        Self { identity: Sha256::new_with_prefix(identity), middle: middle.into(), with_contacts }
    }

    /// Adds a recipient, whose `contact` is JSON, unless the message is full. The first always fits.
    pub fn add(&self, to: &mut Addressees, id: &str, contact: Option<&str>) -> bool {
        let before = (to.ids.len(), to.contacts.len());
        push_item(&mut to.ids, id);
        if let Some(contact) = contact {
            push_item(&mut to.contacts, id);
            let _ = write!(to.contacts, ":{contact}");
        }
        let fits = before.0 == 0 || self.size(to) <= MAX_BYTES;
        if !fits {
            to.ids.truncate(before.0);
            to.contacts.truncate(before.1);
        }
        fits
    }

    /// How many bytes the message would have.
    pub fn size(&self, to: &Addressees) -> usize {
        let contacts = if self.with_contacts { CONTACTS.len() + to.contacts.len() + 1 } else { 0 };
        OPENING.len() + 2 * ID_BYTES + self.middle.len() + to.ids.len() + contacts + b"]}}".len()
    }

    /// The message's id, and the message.
    pub fn seal(&self, to: &Addressees) -> (String, Bytes) {
        let (digest, mut id) = (self.identity.clone().chain_update(&to.ids), [0; 2 * ID_BYTES]);
        // It fails only if the lengths do not fit.
        let _ = hex::encode_to_slice(&digest.finalize()[..ID_BYTES], &mut id);
        let mut body = Vec::with_capacity(self.size(to));
        for part in [OPENING, &id, &self.middle, &to.ids, b"]"] {
            body.extend_from_slice(part);
        }
        if self.with_contacts {
            for part in [CONTACTS, &to.contacts, b"}"] {
                body.extend_from_slice(part);
            }
        }
        body.extend_from_slice(b"}}");
        (String::from_utf8_lossy(&id).into_owned(), body.into())
    }
}

fn push_item(list: &mut Vec<u8>, text: &str) {
    if !list.is_empty() {
        list.push(b',');
    }
    // Writing a string to memory cannot fail.
    let _ = serde_json::to_writer(list, text);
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
