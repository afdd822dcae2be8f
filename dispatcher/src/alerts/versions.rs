//! Stored versions of alerts.

use std::sync::Arc;

use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;
use hailer_core::Hazard;
use hailer_formats::alert::Alert;
use serde::Deserialize;
use serde_json::{Map, Value};
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor};

use super::Alerts;
use super::cancel::CancelReason;
use super::endings::CancelPlan;
use super::job::Job;
use super::sorting::{PlanOptions, Tell};
use super::tally::Tally;
use super::texts::Texts;
use crate::delivery::Rank;
use crate::delivery::wording::{LiveVersion, Overtaken, Setting, Wording};
use crate::delivery::{outages, runs};
use crate::incidents;
use crate::platform::db;
use crate::platform::lease::TERM;
use crate::platform::problem::{Problem, Result};
use crate::platform::trace::Trace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type, serde::Serialize, utoipa::ToSchema)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[schema(as = VersionKind)]
pub(crate) enum Kind {
    Alert,
    Update,
    Cancel,
}

#[derive(Clone, sqlx::FromRow)]
pub(crate) struct Version {
    pub key: i64,
    pub alert: String,
    pub number: i32,
    pub kind: Kind,
    pub content: Json<Alert>,
    pub hazard: Json<Hazard>,
    pub texts: Json<Texts>,
    pub(super) fields: Json<Map<String, Value>>,
    pub(super) warnings: Vec<String>,
    pub(super) audience: Json<Tally>,
    plan: Option<Json<PlanOptions>>,
    newcomers_only: bool,
    pub author: String,
    pub(super) accepted_at: DateTime<Utc>,
    /// `None` while it is held.
    pub started_at: Option<DateTime<Utc>>,
    pub expires_at: DateTime<Utc>,
    pub(super) rejected_by: Option<String>,
}

impl Version {
    /// Format 1 did not store those whom an update applied to but was not sent to.
    pub(super) fn lacks_the_untold(&self) -> bool {
        self.plan.is_none() && self.newcomers_only
    }

    pub(super) fn plan(&self) -> PlanOptions {
        if let Some(Json(plan)) = &self.plan {
            return plan.clone();
        }
        // It was stored in format 1.
        let reason = self.fields.get("reason").and_then(|it| CancelReason::deserialize(it).ok());
        let cancel = reason.map(|reason| CancelPlan {
            reason,
            replaced_by: None,
            phrase: reason.phrase(),
            words: self.texts.iter().cloned().collect(),
            is_partial: false,
            area: None,
            blocks: Vec::new(),
        });
        let tell = if self.newcomers_only { Tell::Escalations } else { Tell::All };
        PlanOptions { tell, only_adds: false, cancel }
    }
}

/// The SQL condition that `v` is the version to show of the alert `a`: one that waits for approval,
/// else the last that was sent. A held one that has expired or been rejected hides nothing.
macro_rules! is_current_sql {
    () => {
        "v.key = (SELECT key FROM versions c WHERE c.alert = a.id
                  ORDER BY started_at IS NOT NULL
                      OR number = a.latest AND ended_at IS NULL AND expires_at > now() DESC,
                      number DESC LIMIT 1)"
    };
}
pub(super) use is_current_sql;

/// The version that waits for approval, or else the last that was sent.
pub(crate) async fn current(alerts: &Alerts, id: &str) -> Result<Version> {
    let query =
        concat!("SELECT v.* FROM alerts a, versions v WHERE a.id = $1 AND ", is_current_sql!());
    let found = sqlx::query_as(query).bind(id).fetch_optional(&alerts.db).await?;
    found.ok_or_else(|| Problem::unknown("alert", id))
}

pub(crate) async fn numbered(alerts: &Alerts, id: &str, number: i32) -> Result<Version> {
    let query = sqlx::query_as("SELECT * FROM versions WHERE alert = $1 AND number = $2");
    let found = query.bind(id).bind(number).fetch_optional(&alerts.db).await?;
    found.ok_or_else(|| missing(id, number))
}

pub(super) fn missing(id: &str, number: i32) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format!("`{id}` has no version {number}"))
}

/// The last version that was sent, of those before `number`.
pub(crate) async fn last_sent(alerts: &Alerts, id: &str, number: i32) -> Result<Option<Version>> {
    let query = sqlx::query_as(
        "SELECT * FROM versions WHERE alert = $1 AND number < $2 AND started_at IS NOT NULL
         ORDER BY number DESC LIMIT 1",
    );
    Ok(query.bind(id).bind(number).fetch_optional(&alerts.db).await?)
}

/// Who raised the alert, if it is stored.
pub(crate) async fn raised_by(alerts: &Alerts, id: &str) -> Result<Option<String>> {
    let query = sqlx::query_scalar("SELECT author FROM versions WHERE alert = $1 AND number = 1");
    Ok(query.bind(id).fetch_optional(&alerts.db).await?)
}

/// Whether the last version that anyone wrote has been sent, and so is neither held nor rejected.
pub(crate) async fn is_last_update_sent(alerts: &Alerts, id: &str) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT started_at IS NOT NULL FROM versions
         WHERE alert = $1 AND plan->>'cancel' IS NULL AND plan->>'only_adds' IS DISTINCT FROM 'true'
         ORDER BY number DESC LIMIT 1",
    );
    Ok(query.bind(id).fetch_optional(&alerts.db).await?.unwrap_or(false))
}

/// Those of these versions that are still stored.
pub(crate) async fn by_keys(db: impl PgExecutor<'_>, keys: &[i64]) -> Result<Vec<Version>> {
    Ok(sqlx::query_as("SELECT * FROM versions WHERE key = ANY($1)")
        .bind(keys)
        .fetch_all(db)
        .await?)
}

/// Whether any version of the alert says exactly this.
pub(crate) async fn has_content(alerts: &Alerts, id: &str, content: &Alert) -> Result<bool> {
    let query = sqlx::query_scalar("SELECT content FROM versions WHERE alert = $1");
    let contents: Vec<Json<Alert>> = query.bind(id).fetch_all(&alerts.db).await?;
    Ok(contents.iter().any(|stored| stored.0 == *content))
}

pub(super) async fn keys_of(alerts: &Alerts, id: &str) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar("SELECT key FROM versions WHERE alert = $1");
    Ok(query.bind(id).fetch_all(&alerts.db).await?)
}

/// The name of every block that any version of the alert has had.
pub(super) async fn block_names(alerts: &Alerts, id: &str) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "SELECT DISTINCT block->0->>'block' AS name FROM versions, json_array_elements(texts) AS block
         WHERE alert = $1 AND block->0->>'block' IS NOT NULL ORDER BY name",
    );
    Ok(query.bind(id).fetch_all(&alerts.db).await?)
}

/// Those of `ids` that belong to a stored alert.
pub(crate) async fn existing(alerts: &Alerts, ids: &[impl AsRef<str>]) -> Result<Vec<String>> {
    let query = sqlx::query_scalar("SELECT id FROM alerts WHERE id = ANY($1)");
    Ok(query.bind(Vec::from_iter(ids.iter().map(AsRef::as_ref))).fetch_all(&alerts.db).await?)
}

/// The SQL for the `Wording` of the row `v` of `versions`.
macro_rules! wording_sql {
    () => {
        "json_build_object('alert', alert, 'number', number, 'kind', kind,
             'drill', (SELECT drill FROM alerts WHERE id = alert),
             'accepted_at', accepted_at, 'started_at', started_at, 'expires_at', expires_at,
             'kept_until', (SELECT max(o.expires_at) FROM versions o
                            WHERE o.alert = v.alert AND o.started_at IS NOT NULL),
             'texts', v.texts, 'fields', fields, 'trace', trace,
             'version_key', CASE WHEN has_message_ids THEN v.key & 4294967295 END)"
    };
}
pub(super) use wording_sql;

pub(super) async fn wording(alerts: &Alerts, key: i64) -> Result<Arc<Wording>> {
    let query =
        sqlx::query_scalar(concat!("SELECT ", wording_sql!(), " FROM versions v WHERE key = $1"));
    let Json(wording) = query.bind(key).fetch_one(&alerts.db).await?;
    Ok(wording)
}

/// The callback through which lanes read versions.
pub(crate) fn read_live_versions<'a>(
    db: &'a mut PgConnection,
    keys: &'a [i64],
    with_wording: &'a [i64],
    with_setting: bool,
) -> BoxFuture<'a, sqlx::Result<Vec<LiveVersion>>> {
    // Hiding the parameters in subqueries lets Postgres keep its plan, which takes longer than the rest.
    let query = sqlx::query_as(concat!(
        "WITH newest AS MATERIALIZED (
             SELECT drill AS of_drill, kind <> 'cancel' AS warns, max(o.key) AS last_key,
                    max(started_at) AS last_start,
                    max(expires_at) FILTER (WHERE expires_at <= (SELECT $3) AND ended_at IS NULL) AS last_expiry
             FROM versions o JOIN alerts ON id = alert
             WHERE started_at IS NOT NULL AND expires_at > (
                 SELECT min(started_at) FROM versions WHERE key = ANY((SELECT $1)::bigint[]) AND number > 1)
             GROUP BY 1, 2)
         SELECT v.key, drill, extract(epoch FROM now() - started_at)::float8,
                CASE WHEN number = 1 THEN 0 ELSE (
                    SELECT coalesce(max(CASE
                        WHEN last_key > v.key OR last_start > started_at THEN 1 + warns::int
                        WHEN warns AND last_expiry > started_at THEN 1 END), 0)
                    FROM newest WHERE of_drill = drill) END,
                CASE WHEN v.key = ANY((SELECT $2)::bigint[]) THEN ",
        wording_sql!(),
        " END,
                CASE WHEN (SELECT $4) AND v.key = ANY((SELECT $2)::bigint[]) AND octet_length(content::text) < 1000000
                    THEN content END,
                CASE WHEN (SELECT $4) AND v.key = ANY((SELECT $2)::bigint[]) THEN (
                    SELECT json_agg(json_build_array(o.number, o.accepted_at) ORDER BY o.number)
                    FROM versions o
                    WHERE o.alert = v.alert AND o.number < v.number AND o.started_at IS NOT NULL) END
         FROM versions v JOIN alerts ON id = alert
         WHERE v.key = ANY((SELECT $1)::bigint[]) AND started_at IS NOT NULL AND expires_at > (SELECT $3)"
    ));
    type Row = (
        i64,
        bool,
        f64,
        Overtaken,
        Option<Json<Wording>>,
        Option<Json<Alert>>,
        Option<Json<Vec<(i64, DateTime<Utc>)>>>,
    );
    let live = |(key, drill, age_s, overtaken, wording, content, earlier): Row| {
        let wording = wording.map(|Json(mut wording)| {
            let blocks = content.into_iter().flat_map(|content| content.0.blocks);
            let (areas, earlier) =
                (blocks.map(|it| it.area).collect(), earlier.unwrap_or_default().0);
            wording.setting = Setting { areas, earlier };
            Arc::new(wording)
        });
        LiveVersion { key, drill, age_s, overtaken, wording }
    };
    let query = query.bind(keys).bind(with_wording).bind(Utc::now()).bind(with_setting);
    Box::pin(query.fetch(db).map_ok(live).try_collect())
}

/// A version that is about to be stored.
pub(super) struct NewVersion<'a> {
    pub job: &'a Job,
    /// The alert as JSON.
    pub content: &'a str,
    pub hazard: &'a Hazard,
    pub fields: Map<String, Value>,
    pub warnings: &'a [String],
    pub author: &'a str,
    pub accepted_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// If it waits for approval, how many it is for.
    pub held: Option<&'a Tally>,
}

impl NewVersion<'_> {
    /// Stores it, and returns its key. Unless it is held, it ends all versions before it.
    pub async fn insert(self, alerts: &Alerts, db: &mut PgConnection) -> sqlx::Result<i64> {
        let Job { alert, number, checked, .. } = self.job;
        let kind = match checked {
            None => Kind::Cancel,
            Some(_) if *number == 1 => Kind::Alert,
            Some(_) => Kind::Update,
        };
        if *number > 1 {
            end_before(db, alert, *number, self.held.is_some()).await?;
        }
        let (key, earlier): (i64, Vec<i64>) = sqlx::query_as(
            "INSERT INTO versions (alert, number, kind, content, hazard, texts, fields, warnings, plan,
                 author, accepted_at, expires_at, audience, planner, planner_until, started_at,
                 newcomers_only, brokers, receipts_from, trace, has_message_ids)
             VALUES ($1, $2, $3, $4::json, $5, $6::json, $7, $8, $9, $10, $11, $12, $13, $14,
                 clock_timestamp() + $15, CASE WHEN $14 IS NOT NULL THEN $11 END, false, $16, $17,
                 $18, true)
             RETURNING key, ARRAY(SELECT key FROM versions WHERE alert = $1)",
        )
        .bind(alert)
        .bind(number)
        .bind(kind)
        .bind(self.content)
        .bind(Json(self.hazard))
        .bind(Json(&self.job.texts))
        .bind(Json(self.fields))
        .bind(self.warnings)
        .bind(Json(&self.job.options))
        .bind(self.author)
        .bind(self.accepted_at)
        .bind(self.expires_at)
        .bind(Json(self.held.cloned().unwrap_or_default()))
        .bind(self.held.is_none().then_some(&*self.job.holder))
        .bind(TERM)
        .bind(checked.as_ref().map(|checked| &checked.brokers))
        .bind(alerts.lanes.outlets.with_receipts())
        .bind(Trace::current().map(Json))
        .fetch_one(&mut *db)
        .await?;
        let (rank, brokers) =
            checked.as_ref().map_or((Rank::ENDING, &[][..]), |it| (it.rank(), &it.brokers));
        runs::create(db, key, rank, brokers, &earlier).await?;
        Ok(key)
    }
}

/// Ends the versions before `number`, or of those only the held ones. Once this commits, their
/// `released` marks never move again.
pub(super) async fn end_before(
    db: &mut PgConnection,
    id: &str,
    number: i32,
    only_held: bool,
) -> sqlx::Result<()> {
    let ending = sqlx::query_scalar(
        "UPDATE versions SET ended_at = now(), cut_short = planner IS NOT NULL, planner = NULL
         WHERE alert = $1 AND number < $2 AND ended_at IS NULL AND (started_at IS NULL OR NOT $3)
         RETURNING key",
    );
    let ended: Vec<i64> = ending.bind(id).bind(number).bind(only_held).fetch_all(&mut *db).await?;
    runs::stop(db, &ended).await
}

pub(crate) async fn count_held(alerts: &Alerts) -> Result<i64> {
    let count = sqlx::query_scalar(
        "SELECT count(*) FROM versions JOIN alerts ON id = alert AND latest = number
         WHERE started_at IS NULL AND ended_at IS NULL AND expires_at > now()",
    );
    Ok(count.fetch_one(&alerts.db).await?)
}

/// Closes the runs of expired versions, and removes alerts whose records are no longer kept.
pub(crate) async fn prune(alerts: &Alerts) -> Result<()> {
    let expired = sqlx::query_scalar(
        "SELECT key FROM versions WHERE key = ANY($1) AND expires_at < now() - interval '1 minute'",
    );
    let open = runs::open_versions(&alerts.db).await?;
    let expired: Vec<i64> = expired.bind(open).fetch_all(&alerts.db).await?;
    runs::stop(&alerts.db, &expired).await?;

    let mut transaction = db::begin(&alerts.db).await?;
    let gone: Vec<String> = sqlx::query_scalar(
        "DELETE FROM alerts WHERE id IN (
             SELECT id FROM alerts JOIN versions ON alert = id AND number = latest
             WHERE expires_at < $1 AND NOT EXISTS (
                 SELECT FROM versions WHERE alert = id AND ended_at IS NULL AND expires_at >= $1)
             LIMIT 1000 FOR UPDATE OF alerts SKIP LOCKED)
         RETURNING id",
    )
    .bind(Utc::now() - alerts.config.keep.delta())
    .fetch_all(&mut *transaction)
    .await?;
    incidents::forget_alerts(&mut transaction, &gone).await?;
    transaction.commit().await?;

    let oldest =
        sqlx::query_scalar("SELECT min(accepted_at) FROM versions").fetch_one(&alerts.db).await?;
    outages::prune(&alerts.lanes, oldest).await?;
    super::receipts::help::prune(alerts).await
}
