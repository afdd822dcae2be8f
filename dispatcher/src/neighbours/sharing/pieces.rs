//! An offer on its way. A county's outline is larger than a broker's message, so it goes in pieces.

use chrono::{DateTime, Utc};
use hailer_core::AlertId;
use serde::{Deserialize, Serialize};

use super::taking;
use crate::alerts::offer::Offer;
use crate::neighbours::{Neighbours, Peer};
use crate::platform::db;
use crate::platform::problem::{Problem, Result};

const PIECE_BYTES: usize = 128 * 1024;
const MAX_OFFER_BYTES: usize = 16 * 1024 * 1024;
/// A piece ends early so as not to split a character, so there may be one more.
const MAX_PIECES: i32 = (MAX_OFFER_BYTES / PIECE_BYTES) as i32 + 1;

/// One version of one of the sender's alerts.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Subject {
    pub alert: AlertId,
    /// It tells the alert from an earlier one with the same id.
    pub raised_at: DateTime<Utc>,
    pub number: i32,
}

#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Piece {
    of: Subject,
    /// The latest expiry of any of its versions.
    until: DateTime<Utc>,
    pub index: i32,
    pub count: i32,
    text: String,
}

pub(super) fn write(offer: &Offer) -> Result<String> {
    let text = serde_json::to_string(offer)?;
    match text.len() > MAX_OFFER_BYTES {
        true => Err(Problem::too_large("with its codes written as shapes it is over 16 MiB")),
        false => Ok(text),
    }
}

pub(super) fn cut(subject: &Subject, until: DateTime<Utc>, mut rest: &str) -> Vec<Piece> {
    let mut texts = Vec::new();
    while !rest.is_empty() {
        let text;
        (text, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        texts.push(text.to_owned());
    }
    let count = texts.len() as i32;
    let piece = |(index, text)| Piece { of: subject.clone(), until, index, count, text };
    (0..).zip(texts).map(piece).collect()
}

/// Stores a piece. With the last one the offer is due to be taken, unless a newer one has come.
pub(in crate::neighbours) async fn receive(
    neighbours: &Neighbours,
    peer: &Peer,
    Piece { of, until, index, count, text }: Piece,
) -> Result<()> {
    if !(0..count).contains(&index) || count > MAX_PIECES || text.len() > PIECE_BYTES {
        return Err(Problem::too_large("an offer is at most 16 MiB, in pieces of 128 KiB"));
    }
    db::with_timeout(async {
        let mut transaction = db::begin(&neighbours.db).await?;
        // Whatever the setting is now, the corrections of an alert that was taken are taken too.
        let locking = sqlx::query_as(
            "INSERT INTO taken_alerts AS t (peer, alert, raised_at, until) VALUES ($1, $2, $3, $4)
             ON CONFLICT (peer, alert, raised_at) DO UPDATE SET until = greatest(t.until, $4)
             RETURNING key, number",
        );
        let locking = locking.bind(&peer.name).bind(of.alert.as_str()).bind(of.raised_at);
        let (key, newest): (i64, i32) = locking.bind(until).fetch_one(&mut *transaction).await?;
        if of.number <= newest {
            return Ok(());
        }
        let storing =
            sqlx::query("INSERT INTO offer_pieces VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING");
        storing.bind(key).bind(of.number).bind(index).bind(text).execute(&mut *transaction).await?;
        let joining = sqlx::query(
            "WITH joined AS (
                 UPDATE taken_alerts SET number = $2, due_at = now(), cause = NULL, offer = (
                     SELECT string_agg(text, '' ORDER BY index) FROM offer_pieces
                     WHERE taken = $1 AND number = $2)
                 WHERE key = $1
                     AND (SELECT count(*) FROM offer_pieces WHERE taken = $1 AND number = $2) = $3
                 RETURNING key)
             DELETE FROM offer_pieces USING joined WHERE taken = key AND number <= $2",
        );
        joining.bind(key).bind(of.number).bind(count).execute(&mut *transaction).await?;
        Result::<_>::Ok(transaction.commit().await?)
    })
    .await?;
    neighbours.signals.announce(taking::OFFERED);
    Ok(())
}
