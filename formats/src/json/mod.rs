//! Reads JSON for every route and file, so that they all accept and refuse the same things.

mod budget;
mod tree;

use std::fmt;

use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub(crate) use self::budget::Held;
pub(crate) use self::tree::Tree;
use crate::{Error, text};

/// Reads one JSON document, in any encoding that [`text::decode`] reads. An error names the path of
/// the bad field. NUL is refused, because Postgres cannot store it in text. So is a document whose
/// values would take over 40 MiB of memory, as about 50,000 objects or 200,000 short lists do.
pub fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    parse(&text::decode(bytes))
}

/// Reads a document whose shape is not known yet. It also refuses a key that is given twice, and
/// warns of text that may have been decoded wrongly.
pub fn value(bytes: &[u8]) -> Result<(Value, Vec<String>), Error> {
    let mut warnings = Vec::new();
    let Strict(value) = parse(&text::decode_and_warn(bytes, &mut warnings))?;
    Ok((value, warnings))
}

/// The items of a JSON array, not yet parsed. Returns `None` if there are more than `most`, and
/// checks that before it allocates any. Each is within the budget of [`read`].
pub fn items(bytes: &[u8], most: usize) -> Result<Option<Vec<Box<RawValue>>>, Error> {
    let text = text::decode(bytes);
    if text.len() > 2 * most
        && parse_as::<Vec<de::IgnoredAny>>(&text, Held::Unbudgeted)?.len() > most
    {
        return Ok(None);
    }
    let items: Vec<Box<RawValue>> = parse_as(&text, Held::Unbudgeted)?;
    for (index, item) in items.iter().enumerate() {
        budget::check(item.get(), Held::AsValues).map_err(|e| e.within(format!("[{index}]")))?;
    }
    Ok(Some(items))
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    parse_as(text, Held::AsValues)
}

pub(crate) fn parse_as<'a, T: Deserialize<'a>>(text: &'a str, held: Held) -> Result<T, Error> {
    if text.trim_start().is_empty() {
        return Err(Error::new("the document is empty, where JSON was expected"));
    }
    budget::check(text, held)?;
    // Tracking the path costs time, so it is done only once there is an error to explain.
    serde_json::from_str(text).or_else(|_| parse_tracking(text))
}

fn parse_tracking<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.into_inner());
        match cause.classify() {
            Category::Data if path != "." => Error::at(path, cause),
            Category::Data => match missing_field(&cause.to_string()) {
                Some(field) => Error::at(field, "this field is required"),
                None => Error::new(cause),
            },
            _ => Error::new(format!("not valid JSON: {cause}")),
        }
    })?;
    reader.end().map_err(|cause| Error::new(format!("not valid JSON: {cause}")))?;
    Ok(value)
}

fn missing_field(message: &str) -> Option<&str> {
    Some(message.strip_prefix("missing field `")?.split_once('`')?.0)
}

/// Any JSON value without a repeated key. `Value` alone would keep the last of two `lat`s.
struct Strict(Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StrictVisitor).map(Strict)
    }
}

struct StrictVisitor;

impl<'de> Visitor<'de> for StrictVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Strict(item)) = seq.next_element()? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            if members.contains_key(&key) {
                return Err(de::Error::custom(format!("duplicate field `{key}`")));
            }
            members.insert(key, map.next_value::<Strict>()?.0);
        }
        Ok(Value::Object(members))
    }
}
