//! Reading a rule that is an aggregate.

use super::{ALONE, BOUNDED, Parsed, Parser};
use crate::Span;
use crate::rules::aggregate::{Aggregate, Function, SLOTS, Trigger};
use crate::rules::pattern::{Pattern, Rule};
use crate::rules::reading::Comparison;

const MIN_PERIOD: Span = Span::from_secs(1);

impl Parser<'_> {
    /// Steps over a function's name and its bracket. Without the bracket, the name is a topic.
    pub(super) fn function(&mut self) -> Option<Function> {
        let mut ahead = self.scan;
        let function = ahead.word().and_then(Function::named).filter(|_| ahead.symbol('('))?;
        self.scan = ahead;
        Some(function)
    }

    /// The rest of the rule, after [`function`](Self::function).
    pub(super) fn aggregate(mut self, function: Function) -> Parsed<Rule> {
        let pattern = Pattern::Sources(1, self.term()?);
        if let Some((_, place)) = self.each {
            return Err(place.refuse("an aggregate takes no `for each`"));
        }
        let attribute = (function != Function::Count).then(|| {
            self.close(',', "`,` and the attribute that has the number")?;
            self.name().map(str::to_owned)
        });
        let attribute = attribute.transpose()?;
        self.close(')', "`)`")?;
        let (after, comparison) = (self.scan, self.comparison()?);

        let (mut within, mut every, mut keys) = (None, None, Vec::new());
        while !self.scan.at_end() {
            let start = self.scan;
            if within.is_none() && self.scan.keyword("within") {
                within = Some((self.scan, self.span()?));
            } else if every.is_none() && self.scan.keyword("every") {
                every = Some((self.scan, self.span()?));
            } else if keys.is_empty() && self.scan.keyword("by") {
                keys = self.keys()?;
            } else if "&|;!".chars().any(|symbol| self.scan.symbol(symbol)) {
                return Err(start.refuse(ALONE));
            } else {
                return Err(start.expected("`within`, `every` or `by`, each at most once"));
            }
        }
        let within = match within.ok_or_else(|| self.scan.expected(BOUNDED))? {
            (place, Span::ZERO) => return Err(place.expected("a window longer than 0 s")),
            (_, within) => within,
        };
        let trigger = match (comparison, every) {
            (Some(comparison), None) => Trigger::When(comparison),
            (None, None) => return Err(after.expected("a comparison, such as `> 2`, or `every`")),
            (Some(_), Some((place, _))) => {
                return Err(place.refuse("give a comparison or `every`, not both"));
            }
            (None, Some((place, period))) => {
                // One reading must not make summaries without end.
                let is_short = period < MIN_PERIOD || period.std() * (SLOTS as u32) < within.std();
                if is_short || period > within {
                    return Err(place.refuse(format!(
                        "`every` takes from 1/{SLOTS} of the window to all of it, and at least {MIN_PERIOD}"
                    )));
                }
                Trigger::Every(period)
            }
        };
        let aggregate = Some(Aggregate { function, attribute, trigger, within });
        let (Self { terms, probable, .. }, (absent, absent_for, shared)) =
            (self, Default::default());
        Ok(Rule { terms, probable, pattern, aggregate, absent, absent_for, shared, within, keys })
    }

    fn comparison(&mut self) -> Parsed<Option<Comparison>> {
        let start = self.scan;
        let Some(operator) = self.scan.run(|c| "<>=!".contains(c)) else { return Ok(None) };
        let comparison = self.number().and_then(|bound| Comparison::new(operator, bound));
        comparison
            .map(Some)
            .ok_or_else(|| start.expected("a comparison with a number, such as `> 2`"))
    }
}
