//! Mutual aid: borrowing units from neighbouring agencies, and lending them ours.
//!
//! No step depends on one message. Each side keeps a ledger for each peer, and states all that
//! follows from it, again and again. [`reconcile`] brings the incidents into line with the peer's
//! newest [`Statement`], whatever was missed before it.
//!
//! | the borrower states | the lender states |
//! |---|---|
//! | an ask, for a call that is short or far | its bids, which reserve nothing |
//! | a claim, on the best bid | a loan of one unit, with its answers; or a refusal |
//! | the claim no more | the loan no more, once it has stood the unit down |
//!
//! Only the lender reserves a unit, in an incident of its own, so none can be held twice. Silence
//! ends nothing but an offer: a crew that has set off goes on until somebody says otherwise.

mod asking;
mod borrowed;
mod explaining;
mod ledger;
mod lending;
mod statement;

use std::collections::BTreeMap;

use hailer_core::Span;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;
use utoipa::ToSchema;

pub(super) use asking::RankedBid;
pub(super) use explaining::own_unit;
pub(crate) use explaining::why;
pub(crate) use ledger::{Heard, UnitOnLoan, hear, on_loan, statement_for};
pub(super) use lending::recall;
pub(crate) use statement::Statement;

use super::edit::IncidentEdit;
use super::transaction::IncidentTransaction;
use super::{Incidents, store};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::platform::signals::Signal;

/// An incident has changed, or a peer's statement.
pub(crate) const DUE: Signal = Signal("aid");
/// This agency's statement to some peer has changed.
pub(crate) const STATED: Signal = Signal("aid-stated");

/// When an agency lends the units of one service.
#[derive(Clone, Copy, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
#[schema(as = LendingTerms)]
pub(crate) struct Terms {
    /// How many must be left free.
    pub keep: u32,
    /// The least urgent priority that it lends for.
    pub up_to_priority: u8,
}

impl Default for Terms {
    fn default() -> Self {
        Self { keep: 0, up_to_priority: 9 }
    }
}

/// What holds between this agency and one peer.
pub(crate) struct Agreement {
    pub peer: String,
    /// The services that this agency would borrow and the peer lends, with the peer's terms.
    pub borrow: BTreeMap<String, Terms>,
    pub lend: BTreeMap<String, Terms>,
    pub sooner_by: Option<Span>,
    pub share_notes: bool,
}

/// Acts on every peer's statement, and restates this agency's. Any dispatcher may, at any time.
pub(crate) async fn reconcile(incidents: &Incidents, agreements: Vec<Agreement>) -> Result<()> {
    let own = incidents.clone();
    let work = async move { db::with_timeout(Box::pin(reconcile_all(&own, &agreements))).await };
    AbortOnDropHandle::new(incidents.low_priority.spawn(work)).await?
}

async fn reconcile_all(incidents: &Incidents, agreements: &[Agreement]) -> Result<()> {
    let wanting = ledger::wanting(&incidents.db, agreements).await?;
    if wanting.is_empty() && ledger::is_idle(&incidents.db, agreements).await? {
        return Ok(());
    }
    let roads = incidents.road_times();
    loop {
        let mut transaction = IncidentTransaction::begin(incidents, &roads).await?;
        let mut accounts = ledger::load(&mut transaction.tx, agreements, transaction.now).await?;
        let keys = accounts.iter().flat_map(|it| it.ledger.incidents()).chain(wanting.clone());
        let loaded = store::with_keys(&mut transaction.tx, keys.collect()).await?;
        let mut edits = Vec::from_iter(loaded.into_iter().map(IncidentEdit::from));
        for account in &mut accounts {
            account.follow_loans(&mut edits, &mut transaction.context());
            account.follow_claims(&mut edits, &mut transaction.context())?;
        }

        // This agency's own calls get its free units before any is lent, or any is asked for.
        let mut served = transaction.dispatch(&mut edits).await?;
        let own = edits.len();
        lending::grant(&mut transaction, &mut accounts, &mut edits).await?;
        served.extend(own..edits.len());
        asking::ask(&mut accounts, &mut edits, &transaction.context());

        let mut has_news = false;
        for account in &accounts {
            let context = transaction.context();
            let statement = Statement {
                asks: account.ledger.asks.iter().map(|it| it.ask.clone()).collect(),
                claims: account.claims(&edits),
                bids: account.bids(&edits, &context),
                loans: account.loans(&edits, &context),
            };
            has_news |= ledger::save(&mut transaction.tx, account, &statement).await?;
        }
        if transaction.save_and_commit(edits, served).await?.is_some() {
            if has_news {
                incidents.signals.announce(STATED);
            }
            return Ok(());
        }
    }
}

fn position(edits: &[IncidentEdit], key: i64) -> Option<usize> {
    edits.iter().position(|edit| edit.incident.key == key)
}
