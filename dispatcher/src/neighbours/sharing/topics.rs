//! Asking a peer for events, and sending it those that it asks for.

use std::time::Duration;

use anyhow::{bail, ensure};
use chrono::Utc;
use hailer_core::rules::Filter;
use hailer_core::{Condition, Topic};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::events::border::{self, Export};
use crate::neighbours::config::PeerConfig;
use crate::neighbours::message::Message;
use crate::neighbours::{ADVERT_HEARD, Neighbours, Peer, SEND, advert, outbox};
use crate::platform::problem::{Problem, Result};
use crate::platform::tasks::{Task, TaskOptions};
use crate::platform::{Platform, db};

/// With more filters than this, an advert asks for whole branches.
const MAX_FILTERS: usize = 200;
const MAX_FILTER_BYTES: usize = 64 * 1024;
/// The rest wait in the log, so that a flood of readings is never ahead of an alert or a bid.
const MAX_UNACKNOWLEDGED: i64 = 4;
const KEY_PREFIX: &str = "events:";

/// Events that an agency asks a peer for.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, ToSchema)]
pub(crate) struct WantedEvents {
    topic: Topic,
    /// As in a subscription.
    #[serde(default, rename = "where")]
    #[schema(value_type = Vec<Condition>)]
    conditions: Vec<Value>,
}

impl WantedEvents {
    /// A condition that this release does not know is left out. That sends more, and loses nothing.
    fn filter(&self) -> Filter {
        let known = self.conditions.iter().filter_map(|it| Condition::try_from(it.clone()).ok());
        Filter::new(self.topic.clone(), known.collect())
    }
}

pub(in crate::neighbours) fn check(config: &PeerConfig, has_events: bool) -> anyhow::Result<()> {
    for (field, topics) in
        [("offer_events", &config.offer_events), ("take_events", &config.take_events)]
    {
        ensure!(
            has_events || topics.is_empty(),
            "{field}: events are off; add an [events] section"
        );
        ensure!(topics.len() <= MAX_FILTERS, "{field}: at most {MAX_FILTERS} topics");
        if let Some(topic) = topics.iter().find(|topic| border::is_private(topic)) {
            bail!("{field}: `{topic}` is one of Hailer's own topics, which never cross");
        }
    }
    Ok(())
}

/// Of what the peer has and this agency takes, what anyone here would hear.
pub(in crate::neighbours) async fn wanted(
    neighbours: &Neighbours,
    peer: &Peer,
) -> Result<Vec<WantedEvents>> {
    let (Some(events), takes @ [_, ..]) = (&neighbours.events.0, &peer.config.take_events[..])
    else {
        return Ok(Vec::new());
    };
    let has = advert::heard(&neighbours.db, &peer.name).await?.map(|it| it.has_topics);
    let whole = |topic: &Topic| Filter::new(topic.clone(), Vec::new());
    let branches = within(has.iter().flatten().map(whole), takes);
    let mut filters = Vec::new();
    // It goes by this agency's own topics, so that the peer's cannot ask finer questions.
    for taken in takes {
        for filter in border::wanted(events, taken).await? {
            filters.extend(branches.iter().filter_map(|branch| filter.within(&branch.topic)));
        }
    }
    let written = |filters: Vec<Filter>| {
        Vec::from_iter(filters.into_iter().map(|Filter { topic, conditions, .. }| WantedEvents {
            topic,
            conditions: conditions.into_iter().map(Value::from).collect(),
        }))
    };
    let wanted = written(tokio::task::spawn_blocking(|| Filter::widest(filters)).await?);
    let fits =
        wanted.len() <= MAX_FILTERS && serde_json::to_vec(&wanted)?.len() <= MAX_FILTER_BYTES;
    Ok(if fits { wanted } else { written(branches) })
}

/// The parts of `filters` that lie under any of `branches`.
fn within(filters: impl Iterator<Item = Filter>, branches: &[Topic]) -> Vec<Filter> {
    let parts = |filter: Filter| branches.iter().filter_map(move |branch| filter.within(branch));
    Filter::widest(filters.take(MAX_FILTERS).flat_map(parts))
}

pub(in crate::neighbours) async fn receive(
    neighbours: &Neighbours,
    peer: &Peer,
    batch: Vec<Value>,
) -> Result<()> {
    let off = || Problem::conflict("events are off here");
    let events = neighbours.events.0.as_ref().ok_or_else(off)?;
    border::import(events, &peer.name, &peer.config.take_events, batch).await
}

pub(super) fn start(neighbours: &Neighbours, platform: &Platform, peer: &Peer) {
    let (peer, offered) = (peer.name.clone(), peer.config.offer_events.clone());
    let options = TaskOptions::named(format!("neighbours:events:{peer}"))
        .wake_on(border::APPENDED)
        .wake_on(ADVERT_HEARD)
        .min_pause(Duration::from_millis(50));
    if !offered.is_empty() {
        let task = Forwarder { neighbours: neighbours.clone(), peer, offered };
        platform.tasks.supervise(options, move || task.clone());
    }
}

#[derive(Clone)]
struct Forwarder {
    neighbours: Neighbours,
    peer: String,
    offered: Vec<Topic>,
}

impl Task for Forwarder {
    async fn round(&mut self) -> Result<Duration> {
        const IDLE: Duration = Duration::from_secs(1);
        let Self { neighbours, peer, offered } = &*self;
        let (Some(events), db) = (&neighbours.events.0, &neighbours.db) else { return Ok(IDLE) };
        let wants = advert::heard(db, peer).await?.map(|advert| advert.wants);
        let filters = within(wants.iter().flatten().map(WantedEvents::filter), offered);
        let Some(export) = Export::next(events, (&neighbours.agency, peer), &filters).await? else {
            return Ok(IDLE);
        };
        let is_empty = export.events.is_empty();
        if !is_empty && outbox::waiting_under(db, peer, KEY_PREFIX).await? >= MAX_UNACKNOWLEDGED {
            return Ok(IDLE / 4);
        }
        db::with_timeout(async {
            let mut transaction = db::begin(db).await?;
            if export.mark_sent(&mut transaction).await? && !is_empty {
                let (key, expires) =
                    (format!("{KEY_PREFIX}{}", export.to), Utc::now() + border::lifetime(events));
                let message = Message::Events { events: export.events.clone() };
                outbox::enqueue(&mut transaction, peer, &key, &message, expires).await?;
            }
            Result::<_>::Ok(transaction.commit().await?)
        })
        .await?;
        if !is_empty {
            neighbours.signals.announce(SEND);
        }
        Ok(if export.has_more { Duration::ZERO } else { IDLE })
    }
}
