//! The US Geological Survey's earthquake GeoJSON.

use chrono::DateTime;
use serde_json::Value;

use super::{required, shapes, text};
use crate::Error;
use crate::cap::read::name;
use crate::cap::{
    Certainty, EndReason, Info, InfoArea, Kind, Message, Reference, Scope, Severity, Status,
    Urgency,
};

const SENDER: &str = "earthquake.usgs.gov";

pub(super) fn is_deleted(feature: &Value) -> bool {
    text(&feature["properties"], "status").is_some_and(|it| it.eq_ignore_ascii_case("deleted"))
}

pub(super) fn message(feature: &Value) -> Result<Message, Error> {
    let fields = &feature["properties"];
    let identifier = name("id", required(feature, "id")?)?;
    let when = |name: &str| {
        let time = fields[name].as_i64().and_then(DateTime::from_timestamp_millis);
        time.filter(crate::limits::is_writable)
    };
    // A deleted quake may have lost all but its id and the time of its deletion.
    let struck = (when("time").or(when("updated").filter(|_| is_deleted(feature))))
        .ok_or_else(|| Error::at("time", "expected milliseconds since 1970"))?;

    // Each network that records a quake gives it an id, and the preferred one can change.
    let aliases = text(fields, "ids").unwrap_or_default().split(',').take(100);
    let aliases = aliases.filter(|id| (1..=100).contains(&id.len()));
    let mut references: Vec<_> = aliases.map(|id| Reference::new(SENDER, id, None)).collect();
    references.retain(|reference| reference.identifier != identifier);
    let kind = match is_deleted(feature) {
        true => {
            references.push(Reference::new(SENDER, &identifier, None));
            Kind::Cancel
        }
        _ if references.is_empty() => Kind::Alert,
        _ => Kind::Update,
    };

    let mut warnings = Vec::new();
    let (shapes, fault) = match shapes(feature, &mut warnings) {
        Ok(shapes) => (shapes, None),
        Err(error) => (Vec::new(), Some(error)),
    };
    let place = text(fields, "place").unwrap_or_default().to_owned();
    let magnitude = fields["mag"].as_f64();
    let info = Info {
        categories: vec!["Geo".into()],
        event: text(fields, "type").unwrap_or("earthquake").to_owned(),
        urgency: Urgency::Past,
        certainty: Certainty::Observed,
        // The survey's own estimate of the losses, made only for larger quakes.
        severity: match text(fields, "alert") {
            Some("green") => Severity::Minor,
            Some("yellow") => Severity::Moderate,
            Some("orange") => Severity::Severe,
            Some("red") => Severity::Extreme,
            _ => Severity::Unknown,
        },
        effective: Some(struck),
        headline: text(fields, "title").filter(|_| kind != Kind::Cancel).map(str::to_owned),
        parameters: magnitude.map(|m| ("Magnitude".into(), m.to_string())).into_iter().collect(),
        areas: vec![InfoArea { description: place, shapes, codes: Vec::new() }],
        fault,
        ..Info::default()
    };
    Ok(Message {
        version: None,
        identifier,
        sender: SENDER.to_owned(),
        sent: when("updated").unwrap_or(struck).fixed_offset(),
        status: Status::Actual,
        kind,
        scope: Scope::Public,
        references,
        note: (kind == Kind::Cancel).then(|| "The report of this earthquake was withdrawn".into()),
        reason: (kind == Kind::Cancel).then_some(EndReason::Error),
        infos: vec![info],
        warnings,
    })
}
