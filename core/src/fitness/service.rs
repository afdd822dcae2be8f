//! Each service's settings, and the formula for fitness.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Error, Level, Speed};
use crate::{Quality, Span};

const BUILT_IN: [&str; 5] = ["ambulance", "engine", "ladder", "police", "rescue"];

/// The form in which the names of services and capabilities are compared: `ALS` is `als`.
pub fn fold_name(name: &str) -> String {
    name.trim().to_lowercase()
}

/// Who has the last word on a choice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = ServiceMode)]
#[non_exhaustive]
pub enum Mode {
    /// The fittest units are offered the job at once.
    #[default]
    Auto,
    /// The fittest units are shown to an operator, and nobody is told until that is confirmed.
    Propose,
}

/// Whether a unit that is on its way may be taken for a more urgent call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = ServiceDivert)]
#[non_exhaustive]
pub enum Divert {
    /// Only if an operator thinks of it.
    #[default]
    Never,
    /// The incident shows it to an operator.
    Suggest,
    /// At once.
    Auto,
}

/// `[services.NAME]` as written. What is left out keeps the value of [`Service::default`].
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceSettings {
    mode: Option<Mode>,
    timeout: Option<Span>,
    offer_again_after: Option<Span>,
    max_eta: Option<Span>,
    position_max_age: Option<Span>,
    quality: Option<Quality>,
    detour: Option<f64>,
    speed_low: Option<Speed>,
    speed_moderate: Option<Speed>,
    speed_intense: Option<Speed>,
    fatigue_window: Option<Span>,
    fatigue_full: Option<Span>,
    fatigue_weight: Option<Span>,
    ranking_weight: Option<Span>,
    unrated: Option<f64>,
    scale: Option<Span>,
    divert: Option<Divert>,
    divert_margin: Option<Span>,
    wait_if_undelivered: Option<bool>,
    close_when_clear: Option<bool>,
}

/// The constants by which one service's units are chosen.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Service {
    /// Whether an operator confirms each choice.
    pub mode: Mode,
    /// How long a unit has to answer an offer.
    pub timeout: Span,
    /// How soon a unit that did not answer may be asked again, when there is no other.
    pub offer_again_after: Span,
    /// A unit that would take longer is not sent.
    pub max_eta: Span,
    /// A unit whose last report is older is not sent.
    pub position_max_age: Span,
    /// A unit whose last report falls short of this is not sent.
    pub quality: Quality,
    /// How much longer the road is than the straight way.
    pub detour: f64,
    /// How far back time on incidents counts.
    pub fatigue_window: Span,
    /// The time on incidents at which fatigue reaches 1.
    pub fatigue_full: Span,
    /// Full fatigue lowers fitness as much as this extra driving time does.
    pub fatigue_weight: Span,
    /// The worst ranking lowers fitness as much as this extra driving time does.
    pub ranking_weight: Span,
    /// The ranking of a unit that nobody has rated.
    pub unrated: f64,
    /// The cost at which fitness is one half.
    pub scale: Span,
    /// Whether units are taken from less urgent calls.
    pub divert: Divert,
    /// How much sooner such a unit must be.
    pub divert_margin: Span,
    /// Whether an offer that no consumer took still has all its time to be answered.
    pub wait_if_undelivered: bool,
    /// Whether an incident closes itself once these units have cleared.
    pub close_when_clear: bool,
    /// The speed for each [`Level`]. Heavier traffic is never faster, and the search relies on
    /// that.
    pub(super) speeds: [Speed; 3],
}

impl Default for Service {
    fn default() -> Self {
        Self {
            mode: Mode::Auto,
            timeout: Span::from_secs(30),
            offer_again_after: Span::from_secs(120),
            max_eta: Span::from_secs(3600),
            position_max_age: Span::from_secs(3600),
            quality: Quality::default(),
            detour: 1.3,
            fatigue_window: Span::from_secs(12 * 3600),
            fatigue_full: Span::from_secs(8 * 3600),
            fatigue_weight: Span::from_secs(60),
            ranking_weight: Span::from_secs(30),
            unrated: 0.5,
            scale: Span::from_secs(600),
            divert: Divert::Never,
            divert_margin: Span::from_secs(60),
            wait_if_undelivered: false,
            close_when_clear: false,
            speeds: [50.0, 35.0, 20.0].map(Speed::from_km_h),
        }
    }
}

impl Service {
    /// The seconds that it takes to cover `metres` of the straight way in traffic of one level.
    pub fn drive_s(&self, metres: f64, level: Level) -> f64 {
        metres * self.detour / self.speeds[level as usize].metres_per_second()
    }

    /// Fitness, from above 0 to 1, given a driving time, and a fatigue and a ranking from 0 to 1.
    pub fn fitness(&self, eta_s: f64, fatigue: f64, ranking: f64) -> f64 {
        let scale = self.scale.secs_f64();
        let rest = self.fatigue_weight.secs_f64() * fatigue;
        let standing = self.ranking_weight.secs_f64() * (1.0 - ranking);
        scale / (scale + eta_s + rest + standing)
    }

    /// Whether a unit that would take `eta_s` is worth taking from a less urgent call, when the one
    /// that would go otherwise takes `rival_s`. That is infinite if there is none.
    pub fn is_worth_diverting(&self, eta_s: f64, rival_s: f64) -> bool {
        eta_s <= self.max_eta.secs_f64()
            && eta_s < rival_s
            && rival_s - eta_s >= self.divert_margin.secs_f64()
    }

    fn with_settings(&self, written: &ServiceSettings) -> Self {
        let [low, moderate, intense] = self.speeds;
        Self {
            mode: written.mode.unwrap_or(self.mode),
            timeout: written.timeout.unwrap_or(self.timeout),
            offer_again_after: written.offer_again_after.unwrap_or(self.offer_again_after),
            max_eta: written.max_eta.unwrap_or(self.max_eta),
            position_max_age: written.position_max_age.unwrap_or(self.position_max_age),
            quality: written.quality.as_ref().unwrap_or(&self.quality).clone(),
            detour: written.detour.unwrap_or(self.detour),
            fatigue_window: written.fatigue_window.unwrap_or(self.fatigue_window),
            fatigue_full: written.fatigue_full.unwrap_or(self.fatigue_full),
            fatigue_weight: written.fatigue_weight.unwrap_or(self.fatigue_weight),
            ranking_weight: written.ranking_weight.unwrap_or(self.ranking_weight),
            unrated: written.unrated.unwrap_or(self.unrated),
            scale: written.scale.unwrap_or(self.scale),
            divert: written.divert.unwrap_or(self.divert),
            divert_margin: written.divert_margin.unwrap_or(self.divert_margin),
            wait_if_undelivered: written.wait_if_undelivered.unwrap_or(self.wait_if_undelivered),
            close_when_clear: written.close_when_clear.unwrap_or(self.close_when_clear),
            speeds: [
                written.speed_low.unwrap_or(low),
                written.speed_moderate.unwrap_or(moderate),
                written.speed_intense.unwrap_or(intense),
            ],
        }
    }

    /// The first setting that makes no sense, and why.
    fn first_invalid_setting(&self) -> Option<(&'static str, &'static str)> {
        let [low, moderate, intense] = self.speeds;
        let zero = |field, span: Span| (span.std().is_zero(), field, "must be longer than 0 s");
        [
            zero("timeout", self.timeout),
            zero("max_eta", self.max_eta),
            zero("position_max_age", self.position_max_age),
            zero("fatigue_window", self.fatigue_window),
            zero("fatigue_full", self.fatigue_full),
            zero("scale", self.scale),
            (!(1.0..=10.0).contains(&self.detour), "detour", "must be from 1 to 10"),
            (!(0.0..=1.0).contains(&self.unrated), "unrated", "must be from 0 to 1"),
            (!self.quality.conditions.is_empty(), "quality.where", "a position has no fields"),
            (moderate > low, "speed_moderate", "must not be faster than speed_low"),
            (intense > moderate, "speed_intense", "must not be faster than speed_moderate"),
        ]
        .into_iter()
        .find_map(|(wrong, field, cause)| wrong.then_some((field, cause)))
    }
}

/// Every service's constants: the built-in ones, and those in the configuration.
#[derive(Debug, Clone)]
pub struct Services {
    named: BTreeMap<String, Service>,
    usual: Service,
}

impl Services {
    /// Checks the settings. `position_max_age` applies to the services that set none of their own.
    pub fn new(
        settings: &BTreeMap<String, ServiceSettings>,
        position_max_age: Option<Span>,
    ) -> Result<Self, Error> {
        let usual = ServiceSettings { position_max_age, ..ServiceSettings::default() };
        let usual = Service::default().with_settings(&usual);
        let mut named = BTreeMap::new();
        for (name, written) in settings {
            let service = usual.with_settings(written);
            if let Some((field, cause)) = service.first_invalid_setting() {
                return Err(Error(format!("services.{name}.{field}: {cause}")));
            }
            if named.insert(fold_name(name), service).is_some() {
                return Err(Error(format!("services.{name}: is set twice, in different case")));
            }
        }
        for name in BUILT_IN {
            named.entry(name.to_owned()).or_insert_with(|| usual.clone());
        }
        Ok(Self { named, usual })
    }

    /// The constants for a [folded](fold_name) name; the usual ones if it has no settings.
    pub fn get(&self, name: &str) -> &Service {
        self.named.get(name).unwrap_or(&self.usual)
    }

    /// The built-in and configured names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.named.keys().map(String::as_str)
    }
}
