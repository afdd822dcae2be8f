//! Connecting, declaring, and what RabbitMQ's errors mean.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lapin::options::{ConfirmSelectOptions, ExchangeDeclareOptions};
use lapin::protocol::{AMQPErrorKind, AMQPHardError, AMQPSoftError};
use lapin::tcp::RustlsConnector;
use lapin::types::FieldTable;
use lapin::uri::{AMQPUri, SASLMechanism};
use lapin::{AsyncTcpStream, Channel, ConnectionProperties, Event, ExchangeKind};

use super::RabbitMq;
use super::read_ahead::{self, ReadAhead};
use crate::socket::{self, Purpose, ShutdownGuard, Socket};
use crate::{Error, ErrorKind};

pub(super) struct Connection {
    pub exchange: String,
    /// It holds back only a connection for listening.
    pub read_ahead: Arc<ReadAhead>,
    pub has_other_hosts: bool,
    declare: bool,
    /// Declared before `client`, so that the socket is closed before lapin's drop can send what is
    /// queued.
    _shutdown_guard: ShutdownGuard,
    client: lapin::Connection,
}

impl Connection {
    pub(super) async fn open(broker: &RabbitMq, purpose: Purpose) -> Result<Self, Error> {
        let endpoint = &broker.endpoint;
        let (Socket { tcp, host }, shutdown_guard) =
            Socket::open(endpoint, purpose).await?.with_shutdown_guard()?;
        let read_ahead = Arc::<ReadAhead>::default();
        let bound = (purpose == Purpose::Listen).then(|| read_ahead.clone());
        let mut stream = AsyncTcpStream::Plain(read_ahead::socket(tcp, bound));
        if let Some(tls) = &endpoint.tls {
            let connector = RustlsConnector::from(Arc::new(tls.config()?));
            stream = stream
                .into_rustls(&connector, &host.name)
                .await
                .map_err(socket::handshake_failed)?;
        }

        let mut uri = AMQPUri::default();
        uri.query.heartbeat = Some(broker.heartbeat_s);
        if !endpoint.path.is_empty() {
            uri.vhost.clone_from(&endpoint.path);
        }
        if let Some(user) = &endpoint.user {
            uri.authority.userinfo.username.clone_from(user);
            uri.authority.userinfo.password = endpoint.password.clone().unwrap_or_default();
        } else if endpoint.tls.as_ref().is_some_and(|tls| tls.identity.is_some()) {
            uri.query.auth_mechanism = Some(SASLMechanism::External);
        }
        let action = format!("use the virtual host `{}`", uri.vhost);

        let stream = Mutex::new(Some(stream));
        let once = async move |_, _| {
            let stream = stream.lock().unwrap_or_else(PoisonError::into_inner).take();
            stream.ok_or_else(|| io::Error::from(io::ErrorKind::ConnectionAborted).into())
        };
        let runtime = read_ahead::runtime();
        let properties =
            ConnectionProperties::default().with_connection_name(endpoint.client_name().into());
        let client = lapin::Connection::connector(uri, runtime, once, properties).await.map_err(
            |cause| match cause.kind() {
                lapin::ErrorKind::ProtocolError(reason)
                    if *reason.kind() == AMQPSoftError::ACCESSREFUSED.into() =>
                {
                    Error::authentication("the login was refused")
                }
                _ => socket::before_handshake(endpoint, explain(&cause, &action)),
            },
        )?;
        Ok(Self {
            exchange: broker.exchange.clone(),
            read_ahead,
            has_other_hosts: endpoint.has_several_hosts(),
            declare: endpoint.declare,
            _shutdown_guard: shutdown_guard,
            client,
        })
    }

    pub(super) fn events(&self) -> BoxStream<'static, Event> {
        self.client.events_listener().boxed()
    }

    pub(super) fn is_alive(&self) -> bool {
        self.client.status().connected()
    }

    /// A new channel, with the exchange declared.
    pub(super) async fn channel(&self) -> Result<Channel, Error> {
        let channel = self
            .client
            .create_channel()
            .await
            .map_err(|cause| explain(&cause, "open a channel"))?;
        // The default exchange and those named `amq.` are built in, and may not be declared.
        if self.declare && !self.exchange.is_empty() && !self.exchange.starts_with("amq.") {
            let options = ExchangeDeclareOptions { durable: true, ..Default::default() };
            channel
                .exchange_declare(
                    self.exchange.as_str().into(),
                    ExchangeKind::Topic,
                    options,
                    FieldTable::default(),
                )
                .await
                .map_err(|cause| {
                    explain(&cause, &format!("declare the exchange `{}`", self.exchange))
                        .while_declaring()
                })?;
        }
        Ok(channel)
    }

    pub(super) async fn confirming_channel(&self) -> Result<Channel, Error> {
        let channel = self.channel().await?;
        let selected = channel.confirm_select(ConfirmSelectOptions::default()).await;
        selected.map(|()| channel).map_err(|cause| explain(&cause, "confirm messages"))
    }
}

/// `action` is what was being done.
pub(super) fn explain(cause: &lapin::Error, action: &str) -> Error {
    let reason = match cause.kind() {
        lapin::ErrorKind::ProtocolError(reason) => reason,
        lapin::ErrorKind::IOError(cause) => return socket::failed(&**cause),
        _ => return Error::lost(cause),
    };
    let text = reason.get_message().as_str();
    match reason.kind() {
        AMQPErrorKind::Soft(AMQPSoftError::ACCESSREFUSED)
        | AMQPErrorKind::Hard(AMQPHardError::NOTALLOWED) => Error::denied(action, text),
        AMQPErrorKind::Soft(AMQPSoftError::NOTFOUND) => {
            Error::missing(text.strip_prefix("NOT_FOUND - no ").unwrap_or(text))
        }
        AMQPErrorKind::Soft(_) => Error::other(action, text),
        AMQPErrorKind::Hard(_) => {
            Error::new(ErrorKind::Unreachable, format!("the broker closed the connection: {text}"))
        }
    }
}
