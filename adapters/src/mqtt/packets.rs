//! Converts between rumqttc's packet types for MQTT 3.1.1 and MQTT 5, so that the rest of the
//! adapter handles only those of MQTT 5.

use std::str::FromStr;

use bytes::BytesMut;
use rumqttc::mqttbytes::{self as old, v4};
use rumqttc::v5::mqttbytes::{self as new, v5};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Version {
    Five,
    Three,
}

impl FromStr for Version {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text {
            "5" | "5.0" => Ok(Self::Five),
            "3.1.1" => Ok(Self::Three),
            _ => Err(()),
        }
    }
}

impl Version {
    /// Parses one whole packet.
    pub(super) fn read(self, packet: &mut BytesMut) -> Result<v5::Packet, String> {
        match self {
            Self::Five => v5::Packet::read(packet, None).map_err(|cause| cause.to_string()),
            Self::Three => {
                to_v5(v4::Packet::read(packet, usize::MAX).map_err(|cause| cause.to_string())?)
            }
        }
    }

    /// Appends `packet`, unless it is over `max_bytes`.
    pub(super) fn write(
        self,
        packet: v5::Packet,
        output: &mut BytesMut,
        max_bytes: u32,
    ) -> Result<(), String> {
        let written = match self {
            Self::Five => packet.write(output, Some(max_bytes)).map_err(|cause| cause.to_string()),
            Self::Three => {
                to_v3(packet)?.write(output, max_bytes as usize).map_err(|cause| cause.to_string())
            }
        };
        written.map(drop)
    }
}

fn to_v5(packet: v4::Packet) -> Result<v5::Packet, String> {
    Ok(match packet {
        v4::Packet::ConnAck(v4::ConnAck { session_present, code }) => {
            let code = match code {
                v4::ConnectReturnCode::Success => v5::ConnectReturnCode::Success,
                v4::ConnectReturnCode::RefusedProtocolVersion => {
                    v5::ConnectReturnCode::RefusedProtocolVersion
                }
                v4::ConnectReturnCode::BadClientId => v5::ConnectReturnCode::BadClientId,
                v4::ConnectReturnCode::ServiceUnavailable => {
                    v5::ConnectReturnCode::ServiceUnavailable
                }
                v4::ConnectReturnCode::BadUserNamePassword => {
                    v5::ConnectReturnCode::BadUserNamePassword
                }
                v4::ConnectReturnCode::NotAuthorized => v5::ConnectReturnCode::NotAuthorized,
            };
            v5::Packet::ConnAck(v5::ConnAck { session_present, code, properties: None })
        }
        v4::Packet::Publish(v4::Publish { dup, qos, retain, topic, pkid, payload }) => {
            let qos = if qos == old::QoS::AtMostOnce {
                new::QoS::AtMostOnce
            } else {
                new::QoS::AtLeastOnce
            };
            v5::Packet::Publish(v5::Publish {
                dup,
                qos,
                retain,
                topic: topic.into(),
                pkid,
                payload,
                properties: None,
            })
        }
        v4::Packet::PubAck(ack) => v5::Packet::PubAck(v5::PubAck::new(ack.pkid, None)),
        v4::Packet::SubAck(v4::SubAck { pkid, return_codes }) => {
            let code = |code| match code {
                v4::SubscribeReasonCode::Success(_) => {
                    v5::SubscribeReasonCode::Success(new::QoS::AtLeastOnce)
                }
                v4::SubscribeReasonCode::Failure => v5::SubscribeReasonCode::NotAuthorized,
            };
            let return_codes = return_codes.into_iter().map(code).collect();
            v5::Packet::SubAck(v5::SubAck { pkid, return_codes, properties: None })
        }
        v4::Packet::PingResp => v5::Packet::PingResp(v5::PingResp),
        _ => return Err("a packet that was not asked for".into()),
    })
}

fn to_v3(packet: v5::Packet) -> Result<v4::Packet, String> {
    let qos = old::QoS::AtLeastOnce;
    Ok(match packet {
        v5::Packet::Connect(connect, _, login) => v4::Packet::Connect(v4::Connect {
            keep_alive: connect.keep_alive,
            clean_session: connect.clean_start,
            login: login.map(|login| v4::Login::new(login.username, login.password)),
            ..v4::Connect::new(connect.client_id)
        }),
        v5::Packet::Publish(v5::Publish { dup, retain, topic, pkid, payload, .. }) => {
            let topic = String::from_utf8_lossy(&topic).into_owned();
            v4::Packet::Publish(v4::Publish { dup, qos, retain, topic, pkid, payload })
        }
        v5::Packet::PubAck(ack) => v4::Packet::PubAck(v4::PubAck::new(ack.pkid)),
        v5::Packet::Subscribe(v5::Subscribe { pkid, filters, .. }) => {
            let filters = filters
                .into_iter()
                .map(|filter| v4::SubscribeFilter::new(filter.path, qos))
                .collect();
            v4::Packet::Subscribe(v4::Subscribe { pkid, filters })
        }
        v5::Packet::PingReq(_) => v4::Packet::PingReq,
        _ => return Err("a packet that MQTT 3.1.1 does not have".into()),
    })
}
