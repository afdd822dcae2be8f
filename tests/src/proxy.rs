//! A TCP proxy in front of a server, which can hold back its answers or cut the line.

use std::io;
use std::sync::Arc;

use memchr::memmem;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use url::Url;

use crate::until;

/// A proxy for a server without TLS.
pub struct Proxy {
    url: String,
    line: Arc<Line>,
    task: JoinHandle<()>,
}

#[derive(Default)]
struct Line {
    /// Where new connections go.
    target: Mutex<(String, u16)>,
    state: watch::Sender<State>,
    transcripts: Mutex<Vec<Transcript>>,
}

/// What has passed over one connection.
#[derive(Clone, Default)]
pub struct Transcript {
    /// By the client.
    pub sent: Vec<u8>,
    /// By the server, and not held back.
    pub answered: Vec<u8>,
}

impl Transcript {
    /// How often the client has sent `text`.
    pub fn count(&self, text: &str) -> usize {
        memmem::find_iter(&self.sent, text).count()
    }
}

#[derive(Default)]
struct State {
    withholding: bool,
    trigger: Option<Vec<u8>>,
    cut: bool,
    /// Counted, so that a connection notices a cut that is mended at once.
    cuts: u32,
}

impl Proxy {
    /// Starts one in front of the broker or Postgres at `url`.
    pub async fn start(url: &str) -> Self {
        let mut url = Url::parse(url).expect("a URL with one host");
        let target = host_and_port(&url);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let readdress = (url.scheme() == "kafka").then(|| {
            let address = |port: u16| [target.0.as_bytes(), &[0, 0], &port.to_be_bytes()].concat();
            Readdress { from: address(target.1), to: address(port) }
        });
        url.set_port(Some(port)).unwrap();
        let line = Arc::new(Line { target: target.into(), ..Line::default() });
        let shared = line.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                let target = shared.target.lock().clone();
                connections.spawn(carry(client, target, readdress.clone(), shared.clone()));
            }
        });
        Self { url: url.into(), line, task }
    }

    /// The server's URL by way of the proxy.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Leads new connections to the server at `url`, and leaves the open ones where they are.
    pub fn redirect(&self, url: &str) {
        *self.line.target.lock() = host_and_port(&Url::parse(url).expect("a URL with one host"));
    }

    /// Holds back all that the server says, while clients can still send.
    pub fn withhold(&self) {
        self.line.state.send_modify(|state| state.withholding = true);
    }

    /// Lets answers through until a client sends `text`, and holds them back from before the
    /// server sees it.
    pub fn withhold_from(&self, text: &str) {
        self.line.state.send_modify(|state| {
            state.withholding = false;
            state.trigger = Some(text.into());
        });
    }

    pub fn is_withholding(&self) -> bool {
        self.line.state.borrow().withholding
    }

    /// Waits until answers are being held back.
    pub async fn withholding(&self) {
        until("the proxy to see its cue", async || self.is_withholding()).await;
    }

    /// Passes on what was held back, and all that follows.
    pub fn release(&self) {
        self.line.state.send_modify(|state| {
            state.withholding = false;
            state.trigger = None;
        });
    }

    /// Closes every connection, with what was held back, and each new one until it is mended.
    pub fn cut(&self) {
        self.line.state.send_modify(|state| {
            state.cut = true;
            state.cuts += 1;
        });
    }

    /// Lets clients connect again.
    pub fn mend(&self) {
        self.line.state.send_modify(|state| state.cut = false);
    }

    /// How often clients have sent `text`.
    pub fn count(&self, text: &str) -> usize {
        self.line.transcripts.lock().iter().map(|transcript| transcript.count(text)).sum()
    }

    /// What has passed over each connection since this was last called.
    pub fn take_transcripts(&self) -> Vec<Transcript> {
        self.line.transcripts.lock().iter_mut().map(std::mem::take).collect()
    }

    /// How many connections clients have made, including those that were turned away.
    pub fn connections(&self) -> usize {
        self.line.transcripts.lock().len()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn host_and_port(url: &Url) -> (String, u16) {
    (url.host_str().expect("a host").to_owned(), url.port().expect("a port"))
}

/// Kafka tells its clients where to connect, as a host followed by a port of four bytes. That must
/// become the proxy's, or they would go round it.
#[derive(Clone)]
struct Readdress {
    from: Vec<u8>,
    to: Vec<u8>,
}

async fn carry(
    client: TcpStream,
    target: (String, u16),
    readdress: Option<Readdress>,
    line: Arc<Line>,
) -> io::Result<()> {
    let number = {
        let mut transcripts = line.transcripts.lock();
        transcripts.push(Transcript::default());
        transcripts.len() - 1
    };
    let mut state = line.state.subscribe();
    let cuts = match &*state.borrow() {
        State { cut: true, .. } => return Ok(()),
        State { cuts, .. } => *cuts,
    };
    let server = TcpStream::connect(target).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) =
        (client.into_split(), server.into_split());
    tokio::select! {
        biased;
        _ = async { state.wait_for(|state| state.cuts != cuts).await.is_ok() } => Ok(()),
        ended = requests(from_client, to_server, &line, number) => ended,
        ended = answers(from_server, to_client, &line, number, readdress) => ended,
    }
}

async fn requests(
    mut client: OwnedReadHalf,
    mut server: OwnedWriteHalf,
    line: &Line,
    number: usize,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    loop {
        let length = client.read(&mut buffer).await?;
        if length == 0 {
            return Ok(());
        }
        {
            let sent = &mut line.transcripts.lock()[number].sent;
            let before = sent.len();
            sent.extend_from_slice(&buffer[..length]);
            line.state.send_if_modified(|state| {
                // The text may have begun in the read before.
                let seen = |text: &mut Vec<u8>| {
                    memmem::find(&sent[before.saturating_sub(text.len() - 1)..], text).is_some()
                };
                let triggered = state.trigger.take_if(seen).is_some();
                state.withholding |= triggered;
                triggered
            });
        }
        server.write_all(&buffer[..length]).await?;
    }
}

async fn answers(
    mut server: OwnedReadHalf,
    mut client: OwnedWriteHalf,
    line: &Line,
    number: usize,
    readdress: Option<Readdress>,
) -> io::Result<()> {
    let mut state = line.state.subscribe();
    loop {
        let mut answer = Vec::with_capacity(64 * 1024);
        if let Some(Readdress { from, to }) = &readdress {
            let length = server.read_u32().await?;
            answer.extend(length.to_be_bytes());
            answer.resize(4 + length as usize, 0);
            server.read_exact(&mut answer[4..]).await?;
            while let Some(at) = memmem::find(&answer, from) {
                answer[at..at + to.len()].copy_from_slice(to);
            }
        } else if server.read_buf(&mut answer).await? == 0 {
            return Ok(());
        }
        let _ = state.wait_for(|state| !state.withholding).await;
        line.transcripts.lock()[number].answered.extend_from_slice(&answer);
        client.write_all(&answer).await?;
    }
}
