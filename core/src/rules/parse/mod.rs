//! The rule language.
//!
//! ```text
//! rule      = either { "!" absent [ "for" SPAN ] | "within" SPAN | "by" NAME { "," NAME } }
//!           | aggregate [ OPERATOR NUMBER ] { "within" SPAN | "every" SPAN | "by" NAME { "," NAME } }
//! aggregate = "count" "(" term ")" | FUNCTION "(" term "," NAME ")"
//! either    = then { "|" then }
//! then      = both { ";" both }
//! both      = operand { "&" operand }
//! operand   = "(" either ")" | [ COUNT "of" ] term | term "=" term [ "within" SPAN ]
//! absent    = term | "(" term { "|" term } ")"
//! term      = TOPIC [ "[" condition { "," condition } "]" ] [ "for" "each" NAME ]
//! condition = NAME OPERATOR [ VALUE ] [ "with" "probability" NUMBER ]
//! ```

mod aggregate;

use std::str::FromStr;

use serde_json::Value;

use super::Filter;
use super::pattern::{Pattern, Rule, Terms};
use super::reading::{Comparison, Probable, number};
use super::scanner::{Scanner, SyntaxError};
use crate::{Condition, Span};

const MAX_BYTES: usize = 8192;
const MAX_DEPTH: usize = 8;
const MAX_SOURCES: usize = 50;
const MAX_KEYS: usize = 4;
const MAX_WINDOW: Span = Span::from_secs(30 * 86_400);
const BOUNDED: &str = "`within` and a duration, as a window must be bounded";
const ALONE: &str =
    "an aggregate is a whole rule: emit an event from it, and match that in another";

type Parsed<T> = Result<T, SyntaxError>;
type Combine = fn(Box<Pattern>, Box<Pattern>) -> Pattern;

/// The binary operators, the loosest first.
const OPERATORS: [(char, Combine); 3] =
    [('|', Pattern::Either), (';', Pattern::Then), ('&', Pattern::Both)];

impl FromStr for Rule {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Parsed<Self> {
        let scan = Scanner::new(text);
        if text.len() > MAX_BYTES {
            return Err(scan.refuse(format!("a rule can be at most {MAX_BYTES} bytes long")));
        }
        let (terms, probable, shared, each, open_pair) = Default::default();
        let mut parser = Parser { scan, terms, probable, shared, each, open_pair };
        match parser.function() {
            Some(function) => parser.aggregate(function),
            None => parser.rule(),
        }
    }
}

struct Parser<'a> {
    scan: Scanner<'a>,
    terms: Vec<Filter>,
    probable: Vec<(Terms, Probable)>,
    shared: Terms,
    /// The key that `for each` named, and where.
    each: Option<(&'a str, Scanner<'a>)>,
    /// The end of an `a = b` that does not say how far apart the two may be.
    open_pair: Option<Scanner<'a>>,
}

impl<'a> Parser<'a> {
    fn rule(mut self) -> Parsed<Rule> {
        let pattern = self.pattern(0, 0)?;
        if let Some(end) = self.open_pair.filter(|_| !matches!(pattern, Pattern::Together(..))) {
            return Err(end.expected("`within` and how far apart the two sides of `=` may be"));
        }
        let (mut absent, mut absent_for, mut within, mut keys) = (0, None, None, Vec::new());
        let mut next = vec!["`&`", "`|`", "`;`"];
        while !self.scan.at_end() {
            if absent == 0 && self.scan.symbol('!') {
                absent = self.absent()?;
                absent_for = self.scan.keyword("for").then(|| self.span()).transpose()?;
            } else if within.is_none() && self.scan.keyword("within") {
                within = Some(self.span()?);
            } else if keys.is_empty() && self.scan.keyword("by") {
                keys = self.keys()?;
            } else {
                next.extend((absent == 0).then_some("`!`"));
                next.extend(within.is_none().then_some("`within`"));
                next.extend(keys.is_empty().then_some("`by`"));
                next.push("the end of the rule");
                return Err(self.scan.expected(&next.join(" or ")));
            }
            next.clear();
        }
        // `!` needs a window to close, unless it says how long it lasts.
        let is_open = absent != 0 && absent_for.is_none();
        let implied = pattern.longest().filter(|&longest| !is_open || longest > Span::ZERO);
        let within = within.or(implied).ok_or_else(|| self.scan.expected(BOUNDED))?;
        if let Some((name, place)) = self.each {
            let Some(index) = keys.iter().position(|key| key == name) else {
                return Err(place.expected("one of the keys that `by` lists"));
            };
            keys[index..].rotate_left(1);
            if pattern.possible_with(self.shared) {
                return Err(place.refuse(format!(
                    "every match needs an event that names the {name}, so one without `for each`"
                )));
            }
        }
        let Self { terms, probable, shared, .. } = self;
        Ok(Rule {
            terms,
            probable,
            pattern,
            aggregate: None,
            absent,
            absent_for,
            shared,
            within,
            keys,
        })
    }

    fn pattern(&mut self, level: usize, depth: usize) -> Parsed<Pattern> {
        let Some(&(symbol, combine)) = OPERATORS.get(level) else { return self.operand(depth) };
        let mut pattern = self.pattern(level + 1, depth)?;
        while self.scan.symbol(symbol) {
            pattern = combine(Box::new(pattern), Box::new(self.pattern(level + 1, depth)?));
        }
        Ok(pattern)
    }

    fn operand(&mut self, depth: usize) -> Parsed<Pattern> {
        let start = self.scan;
        if self.scan.symbol('(') {
            if depth == MAX_DEPTH {
                return Err(start.refuse(format!("brackets can be at most {MAX_DEPTH} deep")));
            }
            let inner = self.pattern(0, depth + 1)?;
            let end = self.scan;
            if self.scan.symbol('!') {
                return Err(end.expected("`)`, as `!` stands after the whole pattern"));
            }
            return self.close(')', "`&` or `|` or `;` or `)`").map(|()| inner);
        }
        if self.function().is_some() {
            return Err(start.refuse(ALONE));
        }
        let mut ahead = start;
        if ahead.word().is_some() && ahead.symbol('(') {
            return Err(
                start.expected("a topic, or `mean`, `min`, `max`, `sum`, `count` or `rise`")
            );
        }
        let count = match (self.scan.word(), self.scan.keyword("of")) {
            (Some(count), true) => (count.parse().ok())
                .filter(|count| (1..=MAX_SOURCES).contains(count))
                .ok_or_else(|| start.expected(&format!("a count from 1 to {MAX_SOURCES}")))?,
            _ => {
                self.scan = start;
                1
            }
        };
        let term = self.term()?;
        if count > 1 || !self.scan.symbol('=') {
            return Ok(Pattern::Sources(count, term));
        }
        let (other, end) = (self.term()?, self.scan);
        if self.scan.symbol('=') {
            return Err(end.refuse("`=` joins two filters; join more with `&`"));
        }
        let apart = self.scan.keyword("within").then(|| self.span()).transpose()?;
        self.open_pair = self.open_pair.or(apart.is_none().then_some(end));
        Ok(Pattern::Together(term, other, apart))
    }

    fn absent(&mut self) -> Parsed<Terms> {
        let several = self.scan.symbol('(');
        let mut terms = self.term()?;
        if several {
            while self.scan.symbol('|') {
                terms |= self.term()?;
            }
            self.close(')', "`|` or `)`")?;
        }
        Ok(terms)
    }

    fn term(&mut self) -> Parsed<Terms> {
        let start = self.scan;
        let topic = (self.scan.word().filter(|word| !["within", "by", "for"].contains(word)))
            .ok_or_else(|| start.expected("a topic, such as fire/alarm"))?;
        let topic = topic.parse().map_err(|cause| start.refuse(cause))?;
        let bit = Terms::checked_shl(1, self.terms.len() as u32).ok_or_else(|| {
            start.refuse(format!("a rule can name at most {} kinds of event", Terms::BITS))
        })?;
        let mut conditions = Vec::new();
        if self.scan.symbol('[') {
            conditions.extend(self.condition(bit)?);
            while self.scan.symbol(',') {
                conditions.extend(self.condition(bit)?);
            }
            self.close(']', "`,` or `]`")?;
        }
        self.terms.push(Filter::new(topic, conditions));

        let mut ahead = self.scan;
        if ahead.keyword("for") && ahead.keyword("each") {
            self.scan = ahead;
            let name = self.name()?;
            let (first, _) = *self.each.get_or_insert((name, ahead));
            if name != first {
                return Err(ahead.expected(&format!("`{first}`, as in the first `for each`")));
            }
            self.shared |= bit;
        }
        Ok(bit)
    }

    /// One that has a probability is noted for `term` instead.
    fn condition(&mut self, term: Terms) -> Parsed<Option<Condition>> {
        let name = self.name()?;
        let start = self.scan;
        let operator = (self.scan.run(|c| "<>=!".contains(c)).or_else(|| self.scan.word()))
            .ok_or_else(|| start.expected("an operator, such as `=` or `>=`"))?;
        let value = if operator == "exists" {
            Value::Null
        } else if self.scan.has_bad_escape() {
            return Err(self.scan.refuse(r#"in text, a backslash is written twice, as in "\\d""#));
        } else {
            let wanted = "a value, such as 5, \"text\" or [\"a\", \"b\"]";
            self.scan.value().ok_or_else(|| self.scan.expected(wanted))?
        };
        if !self.scan.keyword("with") {
            return Condition::new(name, operator, value)
                .map(Some)
                .map_err(|why| start.refuse(why));
        }
        let is_attribute = name != "source" && !name.starts_with("quality.");
        let comparison = (number(&value).and_then(|bound| Comparison::new(operator, bound)))
            .filter(|comparison| is_attribute && comparison.is_one_sided())
            .ok_or_else(|| {
                start.refuse("a probability goes with an attribute, <, <=, > or >=, and a number")
            })?;
        if !self.scan.keyword("probability") {
            return Err(self.scan.expected("`probability`"));
        }
        let start = self.scan;
        let probability = (self.number().filter(|&it| 0.0 < it && it < 1.0))
            .ok_or_else(|| start.expected("a probability above 0 and below 1, such as 0.9"))?;
        self.probable.push((term, Probable { attribute: name.into(), comparison, probability }));
        Ok(None)
    }

    fn number(&mut self) -> Option<f64> {
        number(&self.scan.value()?)
    }

    fn keys(&mut self) -> Parsed<Vec<String>> {
        let mut keys = vec![self.name()?.to_owned()];
        while self.scan.symbol(',') {
            let start = self.scan;
            let key = self.name()?.to_owned();
            if keys.contains(&key) || keys.len() == MAX_KEYS {
                return Err(start.refuse(format!("`by` takes up to {MAX_KEYS} different keys")));
            }
            keys.push(key);
        }
        Ok(keys)
    }

    fn name(&mut self) -> Parsed<&'a str> {
        self.scan.word().ok_or_else(|| self.scan.expected("the name of an attribute"))
    }

    fn span(&mut self) -> Parsed<Span> {
        let start = self.scan;
        let number = (self.scan.run(|c| c.is_ascii_digit() || c == '.'))
            .ok_or_else(|| start.expected("a bounded duration, such as 2 min"))?;
        let unit = self.scan.word().filter(|word| !["within", "by", "every"].contains(word));
        match format!("{number} {}", unit.unwrap_or_default()).trim_end().parse::<Span>() {
            Ok(span) if span <= MAX_WINDOW => Ok(span),
            Ok(_) => Err(start.refuse(format!("a window can be at most {MAX_WINDOW} long"))),
            Err(cause) => Err(start.refuse(cause)),
        }
    }

    fn close(&mut self, bracket: char, expected: &str) -> Parsed<()> {
        if self.scan.symbol(bracket) { Ok(()) } else { Err(self.scan.expected(expected)) }
    }
}
