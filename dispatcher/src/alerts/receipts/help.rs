//! Requests for help. Each becomes an event once, for a rule to act on.

use std::collections::BTreeMap;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use hailer_core::{Attributes, Key, Point, Purpose};
use roaring::RoaringBitmap;
use serde_json::json;
use sqlx::PgConnection;

use super::matching::AlertRef;
use crate::alerts::check::Checked;
use crate::alerts::{Alerts, versions};
use crate::platform::outbox;
use crate::platform::problem::Result;
use crate::registry::locations;
use crate::registry::lookup::{self, Particulars};

pub(crate) const TOPIC: &str = "alert/help";
/// Within this time, asking again is taken for a repeat of the same request.
const REPEAT: TimeDelta = TimeDelta::minutes(10);
/// A position that is older says less of where someone is than their home does.
const FRESH: TimeDelta = TimeDelta::hours(1);

/// One reply, which a whole household may stand behind.
pub(super) struct Request {
    /// Each person, with each alert that it counts under.
    pub about: Vec<(Key, Option<AlertRef>)>,
    pub at: DateTime<Utc>,
}

pub(super) async fn take(alerts: &Alerts, db: &mut PgConnection, request: &Request) -> Result<()> {
    let mut new: BTreeMap<i32, Option<&AlertRef>> = BTreeMap::new();
    for (key, alert) in request.about.iter().map(|(key, alert)| (*key, alert.as_ref())) {
        let Some(key) = lookup::prevent_deletion_of(db, key).await? else { continue };
        // It is news if it is not ended, and the one before was ended or is long ago.
        let upsert = sqlx::query_scalar(
            "WITH safe AS (SELECT coalesce(max(at), '-infinity') AS at FROM safe_replies WHERE subscriber = $1)
             INSERT INTO help_requests AS h (subscriber, alert, asked_at, announced_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (subscriber, coalesce(alert, 0)) DO UPDATE SET asked_at = $3,
                 announced_at = CASE WHEN (TABLE safe) > h.asked_at OR h.announced_at < $4 - $5
                     THEN $4 ELSE h.announced_at END
             WHERE h.asked_at < $3
             RETURNING announced_at = $4 AND (TABLE safe) <= $3",
        );
        let upsert =
            upsert.bind(key).bind(alert.map(|alert| alert.key)).bind(request.at.trunc_subsecs(6));
        let is_new =
            upsert.bind(Utc::now().trunc_subsecs(6)).bind(REPEAT).fetch_optional(&mut *db).await?;
        // A drill must never set off a live rule.
        if is_new == Some(true) && alert.is_none_or(|alert| !alert.drill) {
            new.entry(key).or_insert(alert);
        }
    }
    announce(alerts, db, new).await
}

/// One event for each home, so that a household is sent one ambulance.
async fn announce(
    alerts: &Alerts,
    db: &mut PgConnection,
    new: BTreeMap<i32, Option<&AlertRef>>,
) -> Result<()> {
    if new.is_empty() {
        return Ok(());
    }
    let keys: Vec<i32> = new.keys().copied().collect();
    let particulars = lookup::particulars(&mut *db, &keys).await?;
    let positions = locations::of_keys(&mut *db, &keys).await?;
    let mut households: Vec<Vec<(i32, &Particulars)>> = Vec::new();
    for (key, one) in keys.iter().filter_map(|key| Some((*key, particulars.get(key)?))) {
        match households.iter_mut().find(|household| household[0].1.home == one.home) {
            Some(household) => household.push((key, one)),
            None => households.push(vec![(key, one)]),
        }
    }
    let mut events = Vec::new();
    for household in households {
        let (key, first) = household[0];
        let theirs = positions.iter().filter(|it| it.key == key && household.len() == 1);
        let fix = theirs
            .filter_map(|it| it.fix(Purpose::Dispatch))
            .find(|fix| fix.at + FRESH > Utc::now());
        let mut place = (fix.map(|fix| (fix.point, "position")))
            .or(first.home.map(|home| (home, "home")))
            .or_else(|| Some((postal_centre(alerts, key)?, "postal-code")));
        if let (None, Some(alert), true) = (place, new[&key], first.details.contains_key("address"))
        {
            // An incident needs a point, and a crew can find the address from there.
            place = alert_centre(alerts, alert).await?.map(|centre| (centre, "alert"));
        }
        let mut attributes = Attributes::from_iter([
            ("subscriber".into(), json!(first.id)),
            ("people".into(), json!(household.len())),
            ("placed".into(), json!(place.map_or("unlocated", |(_, placed)| placed))),
        ]);
        attributes.extend(new[&key].map(|alert| ("alert".into(), json!(alert.id))));
        for field in ["address", "needs"] {
            let mut all: Vec<&str> =
                household.iter().filter_map(|(_, one)| one.details.get(field)?.as_str()).collect();
            all.dedup();
            attributes.extend((!all.is_empty()).then(|| (field.into(), json!(all.join("; ")))));
        }
        tracing::warn!(alert = new[&key].map(|alert| &alert.id), subscriber = ?first.id, "asks for help");
        events.push(outbox::event(TOPIC, Utc::now(), attributes, place.map(|(point, _)| point))?);
    }
    alerts.outbox.add(db, &events).await
}

fn postal_centre(alerts: &Alerts, key: i32) -> Option<Point> {
    let population = &alerts.registry.mirror.read().population;
    Some(population.place(population.get(Key(key.cast_unsigned()))?.postal?)?.centre)
}

async fn alert_centre(alerts: &Alerts, alert: &AlertRef) -> Result<Option<Point>> {
    let Some(sent) = versions::last_sent(alerts, &alert.id, i32::MAX).await? else {
        return Ok(None);
    };
    match Checked::new(alerts, sent.content.0, Some(sent.hazard.0)).await {
        Err(problem) if problem.is_transient() => Err(problem),
        checked => Ok(checked.ok().and_then(|it| Some(it.areas.first()?.centre()))),
    }
}

/// Ends the requests that were made before each person said that they were safe.
pub(super) async fn end(db: &mut PgConnection, safe: &[(Key, DateTime<Utc>)]) -> sqlx::Result<()> {
    if safe.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "INSERT INTO safe_replies AS kept (subscriber, at)
         SELECT key, max(at) FROM unnest($1::int[], $2::timestamptz[]) AS s (key, at) GROUP BY key ORDER BY key
         ON CONFLICT (subscriber) DO UPDATE SET at = excluded.at WHERE kept.at < excluded.at",
    )
    .bind(Vec::from_iter(safe.iter().map(|(key, _)| key.0.cast_signed())))
    .bind(Vec::from_iter(safe.iter().map(|(_, at)| *at)))
    .execute(db)
    .await
    .map(drop)
}

/// Those whose request under this alert has not been ended.
pub(in crate::alerts) async fn standing(
    db: &mut PgConnection,
    alert_key: i64,
) -> sqlx::Result<RoaringBitmap> {
    let query = "SELECT subscriber FROM help_requests h WHERE alert = $1 AND NOT EXISTS (
                     SELECT FROM safe_replies s WHERE s.subscriber = h.subscriber AND s.at > asked_at)";
    let keys: Vec<i32> = sqlx::query_scalar(query).bind(alert_key).fetch_all(db).await?;
    Ok(keys.into_iter().map(i32::cast_unsigned).collect())
}

/// Removes the requests that belong to no alert, once they can no longer be repeated.
pub(in crate::alerts) async fn prune(alerts: &Alerts) -> Result<()> {
    let query = sqlx::query(
        "DELETE FROM help_requests WHERE alert IS NULL AND announced_at < now() - interval '1 day'",
    );
    query.execute(&alerts.db).await?;
    Ok(())
}
