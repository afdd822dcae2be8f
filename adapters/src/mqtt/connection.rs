//! A logged-in MQTT connection that keeps itself alive.

use std::time::Duration;

use rumqttc::v5::mqttbytes::v5::{
    ConnAck, Connect, ConnectProperties, ConnectReturnCode, DisconnectReasonCode, Login, Packet,
    PingReq,
};
use uuid::Uuid;

use super::packets::Version;
use super::reader::{Incoming, Reader};
use super::{Mqtt, Transport};
use crate::socket::{self, Purpose, Socket};
use crate::wire::{Wire, WireEvent};
use crate::{Error, ErrorKind, websocket};

const KEEP_ALIVE_S: u16 = 30;
/// How long the broker is asked to keep a durable listener's messages while it is away.
const SESSION_EXPIRY_S: u32 = 7 * 24 * 3600;
/// The largest packet that MQTT allows.
const MAX_PACKET_BYTES: u32 = (256 << 20) - 1;

pub(super) const SIZE_HINT: &str =
    "if it limits the size of packets, set `max_packet_size` to that";

/// In a client id, it stands for 16 random hexadecimal digits.
pub(super) const RANDOM: &str = "{random}";

/// Who the client is to the broker.
pub(super) struct Session {
    pub client_id: String,
    /// The broker keeps its subscriptions and messages between connections.
    pub persistent: bool,
}

impl Session {
    pub(super) fn for_publishing(broker: &Mqtt) -> Self {
        Self::clean(&broker.client_id)
    }

    /// A session with a random part in its id, because the broker disconnects a client when another
    /// uses its id.
    pub(super) fn unique(Mqtt { client_id, .. }: &Mqtt) -> Self {
        match client_id.contains(RANDOM) {
            true => Self::clean(client_id),
            false => Self::clean(&format!("{client_id}-{RANDOM}")),
        }
    }

    /// The default id comes to 23 bytes, which every server must accept.
    fn clean(client_id: &str) -> Self {
        let random = format!("{:016x}", Uuid::new_v4().as_u64_pair().1);
        Self { client_id: client_id.replace(RANDOM, &random), persistent: false }
    }
}

pub(super) struct Connection {
    /// How many unanswered messages the broker takes.
    pub receive_maximum: usize,
    pub max_packet_bytes: u32,
    /// How long the broker keeps the session, if it has said.
    session_expiry_s: Option<u32>,
    pub version: Version,
    pub reader: Reader,
    pub wire: Wire,
}

impl Connection {
    pub(super) async fn open(
        broker: &Mqtt,
        session: Session,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let Mqtt { endpoint, version, .. } = broker;
        let socket = Socket::open(endpoint, purpose).await?;
        let host = socket.host.clone();
        let mut stream = socket.secure(endpoint).await?;
        if broker.transport == Transport::WebSocket {
            stream = websocket::upgrade(stream, endpoint, &host, "mqtt").await?;
        }
        let wire = Wire::new(stream, Duration::from_secs(KEEP_ALIVE_S.into()));
        let mut connection = Self {
            receive_maximum: 4096,
            max_packet_bytes: MAX_PACKET_BYTES,
            session_expiry_s: None,
            version: *version,
            reader: Reader::new(*version),
            wire,
        };
        let properties = ConnectProperties {
            session_expiry_interval: session.persistent.then_some(SESSION_EXPIRY_S),
            // The broker queues messages beyond this limit and drops them when its queue is full,
            // so the limit is as high as it can be.
            receive_maximum: Some(u16::MAX),
            ..ConnectProperties::new()
        };
        let connect = Connect {
            keep_alive: KEEP_ALIVE_S,
            client_id: session.client_id,
            clean_start: !session.persistent,
            properties: Some(properties),
        };
        let login = endpoint
            .user
            .as_ref()
            .map(|user| Login::new(user, endpoint.password.as_deref().unwrap_or("")));
        connection.queue(Packet::Connect(connect, None, login)).map_err(Error::settings)?;
        if let Some(most) = broker.max_packet_size {
            connection.max_packet_bytes = most.get().min(MAX_PACKET_BYTES);
        }

        let connected = match connection.next().await {
            Ok(Incoming::Packet(Packet::ConnAck(ack))) => connection.apply_connack(ack),
            Ok(_) => Err(Error::lost("it did not answer as an MQTT server")),
            Err(error) => Err(socket::before_handshake(endpoint, error)),
        };
        match connected {
            Ok(()) => Ok(connection),
            Err(error) if *version == Version::Five && error.kind() == ErrorKind::Unreachable => {
                Err(error
                    .with_hint(r#"if it speaks only MQTT 3.1.1, set `mqtt_version = "3.1.1"`"#))
            }
            Err(error) => Err(error),
        }
    }

    fn apply_connack(&mut self, ack: ConnAck) -> Result<(), Error> {
        use ConnectReturnCode as Code;
        match ack.code {
            Code::Success => {}
            code @ (Code::BadUserNamePassword
            | Code::NotAuthorized
            | Code::BadAuthenticationMethod
            | Code::Banned) => {
                return Err(Error::authentication(format!("{code:?}")));
            }
            code @ (Code::RefusedProtocolVersion | Code::UnsupportedProtocolVersion) => {
                return Err(Error::lost(format!("{code:?}")));
            }
            code => return Err(Error::other("take the connection", format!("{code:?}"))),
        }
        let Some(limits) = ack.properties else { return Ok(()) };
        if limits.max_qos == Some(0) {
            return Err(Error::other("confirm messages", "it allows only QoS 0"));
        }
        self.receive_maximum =
            limits.receive_max.map_or(self.receive_maximum, |most| most.max(1).into());
        self.max_packet_bytes =
            limits.max_packet_size.unwrap_or(u32::MAX).min(self.max_packet_bytes);
        self.session_expiry_s = limits.session_expiry_interval;
        if let Some(seconds @ 1..KEEP_ALIVE_S) = limits.server_keep_alive {
            self.wire.keep_alive(Duration::from_secs(seconds.into()));
        }
        Ok(())
    }

    /// For a persistent session that the broker will not keep for as long as it was asked to.
    pub(super) fn short_session_warning(&self) -> Option<String> {
        let kept = match self.session_expiry_s.filter(|seconds| *seconds < SESSION_EXPIRY_S)? {
            seconds @ 3600.. if seconds % 3600 == 0 => format!("{} h", seconds / 3600),
            seconds => format!("{seconds} s"),
        };
        Some(format!(
            "the broker keeps a session for only {kept}, not the 7 days asked for, and drops its \
             messages if nobody listens for that long; raise its limit on session expiry"
        ))
    }

    pub(super) fn ping(&mut self) -> Result<(), Error> {
        self.queue(Packet::PingReq(PingReq)).map_err(Error::lost)
    }

    /// It fails if the packet is too large for the broker.
    pub(super) fn queue(&mut self, packet: Packet) -> Result<(), String> {
        self.version.write(packet, self.wire.output(), self.max_packet_bytes)
    }

    /// The next packet, if it has been read already.
    pub(super) fn buffered(&mut self) -> Result<Option<Incoming>, Error> {
        match self
            .reader
            .read(&mut self.wire.input)
            .map_err(|cause| Error::lost(format!("it sent bad MQTT: {cause}")))?
        {
            Some(Incoming::Packet(Packet::Disconnect(disconnect))) => {
                Err(match disconnect.reason_code {
                    DisconnectReasonCode::NotAuthorized => {
                        Error::denied("use this topic", "it closed the connection")
                    }
                    DisconnectReasonCode::SessionTakenOver => {
                        Error::lost("another client has connected with the same client id")
                            .with_hint("with several dispatchers, put {random} in `client_id`")
                    }
                    DisconnectReasonCode::QuotaExceeded => Error::full("quota exceeded"),
                    DisconnectReasonCode::PacketTooLarge => {
                        Error::lost("a packet was too large").with_hint(SIZE_HINT)
                    }
                    reason => Error::lost(format!("{reason:?}")),
                })
            }
            packet => Ok(packet),
        }
    }

    /// Waits for a packet, and meanwhile writes what is queued. It is cancel-safe.
    pub(super) async fn next(&mut self) -> Result<Incoming, Error> {
        loop {
            if let Some(packet) = self.buffered()? {
                return Ok(packet);
            }
            if self.wire.write_and_read().await? == WireEvent::PingDue {
                self.ping()?;
            }
        }
    }
}
