//! The US National Weather Service's alerts API: CAP's fields, flattened into GeoJSON properties.

use chrono::{Offset, Utc};
use serde_json::Value;

use super::{required, shapes, text};
use crate::cap::read::{name, time, word};
use crate::cap::{Geometry, Info, InfoArea, Message, Reference};
use crate::keyword::Keyword;
use crate::{Error, markup};

pub(super) fn message(feature: &Value) -> Result<Message, Error> {
    let fields = &feature["properties"];
    let owned = |name| text(fields, name).map(str::to_owned);
    let mut geometry = Geometry::default();
    let sender = name("sender", required(fields, "sender")?)?;
    let sent = time(required(fields, "sent")?, Utc.fix(), &mut geometry.warnings)
        .map_err(|fault| fault.within("sent"))?;
    let when = |object, name| {
        let read = |text| time(text, *sent.offset(), &mut Vec::new()).map_err(|e| e.within(name));
        text(object, name).map(|text| read(text).map(|time| time.to_utc())).transpose()
    };

    let mut area =
        InfoArea { description: owned("areaDesc").unwrap_or_default(), ..InfoArea::default() };
    for (scheme, code) in lists(&fields["geocode"]) {
        geometry.codes(scheme, code, &mut area.codes)?;
    }
    let mut fault = None;
    if !feature["geometry"].is_null() {
        match shapes(feature, &mut geometry.warnings) {
            Ok(shapes) => area.shapes = shapes,
            Err(error) => fault = Some(error),
        }
    }
    let prose = |name| text(fields, name).map(markup::plain).filter(|text| !text.is_empty());
    let mut info = Info {
        language: owned("language"),
        categories: owned("category").into_iter().collect(),
        event: owned("event").unwrap_or_default(),
        event_codes: lists(&fields["eventCode"]).map(|(_, code)| code.to_owned()).collect(),
        responses: owned("response").into_iter().collect(),
        urgency: text(fields, "urgency").and_then(Keyword::parse).unwrap_or_default(),
        severity: text(fields, "severity").and_then(Keyword::parse).unwrap_or_default(),
        certainty: text(fields, "certainty").and_then(Keyword::parse).unwrap_or_default(),
        effective: when(fields, "effective").unwrap_or_default(),
        onset: when(fields, "onset").unwrap_or_default(),
        expires: when(fields, "expires")?,
        ends: when(fields, "ends").unwrap_or_default(),
        headline: prose("headline"),
        description: prose("description"),
        instruction: prose("instruction"),
        parameters: lists(&fields["parameters"])
            .map(|(k, v)| (k.to_owned(), v.to_owned()))
            .collect(),
        areas: vec![area],
        fault,
    };
    let zone = fields["affectedZones"][0].as_str();
    info.complete(sent, zone.map(|address| address.contains("/zones/fire/")));
    let references = fields["references"].as_array().into_iter().flatten().map(|earlier| {
        Ok(Reference {
            sender: name("references", text(earlier, "sender").unwrap_or(&sender))?,
            identifier: name("references", required(earlier, "identifier")?)?,
            sent: when(earlier, "sent").unwrap_or_default(),
        })
    });
    Ok(Message {
        version: None,
        identifier: name("id", required(fields, "id")?)?,
        status: word("status", required(fields, "status")?)?,
        kind: word("messageType", required(fields, "messageType")?)?,
        scope: word("scope", text(fields, "scope").unwrap_or("Public"))?,
        references: references.collect::<Result<_, Error>>()?,
        note: owned("note"),
        reason: None,
        infos: vec![info],
        warnings: geometry.warnings,
        sender,
        sent,
    })
}

/// The pairs in `{"SAME": ["041007", "041057"]}`. A name is copied for each of its values, so a
/// long one is passed over.
fn lists(object: &Value) -> impl Iterator<Item = (&str, &str)> {
    let members = object.as_object().into_iter().flatten().filter(|(name, _)| name.len() <= 100);
    members.flat_map(|(name, values)| {
        let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
        values
            .iter()
            .filter_map(Value::as_str)
            .map(move |value| (name.as_str(), value.trim()))
            .filter(|(_, value)| !value.is_empty())
    })
}
