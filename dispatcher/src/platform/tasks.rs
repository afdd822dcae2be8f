//! Background work. Every task runs in the one loop here, which waits between its rounds, logs its
//! errors, and restarts it after a panic.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use futures_util::future::select_all;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use serde::Serialize;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use utoipa::ToSchema;

use super::metrics::{Labels, Metrics};
use super::problem::Result;
use super::signals::{Signal, Signals, Watcher};
use super::trace::{self, Trace};
use super::turns::Turns;

/// How long a task waits after an error or a panic, unless a signal wakes it.
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// A round that has run this long without failing counts as working, since some last for days. An
/// essential task has to finish a round, because a slow one may still be on its way to a panic.
const RECOVERED_AFTER: Duration = Duration::from_secs(15);

/// Work that is done again and again for as long as the dispatcher runs.
pub(crate) trait Task: Send + 'static {
    /// Does one round, and returns how long to wait before the next.
    fn round(&mut self) -> impl Future<Output = Result<Duration>> + Send;
}

/// How a [`Task`] is run.
pub(crate) struct TaskOptions {
    name: String,
    wake_on: Vec<Signal>,
    min_pause: Duration,
    handles_shutdown: bool,
    essential: bool,
}

impl TaskOptions {
    /// `name` is shown in the log and in `/v1/status`.
    pub fn named(name: impl Into<String>) -> Self {
        let (wake_on, min_pause, handles_shutdown, essential) = Default::default();
        Self { name: name.into(), wake_on, min_pause, handles_shutdown, essential }
    }

    /// For a task that deletes records older than `keep`. Its rounds are expensive and never urgent,
    /// so they are as far apart after an error as after a success.
    pub fn for_pruning(name: &str, keep: Duration) -> Self {
        Self::named(name).min_pause(keep.clamp(Duration::from_secs(1), Duration::from_secs(60)))
    }

    /// The signal ends the wait between rounds early.
    pub fn wake_on(mut self, signal: Signal) -> Self {
        self.wake_on.push(signal);
        self
    }

    /// The least time between rounds, however fast signals come.
    pub fn min_pause(self, min_pause: Duration) -> Self {
        Self { min_pause, ..self }
    }

    /// The round watches [`Tasks::retiring`] itself and cleans up. Other rounds are simply dropped.
    pub fn handles_shutdown(self) -> Self {
        Self { handles_shutdown: true, ..self }
    }

    /// Alerts cannot be accepted without it, so the dispatcher is not ready while it keeps panicking.
    pub fn essential(self) -> Self {
        Self { essential: true, ..self }
    }
}

/// How one background task of this dispatcher is doing.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct TaskHealth {
    pub name: String,
    /// False from an error or a panic until the task works again.
    pub up: bool,
    /// What is wrong, while it is not up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// How often it has panicked and been restarted.
    restarts: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_restart: Option<DateTime<Utc>>,
    /// It is essential, and has not worked since it panicked.
    #[serde(skip)]
    pub blocks_readiness: bool,
}

/// The background work of one dispatcher, and its shutdown.
#[derive(Clone)]
pub(crate) struct Tasks {
    /// Cancelled when the dispatcher is asked to stop.
    pub stopping: CancellationToken,
    /// Cancelled then too, or sooner for the tasks of a [scope](Self::scope).
    pub retiring: CancellationToken,
    tracker: TaskTracker,
    signals: Signals,
    /// Each lasts as long as its task.
    health: Arc<Mutex<BTreeMap<String, Weak<Mutex<TaskHealth>>>>>,
    /// A task starts only once the one that it replaces, which has the same name, has ended.
    names: Arc<Turns>,
    restarts: Family<Labels, Counter>,
}

impl Tasks {
    pub fn new(signals: &Signals, metrics: &Metrics) -> Self {
        let stopping = CancellationToken::new();
        Self {
            retiring: stopping.child_token(),
            stopping,
            names: Arc::new(Turns::new(1)),
            tracker: TaskTracker::new(),
            signals: signals.clone(),
            health: Arc::default(),
            restarts: metrics.add("task_restarts", "Panics of a background task"),
        }
    }

    /// The same, for supervised tasks that can be [retired](Self::retiring) apart from all others.
    pub fn scope(&self) -> Self {
        Self { retiring: self.stopping.child_token(), ..self.clone() }
    }

    /// Runs one piece of work, which goes on if its caller goes away. Shutdown waits a while for it.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.tracker.spawn(trace::within(Trace::current(), work))
    }

    /// Runs one piece of work, and drops it at shutdown.
    pub fn spawn_until_shutdown(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }

    /// Runs a task until it is retired. `make` is called again after a panic, which may have left the
    /// task's state half changed.
    pub fn supervise<T: Task>(
        &self,
        options: TaskOptions,
        make: impl FnMut() -> T + Send + 'static,
    ) {
        let name = options.name.clone();
        let (cause, restarts, last_restart, blocks_readiness) = Default::default();
        let health = TaskHealth {
            name: name.clone(),
            up: true,
            cause,
            restarts,
            last_restart,
            blocks_readiness,
        };
        let health = Arc::new(Mutex::new(health));
        self.health.lock().insert(name.clone(), Arc::downgrade(&health));
        // Created now, so that the first panic shows as a rise.
        let restarts = self.restarts.get_or_create_owned(&vec![("task", name)]);
        let watchers = options.wake_on.iter().map(|signal| self.signals.watch(*signal)).collect();
        let supervisor = Supervisor { tasks: self.clone(), options, watchers, restarts, health };
        self.tracker.spawn(supervisor.run(make));
    }

    /// Every supervised task, by name.
    pub fn health(&self) -> Vec<TaskHealth> {
        self.health.lock().values().filter_map(Weak::upgrade).map(|it| it.lock().clone()).collect()
    }

    /// Asks all work to stop, and waits until it has.
    pub async fn shut_down(&self) {
        self.stopping.cancel();
        self.tracker.close();
        self.tracker.wait().await;
    }
}

struct Supervisor {
    tasks: Tasks,
    options: TaskOptions,
    watchers: Vec<Watcher>,
    restarts: Counter,
    health: Arc<Mutex<TaskHealth>>,
}

impl Supervisor {
    async fn run<T: Task>(mut self, mut make: impl FnMut() -> T) {
        let (stopping, names) = (self.tasks.retiring.clone(), self.tasks.names.clone());
        let turn = names.take(&self.options.name);
        let Some(_turn) = stopping.run_until_cancelled(turn).await else { return };
        let mut task = make();
        loop {
            let outcome = tokio::select! {
                outcome = AssertUnwindSafe(task.round()).catch_unwind() => outcome,
                () = stopping.cancelled(), if !self.options.handles_shutdown => return,
                never = self.mark_up_when_stable(), if !self.options.essential => match never {},
            };
            let wait = match outcome {
                Ok(Ok(wait)) => {
                    self.set_cause(None);
                    wait
                }
                Ok(Err(problem)) => {
                    self.set_cause(Some(problem.detail));
                    RETRY_AFTER
                }
                Err(panic) => {
                    let message = panic.downcast_ref::<String>().map(String::as_str);
                    self.record_panic(
                        message.or(panic.downcast_ref().copied()).unwrap_or("no message"),
                    );
                    task = make();
                    RETRY_AFTER
                }
            };
            if stopping.run_until_cancelled(self.pause(wait)).await.is_none() {
                return;
            }
        }
    }

    async fn mark_up_when_stable(&self) -> std::convert::Infallible {
        sleep(RECOVERED_AFTER).await;
        self.set_cause(None);
        std::future::pending().await
    }

    async fn pause(&mut self, wait: Duration) {
        let until = Instant::now() + wait;
        if !self.options.min_pause.is_zero() {
            sleep(self.options.min_pause).await;
        }
        let mut wakers: Vec<_> = self.watchers.iter_mut().map(|it| it.heard().boxed()).collect();
        wakers.push(tokio::time::sleep_until(until).boxed());
        select_all(wakers).await;
    }

    fn update(&self, change: impl FnOnce(&mut TaskHealth)) {
        change(&mut self.health.lock());
    }

    /// An error is logged once, however often it repeats.
    fn set_cause(&self, cause: Option<String>) {
        let task = &self.options.name;
        self.update(|health| {
            match &cause {
                _ if cause == health.cause => {}
                Some(cause) => tracing::warn!(task, "failed, and will be retried: {cause}"),
                None => tracing::info!(task, "works again"),
            }
            health.blocks_readiness &= cause.is_some();
            (health.up, health.cause) = (cause.is_none(), cause);
        });
    }

    fn record_panic(&self, message: &str) {
        tracing::error!(task = self.options.name, "panicked, and will be restarted: {message}");
        self.restarts.inc();
        self.update(|health| {
            (health.up, health.cause) = (false, Some(format!("it panicked: {message}")));
            (health.restarts, health.last_restart) = (health.restarts + 1, Some(Utc::now()));
            health.blocks_readiness = self.options.essential;
        });
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;
    use crate::platform::problem::Problem;

    const HOUR: Duration = Duration::from_secs(3600);
    const WAKE: Signal = Signal("test");

    /// Reports how many rounds this instance has done, and then does what the script says next.
    struct Scripted {
        script: Arc<Mutex<Vec<&'static str>>>,
        rounds: u32,
        report: mpsc::UnboundedSender<u32>,
    }

    impl Task for Scripted {
        async fn round(&mut self) -> Result<Duration> {
            self.rounds += 1;
            self.report.send(self.rounds).unwrap();
            let step = self.script.lock().remove(0);
            match step {
                "panic" => panic!("out of {}", self.rounds),
                "fail" => Err(Problem::unavailable("refused")),
                "hang" => std::future::pending().await,
                _ => Ok(HOUR),
            }
        }
    }

    fn start(essential: bool, script: &[&'static str]) -> (Tasks, mpsc::UnboundedReceiver<u32>) {
        let tasks = Tasks::new(&Signals::default(), &Metrics::default());
        let (script, (report, rounds)) =
            (Arc::new(Mutex::new(script.to_vec())), mpsc::unbounded_channel());
        let options = TaskOptions { essential, ..TaskOptions::named("job").wake_on(WAKE) };
        tasks.supervise(options, move || Scripted {
            script: script.clone(),
            rounds: 0,
            report: report.clone(),
        });
        (tasks, rounds)
    }

    fn state(tasks: &Tasks) -> (bool, u64, bool) {
        let health = &tasks.health()[0];
        (health.up, health.restarts, health.blocks_readiness)
    }

    #[tokio::test(start_paused = true)]
    async fn a_panic_is_shown_and_the_task_starts_afresh() {
        let (tasks, mut rounds) = start(true, &["fail", "panic", "fail", "work"]);
        assert_eq!(rounds.recv().await, Some(1));
        assert_eq!(state(&tasks), (false, 0, false));
        assert_eq!(rounds.recv().await, Some(2));
        assert_eq!(state(&tasks), (false, 1, true));
        assert_eq!(tasks.health()[0].cause.as_deref(), Some("it panicked: out of 2"));
        assert_eq!(rounds.recv().await, Some(1));
        assert_eq!(state(&tasks), (false, 1, true));
        assert_eq!(rounds.recv().await, Some(2));
        assert_eq!(state(&tasks), (true, 1, false));
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_round_does_not_make_an_essential_task_ready() {
        let (tasks, _rounds) = start(true, &["panic", "hang"]);
        sleep(2 * RECOVERED_AFTER).await;
        assert_eq!(state(&tasks), (false, 1, true));
    }

    #[tokio::test(start_paused = true)]
    async fn a_signal_ends_the_wait_and_shutdown_ends_a_round() {
        let (tasks, mut rounds) = start(false, &["work", "fail", "hang"]);
        rounds.recv().await;
        let began = Instant::now();
        tasks.signals.announce(WAKE);
        rounds.recv().await;
        assert_eq!(began.elapsed(), Duration::ZERO);
        rounds.recv().await;
        sleep(2 * RECOVERED_AFTER).await;
        assert_eq!(state(&tasks), (true, 0, false));
        tasks.shut_down().await;
        assert_eq!(rounds.recv().await, None);
    }
}
