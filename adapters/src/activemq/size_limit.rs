//! Classic's limit on the size of a frame. It does not announce the limit, and closes a connection
//! that exceeds it without saying which frame did. So once that has happened, the limit is measured.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::connection::{Connection, explain, is_too_large};
use crate::endpoint::Endpoint;
use crate::socket::Purpose;
use crate::{Error, Message};

/// The most that a SEND's command and headers take, apart from its queue, recipient and own headers.
const SEND_HEADER_BYTES: usize = 180;
/// The least that a probe's take.
const PROBE_HEADER_BYTES: usize = 40;

/// At least the size of the frame that would carry `message`. An escape takes two bytes.
pub(super) fn frame_bytes(queue: &str, message: &Message) -> usize {
    let own = message.headers.iter().map(|(name, value)| name.len() + 2 * value.len() + 2);
    SEND_HEADER_BYTES
        + 2 * (queue.len() + message.addressee().map_or(0, str::len))
        + 2 * message.content_type.as_deref().map_or(0, str::len)
        + message.priority.map_or(0, |_| "priority:9\n".len())
        + own.sum::<usize>()
        + message.body.len()
}

/// A size that the broker takes and one that it does not, once it has refused any.
#[derive(Clone, Default)]
pub(super) struct SizeLimit(Arc<Mutex<Option<(usize, usize)>>>);

impl SizeLimit {
    fn bounds(&self) -> MutexGuard<'_, Option<(usize, usize)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn exceeded(&self, bytes: usize) {
        *self.bounds() = Some((0, bytes));
    }

    /// The largest frame to send, as last measured.
    pub(super) fn known(&self) -> usize {
        self.bounds().map_or(usize::MAX, |(fits, _)| fits)
    }

    /// Finds a limit that has been exceeded, or that the broker no longer has it.
    pub(super) async fn measure(&self, endpoint: &Endpoint) -> Result<(), Error> {
        let Some((mut fits, mut refused)) = *self.bounds() else { return Ok(()) };
        if takes(endpoint, refused).await? {
            *self.bounds() = None;
            return Ok(());
        }
        while refused - fits > 1 {
            let between = fits.midpoint(refused);
            if takes(endpoint, between).await? {
                fits = between
            } else {
                refused = between
            }
            *self.bounds() = Some((fits, refused));
        }
        Ok(())
    }
}

/// The probe is a padded DISCONNECT, which reaches no queue.
async fn takes(endpoint: &Endpoint, bytes: usize) -> Result<bool, Error> {
    let mut connection = Connection::open(endpoint, Purpose::Publish).await?;
    let padding = vec![b' '; bytes.saturating_sub(PROBE_HEADER_BYTES)];
    let length = padding.len().to_string();
    let headers = [("receipt", Some("0")), ("content-length", Some(&*length))];
    connection.queue("DISCONNECT", &headers, &padding);
    match connection.next().await? {
        answer if answer.command == "RECEIPT" => Ok(true),
        answer if is_too_large(&answer) => Ok(false),
        answer => Err(explain(&answer, "show its limit on the size of a message")),
    }
}
