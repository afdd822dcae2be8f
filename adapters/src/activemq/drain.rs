//! Emptying queues, since STOMP has no way to delete or purge one.

use std::time::Duration;

use futures_util::future::try_join_all;

use super::connection::{Connection, explain};
use super::listener::subscribe;
use crate::Error;
use crate::endpoint::Endpoint;
use crate::socket::Purpose;

/// One acknowledgement covers this many messages, which spares the broker most of its work.
/// Classic stops at 200 that have none.
const ACK_EVERY: usize = 100;
/// Those that have come are acknowledged after this long without another.
const PAUSE: Duration = Duration::from_millis(10);
/// A queue counts as empty if it delivers nothing for this long after the broker has answered.
const EMPTY_AFTER: Duration = Duration::from_millis(300);
/// The same for a second look at a wildcard. A busy broker is slow to start on a queue that it passed over.
const SURELY_EMPTY_AFTER: Duration = Duration::from_secs(2);

/// Each queue has its own connection, because the broker gives a connection one thread.
pub(super) async fn drain(endpoint: &Endpoint, queues: &[String]) -> Result<(), Error> {
    try_join_all(queues.iter().map(|queue| empty(endpoint, queue))).await.map(drop)
}

/// Classic may pass over one of the queues that a wildcard covers, until the next subscription.
async fn empty(endpoint: &Endpoint, queue: &str) -> Result<(), Error> {
    let mut silence = EMPTY_AFTER;
    while take_all(endpoint, queue, silence).await? {
        silence = if is_wildcard(queue) { SURELY_EMPTY_AFTER } else { EMPTY_AFTER };
    }
    Ok(())
}

fn is_wildcard(queue: &str) -> bool {
    queue.contains(['*', '>'])
}

/// Returns whether there was any message before the `silence`.
async fn take_all(endpoint: &Endpoint, queue: &str, silence: Duration) -> Result<bool, Error> {
    // Its reader keeps no bodies.
    let mut connection = Connection::open(endpoint, Purpose::Listen).await?;
    subscribe(&mut connection, queue, "client", None);
    let (mut receipts_due, mut unacknowledged, mut last) = (1_usize, 0, None);
    let mut took_any = false;
    loop {
        let patience = match (&last, receipts_due) {
            (Some(_), _) => PAUSE,
            (None, 0) => silence,
            (None, _) => Duration::MAX,
        };
        match tokio::time::timeout(patience, connection.next()).await.ok().transpose()? {
            Some(frame) if frame.command == "RECEIPT" => {
                receipts_due = receipts_due.saturating_sub(1)
            }
            Some(frame) if frame.command == "MESSAGE" => {
                (last, unacknowledged, took_any) = (Some(frame), unacknowledged + 1, true);
            }
            Some(frame) => return Err(explain(&frame, &format!("empty the queue `{queue}`"))),
            None if last.is_none() => break,
            None => unacknowledged = ACK_EVERY,
        }
        // A wildcard covers several queues, and Classic applies an acknowledgement to only one.
        let is_due = unacknowledged >= ACK_EVERY || is_wildcard(queue);
        if let Some(frame) = last.take_if(|_| is_due) {
            connection.queue("ACK", &[("id", frame.header("ack")), ("receipt", Some("0"))], b"");
            (receipts_due, unacknowledged) = (receipts_due + 1, 0);
        }
    }
    // Until the broker has dropped this subscription, it could hand it what the next is to find.
    connection.queue("UNSUBSCRIBE", &[("id", Some(queue)), ("receipt", Some("0"))], b"");
    loop {
        let frame = connection.next().await?;
        match frame.command {
            "RECEIPT" => return Ok(took_any),
            "MESSAGE" => took_any = true,
            _ => return Err(explain(&frame, &format!("empty the queue `{queue}`"))),
        }
    }
}
