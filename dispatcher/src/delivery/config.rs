//! `[brokers.NAME]` and `[failover]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use hailer_adapters::{Capabilities, Settings};
use hailer_core::{Span, SubscriberId};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::shape::MessageConfig;
use crate::platform::{expand, is_name};

#[derive(Clone, PartialEq, Deserialize)]
pub(crate) struct BrokerConfig {
    pub url: String,
    /// The URL and the adapter's own settings as they are written, where they name a file.
    #[serde(skip)]
    pub(super) from_files: BTreeMap<String, String>,
    #[serde(default)]
    pub message: MessageConfig,
    #[serde(default)]
    pub delivery: Mode,
    pub prefix: Option<String>,
    pub declare: Option<bool>,
    #[serde(alias = "stream")]
    pub exchange: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    #[serde(default)]
    pub addresses: AddressNames,
    #[serde(default)]
    pub include_contact: Vec<String>,
    /// The kind of contact without which nobody is sent here.
    pub needs_contact: Option<String>,
    /// A message counts as reached only once a receipt says so.
    #[serde(default)]
    pub receipts: bool,
    pub(super) receipt_timeout: Option<Span>,
    #[serde(default)]
    pub test_recipients: Vec<SubscriberId>,
    /// It is shared with neighbouring agencies, and carries no alert or assignment.
    #[serde(default)]
    pub neighbours_only: bool,
    pub max_rate: Option<Rate>,
    window: Option<usize>,
    timeout: Option<Span>,
    /// The settings of one kind of broker. Its adapter refuses those that it does not know.
    #[serde(flatten)]
    options: BTreeMap<String, toml::Value>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FailoverConfig {
    /// The brokers on which each person is tried in turn.
    pub order: Vec<String>,
    /// How long a receipt is awaited, on a broker that does not say.
    pub after: Option<Span>,
}

impl FailoverConfig {
    pub(super) fn check(&self, brokers: &BTreeMap<String, BrokerConfig>) -> anyhow::Result<()> {
        ensure!(self.order.len() >= 2, "order: name at least two brokers");
        for (index, name) in self.order.iter().enumerate() {
            ensure!(brokers.contains_key(name), "order: no broker is called `{name}`");
            ensure!(!self.order[..index].contains(name), "order: `{name}` is named twice");
        }
        ensure!(self.after != Some(Span::ZERO), "after: must be more than 0 s");
        Ok(())
    }
}

/// How many recipients a message has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Each,
    Batch,
}

/// The operator's own names, in the broker's own syntax.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AddressNames {
    pub high: Option<String>,
    pub medium: Option<String>,
    pub low: Option<String>,
    pub dispatch: Option<String>,
    pub drill: Option<String>,
    pub events: Option<String>,
}

/// Recipients in a second.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Rate(pub f64);

impl TryFrom<toml::Value> for Rate {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let read = || {
            let (count, unit) = value.as_str()?.split_once('/')?;
            let seconds = match unit.trim() {
                "s" | "sec" | "second" => 1.0,
                "min" | "minute" => 60.0,
                "h" | "hour" => 3600.0,
                _ => return None,
            };
            let count: u32 = count.trim().parse().ok().filter(|count| *count > 0)?;
            Some(Self(f64::from(count) / seconds))
        };
        read().ok_or_else(|| format!("{value} is not a rate such as \"100/s\" or \"600/min\""))
    }
}

impl BrokerConfig {
    /// The defaults for the broker at `url`.
    pub fn at(url: &str) -> anyhow::Result<Self> {
        Ok(toml::Table::from_iter([("url".into(), url.into())]).try_into()?)
    }

    /// Takes the section as it is `written`, so that its secrets can be read again.
    pub fn note_files(&mut self, written: &toml::Table) {
        let is_adapters = |name: &String| name == "url" || self.options.contains_key(name);
        let mut all = flatten("", written.iter().filter(|(name, _)| is_adapters(name)));
        all.retain(|_, text| expand::names_a_file(text));
        self.from_files = all;
    }

    /// How many messages may wait for the broker's answer.
    pub fn window(&self, broker: &Capabilities) -> usize {
        self.window.unwrap_or(match self.delivery {
            Mode::Each => broker.window,
            Mode::Batch => 32,
        })
    }

    /// How long the broker may take to connect or answer before the connection counts as lost.
    pub fn timeout(&self) -> Span {
        self.timeout.unwrap_or(Span::from_secs(15))
    }

    /// Checks the settings, and gives the adapter's share of them.
    pub fn settings(&self, name: &str) -> anyhow::Result<Settings> {
        ensure!(
            is_name(name, |byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte)),
            "a broker's name may hold only letters, digits, - and _"
        );
        if let Some(prefix) = &self.prefix
            && !is_name(prefix, |byte| byte.is_ascii_lowercase() || byte == b'-')
        {
            bail!("prefix: `{prefix}` may hold only a-z, 0-9 and -");
        }
        ensure!(
            self.window.is_none_or(|window| (1..=65_535).contains(&window)),
            "window: must be from 1 to 65535"
        );
        ensure!(self.timeout() >= Span::from_millis(100), "timeout: must be at least 100 ms");
        ensure!(self.receipt_timeout != Some(Span::ZERO), "receipt_timeout: must be more than 0 s");
        if let Some(kind) = &self.needs_contact {
            ensure!(
                !kind.trim().is_empty(),
                "needs_contact: name a kind of contact, such as \"sms\""
            );
            ensure!(
                self.include_contact.is_empty() || self.include_contact.contains(kind),
                "needs_contact: `{kind}` is not among the kinds in include_contact"
            );
        }

        let mut settings = Settings::new(name, &self.url);
        settings.declare = self.declare.unwrap_or(true);
        settings.prefix = self.prefix.clone();
        settings.container = self.exchange.clone();
        settings.ca_file = self.ca_file.clone();
        settings.cert_file = self.cert_file.clone();
        settings.key_file = self.key_file.clone();
        settings.options = flatten("", &self.options);
        Ok(settings)
    }
}

/// Each value as text, under its dotted name.
fn flatten<'a>(
    prefix: &str,
    table: impl IntoIterator<Item = (&'a String, &'a toml::Value)>,
) -> BTreeMap<String, String> {
    let entries = |(name, value): (&String, &toml::Value)| match value {
        toml::Value::Table(inner) => flatten(&format!("{prefix}{name}."), inner),
        toml::Value::String(text) => [(format!("{prefix}{name}"), text.clone())].into(),
        other => [(format!("{prefix}{name}"), other.to_string())].into(),
    };
    table.into_iter().flat_map(entries).collect()
}
