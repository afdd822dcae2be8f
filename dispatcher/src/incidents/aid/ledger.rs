//! What this agency has asked of each peer and lent to it, as it is stored.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use hailer_core::Point;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{PgConnection, PgPool};
use utoipa::ToSchema;

use super::statement::{Ask, MAX_LISTED, Statement};
use super::{Agreement, DUE};
use crate::incidents::Incidents;
use crate::platform::problem::Result;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Ledger {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub asks: Vec<AskRecord>,
    /// The oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<ClaimRecord>,
    /// The incident that stands for each of the peer's claims. A refusal is kept as `None`, so that
    /// the claim is not granted after the peer has gone elsewhere.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub loans: BTreeMap<String, Option<i64>>,
    /// Since when a change to one of the peer's calls has waited for any later ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub behind_since: Option<DateTime<Utc>>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct AskRecord {
    pub incident: i64,
    pub since: DateTime<Utc>,
    pub ask: Ask,
}

#[derive(Deserialize, Serialize)]
pub(super) struct ClaimRecord {
    pub id: String,
    pub incident: i64,
    pub service: String,
    pub within_s: f64,
    /// The assignment of our own unit that it would take the place of.
    pub rival: Option<usize>,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
    Asked(DateTime<Utc>),
    Refused(DateTime<Utc>),
    /// It is kept until the peer has answered, since a crew may have set off.
    Withdrawn,
    /// With its assignment.
    Granted(usize),
}

/// All that is known of one peer, during one transaction.
pub(super) struct Account<'a> {
    pub agreement: &'a Agreement,
    pub ledger: Ledger,
    pub heard: Statement,
    pub is_in_touch: bool,
}

impl Ledger {
    pub fn incidents(&self) -> impl Iterator<Item = i64> {
        self.claims.iter().map(|it| it.incident).chain(self.loans.values().flatten().copied())
    }
}

pub(super) async fn is_idle(db: &PgPool, agreements: &[Agreement]) -> Result<bool> {
    let query = sqlx::query_scalar(
        "SELECT NOT EXISTS (SELECT FROM aid_ledgers WHERE peer = ANY($1)
             AND (ledger <> '{}' OR statement <> '{}' OR heard <> '{}' AND in_touch_until > now()))",
    );
    let peers = Vec::from_iter(agreements.iter().map(|it| it.peer.as_str()));
    Ok(query.bind(peers).fetch_one(db).await?)
}

/// The most urgent incidents that are short of a service which some peer lends for their priority,
/// or whose own unit has farther to go than a peer's margin.
pub(super) async fn wanting(db: &PgPool, agreements: &[Agreement]) -> Result<Vec<i64>> {
    let (mut services, mut priorities, mut margins) = (Vec::new(), Vec::new(), Vec::new());
    for agreement in agreements {
        for (service, terms) in &agreement.borrow {
            services.push(service.as_str());
            priorities.push(i32::from(terms.up_to_priority));
            margins.push(agreement.sooner_by.map(|margin| margin.secs_f64()));
        }
    }
    if services.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_scalar(
        "SELECT key FROM incidents i WHERE closed_at IS NULL AND NOT drill
             AND NOT EXISTS (SELECT FROM lent_incidents WHERE incident = i.key)
             AND EXISTS (
                 SELECT FROM unnest($1::text[], $2::int[], $3::float8[]) AS lent (service, up_to, margin_s)
                 WHERE (details ->> 'priority')::int <= up_to AND (lent.service = ANY(short) OR EXISTS (
                     SELECT FROM assignments a WHERE a.incident = i.key AND a.service = lent.service
                         AND agency IS NULL AND state IN ('offered', 'accepted')
                         AND eta_s - coalesce(date_part('epoch', now() - accepted_at), 0) > margin_s)))
         ORDER BY short = '{}', (details ->> 'priority')::int, key LIMIT $4",
    );
    let query = query.bind(services).bind(priorities).bind(margins).bind(MAX_LISTED as i64);
    Ok(query.fetch_all(db).await?)
}

pub(super) async fn load<'a>(
    db: &mut PgConnection,
    agreements: &'a [Agreement],
    now: DateTime<Utc>,
) -> Result<Vec<Account<'a>>> {
    let mut accounts = Vec::new();
    for agreement in agreements {
        let query = "SELECT ledger, heard, in_touch_until > $2 FROM aid_ledgers WHERE peer = $1";
        let query = sqlx::query_as(query).bind(&agreement.peer).bind(now);
        let (Json(ledger), Json(heard), is_in_touch) =
            query.fetch_optional(&mut *db).await?.unwrap_or_default();
        accounts.push(Account { agreement, ledger, heard, is_in_touch });
    }
    Ok(accounts)
}

/// Returns whether the statement has changed. A peer that has never been heard has no row, and
/// nothing has been asked of it.
pub(super) async fn save(
    db: &mut PgConnection,
    account: &Account<'_>,
    statement: &Statement,
) -> Result<bool> {
    let query = sqlx::query_scalar(
        "UPDATE aid_ledgers l SET ledger = $2, statement = $3,
             revision = l.revision + (l.statement <> $3)::int
         FROM (SELECT revision FROM aid_ledgers WHERE peer = $1) AS before
         WHERE peer = $1 AND (ledger <> $2 OR statement <> $3) RETURNING l.revision <> before.revision",
    );
    let query = query.bind(&account.agreement.peer).bind(Json(&account.ledger));
    Ok(query.bind(Json(statement)).fetch_optional(db).await?.unwrap_or(false))
}

/// What this agency has to say to `peer`, with a revision that changes when that does.
pub(crate) async fn statement_for(db: &mut PgConnection, peer: &str) -> Result<(i64, Statement)> {
    let query = sqlx::query_as("SELECT revision, statement FROM aid_ledgers WHERE peer = $1");
    let (revision, Json(statement)) =
        query.bind(peer).fetch_optional(db).await?.unwrap_or_default();
    Ok((revision, statement))
}

/// A peer's statement, [checked](Statement::checked).
pub(crate) struct Heard<'a> {
    pub statement: &'a Statement,
    /// By the peer's clock.
    pub sent_at: DateTime<Utc>,
    /// How long it shows the line to be working, by ours.
    pub until: Option<DateTime<Utc>>,
}

/// Keeps the statement, unless a newer one has overtaken it.
pub(crate) async fn hear(incidents: &Incidents, peer: &str, heard: Heard<'_>) -> Result<()> {
    let query = sqlx::query_scalar(
        "WITH kept AS (
             INSERT INTO aid_ledgers AS old (peer, heard, heard_sent_at, in_touch_until)
             VALUES ($1, $2, $3, coalesce($4, '-infinity')) ON CONFLICT (peer) DO UPDATE
             SET heard = excluded.heard, heard_sent_at = excluded.heard_sent_at,
                 in_touch_until = excluded.in_touch_until
             WHERE old.heard_sent_at < excluded.heard_sent_at)
         SELECT NOT EXISTS (
             SELECT FROM aid_ledgers WHERE peer = $1 AND heard = $2 AND in_touch_until > now())",
    );
    let query = query.bind(peer).bind(Json(heard.statement)).bind(heard.sent_at).bind(heard.until);
    if query.fetch_one(&incidents.db).await? {
        incidents.signals.announce(DUE);
    }
    Ok(())
}

/// A unit that one agency's call holds from another.
#[derive(Serialize, ToSchema, sqlx::FromRow)]
pub(crate) struct UnitOnLoan {
    /// Its own agency's id for it.
    pub unit: String,
    service: String,
    state: String,
    /// This agency's id for the call.
    pub incident: String,
    /// Its last reported position, once it has accepted. Null for a token that is limited to scopes.
    #[sqlx(skip)]
    #[schema(required)]
    pub at: Option<Point>,
    #[serde(skip)]
    is_borrowed: bool,
}

/// The units that are borrowed from `peer`, and those that are lent to it.
pub(crate) async fn on_loan(
    incidents: &Incidents,
    peer: &str,
) -> Result<(Vec<UnitOnLoan>, Vec<UnitOnLoan>)> {
    let query = sqlx::query_as(
        "SELECT unit, service, state, i.id AS incident, a.agency IS NOT NULL AS is_borrowed
         FROM assignments a JOIN incidents i ON i.key = a.incident
         LEFT JOIN lent_incidents l ON l.incident = i.key
         WHERE active AND $1 IN (a.agency, l.agency) ORDER BY unit, i.key",
    );
    let mut units: Vec<UnitOnLoan> = query.bind(peer).fetch_all(&incidents.db).await?;
    let query = sqlx::query_as("SELECT heard, statement FROM aid_ledgers WHERE peer = $1");
    let (Json(theirs), Json(ours)): (Json<Statement>, Json<Statement>) =
        query.bind(peer).fetch_optional(&incidents.db).await?.unwrap_or_default();
    for unit in &mut units {
        let loans = if unit.is_borrowed { &theirs } else { &ours }.loans.values().flatten();
        unit.at = loans.filter(|loan| loan.unit.as_str() == unit.unit).find_map(|loan| loan.at);
    }
    Ok(units.into_iter().partition(|unit| unit.is_borrowed))
}
