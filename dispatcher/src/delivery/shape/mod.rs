//! What a broker's consumers get: the body, content type, headers and priority of each message.
//!
//! Every shape is made from the message's CloudEvent. What many messages share is worked out once,
//! as a [`Form`], which is then filled in for each.

mod binary;
pub(crate) mod cap;
mod config;
mod escape;
pub(crate) mod sample;
mod stencil;
mod template;
mod trial;
mod view;

use std::sync::Arc;

use anyhow::{bail, ensure};
use hailer_adapters::{Capabilities, Header, Message};
use parking_lot::Mutex;

pub(super) use self::binary::read as read_binary;
pub(crate) use self::config::MessageConfig;
use self::config::{FormatName, Priorities};
use self::template::Template;
use super::Channel;
use super::config::{BrokerConfig, Mode};
use super::envelope::{Addressees, Envelope};
use super::signing::{self, Signer};
use super::wording::Wording;
use crate::platform::trace;

/// What shapes take from other sections of the configuration.
#[derive(Clone, Default)]
pub(crate) struct Sender {
    pub signer: Option<Arc<Signer>>,
    /// `cap.sender`
    pub cap_name: Option<String>,
}

enum Format {
    Structured,
    Binary,
    Cap { sender: Option<String> },
    Template(Box<Template>),
}

/// One broker's shape.
pub(crate) struct Shape {
    broker: String,
    format: Format,
    capabilities: Capabilities,
    priorities: Priorities,
    signer: Option<Arc<Signer>>,
    is_for_each: bool,
    /// What the operator should know of it, though it works.
    pub warnings: Vec<String>,
    last_fault: Mutex<Option<String>>,
}

/// The messages of one envelope in one shape, lacking only their ids and recipients.
pub(super) struct Form {
    pub envelope: Envelope,
    prepared: Prepared,
    priority: Option<u8>,
    is_drill: bool,
    /// For consumers whose tracing reads the protocol's own headers.
    trace: Vec<Header>,
}

enum Prepared {
    Structured,
    Binary(binary::Form),
    Cap(Box<cap::Form>),
    Template(template::Form),
}

/// Whether `kind` is the type of an alert's message.
fn is_alert(kind: &str) -> bool {
    matches!(kind, "hailer.alert" | "hailer.update" | "hailer.cancel")
}

impl Shape {
    /// Checks the settings, and tries a template. An error begins with the setting's name.
    pub(super) fn new(
        name: &str,
        broker: &BrokerConfig,
        can: &Capabilities,
        sender: &Sender,
    ) -> anyhow::Result<Self> {
        let config = &broker.message;
        let signer = sender.signer.clone().filter(|_| config.sign != Some(false));
        check(config, can, signer.is_some())?;
        let mut warnings = Vec::new();
        let format = match config.format {
            FormatName::Cloudevents => Format::Structured,
            FormatName::CloudeventsBinary => Format::Binary,
            FormatName::Cap => Format::Cap { sender: sender.cap_name.clone() },
            FormatName::Template => {
                let mut template = Template::new(config, can)?;
                warnings = trial::run(&mut template, broker)?;
                Format::Template(Box::new(template))
            }
        };
        let is_for_each = broker.delivery == Mode::Each;
        if config.format == FormatName::Cap && !is_for_each {
            warnings.push(
                "in batches, a CAP update or cancel cannot refer to the very messages that its people \
                 had: its consumer must match them by `incidents`, or use `delivery = \"each\"`"
                    .into(),
            );
        }
        Ok(Self {
            broker: name.to_owned(),
            format,
            capabilities: can.clone(),
            priorities: config.priority.clone(),
            signer,
            is_for_each,
            warnings,
            last_fault: Mutex::default(),
        })
    }

    pub(super) fn is_cloudevent(&self) -> bool {
        matches!(self.format, Format::Structured | Format::Binary)
    }

    pub fn is_cap(&self) -> bool {
        matches!(self.format, Format::Cap { .. })
    }

    /// What it takes from outside its broker's own settings.
    pub(super) fn sender(&self) -> (Option<&str>, Option<&str>) {
        let cap_name =
            if let Format::Cap { sender } = &self.format { sender.as_deref() } else { None };
        (self.signer.as_deref().map(Signer::key_id), cap_name)
    }

    /// The last reason why this dispatcher sent a message in the default shape.
    pub fn last_fault(&self) -> Option<String> {
        self.last_fault.lock().clone()
    }

    /// `of` is the wording and the text that an alert's envelope was made from.
    pub(super) fn form(
        &self,
        envelope: Envelope,
        channel: Channel,
        of: Option<(&Wording, u16)>,
    ) -> Form {
        let prepared = match &self.format {
            Format::Binary => Prepared::Binary(binary::Form::new(&envelope, &self.capabilities)),
            Format::Cap { sender } if is_alert(envelope.kind()) => Prepared::Cap(Box::new(
                cap::Form::new(&envelope, sender.as_deref(), of, self.is_for_each),
            )),
            Format::Template(template) if template.is_for(envelope.kind()) => {
                Prepared::Template(template.form(&envelope))
            }
            _ => Prepared::Structured,
        };
        let trace = [trace::PARENT, trace::STATE].into_iter().filter(|_| self.capabilities.headers);
        let trace = trace
            .filter_map(|name| Some((name.into(), envelope.attribute(name)?.into())))
            .collect();
        Form {
            envelope,
            prepared,
            priority: self.priorities.of(channel),
            is_drill: channel.is_drill(),
            trace,
        }
    }

    /// Gives `message`, which has its id, all the rest. If its own shape fails it gets the default
    /// one, so that it is not lost, and this returns why.
    pub(super) fn fill(
        &self,
        form: &mut Form,
        to: &Addressees,
        message: &mut Message,
    ) -> Option<String> {
        let fault = self.try_fill(form, to, message).err();
        if let Some(cause) = &fault {
            (message.content_type, message.headers) = (None, Vec::new());
            message.body = form.envelope.structured(&message.id, to);
            self.finish(form, message);
            let fault =
                format!("messages went as CloudEvents, because their own shape failed: {cause}");
            let mut last = self.last_fault.lock();
            if last.is_none() {
                tracing::warn!(broker = self.broker, "{fault}");
            }
            *last = Some(fault);
        }
        fault
    }

    fn try_fill(
        &self,
        form: &mut Form,
        to: &Addressees,
        message: &mut Message,
    ) -> Result<(), String> {
        let envelope = &form.envelope;
        match (&mut form.prepared, &self.format) {
            (Prepared::Binary(form), _) => form.fill(envelope, to, message),
            (Prepared::Cap(form), _) => form.fill(envelope, to, message)?,
            (Prepared::Template(form), Format::Template(template)) => {
                template.fill(form, to, message).map_err(|fault| fault.text)?
            }
            _ => message.body = envelope.structured(&message.id, to),
        }
        self.finish(form, message);
        self.capabilities.check_headers(message)
    }

    fn finish(&self, form: &Form, message: &mut Message) {
        for header in &form.trace {
            if !message.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(&header.0)) {
                message.headers.push(header.clone());
            }
        }
        message.priority = form.priority;
        if let Some(signer) = &self.signer {
            signer.sign(message, form.is_drill);
        }
    }

    /// Reshapes a notice, which is stored as its CloudEvent.
    pub(super) fn apply(&self, channel: Channel, message: &mut Message) {
        if let Some((envelope, to)) = Envelope::read(&message.body) {
            self.fill(&mut self.form(envelope, channel, None), &to, message);
        }
    }
}

/// Refuses what the broker cannot carry, or the format would ignore.
fn check(config: &MessageConfig, can: &Capabilities, is_signed: bool) -> anyhow::Result<()> {
    let has_template =
        config.body.is_some() || config.content_type.is_some() || !config.headers.is_empty();
    ensure!(
        config.format == FormatName::Template || !has_template,
        "message.format: `body`, `content_type` and `headers` need `format = \"template\"`"
    );
    let none = "this broker carries no headers";
    ensure!(
        can.headers || config.format != FormatName::CloudeventsBinary,
        "message.format: {none}, which binary mode needs"
    );
    ensure!(can.headers || config.headers.is_empty(), "message.headers: {none}");
    ensure!(
        can.headers || !is_signed,
        "message.sign: {none}, and so no signature. Set this to false to send its messages unsigned"
    );
    ensure!(is_signed || config.sign != Some(true), "message.sign: there is no [signing] section");
    for name in config.headers.keys() {
        ensure!(
            !is_signed || !name.eq_ignore_ascii_case(signing::HEADER),
            "message.headers: `{name}` is for the signature"
        );
        can.check_header(name, "").or_else(|cause| bail!("message.headers: {cause}"))?;
    }
    match (Channel::ALL.into_iter().filter_map(|it| config.priority.of(it)).max(), can.max_priority)
    {
        (Some(_), None) => bail!("message.priority: this broker has no priority property"),
        (Some(highest), Some(most)) if highest > most => {
            bail!("message.priority: the highest on this broker is {most}")
        }
        _ => Ok(()),
    }
}
