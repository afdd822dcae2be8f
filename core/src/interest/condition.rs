//! One condition on an attribute, such as `["magnitude", ">=", 5]`.

use std::{cmp::Ordering, collections::BTreeSet, fmt, mem};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::openapi::{ArrayBuilder, ObjectBuilder, RefOr, Schema, schema::SchemaType};

use super::regex::Regex;
use super::scalar::{Attributes, Number, Scalar, grade, interpretations, scale};
use crate::values::{Invalid, quoted};

const OPERATORS: &str = "=, !=, <, <=, >, >=, prefix, suffix, contains, matches, in, exists";
pub(super) const MAX_TEXT_BYTES: usize = 255;
const MAX_SET: usize = 256;
/// The most regular expressions in one subscriber's list of subscriptions.
const MAX_REGEXES: usize = 8;

/// Attributes that Hailer itself sets to numbers.
const NUMERIC: [&str; 2] = ["magnitude", "depth_km"];

/// One test of one attribute, written `["magnitude", ">=", 5]`.
///
/// Text is compared without regard to case. An attribute that is absent, or cannot be read as the
/// operand's type, fails every test, and one that is a list passes if any item does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Condition {
    pub(super) attribute: String,
    pub(super) test: Test,
    /// The operator and operand as they were written, to be shown again.
    written: (String, Value),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Test {
    OneOf(BTreeSet<Scalar>),
    Not(Scalar),
    /// The flag says whether the bound itself passes.
    Above(Number, bool),
    Below(Number, bool),
    Prefix(String),
    Suffix(String),
    Exists,
    /// These two cannot be looked up by value. They sort last, where the index finds them.
    Contains(String),
    Matches(Regex),
}

impl Condition {
    /// Refuses an unknown operator, and an operand that it or the attribute cannot be compared
    /// with. `exists` takes `null` or `true`.
    pub fn new(attribute: &str, operator: &str, operand: Value) -> Result<Self, Invalid> {
        if attribute.is_empty() || attribute.len() > MAX_TEXT_BYTES {
            return Err(Invalid::new("an attribute's name must be 1 to 255 bytes long"));
        }
        if let Some(known) = miscased(attribute) {
            return Err(Invalid::new(format!("write {} as {known}", quoted(attribute))));
        }
        let test = Test::new(attribute, operator, &operand).map_err(|cause| {
            Invalid::new(format!("in the condition on {}: {cause}", quoted(attribute)))
        })?;
        Ok(Self { attribute: attribute.to_owned(), test, written: (operator.to_owned(), operand) })
    }

    /// Warns of each attribute of an alert that is spelt so that no condition on it can match.
    pub fn blind_spots(attributes: &Attributes) -> Vec<String> {
        let warning = |(name, value): (&String, &Value)| {
            let fault = match (miscased(name), scale(name)) {
                (Some(known), _) => format!("is not spelt {known}"),
                (None, Some(words)) if scalar(name, value).is_err() => {
                    format!("is not one of {}", words.join(", "))
                }
                _ => return None,
            };
            Some(format!("attributes.{name} {fault}, so those who subscribe by it are left out"))
        };
        attributes.iter().filter_map(warning).collect()
    }

    /// Refuses more regular expressions than one subscriber may have, since each is tried in turn.
    pub fn check_regexes<'a>(all: impl IntoIterator<Item = &'a Self>) -> Result<(), Invalid> {
        match all.into_iter().filter(|one| matches!(one.test, Test::Matches(_))).count() {
            ..=MAX_REGEXES => Ok(()),
            found => Err(Invalid::new(format!(
                "{found} conditions with matches is over the limit of {MAX_REGEXES}"
            ))),
        }
    }

    /// The name of the attribute that is tested.
    pub fn attribute(&self) -> &str {
        &self.attribute
    }

    /// Whether the attributes pass.
    pub fn matches(&self, attributes: &Attributes) -> bool {
        attributes.get(&self.attribute).is_some_and(|value| self.accepts(value))
    }

    /// Whether this value of the attribute passes.
    pub fn accepts(&self, value: &Value) -> bool {
        if self.test == Test::Exists {
            return !value.is_null();
        }
        interpretations(&self.attribute, value)
            .iter()
            .any(|interpretation| self.test.passes(interpretation))
    }
}

impl Test {
    pub(super) fn passes(&self, interpretation: &Scalar) -> bool {
        match (self, interpretation) {
            (Self::OneOf(set), _) => set.contains(interpretation),
            (Self::Not(other), _) => {
                other.kind() == interpretation.kind() && other != interpretation
            }
            (Self::Above(bound, equal), Scalar::Number(n)) => n > bound || (*equal && n == bound),
            (Self::Below(bound, equal), Scalar::Number(n)) => n < bound || (*equal && n == bound),
            (Self::Prefix(start), Scalar::Text(text)) => text.starts_with(start),
            (Self::Suffix(end), Scalar::Text(text)) => text.ends_with(end),
            (Self::Contains(part), Scalar::Text(text)) => text.contains(part),
            (Self::Matches(regex), Scalar::Text(text)) => regex.is_found_in(text),
            _ => false,
        }
    }

    fn new(attribute: &str, operator: &str, operand: &Value) -> Result<Self, String> {
        let bound = || match scalar(attribute, operand)? {
            Scalar::Number(number) => Ok(number),
            Scalar::Text(word) if scale(attribute).is_some() => {
                grade(attribute, &word).ok_or_else(|| format!("{word:?} has no place in the order"))
            }
            other => Err(format!("{operator} needs a number, not {}", other.kind())),
        };
        let text = || match operand.as_str().map(str::to_lowercase) {
            _ if NUMERIC.contains(&attribute) => {
                Err(format!("{operator} is for text, and this is a number"))
            }
            Some(text) if text.len() <= MAX_TEXT_BYTES => Ok(text),
            _ => Err(format!("{operator} needs text of up to 255 bytes")),
        };
        Ok(match (operator, operand) {
            ("=" | "==", _) => Self::OneOf([scalar(attribute, operand)?].into()),
            ("!=", _) => Self::Not(scalar(attribute, operand)?),
            (">" | ">=", _) => Self::Above(bound()?, operator == ">="),
            ("<" | "<=", _) => Self::Below(bound()?, operator == "<="),
            ("prefix", _) => Self::Prefix(text()?),
            ("suffix", _) => Self::Suffix(text()?),
            ("contains", _) => Self::Contains(text()?),
            ("matches", _) => {
                Self::Matches(text().and_then(|_| Regex::new(operand.as_str().unwrap_or("")))?)
            }
            ("in", Value::Array(items)) if (1..=MAX_SET).contains(&items.len()) => {
                let set: BTreeSet<_> =
                    items.iter().map(|item| scalar(attribute, item)).collect::<Result<_, _>>()?;
                if set.first().map(mem::discriminant) != set.last().map(mem::discriminant) {
                    return Err("the values of in must all be of one type".into());
                }
                Self::OneOf(set)
            }
            ("in", _) => return Err(format!("in needs a list of 1 to {MAX_SET} values")),
            ("exists", Value::Null | Value::Bool(true)) => Self::Exists,
            ("exists", _) => return Err("exists takes no value".into()),
            _ => {
                return Err(format!(
                    "unknown operator {}: use one of {OPERATORS}",
                    quoted(operator)
                ));
            }
        })
    }
}

/// The built-in attribute that differs from `name` only by case, if there is one.
fn miscased(name: &str) -> Option<String> {
    let lower = name.to_lowercase();
    (lower != name && (scale(&lower).is_some() || NUMERIC.contains(&&*lower))).then_some(lower)
}

/// Converts an operand, and refuses one that the attribute cannot be compared with.
fn scalar(attribute: &str, operand: &Value) -> Result<Scalar, String> {
    let scalar = Scalar::new(operand).ok_or("the value must be a number, text, true or false")?;
    match (&scalar, scale(attribute)) {
        (Scalar::Text(word), Some(words)) if word == "unknown" || words.contains(&&**word) => {}
        (_, Some(words)) => return Err(format!("the value must be one of {}", words.join(", "))),
        (Scalar::Text(_) | Scalar::Flag(_), _) if NUMERIC.contains(&attribute) => {
            return Err(format!("a number cannot be compared with {}", scalar.kind()));
        }
        (Scalar::Text(text), _) if text.len() > MAX_TEXT_BYTES => {
            return Err("the value is longer than 255 bytes".into());
        }
        _ => {}
    }
    Ok(scalar)
}

impl TryFrom<Value> for Condition {
    type Error = Invalid;

    fn try_from(mut value: Value) -> Result<Self, Invalid> {
        match value.as_array_mut().map(Vec::as_mut_slice) {
            Some([Value::String(attribute), Value::String(operator), rest @ ..])
                if rest.len() < 2 =>
            {
                Self::new(
                    attribute,
                    operator,
                    rest.first_mut().map(Value::take).unwrap_or_default(),
                )
            }
            _ => Err(Invalid::new(
                "a condition is a list of attribute, operator and value, such as [\"magnitude\", \">=\", 5]",
            )),
        }
    }
}

impl From<Condition> for Value {
    fn from(Condition { attribute, written: (operator, operand), .. }: Condition) -> Self {
        [attribute.into(), operator.into(), operand].into_iter().filter(|v| !v.is_null()).collect()
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.written {
            (operator, Value::Null) => write!(f, "{} {operator}", self.attribute),
            (operator, operand) => write!(f, "{} {operator} {operand}", self.attribute),
        }
    }
}

/// Conditions are equal when they mean the same, however they were written.
impl Ord for Condition {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.attribute, &self.test).cmp(&(&other.attribute, &other.test))
    }
}

impl PartialOrd for Condition {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Condition {}

impl utoipa::PartialSchema for Condition {
    fn schema() -> RefOr<Schema> {
        ArrayBuilder::new()
            .items(ObjectBuilder::new().schema_type(SchemaType::AnyValue))
            .min_items(Some(2))
            .max_items(Some(3))
            .description(Some(format!("[attribute, operator, value]. Operators: {OPERATORS}")))
            .into()
    }
}

impl utoipa::ToSchema for Condition {}
