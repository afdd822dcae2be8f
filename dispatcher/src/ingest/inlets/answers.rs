//! Units' answers on an inlet.

use chrono::{DateTime, Utc};
use hailer_core::fitness::Action;
use hailer_core::{IncidentId, SubscriberId};
use serde::Deserialize;
use serde_json::Value;

use super::Inlets;
use super::consume::Payload;
use crate::incidents::{self, facilities::FacilityId};
use crate::platform::access::Caller;
use crate::platform::http::IfMatch;
use crate::platform::problem::{Problem, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    incident: IncidentId,
    unit: Option<SubscriberId>,
    answer: Action,
    /// It is read later, so that a bad time does not cost the answer.
    #[serde(default)]
    at: Value,
    destination: Option<FacilityId>,
}

pub(super) async fn handle(
    inlets: &Inlets,
    caller: &Caller,
    (body, sender): Payload<'_>,
) -> Result<()> {
    let Answer { incident, unit, answer: action, at, destination } =
        hailer_formats::json::read(body)?;
    let unit = sender.or(unit).ok_or_else(|| Problem::invalid("unit", "this field is required"))?;
    let time = serde_json::from_value::<Option<DateTime<Utc>>>(at);
    let at = time.as_ref().ok().copied().flatten();
    let (incident, unit) = (&incident, &unit);
    let give = |destination: Option<FacilityId>| async move {
        let answer = incidents::Answer { action, at, destination };
        let found = incidents::answer(
            &inlets.incidents,
            caller,
            incident,
            &IfMatch::default(),
            unit,
            answer,
        )
        .await?;
        for warning in found.warnings {
            tracing::warn!(?unit, ?incident, "an answer was taken, but {warning:?}");
        }
        Result::<()>::Ok(())
    };
    match give(destination).await {
        // The crew hears of no refusal, so the rest of its answer is taken before it is set aside.
        Err(problem) if problem.field.as_deref() == Some("destination") => {
            give(None).await.and(Err(problem))
        }
        Ok(()) if time.is_err() => Err(Problem::invalid(
            "at",
            "is not a time such as 2027-04-12T15:04:05Z; the answer was taken, and dated now",
        )),
        other => other,
    }
}
