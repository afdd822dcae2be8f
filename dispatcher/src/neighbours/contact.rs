//! Whether each peer is in touch, and what the next envelope owes it.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor};

use super::envelope::Envelope;
use crate::platform::problem::Result;

/// A row of `peers`, with the database's time.
#[derive(sqlx::FromRow)]
pub(super) struct Contact {
    pub now: DateTime<Utc>,
    pub heard_at: Option<DateTime<Utc>>,
    /// The `sent_at` of its newest envelope.
    pub newest: Option<DateTime<Utc>>,
    /// The `sent_at` of the newest of ours that it is known to have.
    pub echo: Option<DateTime<Utc>>,
    pub sent_at: Option<DateTime<Utc>>,
    /// The revision of the statement about units that was last sent.
    pub stated: i64,
    pub owes_reply: bool,
    pub acknowledgements: Json<Vec<(String, i64)>>,
    /// Why the last envelope could not be sent.
    pub unsent: Option<String>,
    /// Why one in its name was set aside, if none has been taken since.
    pub refused: Option<String>,
}

impl Contact {
    /// Whether it has had an envelope that was sent within `span`, and has answered.
    pub fn has_answered_within(&self, span: Duration) -> bool {
        self.echo.is_some_and(|echo| self.now - echo < delta(span))
    }
}

pub(super) fn delta(span: Duration) -> TimeDelta {
    TimeDelta::from_std(span).unwrap_or_default()
}

macro_rules! columns {
    () => {
        "heard_at, newest, echo, sent_at, stated, owes_reply, acknowledgements, unsent, refused"
    };
}

pub(super) async fn read(db: impl PgExecutor<'_>, peer: &str) -> Result<Option<Contact>> {
    let query = sqlx::query_as(concat!(
        "SELECT clock_timestamp() AS now, ",
        columns!(),
        " FROM peers WHERE name = $1"
    ));
    Ok(query.bind(peer).fetch_optional(db).await?)
}

/// The same, under a lock, so that envelopes are dated in the order in which they were filled.
pub(super) async fn lock(db: &mut PgConnection, peer: &str) -> Result<Contact> {
    loop {
        // The time is read outside the subquery, and so after any wait for the lock.
        let lock = sqlx::query_as(concat!(
            "SELECT clock_timestamp() AS now, * FROM (SELECT ",
            columns!(),
            " FROM peers WHERE name = $1 FOR UPDATE) AS locked"
        ));
        if let Some(contact) = lock.bind(peer).fetch_optional(&mut *db).await? {
            return Ok(contact);
        }
        let insert = sqlx::query("INSERT INTO peers (name) VALUES ($1) ON CONFLICT DO NOTHING");
        insert.bind(peer).execute(&mut *db).await?;
    }
}

pub(super) async fn note_sent(db: &mut PgConnection, sent: &Envelope, stated: i64) -> Result<()> {
    let query = sqlx::query(
        "UPDATE peers SET sent_at = $2, stated = $3, owes_reply = false, acknowledgements = '[]',
             unsent = NULL WHERE name = $1",
    );
    query.bind(&sent.to).bind(sent.sent_at).bind(stated).execute(db).await?;
    Ok(())
}

/// A peer that `is_back` after a silence gets the next heartbeat at once.
pub(super) async fn note_heard(
    db: &mut PgConnection,
    heard: &Envelope,
    is_back: bool,
) -> Result<()> {
    let acknowledgements = Vec::from_iter(heard.messages.iter().map(|it| (&it.key, it.version)));
    sqlx::query(
        "UPDATE peers SET heard_at = now(), refused = NULL, newest = greatest(newest, $2),
             echo = greatest(echo, $3), sent_at = CASE WHEN NOT $6 THEN sent_at END,
             owes_reply = owes_reply OR $4, acknowledgements = acknowledgements || $5
         WHERE name = $1",
    )
    .bind(&heard.from)
    .bind(heard.sent_at)
    .bind(heard.echo)
    .bind(heard.wants_reply)
    .bind(Json(acknowledgements))
    .bind(is_back)
    .execute(db)
    .await?;
    Ok(())
}

pub(super) async fn note_unsent(db: impl PgExecutor<'_>, peer: &str, cause: &str) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO peers (name, unsent) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE
         SET unsent = excluded.unsent WHERE peers.unsent IS DISTINCT FROM excluded.unsent",
    );
    query.bind(peer).bind(cause).execute(db).await?;
    Ok(())
}

pub(super) async fn note_refused(db: impl PgExecutor<'_>, peer: &str, cause: &str) -> Result<()> {
    let query = sqlx::query("UPDATE peers SET refused = $2 WHERE name = $1");
    query.bind(peer).bind(cause.replace('\0', "")).execute(db).await?;
    Ok(())
}
