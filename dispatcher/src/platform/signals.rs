//! Signals that wake tasks, in this dispatcher and in the others on the same database.
//!
//! A signal may be lost. It only cuts short the wait of something that also polls.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

/// Something that may have changed. Each part of the dispatcher names its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Signal(pub &'static str);

#[derive(Clone, Default)]
pub(crate) struct Signals(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// By signal, and then by subject. Those who watch for any subject are under the empty one.
    watchers: Mutex<HashMap<&'static str, HashMap<String, watch::Sender<()>>>>,
    unsent: Mutex<BTreeSet<String>>,
    to_send: Notify,
}

/// Receives a signal, including one that was sent while it was not waiting.
pub(crate) struct Watcher(watch::Receiver<()>);

impl Watcher {
    /// Waits for the signal. It is cancel-safe.
    pub async fn heard(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
    }

    /// Waits for the signal, or until it is time to poll anyway.
    pub async fn wait(&mut self, at_most: Duration) {
        let _ = tokio::time::timeout(at_most, self.heard()).await;
    }
}

impl Signals {
    pub fn watch(&self, signal: Signal) -> Watcher {
        self.watch_about(signal, "")
    }

    /// It is not woken by what is announced about other subjects.
    pub fn watch_about(&self, signal: Signal, subject: &str) -> Watcher {
        let mut watchers = self.0.watchers.lock();
        Watcher(
            watchers.entry(signal.0).or_default().entry(subject.into()).or_default().subscribe(),
        )
    }

    /// Wakes those who watch for `signal`, on every dispatcher. Call it after the commit.
    pub fn announce(&self, signal: Signal) {
        self.spread(signal.0.into());
    }

    /// Like [`announce`](Self::announce), but it spares those who watch for another subject. A subject
    /// has no space in it.
    pub fn announce_about(&self, signal: Signal, subjects: &[String]) {
        for subject in subjects {
            self.spread(format!("{}/{subject}", signal.0));
        }
    }

    fn spread(&self, name: String) {
        self.wake(&name);
        self.0.unsent.lock().insert(name);
        self.0.to_send.notify_one();
    }

    /// Waits until something has been announced here, and returns the names of those signals.
    pub(super) async fn next_announced(&self) -> Vec<String> {
        self.0.to_send.notified().await;
        std::mem::take(&mut *self.0.unsent.lock()).into_iter().collect()
    }

    /// Wakes those on this dispatcher who watch for the signal with this name, which may end in
    /// `/SUBJECT`.
    pub(super) fn wake(&self, name: &str) {
        let (name, about) = name.split_once('/').map_or((name, None), |(a, b)| (a, Some(b)));
        for (subject, watchers) in self.0.watchers.lock().get(name).into_iter().flatten() {
            if subject.is_empty() || about.is_none_or(|about| about == subject) {
                watchers.send_replace(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_signal_about_one_subject_wakes_no_watcher_of_another() {
        let (signals, work) = (Signals::default(), Signal("work"));
        let [city, county] = ["city", "county"].map(|name| signals.watch_about(work, name));
        let mut watchers = [city, county, signals.watch(work)];
        let mut woken = || watchers.each_mut().map(|it| it.heard().now_or_never().is_some());

        signals.announce_about(work, &["city".into()]);
        assert_eq!(woken(), [true, false, true]);
        assert_eq!(signals.next_announced().now_or_never(), Some(vec!["work/city".into()]));
        signals.announce(work);
        assert_eq!(woken(), [true; 3]);
    }
}
