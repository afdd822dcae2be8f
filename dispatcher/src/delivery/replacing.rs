//! Whether the brokers of a new configuration may take the place of those that are in use.

use anyhow::bail;
use futures_util::future::join_all;

use super::{Lanes, Outlet, health};
use crate::platform::db;

/// The brokers whose settings, files or signing key are not those of a running lane.
pub(crate) fn changed(new: &Lanes) -> Vec<String> {
    new.unstarted().map(|outlet| format!("brokers.{}", outlet.name)).collect()
}

/// Refuses a change that would stop messages which get through now, and returns warnings. What does
/// not work now may be changed freely, since the change may be its repair.
pub(crate) async fn check(old: &Lanes, new: &Lanes) -> anyhow::Result<Vec<String>> {
    let removed =
        Vec::from_iter(old.outlets.iter().filter(|it| new.outlets.get(&it.name).is_none()));
    let mut warnings = Vec::from_iter(new.unstarted().flat_map(|outlet| {
        outlet
            .lane
            .shape
            .warnings
            .iter()
            .map(|warning| format!("brokers.{}: {warning}", outlet.name))
    }));
    let connect = async |outlet: &Outlet| {
        outlet.connect().await.err().map(|error| (outlet.name.clone(), error))
    };
    let trials = Vec::from_iter(new.unstarted().map(|outlet| connect(outlet)));
    for (name, error) in join_all(trials).await.into_iter().flatten() {
        let replaced = old.outlets.get(&name).map_or(removed.clone(), |same| vec![same]);
        if let Some(working) = replaced.iter().find(|outlet| outlet.is_connected()) {
            bail!(
                "brokers.{name}: {error}. It would take the place of `{}`, which works as it is",
                working.name
            );
        }
        warnings.push(format!("brokers.{name}: {error}. Its messages wait, and it is tried again"));
    }

    let held_by_others =
        sqlx::query_scalar("SELECT broker FROM lanes WHERE expires_at > now() AND holder <> $1");
    let held_by_others = held_by_others.bind(&*old.instance).fetch_all(&old.db);
    let held_by_others: Vec<String> = match new.unstarted().next() {
        Some(_) => db::with_timeout(held_by_others).await?,
        None => Vec::new(),
    };
    for Outlet { name, .. } in
        new.unstarted().map(|it| &**it).filter(|it| held_by_others.contains(&it.name))
    {
        warnings.push(format!("brokers.{name}: another dispatcher sends on it, with its own settings and key. Reload that one too"));
    }

    // After the trials, which take time in which an alert may come.
    let pending = if removed.is_empty() {
        Vec::new()
    } else {
        db::with_timeout(health::pending(old)).await?
    };
    for outlet in removed {
        let name = &outlet.name;
        let live = || pending.iter().filter(|some| some.broker == *name && !some.is_drill());
        let waiting: i64 = live().map(|some| some.recipients).sum();
        if outlet.is_connected() && live().any(health::Pending::is_moving) {
            bail!(
                "brokers.{name}: it cannot be removed or renamed while {waiting} recipients still wait for it"
            );
        } else if waiting > 0 {
            warnings.push(format!(
                "brokers.{name}: it is gone, and {waiting} recipients waited for it. Resend its alerts to reach them another way"
            ));
        }
    }
    Ok(warnings)
}
