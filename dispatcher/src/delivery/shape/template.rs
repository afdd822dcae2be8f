//! A body, content type and headers from the operator's own templates.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use hailer_adapters::{Capabilities, Message};
use minijinja::{Environment, ErrorKind, UndefinedBehavior, Value};
use serde::de::IgnoredAny;

use super::escape::{self, Syntax};
use super::stencil::{self, Stencil};
use super::view::{Event, Shared};
use super::{MessageConfig, is_alert};
use crate::delivery::envelope::{Addressees, Envelope};

const CONTENT_TYPE: &str = "content_type";
/// The steps that one rendering may take: a few hundred for each recipient of a full batch.
const FUEL: u64 = 300_000;
/// As much as Kafka and NATS take by default.
const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Template {
    pub environment: Environment<'static>,
    /// Each header's name, and that of its template.
    headers: Vec<(Arc<str>, String)>,
    pub broker: Capabilities,
    /// The types of message that it is for, besides those of alerts.
    pub other_kinds: Vec<&'static str>,
}

/// What is known of one envelope's messages. A part is kept once it has been rendered without a
/// look at any message's id or recipients, since it is then the same for all.
pub(super) struct Form {
    shared: Arc<Shared>,
    content_type: Option<(Arc<str>, Syntax)>,
    headers: Vec<Option<Arc<str>>>,
    /// It is looked for with the first message, and is `Some(None)` if there is none.
    stencil: Option<Option<Stencil>>,
    /// A failure that takes long is not repeated for each of a million people.
    runaway: Option<Fault>,
}

/// Why a message could not be made. It begins with the setting's name.
#[derive(Clone)]
pub(super) struct Fault {
    pub text: String,
    pub kind: Option<ErrorKind>,
}

impl Fault {
    fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), kind: None }
    }
}

impl From<minijinja::Error> for Fault {
    fn from(error: minijinja::Error) -> Self {
        let name = error.name().unwrap_or_default();
        let setting = if name.starts_with("body.") { "body" } else { name };
        let line = error.line().map(|line| format!("line {line}: ")).unwrap_or_default();
        let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
        let text = format!("message.{setting}: {line}{}{detail}", error.kind());
        Self { text, kind: Some(error.kind()) }
    }
}

impl Form {
    pub fn new(shared: Shared) -> Self {
        Self {
            shared: Arc::new(shared),
            content_type: None,
            headers: Vec::new(),
            stencil: None,
            runaway: None,
        }
    }
}

impl Template {
    pub fn new(config: &MessageConfig, broker: &Capabilities) -> anyhow::Result<Self> {
        let mut environment = Environment::new();
        // Most of an alert's fields are optional. Names that no message has are refused at start.
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        environment.set_auto_escape_callback(escape::of_template);
        environment.set_formatter(escape::write);
        environment.set_fuel(Some(FUEL));
        environment.remove_filter("safe");
        environment.add_filter("tojson", escape::to_json);

        let body = config.body.as_ref().context("message.body: a template needs one")?;
        let content_type = config.content_type.as_deref().unwrap_or("application/json");
        let headers = Vec::from_iter(
            config.headers.keys().map(|name| (name.as_str().into(), format!("headers.{name}"))),
        );
        let sources = (Syntax::ALL.into_iter().map(|syntax| (syntax.template(), body.as_str())))
            .chain([(CONTENT_TYPE, content_type)])
            .chain(
                headers
                    .iter()
                    .map(|it| it.1.as_str())
                    .zip(config.headers.values().map(String::as_str)),
            );
        for (name, source) in sources {
            let added = environment.add_template_owned(name.to_owned(), source.to_owned());
            added.map_err(|error| anyhow!(Fault::from(error).text))?;
        }
        if let Some(source) = stencil::source(body) {
            // If cutting the gaps has spoilt it, the whole template serves.
            let _ = environment.add_template_owned(stencil::TEMPLATE, source);
        }
        Ok(Self { environment, headers, broker: broker.clone(), other_kinds: Vec::new() })
    }

    pub fn is_for(&self, kind: &str) -> bool {
        is_alert(kind) || self.other_kinds.contains(&kind)
    }

    pub fn form(&self, envelope: &Envelope) -> Form {
        Form::new(Shared::of(envelope))
    }

    pub fn fill(
        &self,
        form: &mut Form,
        to: &Addressees,
        message: &mut Message,
    ) -> Result<(), Fault> {
        if let Some(fault) = &form.runaway {
            return Err(fault.clone());
        }
        self.render_all(form, to, message).inspect_err(|fault| {
            form.runaway = (fault.kind == Some(ErrorKind::OutOfFuel)).then(|| fault.clone());
        })
    }

    fn render_all(
        &self,
        form: &mut Form,
        to: &Addressees,
        message: &mut Message,
    ) -> Result<(), Fault> {
        let event = Event::new(&form.shared, &message.id, to);
        let render = |name: &str| {
            self.environment.get_template(name)?.render(Value::from_dyn_object(event.clone()))
        };
        let (content_type, syntax) = kept(&mut form.content_type, &event, || {
            let text = render(CONTENT_TYPE)?;
            Ok((text.trim().into(), Syntax::of(&text)))
        })?;
        form.headers.resize(self.headers.len(), None);
        for ((name, template), known) in self.headers.iter().zip(&mut form.headers) {
            let value = kept(known, &event, || {
                Ok(escape::header_value(render(template)?, &self.broker).into())
            })?;
            if !value.is_empty() {
                message.headers.push((name.clone(), value));
            }
        }
        let filled = form.stencil.iter().flatten().find_map(|it| it.fill(&message.id, to));
        let body = match filled {
            Some(body) => body,
            None => {
                let body = render(syntax.template())?;
                check_body(&body, syntax, &content_type)?;
                let has_one_type = syntax == Syntax::Json && form.content_type.is_some();
                form.stencil.get_or_insert_with(|| {
                    event.take_was_asked();
                    let stencil = Stencil::new(&render(stencil::TEMPLATE).ok()?);
                    let is_true = stencil.fill(&message.id, to)? == body.as_bytes();
                    (has_one_type && is_true && !event.take_was_asked()).then_some(stencil)
                });
                body.into_bytes()
            }
        };
        (message.body, message.content_type) = (Bytes::from(body), Some(content_type));
        Ok(())
    }
}

/// What is `known`, or else what `render` gives.
fn kept<T: Clone>(
    known: &mut Option<T>,
    event: &Event,
    render: impl FnOnce() -> Result<T, Fault>,
) -> Result<T, Fault> {
    if let Some(known) = known {
        return Ok(known.clone());
    }
    let value = render()?;
    *known = (!event.take_was_asked()).then(|| value.clone());
    Ok(value)
}

fn check_body(body: &str, syntax: Syntax, content_type: &str) -> Result<(), Fault> {
    let check = |text: &str| serde_json::from_str::<IgnoredAny>(text).map(drop);
    let check_json = || match content_type.contains("ndjson") || content_type.contains("jsonl") {
        true => body.trim().lines().try_for_each(check),
        false => check(body),
    };
    let cause = match syntax {
        _ if body.trim().is_empty() => "it is empty".into(),
        _ if body.len() > MAX_BODY_BYTES => format!("it has over {MAX_BODY_BYTES} bytes"),
        Syntax::Json => match check_json() {
            Ok(()) => return Ok(()),
            Err(cause) => format!(
                "it is not JSON ({cause}). Each {{{{ value }}}} is written with its own quotes, so put \
                 none around it, and join texts with ~"
            ),
        },
        _ => return Ok(()),
    };
    Err(Fault::new(format!("message.body: {cause}")))
}
