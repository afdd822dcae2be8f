//! Composite events: a language for patterns of events, and a matcher that goes by event time.
//!
//! ```
//! use hailer_core::rules::Rule;
//!
//! let rule: Rule = "3 of sensor/gunshot[confidence >= 0.8] within 10 s by zone".parse()?;
//! assert_eq!(rule.keys(), ["zone"]);
//! # Ok::<(), hailer_core::rules::SyntaxError>(())
//! ```

mod aggregate;
mod event;
mod matcher;
mod parse;
mod pattern;
mod reading;
mod scanner;
mod state;
#[cfg(test)]
mod tests;

pub use event::{Event, Filter};
pub use matcher::{Limits, Match, Matcher, Offered};
pub use pattern::Rule;
pub use scanner::SyntaxError;
pub use state::KeyState;
