//! Chunks that several versions of an alert have in common, and that are stored once.

use std::collections::HashMap;

use sha2::{Digest, Sha256};
use sqlx::PgExecutor;

use super::RunKind;
use super::chunk::Chunk;

/// The SQL for each chunk `c` beside the row `own` that has its keys, texts and reasons. `OFFSET`
/// keeps a plan from when there were few chunks from reading them all.
macro_rules! chunks_sql {
    () => {
        " FROM chunks c, LATERAL (
              SELECT * FROM chunks
              WHERE run = coalesce(c.same_run, c.run) AND start = coalesce(c.same_start, c.start)
              OFFSET 0) AS own "
    };
}
pub(super) use chunks_sql;

/// The run and start of a stored chunk.
type Place = (i64, i32);

/// A chunk that is about to be added to the end of a run.
pub(crate) struct NewChunk {
    pub broker: String,
    pub kind: RunKind,
    pub size: usize,
    /// Empty if it is stored already.
    pub(super) content: Chunk,
    pub(super) digest: Option<Vec<u8>>,
    pub(super) same_as: Option<Place>,
}

/// Where the chunks of some versions are stored, by their digests.
#[derive(Default)]
pub(crate) struct SharedChunks(HashMap<Vec<u8>, Place>);

impl SharedChunks {
    /// `versions` must belong to the alert that the new chunks are for, and so last as long.
    pub async fn of_versions(db: impl PgExecutor<'_>, versions: &[i64]) -> sqlx::Result<Self> {
        let query = sqlx::query_as(concat!(
            "SELECT own.digest, own.run, own.start",
            chunks_sql!(),
            "WHERE c.run = ANY(ARRAY(SELECT key FROM runs WHERE version = ANY($1)))
                 AND own.digest IS NOT NULL"
        ));
        let rows: Vec<(Vec<u8>, i64, i32)> = query.bind(versions).fetch_all(db).await?;
        Ok(Self(rows.into_iter().map(|(digest, run, start)| (digest, (run, start))).collect()))
    }

    pub(super) fn new_chunk(&self, broker: &str, kind: RunKind, chunk: Chunk) -> NewChunk {
        let (broker, size) = (broker.to_owned(), chunk.len());
        let chunk = chunk.pack();
        let digest = Sha256::new_with_prefix((size as u64).to_le_bytes())
            .chain_update(&chunk.keys)
            .chain_update(&chunk.reasons)
            .chain_update(&chunk.texts)
            .finalize();
        match self.0.get(&digest[..]).copied() {
            same_as @ Some(_) => {
                NewChunk { broker, kind, size, content: Chunk::default(), digest: None, same_as }
            }
            None => {
                let digest = Some(digest.to_vec());
                NewChunk { broker, kind, size, content: chunk, digest, same_as: None }
            }
        }
    }
}

/// For each of `runs`, a list of where its chunks are. Runs with equal lists have the same people.
pub(crate) async fn contents(
    db: impl PgExecutor<'_>,
    runs: &[i64],
) -> sqlx::Result<HashMap<i64, Vec<i64>>> {
    let query = sqlx::query_as(
        "SELECT run, array_agg(coalesce(same_run, run) ORDER BY start)
             || array_agg(coalesce(same_start, start)::bigint ORDER BY start)
         FROM chunks WHERE run = ANY($1) GROUP BY run",
    );
    Ok(query.bind(runs).fetch_all(db).await?.into_iter().collect())
}
