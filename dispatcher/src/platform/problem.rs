//! The error type of every operation. HTTP shows it as an RFC 9457 problem document.

use std::fmt;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::db;

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

/// Why a request was not carried out.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub status: StatusCode,
    pub detail: String,
    pub field: Option<String>,
}

/// Why a request was not carried out (RFC 9457).
#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub(crate) struct ProblemDocument<'a> {
    r#type: &'a str,
    title: &'a str,
    status: u16,
    /// The place and the cause, in plain words.
    detail: &'a str,
    /// The field at fault, where there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl fmt::Display) -> Self {
        Self { status, detail: detail.to_string(), field: None }
    }

    /// `field` holds something that cannot be used.
    pub fn invalid(field: impl Into<String>, cause: impl fmt::Display) -> Self {
        let field = field.into();
        let detail = format!("{field}: {cause}");
        Self { status: StatusCode::UNPROCESSABLE_ENTITY, detail, field: Some(field) }
    }

    pub fn forbidden(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    /// There is no `what` (an alert, say) with this id.
    pub fn unknown(what: &str, id: impl fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no {what} with the id `{id}`"))
    }

    pub fn conflict(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    pub fn too_large(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    }

    /// The database is unavailable.
    pub fn unavailable(cause: impl fmt::Display) -> Self {
        let detail = format!("the database is not available, so try again: {cause}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }

    /// A fault in Hailer itself.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("a fault in Hailer: {cause}"))
    }

    /// Whether the same request may work later.
    pub fn is_transient(&self) -> bool {
        self.status.is_server_error()
    }

    /// Whether its response has a `Retry-After`.
    pub fn says_to_retry(&self) -> bool {
        [StatusCode::SERVICE_UNAVAILABLE, StatusCode::TOO_MANY_REQUESTS].contains(&self.status)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}

impl From<sqlx::Error> for Problem {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code()).map(String::from);
        if code.as_deref() == Some("55P03") {
            let cause =
                "something that it needs is locked by an import or by plain SQL, so try again";
            return Self::new(StatusCode::SERVICE_UNAVAILABLE, cause);
        }
        if db::is_transient(&error) {
            return Self::unavailable(error);
        }
        match code.as_deref() {
            // Postgres stores no NUL character in text or in JSON.
            Some("22021" | "22P05") => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, "text may not hold a NUL character")
            }
            _ => Self::internal(error),
        }
    }
}

impl From<hailer_formats::Error> for Problem {
    fn from(error: hailer_formats::Error) -> Self {
        let status = match error.is_too_large() {
            true => StatusCode::PAYLOAD_TOO_LARGE,
            false => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self { status, detail: error.to_string(), field: error.field().map(str::to_owned) }
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}

impl From<serde_json::Error> for Problem {
    /// Only Hailer's own JSON comes this way. Input is read by `hailer_formats`.
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        // A client error may quote the input, which may be a resident's place, so it is not logged.
        if self.is_transient() {
            tracing::error!(status = self.status.as_u16(), "{}", self.detail);
        }
        self.into_unlogged_response()
    }
}

impl Problem {
    pub fn into_unlogged_response(self) -> Response {
        let document = ProblemDocument {
            r#type: "about:blank",
            title: self.status.canonical_reason().unwrap_or("Error"),
            status: self.status.as_u16(),
            detail: &self.detail,
            field: self.field.as_deref(),
        };
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        let extra_header = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            _ if self.says_to_retry() => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        };
        (self.status, content_type, extra_header, axum::Json(document)).into_response()
    }
}
