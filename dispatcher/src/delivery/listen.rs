//! Hearing what arrives on the brokers, as a consumer would.

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, future};
use hailer_adapters::{Capabilities, Delivery, Subscription};
use hailer_core::SubscriberId;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Lanes, Outlet, Outlets, shape};
use crate::platform::access::{Caller, Right};
use crate::platform::http::Query;
use crate::platform::problem::{Problem, Result};

#[derive(Default, Deserialize, Serialize, IntoParams, clap::Args)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub(crate) struct Listening {
    /// Only what is for this subscriber
    #[param(value_type = Option<String>)]
    pub subscriber: Option<SubscriberId>,
    /// Only on this broker
    #[arg(long)]
    pub broker: Option<String>,
    /// Listen even where that takes the messages away from their real consumer, as on ActiveMQ
    #[arg(long)]
    pub take: bool,
}

/// Each event that arrives, with `broker` and `address` added. It returns once nothing that is sent
/// afterwards can be missed.
pub(crate) async fn listen(
    outlets: &Outlets,
    wanted: Listening,
) -> Result<BoxStream<'static, Result<Value>>> {
    let chosen = match &wanted.broker {
        Some(name) => vec![outlets.named("broker", name)?],
        None => outlets.iter().collect(),
    };
    let streams =
        future::try_join_all(chosen.into_iter().map(|outlet| on(outlet, &wanted))).await?;
    let events = stream::select_all(streams).filter(move |event| {
        let is_theirs = |(event, id): (&Value, &SubscriberId)| {
            match (event["data"]["recipients"].as_array(), event["recipient"].as_str()) {
                (Some(all), _) => all.iter().any(|one| one == id.as_str()),
                (None, Some(one)) => one == id.as_str(),
                // A batch in a shape of the operator's own.
                (None, None) => event["body"].as_str().is_some_and(|body| names(body, id.as_str())),
            }
        };
        future::ready(event.as_ref().ok().zip(wanted.subscriber.as_ref()).is_none_or(is_theirs))
    });
    Ok(events.boxed())
}

/// Whether `id` stands in `body` as a word of its own.
fn names(body: &str, id: &str) -> bool {
    let goes_on = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    body.match_indices(id).any(|(at, _)| {
        !body[..at].ends_with(goes_on) && !body[at + id.len()..].starts_with(goes_on)
    })
}

async fn on(outlet: &Outlet, wanted: &Listening) -> Result<BoxStream<'static, Result<Value>>> {
    let name = outlet.name.clone();
    if outlet.broker.capabilities().listeners_compete && !wanted.take {
        return Err(Problem::conflict(format!(
            "listening on `{name}` takes messages away from their real consumer. Choose another \
             `broker`, or ask for that with `take`"
        )));
    }
    let failed = |name: &str, error: hailer_adapters::Error| {
        Problem::new(StatusCode::BAD_GATEWAY, format!("cannot listen on `{name}`: {error}"))
    };
    let mut subscription = Subscription::new(outlet.destinations.clone());
    if let Some(id) = &wanted.subscriber {
        subscription = subscription.recipient(id.as_str());
    }
    let listener = outlet.with_timeout(outlet.broker.listen(&subscription)).await;
    let listener = listener.map_err(|error| failed(&name, error))?;
    let can = outlet.broker.capabilities().clone();
    let is_cloudevent = outlet.lane.shape.is_cloudevent();
    let events =
        stream::try_unfold((listener, name, can), move |(mut listener, name, can)| async move {
            loop {
                let delivery = listener.next().await.map_err(|error| failed(&name, error))?;
                // Others may share the address.
                let Some(mut event) = as_event(&delivery, &can, is_cloudevent) else { continue };
                event.insert("broker".into(), name.as_str().into());
                event.insert("address".into(), delivery.address.into());
                return Ok(Some((event.into(), (listener, name, can))));
            }
        });
    Ok(events.boxed())
}

/// A CloudEvent in either mode. Where the broker has another shape, any other message as it came.
fn as_event(
    delivery: &Delivery,
    broker: &Capabilities,
    is_cloudevent: bool,
) -> Option<Map<String, Value>> {
    let object = || serde_json::from_slice::<Map<_, _>>(&delivery.body).ok();
    let as_it_came = || {
        Map::from_iter([
            ("recipient".into(), delivery.recipient.clone().into()),
            ("content_type".into(), delivery.content_type.clone().into()),
            ("headers".into(), delivery.headers.iter().cloned().collect()),
            ("body".into(), String::from_utf8_lossy(&delivery.body).into()),
        ])
    };
    shape::read_binary(delivery, broker)
        .or_else(|| object().filter(|event| is_cloudevent || event.contains_key("specversion")))
        .or_else(|| (!is_cloudevent).then(as_it_came))
}

pub(crate) fn routes() -> OpenApiRouter<Lanes> {
    OpenApiRouter::new().routes(routes!(listen_on_brokers))
}

/// Hear what arrives on the brokers, an event to a line
#[utoipa::path(get, path = "/v1/listen", tag = "status", params(Listening),
    responses((status = 200, content_type = "application/x-ndjson", body = String)))]
async fn listen_on_brokers(
    State(lanes): State<Lanes>,
    caller: Caller,
    Query(wanted): Query<Listening>,
) -> Result<impl IntoResponse> {
    // Messages may hold contacts.
    caller.needs(Right::Manage)?;
    let lines = listen(&lanes.outlets, wanted)
        .await?
        .map(|event| Ok::<_, Problem>(format!("{}\n", event?)));
    let lines = lines.take_until(lanes.tasks.stopping.clone().cancelled_owned());
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], axum::body::Body::from_stream(lines)))
}
