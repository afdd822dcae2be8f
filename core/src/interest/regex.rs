//! A user's regular expression, bounded in size and time.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use regex_automata::nfa::thompson::{self, pikevm::PikeVM};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::condition::MAX_TEXT_BYTES;

/// The largest [size](Regex::size).
const MAX_SIZE: usize = 500;

/// It is searched for without backtracking, in time proportional to its size times the text's
/// length. Two are equal if they are written alike.
#[derive(Clone, Debug)]
pub(super) struct Regex {
    /// In lower case, as the text that it is tried on is.
    text: String,
    size: usize,
    /// Many subscribers may have one expression, and only the copy that is used is compiled.
    compiled: Arc<OnceLock<Option<PikeVM>>>,
}

impl Regex {
    pub fn new(written: &str) -> Result<Self, String> {
        if written.len() > MAX_TEXT_BYTES {
            return Err(format!("a regular expression is at most {MAX_TEXT_BYTES} bytes long"));
        }
        let text = simplified(written.strip_prefix("(?i)").unwrap_or(written))?;
        let size = size(&parse(&text)?);
        if size > MAX_SIZE {
            return Err(format!(
                "the regular expression is too large: with its repetitions written out, its size is \
                 {size}, and the limit is {MAX_SIZE}"
            ));
        }
        Ok(Self { text, size, compiled: Arc::default() })
    }

    /// About how many steps a search can take for each byte of text.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn compile(&self) -> Option<&PikeVM> {
        let compile = || {
            let config = thompson::Config::new().which_captures(thompson::WhichCaptures::Implicit);
            let hir = parse(&self.text).ok()?;
            let nfa = thompson::Compiler::new().configure(config).build_from_hir(&hir).ok()?;
            PikeVM::new_from_nfa(nfa).ok()
        };
        self.compiled.get_or_init(compile).as_ref()
    }

    pub fn is_found_in(&self, text: &str) -> bool {
        self.compile().is_some_and(|regex| regex.is_match(&mut regex.create_cache(), text))
    }
}

/// In lower case, and with classes such as `\w` for ASCII alone. Unicode's classes and the flag `i`
/// take up to milliseconds to read, which a request could multiply by thousands.
fn simplified(written: &str) -> Result<String, String> {
    let (mut text, mut chars) = (String::new(), written.chars());
    while let Some(c) = chars.next() {
        if c == '(' && chars.as_str().starts_with('?') && !chars.as_str().starts_with("?:") {
            return Err("a regular expression takes no flags, named groups or look-around".into());
        }
        let Some(escaped) = (c == '\\').then(|| chars.next()).flatten() else {
            text.extend(c.to_lowercase());
            continue;
        };
        let class = match escaped.to_ascii_lowercase() {
            'd' => "digit",
            's' => "space",
            'w' => "word",
            'p' => return Err("a regular expression takes no \\p: list the letters".into()),
            _ => {
                text.extend([c, escaped]);
                continue;
            }
        };
        text += &format!("[[:{}{class}:]]", if escaped.is_uppercase() { "^" } else { "" });
    }
    Ok(text)
}

fn parse(text: &str) -> Result<Hir, String> {
    let parsed = regex_syntax::ParserBuilder::new().nest_limit(20).build().parse(text);
    parsed.map_err(|error| {
        let cause = match &error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        };
        format!("the regular expression cannot be read: {cause}")
    })
}

/// Its length with the repetitions written out. A class of many ranges counts for more.
fn size(hir: &Hir) -> usize {
    let parts = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => 1 + class.ranges().len() / 16,
        HirKind::Repetition(repeated) => {
            let times = repeated.max.unwrap_or(repeated.min).max(1) as usize;
            size(&repeated.sub).saturating_mul(times).saturating_add(1)
        }
        HirKind::Capture(group) => size(&group.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(size).fold(0, usize::saturating_add)
        }
    };
    parts.max(1)
}

impl Ord for Regex {
    fn cmp(&self, other: &Self) -> Ordering {
        self.text.cmp(&other.text)
    }
}

impl PartialOrd for Regex {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Regex {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Regex {}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::Condition;

    #[test]
    fn text_is_searched_without_regard_to_case() {
        let nested = "a".repeat(5_000) + "!";
        for (operator, operand, value, expected) in [
            ("suffix", "WARNING", json!("Flood Warning "), true),
            ("suffix", "flood", json!("Flood Warning"), false),
            ("suffix", "17", json!(92617), true),
            ("contains", "OD W", json!(["x", "Flood Warning"]), true),
            ("contains", ".", json!("Flood"), false),
            ("matches", r"^GAUGE-\d{2}$", json!("Gauge-12"), true),
            ("matches", r"^gauge-\d{2}$", json!("gauge-123"), false),
            ("matches", r"(?i)^[A-Z]\D\b", json!("Ab c"), true),
            ("matches", r"^CAF.$|\(?x", json!("Café"), true),
            ("matches", r"\\D", json!(r"\d"), true),
            ("matches", r"^[\w-]{20}\s\W$", json!("Gauge_12-North-River é"), true),
            ("matches", "true", json!(true), false),
            // A backtracking search would never end.
            ("matches", "^(?:a+)+$", json!(nested), false),
        ] {
            let condition = Condition::new("event", operator, operand.into()).unwrap();
            assert_eq!(condition.accepts(&value), expected, "{condition}");
        }
    }

    #[test]
    fn an_expression_that_is_wrong_or_costly_is_refused() {
        for (operand, cause) in [
            (json!("(a"), "unclosed group"),
            (json!(r"(a)\1"), "backreferences"),
            (json!("a(?i)b"), "no flags"),
            (json!("((a{100}){100}){4000000000}"), "too large"),
            (json!(r"\w{500}"), "too large"),
            (json!(r"\pL"), "list the letters"),
            (json!("a\\"), "incomplete escape"),
            (json!("(".repeat(50) + &")".repeat(50)), "nested"),
            (json!("a".repeat(256)), "255 bytes"),
            (Value::Null, "needs text"),
        ] {
            let said = Condition::new("event", "matches", operand).unwrap_err().to_string();
            assert!(said.contains(cause), "{said}");
        }
    }
}
