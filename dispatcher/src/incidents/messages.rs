//! The messages that units and facilities get.

use chrono::{DateTime, TimeDelta, Utc};
use hailer_core::fitness::State;
use serde::Serialize;
use sqlx::PgConnection;

use super::Incidents;
use super::details::Details;
use super::edit::IncidentEdit;
use super::facilities::FacilityId;
use super::incident::{Assignment, Delivery, Incident};
use crate::delivery::Channel;
use crate::delivery::notices::{self, Notice};
use crate::platform::outbox;
use crate::platform::problem::Result;

pub(super) const STAND_DOWN: &str = "hailer.stand-down";

/// How long a change or a stand-down is worth sending. An offer ends with its time to answer.
const LIFETIME: TimeDelta = TimeDelta::hours(12);

#[derive(Serialize)]
struct Payload<'a> {
    #[serde(flatten)]
    details: &'a Details,
    id: &'a str,
    drill: bool,
    service: &'a str,
    /// Distinguishes a new offer from a change, and gives a stand-down's reason.
    state: State,
    answer_by: DateTime<Utc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diverted_from: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diverted_to: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    for_agency: Option<&'a str>,
}

/// What a facility is told. The address and the notes are not its business.
#[derive(Serialize)]
struct Inbound<'a> {
    id: &'a str,
    drill: bool,
    unit: &'a str,
    service: &'a str,
    state: &'static str,
    priority: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    nature: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    due_at: Option<DateTime<Utc>>,
}

/// Adds each change of state to the outbox, for rules and event subscriptions.
pub(super) async fn record_events(
    incidents: &Incidents,
    db: &mut PgConnection,
    IncidentEdit { incident, moved, .. }: &IncidentEdit,
    now: DateTime<Utc>,
) -> Result<()> {
    if !incidents.outbox.is_on || incident.drill {
        return Ok(());
    }
    let mut events = Vec::new();
    for one in moved.iter().map(|&number| &incident.assignments[number]) {
        let attributes = [
            ("incident".into(), incident.id.as_str().into()),
            ("unit".into(), one.unit.as_str().into()),
            ("service".into(), one.service.as_str().into()),
            ("priority".into(), incident.details.priority.into()),
        ];
        let topic = format!("assignment/{}", one.state.as_str());
        let agencies = [("agency", &one.agency), ("for_agency", &incident.for_agency)];
        let agencies = agencies
            .into_iter()
            .filter_map(|(name, agency)| Some((name.into(), agency.as_deref()?.into())));
        let attributes = attributes.into_iter().chain(agencies).collect();
        events.push(outbox::event(&topic, now, attributes, Some(incident.details.at))?);
    }
    incidents.outbox.add(db, &events).await
}

/// A message for each unit and facility that has to be notified. It withdraws those that they replace.
pub(super) async fn prepare(
    incidents: &Incidents,
    db: &mut PgConnection,
    IncidentEdit { incident, to_notify, to_inform, .. }: &mut IncidentEdit,
    now: DateTime<Utc>,
) -> Result<Vec<Notice>> {
    let channel = if incident.drill { Channel::DrillDispatch } else { Channel::Dispatch };
    let mut messages = Vec::new();
    for &number in to_notify.iter() {
        let assignment = &mut incident.assignments[number];
        // A borrowed unit is told by its own agency.
        let Some(key) = assignment.key() else { continue };
        let (id, state) = (incident.id.as_str(), assignment.state);
        if assignment.delivery.is_some() {
            notices::withdraw(db, channel, assignment.unit.as_str(), id).await?;
        }
        // A deleted unit's address may be someone else's by now.
        let broker =
            incidents.mirror.read().directory.own_broker(key).map(|own| own.map(String::from));
        let Some(broker) = broker else { continue };
        let (details, drill, answer_by) = (&incident.details, incident.drill, assignment.answer_by);
        let (diverted_from, diverted_to) =
            (assignment.diverted_from.as_deref(), assignment.diverted_to.as_deref());
        let data = Payload {
            details,
            id,
            drill,
            service: &assignment.service,
            state,
            answer_by,
            diverted_from,
            diverted_to,
            for_agency: incident.for_agency.as_deref(),
        };
        messages.push(Notice {
            channel,
            key: Some(key),
            recipient: assignment.unit.to_string(),
            broker,
            kind: if state.holds_unit() { "hailer.assignment" } else { STAND_DOWN },
            subject: id.to_owned(),
            version: incident.version.into(),
            time: now,
            expires: if state == State::Offered { answer_by } else { now + LIFETIME },
            data: serde_json::from_value(serde_json::to_value(data)?)?,
        });
        (assignment.delivery, assignment.told_at) = (Some(Delivery::Pending), None);
    }
    for (number, facility) in to_inform.iter() {
        let notice = inbound(incident, &incident.assignments[*number], facility, channel, now)?;
        notices::withdraw(db, channel, &notice.recipient, &notice.subject).await?;
        messages.push(notice);
    }
    Ok(messages)
}

fn inbound(
    incident: &Incident,
    assignment: &Assignment,
    facility: &FacilityId,
    channel: Channel,
    now: DateTime<Utc>,
) -> Result<Notice> {
    let state = match assignment.state {
        _ if assignment.destination.as_ref() != Some(facility) => "redirected",
        _ if assignment.destination_at.is_some() => "arrived",
        State::Transporting => "inbound",
        ended => ended.as_str(),
    };
    let (id, unit) = (incident.id.as_str(), assignment.unit.as_str());
    let data = Inbound {
        id,
        drill: incident.drill,
        unit,
        service: &assignment.service,
        state,
        priority: incident.details.priority,
        nature: incident.details.nature.as_deref(),
        due_at: assignment.destination_due_at.filter(|_| state == "inbound"),
    };
    Ok(Notice {
        channel,
        key: None,
        recipient: facility.to_string(),
        broker: None,
        kind: "hailer.inbound",
        subject: format!("{id}/{unit}"),
        version: incident.version.into(),
        time: now,
        expires: now + LIFETIME,
        data: serde_json::from_value(serde_json::to_value(data)?)?,
    })
}
