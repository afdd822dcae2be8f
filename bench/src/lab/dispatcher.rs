//! The dispatcher under measurement, as a process of its own. It is this same program, which
//! becomes `hailer` when its first argument is `serve`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use reqwest::RequestBuilder;
use serde_json::Value;
use tokio::process::{Child, Command};

/// How long progress may stand still before a broker counts as failed.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);

/// The limit on open files that most systems give a service.
const OPEN_FILES: u32 = 1024;

pub struct Dispatcher {
    process: Child,
    log: PathBuf,
    http: reqwest::Client,
    pub url: String,
    /// An admin's.
    pub token: String,
    /// From starting the process until it answered that it was ready.
    pub start_s: f64,
}

/// What the dispatcher recorded of an alert on one broker.
pub struct Progress {
    pub confirmed: u64,
    pub pending: u64,
    /// From the request to the first and last confirmation.
    pub first_ms: f64,
    pub last_ms: f64,
}

impl Progress {
    /// Over all the tiers of these entries of an alert's `brokers`.
    pub fn of<'a>(brokers: impl IntoIterator<Item = &'a Value>) -> Self {
        let tiers: Vec<&Value> =
            brokers.into_iter().filter_map(Value::as_object).flat_map(|t| t.values()).collect();
        let sum = |name: &str| tiers.iter().filter_map(|tier| tier[name].as_u64()).sum();
        let times = |name: &'static str| tiers.iter().filter_map(move |tier| tier[name].as_f64());
        Self {
            confirmed: sum("confirmed"),
            pending: sum("pending"),
            first_ms: times("first_ms").fold(f64::NAN, f64::min),
            last_ms: times("last_ms").fold(f64::NAN, f64::max),
        }
    }
}

/// An HTTP client with no connection yet.
pub fn client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?)
}

impl Dispatcher {
    pub(super) async fn start(config: &Path) -> Result<Self> {
        let listen = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let token = format!("{:032x}", rand::random::<u128>());
        let log = config.with_extension("log");
        let http = client()?;
        let began = Instant::now();
        let process = Command::new("sh")
            .args(["-c", &format!(r#"ulimit -n {OPEN_FILES}; exec "$0" "$@""#)])
            .arg(std::env::current_exe()?)
            .args(["serve", "--listen", &listen, "--config"])
            .arg(config)
            .env("HAILER_ADMIN_TOKEN", &token)
            .stderr(File::create(&log)?)
            .kill_on_drop(true)
            .spawn()?;
        let url = format!("http://{listen}");
        let mut started = Self { process, log, http, url, token, start_s: 0.0 };
        while started.get("/readyz").await.is_err() {
            if started.process.try_wait()?.is_some() {
                bail!("the dispatcher did not start: {}", std::fs::read_to_string(&started.log)?);
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        started.start_s = began.elapsed().as_secs_f64();

        let is_up = |broker: &Value| broker["up"] == true;
        let all_up =
            |status: Value| status["brokers"].as_array().is_some_and(|b| b.iter().all(is_up));
        let began = Instant::now();
        while !all_up(started.get("/v1/status").await?) && began.elapsed() < STALL_TIMEOUT {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(started)
    }

    /// Stops the dispatcher gracefully, so that it releases its leases and the next one need not
    /// wait for them to expire.
    pub async fn stop(mut self) -> Result<()> {
        let id = nix::unistd::Pid::from_raw(
            self.process.id().context("the dispatcher has already exited")?.cast_signed(),
        );
        nix::sys::signal::kill(id, nix::sys::signal::SIGTERM)?;
        self.process.wait().await?;
        Ok(())
    }

    /// The dispatcher's peak memory in megabytes. It is NaN on systems other than Linux.
    pub fn peak_memory_mb(&self) -> f64 {
        let status = self.process.id().map(|id| format!("/proc/{id}/status")).unwrap_or_default();
        super::machine::kilobytes(&status, "VmHWM").map_or(f64::NAN, |size| size * 1024.0 / 1e6)
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value> {
        let response = request.bearer_auth(&self.token).send().await?;
        let (status, answer) = (response.status(), response.json::<Value>().await?);
        ensure!(status.is_success(), "the dispatcher answered {status}: {}", answer["detail"]);
        Ok(answer)
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.call(self.http.get(format!("{}{path}", self.url))).await
    }

    pub async fn post(&self, path: &str, body: impl Into<reqwest::Body>) -> Result<Value> {
        self.request(reqwest::Method::POST, path, body).await
    }

    pub async fn request(
        &self,
        method: reqwest::Method,
        path: &str,
        body: impl Into<reqwest::Body>,
    ) -> Result<Value> {
        self.call(self.http.request(method, format!("{}{path}", self.url)).body(body)).await
    }

    /// Makes a token as `POST /v1/tokens` describes, and returns its secret.
    pub async fn new_token(&self, token: &Value) -> Result<String> {
        let made = self.post("/v1/tokens", token.to_string()).await?;
        Ok(made["token"].as_str().context("no token was given")?.to_owned())
    }

    /// Raises `alert`, and waits until nothing is pending.
    pub async fn send(&self, alert: &Value) -> Result<Progress> {
        let progress = self.post("/v1/alerts", alert.to_string()).await?;
        self.finished(progress["id"].as_str().unwrap_or_default()).await
    }

    pub async fn finished(&self, id: &str) -> Result<Progress> {
        let (mut pending, mut moved_at) = (0, Instant::now());
        // Polling backs off, because each request takes processor time from what is being measured.
        let mut pause = Duration::from_millis(25);
        loop {
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(200));
            let sent = self.progress(id).await?;
            if sent.pending == 0 {
                return Ok(sent);
            }
            if std::mem::replace(&mut pending, sent.pending) != sent.pending {
                moved_at = Instant::now();
            }
            ensure!(moved_at.elapsed() < STALL_TIMEOUT, "the broker left {pending} unconfirmed");
        }
    }

    pub async fn progress(&self, id: &str) -> Result<Progress> {
        let progress = self.get(&format!("/v1/alerts/{id}")).await?;
        Ok(Progress::of(progress["brokers"].as_object().into_iter().flat_map(|all| all.values())))
    }
}
