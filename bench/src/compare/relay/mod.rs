//! A relay on loopback between the dispatcher and a broker. It can hold back the broker's answers
//! from a given byte on, and cut the line.

mod kafka;

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::location::Location;

const LOOPBACK: &str = "127.0.0.1";

pub struct Relay {
    /// The broker's URL by way of the relay.
    pub url: String,
    line: Arc<Line>,
}

#[derive(Default)]
struct Line {
    is_kafka: bool,
    /// The relay's port for each of the broker's servers.
    ports: Mutex<HashMap<(String, u16), u16>>,
    /// Bytes from the dispatcher.
    sent: AtomicU64,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    /// The count of bytes sent at which to begin holding answers.
    hold_at: Option<u64>,
    is_holding: bool,
    is_cut: bool,
    /// Counted, so that a connection notices a cut that was mended before it looked.
    cuts: u32,
    is_dropped: bool,
}

impl Relay {
    /// Every host of a cluster gets a port, and a cut takes them all.
    pub fn start(location: &Location) -> Result<Self> {
        let line = Arc::new(Line { is_kafka: location.scheme == "kafka", ..Line::default() });
        let ports = location.hosts.iter().map(|host| line.port_for(&host.name, host.port));
        let hosts: io::Result<Vec<_>> = ports.map(|it| Ok(format!("{LOOPBACK}:{}", it?))).collect();
        Ok(Self { url: location.url_with(&hosts?), line })
    }

    /// How many bytes the dispatcher has sent through it.
    pub fn sent(&self) -> u64 {
        self.line.sent.load(Relaxed)
    }

    /// Holds back the broker's answers once so many more bytes have been sent.
    pub fn hold_after(&self, bytes: u64) {
        self.line.state.send_modify(|state| state.hold_at = Some(self.sent() + bytes));
    }

    pub fn is_holding(&self) -> bool {
        self.line.state.borrow().is_holding
    }

    /// Closes every connection, with what was held back, and each new one until it is mended.
    pub fn cut(&self) {
        self.line.state.send_modify(|state| {
            *state = State { is_cut: true, cuts: state.cuts + 1, ..State::default() };
        });
    }

    /// Lets everything through again.
    pub fn mend(&self) {
        self.line
            .state
            .send_modify(|state| *state = State { cuts: state.cuts, ..State::default() });
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.cut();
        self.line.state.send_modify(|state| state.is_dropped = true);
    }
}

impl Line {
    /// The port that leads to this server, which is opened if need be.
    fn port_for(self: &Arc<Self>, host: &str, port: u16) -> io::Result<u16> {
        let server = (host.to_owned(), port);
        let mut ports = self.ports.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = ports.get(&server) {
            return Ok(known);
        }
        let listener = std::net::TcpListener::bind((LOOPBACK, 0))?;
        listener.set_nonblocking(true)?;
        let (own, listener) = (listener.local_addr()?.port(), TcpListener::from_std(listener)?);
        ports.insert(server.clone(), own);
        let line = self.clone();
        tokio::spawn(async move {
            let accepting = async {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(line.clone().carry(client, server.clone()));
                }
            };
            tokio::select! {
                () = accepting => {}
                () = line.until(|state| state.is_dropped) => {}
            }
        });
        Ok(own)
    }

    async fn until(&self, holds: impl FnMut(&State) -> bool) {
        let _ = self.state.subscribe().wait_for(holds).await;
    }

    async fn carry(self: Arc<Self>, client: TcpStream, server: (String, u16)) -> io::Result<()> {
        let cuts = match &*self.state.borrow() {
            State { is_cut: true, .. } => return Ok(()),
            State { cuts, .. } => *cuts,
        };
        let server = TcpStream::connect(server).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((from_client, to_client), (from_server, to_server)) =
            (client.into_split(), server.into_split());
        let asked = kafka::Asked::default();
        tokio::select! {
            biased;
            () = self.until(|state| state.cuts != cuts) => Ok(()),
            ended = self.requests(from_client, to_server, &asked) => ended,
            ended = self.answers(from_server, to_client, &asked, cuts) => ended,
        }
    }

    /// A whole frame of Kafka's, or else whatever has come.
    async fn read(&self, from: &mut OwnedReadHalf, bytes: &mut Vec<u8>) -> io::Result<()> {
        bytes.clear();
        bytes.reserve(64 << 10);
        match self.is_kafka {
            true => kafka::read_frame(from, bytes).await,
            false if from.read_buf(bytes).await? == 0 => Err(io::ErrorKind::UnexpectedEof.into()),
            false => Ok(()),
        }
    }

    async fn requests(
        &self,
        mut client: OwnedReadHalf,
        mut server: OwnedWriteHalf,
        asked: &kafka::Asked,
    ) -> io::Result<()> {
        let mut bytes = Vec::new();
        loop {
            self.read(&mut client, &mut bytes).await?;
            if self.is_kafka {
                asked.note(&bytes);
            }
            // The hold begins before the server sees these bytes, so no answer to them can pass.
            let sent = self.sent.fetch_add(bytes.len() as u64, Relaxed) + bytes.len() as u64;
            self.state.send_if_modified(|state| {
                let is_due = state.hold_at.take_if(|at| sent >= *at).is_some();
                state.is_holding |= is_due;
                is_due
            });
            server.write_all(&bytes).await?;
        }
    }

    async fn answers(
        self: &Arc<Self>,
        mut server: OwnedReadHalf,
        mut client: OwnedWriteHalf,
        asked: &kafka::Asked,
        cuts: u32,
    ) -> io::Result<()> {
        let mut bytes = Vec::new();
        loop {
            self.read(&mut server, &mut bytes).await?;
            if let Some(version) = asked.metadata_version(&bytes) {
                bytes =
                    kafka::readdress(&bytes, version, |host, port| self.port_for(host, port).ok())
                        .ok_or(io::ErrorKind::InvalidData)?;
            }
            self.until(|state| !state.is_holding && state.cuts == cuts).await;
            client.write_all(&bytes).await?;
        }
    }
}

#[cfg(test)]
mod tests {
    use hailer_adapters::Settings;

    use super::*;

    async fn echo_server() -> u16 {
        let listener = TcpListener::bind((LOOPBACK, 0)).await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                tokio::spawn(async move {
                    let (mut from, mut to) = client.split();
                    tokio::io::copy(&mut from, &mut to).await
                });
            }
        });
        port
    }

    async fn echo(stream: &mut TcpStream) -> io::Result<u8> {
        stream.write_u8(7).await?;
        stream.read_u8().await
    }

    #[tokio::test]
    async fn a_cut_takes_every_host_and_the_answers_that_were_held() {
        let url =
            format!("nats://{LOOPBACK}:{},{LOOPBACK}:{}", echo_server().await, echo_server().await);
        let relay = Relay::start(&Location::of(&Settings::new("b", url)).unwrap()).unwrap();
        let (first, second) = relay.url.trim_start_matches("nats://").split_once(',').unwrap();
        let connect = async |host| TcpStream::connect(host).await.unwrap();
        let (mut one, mut other) = (connect(first).await, connect(second).await);

        relay.hold_after(3);
        assert_eq!((echo(&mut one).await.unwrap(), echo(&mut other).await.unwrap()), (7, 7));
        one.write_u8(8).await.unwrap();
        relay.line.until(|state| state.is_holding).await;
        relay.cut();
        assert!(one.read_u8().await.is_err() && echo(&mut other).await.is_err());
        assert!(echo(&mut connect(second).await).await.is_err());

        relay.mend();
        assert_eq!(echo(&mut connect(first).await).await.unwrap(), 7);
    }
}
