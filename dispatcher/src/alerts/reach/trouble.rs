//! When a version has not done its job, and how to say so.

use chrono::Utc;
use roaring::RoaringBitmap;

use super::read::Reach;
use crate::alerts::Alerts;
use crate::delivery::run_people::TAIL;
use crate::delivery::sets::union;

/// Fewer people than this without a receipt say nothing of a gateway.
const FEWEST_SILENT: usize = 3;

pub(in crate::alerts) struct Trouble {
    /// It stays the same while only the numbers in the sentence change.
    pub kind: (&'static str, String),
    pub sentence: String,
}

pub(in crate::alerts) fn of(alerts: &Alerts, reach: &Reach) -> Vec<Trouble> {
    let Reach { version, coverage, audience, .. } = reach;
    if version.is_superseded || version.is_planning {
        return Vec::new();
    }
    let is_many = |some: u64, of: u64| {
        some > 0 && some * 100 >= of * u64::from(alerts.config.trouble_percent)
    };
    let (mut found, mut lost) = (Vec::new(), &reach.unreached - reach.awaiting());
    let mut add = |kind, broker: &str, sentence| {
        found.push(Trouble { kind: (kind, broker.into()), sentence })
    };
    if !version.is_cancel && audience.is_empty() && coverage.ended.is_empty() {
        add("empty", "", "nobody is in its audience".into());
    }
    for (name, cause) in
        reach.misshapen.iter().filter_map(|(name, it)| Some((name, it.cause.as_ref()?)))
    {
        let sentence = format!(
            "on `{name}` some messages went as CloudEvents, which its consumers may not read: {cause}. Mend the shape, reload, and resend"
        );
        add("shape", name, sentence);
    }
    for (name, cause) in reach.stalled.iter().filter(|_| !version.is_over) {
        let Some(on) = coverage.brokers.get(name) else { continue };
        let waiting = match alerts.lanes.outlets.failover.contains(name) {
            true => on.unsent.intersection_len(&lost),
            false => on.unsent.len(),
        };
        if waiting > 0 {
            add(
                "stalled",
                name,
                format!("`{name}` takes no messages, and {waiting} wait for it: {cause}"),
            );
        }
    }
    for name in reach.stalled.keys().filter(|_| !version.is_over) {
        lost -= coverage.brokers.get(name).map(|on| on.unsent.clone()).unwrap_or_default();
    }
    let are_many_lost = is_many(lost.len(), audience.len());
    if are_many_lost {
        let (causes, all) = (causes(reach, &lost), audience.len());
        add(
            "unreached",
            "",
            match lost.len() {
                count if count == all => format!("nobody was reached, of {all}: {causes}"),
                count => format!("{count} of {all} were not reached: {causes}"),
            },
        );
    }

    for (name, on) in &coverage.brokers {
        let timeout = alerts.lanes.outlets.receipt_timeout(name);
        let is_quiet = on.last_receipt_at.is_none_or(|at| at + timeout.delta() < Utc::now());
        // Those who were passed on were silent before, so it takes more of them to blame the gateway.
        let are_enough = on.own_of_last >= FEWEST_SILENT || on.last_answered.len() == TAIL;
        if is_quiet && are_enough && !on.last_answered.contains(&true) {
            add(
                "silent",
                name,
                format!(
                    "receipts from `{name}` have stopped: its last messages got none within {timeout}. Check its gateway"
                ),
            );
        }
        // Where all brokers are used at once, one that works must not hide one that does not.
        let turned_away = (&on.unrouted | &on.refused) - &on.confirmed - &on.unsent;
        let (tried, refused) = (on.tried().len(), on.refused.intersection_len(&turned_away));
        let is_reported = are_many_lost && turned_away.is_subset(&lost);
        if alerts.lanes.outlets.failover.contains(name) || is_reported || turned_away.is_empty() {
            continue;
        }
        if is_many(refused, tried) {
            add("refused", name, format!("`{name}` refused {refused} of {tried}"));
        } else if turned_away.len() == tried {
            add("unrouted", name, format!("nobody listens on `{name}` for any of its {tried}"));
        }
    }
    found
}

/// How many of the `lost` each broker has failed, and in which way.
fn causes(reach: &Reach, lost: &RoaringBitmap) -> String {
    let mut parts = Vec::new();
    let (mut explained, mut counted_in_all) = (RoaringBitmap::new(), 0);
    for (name, on) in &reach.coverage.brokers {
        let ways = [
            (&on.unrouted, "unrouted"),
            (&on.refused, "refused"),
            (&on.failed, "failed"),
            (&on.overdue, "without a receipt"),
            (&on.unsent, "unsent"),
        ];
        let counted = ways.iter().map(|(keys, what)| (keys.intersection_len(lost), what));
        parts.extend(
            counted
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| format!("{count} {what} on `{name}`")),
        );
        counted_in_all += ways.iter().map(|(keys, _)| keys.intersection_len(lost)).sum::<u64>();
        explained |= union(ways.map(|(keys, _)| keys));
    }
    let rest = lost.difference_len(&explained);
    parts.extend((rest > 0).then(|| format!("{rest} whom none of its brokers can reach")));
    let counts = (counted_in_all > explained.intersection_len(lost))
        .then_some("; someone who was tried two ways counts under each");
    parts.join(", ") + counts.unwrap_or_default()
}
