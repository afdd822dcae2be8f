//! The HTTP server and its settings, `[http]`. It serves whatever router it is given.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::{Extension, Router};
use axum_server::accept::Accept;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use parking_lot::RwLock;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;
use tower::{Layer, Service};

use super::Shed;
use super::connections::{Connection, Connections};
use crate::platform::tasks::Tasks;

/// Where `hailer serve` listens, and where the command line looks, unless told otherwise.
pub(crate) const DEFAULT_LISTEN: &str = "127.0.0.1:8470";

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct HttpConfig {
    pub listen: String,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

impl Default for HttpConfig {
    fn default() -> Self {
        Self { listen: DEFAULT_LISTEN.into(), cert_file: None, key_file: None }
    }
}

impl HttpConfig {
    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(
            self.cert_file.is_some() == self.key_file.is_some(),
            "http: give both cert_file and key_file"
        );
        Ok(())
    }

    pub fn address(&self) -> anyhow::Result<SocketAddr> {
        let found = std::net::ToSocketAddrs::to_socket_addrs(&self.listen);
        found.ok().and_then(|mut addresses| addresses.next()).with_context(|| {
            format!("http.listen: `{}` is not a host and port like {DEFAULT_LISTEN}", self.listen)
        })
    }
}

/// The certificate and key for HTTPS, if they are set.
pub(crate) async fn tls(config: &HttpConfig) -> anyhow::Result<Option<RustlsConfig>> {
    let (Some(cert), Some(key)) = (&config.cert_file, &config.key_file) else { return Ok(None) };
    let tls = RustlsConfig::from_pem_file(cert, key).await;
    tls.map(Some)
        .with_context(|| format!("http: cannot use {} and {}", cert.display(), key.display()))
}

/// Gives each request, also on a connection that is open already, to the router that was set last.
#[derive(Clone, Default)]
pub(crate) struct CurrentRouter(Arc<RwLock<Router>>);

impl CurrentRouter {
    pub fn set(&self, router: Router) {
        *self.0.write() = router;
    }
}

impl<Request> Service<Request> for CurrentRouter
where
    Router: Service<Request>,
{
    type Response = <Router as Service<Request>>::Response;
    type Error = <Router as Service<Request>>::Error;
    type Future = <Router as Service<Request>>::Future;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let mut router = self.0.read().clone();
        router.call(request)
    }
}

/// A port that is bound but not yet served.
pub(crate) struct HttpServer {
    listener: TcpListener,
    tls: Option<RustlsConfig>,
    pub address: SocketAddr,
}

impl HttpServer {
    pub async fn bind(config: &HttpConfig) -> anyhow::Result<Self> {
        let tls = tls(config).await?;
        let listener = listen(config.address()?)
            .with_context(|| format!("cannot listen on {}", config.listen))?;
        Ok(Self { address: listener.local_addr()?, listener, tls })
    }

    /// Where a program on this machine reaches it.
    pub fn url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        match self.address.ip().is_unspecified() {
            true => format!("{scheme}://localhost:{}", self.address.port()),
            false => format!("{scheme}://{}", self.address),
        }
    }

    /// Its certificate and key, which can be replaced while it serves.
    pub fn tls(&self) -> Option<RustlsConfig> {
        self.tls.clone()
    }

    /// Serves until the dispatcher stops, and then lets requests in progress finish.
    pub fn serve(self, router: CurrentRouter, tasks: &Tasks, shed: Shed) {
        let (connections, own_tasks) = (Connections::new(shed.clone()), tasks.clone());
        let tls = self.tls.map(RustlsAcceptor::new);
        tasks.spawn_until_shutdown(async move {
            loop {
                let stream = match self.listener.accept().await {
                    Ok((stream, _)) => stream,
                    Err(error) => {
                        shed.count("connections", format_args!("cannot accept one: {error}"));
                        tokio::time::sleep(Duration::from_millis(50)).await;
                        continue;
                    }
                };
                let _ = stream.set_nodelay(true);
                let place = connections.add().await;
                let (tls, router) = (tls.clone(), router.clone());
                let stopping = own_tasks.stopping.clone();
                own_tasks.spawn(async move {
                    let connection = &place.connection;
                    let serving = async {
                        let Some(tls) = tls else {
                            return answer(stream, router, connection, &stopping).await;
                        };
                        let handshake = stopping.run_until_cancelled(tls.accept(stream, ())).await;
                        if let Some(Ok((stream, _))) = handshake {
                            answer(stream, router, connection, &stopping).await;
                        }
                    };
                    tokio::select! {
                        () = serving => {}
                        () = connection.expired() => {}
                    }
                    drop(place);
                });
            }
        });
    }
}

/// With a long backlog, so that a crowd which connects at once does not make a warning try again.
fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// Answers one connection's requests.
async fn answer(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    router: CurrentRouter,
    connection: &Connection,
    stopping: &CancellationToken,
) {
    let mut http = Builder::new(TokioExecutor::new());
    http.http1().max_buf_size(128 << 10);
    http.http2().max_concurrent_streams(64);
    let service = TowerToHyperService::new(Extension(connection.clone()).layer(router));
    let mut serving = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
    if stopping.run_until_cancelled(serving.as_mut()).await.is_none() {
        serving.as_mut().graceful_shutdown();
        let _ = tokio::time::timeout(Duration::from_secs(3), serving).await;
    }
}
