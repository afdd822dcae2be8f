//! Filling in the template.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::chart::Charts;
use super::map::Map;
use super::named::Named;
use super::version_rows::VersionRow;
use super::words;
use crate::platform::problem::{Problem, Result};

const STYLE: &str = include_str!("page.css");

#[derive(Serialize)]
pub(super) struct Page {
    /// What is known of the alert as a whole.
    pub facts: serde_json::Value,
    pub versions: Vec<VersionRow>,
    pub map: Option<Map>,
    pub charts: Charts,
    /// `None` for a caller who gets only counts.
    pub named: Option<Named>,
}

pub(super) fn respond(page: &Page) -> Result<Response> {
    let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    // The page repeats this, since a saved file has no headers.
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style}'; base-uri 'none'; form-action 'none'"
    );
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_filter("count", words::count);
    templates.add_global("style", Value::from_safe_string(STYLE.into()));
    templates.add_global("policy", policy.clone());
    // The name's ending turns escaping on.
    let html = templates.render_named_str("page.html", include_str!("page.html"), Serde(page));
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_SECURITY_POLICY, &format!("{policy}; frame-ancestors 'none'")),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, html.map_err(Problem::internal)?).into_response())
}
