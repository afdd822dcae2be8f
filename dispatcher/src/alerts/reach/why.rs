//! Why one person has not been reached.

use hailer_core::Key;
use serde::Serialize;
use utoipa::ToSchema;

use super::read::Reach;
use crate::alerts::Alerts;
use crate::registry::contacts::Barred;
use crate::registry::directory::Directory;

/// The first three may yet come right by themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[schema(as = UnreachedCause)]
pub(in crate::alerts) enum Cause {
    Pending,
    AwaitingReceipt,
    BrokerDown,
    NoReceipt,
    Failed,
    Unrouted,
    Refused,
    Missed,
    NoContact,
    OptedOut,
    OtherBroker,
    NotSent,
    PlaceUnknown,
    PlaceTooVague,
    Help,
}

impl Reach {
    /// The cause that matters most, and what each broker has done, in words.
    pub fn why_unreached(
        &self,
        alerts: &Alerts,
        directory: &Directory,
        key: Key,
    ) -> (Cause, String) {
        let outlets = &alerts.lanes.outlets;
        let own = directory
            .profile(key)
            .and_then(|it| it.broker)
            .map(|own| &*directory.brokers.all()[own.index()]);
        let mut names: Vec<&String> =
            self.brokers.iter().chain(self.coverage.brokers.keys()).collect();
        names.sort_by_key(|name| (outlets.failover.iter().position(|it| it == *name), *name));
        names.dedup();
        let barred = |name: &String| {
            let is_theirs = self.brokers.contains(name) && own.is_none_or(|own| own == name);
            let outlet = outlets.get(name).filter(|_| is_theirs)?;
            Some(match outlet.lane.bar(directory, key)? {
                Barred::OptedOut => (Cause::OptedOut, "they have opted out".into()),
                Barred::NoContact => {
                    let kind = outlet.config.needs_contact.as_deref().unwrap_or_default();
                    (Cause::NoContact, format!("they have no {kind} contact"))
                }
            })
        };
        let told = names.into_iter().filter_map(|name| {
            let tried = self.attempt(name, key.0).map(|(cause, words)| (cause, words.to_owned()));
            tried.or_else(|| barred(name)).map(|(cause, words)| (cause, format!("{name}: {words}")))
        });
        let (causes, words): (Vec<Cause>, Vec<String>) = told.unzip();
        let hope = causes.iter().min().filter(|cause| **cause <= Cause::BrokerDown);
        match (hope.or(causes.last()), own) {
            (Some(cause), _) => (*cause, words.join("; ")),
            (None, Some(own)) if !self.brokers.iter().any(|name| name == own) => {
                (Cause::OtherBroker, format!("their own broker, {own}, is not one of the alert's"))
            }
            (None, _) => (
                Cause::NotSent,
                "no broker could reach them when it was sent, but one can now".into(),
            ),
        }
    }

    fn attempt(&self, broker: &str, key: u32) -> Option<(Cause, &'static str)> {
        if self.next.get(broker).is_some_and(|next| next.contains(key)) {
            return Some((Cause::Pending, "it is tried next"));
        }
        let on = self.coverage.brokers.get(broker)?;
        let unsent = match () {
            () if self.version.is_over => (Cause::Missed, "it ended before the broker took it"),
            () if self.stalled.contains_key(broker) => {
                (Cause::BrokerDown, "the broker takes no messages")
            }
            () => (Cause::Pending, "it waits to be sent"),
        };
        let states = [
            (&on.unsent, unsent),
            (&on.awaiting, (Cause::AwaitingReceipt, "sent, and no receipt has come yet")),
            (&on.overdue, (Cause::NoReceipt, "sent, but no receipt came")),
            (&on.failed, (Cause::Failed, "the gateway reported that it failed")),
            (&on.refused, (Cause::Refused, "the broker refused it")),
            (&on.unrouted, (Cause::Unrouted, "nobody listens at their address")),
        ];
        states.into_iter().find(|(keys, _)| keys.contains(key)).map(|(_, state)| state)
    }
}
