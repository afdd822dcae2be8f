//! The open connections. They are limited in number, and closed when their client is silent.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::shed::Shed;

/// For the TLS handshake and the head of the first request.
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Between requests. It is longer than the minute after which most load balancers close theirs.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
const MAX_CONNECTIONS: u64 = 4096;
/// Open files that are left for Postgres, the brokers, feeds and workbooks.
const RESERVED_FILES: u64 = 256;

pub(super) struct Connections {
    limit: usize,
    room: Arc<Semaphore>,
    /// By a number of their own.
    open: Mutex<(u64, HashMap<u64, Connection>)>,
    shed: Shed,
}

/// One connection, which each of its requests carries as an extension.
#[derive(Clone)]
pub(super) struct Connection(Arc<Shared>);

struct Shared {
    activity: Mutex<Activity>,
    evicted: CancellationToken,
}

#[derive(Clone, Copy)]
struct Activity {
    /// Requests that are being answered, and how many of those are warnings.
    requests: usize,
    warnings: usize,
    has_asked: bool,
    since: Instant,
}

/// A connection's place among the open ones.
pub(super) struct Place {
    pub connection: Connection,
    all: Arc<Connections>,
    number: u64,
    _room: Option<OwnedSemaphorePermit>,
}

/// Marks a connection as busy with a request, until it is dropped.
pub(super) struct Busy {
    connection: Connection,
    is_warning: bool,
}

impl Connections {
    /// Raises the process's limit on open files as far as it may, and fits itself into that.
    pub fn new(shed: Shed) -> Arc<Self> {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let limit = (files - RESERVED_FILES.min(files / 2)).min(MAX_CONNECTIONS) as usize;
        Arc::new(Self {
            limit,
            room: Arc::new(Semaphore::new(limit)),
            open: Mutex::default(),
            shed,
        })
    }

    /// Makes room for a new connection, which may be a warning's, by closing another if need be.
    pub async fn add(self: &Arc<Self>) -> Place {
        let mut _room = self.room.clone().try_acquire_owned().ok();
        while _room.is_none() {
            self.evict_one();
            let limit = self.limit;
            self.shed.count("connections", format_args!("all {limit} connections are in use"));
            let freed = timeout(Duration::from_millis(50), self.room.clone().acquire_owned()).await;
            _room = freed.ok().and_then(Result::ok);
        }
        let activity =
            Activity { requests: 0, warnings: 0, has_asked: false, since: Instant::now() };
        let shared = Shared { activity: activity.into(), evicted: CancellationToken::new() };
        let connection = Connection(Arc::new(shared));
        let (last, open) = &mut *self.open.lock();
        *last += 1;
        open.insert(*last, connection.clone());
        Place { connection, all: self.clone(), number: *last, _room }
    }

    /// The one that has been idle for longest. While only a few are idle, they are the newest and
    /// have yet to be heard, so the latest request makes way instead. A warning never does.
    fn evict_one(&self) {
        let open = &self.open.lock().1;
        let all = open.values().map(|one| (one, *one.0.activity.lock()));
        let (idle, busy): (Vec<_>, Vec<_>) =
            all.filter(|(_, it)| it.warnings == 0).partition(|(_, it)| it.requests == 0);
        let latest = busy.iter().max_by_key(|(_, it)| it.since);
        let longest_idle = idle.iter().min_by_key(|(_, it)| it.since);
        if let Some((one, _)) = latest.filter(|_| idle.len() < self.limit / 8).or(longest_idle) {
            one.0.evicted.cancel();
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.all.open.lock().1.remove(&self.number);
    }
}

impl Connection {
    /// Returns when the connection is to be closed.
    pub async fn expired(&self) {
        let silence = async {
            loop {
                tokio::time::sleep(FIRST_REQUEST_TIMEOUT).await;
                let Activity { requests, has_asked, since, .. } = *self.0.activity.lock();
                if !has_asked || requests == 0 && since.elapsed() > IDLE_TIMEOUT {
                    return;
                }
            }
        };
        self.0.evicted.run_until_cancelled(silence).await;
    }

    pub fn busy(&self, is_warning: bool) -> Busy {
        let mut activity = self.0.activity.lock();
        activity.requests += 1;
        activity.warnings += usize::from(is_warning);
        (activity.has_asked, activity.since) = (true, Instant::now());
        Busy { connection: self.clone(), is_warning }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut activity = self.connection.0.activity.lock();
        activity.requests -= 1;
        activity.warnings -= usize::from(self.is_warning);
        activity.since = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::time::sleep;

    use super::*;
    use crate::platform::metrics::Metrics;

    fn with_room_for(limit: usize) -> Arc<Connections> {
        let (room, shed) = (Arc::new(Semaphore::new(limit)), Shed::new(&Metrics::default()));
        Arc::new(Connections { limit, room, open: Mutex::default(), shed })
    }

    #[tokio::test(start_paused = true)]
    async fn a_connection_lasts_while_it_is_busy_and_for_a_while_after() {
        let place = with_room_for(1).add().await;
        let busy = place.connection.busy(false);
        assert!(timeout(10 * IDLE_TIMEOUT, place.connection.expired()).await.is_err());
        drop(busy);
        assert!(timeout(IDLE_TIMEOUT, place.connection.expired()).await.is_err());
        assert!(timeout(IDLE_TIMEOUT, place.connection.expired()).await.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn the_longest_idle_makes_way_and_else_the_latest_request_but_never_a_warning() {
        for (idle, evicted) in [(0..4, 0), (0..1, 14), (0..0, 14)] {
            let all = with_room_for(16);
            let (mut places, mut requests) = (Vec::new(), Vec::new());
            for n in 0..16 {
                places.push(all.add().await);
                if !idle.contains(&n) {
                    requests.push(places[n].connection.busy(n == 15));
                }
                sleep(Duration::from_millis(1)).await;
            }
            assert!(all.add().now_or_never().is_none());
            let closed = (0..16).filter(|n| places[*n].connection.0.evicted.is_cancelled());
            assert_eq!(Vec::from_iter(closed), [evicted]);
        }
    }
}
