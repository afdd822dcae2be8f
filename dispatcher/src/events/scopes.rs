//! Limiting events to the members of scopes.
//!
//! An event gets its scopes as it enters the log. Who is a member is asked when it is forwarded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::ensure;
use hailer_core::rules::Event;
use hailer_core::{Scope, Scopes, Topic};
use serde::Deserialize;

use super::Events;
use crate::platform::db;
use crate::platform::problem::Result;
use crate::registry::scopes::MAX_SCOPES;

/// `[events.scopes]`: the scopes that each topic, with all below it, is limited to.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct TopicScopes(Arc<BTreeMap<Topic, Vec<Scope>>>);

impl TopicScopes {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        for (topic, scopes) in self.0.iter() {
            let is_sound = (1..=MAX_SCOPES).contains(&scopes.len());
            ensure!(is_sound, "events.scopes.{topic}: name 1 to {MAX_SCOPES} scopes");
        }
        Ok(())
    }

    /// The limits on any event of this topic or below it.
    pub(super) fn touching(&self, topic: &Topic) -> impl Iterator<Item = &Vec<Scope>> {
        let all = self.0.iter().filter(|(branch, _)| branch.covers(topic) || topic.covers(branch));
        all.map(|(_, scopes)| scopes)
    }

    /// Every branch above the event adds its limit, so that nothing below can lift one.
    pub(super) fn apply(&self, event: &mut Event) {
        for (_, scopes) in self.0.iter().filter(|(branch, _)| branch.covers(&event.topic)) {
            if !event.inherited_scopes.contains(scopes) {
                event.inherited_scopes.push(scopes.clone());
            }
        }
    }
}

/// The scopes and their edges, with every change that has been committed.
pub(super) async fn current(events: &Events) -> Result<Arc<Scopes>> {
    db::with_timeout(events.mirror.catch_up()).await?;
    Ok(events.mirror.read().scopes.clone())
}

/// Scopes are in the database, so a misspelt one cannot stop the start. It has no members.
pub(super) fn warn_of_unknown(events: &Events) {
    let of_topics = events.setup.settings.scopes.0.values().flatten();
    let of_rules = events.setup.rules.iter().flat_map(|rule| rule.action.emitted_scopes());
    let known = events.mirror.read().scopes.clone();
    for scope in BTreeSet::from_iter(of_topics.chain(of_rules)) {
        if let Err(cause) = known.check(scope) {
            tracing::warn!("events are limited to a scope that nobody can be in yet: {cause}");
        }
    }
}
