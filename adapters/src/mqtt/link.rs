//! Publishing: each packet id is tied to its PUBACK.

use std::collections::{HashMap, VecDeque};

use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{Packet, PubAckReason, Publish, PublishProperties};

use super::SYNTAX;
use super::connection::{Connection, SIZE_HINT};
use super::packets::Version;
use super::reader::Incoming;
use crate::link::{Answers, Outbox};
use crate::{Capabilities, Error, Message, Outcome};

/// The reason code that Mosquitto gives for a message over its `message_size_limit`.
const PACKET_TOO_LARGE: u8 = 0x95;

pub(super) async fn drive(
    mut connection: Connection,
    capabilities: Capabilities,
    mut outbox: Outbox,
    answers: Answers,
) -> Result<(), Error> {
    let mut waiting = VecDeque::<Message>::new();
    let mut sent = HashMap::<u16, Message>::new();
    let mut pkid = 0;
    loop {
        while sent.len() < connection.receive_maximum
            && let Some(message) = waiting.pop_front()
        {
            // Find a free packet id. There is one, because the Receive Maximum is at most the
            // number of ids.
            while {
                pkid = pkid % u16::MAX + 1;
                sent.contains_key(&pkid)
            } {}
            let packet =
                capabilities.check_headers(&message).and_then(|()| publish(&message, pkid));
            match packet.map(|packet| connection.queue(packet)) {
                Ok(Ok(())) => drop(sent.insert(pkid, message)),
                Ok(Err(_)) => {
                    let most = connection.max_packet_bytes;
                    answers.too_large(
                        message.ticket,
                        format!("it takes packets of up to {most} bytes"),
                    );
                }
                Err(why) => answers.give(message.ticket, Outcome::Refused(why)),
            }
        }
        tokio::select! {
            messages = outbox.recv() => match messages {
                Some(messages) => waiting.extend(messages),
                None => return Ok(()),
            },
            packet = connection.next() => {
                // Under MQTT 3.1.1 a broker can refuse a message only by closing the connection.
                let may_be_refusal = connection.version == Version::Three && !sent.is_empty();
                let packet = packet.map_err(|it| if may_be_refusal { it.with_hint(SIZE_HINT) } else { it });
                // Handle every packet that has been read, so that the next messages go out in one
                // write.
                let mut next = Some(packet?);
                while let Some(packet) = next {
                    answer(packet, &mut sent, &answers);
                    next = connection.buffered()?;
                }
            }
        }
    }
}

fn answer(packet: Incoming, sent: &mut HashMap<u16, Message>, answers: &Answers) {
    let (pkid, reason) = match packet {
        Incoming::Packet(Packet::PubAck(ack)) => (ack.pkid, Ok(ack.reason)),
        Incoming::Refusal { pkid, code } => (pkid, Err(code)),
        _ => return,
    };
    let Some(message) = sent.remove(&pkid) else { return };
    match reason {
        Ok(reason) => answers.give(message.ticket, outcome(reason, &message)),
        Err(PACKET_TOO_LARGE) => answers.too_large(
            message.ticket,
            format!("it refused a message of {} bytes", message.body.len()),
        ),
        Err(code) => {
            let error = Error::other(action(&message), format!("reason code {code:#04x}"));
            answers.give(message.ticket, Outcome::Retry(error));
        }
    }
}

fn action(message: &Message) -> String {
    format!("publish to `{}`", message.to.name(SYNTAX.separator))
}

fn publish(message: &Message, pkid: u16) -> Result<Packet, String> {
    let properties = PublishProperties {
        message_expiry_interval: message.time_to_live_ms().map(|ms| ms.div_ceil(1000)),
        content_type: Some(message.content_type().into()),
        user_properties: (message.headers.iter())
            .map(|(name, value)| (String::from(&**name), String::from(&**value)))
            .collect(),
        ..PublishProperties::default()
    };
    Ok(Packet::Publish(Publish {
        dup: false,
        qos: QoS::AtLeastOnce,
        retain: false,
        topic: SYNTAX.address(message)?.into(),
        pkid,
        payload: message.body.clone(),
        properties: Some(properties),
    }))
}

fn outcome(reason: PubAckReason, message: &Message) -> Outcome {
    let action = || action(message);
    match reason {
        PubAckReason::Success => Outcome::Confirmed,
        PubAckReason::NoMatchingSubscribers => Outcome::Unrouted,
        PubAckReason::NotAuthorized => Outcome::Retry(Error::denied(action(), "not authorized")),
        PubAckReason::QuotaExceeded => Outcome::Retry(Error::full("quota exceeded")),
        PubAckReason::TopicNameInvalid => {
            Outcome::Refused("the broker does not allow its topic".into())
        }
        PubAckReason::PayloadFormatInvalid => {
            Outcome::Refused("the broker does not allow its body".into())
        }
        reason => Outcome::Retry(Error::other(action(), format!("{reason:?}"))),
    }
}
