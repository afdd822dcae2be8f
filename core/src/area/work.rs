//! Counts the steps of measuring, so that a trial of an area can be cut short.
//!
//! A step is about one look at a run of edges. The count is kept for the thread, so that the
//! measuring code need not pass it along. Outside a [`trial`] it never runs out.

use std::cell::Cell;

thread_local! {
    static STEPS_LEFT: Cell<i64> = const { Cell::new(i64::MAX) };
}

/// Counts `steps`, and says whether to go on.
#[inline]
pub(super) fn spend(steps: usize) -> bool {
    let left = STEPS_LEFT.get() - steps as i64;
    STEPS_LEFT.set(left);
    left >= 0
}

/// Runs `work`, and returns how many of `steps` it left. If that is negative, its measurements were
/// cut short and are wrong.
pub(crate) fn trial(steps: i64, work: impl FnOnce()) -> i64 {
    with_steps(steps, || {
        work();
        STEPS_LEFT.get()
    })
}

/// Runs `work` to its end even within a trial, for a result that is kept.
pub(crate) fn uncounted<T>(work: impl FnOnce() -> T) -> T {
    with_steps(i64::MAX, work)
}

fn with_steps<T>(steps: i64, work: impl FnOnce() -> T) -> T {
    /// Puts the count back even after a panic, since the thread may go on to other work.
    struct Restore(i64);

    impl Drop for Restore {
        fn drop(&mut self) {
            STEPS_LEFT.set(self.0);
        }
    }

    let _restore = Restore(STEPS_LEFT.replace(steps));
    work()
}
