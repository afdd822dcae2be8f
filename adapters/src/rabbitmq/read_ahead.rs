//! Bounds a listener's read-ahead in bytes, by not reading its socket.
//!
//! RabbitMQ's prefetch counts only messages, and lapin takes in all that it is sent.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use async_compat::Compat;
use async_rs::traits::Reactor;
use async_rs::util::RuntimeParts;
use async_rs::{Runtime, Tokio};
use futures_util::task::AtomicWaker;
use futures_util::{Stream, StreamExt, stream};
use tokio::io::{AsyncRead, Join, ReadBuf};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

const MAX_BYTES: usize = 4 << 20;

/// How much has been read since the listener last had nothing left to give.
#[derive(Default)]
pub(super) struct ReadAhead {
    bytes: AtomicUsize,
    socket: AtomicWaker,
    listener: AtomicWaker,
}

impl ReadAhead {
    /// `deliveries` must be all that the socket brings. One that is larger than the bound still
    /// arrives, because until it has there is nothing to give.
    pub(super) fn bound<S: Stream + Unpin>(
        self: Arc<Self>,
        mut deliveries: S,
    ) -> impl Stream<Item = S::Item> {
        stream::poll_fn(move |cx| {
            self.listener.register(cx.waker());
            let next = deliveries.poll_next_unpin(cx);
            if next.is_pending() && self.bytes.swap(0, Ordering::SeqCst) >= MAX_BYTES {
                self.socket.wake();
            }
            next
        })
    }
}

pub(super) struct Reader(OwnedReadHalf, Option<Arc<ReadAhead>>);

impl AsyncRead for Reader {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self(socket, read_ahead) = self.get_mut();
        let Some(read_ahead) = read_ahead else { return Pin::new(socket).poll_read(cx, buf) };
        read_ahead.socket.register(cx.waker());
        if read_ahead.bytes.load(Ordering::SeqCst) >= MAX_BYTES {
            read_ahead.listener.wake();
            return Poll::Pending;
        }
        let before = buf.filled().len();
        ready!(Pin::new(socket).poll_read(cx, buf))?;
        read_ahead.bytes.fetch_add(buf.filled().len() - before, Ordering::SeqCst);
        Poll::Ready(Ok(()))
    }
}

type Socket = Compat<Join<Reader, OwnedWriteHalf>>;

pub(super) fn socket(tcp: TcpStream, read_ahead: Option<Arc<ReadAhead>>) -> Socket {
    let (reader, writer) = tcp.into_split();
    Compat::new(tokio::io::join(Reader(reader, read_ahead), writer))
}

/// lapin takes the type of its socket from its runtime. This is Tokio, with that type changed.
pub(super) fn runtime() -> Runtime<RuntimeParts<Tokio, Sockets>> {
    Runtime::new(RuntimeParts::new(Tokio::current(), Sockets(Tokio::current())))
}

#[derive(Clone, Debug)]
pub(super) struct Sockets(Tokio);

/// It opens no socket, because lapin is handed one that is connected.
impl Reactor for Sockets {
    type TcpStream = Socket;
    type Sleep = <Tokio as Reactor>::Sleep;

    #[allow(refining_impl_trait, reason = "it spares a dependency on the crate of the traits")]
    fn register<H>(&self, _: H) -> io::Result<Socket> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn sleep(&self, time: Duration) -> Self::Sleep {
        self.0.sleep(time)
    }

    fn interval(&self, period: Duration) -> impl Stream<Item = Instant> + Send + 'static {
        self.0.interval(period)
    }

    fn tcp_connect_addr(
        &self,
        _: SocketAddr,
    ) -> impl Future<Output = io::Result<Socket>> + Send + 'static {
        std::future::ready(Err(io::ErrorKind::Unsupported.into()))
    }
}
