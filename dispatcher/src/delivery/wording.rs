//! What the messages of an alert's version say. Versions belong to `alerts`, which is a layer above
//! this one, so a lane learns about them through a callback.

use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, Utc};
use futures_util::future::BoxFuture;
use hailer_core::Tier;
use hailer_formats::alert::AreaSpec;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sqlx::PgConnection;

use super::Round;
use super::envelope::{Addressees, Envelope, Heading};
use crate::platform::trace::Trace;

/// Given the keys of versions, those among them whose wording is wanted, and whether with its
/// [`Setting`], it returns the ones that have been started and have not expired.
pub(crate) type ReadLiveVersions = for<'a> fn(
    &'a mut PgConnection,
    &'a [i64],
    &'a [i64],
    bool,
) -> BoxFuture<'a, sqlx::Result<Vec<LiveVersion>>>;

pub(crate) struct LiveVersion {
    pub key: i64,
    pub drill: bool,
    /// Since it was started, by the database's clock.
    pub age_s: f64,
    pub overtaken: Overtaken,
    pub wording: Option<Arc<Wording>>,
}

/// What has become of other alerts since a version was started.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Deserialize,
    Serialize,
    sqlx::Type,
)]
#[serde(rename_all = "kebab-case")]
#[repr(i32)]
pub(crate) enum Overtaken {
    #[default]
    No = 0,
    /// One has been cancelled, or has expired.
    ByAnEnding = 1,
    /// One has been raised or updated.
    ByAWarning = 2,
}

/// What an ending says in place of its own words, once those could mislead about other alerts.
/// An all-clear that has waited for the broker may arrive after a newer order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub(crate) struct LateWords {
    pub from: Overtaken,
    pub headline: String,
    pub short_text: Option<String>,
}

/// What every message of a version says.
#[derive(Deserialize)]
pub(crate) struct Wording {
    alert: String,
    number: i64,
    kind: String,
    pub drill: bool,
    accepted_at: DateTime<Utc>,
    pub started_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// The last expiry of any version so far. A broker must keep a correction for as long as it
    /// keeps what is corrected, or a phone that wakes late would get only the old warning.
    pub kept_until: DateTime<Utc>,
    /// Chunks count through them all. One with a `reason` is a cancel, whatever the version is.
    texts: Vec<Vec<Map<String, Value>>>,
    fields: Map<String, Value>,
    trace: Option<Trace>,
    /// What its messages' ids end in. A version that an earlier release stored has none.
    pub(super) version_key: Option<u32>,
    #[serde(skip)]
    pub setting: Setting,
}

/// What CAP says of a version besides its words.
#[derive(Default)]
pub(crate) struct Setting {
    /// Of each block.
    pub areas: Vec<AreaSpec>,
    /// The number and time of each version that was sent before.
    pub earlier: Vec<(i64, DateTime<Utc>)>,
}

impl Wording {
    /// The area of the block that has this text.
    pub(super) fn area_of(&self, text: u16) -> Option<&AreaSpec> {
        let of_each_text = self.texts.iter().zip(&self.setting.areas);
        of_each_text.flat_map(|(texts, area)| texts.iter().map(move |_| area)).nth(text.into())
    }

    /// `None` if it has no such text.
    pub(super) fn envelope(
        &self,
        source: &str,
        (tier, round): (Tier, Round),
        (text, overtaken): (u16, Overtaken),
        with_contacts: bool,
    ) -> Option<Envelope> {
        let text = self.texts.iter().flatten().nth(text.into())?;
        let kind = if text.contains_key("reason") { "cancel" } else { &self.kind };
        let mut data = self.fields.clone();
        if kind == "cancel" || text.contains_key("affected") {
            data.remove("starts");
        }
        if let Some(Value::Object(attributes)) =
            data.get_mut("attributes").filter(|_| text.contains_key("affected"))
        {
            // CAP's word for what to do is an instruction too, and it is meant for another place.
            attributes.remove("response");
        }
        if kind == "update" {
            data.insert("affected".into(), true.into());
        }
        data.extend(text.clone());
        let late = data.remove("if_overtaken").and_then(|late| LateWords::deserialize(late).ok());
        if let Some(late) = late.filter(|late| overtaken >= late.from) {
            data.insert("headline".into(), late.headline.into());
            data.extend(late.short_text.map(|words| ("short_text".into(), words.into())));
        }
        data.extend(round.resend().map(|number| ("resend".into(), number.into())));
        data.insert("drill".into(), self.drill.into());
        let expires = self.expires_at.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        data.insert("expires".into(), expires.into());
        let heading = Heading {
            source,
            kind: &format!("hailer.{kind}"),
            subject: &self.alert,
            version: self.number,
            tier: Some(tier),
            language: text.get("language").and_then(Value::as_str),
            time: self.accepted_at,
            trace: self.trace.as_ref(),
            version_key: self.version_key,
        };
        Some(Envelope::new(&heading, data, with_contacts))
    }

    /// The event as it would go to this one recipient.
    pub fn event_for(&self, source: &str, tier: Tier, text: u16, id: &str) -> Option<Value> {
        let envelope =
            self.envelope(source, (tier, Round::PLANNED), (text, Overtaken::No), false)?;
        let mut to = Addressees::default();
        envelope.add(&mut to, id, None);
        serde_json::from_slice(&envelope.seal(&to).1).ok()
    }
}
