//! Request extractors that reject with a problem document.

use axum::extract::path::ErrorKind;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::platform::problem::{Problem, Result};

/// A whole body. Admission has read it already, within its route's limit.
pub(crate) struct Body(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for Body {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let whole = axum::body::to_bytes(request.into_body(), super::BODY_LIMIT).await;
        whole.map(Self).map_err(Problem::internal)
    }
}

/// A JSON body, in a request or a response.
pub(crate) struct Json<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let Body(body) = Body::from_request(request, state).await?;
        // An empty body counts as `{}`, so one whose fields are all optional can be left out.
        let body: &[u8] = if body.is_empty() { b"{}" } else { &body };
        Ok(Self(hailer_formats::json::read(body)?))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

/// The variable parts of the path.
pub(crate) struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(request, state).await {
            Ok(path) => Ok(Self(path.0)),
            Err(PathRejection::FailedToDeserializePathParams(error)) => Err(match error.kind() {
                ErrorKind::DeserializeError { key, message, .. } => Problem::invalid(key, message),
                other => Problem::invalid("path", other),
            }),
            Err(other) => Err(Problem::internal(other)),
        }
    }
}

/// The query string.
pub(crate) struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self> {
        axum::extract::Query::try_from_uri(&request.uri).map(|query| Self(query.0)).map_err(
            |error| {
                let message = error.body_text();
                let cause = message.trim_start_matches("Failed to deserialize query string: ");
                Problem::invalid("query", cause)
            },
        )
    }
}
