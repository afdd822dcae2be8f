//! Connecting, and the faults that NATS reports apart from any request.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::{
    Client, ConnectError, ConnectErrorKind, ConnectOptions, Event, RequestErrorKind, ServerError,
};
use serde_json::Value;
use tokio::runtime::{Handle, Runtime};
use tokio::sync::mpsc;

use super::Nats;
use crate::endpoint::Host;
use crate::socket::{self, Purpose};
use crate::{Error, ErrorKind, tls};

/// Room for a subscription's unread messages. The client drops any beyond it.
const SUBSCRIPTION_CAPACITY: usize = 1 << 22;

/// JetStream's code for a cluster that is unavailable for now.
const NO_LEADER: u64 = 10008;
/// Its codes for a stream's `max_bytes` being required, or over the account's limit.
const MAX_BYTES: [u64; 2] = [10113, 10122];
/// Its codes for an account or a cluster that has no room for a stream with so many replicas.
const NO_ROOM: [u64; 6] = [10002, 10005, 10023, 10047, 10074, 10120];

pub(super) struct Connection {
    pub client: Client,
    pub faults: Faults,
    pub api_prefix: String,
    _runtime: Option<ClientRuntime>,
}

/// A separate runtime for the client's background tasks. Shutting it down is the only way to stop
/// them from reconnecting and sending what they have queued.
struct ClientRuntime(Option<Runtime>);

impl Drop for ClientRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

pub(super) enum Fault {
    /// The account may not publish to this subject.
    Denied(String),
    /// The connection can no longer be used.
    Fatal(Error),
}

pub(super) struct Faults(mpsc::UnboundedReceiver<Event>);

impl Connection {
    pub(super) async fn open(broker: &Nats, purpose: Purpose) -> Result<Self, Error> {
        let own_runtime = match purpose {
            Purpose::Listen => None,
            Purpose::Publish => {
                let mut builder = tokio::runtime::Builder::new_multi_thread();
                let runtime =
                    builder.worker_threads(1).thread_name("nats-client").enable_all().build();
                Some(ClientRuntime(Some(runtime.map_err(Error::lost)?)))
            }
        };
        let runtime = own_runtime.as_ref().and_then(|own_runtime| own_runtime.0.as_ref());
        let runtime = runtime.map_or_else(Handle::current, |runtime| runtime.handle().clone());
        let mut failures = Vec::new();
        let hosts = broker.endpoint.hosts();
        // A silent server is given up after three pings: sooner, if another can take its place.
        let ping_every = Duration::from_secs(if hosts.len() > 1 { 2 } else { 10 });
        for host in hosts {
            match connect(broker, &host, ping_every, &runtime).await {
                Ok((client, faults)) => {
                    let api_prefix = broker.api_prefix.clone();
                    return Ok(Self { client, faults, api_prefix, _runtime: own_runtime });
                }
                Err(error) if error.kind() == ErrorKind::Unreachable => {
                    failures.push(format!("{host}: {error}"))
                }
                Err(error) => return Err(error),
            }
        }
        Err(socket::unreachable(failures.join("; ")))
    }

    /// Runs `work`, unless a fault comes first. NATS never answers a denied request, and reports
    /// the denial separately.
    pub(super) async fn unless_fault<T>(
        &mut self,
        action: &str,
        work: impl Future<Output = T>,
    ) -> Result<T, Error> {
        tokio::select! {
            done = work => Ok(done),
            fault = self.faults.next() => Err(fault.into_error(action)),
        }
    }

    /// A request to JetStream's API, in plain JSON so that a stream's settings pass through whole,
    /// whichever version the server is. What is not found is `None`.
    pub(super) async fn api(
        &mut self,
        action: &str,
        subject: &str,
        request: &Value,
    ) -> Result<Option<Value>, Error> {
        let client = self.client.clone();
        let body = if request.is_null() { String::new() } else { request.to_string() };
        let reply = self
            .unless_fault(
                action,
                client.request(format!("{}.{subject}", self.api_prefix), body.into()),
            )
            .await?;
        let reply = reply.map_err(|cause| match cause.kind() {
            RequestErrorKind::NoResponders => Error::new(
                ErrorKind::Missing,
                "JetStream is off on this server or account, or is in another `domain`: start it \
                 with `-js`, or set that",
            ),
            _ => Error::lost(cause),
        })?;
        let reply: Value =
            serde_json::from_slice(&reply.payload).map_err(|cause| Error::other(action, cause))?;
        match reply.get("error") {
            None => Ok(Some(reply)),
            Some(error) if error["code"] == 404 => Ok(None),
            Some(error) => Err(refused(action, error)),
        }
    }
}

/// What an error of JetStream's API means.
fn refused(action: &str, error: &Value) -> Error {
    let refusal = Error::other(action, error["description"].as_str().unwrap_or("no reason given"));
    match error["err_code"].as_u64().unwrap_or_default() {
        NO_LEADER => {
            Error::new(ErrorKind::Unreachable, format!("{refusal}; its cluster has no leader"))
        }
        code if MAX_BYTES.contains(&code) => {
            Error::settings(format!("{refusal}; set `max_bytes` to a size that the account allows"))
        }
        code if NO_ROOM.contains(&code) => Error::new(ErrorKind::Full, refusal.to_string()),
        _ => refusal,
    }
}

impl Faults {
    /// It is cancel-safe.
    pub(super) async fn next(&mut self) -> Fault {
        loop {
            return Fault::Fatal(match self.0.recv().await {
                None | Some(Event::Disconnected | Event::Closed) => {
                    Error::lost("the server went away")
                }
                Some(Event::SlowConsumer(_)) => {
                    Error::lost("messages came faster than they were read")
                }
                Some(Event::ServerError(ServerError::AuthorizationViolation)) => {
                    Error::authentication("revoked")
                }
                Some(Event::ServerError(ServerError::Other(reason))) => {
                    let subject = reason.split('"').nth(1).unwrap_or_default();
                    match reason.to_lowercase() {
                        reason if reason.contains("violation for publish") => {
                            return Fault::Denied(subject.into());
                        }
                        reason
                            if reason.contains("violation for subscription")
                                && subject.starts_with("_INBOX") =>
                        {
                            Error::denied(
                                "subscribe to `_INBOX.>`",
                                "JetStream's confirmations arrive there",
                            )
                        }
                        reason if reason.contains("violation for subscription") => Error::denied(
                            format!("subscribe to `{subject}`"),
                            "permissions violation",
                        ),
                        _ => Error::lost(reason),
                    }
                }
                Some(_) => continue,
            });
        }
    }
}

impl Fault {
    pub(super) fn into_error(self, action: &str) -> Error {
        match self {
            Self::Denied(subject) => {
                Error::denied(action, format!("permissions violation for `{subject}`"))
            }
            Self::Fatal(error) => error,
        }
    }
}

/// Options that hold only the credentials. A file is read anew each time, since it may be renewed.
pub(super) fn credentials(broker: &Nats) -> Result<ConnectOptions, Error> {
    let options = ConnectOptions::new();
    let (user, password) = (broker.endpoint.user.clone(), broker.endpoint.password.clone());
    match (&broker.credentials_file, broker.token.clone(), user, password) {
        (None, None, None, None) => Ok(match &broker.nkey {
            Some(seed) => options.nkey(seed.trim().into()),
            None => options,
        }),
        _ if broker.nkey.is_some() => Err(Error::settings("`nkey` goes with no other credentials")),
        (None, None, Some(user), Some(password)) => Ok(options.user_and_password(user, password)),
        (None, Some(token), None, None) | (None, None, Some(token), None) => {
            Ok(options.token(token))
        }
        (Some(path), None, None, None) => {
            let bad = |why: String| {
                Error::settings(format!(
                    "`credentials_file` {} cannot be used: {why}",
                    path.display()
                ))
            };
            let text = std::fs::read_to_string(path).map_err(|cause| bad(cause.to_string()))?;
            options
                .credentials(&text)
                .map_err(|_| bad("it does not hold a user's JWT and seed".into()))
        }
        _ => Err(Error::settings(
            "give one of a user name with a password, a `token` or a `credentials_file`",
        )),
    }
}

async fn connect(
    broker: &Nats,
    host: &Host,
    ping_every: Duration,
    runtime: &Handle,
) -> Result<(Client, Faults), Error> {
    let (events, faults) = mpsc::unbounded_channel();
    let tried = Arc::new(AtomicBool::new(false));
    let mut options = credentials(broker)?
        .name(broker.endpoint.client_name())
        .subscription_capacity(SUBSCRIPTION_CAPACITY)
        .ping_interval(ping_every)
        .ignore_discovered_servers()
        // The client cannot be told not to reconnect, so its second attempt is delayed until it
        // will have been dropped.
        .max_reconnects(1)
        .reconnect_delay_callback(move |_| {
            Duration::from_secs(if tried.swap(true, Ordering::Relaxed) { 5 } else { 0 })
        })
        .event_callback(move |event| {
            let _ = events.send(event);
            async {}
        });
    if let Some(tls) = &broker.endpoint.tls {
        options = options.require_tls(true).tls_client_config(tls.config()?);
    }
    if broker.tls_first {
        options = options.tls_first();
    }
    let connected =
        runtime.spawn(options.connect(format!("nats://{host}"))).await.map_err(Error::lost)?;
    Ok((connected.map_err(|cause| explain(broker, &cause))?, Faults(faults)))
}

fn explain(broker: &Nats, cause: &ConnectError) -> Error {
    match (cause.kind(), tls::diagnose(cause)) {
        // The client starts TLS by itself when the server asks, but without our certificates.
        (_, Some(error)) if broker.endpoint.tls.is_none() => {
            error.with_hint("the server wants TLS: use natss://")
        }
        (_, Some(error)) => error,
        (ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation, _) => {
            Error::authentication("authorization violation")
        }
        (ConnectErrorKind::Tls, _) => tls::failed(cause),
        _ => Error::new(ErrorKind::Unreachable, cause.to_string()),
    }
}
