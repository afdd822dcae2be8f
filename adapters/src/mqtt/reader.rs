//! Takes packets off the input. rumqttc parses them, but a message that it cannot parse or that is
//! too large is passed over here, because the broker would send it again on every connection.

use bytes::{Buf, Bytes, BytesMut};
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{Packet, Publish};

use super::packets::Version;

/// The upper half of a packet's first byte.
const PUBLISH: u8 = 3;
const PUBACK: u8 = 4;
/// The largest packet other than a message.
const MAX_CONTROL_BYTES: usize = 1 << 20;

pub(super) enum Incoming {
    Packet(Packet),
    /// A PUBACK whose reason rumqttc does not know, such as Mosquitto's "packet too large".
    Refusal {
        pkid: u16,
        code: u8,
    },
    /// A message without its payload, and why.
    Unreadable(Publish, String),
}

pub(super) struct Reader {
    version: Version,
    pub max_message_bytes: usize,
    /// What is still to come of a message that is too large.
    to_skip: usize,
}

impl Reader {
    pub(super) fn new(version: Version) -> Self {
        Self { version, max_message_bytes: MAX_CONTROL_BYTES, to_skip: 0 }
    }

    /// The next packet, if enough of it is there.
    pub(super) fn read(&mut self, input: &mut BytesMut) -> Result<Option<Incoming>, String> {
        let skipped = self.to_skip.min(input.len());
        input.advance(skipped);
        self.to_skip -= skipped;
        let Some((start, length)) = fixed_header(input)? else { return Ok(None) };
        let (first, end) = (input[0], start + length);
        let rest = &input[start..end.min(input.len())];
        let head = (first >> 4 == PUBLISH).then(|| publish_head(first, rest)).flatten();
        if first >> 4 != PUBLISH && length > MAX_CONTROL_BYTES {
            return Err(format!("a packet of {length} bytes"));
        }
        if length > self.max_message_bytes
            && let Some(head) = head
        {
            self.to_skip = end;
            let why = format!("it has {length} bytes, and the limit is {}", self.max_message_bytes);
            return Ok(Some(Incoming::Unreadable(head, why)));
        }
        if input.len() < end {
            return Ok(None);
        }
        let refusal = match *rest {
            [high, low, code, ..] if first >> 4 == PUBACK => {
                Some((u16::from_be_bytes([high, low]), code))
            }
            _ => None,
        };
        let packet = self.version.read(&mut input.split_to(end));
        Ok(Some(match (packet, head, refusal) {
            (Ok(packet), ..) => Incoming::Packet(packet),
            (Err(why), Some(head), _) => Incoming::Unreadable(head, why),
            (Err(_), _, Some((pkid, code))) => Incoming::Refusal { pkid, code },
            (Err(why), ..) => return Err(why),
        }))
    }
}

/// The length of a packet's fixed header, and of the rest.
fn fixed_header(input: &[u8]) -> Result<Option<(usize, usize)>, String> {
    let mut length = 0;
    for (index, byte) in input.iter().skip(1).take(4).enumerate() {
        length |= usize::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            return Ok(Some((index + 2, length)));
        }
    }
    if input.len() > 4 { Err("a packet with a bad length".into()) } else { Ok(None) }
}

/// A message's topic and packet id, which come first in both versions.
fn publish_head(first: u8, mut rest: &[u8]) -> Option<Publish> {
    let length = rest.try_get_u16().ok()?;
    let (topic, mut rest) = rest.split_at_checked(length.into())?;
    let (qos, pkid) = match first & 0b110 {
        0 => (QoS::AtMostOnce, 0),
        _ => (QoS::AtLeastOnce, rest.try_get_u16().ok()?),
    };
    let (topic, retain) = (Bytes::copy_from_slice(topic), first & 1 == 1);
    Some(Publish { dup: false, qos, retain, topic, pkid, payload: Bytes::new(), properties: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_read_is_passed_over_however_it_is_cut() {
        let large = [&[0x32, 0x80, 1, 0, 1, b'a', 0, 7][..], &[0; 123]].concat();
        let unknown_property = [0x32, 8, 0, 1, b'b', 0, 8, 2, 0x7f, 0];
        let sound = [0x32, 7, 0, 1, b'c', 0, 9, 0, b'!'];
        let bytes = [&large[..], &unknown_property, &[0x40, 3, 0, 5, 0x95], &sound].concat();
        for piece in [1, 7, bytes.len()] {
            let mut reader = Reader { max_message_bytes: 100, ..Reader::new(Version::Five) };
            let (mut input, mut read) = (BytesMut::new(), Vec::new());
            for piece in bytes.chunks(piece) {
                input.extend_from_slice(piece);
                while let Some(incoming) = reader.read(&mut input).unwrap() {
                    read.push(match incoming {
                        Incoming::Packet(Packet::Publish(it)) => format!("{:?}", it.payload),
                        Incoming::Packet(other) => panic!("{other:?}"),
                        Incoming::Refusal { pkid, code } => format!("{pkid} got {code:#x}"),
                        Incoming::Unreadable(it, _) => format!("{} unreadable", it.pkid),
                    });
                }
            }
            assert_eq!(read, ["7 unreadable", "8 unreadable", "5 got 0x95", r#"b"!""#]);
        }
    }
}
