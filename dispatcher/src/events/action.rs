//! What a rule does when it fires: a template, filled in from the match.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, bail, ensure};
use chrono::SecondsFormat;
use hailer_core::links::Importance;
use hailer_core::rules::{Event, Match, Rule};
use hailer_core::{Attributes, Distance, Point, Reach, Scope, Span, Topic};
use hailer_formats::alert::Alert;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::config::{RuleConfig, Sections, Zone};
use super::own;
use crate::alerts::HELP_TOPIC;
use crate::incidents::{MAX_NOTES_BYTES, NewIncident};

/// The fields in which `{name}` is filled in. An event never chooses a hazard, a reach or a broker.
const TEMPLATED_FIELDS: [&str; 9] = [
    "headline",
    "instruction",
    "short_text",
    "description",
    "translations",
    "attributes",
    "nature",
    "address",
    "notes",
];
/// The most characters that one `{name}` becomes, so that no event can make a text too long to send.
const MAX_SUBSTITUTION_CHARS: usize = 80;
/// How many events a message quotes. The match's own record has them all.
const MAX_QUOTED_EVENTS: usize = 10;
/// The name of an aggregate's value, in a template and among an emitted event's attributes.
const VALUE: &str = "value";
/// An emitted event's time is moved up if other rules have passed it, so an aggregate's has this too.
const WINDOW_END: &str = "window_end";

pub(crate) enum Action {
    Alert {
        template: Map<String, Value>,
        hold: bool,
        radius: Option<Distance>,
        /// The match must name a known zone. Otherwise the area would be a bare point, and the
        /// alert would reach everyone.
        needs_zone: bool,
    },
    Incident(Map<String, Value>),
    Emit(Emission),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Emission {
    topic: Topic,
    #[serde(default)]
    attributes: Attributes,
    #[serde(default)]
    importance: Importance,
    /// In place of those of the events that made the match. An empty list lets everyone hear it.
    scopes: Option<Vec<Scope>>,
    /// The limits on the topics after `!`, since a match tells that no such event came.
    #[serde(skip)]
    of_absent: Vec<Vec<Scope>>,
}

/// An action, filled in for one match.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PlannedAction {
    Alert(Value),
    Hold(Value),
    Incident(Value),
    Emit(Event),
}

impl Action {
    pub(super) fn new(
        rule: &RuleConfig,
        when: &Rule,
        config: &Sections<'_>,
    ) -> anyhow::Result<Self> {
        let &RuleConfig { hold, radius, .. } = rule;
        let for_alerts = hold || radius.is_some();
        ensure!(rule.alert.is_some() || !for_alerts, "`hold` and `radius` go only with `alert`");
        match (rule.alert.clone(), rule.incident.clone(), rule.emit.clone()) {
            (Some(template), None, None) => {
                let has_area = template.contains_key("area");
                ensure!(!has_area || radius.is_none(), "give `radius` or `alert.area`, not both");
                let reach = check_alert(&template, config).context("alert")?;
                let needs_zone = !has_area && radius.is_none() && reach.is_none();
                ensure!(
                    !needs_zone || when.keys().iter().any(|key| key == "zone"),
                    "say how far the alert goes, with `radius`, `alert.reach` or `alert.area`"
                );
                Ok(Self::Alert { template, hold, radius, needs_zone })
            }
            (None, Some(template), None) => {
                check_incident(&template).context("incident")?;
                Ok(Self::Incident(template))
            }
            (None, None, Some(emission)) => {
                let emission = serde_json::to_vec(&emission)?;
                let mut emission: Emission =
                    hailer_formats::json::read(&emission).context("emit")?;
                if let Some(events) = config.events {
                    let limits = when.absent_topics().flat_map(|it| events.scopes.touching(it));
                    emission.of_absent = limits.cloned().collect();
                }
                let is_private = |topic: &&Topic| topic.as_str().split('/').next() == Some("zone");
                if let Some(heard) = when.topics().find(is_private) {
                    ensure!(
                        is_private(&&emission.topic),
                        "emit.topic: `{heard}` says where people are, and anyone may subscribe to \
                         `{0}`. Use `zone/{0}`, which takes an admin",
                        emission.topic
                    );
                }
                ensure!(
                    !when.topics().any(is_help) || own::is_own(&emission.topic),
                    "emit.topic: `{HELP_TOPIC}` says where people are, and anyone may subscribe to \
                     `{0}`. Use `zone/{0}`, which takes an admin",
                    emission.topic
                );
                Ok(Self::Emit(emission))
            }
            _ => bail!("a rule needs exactly one of `alert`, `incident` and `emit`"),
        }
    }

    pub fn is_drill(&self) -> bool {
        match self {
            Self::Alert { template, .. } | Self::Incident(template) => {
                template.get("drill") == Some(&Value::Bool(true))
            }
            Self::Emit(_) => false,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Alert { hold: false, .. } => "alert",
            Self::Alert { hold: true, .. } => "hold",
            Self::Incident(_) => "incident",
            Self::Emit(_) => "emit",
        }
    }

    pub(super) fn emitted_scopes(&self) -> &[Scope] {
        match self {
            Self::Emit(Emission { scopes: Some(scopes), .. }) => scopes,
            _ => &[],
        }
    }

    /// A noisy sensor should not warn people or send units again and again. But one person's request
    /// for help must not hide the next one's, and Hailer has dropped the repeats already.
    pub(super) fn default_cooldown(&self, when: &Rule) -> Span {
        let answers_help = matches!(self, Self::Incident(_)) && when.topics().all(is_help);
        Span::from_secs(if answers_help || matches!(self, Self::Emit(_)) { 0 } else { 300 })
    }

    /// The topics of the events that it can cause without anyone acting.
    pub(super) fn causes(&self) -> Vec<Topic> {
        let topics: Vec<&str> = match self {
            Self::Emit(emission) => return vec![emission.topic.clone()],
            Self::Alert { hold: true, .. } => vec![],
            Self::Alert { template, .. } if !template.contains_key("needs") => vec![own::RAISED],
            Self::Alert { .. } => [own::RAISED].into_iter().chain(own::AUTOMATIC).collect(),
            Self::Incident(_) => own::AUTOMATIC.into(),
        };
        topics.into_iter().filter_map(|topic| topic.parse().ok()).collect()
    }

    /// What `rule` is to do about a match, under the match's `id`.
    pub fn plan(
        &self,
        (rule, id): (&str, &str),
        found: &Match,
        zones: &BTreeMap<String, Zone>,
    ) -> Result<PlannedAction, String> {
        let zone = found.key.get("zone").and_then(|name| zones.get(name));
        let place = found.evidence.iter().rev().find_map(|event| event.place);
        let place = place.or_else(|| Some(zone?.area.centre()));
        let placeless =
            |field: &str| format!("no event had a place, and the rule gives no `{field}`");
        let quoted = &found.evidence[found.evidence.len().saturating_sub(MAX_QUOTED_EVENTS)..];
        // A scoped event is quoted only in an event that inherits its scopes.
        let inherits = matches!(self, Self::Emit(Emission { scopes: None, .. }));
        let quoted = Vec::from_iter(quoted.iter().filter(|event| inherits || !event.is_scoped()));
        let mention = |event: &Event| {
            format!("{} at {}", event.topic, event.time.to_rfc3339_opts(SecondsFormat::Secs, true))
        };
        match self {
            Self::Alert { needs_zone: true, .. } if zone.is_none() => {
                let name = one_short_line(found.key.get("zone").map_or("", String::as_str));
                Err(format!(
                    "there is no zone `{name}`, and the rule gives no `radius` or `alert.reach`"
                ))
            }
            Self::Alert { template, hold, radius, .. } => {
                let mut alert = render_template(template, id, found);
                if alert["area"].is_null() {
                    alert["area"] = match (zone, radius) {
                        (Some(zone), None) => zone.spec.to_json(),
                        _ => json!(place.ok_or_else(|| placeless("area"))?),
                    };
                    if let Some(radius) = radius {
                        alert["area"]["radius"] = json!(radius);
                    }
                }
                // An alert is public, and a source may be somebody's own device, so sources are
                // left out.
                alert["attributes"]["evidence"] =
                    quoted.iter().map(|event| mention(event)).collect();
                alert["attributes"]["rule"] = rule.into();
                Ok(if *hold { PlannedAction::Hold(alert) } else { PlannedAction::Alert(alert) })
            }
            Self::Incident(template) => {
                let mut incident = render_template(template, id, found);
                if incident["at"].is_null() {
                    incident["at"] = json!(place.ok_or_else(|| placeless("at"))?);
                }
                let own = incident["notes"].as_str().map(|notes| format!("{notes}\n"));
                let mut notes = format!("{}Rule {rule}:", own.unwrap_or_default());
                for event in quoted {
                    notes +=
                        &format!("\n{} from {}", mention(event), one_short_line(&event.source));
                }
                notes.truncate(notes.floor_char_boundary(MAX_NOTES_BYTES));
                incident["notes"] = notes.into();
                Ok(PlannedAction::Incident(incident))
            }
            Self::Emit(Emission { topic, attributes, importance, scopes, of_absent }) => {
                let source = format!("{}{rule}", own::RULE_SOURCE);
                let mut event = Event::new(id.into(), topic.clone(), source, found.time);
                let keys = found.key.iter().map(|(name, value)| (name.clone(), json!(value)));
                event.attributes.extend(keys);
                if let Some(value) = found.value {
                    event.attributes.insert(VALUE.into(), value.into());
                    event.attributes.insert(WINDOW_END.into(), json!(found.time));
                }
                match scopes {
                    Some(scopes) => event.scopes = scopes.clone(),
                    None => {
                        let all = BTreeSet::from_iter(found.scopes.iter().chain(of_absent));
                        event.inherited_scopes = all.into_iter().cloned().collect();
                    }
                }
                for (name, value) in attributes {
                    event.attributes.insert(name.clone(), substitute(value, found));
                }
                let evidence = quoted.iter().map(|event| {
                    json!({"topic": event.topic, "source": event.source, "id": event.id, "time": event.time})
                });
                event.attributes.insert("evidence".into(), evidence.collect());
                (event.place, event.importance) = (place, *importance);
                Ok(PlannedAction::Emit(event))
            }
        }
    }
}

fn is_help(topic: &Topic) -> bool {
    topic.as_str() == HELP_TOPIC
}

/// A template as JSON, with a placeholder for the place that a match would supply.
fn sample(template: &Map<String, Value>, place: &str) -> anyhow::Result<Vec<u8>> {
    if let Some(field) = ["id", "expires"].iter().find(|field| template.contains_key(**field)) {
        bail!("{field}: a rule fires many times, so it cannot have one of its own");
    }
    let mut sample = template.clone();
    sample.entry(place).or_insert(json!(Point::new(0.0, 0.0)?));
    Ok(serde_json::to_vec(&sample)?)
}

/// Validates the template, and returns the reach that it or its hazard states.
fn check_alert(
    template: &Map<String, Value>,
    config: &Sections<'_>,
) -> anyhow::Result<Option<Reach>> {
    let (alert, _) = Alert::from_json(&sample(template, "area")?)?;
    let usual = config.hazards.get(&alert.hazard).context("hazard")?.reach;
    for name in alert.brokers.iter().flatten() {
        ensure!(config.brokers.contains(&name), "brokers: there is no broker `{name}`");
    }
    Ok(alert.reach.or(usual))
}

fn check_incident(template: &Map<String, Value>) -> anyhow::Result<()> {
    hailer_formats::json::read::<NewIncident>(&sample(template, "at")?)?.details()?;
    Ok(())
}

fn render_template(template: &Map<String, Value>, id: &str, found: &Match) -> Value {
    let fields =
        template.iter().map(|(name, value)| match TEMPLATED_FIELDS.contains(&name.as_str()) {
            true => (name.clone(), substitute(value, found)),
            false => (name.clone(), value.clone()),
        });
    fields.chain([("id".into(), id.into())]).collect()
}

/// Replaces each `{name}` with the aggregate's value or the key of that name, or else with the latest
/// event's attribute.
fn substitute(value: &Value, found: &Match) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, v)| (name.clone(), substitute(v, found))).collect()
        }
        Value::Array(items) => items.iter().map(|item| substitute(item, found)).collect(),
        Value::String(text) => {
            let (mut done, mut rest) = (String::new(), text.as_str());
            while let Some((before, (name, after))) = rest
                .split_once('{')
                .and_then(|(before, open)| Some((before, open.split_once('}')?)))
            {
                let latest = || found.evidence.iter().rev().find_map(|event| event.field(name));
                let value = found.value.filter(|_| name == VALUE).map(for_reading);
                let substitution = value
                    .or_else(|| found.key.get(name).cloned())
                    .or_else(latest)
                    .map(|text| one_short_line(&text));
                done += before;
                done +=
                    substitution.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or("?");
                rest = after;
            }
            (done + rest).into()
        }
        other => other.clone(),
    }
}

/// A number in a sentence: to two decimals, or to three significant digits if that is more.
fn for_reading(number: f64) -> String {
    let decimals = (2.0 - number.abs().log10().floor()).clamp(2.0, 20.0) as usize;
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A device's text, cut short and on one line.
fn one_short_line(text: &str) -> String {
    text.chars()
        .take(MAX_SUBSTITUTION_CHARS)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}
