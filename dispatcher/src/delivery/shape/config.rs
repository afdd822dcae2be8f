//! `[brokers.NAME.message]`

use std::collections::BTreeMap;

use hailer_core::Tier;
use serde::Deserialize;

use crate::delivery::Channel;

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct MessageConfig {
    pub(super) format: FormatName,
    pub(super) body: Option<String>,
    pub(super) content_type: Option<String>,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) priority: Priorities,
    /// Whether `[signing]` applies here. By default it does.
    pub(super) sign: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum FormatName {
    #[default]
    Cloudevents,
    CloudeventsBinary,
    Cap,
    Template,
}

/// The broker's own priority for each sort of traffic.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Priorities {
    dispatch: Option<u8>,
    high: Option<u8>,
    medium: Option<u8>,
    low: Option<u8>,
    events: Option<u8>,
    drill: Option<u8>,
}

impl Priorities {
    pub fn of(&self, channel: Channel) -> Option<u8> {
        match channel {
            Channel::Dispatch => self.dispatch,
            Channel::Alert(Tier::High) => self.high,
            Channel::Alert(Tier::Medium) => self.medium,
            Channel::Alert(Tier::Low) => self.low,
            Channel::Event => self.events,
            Channel::DrillDispatch | Channel::DrillAlert(_) => self.drill,
        }
    }
}
