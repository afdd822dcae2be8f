//! What `hailer check` finds about sending units.

use hailer_core::Point;

use super::Finding;
use crate::incidents::roads::Router;
use crate::platform::db;
use crate::platform::metrics::Metrics;
use crate::registry::units::{self, Stationed};
use crate::server::Config;

/// How many units a warning names.
const MAX_NAMED: usize = 20;
/// How many stations the router is asked about.
const MAX_STATIONS: usize = 200;

/// None if the database cannot be read, which has a finding of its own.
pub(super) async fn units(config: &Config) -> Vec<Stationed> {
    let units = async {
        anyhow::Ok(units::stationed(&mut db::check::connect(&config.database).await?).await?)
    };
    units.await.unwrap_or_default()
}

/// Whether each unit has a broker, and the router a road near its station.
pub(super) async fn check(config: &Config, units: &[Stationed]) -> anyhow::Result<Vec<Finding>> {
    let name_some = |ids: Vec<String>| {
        let more =
            ids.len().checked_sub(MAX_NAMED + 1).map(|more| format!(" and {} more", more + 1));
        (!ids.is_empty())
            .then(|| ids[..ids.len().min(MAX_NAMED)].join(", ") + &more.unwrap_or_default())
    };
    let mut findings = Vec::new();
    let is_gone = |name: &&String| !config.has_broker(name);
    let lost = units.iter().filter_map(|unit| {
        Some(format!("{:?} (on {:?})", unit.id, unit.broker.as_ref().filter(is_gone)?))
    });
    if let Some(lost) = name_some(lost.collect()) {
        let warning =
            format!("these are never chosen, since their broker is not configured: {lost}");
        findings.push(Finding::with_warnings(
            "units",
            Ok((format!("{} are registered", units.len()), vec![warning])),
        ));
    }
    if let Some(router) = Router::new(config.roads.as_ref(), &Metrics::default())? {
        let home = |unit: &Stationed| {
            Some((format!("{:?}", unit.id), Point::new(unit.home_lat?, unit.home_lon?).ok()?))
        };
        let (ids, homes): (Vec<String>, Vec<Point>) =
            units.iter().filter_map(home).take(MAX_STATIONS).unzip();
        let found = async {
            router.probe().await.map_err(anyhow::Error::msg)?;
            let covered = router.covers(&homes).await.map_err(anyhow::Error::msg)?;
            let off_road =
                Vec::from_iter(ids.into_iter().zip(covered).filter(|it| !it.1).map(|it| it.0));
            let said = format!(
                "the router answers, and has a road near {} of {} units' stations",
                homes.len() - off_road.len(),
                homes.len()
            );
            let warning = name_some(off_road).map(|ids| {
                format!(
                    "it has no road near those of {ids}, so calls near them go by straight lines"
                )
            });
            Ok((said, Vec::from_iter(warning)))
        };
        findings.push(Finding::with_warnings("roads", found.await));
    }
    Ok(findings)
}
