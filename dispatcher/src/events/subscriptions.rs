//! Subscriptions to events, and what the model of a weak link makes of each.

use chrono::{DateTime, Utc};
use hailer_core::links::{Forecast, LinkError, OnOff, Presence, Traffic};
use hailer_core::{Condition, Quality, Span, SubscriberId, Topic};
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::{Events, own};
use crate::platform::access::{Caller, Right, audit};
use crate::platform::db;
use crate::platform::http::{ETag, IfMatch};
use crate::platform::problem::{Problem, Result};
use crate::registry::lookup;

const MAX_SUBSCRIPTIONS: usize = 100;
const MAX_CONDITIONS: usize = 32;
/// μ where nobody has stated it: a link that clears its backlog almost at once.
const DEFAULT_SERVICE_PER_S: f64 = 100.0;

/// Which events a subscriber wants.
#[derive(Clone, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventSubscription {
    /// This topic, and all below it.
    pub topic: Topic,
    #[serde(default, rename = "where")]
    pub conditions: Vec<Condition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quality: Option<Quality>,
    /// The mean delay that it can bear. With none, nothing is ever dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<LinkFigures>,
}

/// What is known beforehand of a link. What is left out is estimated as it goes, except μ.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LinkFigures {
    /// λ: events offered in a second.
    arrivals_per_s: Option<f64>,
    /// μ: events that the device takes in a second while it is there. 100 by default.
    service_per_s: Option<f64>,
    mean_on: Option<Span>,
    mean_off: Option<Span>,
}

/// The running estimates of one subscriber's link, which all their subscriptions share.
#[derive(Default)]
pub(super) struct Link {
    pub presence: Option<Presence>,
    pub traffic: Traffic,
}

#[derive(Serialize, ToSchema)]
pub(super) struct EventSubscriptions {
    /// Null for a device that has never reported, which counts as there.
    online: Option<bool>,
    since: Option<DateTime<Utc>>,
    subscriptions: Vec<EventSubscriptionState>,
}

#[derive(Serialize, ToSchema)]
struct EventSubscriptionState {
    #[serde(flatten)]
    terms: EventSubscription,
    /// Events passed on for the broker.
    sent: i64,
    /// Events dropped while the device was offline.
    dropped: i64,
    /// The figures in use: `arrivals_per_s`, `service_per_s`, `mean_on_s` and `mean_off_s`.
    #[schema(value_type = Option<Object>)]
    model: Option<OnOff>,
    /// What follows from them: `join_probability`, `response_s` and `success_rate`.
    #[schema(value_type = Option<Object>)]
    forecast: Option<Forecast>,
    /// Why a subscription with a threshold has no forecast.
    cause: Option<String>,
}

impl LinkFigures {
    pub fn check(&self) -> Result<(), LinkError> {
        let seconds = |span: Option<Span>| span.map_or(1.0, Span::secs_f64);
        let (arrivals, service) =
            (self.arrivals_per_s.unwrap_or(1.0), self.service_per_s.unwrap_or(1.0));
        OnOff::new(arrivals, service, seconds(self.mean_on), seconds(self.mean_off)).map(drop)
    }
}

impl Link {
    pub fn new(
        presence: Option<Json<Presence>>,
        traffic: Option<Json<Traffic>>,
        now: DateTime<Utc>,
    ) -> Self {
        let mut presence = presence.map(|presence| presence.0);
        presence.iter_mut().for_each(|presence| presence.catch_up(now));
        Self { presence, traffic: traffic.map(|traffic| traffic.0).unwrap_or_default() }
    }

    pub fn is_offline(&self) -> bool {
        self.presence.as_ref().is_some_and(|presence| !presence.online())
    }
}

impl EventSubscription {
    /// Each figure is its own, else the configuration's, else the estimate.
    fn model(&self, usual: &LinkFigures, link: &Link) -> Option<OnOff> {
        let (own, presence) = (self.link.unwrap_or_default(), link.presence.as_ref());
        let on = own.mean_on.or(usual.mean_on).map(Span::secs_f64);
        let off = own.mean_off.or(usual.mean_off).map(Span::secs_f64);
        let model = OnOff::new(
            own.arrivals_per_s.or(usual.arrivals_per_s).or(link.traffic.per_s())?,
            own.service_per_s.or(usual.service_per_s).unwrap_or(DEFAULT_SERVICE_PER_S),
            on.or_else(|| presence?.mean_on_s())?,
            off.or_else(|| presence?.mean_off_s())?,
        );
        model.ok()
    }

    /// ζ, the probability that an event is kept while the device is offline. It is 1 until the
    /// link's figures are known, and 0 if no value meets the threshold.
    pub(super) fn join_probability(&self, usual: &LinkFigures, link: &Link) -> f64 {
        let Some((threshold, model)) = self.threshold.zip(self.model(usual, link)) else {
            return 1.0;
        };
        model.within(threshold.secs_f64()).map_or(0.0, |forecast| forecast.join_probability)
    }

    fn check(&self, index: usize, caller: &Caller) -> Result<()> {
        let invalid =
            |field: &str, cause: &str| Problem::invalid(format!("[{index}].{field}"), cause);
        let on_quality = self.quality.as_ref().map_or(0, |quality| quality.conditions.len());
        if self.conditions.len() + on_quality > MAX_CONDITIONS {
            return Err(invalid("where", &format!("has more than {MAX_CONDITIONS} conditions")));
        }
        match (self.threshold, self.link) {
            (Some(Span::ZERO), _) => return Err(invalid("threshold", "must be longer than 0 s")),
            (None, Some(_)) => return Err(invalid("link", "is of use only with a `threshold`")),
            (_, Some(link)) => link.check().map_err(|error| invalid("link", &error.to_string()))?,
            _ => {}
        }
        // Hailer's own events reveal where other people are, and alerts meant for other places.
        if own::is_own(&self.topic) && !caller.may(Right::Manage) {
            let topic = &self.topic;
            return Err(Problem::forbidden(format!(
                "only an admin can subscribe anyone to `{topic}`"
            )));
        }
        Ok(())
    }
}

/// Replaces a subscriber's subscriptions. Those that stay as they were keep their counts.
pub(super) async fn put(
    events: &Events,
    caller: &Caller,
    id: &SubscriberId,
    wanted: &[EventSubscription],
    if_match: &IfMatch,
) -> Result<(ETag, EventSubscriptions)> {
    caller.needs_or_is(Right::Manage, id.as_str())?;
    if wanted.len() > MAX_SUBSCRIPTIONS {
        return Err(Problem::too_large(format!("at most {MAX_SUBSCRIPTIONS} subscriptions")));
    }
    wanted.iter().enumerate().try_for_each(|(index, one)| one.check(index, caller))?;
    let on_quality = wanted.iter().flat_map(|one| &one.quality).flat_map(|it| &it.conditions);
    Condition::check_regexes(wanted.iter().flat_map(|one| &one.conditions).chain(on_quality))
        .map_err(|cause| Problem::invalid("where", cause))?;
    let mut transaction = db::begin(&events.db).await?;
    let key = lookup::lock_for_change(&mut transaction, id, if_match).await?;
    if if_match.is_given() {
        let (before, _) = read(events, &mut transaction, key).await?;
        if_match.check("the list of subscriptions", Some(&before))?;
    }
    sqlx::query(
        "WITH wanted AS (
             SELECT terms, min(n) AS n FROM jsonb_array_elements($2) WITH ORDINALITY AS w (terms, n)
             GROUP BY terms),
         dropped AS (
             DELETE FROM event_subscriptions
             WHERE subscriber = $1 AND terms NOT IN (SELECT terms FROM wanted))
         INSERT INTO event_subscriptions (subscriber, terms)
         SELECT $1, terms FROM wanted
         WHERE terms NOT IN (SELECT terms FROM event_subscriptions WHERE subscriber = $1) ORDER BY n",
    )
    .bind(key)
    .bind(Json(wanted))
    .execute(&mut *transaction)
    .await?;
    audit::record(&mut *transaction, caller, "subscriber.subscribe-to-events", id.as_str(), ())
        .await?;
    let stored = read(events, &mut transaction, key).await?;
    transaction.commit().await?;
    Ok(stored)
}

pub(super) async fn get(events: &Events, id: &SubscriberId) -> Result<(ETag, EventSubscriptions)> {
    let key = lookup::by_id(&events.db, id).await?.key;
    read(events, &mut *events.db.acquire().await?, key).await
}

/// The ETag is of the terms alone, since the counts and estimates move by themselves.
async fn read(
    events: &Events,
    db: &mut PgConnection,
    key: i32,
) -> Result<(ETag, EventSubscriptions)> {
    let link = sqlx::query_as(
        "SELECT (SELECT presence FROM link_presence WHERE subscriber = $1),
                (SELECT traffic FROM link_traffic WHERE subscriber = $1)",
    );
    let (presence, traffic) = link.bind(key).fetch_one(&mut *db).await?;
    let link = Link::new(presence, traffic, Utc::now());
    let stored =
        "SELECT terms, sent, dropped FROM event_subscriptions WHERE subscriber = $1 ORDER BY key";
    let stored: Vec<(Json<EventSubscription>, i64, i64)> =
        sqlx::query_as(stored).bind(key).fetch_all(db).await?;
    let etag = ETag::of((key, Vec::from_iter(stored.iter().map(|(terms, ..)| &terms.0))))?;

    let subscriptions = stored.into_iter().map(|(Json(terms), sent, dropped)| {
        let model = terms.threshold.and(terms.model(&events.setup.settings.link, &link));
        let solved = terms.threshold.map(|threshold| {
            let unknown = "the rate or the periods are not known yet, so nothing is dropped";
            model.ok_or(unknown)?.within(threshold.secs_f64()).map_err(|error| error.to_string())
        });
        let (forecast, cause) = (solved.clone().and_then(Result::ok), solved.and_then(Result::err));
        EventSubscriptionState { terms, sent, dropped, model, forecast, cause }
    });
    let all = EventSubscriptions {
        online: link.presence.as_ref().map(Presence::online),
        since: link.presence.as_ref().map(Presence::since),
        subscriptions: subscriptions.collect(),
    };
    Ok((etag, all))
}
