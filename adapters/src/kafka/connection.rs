//! librdkafka's clients, kept off the async threads, and what their errors mean.

use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{Producer as _, PurgeConfig, ThreadedProducer};
use rdkafka::{ClientConfig, ClientContext};
use tokio::sync::{mpsc, oneshot};

use super::{Kafka, properties};
use crate::{Error, ErrorKind, socket, tls};

/// The timeout for librdkafka's blocking calls. The caller's own timeout is usually shorter.
pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) fn hosts(broker: &Kafka) -> Vec<String> {
    broker.endpoint.hosts().iter().map(ToString::to_string).collect()
}

/// The settings of a client: those that all share, its `own`, and the operator's. It learns of the
/// cluster from `bootstrap`.
pub(super) fn config(broker: &Kafka, bootstrap: &str, own: &[(&str, &str)]) -> ClientConfig {
    let endpoint = &broker.endpoint;
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", bootstrap)
        .set("client.id", endpoint.client_name())
        .set("socket.nagle.disable", "true")
        .set("socket.keepalive.enable", "true")
        .set("allow.auto.create.topics", "false")
        .set("enable.metrics.push", "false")
        .set_log_level(RDKafkaLogLevel::Emerg);
    if let Some(tls) = &endpoint.tls {
        if let Some(ca_file) = &tls.ca_file {
            config.set("ssl.ca.location", ca_file.to_string_lossy());
        }
        if let Some((cert_file, key_file)) = &tls.identity {
            config.set("ssl.certificate.location", cert_file.to_string_lossy());
            config.set("ssl.key.location", key_file.to_string_lossy());
        }
    }
    config.extend(own.iter().map(|&(name, value)| (name.into(), value.into())));
    broker.properties.apply(&mut config);
    config
}

/// A message's number, and whether the cluster took it.
pub(super) type Report = (u64, Result<(), Code>);

/// Receives errors and delivery reports from librdkafka's threads.
pub(super) struct Context {
    /// Set once the producer belongs to a link.
    pub reports: OnceLock<mpsc::UnboundedSender<Report>>,
    faults: mpsc::UnboundedSender<Error>,
    /// Why the connection to a server last failed, which "all brokers are down" does not say.
    last_failure: Mutex<Option<Error>>,
    last_reason: Mutex<String>,
}

impl Context {
    pub(super) fn new() -> (Self, Faults) {
        let (faults, received) = mpsc::unbounded_channel();
        let (reports, last_failure, last_reason) = Default::default();
        (Self { reports, faults, last_failure, last_reason }, Faults(received))
    }

    /// The text of the error that a consumer has just given, of which rdkafka passes on only the code.
    pub(super) fn last_reason(&self) -> String {
        self.last_reason.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl ClientContext for Context {
    fn error(&self, error: KafkaError, reason: &str) {
        reason.clone_into(&mut self.last_reason.lock().unwrap_or_else(PoisonError::into_inner));
        let mut last_failure = self.last_failure.lock().unwrap_or_else(PoisonError::into_inner);
        let fault = match error.rdkafka_error_code() {
            Some(Code::Authentication | Code::SaslAuthenticationFailed) => {
                Error::authentication(reason)
            }
            Some(Code::AllBrokersDown) => {
                last_failure.take().unwrap_or_else(|| Error::lost("no server is left"))
            }
            Some(Code::Fatal | Code::ClusterAuthorizationFailed)
                if reason.contains("uthorization") =>
            {
                Error::denied("write to any topic", reason)
            }
            Some(Code::Fatal) => Error::lost(reason),
            Some(code) if is_about_one_server(code) => {
                *last_failure = Some(server_failed(reason));
                return;
            }
            // A consumer gives the rest to its reader, and a producer to the messages concerned.
            _ => return,
        };
        let _ = self.faults.send(fault);
    }
}

impl ConsumerContext for Context {}

/// Whether only one server has failed, so that librdkafka goes on with the others.
pub(super) fn is_about_one_server(code: Code) -> bool {
    matches!(
        code,
        Code::SSL | Code::BrokerTransportFailure | Code::Resolve | Code::OperationTimedOut
    )
}

/// librdkafka has no codes for these causes, so its text and OpenSSL's are matched.
fn server_failed(reason: &str) -> Error {
    let has = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    if has(&["certificate verify failed"]) {
        tls::failed(format!("{}, unless it is for another host or out of date", tls::UNKNOWN_CA))
    } else if has(&["certificate required", "bad certificate", "unknown ca", "certificate unknown"])
    {
        tls::failed(tls::CLIENT_REFUSED)
    } else if has(&["SSL handshake failed"]) {
        tls::failed(reason)
    } else {
        socket::unreachable(reason)
    }
}

fn is_connect_failure(error: &Error) -> bool {
    ["Connect to", "Failed to resolve"].iter().any(|words| error.to_string().contains(words))
}

pub(super) struct Faults(mpsc::UnboundedReceiver<Error>);

impl Faults {
    /// It is cancel-safe.
    pub(super) async fn next(&mut self) -> Error {
        self.0.recv().await.unwrap_or_else(|| Error::lost("the client stopped"))
    }
}

/// Holds a client whose calls and drop both block, and runs them on threads of their own.
pub(super) struct BlockingClient<T: Send + Sync + 'static>(Option<Arc<T>>);

impl<T: Send + Sync + 'static> BlockingClient<T> {
    pub(super) fn new(client: Result<T, KafkaError>) -> Result<Self, Error> {
        Ok(Self(Some(Arc::new(client.map_err(properties::refused)?))))
    }

    /// Runs a blocking call on a plain thread, which the runtime need not wait for when it ends.
    pub(super) fn call<R, F>(
        &self,
        call: F,
    ) -> impl Future<Output = Result<R, Error>> + use<T, R, F>
    where
        R: Send + 'static,
        F: FnOnce(&T) -> Result<R, Error> + Send + 'static,
    {
        let (client, (done, result)) = (self.0.clone(), oneshot::channel());
        let started = thread::Builder::new()
            .spawn(move || client.map(|client| done.send(call(&client)).is_ok()));
        async move {
            started.map_err(Error::lost)?;
            result.await.map_err(Error::lost)?
        }
    }
}

impl<T: Send + Sync + 'static> Deref for BlockingClient<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only dropping takes the client")
    }
}

impl<T: Send + Sync + 'static> Drop for BlockingClient<T> {
    fn drop(&mut self) {
        let client = self.0.take();
        // If no thread can be started, the closure is dropped here, and the client with it.
        let _ = thread::Builder::new().spawn(move || drop(client));
    }
}

/// A producer that has reached the cluster and logged in.
pub(super) struct Producer {
    pub client: BlockingClient<ThreadedProducer<Context>>,
    pub faults: Faults,
    /// The host that answered.
    pub host: String,
    config: ClientConfig,
    unbatched: Option<BlockingClient<ThreadedProducer<Context>>>,
}

impl Producer {
    /// Each host gets a client of its own. Given a list, librdkafka may report that all are down
    /// when the first refuses before it has read the second.
    pub(super) async fn open(broker: &Kafka) -> Result<Self, Error> {
        let tries = hosts(broker).into_iter().map(|host| Self::open_at(broker, host));
        let (mut tries, mut failures) = (FuturesUnordered::from_iter(tries), Vec::new());
        while let Some(outcome) = tries.next().await {
            match outcome {
                Err(error) if error.kind() != ErrorKind::Authentication => failures.push(error),
                outcome => return outcome,
            }
        }
        // A host that is there says more about what is wrong than one that is not.
        let telling = failures.into_iter().min_by_key(is_connect_failure);
        Err(telling.unwrap_or_else(|| Error::settings("the URL has no host")))
    }

    async fn open_at(broker: &Kafka, host: String) -> Result<Self, Error> {
        let (context, faults) = Context::new();
        let own = [
            ("enable.idempotence", "true"),
            ("acks", "all"),
            // A linger would delay every tier. Batches form anyway while earlier requests are in
            // flight.
            ("linger.ms", "0"),
            // As Java's clients do, so that a key has the same partition for both.
            ("partitioner", "murmur2_random"),
            // Connect to every server at the start, so that the loss of all of them is noticed
            // quickly.
            ("enable.sparse.connections", "false"),
            // A missing or denied topic is reported within seconds, and so is its repair.
            ("topic.metadata.propagation.max.ms", "1000"),
            ("topic.metadata.refresh.interval.ms", "5000"),
            ("metadata.max.age.ms", "900000"),
            ("queue.buffering.max.messages", "0"),
            // What was sent to a server that has fallen silent goes to the next leader after this long.
            ("socket.timeout.ms", "10000"),
            // A parked message (see `unanswered`) may be for an alert that has ended since.
            ("message.timeout.ms", "30000"),
        ];
        let config = config(broker, &host, &own);
        let client = BlockingClient::new(config.create_with_context(context))?;
        let mut producer = Self { client, faults, host, config, unbatched: None };
        let connected = producer.client.call(|client| {
            // librdkafka misses an answer that comes just as it begins to wait, so the waits are short.
            const WAITS: u32 = 300;
            (0..WAITS)
                .find_map(|_| client.client().fetch_cluster_id(REQUEST_TIMEOUT / WAITS))
                .ok_or_else(|| socket::unreachable("no answer"))
        });
        match producer.unless_fault(connected).await {
            Ok(_) => Ok(producer),
            Err(error) if error.kind() != ErrorKind::Unreachable || is_connect_failure(&error) => {
                Err(error)
            }
            // A server that expects something else just hangs up.
            Err(error) => Err(socket::before_handshake(&broker.endpoint, error)
                .with_hint("check too whether it wants a user name")),
        }
    }

    /// A second client, which puts each message in a record batch of its own. It reports to the same
    /// link, and the first client's faults speak for both.
    pub(super) fn unbatched(
        &mut self,
    ) -> Result<&BlockingClient<ThreadedProducer<Context>>, Error> {
        let client = match self.unbatched.take() {
            Some(client) => client,
            None => {
                let reports = self.client.context().reports.clone();
                let context = Context { reports, ..Context::new().0 };
                BlockingClient::new(
                    self.config.set("batch.num.messages", "1").create_with_context(context),
                )?
            }
        };
        Ok(self.unbatched.insert(client))
    }

    /// Runs `work`, unless a fault comes first. librdkafka itself would keep retrying.
    pub(super) async fn unless_fault<T>(
        &mut self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::select! {
            done = work => done,
            fault = self.faults.next() => Err(fault),
        }
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        for client in self.unbatched.iter().chain([&self.client]) {
            client.purge(PurgeConfig::default().queue().inflight().non_blocking());
        }
    }
}

/// `verb` is what was being done to `topic`.
pub(super) fn explain(code: Code, verb: &str, topic: &str) -> Error {
    let action = format!("{verb} the topic `{topic}`");
    match code {
        Code::TopicAuthorizationFailed
        | Code::GroupAuthorizationFailed
        | Code::ClusterAuthorizationFailed => Error::denied(action, code),
        Code::UnknownTopic | Code::UnknownTopicOrPartition | Code::UnknownPartition => {
            Error::missing(format!("topic `{topic}`"))
        }
        Code::NotEnoughReplicas | Code::NotEnoughReplicasAfterAppend => {
            Error::other(action, "too few in-sync replicas")
        }
        Code::QueueFull | Code::KafkaStorageError | Code::ThrottlingQuotaExceeded => {
            Error::full(code)
        }
        Code::BrokerTransportFailure
        | Code::AllBrokersDown
        | Code::OperationTimedOut
        | Code::MessageTimedOut => Error::new(
            ErrorKind::Unreachable,
            format!("the broker did not answer when asked to {action}: {code}"),
        ),
        _ => Error::other(action, code),
    }
}

pub(super) fn code(error: &KafkaError) -> Code {
    match error {
        KafkaError::AdminOp(code) => *code,
        error => error.rdkafka_error_code().unwrap_or(Code::Unknown),
    }
}
