//! The tests that every adapter must pass. The built-in adapters run these same ones.
//!
//! Implement [`Harness`] to say how your broker is reached, and give it to
//! [`conformance_tests!`](crate::conformance_tests), which makes a test of each of the [`checks`].
//! Where brokers differ, the adapter's own [`Capabilities`](crate::Capabilities) say what to expect.
//! The crate's example `memory` is a whole adapter with its tests.
//!
//! A check fails by panicking, as do the helpers here, which are public for an adapter's own tests.

pub mod checks;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use uuid::Uuid;

use crate::{Broker, Delivery, Destination, Fanout, Link, Listener, Message, Outcome};

/// How long one step may take. Only a failing check waits this long, so it suits a busy machine.
const STEP_TIMEOUT: Duration = Duration::from_secs(120);
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(30);

/// How the suite reaches the broker under test.
#[async_trait]
pub trait Harness: Sync {
    /// Opens the adapter. `prefix` is for [`Settings::prefix`](crate::Settings::prefix). Every address
    /// of a check begins with it and no two checks share one, so they can run at once on one server.
    fn open(&self, prefix: &str) -> Arc<dyn Broker>;

    /// Opens the adapter too, and gives a function that cuts all of that adapter's connections as a
    /// network fault would. A TCP proxy in front of the server is the usual way.
    async fn open_with_cut(&self, prefix: &str) -> (Arc<dyn Broker>, Cut);
}

/// Cuts an adapter's connections. See [`Harness::open_with_cut`].
pub type Cut = Box<dyn Fn() + Send + Sync>;

/// Makes a `#[test]` of each of the [`checks`](crate::conformance::checks), including those that
/// later versions add. The argument is an expression that gives a
/// [`Harness`](crate::conformance::Harness). It is evaluated once for each test, and may use `.await`.
#[macro_export]
macro_rules! conformance_tests {
    ($harness:expr) => {
        $crate::conformance_tests!(@each $harness;
            each_fanout_arrives_with_its_recipient_and_content_type
            headers_arrive_unchanged_or_the_message_is_refused
            awkward_ids_reach_their_own_address_and_no_other
            many_in_flight_arrive_whole_and_in_order
            unrouted_is_reported_for_the_right_messages
            a_durable_listener_gets_again_what_it_did_not_acknowledge
            expired_and_repeated_messages_are_dropped_where_promised
            an_impossible_address_is_refused_and_the_link_lives
            tiers_may_share_one_name
            listeners_compete_only_where_promised
            a_lost_connection_fails_an_idle_link_and_listener
        );
    };
    (@each $harness:expr; $($check:ident)*) => {$(
        #[test]
        fn $check() {
            $crate::conformance::block_on(async {
                $crate::conformance::run(&$harness, $crate::conformance::checks::$check).await;
            });
        }
    )*};
}

/// Gives the macro's tests a runtime, so that their crate needs no Tokio features of its own.
#[doc(hidden)]
pub fn block_on(test: impl Future<Output = ()>) {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    runtime.expect("a runtime for the test").block_on(test);
}

/// Runs one of the [`checks`]. Whether or not it passes, what it declared is then removed.
pub async fn run(harness: &dyn Harness, check: impl AsyncFnOnce(&Fixture<'_>)) {
    let prefix = format!("t{:016x}", Uuid::new_v4().as_u64_pair().1);
    let fixture = Fixture {
        harness,
        broker: harness.open(&prefix),
        each: destination(&prefix, &["alerts", "high"], Fanout::Each),
        batch: destination(&prefix, &["alerts", "low"], Fanout::Batch),
        direct: destination(&prefix, &["dispatch"], Fanout::Direct),
        prefix,
    };
    let verdict = AssertUnwindSafe(check(&fixture)).catch_unwind().await;
    // The checks assert on `remove` themselves. A failure here must not hide their verdict.
    let _ = tokio::time::timeout(CLEAN_UP_TIMEOUT, fixture.broker.remove(&fixture.all())).await;
    if let Err(panic) = verdict {
        resume_unwind(panic);
    }
}

/// What [`run`] gives a check: the adapter, and addresses that no other check uses.
pub struct Fixture<'a> {
    harness: &'a dyn Harness,
    broker: Arc<dyn Broker>,
    prefix: String,
    each: Arc<Destination>,
    batch: Arc<Destination>,
    direct: Arc<Destination>,
}

impl Fixture<'_> {
    fn all(&self) -> Vec<Arc<Destination>> {
        vec![self.each.clone(), self.batch.clone(), self.direct.clone()]
    }
}

fn destination(prefix: &str, segments: &[&str], fanout: Fanout) -> Arc<Destination> {
    let all = [prefix].into_iter().chain(segments.iter().copied());
    Arc::new(Destination::new(all.map(String::from).collect(), fanout))
}

async fn within<T>(what: &str, step: impl Future<Output = T>) -> T {
    let outcome = tokio::time::timeout(STEP_TIMEOUT, step).await;
    outcome.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// A message with a new id, whose body is its ticket.
pub fn message(ticket: u64, to: &Arc<Destination>, recipient: &str) -> Message {
    let (id, body) = (Uuid::new_v4().to_string(), ticket.to_string());
    Message::new(ticket, id, to.clone(), Some(recipient.into()), body.into(), None)
}

/// Sends the messages all at once, and gives their outcomes in the same order.
pub async fn send(link: &mut Link, messages: Vec<Message>) -> Vec<Outcome> {
    let tickets: Vec<_> = messages.iter().map(|message| message.ticket).collect();
    link.send(messages);
    let mut answers = Vec::new();
    while answers.len() < tickets.len() {
        within("answers", link.answers(&mut answers)).await.expect("the link stays up");
    }
    assert_eq!(answers.len(), tickets.len(), "each message has one answer");
    let mut outcomes: BTreeMap<_, _> =
        answers.into_iter().map(|answer| (answer.ticket, answer.outcome)).collect();
    tickets
        .iter()
        .map(|ticket| outcomes.remove(ticket).expect("an answer for each ticket"))
        .collect()
}

/// Sends the messages, and asserts that the broker confirms them all.
pub async fn confirm(link: &mut Link, messages: Vec<Message>) {
    let outcomes = send(link, messages).await;
    let other = outcomes.iter().find(|outcome| **outcome != Outcome::Confirmed);
    assert_eq!(other, None, "every message is confirmed");
}

/// The listener's next delivery.
pub async fn next(listener: &mut Listener) -> Delivery {
    within("a delivery", listener.next()).await.expect("the listener stays up")
}
