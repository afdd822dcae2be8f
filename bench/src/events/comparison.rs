//! The rate of a rule with an aggregate, over that of the rule with a pattern.
//!
//! No rate is offered: four requests are always under way, so each rule sets its own pace.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::{Args, RULE, Random, batch, counts, fire_topic, post};
use crate::in_process::{self, Api};

/// Nothing is held back, so an event that is counted as taken has been matched too.
const AT_ONCE: &str = "events.lateness = '0 s'\n";
/// By the second half of a run its windows are full, and slide.
const AGGREGATE: &str = r#"
[rules.hot]
when = "mean(heat[celsius >= 15], celsius) > 62 within 10 s by room"
emit.topic = "hot"
"#;

#[derive(Serialize)]
pub struct Comparison {
    pattern: Pace,
    aggregate: Pace,
    pub ratio: f64,
}

/// Between the first and the last checkpoint in the second half of a run.
#[derive(Serialize)]
struct Pace {
    /// Stored, matched and covered by a checkpoint.
    per_s: f64,
    matches_per_s: f64,
    keys: u64,
}

impl Comparison {
    pub async fn measure(args: &Args) -> Result<Self> {
        let flat_out = async |rule: &str, topic| {
            in_process::with(&format!("{AT_ONCE}{rule}"), async |api| pace(&api, args, topic).await)
                .await
        };
        let pattern = flat_out(RULE, fire_topic as fn(&mut Random) -> &'static str).await?;
        let aggregate = flat_out(AGGREGATE, |_| "heat").await?;
        Ok(Self { ratio: aggregate.per_s / pattern.per_s, pattern, aggregate })
    }

    pub fn rows(&self) -> [(&'static str, f64, usize); 6] {
        [
            ("flat out, a second: the pattern", self.pattern.per_s, 0),
            ("its matches a second", self.pattern.matches_per_s, 0),
            ("flat out, a second: the aggregate", self.aggregate.per_s, 0),
            ("its matches a second", self.aggregate.matches_per_s, 0),
            ("its keys", self.aggregate.keys as f64, 0),
            ("the aggregate's rate over the pattern's", self.ratio, 2),
        ]
    }
}

async fn pace(api: &Api, args: &Args, topic: fn(&mut Random) -> &'static str) -> Result<Pace> {
    let (start, length) = (Instant::now(), Duration::from_secs(args.compare_seconds.into()));
    let posts = stream::iter((0..).take_while(|_| start.elapsed() < length))
        .map(async |number| post(api, args, batch(args, number, topic, None)).await);
    let flooding = posts.buffer_unordered(4).try_collect::<()>();
    let watching = async {
        let (mut checkpoints, mut last) = (Vec::new(), 0);
        while start.elapsed() < length {
            let (counts, at) = (counts(api).await?, start.elapsed());
            if std::mem::replace(&mut last, counts[0]) != counts[0] && at >= length / 2 {
                checkpoints.push((at, counts));
            }
            sleep(Duration::from_millis(50)).await;
        }
        Ok(checkpoints)
    };
    let ((), checkpoints) = tokio::try_join!(flooding, watching)?;
    let (first, last) = (checkpoints.split_first())
        .and_then(|(first, rest)| Some((first, rest.last()?)))
        .context("too few checkpoints to give a rate: raise --compare-seconds")?;
    let per_s =
        |count: usize| (last.1[count] - first.1[count]) as f64 / (last.0 - first.0).as_secs_f64();
    Ok(Pace { per_s: per_s(0), matches_per_s: per_s(3), keys: last.1[2] })
}
