//! STOMP from a broker: nothing panics, the frames are the same however the bytes are cut, no body
//! is kept beyond the limit, and any header and body read back as they were written.
#![no_main]

#[path = "../../adapters/src/activemq/frame.rs"]
mod frame;

use bytes::BytesMut;
use frame::{Frame, Reader};

const LIMIT: usize = 64;

/// The frames, and the error that ended them.
fn read(bytes: &[u8], piece: usize) -> (Vec<Frame>, Option<&'static str>) {
    let (mut reader, mut input, mut frames) = (Reader::default(), BytesMut::new(), Vec::new());
    reader.max_message_bytes = LIMIT;
    for piece in bytes.chunks(piece) {
        input.extend_from_slice(piece);
        while let Some(frame) = reader.read(&mut input).transpose() {
            match frame {
                Ok(frame) => frames.push(frame),
                Err(error) => return (frames, Some(error)),
            }
        }
        assert!(input.len() <= "CONNECTED\r".len(), "input is piling up");
    }
    (frames, None)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let whole = read(bytes, usize::MAX);
    assert_eq!(whole, read(bytes, 1 + bytes.len() % 7));
    for message in whole.0.iter().filter(|frame| frame.command == "MESSAGE") {
        let kept = if message.body_bytes <= LIMIT { message.body_bytes } else { 0 };
        assert_eq!(message.body.len(), kept);
    }

    let (header, body) = bytes.split_at(bytes.len().saturating_sub(LIMIT).min(1000));
    let (header, length) = (String::from_utf8_lossy(header), body.len().to_string());
    let mut written = BytesMut::new();
    let headers = [("ack", Some(&*header)), ("content-length", Some(&*length))];
    frame::write(&mut written, "MESSAGE", &headers, body);
    let (frames, error) = read(&written, usize::MAX);
    assert_eq!((frames.len(), error), (1, None));
    assert_eq!((frames[0].header("ack"), frames[0].body_bytes), (Some(&*header), body.len()));
    assert!(body.len() > LIMIT || frames[0].body == body);
});
