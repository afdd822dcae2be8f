//! Alerts as CAP 1.2, and the Atom feed that lists them for other agencies.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use chrono::Utc;
use hailer_core::AlertId;
use hailer_formats::alert::Alert;
use hailer_formats::cap::{self, EndReason, Ending, Outgoing, Reference};
use hailer_formats::feeds::{Listed, write_atom};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::CapIntake;
use super::{areas, fingerprint, own_sender};
use crate::alerts::CancelReason;
use crate::alerts::published::{self, Published};
use crate::alerts::versions::{self, Kind};
use crate::delivery::shape::cap::identifier;
use crate::platform::access::{Caller, Right};
use crate::platform::http::{Path, Query};
use crate::platform::problem::{Problem, Result};

pub(crate) fn routes() -> OpenApiRouter<CapIntake> {
    OpenApiRouter::new()
        .routes(routes!(show_alert_as_cap))
        .routes(routes!(show_feed))
        .routes(routes!(show_public_alert))
        .routes(routes!(show_public_feed))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Which {
    /// By default, the latest that is not held.
    version: Option<i32>,
}

/// Show an alert as CAP 1.2
#[utoipa::path(get, path = "/v1/alerts/{id}/cap", tag = "cap", params(("id" = String, Path), Which),
    responses((status = 200, body = String, content_type = "application/cap+xml")))]
async fn show_alert_as_cap(
    State(cap): State<CapIntake>,
    caller: Caller,
    Path(id): Path<AlertId>,
    Query(which): Query<Which>,
) -> Result<Response> {
    caller.needs(Right::Watch)?;
    document(&cap, id.as_str(), which.version).await
}

/// List this agency's live alerts as Atom
#[utoipa::path(get, path = "/v1/feed.atom", tag = "cap",
    responses((status = 200, body = String, content_type = "application/atom+xml")))]
async fn show_feed(
    State(cap): State<CapIntake>,
    caller: Caller,
    headers: HeaderMap,
) -> Result<Response> {
    caller.needs(Right::Watch)?;
    feed(&cap, &headers).await
}

/// Show an alert that the public feed lists, with no token
#[utoipa::path(get, path = "/public/alerts/{id}/cap", tag = "cap",
    params(("id" = String, Path), Which),
    responses((status = 200, body = String, content_type = "application/cap+xml")))]
async fn show_public_alert(
    State(cap): State<CapIntake>,
    Path(id): Path<AlertId>,
    Query(which): Query<Which>,
) -> Result<Response> {
    check_public(&cap)?;
    let listed = published::in_force(&cap.alerts, Some(id.as_str())).await?;
    let latest = listed.first().ok_or_else(|| Problem::unknown("alert", &id))?.number;
    document(&cap, id.as_str(), Some(which.version.unwrap_or(latest).min(latest))).await
}

/// List this agency's live alerts as Atom, with no token, if `cap.public_feed` is on
#[utoipa::path(get, path = "/public/feed.atom", tag = "cap",
    responses((status = 200, body = String, content_type = "application/atom+xml")))]
async fn show_public_feed(State(cap): State<CapIntake>, headers: HeaderMap) -> Result<Response> {
    check_public(&cap)?;
    feed(&cap, &headers).await
}

fn check_public(cap: &CapIntake) -> Result<()> {
    let off =
        || Problem::new(StatusCode::NOT_FOUND, "there is no public feed: cap.public_feed is off");
    cap.config.public_feed.then_some(()).ok_or_else(off)
}

async fn document(cap: &CapIntake, id: &str, number: Option<i32>) -> Result<Response> {
    let (version, earlier) = published::version(&cap.alerts, id, number).await?;

    let sender = own_sender(cap);
    let sent = version.started_at.unwrap_or_else(Utc::now);
    let mut head = Outgoing::new(&sender, &identifier(id, version.number.into()), sent);
    let reference =
        |(number, sent)| Reference::new(&sender, &identifier(id, i32::into(number)), Some(sent));
    head.references = earlier.into_iter().map(reference).collect();
    head.draft = version.started_at.is_none();
    let reason = published::cancel_reason(&version).map(|reason| match reason {
        CancelReason::AllClear => EndReason::AllClear,
        CancelReason::Error => EndReason::Error,
        CancelReason::Replaced => EndReason::Replaced,
        CancelReason::Ended => EndReason::Ended,
    });
    if version.kind == Kind::Cancel {
        (head.kind, head.reason) = (cap::Kind::Cancel, reason);
        head.note = version.texts.get(0).map(|text| text.headline.clone());
    } else if !head.references.is_empty() {
        head.kind = cap::Kind::Update;
        if let Some(reason) = reason
            && let Some(before) = versions::last_sent(&cap.alerts, id, version.number).await?
        {
            head.endings = ended_parts(&before.content, &version.content, reason);
        }
    }
    let mut alert = version.content.0;
    alert.expires = Some(version.expires_at);
    alert.reach = alert.reach.or(version.hazard.reach);
    let xml = tokio::task::spawn_blocking(move || cap::write(&alert, &head)).await?;
    Ok(([(header::CONTENT_TYPE, "application/cap+xml; charset=utf-8")], xml).into_response())
}

/// What a partial cancel has taken from an alert: the areas that it named, and the blocks.
fn ended_parts(before: &Alert, after: &Alert, reason: EndReason) -> Vec<Ending> {
    let named = after.except.iter().filter(|area| !before.except.contains(area));
    let accounted_for =
        areas::union(after.blocks.iter().map(|block| &block.area).chain(&after.except));
    let blocks = areas::without(&areas::of_blocks(&before.blocks), &accounted_for);
    let all = named.cloned().chain([blocks]).filter(|area| !area.is_empty());
    all.map(|area| Ending::new(reason, area)).collect()
}

/// Its links are relative, so that they hold behind any proxy and under either path.
async fn feed(cap: &CapIntake, request: &HeaderMap) -> Result<Response> {
    let urn = format!("urn{}", cap.source.replace('/', ":"));
    let listed = |entry: Published| {
        let id = utf8_percent_encode(&entry.alert, NON_ALPHANUMERIC);
        let url = format!("alerts/{id}/cap?version={}", entry.number);
        Listed::new(format!("{urn}:{id}:{}", entry.number), entry.headline, entry.started_at, url)
    };
    let entries: Vec<_> =
        published::in_force(&cap.alerts, None).await?.into_iter().map(listed).collect();
    let sender = own_sender(cap);
    let updated = entries.first().map(|newest| newest.updated).unwrap_or_default();
    let feed = Listed::new(urn, format!("Alerts from {sender}"), updated, "feed.atom".into());
    let atom = write_atom(&feed, &sender, &entries);

    let tag = format!("\"{:016x}\"", fingerprint(&atom));
    let known = request.get(header::IF_NONE_MATCH).and_then(|value| value.to_str().ok());
    let is_known = known.is_some_and(|known| known.contains(&tag));
    let caching = [(header::ETAG, tag), (header::CACHE_CONTROL, "no-cache".into())];
    Ok(match is_known {
        true => (StatusCode::NOT_MODIFIED, caching).into_response(),
        false => {
            let content_type = [(header::CONTENT_TYPE, "application/atom+xml; charset=utf-8")];
            (caching, content_type, atom).into_response()
        }
    })
}
