//! Reading an alert in JSON, whose blocks may name templates in place of their words.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use chrono::Utc;
use hailer_core::Hazards;
use hailer_formats::alert::{Alert, MAX_BLOCKS, Severity};
use hailer_formats::{Error, json};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::blanks;
use super::store::{self, Name, Template};
use super::wording::Wording;
use crate::alerts::{Alerts, Request};
use crate::platform::http::BODY_LIMIT;
use crate::platform::problem::Result;

/// What only the template may give. Changing one text would leave its translations behind.
const WORDING: [&str; 7] =
    ["hazard", "language", "headline", "instruction", "short_text", "description", "translations"];
/// What says where, when and to whom. Anything else that a sender adds is beyond an approval.
const CIRCUMSTANCES: [&str; 14] = [
    "id",
    "area",
    "blocks",
    "except",
    "lifted",
    "reach",
    "starts",
    "expires",
    "drill",
    "brokers",
    "needs",
    "scopes",
    "follow",
    "include_unjudged",
];
/// An approval covers a field of one line this long: room for a place, but not for another message.
const MAX_APPROVED_FIELD_CHARS: usize = 80;

/// An alert with its own words, or with those of a template.
#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the body in the OpenAPI document")]
pub(crate) enum AlertBody {
    Worded(Box<Alert>),
    /// It may have any other field of an alert but the hazard, language and texts. Each of its
    /// `blocks` may have a `template` and `fields` too.
    FromTemplate {
        template: String,
        /// The text for each blank.
        fields: Option<BTreeMap<String, String>>,
        #[schema(value_type = Object)]
        area: Value,
    },
}

/// Reads an alert or an update, whichever way its JSON came in.
pub(crate) async fn read_alert(alerts: &Alerts, body: Bytes) -> Result<Request> {
    let at = Utc::now();
    let request = match tokio::task::spawn_blocking(move || parse(&body)).await?? {
        Parsed::Worded(request) => *request,
        Parsed::Unfilled(document) => {
            let names = Vec::from_iter(document.names.iter().map(|name| name.0.as_str()));
            let templates = store::named(alerts, &names).await?;
            let alerts = alerts.clone();
            tokio::task::spawn_blocking(move || document.fill(&alerts, &templates)).await??
        }
    };
    Ok(Request { at, ..request })
}

enum Parsed {
    Worded(Box<Request>),
    Unfilled(Document),
}

fn parse(body: &[u8]) -> Result<Parsed, Error> {
    // Most alerts name no template and some are large, so those are parsed only once.
    match Alert::from_json(body) {
        Ok((alert, warnings)) => Ok(Parsed::Worded(Request::new(alert, warnings).into())),
        Err(_) if names_a_template(body) => Document::read(body).map(Parsed::Unfilled),
        Err(error) => Err(error),
    }
}

fn names_a_template(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Outline<Blocks> {
        template: Option<IgnoredAny>,
        blocks: Option<Blocks>,
    }
    // Nothing is kept, so no budget applies. One that is over it is refused by name when it is read.
    let body = &hailer_formats::text::decode(body);
    serde_json::from_str::<Outline<IgnoredAny>>(body).is_ok_and(|alert| alert.template.is_some())
        || serde_json::from_str::<Outline<Vec<Outline<IgnoredAny>>>>(body)
            .is_ok_and(|alert| alert.blocks.iter().flatten().any(|it| it.template.is_some()))
}

/// An alert that names templates.
struct Document {
    alert: Value,
    names: BTreeSet<Name>,
    warnings: Vec<String>,
}

/// Calls `visit` with the alert's own fields, and then with each further block and its place.
fn each_block(
    alert: &mut Value,
    mut visit: impl FnMut(&mut Map<String, Value>, Option<&str>) -> Result<(), Error>,
) -> Result<(), Error> {
    let Some(own) = alert.as_object_mut() else { return Err(Error::new("expected an object")) };
    visit(own, None)?;
    let Some(Value::Array(blocks)) = own.get_mut("blocks") else { return Ok(()) };
    if blocks.len() >= MAX_BLOCKS {
        return Err(Error::too_large(format!("at most {MAX_BLOCKS} blocks")).within("blocks"));
    }
    for (index, block) in blocks.iter_mut().enumerate() {
        let place = format!("blocks[{index}]");
        let block = block.as_object_mut().ok_or_else(|| Error::at(&place, "expected an object"))?;
        visit(block, Some(&place)).map_err(|error| error.within(&place))?;
    }
    Ok(())
}

impl Document {
    fn read(body: &[u8]) -> Result<Self, Error> {
        let ((mut alert, warnings), mut names) = (json::value(body)?, BTreeSet::new());
        each_block(&mut alert, |block, _| {
            block.retain(|_, value| !value.is_null());
            if let Some(name) = block.get("template") {
                names.insert(Name::deserialize(name).map_err(|e| Error::at("template", e))?);
            }
            Ok(())
        })?;
        Ok(Self { alert, names, warnings })
    }

    fn fill(mut self, alerts: &Alerts, templates: &[Template]) -> Result<Request> {
        let mut filling = Filling {
            templates,
            hazards: &alerts.registry.hazards,
            hazard: None,
            bytes: 0,
            unapproved: None,
        };
        each_block(&mut self.alert, |block, place| filling.fill(block, place))?;
        let (alert, more) = Alert::from_json(&serde_json::to_vec(&self.alert)?)?;
        self.warnings.extend(more);

        let has_approval = templates.iter().any(|template| template.approved_by.is_some());
        if let Some(cause) = &filling.unapproved
            && has_approval
            && alerts.config.approve_above.is_some()
        {
            self.warnings.push(format!("it is not exempt from approval, because {cause}"));
        }
        Ok(Request {
            is_preapproved: filling.unapproved.is_none(),
            templates: templates.iter().map(|it| (it.name.clone(), it.version)).collect(),
            ..Request::new(alert, self.warnings)
        })
    }
}

struct Filling<'a> {
    templates: &'a [Template],
    hazards: &'a Hazards,
    /// The alert's, once its first block is filled.
    hazard: Option<String>,
    /// Of the words so far. A short request must not become an alert that no request could hold.
    bytes: usize,
    /// The first thing in the alert that no admin has approved.
    unapproved: Option<String>,
}

impl Filling<'_> {
    /// `place` is `None` for the alert's own block.
    fn fill(&mut self, block: &mut Map<String, Value>, place: Option<&str>) -> Result<(), Error> {
        let Some(name) = block.remove("template") else {
            self.note(|| format!("{} has words of its own", place.unwrap_or("its first block")));
            let hazard = block.get("hazard").and_then(|it| self.hazards.get(it.as_str()?).ok());
            self.hazard = self.hazard.take().or(hazard.map(|hazard| hazard.name.clone()));
            return Ok(());
        };
        let name = name.as_str().unwrap_or_default();
        let Template { wording, approved_by, .. } =
            (self.templates.iter().find(|it| it.name == name))
                .ok_or_else(|| Error::at("template", format!("there is no template `{name}`")))?;
        if let Some(field) = WORDING.iter().find(|field| block.contains_key(**field)) {
            return Err(Error::at(
                field,
                format!("comes from the template `{name}`; leave it out"),
            ));
        }
        let hazard = self.hazard.get_or_insert_with(|| wording.hazard.clone());
        if *hazard != wording.hazard {
            let cause = format!("`{name}` is for {}, and the alert for {hazard}", wording.hazard);
            return Err(Error::at("template", cause));
        }
        if approved_by.is_none() {
            self.note(|| format!("the template `{name}` is not approved"));
        }
        let fields = read_fields(block.remove("fields"), wording)?;
        let mut free = fields.iter().filter(|(name, _)| !wording.choices.contains_key(*name));
        if let Some((name, _)) = free.find(|(_, text)| !is_one_short_line(text)) {
            self.note(|| {
                format!("the field `{name}` is more than one line of {MAX_APPROVED_FIELD_CHARS} characters")
            });
        }

        let mut own = wording.filled(&fields)?;
        self.bytes += own.to_string().len();
        if self.bytes > BODY_LIMIT {
            return Err(Error::too_large(format!(
                "filled in, the alert is over {} MiB",
                BODY_LIMIT >> 20
            )));
        }
        own["severity"] = wording.severity.as_deref().into();
        if place.is_none() {
            own["hazard"] = wording.hazard.as_str().into();
            own["reach"] = serde_json::json!(wording.reach);
            own["attributes"] = wording.attributes.clone().into_iter().collect();
            add_missing_attributes(block, wording);
        } else if wording.severity.is_none() {
            // A further block has no attributes to take its severity from.
            let word = wording.attributes.get("severity").and_then(Value::as_str);
            own["severity"] = serde_json::json!(word.and_then(Severity::from_word));
        }
        let is_added = |(field, value): &(&String, &Value)| {
            !CIRCUMSTANCES.contains(&field.as_str()) && own[field.as_str()] != **value
        };
        if let Some((field, _)) = block.iter().find(is_added) {
            self.note(|| format!("the template `{name}` does not give that `{field}`"));
        }
        for (field, value) in own.as_object_mut().map(std::mem::take).unwrap_or_default() {
            block.entry(field).or_insert(value);
        }
        Ok(())
    }

    fn note(&mut self, unapproved: impl FnOnce() -> String) {
        self.unapproved.get_or_insert_with(unapproved);
    }
}

/// An alert's own attributes go over the template's one by one, and do not replace them all.
fn add_missing_attributes(alert: &mut Map<String, Value>, wording: &Wording) {
    if let Some(Value::Object(given)) = alert.get_mut("attributes") {
        for (name, value) in &wording.attributes {
            given.entry(name).or_insert_with(|| value.clone());
        }
    }
}

fn is_one_short_line(text: &str) -> bool {
    let breaks_line = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    text.chars().count() <= MAX_APPROVED_FIELD_CHARS && !text.contains(breaks_line)
}

/// A text for each of the template's blanks, and nothing else.
fn read_fields(given: Option<Value>, wording: &Wording) -> Result<BTreeMap<String, String>, Error> {
    let Value::Object(given) = given.unwrap_or_else(|| Map::new().into()) else {
        return Err(Error::at("fields", "expected an object with a text for each blank"));
    };
    let refuse = |name: &str, cause: String| Error::at(name, cause).within("fields");
    let (names, mut fields) = (Vec::from_iter(wording.blanks()), BTreeMap::new());
    for (name, value) in given {
        if !names.contains(&name.as_str()) {
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(refuse(&name, format!("the template has no such blank; it has {known}")));
        }
        let text = match value {
            Value::String(text) => text,
            Value::Number(number) => number.to_string(),
            Value::Null => continue,
            _ => return Err(refuse(&name, "expected text".into())),
        };
        if blanks::is_empty(&text) {
            continue;
        }
        if let Some(choices) = wording.choices.get(&name).filter(|it| !it.contains(&text)) {
            return Err(refuse(&name, format!("must be one of: {}", choices.join("; "))));
        }
        fields.insert(name, text);
    }
    let empty = Vec::from_iter(names.into_iter().filter(|name| !fields.contains_key(*name)));
    match empty.split_first() {
        None => Ok(fields),
        Some((name, [])) => Err(refuse(name, "this blank is empty".into())),
        Some((name, more)) => {
            Err(refuse(name, format!("this blank is empty, as is each of: {}", more.join(", "))))
        }
    }
}
