//! An alert as it is written in JSON, and the checks that make it an [`Alert`].

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, FixedOffset, SecondsFormat, Utc};
use hailer_core::{AlertId, Reach, Scope, language};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::{
    Alert, AreaSpec, Block, MAX_BLOCKS, MAX_NAME_BYTES, MAX_TEXT_BYTES, MAX_VERTICES, Severity,
    Text, Translation,
};
use crate::Error;
use crate::json::{self, Held, Tree};
use crate::limits::{MAX_TOTAL_TEXT_BYTES, check_shapes, is_writable, too_many_vertices};

const MAX_ATTRIBUTE_BYTES: usize = 8 * 1024;
pub(crate) const MAX_TRANSLATIONS: usize = 100;

/// A warning about a hazard at a place.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an alert: an object with hazard, headline and area")]
struct AlertJson {
    /// 1 to 255 bytes; made up when left out. Give one, so that a repeated request is one alert.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, example = "flood-0412")]
    id: Option<AlertId>,
    /// A built-in or configured hazard.
    #[schema(example = "flooding")]
    hazard: String,
    /// What the first block is called, such as `Zone 4`.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// How bad it is in the first block; `attributes.severity` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Severity>)]
    severity: Option<String>,
    /// The language of the texts beside it; `en` by default.
    language: Option<String>,
    /// The warning in one line.
    headline: String,
    /// What to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    instruction: Option<String>,
    /// For a text message or a pager.
    #[serde(skip_serializing_if = "Option::is_none")]
    short_text: Option<String>,
    /// What is happening, at length.
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// The texts in other languages, by tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    translations: Option<BTreeMap<String, Translation>>,
    /// `{"lat", "lon"}` with or without `"radius"`, GeoJSON with points or polygons, or `{"codes": []}`.
    #[schema(value_type = Object, example = json!({"lat": 33.64, "lon": -117.84}))]
    area: Tree,
    /// Further areas, each with texts of its own. A recipient gets the nearest one's, and
    /// where they overlap, the most severe one's.
    #[serde(skip_serializing_if = "Option::is_none")]
    blocks: Option<Vec<BlockJson>>,
    /// Areas where it has been ended. A cancel that names an area adds one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Object>>)]
    except: Option<Vec<Tree>>,
    /// Parts that a cancel has ended. The reach leaves out those who are nearer to one than to a block.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Object>>)]
    lifted: Option<Vec<Tree>>,
    /// How far from the area people are told: a distance, or `everyone`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, example = "30 mi")]
    reach: Option<Reach>,
    /// What subscriptions are matched against.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    attributes: Option<BTreeMap<String, Value>>,
    /// When the hazard begins. It is sent at once all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(format = DateTime)]
    starts: Option<String>,
    /// When it stops being sent; by default after the hazard's lifetime.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(format = DateTime)]
    expires: Option<String>,
    /// A drill never goes to a live address.
    #[serde(default)]
    drill: bool,
    /// The brokers to use; all by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    brokers: Option<Vec<String>>,
    /// Units to send, by service.
    #[serde(skip_serializing_if = "Option::is_none")]
    needs: Option<BTreeMap<String, u32>>,
    /// Limits it to those who are members in every dimension named, such as `["team:red"]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    scopes: Option<Vec<Scope>>,
    /// Whether those who arrive while it is live are told too; by default as the hazard says.
    #[serde(skip_serializing_if = "Option::is_none")]
    follow: Option<bool>,
    /// Whether it also goes, last, to those who have no known place or only a postal code's centre nearby.
    #[serde(skip_serializing_if = "Option::is_none")]
    include_unjudged: Option<bool>,
}

/// An area with texts of its own. The fields are those of the alert.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = AlertBlock)]
struct BlockJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Severity>)]
    severity: Option<String>,
    language: Option<String>,
    headline: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    instruction: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    short_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    translations: Option<BTreeMap<String, Translation>>,
    #[schema(value_type = Object)]
    area: Tree,
}

/// Reads a new alert. It has limits that a stored one, which is only deserialized, need not meet.
pub(super) fn read(text: &str, warnings: &mut Vec<String>) -> Result<Alert, Error> {
    let json: AlertJson =
        json::parse_as(text, Held::AsTrees(&["area", "blocks", "except", "lifted"]))?;
    if json.text_bytes() > MAX_TOTAL_TEXT_BYTES {
        let cause = "with what its translations borrow, the alert has over 32 MiB of text";
        return Err(Error::too_large(cause).within("translations"));
    }
    let alert = json.check(warnings)?;
    let blocks = alert.blocks.iter().enumerate().map(|(index, block)| match index {
        0 => ("area".to_owned(), &block.area),
        _ => (format!("blocks[{}].area", index - 1), &block.area),
    });
    let ended = [("except", &alert.except), ("lifted", &alert.lifted)].into_iter();
    let ended = ended.flat_map(|(name, areas)| {
        areas.iter().enumerate().map(move |(index, area)| (format!("{name}[{index}]"), area))
    });
    // The limits are on all the areas together, and the error names the one that was reached.
    let mut field = String::new();
    let shapes = blocks.chain(ended).flat_map(|(name, area)| {
        field = name;
        &area.shapes
    });
    check_shapes(shapes).map_err(|error| error.within(field))?;
    Ok(alert)
}

/// The bytes of a block's texts, in which each translation borrows what it leaves out.
fn text_bytes(
    headline: &str,
    rest: [&Option<String>; 3],
    translations: &Option<BTreeMap<String, Translation>>,
) -> usize {
    let length = |part: &Option<String>| part.as_ref().map_or(0, String::len);
    let own = [headline.len(), length(rest[0]), length(rest[1]), length(rest[2])];
    let translated = translations.iter().flat_map(BTreeMap::values).flat_map(|words| {
        let parts = [&words.headline, &words.instruction, &words.short_text, &words.description];
        parts.into_iter().zip(own).map(|(part, own)| match part {
            Some(text) if !text.trim().is_empty() => text.len(),
            _ => own,
        })
    });
    own.into_iter().chain(translated).sum()
}

impl AlertJson {
    fn text_bytes(&self) -> usize {
        let others = self.blocks.iter().flatten().map(|block| {
            let rest = [&block.instruction, &block.short_text, &block.description];
            text_bytes(&block.headline, rest, &block.translations)
        });
        let rest = [&self.instruction, &self.short_text, &self.description];
        text_bytes(&self.headline, rest, &self.translations) + others.sum::<usize>()
    }

    fn check(self, warnings: &mut Vec<String>) -> Result<Alert, Error> {
        let Self { language, headline, instruction, short_text, description, .. } = self;
        let Self { name, severity, translations, area, .. } = self;
        let first = BlockJson {
            name,
            severity,
            language,
            headline,
            instruction,
            short_text,
            description,
            translations,
            area,
        };
        let mut alert = Alert::new(self.hazard, first.check(warnings)?);

        let others = self.blocks.unwrap_or_default();
        if others.len() >= MAX_BLOCKS {
            return Err(Error::too_large(format!("at most {MAX_BLOCKS} blocks")).within("blocks"));
        }
        for (index, block) in others.into_iter().enumerate() {
            let block = block.check(warnings).map_err(|e| e.within(format!("blocks[{index}]")))?;
            alert.blocks.push(block);
        }
        for (name, given, areas) in
            [("except", self.except, &mut alert.except), ("lifted", self.lifted, &mut alert.lifted)]
        {
            let given = given.unwrap_or_default();
            if given.len() > MAX_BLOCKS {
                return Err(Error::too_large(format!("at most {MAX_BLOCKS} areas")).within(name));
            }
            for (index, area) in given.iter().enumerate() {
                let area = AreaSpec::from_tree(area, warnings);
                areas.push(area.map_err(|e| e.within(format!("{name}[{index}]")))?);
            }
        }
        if alert.areas().map(AreaSpec::vertices).sum::<usize>() > MAX_VERTICES {
            return Err(too_many_vertices().within("area"));
        }

        alert.attributes = self.attributes.unwrap_or_default();
        if !serde_json::to_vec(&alert.attributes)
            .is_ok_and(|json| json.len() <= MAX_ATTRIBUTE_BYTES)
        {
            return Err(Error::too_large("at most 8 KiB as JSON").within("attributes"));
        }
        alert.starts = self.starts.map(|text| time("starts", &text)).transpose()?;
        alert.expires = self.expires.map(|text| time("expires", &text)).transpose()?;
        if self.brokers.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::at(
                "brokers",
                "an empty list tells nobody; leave it out to use all",
            ));
        }
        if self.scopes.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::at("scopes", "the list is empty; leave it out to tell any scope"));
        }
        alert.scopes = self.scopes.unwrap_or_default();
        alert.follow = self.follow;
        alert.include_unjudged = self.include_unjudged.unwrap_or_default();
        alert.brokers = self.brokers;
        alert.id = self.id;
        alert.reach = self.reach;
        alert.drill = self.drill;
        alert.needs = self.needs.unwrap_or_default();
        Ok(alert)
    }
}

impl BlockJson {
    fn check(self, warnings: &mut Vec<String>) -> Result<Block, Error> {
        let headline = self.headline;
        let [instruction, short_text, description] =
            [self.instruction, self.short_text, self.description].map(unless_blank);
        let language = language::normalise(self.language.as_deref().unwrap_or("en"))
            .map_err(|cause| Error::at("language", cause))?;
        let text = Text { language, headline, instruction, short_text, description };
        check_text(&text)?;
        let area = AreaSpec::from_tree(&self.area, warnings).map_err(|e| e.within("area"))?;
        let mut block = Block::new(area, text);
        block.name = unless_blank(self.name).map(|name| name.trim().to_owned());
        if block.name.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            return Err(Error::too_large(format!("at most {MAX_NAME_BYTES} bytes")).within("name"));
        }
        if let Some(word) = unless_blank(self.severity) {
            let cause = "expected extreme, severe, moderate, minor or unknown";
            block.severity =
                Some(Severity::from_word(&word).ok_or_else(|| Error::at("severity", cause))?);
        }

        let translations = self.translations.unwrap_or_default();
        if translations.len() > MAX_TRANSLATIONS {
            let cause = format!("at most {MAX_TRANSLATIONS} languages");
            return Err(Error::too_large(cause).within("translations"));
        }
        let mut spellings = BTreeSet::new();
        for (written, mut translation) in translations {
            for part in [
                &mut translation.instruction,
                &mut translation.short_text,
                &mut translation.description,
            ] {
                *part = unless_blank(part.take());
            }
            let field = format!("translations.{written}");
            let tag = language::normalise(&written).map_err(|cause| Error::at(&field, cause))?;
            check_text(&translation.over(&tag, &block.text)).map_err(|e| e.within(&field))?;
            if tag == block.text.language {
                warnings.push(format!(
                    "the translation into `{tag}` is not used, because that is the alert's own `language`"
                ));
            }
            let spelling = written.trim().replace('_', "-").to_lowercase();
            let is_usual = spelling == tag.to_lowercase();
            if !spellings.insert(spelling) {
                return Err(Error::at(field, "this language is given twice"));
            }
            // A stored alert may have both `es` and `spa`, and must stay readable.
            let is_taken = block.translations.contains_key(&tag);
            if is_taken {
                warnings.push(format!("two translations are into `{tag}`, and only one is used"));
            }
            if is_usual || !is_taken {
                block.translations.insert(tag, translation);
            }
        }
        Ok(block)
    }
}

fn time(field: &str, text: &str) -> Result<DateTime<Utc>, Error> {
    let time = text.parse::<DateTime<FixedOffset>>().ok().map(|time| time.to_utc());
    let cause = "expected an RFC 3339 time with its zone, such as 2027-04-12T18:00:00Z";
    time.filter(is_writable).ok_or_else(|| Error::at(field, cause))
}

/// Treats blank text as absent, so that an empty form field does not become an empty text message.
fn unless_blank(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

fn check_text(text: &Text) -> Result<(), Error> {
    if text.headline.trim().is_empty() {
        return Err(Error::at("headline", "it is blank"));
    }
    if text.fits() {
        return Ok(());
    }
    let length = |part: &Option<String>| part.as_ref().map_or(0, String::len);
    let parts = [
        (text.headline.len(), "headline"),
        (length(&text.instruction), "instruction"),
        (length(&text.short_text), "short_text"),
        (length(&text.description), "description"),
    ];
    let (_, longest) = parts.into_iter().max().unwrap_or(parts[0]);
    let cause = format!("too long: one language's texts must total under {MAX_TEXT_BYTES} bytes");
    Err(Error::too_large(cause).within(longest))
}

impl From<&Block> for BlockJson {
    fn from(block: &Block) -> Self {
        let Text { language, headline, instruction, short_text, description } = block.text.clone();
        Self {
            name: block.name.clone(),
            severity: block.severity.map(|it| it.as_str().to_lowercase()),
            language: Some(language),
            headline,
            instruction,
            short_text,
            description,
            translations: unless_empty(&block.translations),
            area: Tree::of(&block.area.to_json()),
        }
    }
}

fn unless_empty<V: Clone>(map: &BTreeMap<String, V>) -> Option<BTreeMap<String, V>> {
    (!map.is_empty()).then(|| map.clone())
}

impl Serialize for Alert {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut blocks = self.blocks.iter().map(BlockJson::from);
        let first =
            blocks.next().ok_or_else(|| serde::ser::Error::custom("an alert has no area"))?;
        let written = |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::AutoSi, true);
        let listed = |areas: &[AreaSpec]| {
            (!areas.is_empty())
                .then(|| areas.iter().map(|area| Tree::of(&area.to_json())).collect())
        };
        let json = AlertJson {
            id: self.id.clone(),
            hazard: self.hazard.clone(),
            name: first.name,
            severity: first.severity,
            language: first.language,
            headline: first.headline,
            instruction: first.instruction,
            short_text: first.short_text,
            description: first.description,
            translations: first.translations,
            area: first.area,
            blocks: (self.blocks.len() > 1).then(|| blocks.collect()),
            except: listed(&self.except),
            lifted: listed(&self.lifted),
            reach: self.reach,
            attributes: unless_empty(&self.attributes),
            starts: self.starts.map(written),
            expires: self.expires.map(written),
            drill: self.drill,
            brokers: self.brokers.clone(),
            needs: unless_empty(&self.needs),
            scopes: (!self.scopes.is_empty()).then(|| self.scopes.clone()),
            follow: self.follow,
            include_unjudged: self.include_unjudged.then_some(true),
        };
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Alert {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        AlertJson::deserialize(deserializer)?
            .check(&mut Vec::new())
            .map_err(serde::de::Error::custom)
    }
}

impl PartialSchema for Alert {
    fn schema() -> RefOr<Schema> {
        AlertJson::schema()
    }
}

impl ToSchema for Alert {
    fn name() -> Cow<'static, str> {
        Cow::Borrowed("Alert")
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        AlertJson::schemas(schemas);
    }
}
