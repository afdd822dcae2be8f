//! A server of one test's own, which it may kill, freeze and restart.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use nix::sys::signal::Signal;
use tempfile::TempDir;
use tokio::process::Command;

use crate::process::{signal, tail};
use crate::{Kind, free_port, root, run, until};

/// A private server, run by `scripts/services` on the same settings as the shared one.
pub struct Server {
    kind: Kind,
    /// As `scripts/services` spells it.
    name: &'static str,
    state: TempDir,
    ports: [u16; 3],
    url: String,
    /// Takes the server down when its input closes, which also happens if the tests are killed.
    undertaker: Child,
}

impl Server {
    /// Starts one and waits until it serves.
    pub async fn start(kind: Kind) -> Self {
        let mut server = Self::prepare(kind);
        server.up().await;
        server
    }

    /// Chooses its folder and ports, so that it can be given settings before [`up`](Self::up).
    pub fn prepare(kind: Kind) -> Self {
        Self::prepare_as(kind, kind.name())
    }

    /// The same for another product or version of `kind`: `artemis` or `rabbitmq4`.
    pub fn prepare_as(kind: Kind, name: &'static str) -> Self {
        // Not under TMPDIR, which the user that Postgres runs as may be unable to enter.
        let state = tempfile::Builder::new().prefix("hailer-test-").tempdir_in("/tmp").unwrap();
        fs::set_permissions(&state, fs::Permissions::from_mode(0o711)).unwrap();
        fs::create_dir(state.path().join(name)).unwrap();
        let undertaker = std::process::Command::new("sh")
            .args(["-c", r#"read -r _; exec "$0" down "$1""#])
            .arg(root().join("scripts/services"))
            .arg(name)
            .env("HAILER_SERVICES_DIR", state.path())
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()
            .expect("sh runs");
        let ports = [free_port(), free_port(), free_port()];
        let server = Self { kind, name, state, ports, url: String::new(), undertaker };
        server.write("ports", &format!("{} {} {}\n", ports[0], ports[1], ports[2]));
        if kind == Kind::Kafka {
            // A killed broker cannot register again until its old session has run out.
            server.configure("broker.session.timeout.ms=4000\nbroker.heartbeat.interval.ms=500");
        }
        server
    }

    /// Its own folder, which is also its working directory.
    pub fn folder(&self) -> PathBuf {
        self.state.path().join(self.name)
    }

    /// Puts a file in its folder.
    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder().join(name);
        fs::write(&path, text).unwrap();
        path
    }

    /// Adds lines to its configuration file, from its next start. For ActiveMQ,
    /// [`write`](Self::write) a whole `activemq.xml` instead.
    pub fn configure(&self, lines: &str) {
        let earlier = fs::read_to_string(self.folder().join("extra.conf")).unwrap_or_default();
        self.write("extra.conf", &format!("{earlier}{lines}\n"));
    }

    /// Starts it, on the same port and data as before, and waits until it serves.
    pub async fn up(&mut self) {
        let mut command = Command::new(root().join("scripts/services"));
        command.args(["up", self.name]).env("HAILER_SERVICES_DIR", self.state.path());
        // It lives for seconds, so a quick start matters more than top speed.
        command.env("HAILER_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
        let line = run(&mut command).await.ok().stdout;
        self.url = line.trim().split_once('=').expect("NAME_URL=…").1.to_owned();
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Known once it has been up.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The port that clients use.
    pub fn port(&self) -> u16 {
        self.ports[0]
    }

    /// That one, and two more that are kept for it.
    pub fn ports(&self) -> [u16; 3] {
        self.ports
    }

    /// What it has logged since it last started.
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder().join("log")).unwrap_or_default()
    }

    /// `kill -9`, and waits until it is gone.
    pub async fn kill(&self) {
        // Frozen first, so that it cannot start a process behind the list's back.
        self.freeze().await;
        self.end(Signal::SIGKILL).await;
    }

    /// Asks it to shut down, and waits until it has.
    pub async fn stop(&self) {
        self.end(if self.kind == Kind::Postgres { Signal::SIGINT } else { Signal::SIGTERM }).await;
    }

    /// Stops it dead, with its connections open.
    pub async fn freeze(&self) {
        signal(-self.leader(), Signal::SIGSTOP);
        self.signal_all(Signal::SIGSTOP).await;
    }

    /// Lets it run on.
    pub async fn thaw(&self) {
        self.signal_all(Signal::SIGCONT).await;
    }

    async fn end(&self, how: Signal) {
        let family = self.family().await;
        assert!(!family.is_empty(), "{} is not running", self.kind);
        if how == Signal::SIGKILL {
            family.iter().for_each(|&id| signal(id, how));
        } else {
            signal(-self.leader(), how);
        }
        until("the server to end", async || {
            living().await.iter().all(|process| !family.contains(&process.id))
        })
        .await;
    }

    async fn signal_all(&self, how: Signal) {
        self.family().await.into_iter().for_each(|id| signal(id, how));
    }

    fn leader(&self) -> i32 {
        let id = fs::read_to_string(self.folder().join("pid")).expect("it has been started");
        id.trim().parse().expect("a process id")
    }

    /// Its process group, and the leader's children, since those of Postgres leave the group.
    async fn family(&self) -> Vec<i32> {
        let leader = self.leader();
        let all = living().await.into_iter();
        all.filter(|one| one.group == leader || one.parent == leader).map(|one| one.id).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the log of the private {} ---\n{}", self.name, tail(&self.log()));
        }
        // Waiting closes its input first.
        let _ = self.undertaker.wait();
    }
}

struct Process {
    id: i32,
    parent: i32,
    group: i32,
}

async fn living() -> Vec<Process> {
    let columns = ["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "stat="];
    let table = run(Command::new("ps").args(columns)).await.ok().stdout;
    let parse = |line: &str| {
        let mut fields = line.split_whitespace();
        let mut number = || fields.next()?.parse().ok();
        let process = Process { id: number()?, parent: number()?, group: number()? };
        // A zombie that still has threads (`l`) still holds its ports and files.
        let state = fields.next()?;
        (!state.starts_with('Z') || state.contains('l')).then_some(process)
    };
    table.lines().filter_map(parse).collect()
}
