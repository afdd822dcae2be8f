//! TCP and TLS connections, for the clients that can be handed one.

use std::net::Shutdown;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, io};

use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedReadHalf;
use tokio_rustls::TlsConnector;

use crate::endpoint::{Endpoint, Host};
use crate::{Error, ErrorKind, tls};

/// How long to wait for one host before trying the next. The last host has no limit here.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// What a connection is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Unsent data is discarded on close, because its alert may have been cancelled by then.
    Publish,
    /// Unsent data, which is acknowledgements, is still sent on close.
    Listen,
}

/// A connection, with or without TLS.
pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A TCP connection to one of a broker's hosts.
pub(crate) struct Socket {
    pub tcp: TcpStream,
    pub host: Host,
}

impl Socket {
    /// Connects to the first host that answers.
    pub(crate) async fn open(endpoint: &Endpoint, purpose: Purpose) -> Result<Self, Error> {
        let mut hosts = endpoint.hosts().into_iter().peekable();
        let mut failures = Vec::new();
        while let Some(host) = hosts.next() {
            let timeout = if hosts.peek().is_some() { CONNECT_TIMEOUT } else { Duration::MAX };
            match tokio::time::timeout(timeout, connect(&host, purpose)).await {
                Ok(Ok(tcp)) => return Ok(Self { tcp, host }),
                Ok(Err(cause)) => failures.push(format!("{host}: {cause}")),
                Err(_) => failures.push(format!("{host}: no answer")),
            }
        }
        Err(unreachable(failures.join("; ")))
    }

    /// Also gives a way to close the connection from outside, for clients that keep it in a
    /// thread or task of their own and would go on sending what they have queued.
    pub(crate) fn with_shutdown_guard(self) -> Result<(Self, ShutdownGuard), Error> {
        let tcp = self.tcp.into_std().map_err(Error::lost)?;
        let shutdown_guard = ShutdownGuard(tcp.try_clone().map_err(Error::lost)?);
        Ok((
            Self { tcp: TcpStream::from_std(tcp).map_err(Error::lost)?, host: self.host },
            shutdown_guard,
        ))
    }

    /// Starts TLS, if the endpoint has it.
    pub(crate) async fn secure(self, endpoint: &Endpoint) -> Result<Box<dyn Stream>, Error> {
        let (reader, writer) = self.tcp.into_split();
        let stream = tokio::io::join(QuickAck(reader), writer);
        let Some(tls) = &endpoint.tls else { return Ok(Box::new(stream)) };
        let name = ServerName::try_from(self.host.name).map_err(tls::failed)?;
        let connector = TlsConnector::from(Arc::new(tls.config()?));
        Ok(Box::new(connector.connect(name, stream).await.map_err(handshake_failed)?))
    }
}

async fn connect(host: &Host, purpose: Purpose) -> io::Result<TcpStream> {
    let tcp = TcpStream::connect((host.name.as_str(), host.port)).await?;
    tcp.set_nodelay(true)?;
    if purpose == Purpose::Publish {
        tcp.set_zero_linger()?;
    }
    Ok(tcp)
}

pub(crate) fn unreachable(cause: impl fmt::Display) -> Error {
    let hint = "check that it is running, and the URL's host and port";
    Error::new(ErrorKind::Unreachable, format!("cannot reach the broker ({cause}): {hint}"))
}

/// For a connection that has failed. It is a TLS error if any of its causes is one.
pub(crate) fn failed(cause: &(dyn std::error::Error + 'static)) -> Error {
    tls::diagnose(cause).unwrap_or_else(|| Error::lost(cause))
}

pub(crate) fn handshake_failed(cause: io::Error) -> Error {
    tls::diagnose(&cause).unwrap_or_else(|| tls::failed(format!("{} ({cause})", tls::NOT_TLS)))
}

/// Adds a hint to an error that came before the broker sent anything that its client understood.
pub(crate) fn before_handshake(endpoint: &Endpoint, error: Error) -> Error {
    match (error.kind(), &endpoint.tls) {
        (ErrorKind::Unreachable, None) => {
            error.with_hint("if this port wants TLS, add an `s` to the URL's scheme")
        }
        // Under TLS 1.3 the client finishes its handshake before the server has checked the
        // client's certificate, so a refusal looks like a lost connection.
        (ErrorKind::Unreachable, Some(_)) => {
            error.with_hint(&format!("it may be that {}", tls::CLIENT_REFUSED))
        }
        _ => error,
    }
}

/// Closes a connection when dropped, whoever else holds it.
pub(crate) struct ShutdownGuard(std::net::TcpStream);

impl Drop for ShutdownGuard {
    fn drop(&mut self) {
        // It fails only if the connection is gone already.
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

/// Turns on `TCP_QUICKACK` after each read. A server that leaves Nagle's algorithm on, as Mosquitto
/// does by default, would otherwise wait 40 ms for a delayed ACK at every tier.
#[derive(Debug)]
struct QuickAck(OwnedReadHalf);

impl AsyncRead for QuickAck {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.0).poll_read(cx, buf))?;
        #[cfg(target_os = "linux")]
        let _ = self.0.as_ref().set_quickack(true);
        Poll::Ready(Ok(()))
    }
}
