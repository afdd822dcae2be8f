//! Feeds of alerts. Whatever the format, each alert comes out as a CAP [`Message`].

mod atom;
mod index;
mod nws;
mod usgs;

use hailer_core::Shape;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

pub use atom::{Listed, write_atom};

use crate::cap::Message;
use crate::geojson::{self, Sources};
use crate::json::{self, Held};
use crate::limits::check_shapes;
use crate::{Error, xml};

const MAX_ENTRIES: usize = 50_000;

/// One response from a feed.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Page {
    /// In the feed's own order.
    pub entries: Vec<Entry>,
    /// The address of the next page, which may be relative.
    pub next: Option<String>,
    /// It lists earthquakes, which have no area of their own.
    pub is_points: bool,
}

/// One item of a feed.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    /// The whole message was in the feed.
    Message(Box<Message>),
    /// The message is at another address.
    Link(Link),
    /// The entry could not be read. The feed's other entries are not affected.
    Unreadable(Error),
}

/// Where an index says that a CAP message is.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// The message's address, which may be relative.
    pub url: String,
    /// Changes whenever the index marks the entry as updated. Some issuers reuse an address for new
    /// messages.
    pub revision: String,
    /// The message as far as the index itself gives it, if that includes a status and an area.
    pub summary: Option<Box<Message>>,
}

impl From<Result<Message, Error>> for Entry {
    fn from(read: Result<Message, Error>) -> Self {
        read.map_or_else(Self::Unreadable, |message| Self::Message(Box::new(message)))
    }
}

/// Reads Atom, RSS, CAP that is bare or in an envelope such as EDXL-DE, the US National Weather
/// Service's alerts API, or the US Geological Survey's earthquake GeoJSON.
pub fn read(bytes: &[u8]) -> Result<Page, Error> {
    xml::check_size(bytes)?;
    if xml::looks_like_xml(bytes) {
        return index::read(bytes);
    }
    let document = crate::text::decode(bytes);
    let mut outline = Outline::default();
    if document.trim_start().starts_with('{') {
        outline = json::parse_as(&document, Held::Unbudgeted)?;
    } else {
        json::parse_as::<IgnoredAny>(&document, Held::Unbudgeted)?;
    }
    let features = match (outline.features, outline.kind.map(RawValue::get)) {
        (Some(Sources(features)), _) => features,
        (None, Some("\"Feature\"")) => vec![&*document],
        _ => return Err(Error::new("not a feed of alerts: this JSON has no `features`")),
    };
    check_entries(features.len())?;
    let pagination: Value =
        outline.pagination.map_or(Ok(Value::Null), |it| json::parse(it.get()))?;
    let mut page = Page { next: text(&pagination, "next").map(str::to_owned), ..Page::default() };
    // One at a time, since a whole page as a `Value` would take many times its size.
    for (index, feature) in features.into_iter().enumerate() {
        let message = json::parse(feature).and_then(|feature: Value| {
            let is_quake = feature["properties"].get("mag").is_some() || usgs::is_deleted(&feature);
            page.is_points |= is_quake;
            if is_quake { usgs::message(&feature) } else { nws::message(&feature) }
        });
        page.entries.push(message.map_err(|it| it.within(format!("features[{index}]"))).into());
    }
    Ok(page)
}

/// A page of JSON, with its parts not yet parsed.
#[derive(Default, Deserialize)]
struct Outline<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<&'a RawValue>,
    #[serde(borrow)]
    features: Option<Sources<'a>>,
    #[serde(borrow)]
    pagination: Option<&'a RawValue>,
}

fn check_entries(count: usize) -> Result<(), Error> {
    if count > MAX_ENTRIES {
        return Err(Error::too_large("a page of a feed may have at most 50,000 entries"));
    }
    Ok(())
}

/// The shapes of a feature that is an alert.
fn shapes(feature: &Value, warnings: &mut Vec<String>) -> Result<Vec<Shape>, Error> {
    let shapes = geojson::shapes(&feature["geometry"], warnings);
    let shapes = shapes.and_then(|shapes| check_shapes(&shapes).map(|()| shapes));
    shapes.map(crate::cap::as_circles).map_err(|error| error.within("geometry"))
}

/// Reads what an index's link leads to: one message, in any form that a feed may have.
pub fn read_linked(bytes: &[u8]) -> Result<Message, Error> {
    if xml::looks_like_xml(bytes) {
        return crate::cap::read(bytes);
    }
    match <[Entry; 1]>::try_from(read(bytes)?.entries) {
        Ok([Entry::Message(message)]) => Ok(*message),
        Ok([Entry::Unreadable(error)]) => Err(error),
        _ => Err(Error::new("the link does not lead to one alert")),
    }
}

fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object[name].as_str().map(str::trim).filter(|text| !text.is_empty())
}

fn required<'a>(object: &'a Value, name: &str) -> Result<&'a str, Error> {
    text(object, name).ok_or_else(|| Error::at(name, "this field is required"))
}
