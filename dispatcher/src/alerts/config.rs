//! `[alerts]`

use hailer_core::{Distance, Span};
use serde::Deserialize;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct AlertsConfig {
    /// A live alert or update for more people than this waits for a second token's approval.
    pub approve_above: Option<u64>,
    /// How long an alert's records are kept after it has expired.
    pub keep: Span,
    /// Nothing live is accepted, and no live address is declared: for training and benchmarks.
    pub drills_only: bool,
    /// With this share of its audience unreached, a version is in trouble.
    pub trouble_percent: u8,
    /// How far from its centre the residents of a postal code with no known area may live.
    pub postal_code_radius: Distance,
}

impl Default for AlertsConfig {
    fn default() -> Self {
        Self {
            approve_above: None,
            drills_only: false,
            keep: Span::from_secs(90 * 24 * 3600),
            trouble_percent: 10,
            postal_code_radius: Distance::from_metres(8000.0),
        }
    }
}

impl AlertsConfig {
    pub fn check(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.trouble_percent <= 100,
            "alerts.trouble_percent: must be from 0 to 100"
        );
        Ok(())
    }
}
