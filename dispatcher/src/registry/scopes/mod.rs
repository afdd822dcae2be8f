//! Scopes: groups of subscribers to which alerts, tokens and positions can be limited.

pub(crate) mod routes;

use std::collections::BTreeMap;

use hailer_core::{Scope, ScopeEdge, Scopes};
use sqlx::{PgConnection, PgExecutor};

use super::{Mirror, Registry};
use crate::platform::access::Caller;
use crate::platform::problem::{Problem, Result};

/// The most scopes of one subscriber, token or alert, and the most edges from one scope.
pub(crate) const MAX_SCOPES: usize = 64;

type Definitions = BTreeMap<Scope, Vec<ScopeEdge>>;

/// Every scope with its edges. The inner error is about what plain SQL has stored.
async fn definitions(db: impl PgExecutor<'_>) -> Result<serde_json::Result<Definitions>> {
    let all = "SELECT coalesce(jsonb_object_agg(scope, within), '{}') FROM scopes";
    Ok(serde_json::from_value(sqlx::query_scalar(all).fetch_one(db).await?))
}

/// The graph as the database has it, or nothing if plain SQL has left it unusable.
pub(crate) async fn read(db: &mut PgConnection) -> Result<Option<Scopes>> {
    let graph = match definitions(db).await? {
        Ok(definitions) => Scopes::new(definitions).map_err(|cause| cause.to_string()),
        Err(cause) => Err(cause.to_string()),
    };
    Ok(graph.inspect_err(|cause| tracing::error!("the table of scopes is ignored: {cause}")).ok())
}

/// Checks the scopes of a subscriber or token, and returns their stored names. They are locked
/// against deletion until the transaction ends.
pub(crate) async fn check_and_lock(db: &mut PgConnection, scopes: &[Scope]) -> Result<Vec<String>> {
    if scopes.is_empty() {
        return Ok(Vec::new());
    }
    check_count("scopes", scopes.len())?;
    let known: Vec<String> = sqlx::query_scalar(
        "SELECT scope FROM scopes WHERE scope = ANY($1) ORDER BY scope FOR KEY SHARE",
    )
    .bind(scopes.iter().map(Scope::as_str).collect::<Vec<_>>())
    .fetch_all(db)
    .await?;
    match scopes.iter().find(|scope| !known.iter().any(|name| name == scope.as_str())) {
        Some(scope) => Err(Problem::invalid("scopes", format!("unknown scope {scope}"))),
        None => Ok(known),
    }
}

pub(crate) fn check_count(field: &str, count: usize) -> Result<()> {
    match count <= MAX_SCOPES {
        true => Ok(()),
        false => Err(Problem::invalid(field, format!("has more than {MAX_SCOPES} entries"))),
    }
}

/// Reads names as they are stored, leaving out any that plain SQL has misspelt.
pub(crate) fn parse(names: &[String]) -> Vec<Scope> {
    names.iter().filter_map(|name| name.parse().ok()).collect()
}

/// The scopes that a token is limited to. One that cannot be read must not lift the limit.
fn of_token(caller: &Caller) -> Result<Vec<Scope>> {
    let scopes = caller.scopes.iter().map(|name| name.parse());
    scopes.collect::<Result<_, _>>().map_err(Problem::forbidden)
}

/// Keeps what `caller` sends within their token's scopes: it fills in the dimensions that are left
/// out, and refuses anything outside.
pub(crate) async fn confine(
    registry: &Registry,
    caller: &Caller,
    asked: &mut Vec<Scope>,
) -> Result<()> {
    if !caller.scopes.is_empty() {
        registry.mirror.catch_up().await?;
        let confined = registry.mirror.read().scopes.confine(asked, &of_token(caller)?);
        *asked = confined.map_err(Problem::forbidden)?;
    }
    Ok(())
}

/// The scopes whose members `caller`'s token may know about.
pub(crate) fn territory(registry: &Registry, caller: &Caller) -> Result<hailer_core::Visibility> {
    territory_in(&registry.mirror, caller)
}

pub(crate) fn territory_in(mirror: &Mirror, caller: &Caller) -> Result<hailer_core::Visibility> {
    Ok(mirror.read().scopes.territory(&of_token(caller)?))
}
