//! What people want to hear: topics, and conditions on an alert's attributes.

mod condition;
mod covering;
mod filter;
mod index;
mod regex;
mod scalar;
mod topic;

pub use condition::Condition;
pub use filter::{Filter, Subscription, WatchedPlace};
pub(crate) use index::FilterIndex;
pub use scalar::Attributes;
pub use topic::Topic;
