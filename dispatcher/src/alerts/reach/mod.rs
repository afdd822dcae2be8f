//! Who has been reached, and what is done about the rest.
//!
//! Nothing is stored for this but runs and receipts. `coverage` works out from them where each person
//! stands, as sets of keys, and `read` fetches what it needs. Counts, trouble, failover, resending and
//! the list of the unreached all start from that one answer.

mod adding;
pub(super) mod counts;
pub(super) mod coverage;
mod export;
mod failover;
pub(super) mod list;
pub(super) mod read;
mod resend;
pub(super) mod routes;
pub(super) mod trouble;
pub(super) mod watch;
mod why;
