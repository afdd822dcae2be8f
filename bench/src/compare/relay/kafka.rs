//! Kafka tells its clients where its servers are. Those addresses must become the relay's, or the
//! dispatcher would go round it.

use std::collections::HashMap;
use std::io;
use std::sync::{Mutex, PoisonError};

use bytes::{Buf, BufMut};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::LOOPBACK;

const METADATA: i16 = 3;
/// Kafka's own default limit on a request.
const MAX_FRAME_BYTES: u32 = 100 << 20;

/// Reads a frame, with the length that begins it.
pub async fn read_frame(
    from: &mut (impl AsyncRead + Unpin),
    frame: &mut Vec<u8>,
) -> io::Result<()> {
    let length = from.read_u32().await?;
    if length > MAX_FRAME_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    frame.put_u32(length);
    frame.resize(4 + length as usize, 0);
    from.read_exact(&mut frame[4..]).await.map(drop)
}

/// The version of each request for metadata that awaits its answer on one connection, by its id.
#[derive(Default)]
pub struct Asked(Mutex<HashMap<i32, i16>>);

impl Asked {
    pub fn note(&self, request: &[u8]) {
        let Some(mut header) = request.get(4..12) else { return };
        if let (METADATA, version, id) = (header.get_i16(), header.get_i16(), header.get_i32()) {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(id, version);
        }
    }

    /// If this is the answer to such a request.
    pub fn metadata_version(&self, answer: &[u8]) -> Option<i16> {
        let id = answer.get(4..8)?.get_i32();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&id)
    }
}

/// The frame of an answer with metadata, in which each server is at the loopback port that
/// `port_for` gives it.
pub fn readdress(
    frame: &[u8],
    version: i16,
    mut port_for: impl FnMut(&str, u16) -> Option<u16>,
) -> Option<Vec<u8>> {
    let mut reader = Reader { rest: frame, is_compact: version >= 9 };
    reader.take(8)?; // The length and the request's id.
    reader.skip_tags()?;
    reader.take(if version >= 3 { 4 } else { 0 })?; // The time for which it was throttled.
    let (mut changed, mut uncopied) = (Vec::new(), frame);
    for _ in 0..reader.length(4)? {
        reader.take(4)?; // The node's id.
        changed.put(&uncopied[..uncopied.len() - reader.rest.len()]);
        let host = str::from_utf8(reader.text()?).ok()?;
        let port = port_for(host, reader.rest.try_get_u32().ok()?.try_into().ok()?)?;
        match reader.is_compact {
            true => changed.put_u8(LOOPBACK.len() as u8 + 1),
            false => changed.put_u16(LOOPBACK.len() as u16),
        }
        changed.put(LOOPBACK.as_bytes());
        changed.put_u32(port.into());
        uncopied = reader.rest;
        if version >= 1 {
            reader.text()?; // The rack.
        }
        reader.skip_tags()?;
    }
    changed.put(uncopied);
    let length = u32::try_from(changed.len() - 4).ok()?;
    changed[..4].copy_from_slice(&length.to_be_bytes());
    Some(changed)
}

struct Reader<'a> {
    rest: &'a [u8],
    /// Later versions write lengths as varints, and end each record with tagged fields.
    is_compact: bool,
}

impl<'a> Reader<'a> {
    fn take(&mut self, bytes: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..bytes)
    }

    fn varint(&mut self) -> Option<usize> {
        let mut value = 0;
        for shift in (0..32).step_by(7) {
            let byte = self.rest.try_get_u8().ok()?;
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    /// Of a list or a text, which earlier versions write in `width` bytes. A null has none.
    fn length(&mut self, width: usize) -> Option<usize> {
        match self.is_compact {
            true => Some(self.varint()?.saturating_sub(1)),
            false => Some(self.rest.try_get_int(width).ok()?.try_into().unwrap_or(0)),
        }
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let length = self.length(2)?;
        self.take(length)
    }

    fn skip_tags(&mut self) -> Option<()> {
        for _ in 0..if self.is_compact { self.varint()? } else { 0 } {
            let (_tag, length) = (self.varint()?, self.varint()?);
            self.take(length)?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(version: i16, servers: [(&str, u32); 2]) -> Vec<u8> {
        let is_compact = version >= 9;
        let mut body = vec![0, 0, 0, 42];
        body.put(if is_compact { &[0, 0, 0, 0, 0, 3][..] } else { &[0, 0, 0, 0, 0, 0, 0, 2] });
        for (node, (host, port)) in (1..).zip(servers) {
            body.put_i32(node);
            body.put_uint(host.len() as u64 + u64::from(is_compact), 2 - usize::from(is_compact));
            body.put(host.as_bytes());
            body.put_u32(port);
            // A rack and a tagged field, or no rack.
            body.put(if is_compact { &b"\x02r\x01\x05\x02ab"[..] } else { b"\xff\xff" });
        }
        body.put(&b"the topics, one of them called kafka-1.example"[..]);
        [&(body.len() as u32).to_be_bytes()[..], &body].concat()
    }

    #[test]
    fn every_server_of_a_cluster_gets_the_relays_address() {
        for version in [4, 12] {
            let given = answer(version, [("kafka-1.example", 9092), ("k2", 9093)]);
            let port_for = |host: &str, port| Some(port + host.len() as u16);
            let expected = answer(version, [(LOOPBACK, 9107), (LOOPBACK, 9095)]);
            assert_eq!(readdress(&given, version, port_for), Some(expected));
            assert!((0..50).all(|end| readdress(&given[..end], version, port_for).is_none()));
        }
    }
}
