//! The rules of Hailer, an emergency alert dispatcher: who is told, and how soon.
//!
//! Nothing here does I/O or reads a clock. Time is always an argument.
//!
//! A [`Population`] holds where everyone is. A [`Query`] describes an alert, and gives an
//! [`Audience`] that is read in batches, nearest first:
//!
//! ```
//! use std::{collections::BTreeMap, sync::Arc};
//!
//! use hailer_core::{
//!     Area, Hazards, Key, Point, Population, Query, Shape, Tier, TierSettings, Whereabouts,
//! };
//!
//! // Three residents, about 15, 1 and 70 miles north of a flood.
//! let mut people = Population::default();
//! for (key, lat) in [(0, 33.86), (1, 33.65), (2, 34.66)] {
//!     people.set(Key(key), Whereabouts::new(Some(Point::new(lat, -117.84)?), None, None));
//! }
//!
//! let hazards = Hazards::new(&TierSettings::default(), &BTreeMap::new())?;
//! let area = Arc::new(Area::new(vec![Shape::Point(Point::new(33.64, -117.84)?)])?);
//! let (reach, now) = ("30 mi".parse()?, "2027-04-12T15:00:00Z".parse()?);
//! let query = Query::new(vec![area], hazards.get("flooding")?, Some(reach), now);
//!
//! let mut audience = people.audience(&query);
//! let mut told = Vec::new();
//! while let Some(batch) = audience.next_batch(1000) {
//!     told.extend(batch.members.iter().map(|member| (batch.tier, member.key)));
//! }
//! assert_eq!(told, [(Tier::High, Key(1)), (Tier::Medium, Key(0))]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`fitness`] chooses the units to send to an incident, [`rules`] finds patterns in events,
//! [`links`] decides which events to drop on an unreliable link, and [`safe_region`] says when a
//! phone need report its position.

#![deny(missing_docs)]

mod area;
mod audience;
pub mod fitness;
mod hazard;
mod interest;
pub mod language;
pub mod links;
mod outline;
mod population;
mod privacy;
mod quality;
pub mod rules;
pub mod safe_region;
mod scope;
mod values;

pub use area::{Area, Polygon, Shape};
pub use audience::{Audience, Batch, Member, Placed, Query, Verdict};
pub use hazard::{Basis, Hazard, HazardSettings, Hazards, TierSettings, Unlocated};
pub use interest::{Attributes, Condition, Filter, Subscription, Topic, WatchedPlace};
pub use outline::Outline;
pub use population::{Fix, Place, PlaceId, Population, Whereabouts};
pub use privacy::{Consent, Privacy, Purpose};
pub use quality::Quality;
pub use scope::{Scope, ScopeEdge, Scopes, Visibility};
pub use values::{
    AlertId, Distance, IncidentId, Invalid, Key, Point, Reach, Span, SubscriberId, Tier,
};
