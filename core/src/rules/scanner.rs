//! Reading a rule's text piece by piece, and saying where it went wrong.

use serde_json::Value;

use crate::values::quoted;

/// A rule that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
#[non_exhaustive]
pub struct SyntaxError {
    /// The line within the rule, from 1.
    pub line: usize,
    /// The character within the line, from 1.
    pub column: usize,
    /// What was expected there, or what is wrong with what stands there.
    pub cause: String,
}

/// A position in a rule's text, never on white space. A copy serves to look ahead, or to report an
/// error there later.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, rest: text.trim_start() }
    }

    pub(super) fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// Steps over `symbol`, if it comes next.
    pub(super) fn symbol(&mut self, symbol: char) -> bool {
        let rest = self.rest.strip_prefix(symbol);
        rest.map(|rest| self.rest = rest.trim_start()).is_some()
    }

    /// Steps over `keyword`, if it is the whole of the next word.
    pub(super) fn keyword(&mut self, keyword: &str) -> bool {
        let mut ahead = *self;
        (ahead.word() == Some(keyword)).then(|| *self = ahead).is_some()
    }

    pub(super) fn word(&mut self) -> Option<&'a str> {
        self.run(|c| c.is_alphanumeric() || "_-./:".contains(c))
    }

    /// The longest run of such characters that comes next, if there is one.
    pub(super) fn run(&mut self, belongs: impl Fn(char) -> bool) -> Option<&'a str> {
        let (run, rest) =
            self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        self.rest = rest.trim_start();
        Some(run).filter(|run| !run.is_empty())
    }

    /// A JSON value, or a bare word as text.
    pub(super) fn value(&mut self) -> Option<Value> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter();
        match values.next() {
            Some(Ok(value)) if !self.rest[values.byte_offset()..].starts_with(':') => {
                self.rest = self.rest[values.byte_offset()..].trim_start();
                Some(value)
            }
            _ => self.word().map(Value::from),
        }
    }

    /// Whether what comes next fails to be JSON for a backslash.
    pub(super) fn has_bad_escape(&self) -> bool {
        let read = serde_json::from_str::<Value>(self.rest);
        read.is_err_and(|error| error.to_string().starts_with("invalid escape"))
    }

    pub(super) fn expected(&self, what: &str) -> SyntaxError {
        let found = match self.rest.split_whitespace().next() {
            Some(next) => quoted(next),
            None => "the end of the rule".to_owned(),
        };
        self.refuse(format!("expected {what}, found {found}"))
    }

    pub(super) fn refuse(&self, cause: impl ToString) -> SyntaxError {
        let before = &self.text[..self.text.len() - self.rest.len()];
        SyntaxError {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&c| c != '\n').count() + 1,
            cause: cause.to_string(),
        }
    }
}
