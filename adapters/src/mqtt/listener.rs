//! Receiving, in a clean session or durably in a persistent one.

use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{
    Filter, Packet, PubAck, Publish, PublishProperties, SubAck, Subscribe, SubscribeReasonCode,
};

use super::connection::{Connection, Session};
use super::reader::Incoming;
use super::{Mqtt, SYNTAX};
use crate::address::RecipientReader;
use crate::read_ahead::{EARLY_BYTES, MessageSource, Tagged, spawn_listener, weight};
use crate::socket::Purpose;
use crate::wire::Wire;
use crate::{Delivery, Error, Listener, Subscription};

pub(super) async fn listen(broker: &Mqtt, subscription: &Subscription) -> Result<Listener, Error> {
    let filters = SYNTAX.subscribed(subscription)?;
    let session = subscription.durable.clone().map_or_else(
        || Session::unique(broker),
        |client_id| Session { client_id, persistent: true },
    );
    let durable = session.persistent;
    let connection = Connection::open(broker, session, Purpose::Listen).await?;
    let warning = connection.short_session_warning().filter(|_| durable);
    Ok(subscribe(connection, filters, subscription, durable).await?.with_warnings(warning))
}

/// Tries the subscription under a client id of its own, because the real one would disconnect its
/// listener.
pub(super) async fn check(
    broker: &Mqtt,
    subscription: &Subscription,
) -> Result<Vec<String>, Error> {
    let mut filters = SYNTAX.subscribed(subscription)?;
    let (clean, mut warning) = (Session::unique(broker), None);
    if subscription.durable.is_some() {
        let kept = Session { client_id: clean.client_id.clone(), persistent: true };
        warning = Connection::open(broker, kept, Purpose::Listen).await?.short_session_warning();
    }
    // A clean start ends the session that was just made.
    let connection = Connection::open(broker, clean, Purpose::Listen).await?;
    // Joining a shared subscription would take messages from it.
    filters.retain(|filter| !filter.starts_with("$share/"));
    if !filters.is_empty() {
        subscribe(connection, filters, subscription, false).await?;
    }
    Ok(Vec::from_iter(warning))
}

async fn subscribe(
    mut connection: Connection,
    filters: Vec<String>,
    subscription: &Subscription,
    durable: bool,
) -> Result<Listener, Error> {
    connection.reader.max_message_bytes = subscription.max_bytes;
    let wanted = filters.iter().map(|filter| Filter::new(filter, QoS::AtLeastOnce)).collect();
    connection
        .queue(Packet::Subscribe(Subscribe { pkid: 1, filters: wanted, properties: None }))
        .map_err(Error::settings)?;
    let reader = SYNTAX.reader(&subscription.destinations);
    let mut receiver = Receiver { connection, filters, reader, durable, is_subscribed: false };

    // A resumed session's messages can arrive before the SUBACK.
    let (mut early, mut bytes) = (Vec::new(), 0);
    while !receiver.is_subscribed && bytes < EARLY_BYTES {
        if let Some(message) = receiver.next_packet().await? {
            bytes += weight(&message.0);
            early.push(message);
        }
    }
    Ok(spawn_listener(receiver, early))
}

fn check_suback(answer: &SubAck, filters: &[String]) -> Result<(), Error> {
    answer.return_codes.iter().zip(filters).try_for_each(|(code, filter)| match code {
        SubscribeReasonCode::Success(_) => Ok(()),
        SubscribeReasonCode::NotAuthorized => {
            Err(Error::denied(format!("subscribe to `{filter}`"), "not authorized"))
        }
        code => Err(Error::other(format!("subscribe to `{filter}`"), format!("{code:?}"))),
    })
}

struct Receiver {
    connection: Connection,
    filters: Vec<String>,
    reader: RecipientReader,
    durable: bool,
    is_subscribed: bool,
}

impl Receiver {
    /// Reads one packet, and gives it if it is a message for the caller. It is cancel-safe.
    async fn next_packet(&mut self) -> Result<Option<Tagged<u16>>, Error> {
        let (publish, unreadable) = match self.connection.next().await? {
            Incoming::Packet(Packet::Publish(publish)) => (publish, None),
            Incoming::Unreadable(publish, why) => (publish, Some(why)),
            Incoming::Packet(Packet::SubAck(answer)) => {
                self.is_subscribed = true;
                return check_suback(&answer, &self.filters).map(|()| None);
            }
            _ => return Ok(None),
        };
        let Publish { qos, retain, topic, pkid, payload, properties, .. } = publish;
        let address = String::from_utf8_lossy(&topic).into_owned();
        // Two kinds of message are dropped: a retained one, which is old and is sent to every new
        // connection, and one for a filter that a persistent session has from an earlier
        // configuration.
        let wanted = !retain && self.filters.iter().any(|filter| covers(filter, &address));
        let mut tag = (qos != QoS::AtMostOnce).then_some(pkid);
        if let Some(pkid) = tag.take_if(|_| !(wanted && self.durable)) {
            self.acknowledge(pkid)?;
        }
        if !wanted {
            return Ok(None);
        }
        let recipient = self.reader.recipient(&address);
        // A copy, because the payload would otherwise keep the whole read buffer in memory.
        let payload = payload.to_vec().into();
        let PublishProperties { content_type, user_properties, .. } =
            properties.unwrap_or_default();
        let mut delivery =
            Delivery::new(address, recipient, content_type, payload).with_headers(user_properties);
        delivery.unreadable = unreadable;
        Ok(Some((delivery, tag)))
    }
}

impl MessageSource for Receiver {
    /// The packet id.
    type Tag = u16;

    async fn next(&mut self) -> Result<Tagged<u16>, Error> {
        loop {
            if let Some(message) = self.next_packet().await? {
                return Ok(message);
            }
        }
    }

    fn ping(&mut self) -> Result<(), Error> {
        self.connection.ping()
    }

    fn acknowledge(&mut self, pkid: u16) -> Result<(), Error> {
        self.connection.queue(Packet::PubAck(PubAck::new(pkid, None))).map_err(Error::lost)
    }

    fn wire(&mut self) -> &mut Wire {
        &mut self.connection.wire
    }
}

/// In MQTT `a/#` also matches `a`, and `$share/GROUP/a` is a filter for `a`.
fn covers(filter: &str, topic: &str) -> bool {
    let shared = filter.strip_prefix("$share/").and_then(|rest| rest.split_once('/'));
    let filter = shared.map_or(filter, |(_, filter)| filter);
    SYNTAX.covers(filter, topic)
        || filter.strip_suffix("/#").is_some_and(|parent| SYNTAX.covers(parent, topic))
}
