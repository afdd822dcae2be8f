//! `[events]`, `[zones.NAME]` and `[rules.NAME]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hailer_core::rules::{Limits, Rule};
use hailer_core::{Area, Distance, Hazards, Span, Topic};
use hailer_formats::alert::AreaSpec;
use hailer_formats::areas;
use hailer_formats::table::Options;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::action::Action;
use super::own;
use super::scopes::TopicScopes;
use super::subscriptions::LinkFigures;
use crate::platform::is_name;

const HOUR: Span = Span::from_secs(3600);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct EventsConfig {
    /// How long rules wait for events that happened earlier.
    pub lateness: Span,
    /// How long rules wait after a fault, for the events that queued up meanwhile.
    pub catch_up: Span,
    /// How long an event is worth sending, and a match worth acting on.
    pub lifetime: Span,
    /// How long events are stored, and so how long a repeat is recognised.
    pub keep: Span,
    /// How long after its last heartbeat a device counts as offline.
    pub heartbeat_timeout: Span,
    /// For the subscriptions that give no figures of their own.
    pub link: LinkFigures,
    pub scopes: TopicScopes,
}

impl Default for EventsConfig {
    fn default() -> Self {
        Self {
            lateness: Limits::default().lateness,
            catch_up: Span::from_secs(5),
            lifetime: HOUR,
            keep: Span::from_secs(24 * 3600),
            heartbeat_timeout: Span::from_secs(90),
            link: LinkFigures::default(),
            scopes: TopicScopes::default(),
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ZoneConfig {
    /// As an alert's area, or that as JSON text.
    area: Option<Value>,
    /// In place of `area`: a file of areas of any kind.
    file: Option<PathBuf>,
    /// With `file`: only the features that have this zone or name.
    feature: Option<String>,
    /// With `file`: its coordinate system, if it does not say.
    crs: Option<String>,
    /// How far outside someone must be to have left.
    margin: Option<Distance>,
    /// Whether phones may learn its outline from their safe regions.
    public: Option<bool>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleConfig {
    pub when: String,
    cooldown: Option<Span>,
    max_keys: Option<usize>,
    #[serde(default)]
    pub hold: bool,
    pub radius: Option<Distance>,
    pub alert: Option<Map<String, Value>>,
    pub incident: Option<Map<String, Value>>,
    pub emit: Option<Map<String, Value>>,
}

/// The three sections, checked.
pub(crate) struct Setup {
    pub settings: EventsConfig,
    pub zones: BTreeMap<String, Zone>,
    pub rules: Vec<NamedRule>,
}

pub(crate) struct Zone {
    pub spec: AreaSpec,
    pub area: Arc<Area>,
    pub margin: Distance,
    pub public: Option<bool>,
}

pub(crate) struct NamedRule {
    pub name: String,
    /// As it was written.
    pub when: String,
    pub rule: Rule,
    pub limits: Limits,
    pub action: Action,
}

/// The three sections as they are written, and what else of the configuration they refer to.
pub(crate) struct Sections<'a> {
    pub events: Option<&'a EventsConfig>,
    pub zones: &'a BTreeMap<String, ZoneConfig>,
    pub rules: &'a BTreeMap<String, RuleConfig>,
    pub hazards: &'a Hazards,
    pub brokers: Vec<&'a String>,
}

impl Setup {
    pub fn new(config: &Sections<'_>) -> Result<Self> {
        let settings = config.events.cloned().unwrap_or_default();
        ensure!(settings.lateness <= HOUR, "events.lateness: can be at most {HOUR}");
        ensure!(settings.catch_up <= HOUR, "events.catch_up: can be at most {HOUR}");
        ensure!(settings.keep > settings.lateness, "events.keep: must be longer than lateness");
        ensure!(settings.lifetime > Span::ZERO, "events.lifetime: must be longer than 0 s");
        settings.link.check().map_err(|error| anyhow!("events.link: {error}"))?;
        settings.scopes.check()?;

        let mut setup = Self { settings, zones: BTreeMap::new(), rules: Vec::new() };
        for (name, zone) in config.zones {
            setup.zones.insert(name.clone(), zone.read().with_context(|| format!("zones.{name}"))?);
        }
        for (name, rule) in config.rules {
            let rule = rule.read(name, config, setup.settings.lateness);
            setup.rules.push(rule.with_context(|| format!("rules.{name}"))?);
        }
        setup.reject_unknown_topics()?;
        setup.reject_cycles()?;
        Ok(setup)
    }

    /// Hailer's own topics are all known, so a rule that waits for another would never fire.
    fn reject_unknown_topics(&self) -> Result<()> {
        let emitted = self.rules.iter().flat_map(|rule| rule.action.causes());
        let known: BTreeSet<Topic> = own::topics().chain(emitted).collect();
        for NamedRule { name, rule, .. } in &self.rules {
            let is_known = |topic: &Topic| known.iter().any(|known| topic.covers(known));
            if let Some(topic) = rule.topics().find(|it| own::is_own(it) && !is_known(it)) {
                let own = own::topics().map(|topic| topic.to_string()).collect::<Vec<_>>();
                bail!(
                    "rules.{name}: when: nothing makes `{topic}`; Hailer makes {}",
                    own.join(", ")
                );
            }
        }
        Ok(())
    }

    /// One stray event must not be able to set off alerts without end.
    fn reject_cycles(&self) -> Result<()> {
        for start in &self.rules {
            let mut reached: Vec<&NamedRule> = vec![start];
            let mut next = 0;
            while let Some(&cause) = reached.get(next) {
                for effect in self.rules.iter().filter(|rule| rule.follows(cause)) {
                    let (name, cause) = (&start.name, &cause.name);
                    ensure!(
                        effect.name != *name,
                        "rules.{name}: it could set itself off, as it listens to what `{cause}` causes"
                    );
                    if reached.iter().all(|known| known.name != effect.name) {
                        reached.push(effect);
                    }
                }
                next += 1;
            }
        }
        Ok(())
    }
}

impl NamedRule {
    /// Whether it listens to this topic, or to any above or below it.
    pub fn listens_to(&self, topic: &Topic) -> bool {
        self.rule.topics().any(|own| own.covers(topic) || topic.covers(own))
    }

    fn follows(&self, other: &Self) -> bool {
        let mut caused = other.action.causes().into_iter();
        caused.any(|topic| self.rule.topics().any(|own| own.covers(&topic)))
    }
}

impl ZoneConfig {
    fn read(&self) -> Result<Zone> {
        let spec = match (&self.area, &self.file) {
            (None, Some(path)) => {
                self.read_file(path).with_context(|| format!("file {}", path.display()))?
            }
            (Some(_), Some(_)) | (None, None) => bail!("give either `area` or `file`"),
            _ if self.feature.is_some() || self.crs.is_some() => {
                bail!("`feature` and `crs` go with `file`")
            }
            (Some(Value::String(text)), None) => {
                AreaSpec::read(text.as_bytes(), &mut Vec::new()).context("area")?
            }
            (Some(other), None) => AreaSpec::from_json(other, &mut Vec::new()).context("area")?,
        };
        ensure!(spec.codes.is_empty(), "area: a zone is a circle or polygons, and not codes");
        let area = Area::new(spec.shapes.clone()).context("area")?;
        ensure!(!area.only_points(), "area: nobody is ever inside a point, so give it a `radius`");
        let margin = self.margin.unwrap_or(Distance::ZERO);
        Ok(Zone { spec, area: Arc::new(area), margin, public: self.public })
    }

    fn read_file(&self, path: &Path) -> Result<AreaSpec> {
        let file = areas::read(&std::fs::read(path)?, &Options::default().crs(self.crs.clone()))?;
        let (shapes, warnings) = file.select(self.feature.as_deref())?;
        warnings.iter().for_each(|warning| tracing::warn!("{}: {warning}", path.display()));
        Ok(AreaSpec::new(shapes, Vec::new()))
    }
}

impl RuleConfig {
    fn read(&self, name: &str, config: &Sections<'_>, lateness: Span) -> Result<NamedRule> {
        if !is_name(name, |byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte)) {
            bail!("a rule's name may hold only letters, digits, - and _");
        }
        let rule = self.when.parse().context("when")?;
        let action = Action::new(self, &rule, config)?;
        let mut limits = Limits::default();
        limits.lateness = lateness;
        limits.cooldown = self.cooldown.unwrap_or(action.default_cooldown(&rule));
        limits.max_keys = self.max_keys.unwrap_or(limits.max_keys);
        ensure!(limits.max_keys > 0, "max_keys: must be at least 1");
        Ok(NamedRule { name: name.into(), when: self.when.trim().into(), rule, limits, action })
    }
}

#[cfg(test)]
mod tests {
    use crate::Config;

    #[test]
    fn a_mistake_is_named_with_its_place() {
        let alert = "alert = { hazard = 'fire', headline = 'Fire', reach = '1 km' }";
        let rule = |name: &str, when: &str, rest: &str| {
            format!("[rules.{name}]\nwhen = '{when}'\n{rest}\n")
        };
        let emit = |topic: &str| format!("emit.topic = '{topic}'");
        for (text, expected) in [
            (rule("r", "a ; ; b", alert), ["rules.r: when", "column 5: expected a topic"]),
            (rule("r", "a & b", alert), ["rules.r", "must be bounded"]),
            (rule("r", "a", ""), ["rules.r", "one of `alert`, `incident` and `emit`"]),
            (rule("r", "a", &alert.replace("fire", "fyre")), ["rules.r: alert", "fyre"]),
            (rule("r", "a", &alert.replace("headline", "headlin")), ["rules.r: alert", "headlin"]),
            (rule("r", "a", "incident.needs.engine = 0"), ["rules.r: incident", "needs.engine"]),
            (rule("r", "a", "hold = true\nemit.topic = 'b'"), ["rules.r", "only with `alert`"]),
            (rule("r", "a", &alert.replace(", reach = '1 km'", "")), ["rules.r", "how far"]),
            (rule("r", "zone/enterd", alert), ["rules.r: when", "zone/entered"]),
            (rule("r", "zone/left", &emit("out")), ["rules.r: emit.topic", "`zone/out`"]),
            (rule("r", "alert", alert), ["rules.r", "set itself off"]),
            (rule("r", "a", &emit("b/c")) + &rule("s", "b", &emit("a")), ["rules.r", "`s` causes"]),
            ("[zones.hall]\narea = { lat = 1, lon = 2 }".into(), ["zones.hall", "radius"]),
            ("[events.scopes]\nriver = []".into(), ["events.scopes.river", "1 to 64"]),
            ("[events.scopes]\nriver = ['red']".into(), ["events.scopes", "DIMENSION:NAME"]),
            ("[events]\nlateness = '2 d'".into(), ["events.lateness", "1 h"]),
            ("[events.link]\nservice_per_s = 0".into(), ["events.link", "service rate"]),
        ] {
            let message = format!("{:#}", Config::from_toml(&text).err().expect("a refusal"));
            assert!(
                expected.iter().all(|word| message.contains(word)),
                "{text:?} gave {message:?}"
            );
        }
    }
}
