//! Reading a request's body before its work begins, so that a slow client holds up nobody, and
//! within a budget, so that many cannot fill the memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{BodyDataStream, HttpBody};
use axum::http::StatusCode;
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};

use crate::platform::problem::{Problem, Result};

/// The most that any body may hold, except a streamed import.
pub(crate) const BODY_LIMIT: usize = 16 << 20;

/// Low enough for a command post on a satellite phone.
const LEAST_PACE: Pace = Pace { bytes: 1 << 10, every: Duration::from_secs(20) };
/// While another body waits for the room that this one takes.
const CONTESTED_PACE: Pace = Pace { bytes: 64 << 10, every: Duration::from_secs(1) };
const DISCARDED_PER_S: f64 = (2 * BODY_LIMIT) as f64;
const ROOM_TIMEOUT: Duration = Duration::from_secs(10);

/// So many bytes, or the rest of the body, must come in this time.
#[derive(Clone, Copy)]
struct Pace {
    bytes: usize,
    every: Duration,
}

/// Holds one body to a pace.
struct Timer(Pace, Instant);

impl Timer {
    fn note(&mut self, length_before: usize, length: usize) {
        if length / self.0.bytes > length_before / self.0.bytes {
            self.1 = Instant::now();
        }
    }

    fn check(&self) -> Result<()> {
        let Self(Pace { bytes, every }, since) = *self;
        if since.elapsed() <= every {
            return Ok(());
        }
        let cause = format!("the body came too slowly: under {} KiB in {every:?}", bytes >> 10);
        Err(Problem::new(StatusCode::REQUEST_TIMEOUT, cause))
    }
}

/// The memory for the bodies of one party's requests.
pub(super) struct Budget {
    room: Arc<Semaphore>,
    /// A body of up to this size takes no room. The limit on connections bounds those.
    free: usize,
    waiting: AtomicUsize,
}

impl Budget {
    pub fn new(free: usize) -> Self {
        Self { room: Arc::new(Semaphore::new(2 * BODY_LIMIT)), free, waiting: AtomicUsize::new(0) }
    }

    /// Returns the whole body, and the room to keep for as long as the request is worked on.
    pub async fn read(
        &self,
        body: &mut BodyDataStream,
        limit: usize,
    ) -> Result<(Bytes, Option<OwnedSemaphorePermit>)> {
        let too_large =
            || Problem::too_large(format!("the body is larger than {} MiB", limit >> 20));
        let declared = HttpBody::size_hint(body).exact().map(|length| length as usize);
        if declared.is_some_and(|length| length > limit) {
            return Err(too_large());
        }
        let start = || [LEAST_PACE, CONTESTED_PACE].map(|pace| Timer(pace, Instant::now()));
        let (mut whole, mut room, mut timers) = (Vec::new(), None::<OwnedSemaphorePermit>, start());
        loop {
            let is_contested = room.is_some() && self.waiting.load(Ordering::Relaxed) > 0;
            timers[usize::from(is_contested)].check()?;
            let Ok(part) = timeout(CONTESTED_PACE.every / 4, body.next()).await else { continue };
            let Some(part) = part else {
                // A body of unknown length has taken room for the longest.
                let room = room.and_then(|mut room| room.split(whole.len()));
                return Ok((whole.into(), room));
            };
            let part = part.map_err(|error| {
                Problem::new(StatusCode::BAD_REQUEST, format!("the body broke off: {error}"))
            })?;
            let length = whole.len() + part.len();
            if length > limit {
                return Err(too_large());
            }
            if length > self.free && room.is_none() {
                room = Some(self.take_room(declared.unwrap_or(limit)).await?);
                whole.reserve_exact(declared.unwrap_or(length) - whole.len());
                timers = start();
            }
            timers.iter_mut().for_each(|timer| timer.note(whole.len(), length));
            whole.extend_from_slice(&part);
        }
    }

    async fn take_room(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        struct Waiting<'a>(&'a AtomicUsize);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Ordering::Relaxed);
            }
        }
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let _waiting = Waiting(&self.waiting);
        let room = timeout(ROOM_TIMEOUT, self.room.clone().acquire_many_owned(bytes as u32)).await;
        room.ok().and_then(Result::ok).ok_or_else(|| {
            let cause = "too many large bodies are being read, so try again";
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, cause)
        })
    }
}

/// Reads on for a moment after a refusal. Many clients look at the response only once they have sent
/// the whole body, and would otherwise see just a connection reset.
pub(super) fn discard(mut body: BodyDataStream) {
    if body.is_end_stream() {
        return;
    }
    tokio::spawn(timeout(Duration::from_secs(2), async move {
        // At full speed, a few who are refused over and over would take a processor.
        let mut due = Instant::now();
        while let Some(Ok(part)) = body.next().await {
            due += Duration::from_secs_f64(part.len() as f64 / DISCARDED_PER_S);
            tokio::time::sleep_until(due).await;
        }
    }));
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use futures_util::stream;

    use super::*;

    const STEP: usize = CONTESTED_PACE.bytes;

    /// So many parts of this size, each after a pause, and then silence or the end.
    fn body(count: usize, size: usize, pause_ms: u64, ends: bool) -> BodyDataStream {
        let parts = stream::iter(0..count).then(move |_| async move {
            tokio::time::sleep(Duration::from_millis(pause_ms)).await;
            Ok::<_, std::io::Error>(vec![0; size])
        });
        Body::from_stream(parts.chain(stream::pending().take(usize::from(!ends))))
            .into_data_stream()
    }

    async fn read(budget: &Budget, mut body: BodyDataStream) -> Result<usize, u16> {
        let read = budget.read(&mut body, BODY_LIMIT).await;
        read.map(|(whole, _)| whole.len()).map_err(|problem| problem.status.as_u16())
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_body_is_read_and_one_that_drips_stalls_or_overflows_is_refused() {
        let budget = Budget::new(STEP);
        assert_eq!(read(&budget, body(200, 1024, 19_000, true)).await, Ok(200 * 1024));
        assert_eq!(read(&budget, body(9999, 1, 100, true)).await, Err(408));
        assert_eq!(read(&budget, body(1, 1, 0, false)).await, Err(408));
        assert_eq!(read(&budget, body(17, 1 << 20, 0, true)).await, Err(413));
    }

    #[tokio::test(start_paused = true)]
    async fn a_body_of_unknown_length_keeps_only_the_room_that_it_fills() {
        let budget = Budget::new(STEP);
        let _kept = budget.read(&mut body(2, STEP, 0, true), BODY_LIMIT).await.unwrap();
        assert_eq!(budget.room.available_permits(), 2 * BODY_LIMIT - 2 * STEP);
    }

    #[tokio::test(start_paused = true)]
    async fn stalled_bodies_give_up_their_room_to_one_that_waits() {
        let budget = Budget::new(STEP);
        let stalled = (0..8).map(|_| read(&budget, body(2, STEP, 0, false)));
        let (stalled, whole) = tokio::join!(
            futures_util::future::join_all(stalled),
            read(&budget, body(4, STEP, 10, true))
        );
        assert_eq!((stalled, whole), (vec![Err(408); 8], Ok(4 * STEP)));
    }
}
