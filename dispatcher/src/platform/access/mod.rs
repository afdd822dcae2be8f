//! Who may do what, and the record of who did.

pub(crate) mod audit;
pub(crate) mod operators;
pub(crate) mod secret;
pub(crate) mod tokens;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use tokens::Authenticator;

use super::problem::{Problem, Result};

/// What a token is for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ToSchema, clap::ValueEnum, sqlx::Type,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub(crate) enum Role {
    /// Everything, including residents' places and tokens.
    Admin,
    /// Raises, corrects and approves alerts, and runs incidents.
    Sender,
    /// Watches, and sees no resident's place.
    Viewer,
    /// Only posts positions, receipts and units' answers.
    Reporter,
    /// Acts for one subscriber, and no other.
    Subscriber,
}

/// A permission, which some roles have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Right {
    Watch,
    Send,
    Report,
    Manage,
}

impl Right {
    fn roles(self) -> (&'static [Role], &'static str) {
        match self {
            Self::Watch => (&[Role::Admin, Role::Sender, Role::Viewer], "viewer, sender or admin"),
            Self::Send => (&[Role::Admin, Role::Sender], "sender or admin"),
            Self::Report => (&[Role::Admin, Role::Reporter], "reporter or admin"),
            Self::Manage => (&[Role::Admin], "admin"),
        }
    }
}

/// Who makes a request: a token, or an internal caller such as a feed, inlet or rule.
#[derive(Clone, Debug, Serialize, ToSchema, sqlx::FromRow)]
pub(crate) struct Caller {
    /// The name that the audit trail shows.
    pub name: String,
    pub role: Role,
    /// It can send drills, and nothing live.
    pub drills_only: bool,
    /// As a sender, it may list those whom an alert has not reached, with their details.
    pub sees_unreached: bool,
    /// The one subscriber that a token of the role `subscriber` acts for.
    pub subscriber: Option<String>,
    /// The scopes within which it may send. An empty list means no limit.
    pub scopes: Vec<String>,
    /// When it stops working, if it ever does.
    pub expires_at: Option<DateTime<Utc>>,
}

impl Caller {
    /// An internal caller, such as `feed:nws`. Token names cannot contain a colon, so they never
    /// clash.
    pub fn internal(name: impl Into<String>, role: Role) -> Self {
        Self {
            name: name.into(),
            role,
            drills_only: false,
            sees_unreached: false,
            subscriber: None,
            scopes: Vec::new(),
            expires_at: None,
        }
    }

    pub fn may(&self, right: Right) -> bool {
        right.roles().0.contains(&self.role)
    }

    pub fn needs(&self, right: Right) -> Result<()> {
        if self.may(right) {
            return Ok(());
        }
        let (name, roles) = (&self.name, right.roles().1);
        Err(Problem::forbidden(format!(
            "this takes the role {roles}, which `{name}` does not have"
        )))
    }

    /// Whether this is the subscriber's own token.
    pub fn is(&self, subscriber: &str) -> bool {
        self.subscriber.as_deref() == Some(subscriber)
    }

    /// Allows the subscriber's own token, and anyone with the right.
    pub fn needs_or_is(&self, right: Right, subscriber: &str) -> Result<()> {
        if self.is(subscriber) { Ok(()) } else { self.needs(right) }
    }

    /// Allows an admin, and a sender who has been given that right.
    pub fn needs_to_see_unreached(&self) -> Result<()> {
        if self.may(Right::Manage) || self.sees_unreached && self.may(Right::Send) {
            return Ok(());
        }
        let name = &self.name;
        Err(Problem::forbidden(format!(
            "this takes an admin, or a sender with `sees_unreached`, which `{name}` is not"
        )))
    }

    /// Allows callers who may send. A token for drills only is refused unless this is a drill.
    pub fn needs_to_send(&self, drill: bool) -> Result<()> {
        self.needs(Right::Send)?;
        if self.drills_only && !drill {
            let name = &self.name;
            return Err(Problem::forbidden(format!("`{name}` can send only drills: this is live")));
        }
        Ok(())
    }
}

/// Admission leaves the caller, or else an [`Authenticator`], as an extension of the request.
pub(crate) fn bearer_token(request: &Parts) -> Option<&str> {
    let (scheme, token) =
        request.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        if let Some(caller) = request.extensions.get::<Self>() {
            return Ok(caller.clone());
        }
        let refuse = |detail: &str| Problem::new(StatusCode::UNAUTHORIZED, detail);
        let token = bearer_token(request)
            .ok_or_else(|| refuse("a token is needed, as `Authorization: Bearer TOKEN`"))?;
        let authenticator = request.extensions.get::<Authenticator>();
        let authenticator = authenticator.ok_or_else(|| Problem::internal("no authenticator"))?;
        let caller = authenticator.identify(token).await?;
        let caller = caller.ok_or_else(|| refuse("the token is not known, or has been revoked"))?;
        match caller.expires_at.filter(|at| *at <= Utc::now()) {
            Some(at) => {
                let (name, at) = (caller.name, at.to_rfc3339_opts(SecondsFormat::Secs, true));
                Err(refuse(&format!("the token `{name}` expired at {at}")))
            }
            None => Ok(caller),
        }
    }
}
