//! How long each stage of a response took, over a period.

use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use hailer_formats::table::guard;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Incidents, territory};
use crate::platform::access::{Caller, Right};
use crate::platform::http::{Json, Query};
use crate::platform::metrics::Labels;
use crate::platform::problem::{Problem, Result};

const DEFAULT_PERIOD: TimeDelta = TimeDelta::days(30);
const METRICS_PERIOD: TimeDelta = TimeDelta::hours(24);

pub(super) fn routes() -> OpenApiRouter<Incidents> {
    OpenApiRouter::new().routes(routes!(report_responses))
}

/// One stage's times in one group.
#[derive(Serialize, ToSchema, sqlx::FromRow)]
#[schema(as = ResponseFigures)]
struct Figures {
    /// `all`, `priority`, `service` or `unit`.
    by: String,
    /// The priority, service or unit. Empty for `all`.
    group: String,
    /// `dispatch`, `answer`, `travel`, `response`, `scene`, `transport` or `handover`.
    stage: String,
    count: i64,
    median_s: f64,
    p90_s: f64,
}

#[derive(Serialize, ToSchema)]
struct ResponseReport {
    from: DateTime<Utc>,
    to: DateTime<Utc>,
    /// The live incidents that were received in the period.
    incidents: i64,
    /// Those of them at which no unit has reported arriving. They have no `response`.
    without_arrival: i64,
    figures: Vec<Figures>,
    warnings: Vec<String>,
}

/// The live incidents that were received from `$1` until `$2`, without the neighbours' calls. The
/// bounds on `opened_at` follow from those on `received_at`, and are for its index.
macro_rules! calls {
    () => {
        "WITH calls AS MATERIALIZED (
             SELECT key, details ->> 'priority' AS priority, received_at
             FROM incidents, coalesce((details ->> 'received_at')::timestamptz, opened_at) AS received_at
             WHERE NOT drill AND received_at >= $1 AND received_at < $2
                 AND NOT EXISTS (SELECT FROM lent_incidents WHERE incident = incidents.key)
                 AND opened_at BETWEEN $1 - interval '1 minute' AND $2 + interval '8 days')"
    };
}

/// `dispatch` and `response` count once for each service of a call, for its first unit. A stage
/// whose start was only implied, or that ends before it starts, has no time. Nor has the
/// `dispatch` of a unit that was sent before the call was entered.
async fn figures(
    incidents: &Incidents,
    from: DateTime<Utc>,
    to: DateTime<Utc>,
) -> Result<Vec<Figures>> {
    let query = sqlx::query_as(concat!(
        calls!(),
        ", jobs AS (
             SELECT a.*, priority, received_at,
                 nullif(accepted_at, coalesce(arrived_at, 'infinity')) AS left_at,
                 CASE WHEN state = 'cleared' THEN ended_at END AS cleared_at,
                 row_number() OVER (PARTITION BY incident, service ORDER BY least(first_offered_at, offered_at), number) = 1 AS is_first_offered,
                 row_number() OVER (PARTITION BY incident, service ORDER BY arrived_at, number) = 1 AS is_first_there
             FROM calls JOIN assignments a ON a.incident = calls.key),
         times AS (
             SELECT priority, service, unit || coalesce(' (' || agency || ')', '') AS unit, n, stage,
                 date_part('epoch', took) AS seconds
             FROM jobs, LATERAL (VALUES
                 (1, 'dispatch', CASE WHEN is_first_offered AND accepted_at < offered_at IS NOT TRUE
                                      THEN least(first_offered_at, offered_at) - received_at END),
                 (2, 'answer', left_at - offered_at),
                 (3, 'travel', arrived_at - left_at),
                 (4, 'response', CASE WHEN is_first_there THEN arrived_at - received_at END),
                 (5, 'scene', CASE WHEN transport_at IS NULL AND destination_at IS NULL THEN cleared_at
                                   ELSE transport_at END - arrived_at),
                 (6, 'transport', destination_at - transport_at),
                 (7, 'handover', cleared_at - destination_at)) AS stages (n, stage, took)
             WHERE took >= '0 s')
         SELECT CASE GROUPING(priority, service, unit)
                    WHEN 3 THEN 'priority' WHEN 5 THEN 'service' WHEN 6 THEN 'unit' ELSE 'all' END AS by,
             coalesce(priority, service, unit, '') AS group, stage, count(*),
             round((percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds))::numeric, 3)::float8 AS median_s,
             round((percentile_cont(0.9) WITHIN GROUP (ORDER BY seconds))::numeric, 3)::float8 AS p90_s
         FROM times GROUP BY n, stage, GROUPING SETS ((), priority, service, unit) ORDER BY 1, 2, n"
    ));
    Ok(query.bind(from).bind(to).fetch_all(&incidents.db).await?)
}

pub(crate) type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;

/// Sets `gauges` to the figures of the last day, except those by unit.
pub(crate) async fn measure(incidents: &Incidents, gauges: &Gauges) -> Result<()> {
    let now = Utc::now();
    let figures = figures(incidents, now - METRICS_PERIOD, now).await?;
    gauges.clear();
    for one in figures.into_iter().filter(|one| one.by != "unit") {
        // A service's name is anyone's text, and the encoder escapes nothing.
        let group = one.group.replace(['"', '\\', '\n'], "_");
        for (quantile, seconds) in [("0.5", one.median_s), ("0.9", one.p90_s)] {
            let labels = vec![
                ("by", one.by.clone()),
                ("group", group.clone()),
                ("stage", one.stage.clone()),
                ("quantile", quantile.into()),
            ];
            gauges.get_or_create(&labels).set(seconds);
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Period {
    /// An RFC 3339 time, or a date for its start in UTC. By default 30 days before `to`.
    from: Option<String>,
    /// The same, and not included. By default now.
    to: Option<String>,
    /// By default JSON, unless `Accept` is `text/csv`.
    #[param(inline)]
    format: Option<Format>,
}

fn time(field: &str, text: Option<&str>) -> Result<Option<DateTime<Utc>>> {
    let read = |text: &str| {
        let day = || {
            NaiveDate::parse_from_str(text, "%Y-%m-%d")
                .ok()
                .map(|day| day.and_time(NaiveTime::MIN).and_utc())
        };
        let time = DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc()).or_else(day);
        time.filter(|time| (0..100_000_000_000).contains(&time.timestamp())).ok_or_else(|| {
            Problem::invalid(field, "write a date or a time since 1970, such as 2027-04-01 or 2027-04-01T00:00:00-07:00, with %2B for a +")
        })
    };
    text.filter(|text| !text.is_empty()).map(read).transpose()
}

/// Report the median and 90th percentile of each stage of a response, by priority, service and unit
#[utoipa::path(get, path = "/v1/reports/responses", tag = "incidents", params(Period),
    responses((status = 200, content((ResponseReport = "application/json"), (String = "text/csv")))))]
async fn report_responses(
    State(incidents): State<Incidents>,
    caller: Caller,
    headers: HeaderMap,
    Query(period): Query<Period>,
) -> Result<Response> {
    caller.needs(Right::Watch)?;
    let now = Utc::now();
    let to = time("to", period.to.as_deref())?.unwrap_or(now);
    let from = time("from", period.from.as_deref())?.unwrap_or(to - DEFAULT_PERIOD);
    if from >= to {
        return Err(Problem::invalid("from", "must be before `to`, which is not included"));
    }
    let mut figures = figures(&incidents, from, to).await?;
    let units = figures.iter().filter(|one| one.by == "unit").map(|one| one.group.as_str());
    let hidden = territory::outside(&incidents, &caller, units.collect()).await?;
    figures.retain(|one| one.by != "unit" || !hidden.contains(&one.group));

    let accepts_csv =
        headers.get(header::ACCEPT).is_some_and(|it| it.as_bytes().starts_with(b"text/csv"));
    if period.format.map_or(accepts_csv, |format| format == Format::Csv) {
        let csv = as_csv(&figures).map_err(Problem::internal)?;
        return Ok(([(header::CONTENT_TYPE, "text/csv; charset=utf-8")], csv).into_response());
    }
    let counts = sqlx::query_as(concat!(
        calls!(),
        " SELECT count(*), count(*) FILTER (WHERE NOT EXISTS (
              SELECT FROM assignments WHERE incident = calls.key AND arrived_at IS NOT NULL)) FROM calls"
    ));
    let (count, without_arrival) = counts.bind(from).bind(to).fetch_one(&incidents.db).await?;
    let keep = incidents.keep;
    let warnings = Vec::from_iter((from < now - keep.delta()).then(|| {
        format!("incidents that closed over {keep} ago have been removed, as `alerts.keep` says, and are not counted")
    }));
    Ok(Json(ResponseReport { from, to, incidents: count, without_arrival, figures, warnings })
        .into_response())
}

fn as_csv(figures: &[Figures]) -> std::io::Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(["by", "group", "stage", "count", "median_s", "p90_s"])?;
    for one in figures {
        csv.serialize((
            &one.by,
            guard(&one.group),
            &one.stage,
            one.count,
            one.median_s,
            one.p90_s,
        ))?;
    }
    csv.into_inner().map_err(|error| error.into_error())
}
