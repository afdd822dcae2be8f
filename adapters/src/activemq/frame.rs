//! STOMP 1.2 frames. This file needs only `bytes`, so that the fuzzer can build it alone.

use bytes::{Buf, BufMut, Bytes, BytesMut};

/// What a server sends.
const COMMANDS: [&str; 4] = ["MESSAGE", "RECEIPT", "ERROR", "CONNECTED"];
/// The headers that are always kept. A message's sender can add any number of others.
const HEADERS: [&str; 8] = [
    "ack",
    "content-length",
    "content-type",
    "destination",
    "message",
    "receipt-id",
    "recipient",
    "server",
];
const MAX_OTHER_HEADERS: usize = 64;
/// The rest of a longer header is dropped.
const MAX_LINE_BYTES: usize = 8 << 10;
/// The most that is kept of a body that is not a message's.
const MAX_TRACE_BYTES: usize = 1 << 20;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Frame {
    pub command: &'static str,
    headers: Vec<(&'static str, String)>,
    /// The first of those that are not in [`HEADERS`].
    pub other_headers: Vec<(String, String)>,
    /// It is empty if it was over the reader's limit.
    pub body: Bytes,
    /// The size of the body as it was sent.
    pub body_bytes: usize,
}

impl Frame {
    /// `name` is one of [`HEADERS`]. Of repeated headers, the first counts.
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| *other == name).map(|(_, value)| value.as_str())
    }

    fn add_header(&mut self, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        let Some((name, value)) = line.split_once(':') else { return };
        match HEADERS.into_iter().find(|known| *known == name) {
            Some(name) if self.header(name).is_none() => self.headers.push((name, unescape(value))),
            None if self.other_headers.len() < MAX_OTHER_HEADERS => {
                self.other_headers.push((unescape(name), unescape(value)));
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy, Default)]
enum Stage {
    #[default]
    Command,
    Headers,
    /// With its `content-length`, or else up to the first NUL.
    Body(Option<usize>),
    /// The rest of a body that had a NUL in it and no length.
    Remains,
}

/// Reads frames piece by piece, so that no frame takes more time than its size, nor more memory
/// than the limit, and none keeps those behind it from being read.
#[derive(Default)]
pub(super) struct Reader {
    pub max_message_bytes: usize,
    stage: Stage,
    frame: Frame,
    /// The header or body so far.
    piece: Vec<u8>,
    /// The last frame ended at a NUL that may have been part of its body, as in a JMS text message.
    may_have_remains: bool,
}

impl Reader {
    /// Takes bytes off `input` until it has the next frame.
    pub(super) fn read(&mut self, input: &mut BytesMut) -> Result<Option<Frame>, &'static str> {
        while !input.is_empty() {
            match self.stage {
                Stage::Command => {
                    if !self.read_command(input)? {
                        break;
                    }
                }
                Stage::Headers => self.read_header(input)?,
                Stage::Body(length) => {
                    if !self.read_body(input, length)? {
                        continue;
                    }
                    self.frame.body = std::mem::take(&mut self.piece).into_boxed_slice().into();
                    self.may_have_remains = length.is_none() && self.frame.command == "MESSAGE";
                    self.stage = Stage::Command;
                    return Ok(Some(std::mem::take(&mut self.frame)));
                }
                Stage::Remains => {
                    let end = input.iter().position(|byte| *byte == 0);
                    input.advance(end.map_or(input.len(), |end| end + 1));
                    self.stage = end.map_or(Stage::Remains, |_| Stage::Command);
                }
            }
        }
        Ok(None)
    }

    /// Returns false if it needs more input.
    fn read_command(&mut self, input: &mut BytesMut) -> Result<bool, &'static str> {
        // Heartbeats are empty lines.
        input.advance(input.iter().take_while(|byte| b"\r\n".contains(byte)).count());
        for command in COMMANDS {
            match input.strip_prefix(command.as_bytes()) {
                Some(rest @ ([b'\n', ..] | [b'\r', b'\n', ..])) => {
                    let length = command.len() + if rest[0] == b'\r' { 2 } else { 1 };
                    input.advance(length);
                    (self.frame.command, self.stage) = (command, Stage::Headers);
                    return Ok(true);
                }
                Some(b"\r") => return Ok(false),
                _ if command.as_bytes().starts_with(input) => return Ok(false),
                _ => {}
            }
        }
        self.stage = Stage::Remains;
        if self.may_have_remains { Ok(true) } else { Err("it does not speak STOMP") }
    }

    fn read_header(&mut self, input: &mut BytesMut) -> Result<(), &'static str> {
        let end = input.iter().position(|byte| *byte == b'\n');
        let length = end.unwrap_or(input.len());
        self.piece.extend_from_slice(&input[..length.min(MAX_LINE_BYTES - self.piece.len())]);
        input.advance(length + usize::from(end.is_some()));
        if end.is_none() {
            return Ok(());
        }
        match self.piece.strip_suffix(b"\r").unwrap_or(&self.piece) {
            [] => {
                let length = self.frame.header("content-length").map(str::parse).transpose();
                self.stage = Stage::Body(length.map_err(|_| "a frame has a bad length")?);
            }
            line => self.frame.add_header(line),
        }
        self.piece.clear();
        Ok(())
    }

    /// Returns true if the body has ended.
    fn read_body(
        &mut self,
        input: &mut BytesMut,
        length: Option<usize>,
    ) -> Result<bool, &'static str> {
        let end = match length {
            Some(length) => Some(length - self.frame.body_bytes).filter(|left| *left < input.len()),
            None => input.iter().position(|byte| *byte == 0),
        };
        let more = end.unwrap_or(input.len());
        self.frame.body_bytes += more;
        let most =
            if self.frame.command == "MESSAGE" { self.max_message_bytes } else { MAX_TRACE_BYTES };
        match length.unwrap_or(self.frame.body_bytes) <= most {
            true => self.piece.extend_from_slice(&input[..more]),
            false => self.piece = Vec::new(),
        }
        input.advance(more);
        match end.map(|_| input.get_u8()) {
            None => Ok(false),
            Some(0) => Ok(true),
            Some(_) => Err("a frame is longer than it says"),
        }
    }
}

/// Appends a frame. Headers without a value are left out.
pub(super) fn write(
    output: &mut BytesMut,
    command: &str,
    headers: &[(&str, Option<&str>)],
    body: &[u8],
) {
    output.put_slice(command.as_bytes());
    for (name, value) in headers {
        let Some(value) = value else { continue };
        output.put_u8(b'\n');
        output.put_slice(name.as_bytes());
        output.put_u8(b':');
        // The standard has no escapes in CONNECT. Classic undoes them there too, and Artemis does
        // not, so a colon, which both can read as it is, is left alone.
        for byte in value.bytes() {
            match byte {
                b'\\' => output.put_slice(br"\\"),
                b'\n' => output.put_slice(br"\n"),
                b'\r' => output.put_slice(br"\r"),
                b':' if command != "CONNECT" => output.put_slice(br"\c"),
                byte => output.put_u8(byte),
            }
        }
    }
    output.put_slice(b"\n\n");
    output.put_slice(body);
    output.put_u8(0);
}

fn unescape(text: &str) -> String {
    let mut chars = text.chars();
    let mut plain = String::with_capacity(text.len());
    while let Some(c) = chars.next() {
        plain.push(match (c, (c == '\\').then(|| chars.next()).flatten()) {
            (_, Some('n')) => '\n',
            (_, Some('r')) => '\r',
            (_, Some('c')) => ':',
            (_, Some(c)) | (c, None) => c,
        });
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frames in `bytes`, which must be the same however they are cut.
    fn read(bytes: &[u8]) -> Result<Vec<Frame>, &'static str> {
        let in_pieces = |size| {
            let mut reader = Reader { max_message_bytes: 10, ..Reader::default() };
            let (mut input, mut frames) = (BytesMut::new(), Vec::new());
            for piece in bytes.chunks(size) {
                input.put_slice(piece);
                while let Some(frame) = reader.read(&mut input)? {
                    frames.push(frame);
                }
            }
            Ok(frames)
        };
        assert_eq!(in_pieces(1), in_pieces(bytes.len()));
        in_pieces(3)
    }

    #[test]
    fn frames_read_back_however_they_are_cut() {
        let awkward = "a:b\\c\r\nreceipt-id:1\n\në";
        let mut bytes = BytesMut::from("\n\r\n");
        let headers = [("ack", Some(awkward)), ("server", None), ("content-length", Some("3"))];
        write(&mut bytes, "MESSAGE", &headers, b"a\0b");
        write(&mut bytes, "RECEIPT", &[], b"text");

        let frames = read(&bytes).unwrap();
        let [message, receipt] = &frames[..] else { panic!("{frames:?}") };
        assert_eq!(
            (message.header("ack"), message.header("server"), message.header("receipt-id")),
            (Some(awkward), None, None)
        );
        assert_eq!(
            (&message.body[..], receipt.command, &receipt.body[..]),
            (&b"a\0b"[..], "RECEIPT", &b"text"[..])
        );
    }

    #[test]
    fn an_odd_message_keeps_none_behind_it_from_being_read() {
        let long_header = format!("MESSAGE\nx:{}\nack:1\n\na\0", "y".repeat(3 * MAX_LINE_BYTES));
        for (odd, kept, sent) in [
            ("MESSAGE\nack:1\ncontent-length:11\n\n12345\x0078901\0", "", 11),
            ("MESSAGE\nack:1\n\n12345678901\0", "", 11),
            ("MESSAGE\nack:1\n\nab\0MESS\0\0cd\n\0", "ab", 2),
            (&long_header, "a", 1),
        ] {
            let frames = read(format!("{odd}\nMESSAGE\r\nack:2\r\n\r\nnext\0").as_bytes()).unwrap();
            let seen: Vec<_> =
                frames.iter().map(|it| (it.header("ack"), &it.body[..], it.body_bytes)).collect();
            assert_eq!(seen, [(Some("1"), kept.as_bytes(), sent), (Some("2"), b"next", 4)]);
        }
    }

    #[test]
    fn what_is_not_a_frame_is_refused_at_once() {
        for bytes in [
            "\x15",
            "HTTP/1.1 400",
            "ERROR\ncontent-length:-1\n\n",
            "ERROR\ncontent-length:1\n\nab",
        ] {
            assert!(read(bytes.as_bytes()).is_err(), "{bytes:?}");
        }
    }
}
