//! Giving people of a version another message of it, for a failover or a resend.

use std::collections::BTreeMap;

use roaring::RoaringBitmap;

use super::read::Reach;
use crate::alerts::Alerts;
use crate::alerts::additions::Addition;
use crate::alerts::audience::Share;
use crate::alerts::plan;
use crate::delivery::{Class, Rank, Round, RunKind, WORK, runs};
use crate::platform::db::{self, Transaction};
use crate::platform::lease;
use crate::platform::problem::Result;

/// Adds people, who are given by broker, to the runs of `round`. They keep their words, their tier and
/// their order. It returns the transaction for [`commit`], or `None` if anyone else has added to the
/// version, or ended it, since `reach` was read.
pub(super) async fn add(
    alerts: &Alerts,
    reach: &Reach,
    round: Round,
    mut people: BTreeMap<String, RoaringBitmap>,
) -> Result<Option<Transaction>> {
    let mut sources = Vec::from_iter(&reach.runs);
    sources.sort_by_key(|(run, _)| (run.kind.tier, run.kind.round));
    let mut addition = Addition::last(Default::default());
    for (run, members) in sources {
        if people.values().all(|keys| keys.is_disjoint(&members.members.keys)) {
            continue;
        }
        let chunks =
            db::with_timeout(runs::chunks(&alerts.db, run.key, 0..run.total, true)).await?;
        let class = if run.kind.rank() == Rank::ENDING { Class::Changed } else { Class::New };
        let kind = RunKind::new(class, run.kind.tier, run.kind.rank()).in_round(round);
        for (broker, keys) in &mut people {
            let all = chunks.iter().flat_map(|(_, chunk)| chunk.recipients());
            let recipients = all.filter(|one| keys.contains(one.key.0)).collect();
            *keys -= &*members.members.keys;
            addition.add(Share { broker: broker.clone(), kind, recipients }, &alerts.lanes.outlets);
        }
    }

    let (version, holder) = (reach.version.key, lease::new_holder());
    db::with_timeout(async {
        let mut transaction = db::begin(&alerts.db).await?;
        let Some(tally) = plan::take_turn(&mut transaction, version, &holder).await? else {
            return Ok(None);
        };
        let stored = runs::of_versions(&mut *transaction, &[version]).await?;
        let stored: i64 = stored.iter().map(|run| i64::from(run.total)).sum();
        if stored != reach.runs.iter().map(|(run, _)| i64::from(run.total)).sum::<i64>() {
            return Ok(None);
        }
        addition.tally = tally;
        plan::append(&mut transaction, version, &holder, &addition).await?;
        Ok::<_, sqlx::Error>(Some(transaction))
    })
    .await
}

pub(super) async fn commit(alerts: &Alerts, transaction: Transaction) -> Result<()> {
    db::with_timeout(transaction.commit()).await?;
    alerts.signals.announce(WORK);
    Ok(())
}
