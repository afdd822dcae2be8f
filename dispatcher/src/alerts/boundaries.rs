//! Where a moving phone would come into an alert that follows people.

use std::collections::HashMap;
use std::sync::Arc;

use hailer_core::safe_region::Boundary;
use hailer_core::{Attributes, Scope, Scopes, Topic, Visibility};

use super::check::Checked;
use super::{Alerts, versions};
use crate::platform::db;
use crate::platform::problem::Result;

/// One live version that follows people.
pub(crate) struct AlertBoundary {
    pub boundary: Boundary,
    pub(super) scopes: Vec<Scope>,
    pub(super) topic: Topic,
    pub(super) attributes: Attributes,
}

impl AlertBoundary {
    /// Who may know of it, unless everyone may.
    pub fn visibility(&self, scopes: &Scopes) -> Option<Visibility> {
        let is_scoped = !self.scopes.is_empty();
        is_scoped.then(|| scopes.visibility(&self.scopes, &self.topic, &self.attributes))
    }
}

/// The boundaries of the versions that are live, by their keys. A drill has none.
#[derive(Default)]
pub(crate) struct AlertBoundaries(HashMap<i64, Option<Arc<AlertBoundary>>>);

impl AlertBoundaries {
    /// Reads only the versions that are new.
    pub async fn refresh(&mut self, alerts: &Alerts) -> Result<()> {
        let live = sqlx::query_scalar(
            "SELECT key FROM versions
             WHERE expires_at > now() AND ended_at IS NULL AND started_at IS NOT NULL
                 AND kind <> 'cancel' AND hazard @> '{\"follow\": true}'",
        );
        let mut live: Vec<i64> = db::with_timeout(live.fetch_all(&alerts.db)).await?;
        self.0.retain(|key, _| live.contains(key));
        live.retain(|key| !self.0.contains_key(key));
        for key in live {
            let version = db::with_timeout(versions::by_keys(&alerts.db, &[key])).await?.pop();
            let mut boundary = None;
            if let Some(version) = version.filter(|version| !version.content.drill) {
                let checked =
                    Checked::new(alerts, version.content.0, Some(version.hazard.0)).await?;
                boundary = Some(tokio::task::spawn_blocking(move || checked.boundary()).await?);
            }
            self.0.insert(key, boundary.map(Arc::new));
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<AlertBoundary>> {
        self.0.values().flatten()
    }
}
