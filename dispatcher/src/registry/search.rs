//! Finding subscribers by part of an id, name, address or contact.

use super::Registry;
use super::addresses::{MAX_COUNTRY_CODE_DIGITS, NATIONAL_DIGITS, phone_digits};
use super::subscribers::{Subscriber, select_records};
use crate::platform::access::{Caller, Right};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};

const MAX_CHARACTERS: usize = 100;
/// No index helps with part of a text, so a search may read every row. Postgres ends a slow one.
const BEGIN: &str = "BEGIN READ ONLY; SET LOCAL statement_timeout = '8s'; SET LOCAL jit = off;
    SET LOCAL idle_in_transaction_session_timeout = '3s'";
const QUERY_CANCELED: &str = "57014";

/// Up to `limit` of those who match `text` and whose ids come after `after`, in order of id.
pub(super) async fn page(
    registry: &Registry,
    caller: &Caller,
    text: &str,
    after: &str,
    limit: i64,
) -> Result<Vec<Subscriber>> {
    if text.chars().count() > MAX_CHARACTERS {
        return Err(Problem::invalid("q", format!("is longer than {MAX_CHARACTERS} characters")));
    }
    if text.contains('\0') {
        return Err(Problem::invalid("q", "holds a NUL character"));
    }
    let in_text = text_pattern(text);
    let in_contact = match phone_digits(text) {
        Some(digits) => format!("{in_text}|{}", phone_pattern(&digits)),
        None => in_text.clone(),
    };
    let query = sqlx::query_scalar(select_records!(
        "WHERE id > $1 AND (id ~ $3 OR $5 AND (
             details ->> 'name' ~ $3 OR details ->> 'address' ~ $3
             OR contact IS NOT NULL AND EXISTS (
                 SELECT FROM jsonb_each_text(contact) c WHERE c.value ~ $4)))
         ORDER BY id LIMIT $2"
    ))
    .bind(after)
    .bind(limit)
    .bind(in_text)
    .bind(in_contact)
    // Whether someone is found would give away a field that the caller may not see.
    .bind(caller.may(Right::Manage));

    let mut transaction = registry.db.begin_with(BEGIN).await?;
    let search = async {
        query.fetch_all(&mut *transaction).await.map_err(|error| {
            match error.as_database_error().and_then(|error| error.code()).as_deref() {
                Some(QUERY_CANCELED) => Problem::new(
                    axum::http::StatusCode::SERVICE_UNAVAILABLE,
                    "the search took more than 8 s: try again, or ask for the subscriber by id",
                ),
                _ => error.into(),
            }
        })
    };
    let rows: Vec<sqlx::types::Json<Subscriber>> = db::with_timeout(search).await?;
    transaction.commit().await?;
    Ok(rows.into_iter().map(|row| row.0).collect())
}

/// A regular expression for `text` in any case. It spells out both cases, because `ILIKE` knows only
/// ASCII letters in a database with the C locale.
fn text_pattern(text: &str) -> String {
    let character = |c: char| match c {
        _ if c.is_ascii_alphabetic() => {
            format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase())
        }
        _ if c.is_ascii_punctuation() => format!("\\{c}"),
        _ if c.is_ascii() => c.into(),
        _ => format!("(?:{c}|{}|{})", c.to_lowercase(), c.to_uppercase()),
    };
    let words = text.split_whitespace().map(|word| word.chars().map(character).collect::<String>());
    words.collect::<Vec<_>>().join("\\s+")
}

/// A regular expression for these digits with any punctuation between them. A whole number also
/// finds its national or international form.
fn phone_pattern(digits: &str) -> String {
    let spaced = |digits: &str| {
        digits.chars().map(String::from).collect::<Vec<_>>().join("(?:\\(0\\)|[^0-9A-Za-z])*")
    };
    let significant = digits.trim_start_matches('0');
    let Some(spare) = significant.len().checked_sub(NATIONAL_DIGITS) else { return spaced(digits) };
    let national = (1..=spare.min(MAX_COUNTRY_CODE_DIGITS))
        .map(|code| format!("|^[^1-9+]*{}[^0-9]*$", spaced(&significant[code..])));
    spaced(significant) + &national.collect::<String>()
}
