//! A listener on a [`Wire`]. It reads in a task of its own, so that heartbeats go on while its caller
//! is busy, and stops reading when the caller is far behind, so that the backlog stays on the broker.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Poll, ready};

use futures_util::stream;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::JoinSet;

use crate::wire::Wire;
use crate::{Delivery, Error, Listener};

/// Nothing more is read while this much waits for the caller.
const READ_AHEAD_BYTES: usize = 8 << 20;
/// How much is read while waiting for a subscription to be confirmed. A broker that sends more
/// than this first has a backlog for the listener, and so is keeping its messages already.
pub(crate) const EARLY_BYTES: usize = 1 << 20;

/// A message, with a tag if the caller is to acknowledge it.
pub(crate) type Tagged<Tag> = (Delivery, Option<Tag>);

/// The receiving side of a protocol.
pub(crate) trait MessageSource: Send + 'static {
    /// Identifies a message in its acknowledgement.
    type Tag: Send + Sync + 'static;

    /// The next message. It is cancel-safe.
    fn next(&mut self) -> impl Future<Output = Result<Tagged<Self::Tag>, Error>> + Send;

    /// Appends an acknowledgement to the output.
    fn acknowledge(&mut self, tag: Self::Tag) -> Result<(), Error>;

    /// Appends a heartbeat to the output.
    fn ping(&mut self) -> Result<(), Error>;

    fn wire(&mut self) -> &mut Wire;
}

/// About how much memory a delivery takes.
pub(crate) fn weight(delivery: &Delivery) -> usize {
    let texts = [&delivery.recipient, &delivery.content_type, &delivery.unreadable];
    let texts: usize = texts.into_iter().flatten().map(String::len).sum();
    let headers = delivery.headers.iter().map(|it| size_of_val(it) + it.0.len() + it.1.len());
    let texts = delivery.address.len() + texts + headers.sum::<usize>();
    2 * size_of::<Delivery>() + texts + delivery.body.len()
}

/// What the reading task and the caller share.
#[derive(Default)]
struct Shared {
    waiting_bytes: AtomicUsize,
    has_room: Notify,
    failure: OnceLock<Error>,
}

impl Shared {
    fn failure(&self) -> Error {
        self.failure.get().cloned().unwrap_or_else(|| Error::lost("the listener has ended"))
    }
}

/// `early` came while subscribing, and is delivered first.
pub(crate) fn spawn_listener<S: MessageSource>(source: S, early: Vec<Tagged<S::Tag>>) -> Listener {
    let (deliveries, mut delivered) = mpsc::unbounded_channel();
    let (acks, acked) = mpsc::unbounded_channel();
    let shared = Arc::<Shared>::default();
    let mut reader = Reader { source, shared: shared.clone(), deliveries, acks, acked };
    early.into_iter().for_each(|message| reader.deliver(message));
    let mut task = JoinSet::new();
    task.spawn(async move {
        let Err(error) = reader.run().await;
        // It is set before the channels close, so that whoever finds one closed learns the cause.
        let _ = reader.shared.failure.set(error);
    });
    Listener::new(stream::poll_fn(move |cx| {
        let _aborted_on_drop = &task;
        let Some(delivery) = ready!(delivered.poll_recv(cx)) else {
            return Poll::Ready(Some(Err(shared.failure())));
        };
        if shared.waiting_bytes.fetch_sub(weight(&delivery), Ordering::AcqRel) >= READ_AHEAD_BYTES {
            shared.has_room.notify_one();
        }
        Poll::Ready(Some(Ok(delivery)))
    }))
}

/// A message to acknowledge, and who waits until that has been written.
type Ack<Tag> = (Tag, oneshot::Sender<()>);

struct Reader<S: MessageSource> {
    source: S,
    shared: Arc<Shared>,
    deliveries: mpsc::UnboundedSender<Delivery>,
    acks: mpsc::UnboundedSender<Ack<S::Tag>>,
    acked: mpsc::UnboundedReceiver<Ack<S::Tag>>,
}

impl<S: MessageSource> Reader<S> {
    async fn run(&mut self) -> Result<Infallible, Error> {
        loop {
            tokio::select! {
                Some((tag, written)) = self.acked.recv() => {
                    self.source.acknowledge(tag)?;
                    if let Err(error) = self.source.wire().flush().await {
                        return Err(self.shared.failure.get_or_init(|| error).clone());
                    }
                    let _ = written.send(());
                }
                next = next_with_room(&mut self.source, &self.shared) => self.deliver(next?),
            }
        }
    }

    fn deliver(&mut self, (mut delivery, tag): Tagged<S::Tag>) {
        if let Some(tag) = tag {
            let (acks, shared) = (self.acks.clone(), self.shared.clone());
            delivery = delivery.with_ack(move || async move {
                let (written, done) = oneshot::channel();
                let _ = acks.send((tag, written));
                done.await.map_err(|_| shared.failure())
            });
        }
        self.shared.waiting_bytes.fetch_add(weight(&delivery), Ordering::AcqRel);
        // It fails only once the listener is dropped, which also ends this task.
        let _ = self.deliveries.send(delivery);
    }
}

/// It is cancel-safe.
async fn next_with_room<S: MessageSource>(
    source: &mut S,
    shared: &Shared,
) -> Result<Tagged<S::Tag>, Error> {
    while shared.waiting_bytes.load(Ordering::Acquire) >= READ_AHEAD_BYTES {
        source.wire().flush().await?;
        tokio::select! {
            () = shared.has_room.notified() => {}
            () = source.wire().ping_due() => source.ping()?,
        }
    }
    source.next().await
}
