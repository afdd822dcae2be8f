//! What a lane reads from the database.

use std::collections::HashMap;
use std::sync::Arc;

use hailer_core::Key;
use roaring::RoaringBitmap;
use sqlx::PgConnection;

use super::chunk::Chunk;
use super::notice_queue::NoticeRow;
use super::priority::RunKind;
use super::shared_chunks::chunks_sql;
use super::wording::{Overtaken, Wording};
use super::{Lanes, Outlet, Round, notices, receipts};
use crate::platform::db;
use crate::platform::problem::Result;
use crate::registry::lookup;

#[derive(Default)]
pub(super) struct ReadRequest {
    /// To list the open runs and notices: the keys of those that the lane has already.
    pub listing: Option<(Vec<i64>, Vec<i64>)>,
    /// Runs, and a position in each whose chunk is needed.
    pub chunks: Vec<(i64, u32)>,
    /// Whether the mirror must catch up first.
    pub mirror: bool,
}

#[derive(Default)]
pub(super) struct ReadResult {
    pub listing: Option<(Vec<RunRow>, Vec<NoticeRow>)>,
    /// Each with its run and its start.
    pub chunks: Vec<(i64, u32, LoadedChunk)>,
    /// The mirror has caught up with all chunks that were read before these.
    pub mirror: bool,
}

#[derive(sqlx::FromRow)]
pub(super) struct RunRow {
    pub key: i64,
    pub version: i64,
    #[sqlx(flatten)]
    pub kind: RunKind,
    pub total: i32,
    pub sealed: bool,
    pub released: i32,
    pub owed: Vec<i32>,
    #[sqlx(skip)]
    pub overtaken: Overtaken,
    /// In a round that is only for the unreached, those who have answered since.
    #[sqlx(skip)]
    pub answered: Arc<RoaringBitmap>,
    /// Only for a run that the lane does not have yet.
    #[sqlx(skip)]
    pub wording: Option<Arc<Wording>>,
}

pub(super) struct LoadedChunk {
    pub chunk: Chunk,
    /// As JSON, for those who have any that this broker is to be given. They are never stored with
    /// an audience.
    pub contacts: HashMap<Key, String>,
    /// The mirror is known to be at least as new as the chunk.
    pub mirrored: bool,
}

pub(super) async fn read(
    lanes: &Lanes,
    outlet: &Outlet,
    request: ReadRequest,
) -> Result<ReadResult> {
    if request.mirror {
        lanes.mirror.catch_up().await?;
    }
    db::with_timeout(async {
        let db = &mut *lanes.db.acquire().await?;
        let mut result = ReadResult { mirror: request.mirror, ..ReadResult::default() };
        if let Some((known_runs, known_notices)) = &request.listing {
            let runs = open_runs(db, lanes, outlet, known_runs).await?;
            result.listing = Some((runs, notices::pending(db, outlet, known_notices).await?));
        }
        for (run, position) in request.chunks {
            let (start, chunk) = chunk_at(db, outlet, run, position).await?;
            result.chunks.push((run, start, chunk));
        }
        Ok::<_, sqlx::Error>(result)
    })
    .await
}

/// The broker's open runs, without those of versions that are held or have expired.
async fn open_runs(
    db: &mut PgConnection,
    lanes: &Lanes,
    outlet: &Outlet,
    known: &[i64],
) -> sqlx::Result<Vec<RunRow>> {
    let query = sqlx::query_as(
        "SELECT key, version, class, tier, severity, round, total, sealed, released, owed
         FROM runs WHERE broker = $1 AND open",
    );
    let mut rows: Vec<RunRow> = query.bind(&outlet.name).fetch_all(&mut *db).await?;
    if rows.is_empty() {
        return Ok(rows);
    }
    let is_new = |row: &RunRow| !known.contains(&row.key);
    let all: Vec<i64> = rows.iter().map(|row| row.version).collect();
    let new: Vec<i64> = rows.iter().filter(|row| is_new(row)).map(|row| row.version).collect();
    let live = (lanes.read_live_versions)(db, &all, &new, outlet.lane.shape.is_cap()).await?;
    let live: HashMap<_, _> = live.into_iter().map(|one| (one.key, one)).collect();
    rows.retain_mut(|row| {
        let Some(version) = live.get(&row.version) else { return false };
        row.overtaken = version.overtaken;
        row.wording = version.wording.clone().filter(|_| is_new(row));
        true
    });
    let is_for_unreached = |row: &RunRow| row.kind.round != Round::PLANNED;
    let versions =
        Vec::from_iter(rows.iter().filter(|row| is_for_unreached(row)).map(|row| row.version));
    let receipts = receipts::of_versions(lanes, db, &versions).await?;
    for row in rows.iter_mut().filter(|row| is_for_unreached(row)) {
        row.answered = receipts[&row.version].reached.clone();
    }
    Ok(rows)
}

async fn chunk_at(
    db: &mut PgConnection,
    outlet: &Outlet,
    run: i64,
    position: u32,
) -> sqlx::Result<(u32, LoadedChunk)> {
    let (start, keys, texts): (i32, Vec<u8>, Vec<u8>) = sqlx::query_as(concat!(
        "SELECT c.start, own.keys, own.texts",
        chunks_sql!(),
        "WHERE c.run = $1 AND c.start <= $2 ORDER BY c.start DESC LIMIT 1",
    ))
    .bind(run)
    .bind(position.cast_signed())
    .fetch_one(&mut *db)
    .await?;
    let chunk = Chunk { keys, texts, reasons: Vec::new() };
    let contacts = lookup::contacts(db, chunk.keys(), &outlet.config.include_contact).await?;
    Ok((start.cast_unsigned(), LoadedChunk { chunk, contacts, mirrored: false }))
}
