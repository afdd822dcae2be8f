//! A lane at work. It waits on the broker, the database and the clock all at once, so that none of
//! them holds up the others, and leaves every decision to the [`Schedule`].

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Fuse, FusedFuture};
use hailer_adapters::Link;
use tokio::time::Instant;

use super::Lanes;
use super::schedule::{Now, Schedule};
use super::{Outlet, VERSION_STARTED, WORK, checkpoint, read};
use crate::platform::lease;
use crate::platform::problem::Problem;
use chrono::Utc;
use parking_lot::RwLockReadGuard;
use std::sync::atomic::Ordering::Relaxed;

/// How often the database is asked for work when no signal comes.
const POLL_EVERY: Duration = Duration::from_millis(500);
/// How long answers may go unrecorded when no release needs a checkpoint sooner.
const RECORD_EVERY: Duration = Duration::from_millis(50);
/// How long a stopping dispatcher waits for answers, to save its successor from repeating them.
const DRAIN: Duration = Duration::from_secs(2);

/// Why a lane has stopped.
pub(super) enum End {
    Stopping,
    /// It was idle, and another dispatcher has fewer lanes.
    Shared,
    /// Its lease ran out, and another dispatcher took it.
    Displaced,
    Broker(String),
    Database(Problem),
}

pub(super) async fn serve(lanes: &Lanes, outlet: &Outlet, link: Link, epoch: i64) -> End {
    let mut link = Some(link);
    let (settings, timeout) = (&outlet.lane, outlet.lane.timeout);
    let window = outlet.opening_window.load(Relaxed);
    let meters = lanes.meters.of_lane(&outlet.name);
    let mut schedule = Schedule::new(&lanes.source, settings, meters, window, Instant::now());
    let people = || RwLockReadGuard::map(lanes.mirror.read(), |contents| &contents.directory);
    let mut signal = lanes.signals.watch_about(WORK, &outlet.name);
    let mut version_started = lanes.signals.watch(VERSION_STARTED);
    let mut reading = std::pin::pin!(Fuse::terminated());
    let mut writing = std::pin::pin!(Fuse::terminated());
    let mut alarm = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
    let mut stopping = std::pin::pin!(lanes.tasks.retiring.cancelled());
    let mut answers = Vec::new();
    let (mut renewed_at, mut poll_at) = (Instant::now(), Instant::now());
    // Once set, nothing more is sent. The lane ends when it has recorded the answers that came.
    let mut ending: Option<(End, Instant)> = None;

    loop {
        let now = Instant::now();
        if schedule.oldest_in_flight().is_some_and(|sent| sent + timeout <= now) {
            outlet.opening_window.store(schedule.window_size().div_ceil(4), Relaxed);
            ending.get_or_insert((End::Broker(outlet.timeout_error().to_string()), now));
        }
        let drained = |until: Instant| until <= now || schedule.oldest_in_flight().is_none();
        if ending.as_ref().is_some_and(|(_, until)| drained(*until)) {
            link = None;
            if writing.is_terminated()
                && !schedule.has_unrecorded()
                && let Some((end, _)) = ending
            {
                return end;
            }
        }
        // After a pause the lane may be another's, so nothing leaves before a renewal shows it.
        if let (Some(link), None, true) = (&link, &ending, now < renewed_at + lease::TERM) {
            let messages = schedule.advance(Now { instant: now, time: Utc::now() }, people);
            if !messages.is_empty() {
                link.send(messages);
            }
        }

        let write_at = match () {
            () if schedule.needs_checkpoint() && ending.is_none() => now,
            () if schedule.has_unrecorded() => renewed_at + RECORD_EVERY,
            () => renewed_at + lease::RENEW_EVERY,
        };
        if writing.is_terminated() && write_at <= now {
            writing.set(
                checkpoint::commit(lanes, (&outlet.name, epoch), schedule.take_checkpoint()).fuse(),
            );
        }
        if reading.is_terminated()
            && ending.is_none()
            && let Some(request) = schedule.next_read(poll_at <= now)
        {
            if request.listing.is_some() {
                poll_at = now + POLL_EVERY;
            }
            reading.set(read::read(lanes, outlet, request).fuse());
        }

        let deadlines = [
            Some(write_at),
            Some(poll_at),
            schedule.wakes_at(now),
            schedule.oldest_in_flight().map(|sent| sent + timeout),
            ending.as_ref().map(|(_, until)| *until),
        ];
        // A deadline that has passed is waiting for the reader or the writer, which wakes the loop.
        let next = deadlines.into_iter().flatten().filter(|at| *at > now).min();
        let next = next.unwrap_or(now + POLL_EVERY);
        if next < alarm.deadline() || alarm.is_elapsed() {
            alarm.as_mut().reset(next);
        }

        tokio::select! {
            alive = next_answers(&mut link, &mut answers) => match alive {
                Ok(()) => {
                    let size = schedule.window_size();
                    let now = Now { instant: Instant::now(), time: Utc::now() };
                    let replies = answers.drain(..).map(Into::into);
                    if let Some(trouble) = schedule.take_answers(replies, now) {
                        tracing::warn!(broker = outlet.name, "{trouble}");
                    }
                    if schedule.window_size() > size {
                        outlet.opening_window.store(schedule.window_size(), Relaxed);
                    }
                }
                Err(error) => {
                    link = None;
                    let end = ending.map_or(End::Broker(error.to_string()), |(end, _)| end);
                    ending = Some((end, now));
                }
            },
            committed = &mut writing => match committed {
                Ok(Some(committed)) => {
                    renewed_at = Instant::now();
                    link.iter().for_each(|link| outlet.note_warnings(link));
                    let standby_load = committed.standby_load;
                    schedule.take_committed(committed);
                    if ending.is_none() && schedule.is_idle() && lanes.holdings.lock().should_share(standby_load) {
                        return End::Shared;
                    }
                }
                Ok(None) => return End::Displaced,
                Err(problem) => return End::Database(problem),
            },
            result = &mut reading => match result {
                Ok(result) => if schedule.take_read(result) { poll_at = now },
                Err(problem) => return End::Database(problem),
            },
            () = signal.heard() => poll_at = now,
            () = version_started.heard(), if !schedule.is_idle() => poll_at = now,
            () = &mut stopping, if ending.is_none() => {
                ending = Some((End::Stopping, Instant::now() + DRAIN));
            }
            () = &mut alarm => {}
        }
    }
}

async fn next_answers(
    link: &mut Option<Link>,
    answers: &mut Vec<hailer_adapters::Answer>,
) -> Result<(), hailer_adapters::Error> {
    match link {
        Some(link) => link.answers(answers).await,
        None => std::future::pending().await,
    }
}
