//! Tokens over HTTP. A token may name a subscriber or scopes, so these routes sit above the registry.

use axum::extract::State;
use axum::http::StatusCode;
use chrono::{DateTime, SubsecRound, Utc};
use hailer_core::{Scope, Span, SubscriberId};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::platform::access::tokens::{self, Token};
use crate::platform::access::{Caller, Right, Role, audit};
use crate::platform::http::{Json, Paging, Path, Query};
use crate::platform::problem::{Problem, Result};
use crate::platform::{db, is_name};
use crate::registry::{lookup, scopes};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewToken {
    /// Letters, digits and `- _ . @`. Made up if left out.
    name: Option<String>,
    role: Role,
    #[serde(default)]
    drills_only: bool,
    /// With the role `sender`: it may list the unreached, with their names and addresses.
    #[serde(default)]
    sees_unreached: bool,
    /// With the role `subscriber`: whom it acts for.
    #[schema(value_type = Option<String>)]
    subscriber: Option<SubscriberId>,
    /// With the role `sender`: the scopes within which it may send.
    scopes: Option<Vec<Scope>>,
    /// When it stops working: a time, or how long from now, such as `90 d`. By default, never.
    #[serde(alias = "expires_at")]
    expires: Option<String>,
}

fn expiry(text: &str) -> Result<DateTime<Utc>> {
    let now = Utc::now().trunc_subsecs(3);
    let from_now = || now.checked_add_signed(text.parse::<Span>().ok()?.delta());
    match DateTime::parse_from_rfc3339(text).ok().map(|at| at.to_utc()).or_else(from_now) {
        Some(at) if at > now => Ok(at),
        Some(_) => Err(Problem::invalid("expires", "that has passed")),
        None => Err(Problem::invalid(
            "expires",
            "give a time such as 2030-01-31T17:00:00Z, or a span such as 90 d",
        )),
    }
}

#[derive(Serialize, ToSchema)]
struct Tokens {
    tokens: Vec<Token>,
    next: Option<String>,
}

pub(super) fn routes() -> OpenApiRouter<PgPool> {
    OpenApiRouter::new()
        .routes(routes!(create_token, list_tokens))
        .routes(routes!(revoke_token))
        .routes(routes!(who_am_i))
}

/// Make a token
#[utoipa::path(post, path = "/v1/tokens", tag = "access", request_body = NewToken,
    responses((status = 201, body = Token)))]
async fn create_token(
    State(pool): State<PgPool>,
    caller: Caller,
    Json(new): Json<NewToken>,
) -> Result<(StatusCode, Json<Token>)> {
    caller.needs(Right::Manage)?;
    let name =
        new.name.unwrap_or_else(|| format!("token-{}", hex::encode(rand::random::<[u8; 4]>())));
    if !is_name(&name, |byte| byte.is_ascii_alphabetic() || b"-_.@".contains(&byte))
        || name.starts_with('.')
    {
        return Err(Problem::invalid("name", "use up to 63 letters, digits and - _ . @"));
    }
    if (new.role == Role::Subscriber) != new.subscriber.is_some() {
        return Err(Problem::invalid("subscriber", "is given with the role `subscriber`, only"));
    }
    if new.drills_only && new.role != Role::Sender {
        return Err(Problem::invalid("drills_only", "goes with the role `sender`, only"));
    }
    if new.sees_unreached && new.role != Role::Sender {
        return Err(Problem::invalid("sees_unreached", "goes with the role `sender`, only"));
    }
    if new.scopes.as_ref().is_some_and(|scopes| scopes.is_empty() || new.role != Role::Sender) {
        return Err(Problem::invalid("scopes", "name one or more, with the role `sender` only"));
    }

    let expires_at = new.expires.as_deref().map(expiry).transpose()?;

    let mut transaction = db::begin(&pool).await?;
    let scopes = scopes::check_and_lock(&mut transaction, &new.scopes.unwrap_or_default()).await?;
    if let Some(id) = &new.subscriber {
        lookup::prevent_deletion(&mut transaction, id)
            .await?
            .ok_or_else(|| Problem::invalid("subscriber", format!("`{id}` is not registered")))?;
    }
    let NewToken { role, drills_only, sees_unreached, subscriber, .. } = new;
    let detail = serde_json::json!({"role": role, "drills_only": drills_only, "scopes": scopes,
                                    "sees_unreached": sees_unreached, "expires_at": expires_at});
    let subscriber = subscriber.map(|id| id.to_string());
    let holder = Caller { name, role, drills_only, sees_unreached, subscriber, scopes, expires_at };
    let token = tokens::create(&mut transaction, &holder).await?;
    audit::record(&mut *transaction, &caller, "token.create", &holder.name, detail).await?;
    transaction.commit().await?;
    Ok((StatusCode::CREATED, Json(token)))
}

/// List tokens, by name
#[utoipa::path(get, path = "/v1/tokens", tag = "access", params(Paging),
    responses((status = 200, body = Tokens)))]
async fn list_tokens(
    State(pool): State<PgPool>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Tokens>> {
    caller.needs(Right::Manage)?;
    let mut tokens = tokens::page(&pool, paging.after_text(), paging.fetch()?).await?;
    let next = paging.trim(&mut tokens, |token| token.holder.name.clone());
    Ok(Json(Tokens { tokens, next }))
}

/// Revoke a token
#[utoipa::path(delete, path = "/v1/tokens/{name}", tag = "access", params(("name" = String, Path)),
    responses((status = 200, body = Token)))]
async fn revoke_token(
    State(pool): State<PgPool>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<Json<Token>> {
    caller.needs(Right::Manage)?;
    let mut transaction = db::begin(&pool).await?;
    let token = tokens::revoke(&mut transaction, &name).await?;
    audit::record(&mut *transaction, &caller, "token.revoke", &name, ()).await?;
    transaction.commit().await?;
    Ok(Json(token))
}

/// Show what the token in use is for
#[utoipa::path(get, path = "/v1/me", tag = "access", responses((status = 200, body = Caller)))]
async fn who_am_i(caller: Caller) -> Json<Caller> {
    Json(caller)
}
