//! An alert, whichever format it came in, and its JSON form.

mod area;
mod wire;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use hailer_core::{AlertId, Reach, Scope, Shape};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Error;
use crate::keyword::{Keyword, words};
pub use crate::limits::MAX_VERTICES;
pub(crate) use area::{MAX_CODE_BYTES, MAX_CODES};
pub(crate) use wire::MAX_TRANSLATIONS;

/// The most blocks in one alert.
pub const MAX_BLOCKS: usize = 10_000;
/// One [`Text`] as JSON is shorter than this, so that a message has room for its recipients.
pub const MAX_TEXT_BYTES: usize = 16 * 1024;

/// The longest name of a block, in bytes.
pub const MAX_NAME_BYTES: usize = 200;

words!(
    /// How bad it is, least first.
    #[derive(Default, ToSchema)]
    Severity { #[default] Unknown, Minor, Moderate, Severe, Extreme }
);

impl Severity {
    /// Reads one of CAP's words, in any case.
    pub fn from_word(word: &str) -> Option<Self> {
        Self::parse(word.trim())
    }
}

/// A warning about a hazard at a place. Its JSON form round-trips exactly.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Alert {
    /// Made up by the dispatcher when left out.
    pub id: Option<AlertId>,
    /// The hazard's name, as it was written.
    pub hazard: String,
    /// What is said where. Never empty.
    pub blocks: Vec<Block>,
    /// Where it has been ended, although its blocks still cover the place.
    pub except: Vec<AreaSpec>,
    /// Parts that have been ended. Its reach leaves out those who are nearer to one than to a block.
    pub lifted: Vec<AreaSpec>,
    /// How far from the area people are told, if the alert says.
    pub reach: Option<Reach>,
    /// What subscriptions are matched against.
    pub attributes: BTreeMap<String, serde_json::Value>,
    /// When the hazard begins, if the alert says.
    pub starts: Option<DateTime<Utc>>,
    /// When it stops being sent, if the alert says.
    pub expires: Option<DateTime<Utc>>,
    /// A drill never goes to a live address.
    pub drill: bool,
    /// The brokers to use, if not all.
    pub brokers: Option<Vec<String>>,
    /// Units to send, by service.
    pub needs: BTreeMap<String, u32>,
    /// The scopes whose members alone may see it. Empty, it is for anyone.
    pub scopes: Vec<Scope>,
    /// Whether those who arrive while it is live are told too, if the alert says.
    pub follow: Option<bool>,
    /// Whether it also goes to those whose place is too vague to judge.
    pub include_unjudged: bool,
}

impl Alert {
    /// A live alert of one block, with everything else left to the defaults.
    pub fn new(hazard: impl Into<String>, block: Block) -> Self {
        Self {
            id: None,
            hazard: hazard.into(),
            blocks: vec![block],
            except: Vec::new(),
            lifted: Vec::new(),
            reach: None,
            attributes: BTreeMap::new(),
            starts: None,
            expires: None,
            drill: false,
            brokers: None,
            needs: BTreeMap::new(),
            scopes: Vec::new(),
            follow: None,
            include_unjudged: false,
        }
    }

    /// The areas of its blocks, and those in which it has been ended.
    pub fn areas(&self) -> impl Iterator<Item = &AreaSpec> {
        self.blocks.iter().map(|block| &block.area).chain(&self.except).chain(&self.lifted)
    }

    /// The block's own severity, or else `attributes.severity` if that is one of CAP's words.
    pub fn severity_of(&self, block: &Block) -> Option<Severity> {
        block.severity.or_else(|| Severity::from_word(self.attributes.get("severity")?.as_str()?))
    }

    /// Reads and checks a JSON alert. The warnings say what was repaired or left out.
    pub fn from_json(bytes: &[u8]) -> Result<(Self, Vec<String>), Error> {
        let mut warnings = Vec::new();
        let text = crate::text::decode_and_warn(bytes, &mut warnings);
        let alert = wire::read(&text, &mut warnings)?;
        crate::error::limit_warnings(&mut warnings);
        Ok((alert, warnings))
    }
}

/// One area and what its people are told.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Block {
    /// What operators and recipients call it, such as `Zone 4`.
    pub name: Option<String>,
    /// How bad it is there, if the block says.
    pub severity: Option<Severity>,
    /// Where.
    pub area: AreaSpec,
    /// For anyone whose language has no translation.
    pub text: Text,
    /// By language tag.
    pub translations: BTreeMap<String, Translation>,
}

impl Block {
    /// A block in one language.
    pub fn new(area: AreaSpec, text: Text) -> Self {
        Self { name: None, severity: None, area, text, translations: BTreeMap::new() }
    }

    /// The block's own text, then each translation. A part that a translation lacks is taken from
    /// the block's own text.
    pub fn texts(&self) -> Vec<Text> {
        let translated = self.translations.iter().map(|(tag, words)| words.over(tag, &self.text));
        std::iter::once(self.text.clone()).chain(translated).collect()
    }
}

/// An area as an alert gives it. It covers its shapes and the areas of its codes.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct AreaSpec {
    /// Points, circles and polygons.
    pub shapes: Vec<Shape>,
    /// Such as `SAME:006059`; the dispatcher looks them up.
    pub codes: Vec<String>,
}

impl AreaSpec {
    /// An area of shapes, codes or both.
    pub fn new(shapes: Vec<Shape>, codes: Vec<String>) -> Self {
        Self { shapes, codes }
    }

    /// Whether it names no place at all.
    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty() && self.codes.is_empty()
    }

    pub(crate) fn vertices(&self) -> usize {
        let count = |shape: &Shape| match shape {
            Shape::Polygon(polygon) => polygon.rings().iter().map(|ring| ring.len() - 1).sum(),
            Shape::Point(_) | Shape::Circle(..) => 1,
        };
        self.shapes.iter().map(count).sum()
    }
}

/// What one recipient reads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Text {
    /// A language tag, such as `es-US`.
    pub language: String,
    /// The warning in one line.
    pub headline: String,
    /// What to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    /// For a text message or a pager.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_text: Option<String>,
    /// What is happening, at length.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl Text {
    /// A headline alone.
    pub fn new(language: impl Into<String>, headline: impl Into<String>) -> Self {
        Self {
            language: language.into(),
            headline: headline.into(),
            instruction: None,
            short_text: None,
            description: None,
        }
    }

    /// Whether it is within [`MAX_TEXT_BYTES`].
    pub fn fits(&self) -> bool {
        let parts = [&self.instruction, &self.short_text, &self.description];
        parts.into_iter().flatten().chain([&self.headline]).all(|part| part.len() < MAX_TEXT_BYTES)
            && serde_json::to_vec(self).is_ok_and(|json| json.len() < MAX_TEXT_BYTES)
    }
}

/// A block's words in another language. What it leaves out goes in the block's own.
#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Translation {
    /// The warning in one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headline: Option<String>,
    /// What to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    /// For a text message or a pager.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short_text: Option<String>,
    /// What is happening, at length.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl Translation {
    pub(crate) fn over(&self, language: &str, own: &Text) -> Text {
        let either = |a: &Option<String>, b: &Option<String>| a.as_ref().or(b.as_ref()).cloned();
        Text {
            language: language.to_owned(),
            headline: self.headline.as_ref().unwrap_or(&own.headline).clone(),
            instruction: either(&self.instruction, &own.instruction),
            short_text: either(&self.short_text, &own.short_text),
            description: either(&self.description, &own.description),
        }
    }
}

impl From<Text> for Translation {
    fn from(text: Text) -> Self {
        let Text { headline, instruction, short_text, description, .. } = text;
        Self { headline: Some(headline), instruction, short_text, description }
    }
}
