//! CloudEvents in binary mode: the attributes as headers, and `data` as the body.

use std::sync::Arc;

use hailer_adapters::{Capabilities, Header, Message};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};

use crate::delivery::envelope::{Addressees, Envelope};
use crate::platform::trace;

const CONTENT_TYPE: &str = "application/json";
/// With all that is not ASCII, what the bindings for NATS and HTTP encode.
const ENCODED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'%');

/// What a protocol's binding puts before an attribute's name, and whether it percent-encodes values.
/// A broker with no binding of its own gets that of NATS, which is also that of HTTP.
fn binding(broker: &Capabilities) -> (&'static str, bool) {
    match broker.kind {
        "kafka" => ("ce_", false),
        "rabbitmq" => ("ce-", false),
        // That of AMQP 1.0, in the spelling that is also a JMS property's name.
        "activemq" => ("cloudEvents_", false),
        "mqtt" => ("", false),
        _ => ("ce-", true),
    }
}

pub(super) struct Form {
    id_name: Arc<str>,
    others: Vec<Header>,
    content_type: Arc<str>,
}

impl Form {
    pub fn new(envelope: &Envelope, broker: &Capabilities) -> Self {
        let (prefix, is_encoded) = binding(broker);
        let own = envelope.attributes.iter().map(|(name, value)| (*name, value.as_str()));
        // NATS's binding has no place of its own for the content type.
        let content_type = (broker.kind == "nats").then_some(("datacontenttype", CONTENT_TYPE));
        let header = |(name, value): (&str, &str)| {
            let value = match is_encoded {
                true => utf8_percent_encode(value, ENCODED).to_string().into(),
                false => value.into(),
            };
            (format!("{prefix}{name}").into(), value)
        };
        let others = [("specversion", "1.0")]
            .into_iter()
            .chain(own)
            .chain(content_type)
            .map(header)
            .collect();
        Self { id_name: format!("{prefix}id").into(), others, content_type: CONTENT_TYPE.into() }
    }

    pub fn fill(&self, envelope: &Envelope, to: &Addressees, message: &mut Message) {
        let id = (self.id_name.clone(), message.id.as_str().into());
        message.headers = [id].into_iter().chain(self.others.iter().cloned()).collect();
        message.content_type = Some(self.content_type.clone());
        message.body = envelope.data_only(to);
    }
}

/// The event in a message that has arrived, if it is in binary mode.
pub(in crate::delivery) fn read(
    delivery: &hailer_adapters::Delivery,
    broker: &Capabilities,
) -> Option<Map<String, Value>> {
    let (prefix, is_encoded) = binding(broker);
    let names =
        ["specversion", "id", "source", "type", "subject", "time", trace::PARENT, trace::STATE];
    let mut event = Map::from_iter(names.into_iter().filter_map(|name| {
        let value = delivery.header(&format!("{prefix}{name}"))?;
        let value =
            if is_encoded { percent_decode_str(value).decode_utf8_lossy() } else { value.into() };
        Some((name.to_owned(), value.into()))
    }));
    event.get("specversion")?;
    event.insert("data".into(), serde_json::from_slice(&delivery.body).ok()?);
    Some(event)
}
