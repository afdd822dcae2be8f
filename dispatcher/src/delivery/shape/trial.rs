//! Trying a template on made-up messages, so that its faults show before an emergency does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{anyhow, bail, ensure};
use hailer_adapters::Message;
use minijinja::value::Object;
use minijinja::{ErrorKind, UndefinedBehavior, Value};
use quick_xml::events::Event;

use super::escape::Syntax;
use super::is_alert;
use super::sample::{self, Fields, Sample};
use super::template::{Form, Template};
use super::view::Shared;
use crate::delivery::config::BrokerConfig;

/// Refuses a template that fails on alerts, finds which other messages it is for, and returns warnings.
pub(super) fn run(template: &mut Template, broker: &BrokerConfig) -> anyhow::Result<Vec<String>> {
    check_names(template, broker)?;
    let mut strict = template.clone();
    strict.environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    let (mut warnings, mut left_out) = (Vec::new(), Vec::new());
    for kind in sample::KINDS {
        match try_kind(template, &strict, broker, kind) {
            Err(error) if is_alert(kind) => return Err(error),
            Err(error) => left_out.push((kind, error)),
            Ok(()) if is_alert(kind) => {}
            Ok(()) => template.other_kinds.push(kind),
        }
    }
    if let Some((_, first)) = left_out.first() {
        let kinds = Vec::from_iter(left_out.iter().map(|it| it.0)).join(", ");
        warnings.push(format!("these go as CloudEvents, since the template does not fit them: {kinds}. The first: {first}"));
    }

    let sample = Sample::new(sample::KINDS[0], Fields::Usual, broker);
    let text = all_text(&render(template, &sample)?);
    if broker.needs_contact.is_none() && text.contains(sample::CONTACT_PREFIX) {
        warnings.push("the template writes a contact, which is absent for those who have none. `needs_contact` counts them as unreached".into());
    }
    let named = sample.marks.iter().filter(|mark| text.contains(*mark)).count();
    match (named, sample.marks.len()) {
        (named, all) if named == all || all == 1 => {}
        (0, _) => warnings.push(
            "the template names no recipient, so its consumer cannot tell whom a batch is for"
                .into(),
        ),
        _ => bail!(
            "message.body: it names only some of a batch's recipients, so the rest would not be told. \
             Name them all, or set `delivery = \"each\"`"
        ),
    }
    Ok(warnings)
}

/// Refuses a name that no message has, also in a branch that the samples do not take.
fn check_names(template: &Template, broker: &BrokerConfig) -> anyhow::Result<()> {
    let mut known =
        BTreeSet::from(["specversion", "id", "data", "data.recipients"].map(String::from));
    known.extend((!broker.include_contact.is_empty()).then(|| "data.contacts".into()));
    known.extend(template.environment.globals().map(|(name, _)| name.to_owned()));
    for kind in sample::KINDS {
        let envelope = Sample::new(kind, Fields::All, broker).envelope;
        known.extend(envelope.attributes.iter().map(|(name, _)| (*name).to_owned()));
        known.extend(envelope.data.keys().map(|name| format!("data.{name}")));
    }
    for (name, part) in template.environment.templates() {
        let setting = if name.starts_with("body.") { "body" } else { name };
        for path in BTreeSet::from_iter(part.undeclared_variables(true)) {
            let depth = if path.starts_with("data.") { 2 } else { 1 };
            let path = Vec::from_iter(path.split('.').take(depth)).join(".");
            let hint = match path.as_str() {
                _ if known.contains(&path) => continue,
                "data.contacts" => ", until `include_contact` names a kind".into(),
                _ if known.contains(&format!("data.{path}")) => format!("; write `data.{path}`"),
                _ => String::new(),
            };
            bail!("message.{setting}: no message has `{path}`{hint}");
        }
    }
    Ok(())
}

fn try_kind(
    template: &Template,
    strict: &Template,
    broker: &BrokerConfig,
    kind: &str,
) -> anyhow::Result<()> {
    let full = Sample::new(kind, Fields::All, broker);
    let mut shared = Shared::of(&full.envelope);
    for name in ["attributes", "quality", "needs"] {
        shared.data.entry(name.into()).and_modify(|it| *it = Value::from_object(AnyKey));
    }
    let kinds = broker
        .include_contact
        .iter()
        .flat_map(|kind| ["", "_2", "_3"].map(|number| (format!("{kind}{number}"), "1")));
    let contacts = Value::from(BTreeMap::from_iter(kinds));
    let contacts = full.marks.iter().map(|mark| (mark.clone(), contacts.clone()));
    shared.data.insert("contacts".into(), Value::from(BTreeMap::from_iter(contacts)));
    if let Err(fault) = strict.fill(&mut Form::new(shared), &full.to, &mut full.blank())
        && fault.kind == Some(ErrorKind::UndefinedError)
    {
        bail!("{}: it writes a field that no {kind} has", fault.text);
    }
    for (fields, which) in [
        (Fields::Usual, "a sample"),
        (Fields::Awkward, "quotes and line breaks in a"),
        (Fields::Required, "the absence of optional fields in a"),
    ] {
        render(template, &Sample::new(kind, fields, broker))
            .map_err(|error| anyhow!("{error}. That came of {which} {kind}"))?;
    }
    let text =
        |kind, fields| anyhow::Ok(all_text(&render(template, &Sample::new(kind, fields, broker))?));
    let has_words =
        |fields| anyhow::Ok(text(kind, fields)?.to_lowercase().contains(sample::ALERT_WORD));
    ensure!(
        !is_alert(kind) || !has_words(Fields::Usual)? || has_words(Fields::Required)?,
        "message.body: a {kind} with only a headline would have no words. Write `data.short_text or data.headline`"
    );
    if kind == "hailer.stand-down" {
        let without_id = |kind| {
            anyhow::Ok(
                text(kind, Fields::Usual)?
                    .replace(&Sample::new(kind, Fields::Usual, broker).blank().id, ""),
            )
        };
        ensure!(
            without_id("hailer.assignment").ok() != Some(without_id(kind)?),
            "message.body: a stand-down would read just as an assignment does. Write `type` or `data.state`"
        );
    }
    ensure!(
        is_alert(kind) || !is_left_wordless(template, Sample::new(kind, Fields::Usual, broker))?,
        "message.body: it writes an alert's words, which no {kind} has"
    );
    Ok(())
}

/// Whether the template has a place for an alert's words, and nothing of `sample` to put there.
fn is_left_wordless(template: &Template, mut sample: Sample) -> anyhow::Result<bool> {
    const MARK: &str = "AlertWords";
    let has = |sample: &Sample, word: &str| {
        anyhow::Ok(String::from_utf8_lossy(&render(template, sample)?.body).contains(word))
    };
    let has_its_own = has(&sample, sample::OTHER_WORDS)?;
    for field in ["headline", "short_text", "instruction", "description"] {
        sample.envelope.data.insert(field.into(), MARK.into());
    }
    Ok(!has_its_own && has(&sample, MARK)?)
}

fn render(template: &Template, sample: &Sample) -> anyhow::Result<Message> {
    let mut message = sample.blank();
    template
        .fill(&mut template.form(&sample.envelope), &sample.to, &mut message)
        .map_err(|fault| anyhow!(fault.text))?;
    template.broker.check_headers(&message).map_err(|cause| anyhow!("message: {cause}"))?;
    if Syntax::of(message.content_type()) == Syntax::Xml
        && !message.content_type().contains("text/html")
    {
        check_xml(&message.body)
            .map_err(|cause| anyhow!("message.body: it is not sound XML: {cause}"))?;
    }
    Ok(message)
}

fn all_text(message: &Message) -> String {
    let headers = message.headers.iter().map(|(_, value)| &**value);
    String::from_iter(headers.chain([&*String::from_utf8_lossy(&message.body)]))
}

fn check_xml(body: &[u8]) -> anyhow::Result<()> {
    let (mut reader, mut open) = (quick_xml::Reader::from_reader(body), 0);
    loop {
        match reader.read_event()? {
            Event::Start(tag) | Event::Empty(tag) if tag.attributes().any(|it| it.is_err()) => {
                bail!("an attribute is malformed")
            }
            Event::Start(_) => open += 1,
            Event::End(_) => open -= 1,
            Event::CData(_) => {
                bail!("values are escaped already, and CDATA would keep the escapes")
            }
            Event::Eof => break,
            _ => {}
        }
    }
    ensure!(open == 0, "an element is not closed");
    Ok(())
}

/// Stands in for a field whose keys are the sender's own choice.
#[derive(Debug)]
struct AnyKey;

impl Object for AnyKey {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(Value::from_object(Self))
    }
}
