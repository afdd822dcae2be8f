//! Ends this process's connections to a server that has been replaced.
//!
//! A machine that dies closes nothing. sqlx sets no keep-alive and hides its sockets, so a query
//! would wait for ever, and keep its place in the pool even after its caller has timed out.

use std::net::SocketAddr;
use std::os::fd::RawFd;

use nix::sys::socket::{Shutdown, SockaddrStorage, getpeername, getsockname, shutdown};
use sqlx::postgres::PgConnectOptions;

/// An open TCP connection. Its two ends tell it from a later one with the same descriptor.
#[derive(PartialEq)]
pub(super) struct Socket {
    descriptor: RawFd,
    local: SocketAddr,
    peer: SocketAddr,
}

impl Socket {
    fn at(descriptor: RawFd) -> Option<Self> {
        let plain = |address: SockaddrStorage| -> Option<SocketAddr> {
            let v4 = address.as_sockaddr_in().map(|v4| (*v4).into());
            v4.or(address.as_sockaddr_in6().map(|v6| (*v6).into()))
        };
        let (local, peer) = (getsockname(descriptor).ok()?, getpeername(descriptor).ok()?);
        Some(Self { descriptor, local: plain(local)?, peer: plain(peer)? })
    }

    /// Whoever waits on it gets an error. The descriptor stays theirs to close.
    pub fn cut(self) {
        if Self::at(self.descriptor).as_ref() == Some(&self) {
            let _ = shutdown(self.descriptor, Shutdown::Both);
        }
    }
}

/// The connections that are open to any of `peers`.
pub(super) fn to(peers: &[SocketAddr]) -> Vec<Socket> {
    if peers.is_empty() {
        return Vec::new();
    }
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let sockets = entries.filter_map(|entry| Socket::at(entry.file_name().to_str()?.parse().ok()?));
    sockets.filter(|socket| peers.contains(&socket.peer)).collect()
}

/// Where a connection to `host` would go now.
pub(super) async fn addresses_of(host: &PgConnectOptions) -> Vec<SocketAddr> {
    if host.get_socket().is_some() || host.get_host().starts_with('/') {
        return Vec::new();
    }
    let name = host.get_host().trim_matches(['[', ']']);
    let found = tokio::net::lookup_host((name, host.get_port())).await;
    found.map(Iterator::collect).unwrap_or_default()
}
