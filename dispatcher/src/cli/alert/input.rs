//! An alert as it is given on the command line: a file, a template, or flags.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use chrono::{DateTime, Utc};
use hailer_core::{AlertId, Reach, Scope};
use hailer_formats::alert::{Alert, AreaSpec, Block, Text};
use hailer_formats::cap::{self, Kind};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::zones::{Zone, Zones};
use super::{area, edit};
use crate::cli::client::Client;
use crate::cli::output::{printable, read_input};

#[derive(clap::Args)]
pub(crate) struct AlertInput {
    /// The alert as JSON or CAP, or `-` for standard input
    #[arg(conflicts_with_all = ["Flags", "ZoneFlags"])]
    file: Option<PathBuf>,
    /// How far from the area people are told, or `everyone`. It takes the place of the file's
    #[arg(long, value_name = "DISTANCE")]
    reach: Option<Reach>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    zones: Zones,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "The alert, instead of a file")]
struct Flags {
    /// What the danger is, such as flooding
    #[arg(long)]
    hazard: Option<String>,
    /// Take the hazard and the words from this stored template
    #[arg(long, value_name = "NAME", conflicts_with_all = [
        "hazard", "language", "zone", "severity", "headline", "instruction", "short_text",
        "description", "translation", "add_area", "remove_area"])]
    template: Option<String>,
    /// Fills one of the template's blanks; may be repeated
    #[arg(long = "field", value_name = "NAME=TEXT",  value_parser = field)]
    fields: Vec<(String, String)>,
    /// The language of the words, apart from their translations [default: en]
    #[arg(long, value_name = "TAG")]
    language: Option<String>,
    /// With an id of your own, the command is safe to repeat
    #[arg(long)]
    id: Option<AlertId>,
    /// When the hazard begins, in RFC 3339. It is sent at once all the same
    #[arg(long, value_name = "TIME")]
    starts: Option<DateTime<Utc>>,
    /// When it ends, in RFC 3339 [default: after the hazard's lifetime]
    #[arg(long, value_name = "TIME")]
    expires: Option<DateTime<Utc>>,
    /// Only through this broker; may be repeated
    #[arg(long = "broker", value_name = "NAME")]
    brokers: Option<Vec<String>>,
    /// Only to members of this scope; may be repeated
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Option<Vec<Scope>>,
    /// Go on telling those who arrive while it is live
    #[arg(long)]
    follow: bool,
    /// Also tell those who have no known place, or only a postal code whose centre is nearby
    #[arg(long)]
    include_unjudged: bool,
    /// Send it to the drill addresses, never the live ones
    #[arg(long)]
    drill: bool,
}

fn field(given: &str) -> anyhow::Result<(String, String)> {
    let (name, text) = given.split_once('=').context("expected NAME=TEXT")?;
    Ok((name.into(), text.into()))
}

/// An alert that is ready to go in a request.
pub(super) struct Document {
    body: Vec<u8>,
    content_type: &'static str,
    reach: Option<Reach>,
}

impl AlertInput {
    /// Reads it as a whole alert.
    pub(super) fn read(&self) -> anyhow::Result<Document> {
        if let Some(path) = &self.file {
            return Ok(self.document(read_input(path)?));
        }
        if self.flags.template.is_some() {
            return Ok(self.document(self.filled_template()?.to_string().into()));
        }
        let (Some(hazard), [_, ..]) = (&self.flags.hazard, &self.zones.0[..]) else {
            bail!("give a file, or --template, or --hazard with --headline and --at or --area");
        };
        let mut blank = Alert::new(hazard, Block::new(AreaSpec::default(), Text::new("", "")));
        blank.blocks.clear();
        self.document_of(self.applied_to(blank, &[])?)
    }

    /// Whether an update gives the whole alert again, and does not change a part of it.
    pub(super) fn is_whole(&self) -> bool {
        let is_plain =
            matches!(self.zones.0[..], [Zone { name: None, at: Some(_), headline: Some(_), .. }]);
        let Flags { template, hazard, .. } = &self.flags;
        self.file.is_some() || template.is_some() || hazard.is_some() && is_plain
    }

    pub(super) fn is_empty(&self) -> bool {
        let has_flags = self.flags != Flags::default() || !self.zones.0.is_empty();
        self.file.is_none() && self.reach.is_none() && !has_flags
    }

    pub(super) fn is_template(&self) -> bool {
        self.flags.template.is_some()
    }

    pub(super) fn gives_expiry(&self) -> bool {
        self.flags.expires.is_some()
    }

    /// `alert` as the flags change its zones, and without the `lifted` zones.
    pub(super) fn applied_to(&self, mut alert: Alert, lifted: &[String]) -> anyhow::Result<Alert> {
        ensure!(self.flags.fields.is_empty(), "--field needs --template");
        alert.reach = self.reach.or(alert.reach);
        edit::apply(&mut alert, &self.zones.0, lifted, self.flags.language.as_deref())?;
        Ok(alert)
    }

    /// `alert` with the flags that are for the whole of it.
    pub(super) fn document_of(&self, alert: Alert) -> anyhow::Result<Document> {
        Ok(self.document(self.flags.over(serde_json::to_value(alert)?).to_string().into()))
    }

    fn filled_template(&self) -> anyhow::Result<Value> {
        let area = self.zones.0.first().map(|it| area::given(it.at, it.radius, &it.areas));
        let area = area.transpose()?.flatten().context("--template needs --at or --area")?;
        let mut fields = BTreeMap::new();
        for (name, text) in &self.flags.fields {
            ensure!(fields.insert(name, text).is_none(), "--field gives `{name}` twice");
        }
        let template = &self.flags.template;
        Ok(self.flags.over(json!({"template": template, "fields": fields, "area": area.to_json()})))
    }

    fn document(&self, body: Vec<u8>) -> Document {
        let content_type =
            if cap::looks_like_xml(&body) { "application/cap+xml" } else { "application/json" };
        Document { body, content_type, reach: self.reach }
    }
}

impl Flags {
    /// `alert` with the fields that were given.
    fn over(&self, mut alert: Value) -> Value {
        let given = [
            ("id", json!(self.id)),
            ("hazard", json!(self.hazard)),
            ("starts", json!(self.starts)),
            ("expires", json!(self.expires)),
            ("brokers", json!(self.brokers)),
            ("scopes", json!(self.scopes)),
            ("follow", json!(self.follow.then_some(true))),
            ("include_unjudged", json!(self.include_unjudged.then_some(true))),
            ("drill", json!(self.drill.then_some(true))),
        ];
        for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
            alert[name] = value;
        }
        alert
    }
}

impl Document {
    pub fn is_cap(&self) -> bool {
        cap::looks_like_xml(&self.body)
    }

    /// For a CAP message whose audience is that of an earlier alert, what to ask before sending it.
    pub fn question(&self) -> Option<String> {
        let message = cap::read(&self.body).ok()?;
        let is_placed = message.infos.iter().any(|info| info.has_area());
        let follows = message.kind == Kind::Cancel || message.kind == Kind::Update && !is_placed;
        let earlier: Vec<_> = message.references.iter().map(|r| printable(&r.identifier)).collect();
        follows.then(|| format!("{} {}?", message.kind.as_str(), earlier.join(", ")))
    }

    pub fn request(&self, client: &Client, method: Method, segments: &[&str]) -> RequestBuilder {
        let request = client.request(method, segments).query(&[("reach", self.reach)]);
        request.header(CONTENT_TYPE, self.content_type).body(self.body.clone())
    }
}
