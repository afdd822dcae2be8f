//! The lists of people to go to: those who have not been reached, and those who have asked for help.

use std::collections::{BTreeMap, HashMap};

use chrono::Utc;
use hailer_core::{AlertId, Key, Member, Placed, Point, Population, Query, Tier, Verdict};
use roaring::RoaringBitmap;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::coverage::Coverage;
use super::read::Reach;
use super::why::Cause;
use crate::alerts::audience::MAX_SLICE;
use crate::alerts::check::Checked;
use crate::alerts::head::Head;
use crate::alerts::versions::{self, Kind};
use crate::alerts::{Alerts, authority};
use crate::delivery::sets::union;
use crate::platform::access::Caller;
use crate::platform::problem::{Problem, Result};
use crate::registry::{lookup, scopes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::alerts) enum Who {
    Unreached,
    AskedForHelp,
}

/// One line of a list.
#[derive(Serialize, ToSchema)]
#[schema(as = ListedSubscriber)]
pub(in crate::alerts) struct Listed {
    #[serde(skip)]
    pub place_in_list: Place,
    pub id: String,
    /// What each broker has done, in words.
    pub why: String,
    pub cause: Cause,
    /// Null for someone who is not in the audience.
    #[schema(required)]
    pub tier: Option<Tier>,
    #[schema(required)]
    pub block: Option<String>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub details: Map<String, Value>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub contact: Map<String, Value>,
    #[schema(required)]
    pub home: Option<Point>,
    #[schema(required)]
    pub postal_code: Option<String>,
    #[schema(required)]
    pub language: Option<String>,
    /// Which of their places puts them in the alert now. If it is a position, they may not be at home.
    #[schema(required)]
    pub placed: Option<Placed>,
}

/// A group of [`List`] and a key. It stays where it is while others leave the list.
pub(in crate::alerts) type Place = (usize, u32);

/// Those who may be in danger, and whom a version did not tell so. They have a tier if they have come
/// into its area or into a more severe block since, and none if their place is too vague to judge.
type LeftOut = HashMap<u32, (Option<Tier>, Member)>;

pub(in crate::alerts) struct List {
    who: Who,
    reach: Reach,
    query: Query,
    /// The three tiers, and then those who are in none.
    groups: [RoaringBitmap; 4],
    left_out: LeftOut,
    /// By a member's block.
    block_names: Vec<Option<String>>,
}

impl List {
    /// Of the last version that was sent. The caller audits the look.
    pub async fn read(
        alerts: &Alerts,
        caller: &Caller,
        id: &AlertId,
        who: Who,
        block: Option<&str>,
    ) -> Result<Self> {
        caller.needs_to_see_unreached()?;
        let head = Head::read(alerts, id).await?.ok_or_else(|| Problem::unknown("alert", id))?;
        caller.needs_to_send(head.is_drill())?;
        authority::check(alerts, caller, id.as_str()).await?;
        if let Some(block) = block {
            let names = versions::block_names(alerts, id.as_str()).await?;
            if !names.iter().any(|name| name == block) {
                let known = if names.is_empty() {
                    "none has a name".into()
                } else {
                    format!("there are: {}", names.join(", "))
                };
                return Err(Problem::invalid(
                    "block",
                    format!("no block is called `{block}`; {known}"),
                ));
            }
        }
        let reach = Reach::of_whole_audience(alerts, id.as_str()).await?;
        let sent = versions::numbered(alerts, id.as_str(), reach.version.number).await?;
        let checked = Checked::new(alerts, sent.content.0, Some(sent.hazard.0)).await?;
        let population = alerts.registry.mirror.read().population.clone();
        let (territory, block) =
            (scopes::territory(&alerts.registry, caller)?, block.map(String::from));
        let is_limited = !caller.scopes.is_empty();

        let listing = move || {
            let (query, coverage) = (checked.query(Utc::now()), &reach.coverage);
            let block_names = Vec::from_iter(
                checked.located.iter().map(|at| checked.alert.blocks[*at].name.clone()),
            );
            let mut left_out = match who == Who::Unreached && sent.kind != Kind::Cancel {
                true => left_out(&population, (&checked, &query), &reach),
                false => HashMap::new(),
            };
            let mut people =
                if who == Who::Unreached { &reach.unreached } else { &reach.help }.clone();
            people -= RoaringBitmap::from_iter(left_out.keys());
            if let Some(block) = &block {
                people &= coverage.by_block.get(block).unwrap_or(&RoaringBitmap::new());
                left_out.retain(|_, (_, member)| block_of(member, &block_names) == Some(block));
            }
            let [high, medium, low] =
                coverage.by_tier.each_ref().map(|tier| &people & tier & &reach.audience);
            let mut groups = [high, medium, low, people - &reach.audience];
            for (key, (tier, _)) in &left_out {
                groups[tier.map_or(Tier::ALL.len(), Tier::index)].insert(*key);
            }
            for group in groups.iter_mut().filter(|_| is_limited) {
                group.retain(|key| territory.admits(population.scopes(Key(key))));
            }
            Self { who, reach, query, groups, left_out, block_names }
        };
        Ok(tokio::task::spawn_blocking(listing).await?)
    }

    pub fn version(&self) -> i32 {
        self.reach.version.number
    }

    pub fn len(&self) -> u64 {
        self.groups.iter().map(RoaringBitmap::len).sum()
    }

    /// Up to `limit` lines that come `after` a place, the nearest tier first.
    pub async fn page(
        &self,
        alerts: &Alerts,
        mut after: Option<Place>,
        limit: usize,
    ) -> Result<Vec<Listed>> {
        let mut lines = Vec::new();
        // Someone who has just been deleted leaves a gap to fill.
        while lines.len() < limit {
            let groups = self.groups.iter().enumerate().skip(after.map_or(0, |(group, _)| group));
            let places = groups.flat_map(|(group, keys)| {
                let first = after
                    .filter(|after| after.0 == group)
                    .map_or(0, |(_, key)| key.saturating_add(1));
                keys.range(first..).map(move |key| (group, key))
            });
            let places: Vec<Place> = places.take(limit - lines.len()).collect();
            let Some(last) = places.last() else { break };
            after = Some(*last);
            let keys: Vec<i32> = places.iter().map(|(_, key)| key.cast_signed()).collect();
            let mut particulars = lookup::particulars(&alerts.db, &keys).await?;
            let population = alerts.registry.mirror.read().population.clone();
            let blocks = self.blocks_of(&places);
            for place @ (group, key) in places {
                let Some(known) = particulars.remove(&key.cast_signed()) else { continue };
                let lookup::Particulars { id, details, contact, home, postal_code, language } =
                    known;
                let (cause, why) = self.why(alerts, key);
                let outside = self.left_out.get(&key).map(|(_, member)| member);
                let block =
                    outside.map_or(blocks.get(&key).copied(), |it| block_of(it, &self.block_names));
                let placed = match population.explain(Key(key), &self.query) {
                    Verdict::Told { member, .. } => Some(member.placed),
                    _ => outside.map(|member| member.placed),
                };
                let (tier, block) = (Tier::ALL.get(group).copied(), block.cloned());
                lines.push(Listed {
                    place_in_list: place,
                    id,
                    why,
                    cause,
                    tier,
                    block,
                    details,
                    contact,
                    home,
                    postal_code,
                    language,
                    placed,
                });
            }
        }
        Ok(lines)
    }

    fn blocks_of(&self, places: &[Place]) -> BTreeMap<u32, &String> {
        let keys = RoaringBitmap::from_iter(places.iter().map(|(_, key)| *key));
        let blocks = self.reach.coverage.by_block.iter();
        blocks
            .flat_map(|(name, theirs)| (&keys & theirs).into_iter().map(move |key| (key, name)))
            .collect()
    }

    fn why(&self, alerts: &Alerts, key: u32) -> (Cause, String) {
        let (cause, words) =
            match self.left_out.get(&key).map(|(tier, member)| (tier, member.placed)) {
                _ if self.who == Who::AskedForHelp => (Cause::Help, "they have asked for help"),
                Some((Some(_), _)) => {
                    (Cause::NotSent, "not sent: they have registered, moved or been placed since")
                }
                Some((_, Placed::Unlocated)) => {
                    (Cause::PlaceUnknown, "not sent: no place is known for them")
                }
                Some(_) => (
                    Cause::PlaceTooVague,
                    "not sent: only their postal code is known, and its centre is nearby",
                ),
                None => {
                    return self.reach.why_unreached(
                        alerts,
                        &alerts.registry.mirror.read().directory,
                        Key(key),
                    );
                }
            };
        (cause, words.into())
    }
}

fn left_out(
    population: &Population,
    (checked, query): (&Checked, &Query),
    reach: &Reach,
) -> LeftOut {
    let Coverage { warned, ended, .. } = &reach.coverage;
    // They were told at the door. A receipt for an ending is no sign of that.
    let knows = warned | (&*reach.answered - ended);
    let unjudged = population.unjudged(query, checked.postal_code_radius).into_iter();
    let unjudged = unjudged.filter(|it| !knows.contains(it.key.0));
    // By block, those who were sent only a less severe one.
    let ranks = checked.block_ranks();
    let sent_less = Vec::from_iter(ranks.iter().map(|rank| {
        let enough = reach.runs.iter().filter(|(run, _)| run.kind.rank() >= *rank);
        match ranks.last() < Some(rank) {
            true => warned - union(enough.map(|(_, people)| &*people.members.keys)),
            false => RoaringBitmap::new(),
        }
    }));
    let is_left_out = |it: &Member| {
        !knows.contains(it.key.0)
            || sent_less.get(usize::from(it.block)).is_some_and(|less| less.contains(it.key.0))
    };
    let mut found = LeftOut::from_iter(unjudged.map(|member| (member.key.0, (None, member))));
    let mut audience = population.audience(query);
    while let Some(batch) = audience.next_batch(MAX_SLICE).filter(|_| !reach.version.is_over) {
        let new = batch.members.into_iter().filter(is_left_out);
        found.extend(new.map(|member| (member.key.0, (Some(batch.tier), member))));
    }
    found
}

fn block_of<'a>(member: &Member, names: &'a [Option<String>]) -> Option<&'a String> {
    names.get(usize::from(member.block)).filter(|_| member.placed != Placed::Unlocated)?.as_ref()
}
