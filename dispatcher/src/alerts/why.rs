//! Whether, when and why one subscriber was told.

use chrono::{DateTime, Utc};
use hailer_core::{AlertId, Distance, Key, Placed, Reach, Scope, SubscriberId, Tier, Verdict};
use serde::Serialize;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::Alerts;
use super::check::Checked;
use super::head::Head;
use super::records::{self, Line};
use super::routing::Router;
use super::texts::{MessageText, Texts};
use super::versions::{Kind, Version};
use crate::delivery::message_ids::MessageId;
use crate::delivery::receipts;
use crate::delivery::runs::{self, Found};
use crate::platform::access::{Caller, Right};
use crate::platform::problem::{Problem, Result};
use crate::registry::contacts::Barred;
use crate::registry::lookup;

#[derive(Serialize, ToSchema)]
pub(crate) struct Why {
    alert: String,
    subscriber: String,
    /// Whether a broker has confirmed any version for them.
    told: bool,
    /// Whether a receipt or a reply has come for any version.
    reached: bool,
    /// The answer in plain words.
    reason: String,
    /// That of the last notification.
    tier: Option<Tier>,
    /// As recorded; for someone who was left out, as they stand now. A viewer is not shown it.
    #[serde(skip_serializing_if = "Option::is_none")]
    distance_m: Option<f64>,
    /// One for each version and broker whose audience they are in.
    notifications: Vec<Notification>,
}

#[derive(Serialize, ToSchema)]
struct Notification {
    version: i32,
    kind: Kind,
    /// False if it told them that the alert had ended, or no longer applied to them.
    affected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<String>,
    broker: String,
    tier: Tier,
    language: Option<String>,
    /// `confirmed`, `unrouted`, `refused`, `skipped`, `pending` or `missed`.
    outcome: &'static str,
    /// What the gateway or the person has said of it: `delivered`, `failed`, `read`, `safe` or `help`.
    /// Those who may not see the unreached are shown the last two as `read`.
    receipts: Vec<&'static str>,
    /// When the broker's answer was recorded.
    at: Option<DateTime<Utc>>,
    /// Whether the message may have reached the broker.
    released: bool,
    /// The `id` of that message.
    #[schema(value_type = Option<String>)]
    message_id: Option<MessageId>,
    /// Null for someone who is told because they may have had an earlier version.
    placed: Option<Placed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    distance_m: Option<f64>,
}

pub(crate) async fn why(
    alerts: &Alerts,
    caller: &Caller,
    id: &AlertId,
    subscriber: &SubscriberId,
) -> Result<Why> {
    caller.needs_or_is(Right::Watch, subscriber.as_str())?;
    let head = Head::read(alerts, id).await?.ok_or_else(|| Problem::unknown("alert", id))?;
    let judged = head.sent().unwrap_or(head.last()).clone();
    let addressee = lookup::by_id(&alerts.db, subscriber).await?;
    let (key, broker) = (addressee.key(), addressee.broker);
    let member_of = alerts.registry.mirror.read().population.scopes(key).to_vec();
    let sees_distance = caller.is(subscriber.as_str())
        || caller.may(Right::Send)
            && crate::registry::scopes::territory(&alerts.registry, caller)?.admits(&member_of);

    let sees_replies =
        caller.is(subscriber.as_str()) || sees_distance && caller.needs_to_see_unreached().is_ok();

    let mut notifications = notifications(alerts, id, subscriber, key).await?;
    // Someone whom the alert followed into the high tier is in two tiers of one version.
    let best = notifications.iter().max_by_key(|one| {
        // A message that a later version has stopped is not their last, if they had any other.
        let stands = one.released || one.version >= judged.number;
        (stands, one.version, one.outcome == "confirmed", std::cmp::Reverse(one.tier))
    });
    let tier = best.map(|best| best.tier);
    let (mut reason, distance_m) = match best {
        Some(best) if best.placed.is_some() => (best.in_words(), best.distance_m),
        // Nothing is recorded of where those are who are told only because they had it before.
        Some(best) => (best.in_words(), why_not(alerts, judged, key, broker).await?.1),
        None => why_not(alerts, judged, key, broker).await?,
    };
    for outlet in alerts.lanes.outlets.iter().filter(|_| sees_replies && tier.is_some()) {
        match outlet.lane.bar(&alerts.registry.mirror.read().directory, key) {
            Some(Barred::OptedOut) => {
                reason += &format!(" They have opted out of `{}`.", outlet.name)
            }
            Some(Barred::NoContact) => {
                reason += &format!(" They lack the contact that `{}` needs.", outlet.name)
            }
            None => {}
        }
    }
    for notification in &mut notifications {
        notification.distance_m.take_if(|_| !sees_distance);
        let replies = notification.receipts.iter_mut().filter(|it| ["safe", "help"].contains(it));
        replies.filter(|_| !sees_replies).for_each(|reply| *reply = "read");
        notification.receipts.dedup();
    }
    Ok(Why {
        alert: id.to_string(),
        subscriber: subscriber.to_string(),
        told: notifications.iter().any(|one| one.outcome == "confirmed"),
        reached: notifications.iter().flat_map(|one| &one.receipts).any(|it| *it != "failed"),
        reason,
        tier,
        distance_m: distance_m.filter(|_| sees_distance),
        notifications,
    })
}

async fn notifications(
    alerts: &Alerts,
    id: &AlertId,
    subscriber: &SubscriberId,
    key: Key,
) -> Result<Vec<Notification>> {
    let (mut found, all) = (Vec::new(), records::runs_of(alerts, id.as_str()).await?);
    let versions: Vec<i64> = all.iter().map(|run| run.run.version).collect();
    let receipts =
        receipts::of_versions(&alerts.lanes, &mut *alerts.db.acquire().await?, &versions).await?;
    for run in all {
        for Found { position, recipient } in runs::find(&alerts.db, run.run.key, key).await? {
            let wording = sqlx::query_scalar("SELECT texts FROM versions WHERE key = $1");
            let wording: Json<Texts> = wording.bind(run.run.version).fetch_one(&alerts.db).await?;
            let text = wording.get(recipient.text);
            let record = run.records(alerts).await?(position);
            let line =
                Line { position, text: recipient.text, subscriber: Some(subscriber.as_str()) };
            found.push(Notification {
                message_id: run.message_ids(alerts).await?(&line, &record),
                version: run.number,
                kind: if text.is_some_and(MessageText::is_cancel) {
                    Kind::Cancel
                } else {
                    run.kind
                },
                affected: run.kind != Kind::Cancel && text.is_some_and(MessageText::is_warning),
                block: text.and_then(|text| text.block.clone()),
                broker: run.run.broker.clone(),
                tier: run.run.kind.tier,
                language: text.map(|text| text.language.clone()),
                outcome: record.outcome,
                receipts: receipts[&run.run.version].of_message(
                    &run.run.broker,
                    run.run.kind.round,
                    key,
                ),
                at: record.at,
                released: record.released,
                placed: recipient.reason.placed(),
                distance_m: recipient.reason.distance_m().map(f64::from),
            });
        }
    }
    Ok(found)
}

impl Notification {
    fn in_words(&self) -> String {
        let Self { version, broker, tier, .. } = self;
        let how = match self.placed {
            Some(placed) => placed_in_words(placed),
            None if self.affected || self.kind == Kind::Cancel => {
                "they may have had an earlier version"
            }
            None => "they may have had an earlier version, and it no longer applies to them",
        };
        let what = match (self.outcome, self.released) {
            _ if self.receipts.iter().any(|it| *it != "failed") => {
                "took it, and a receipt or reply has come"
            }
            _ if !self.receipts.is_empty() => "took it, but its gateway reported that it failed",
            ("confirmed", _) => "confirmed it",
            ("skipped", _) => "was not handed it, as they had opted out or answered by then",
            ("unrouted", _) => "said that nobody listens at their address",
            ("refused", _) => "refused it",
            ("pending", true) => "has yet to confirm it",
            ("pending", false) => "has not been handed it yet",
            (_, true) => "had not confirmed it when that version ended",
            (_, false) => "had not been handed it when that version ended",
        };
        format!("In the {tier} tier of version {version}: {how}. The broker `{broker}` {what}.")
    }
}

fn placed_in_words(placed: Placed) -> &'static str {
    match placed {
        Placed::Home => "placed by their home",
        Placed::PostalCode => "placed by their postal code",
        Placed::FreshPosition => "placed by a fresh position",
        Placed::LastPosition => "placed by their last position",
        Placed::SeenInside => "last seen inside the area",
        Placed::Watched => "placed by a place that they watch",
        _ => "they have no known place",
    }
}

/// Nothing is recorded about those left out, so this judges them as they stand now.
async fn why_not(
    alerts: &Alerts,
    judged: Version,
    key: Key,
    own_broker: Option<String>,
) -> Result<(String, Option<f64>)> {
    let (is_held, is_cancelled) = (judged.started_at.is_none(), judged.kind == Kind::Cancel);
    let checked = Checked::new(alerts, judged.content.0, Some(judged.hazard.0)).await?;
    let query = checked.query(Utc::now());
    let population = alerts.registry.mirror.read().population.clone();
    let is_unreachable = {
        let directory = &alerts.registry.mirror.read().directory;
        let mut router = Router::new(&checked.outlets, &checked.brokers, directory);
        directory.profile(key).is_some_and(|profile| router.route(profile).all().next().is_none())
    };
    let (cause, distance_m) = match population.explain(key, &query) {
        Verdict::BeyondReach { distance_m, placed, .. } => {
            let place = match query.reach() {
                Reach::Within(reach) if reach == Distance::ZERO => "outside its area".into(),
                reach => format!("beyond its reach of {reach}"),
            };
            (format!("{}, they are {place}", placed_in_words(placed)), Some(distance_m))
        }
        Verdict::Told { member, .. } => {
            let cause = match own_broker.filter(|own| !checked.brokers.contains(own)) {
                Some(own) => format!("they are unreachable, as it does not go through `{own}`"),
                None if is_unreachable => {
                    "they are unreachable, as they have opted out or lack the contact that its brokers need".into()
                }
                None if is_held => "it is held for approval".into(),
                None if is_cancelled => {
                    "it was cancelled first, or they registered or moved after it was sent".into()
                }
                None if checked.hazard.follow => {
                    "it follows people, but has not caught up with them".into()
                }
                None => {
                    "they registered, moved or subscribed after its audience was worked out".into()
                }
            };
            (cause, Some(member.distance_m).filter(|metres| metres.is_finite()))
        }
        Verdict::Excepted { member } => {
            ("it has been ended where they are".into(), Some(member.distance_m))
        }
        Verdict::OutOfScope => {
            let scopes: Vec<_> = checked.alert.scopes.iter().map(Scope::as_str).collect();
            (
                format!("it is limited to {}, and does not reach their scopes", scopes.join(", ")),
                None,
            )
        }
        Verdict::NotSubscribed => {
            let topic = &checked.hazard.topic;
            (
                format!(
                    "none of their subscriptions matches its topic, {topic}, and its attributes"
                ),
                None,
            )
        }
        Verdict::BelowLowestTier { tier, member } => {
            let cause = format!("they are in the {tier} tier, and subscribe only to nearer ones");
            (cause, Some(member.distance_m).filter(|metres| metres.is_finite()))
        }
        _ => ("they have no known place, and it is not for those without one".into(), None),
    };
    Ok((format!("Not told: {cause}."), distance_m.map(f64::round)))
}
