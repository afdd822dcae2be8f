//! Which headers a broker can carry. One that it cannot would end the connection, or be taken for
//! part of the protocol.

use crate::{Capabilities, Message};

const MAX_NAME_BYTES: usize = 128;
/// ActiveMQ Classic takes 10 KiB for a line, in which an escaped byte counts twice.
const MAX_VALUE_BYTES: usize = 4096;
/// RabbitMQ has them all in one frame, of at most 128 KiB.
const MAX_TOTAL_BYTES: usize = 64 << 10;
/// An AMQP short string.
const MAX_CONTENT_TYPE_BYTES: usize = 255;

impl Capabilities {
    /// Says why a message cannot have this header, if it cannot. It never quotes the value.
    ///
    /// A name has up to 128 letters, digits and `- _ .`, and is not
    /// [reserved](Self::reserved_headers). A value has up to 4,096 bytes, of characters that the
    /// broker [carries](Self::carries_in_headers).
    pub fn check_header(&self, name: &str, value: &str) -> Result<(), String> {
        let is_plain =
            |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_plain) {
            return Err(format!("{name:?} cannot name a header: use letters, digits and - _ ."));
        }
        let is_it = |reserved: &&str| match reserved.strip_suffix('*') {
            Some(start) => name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)),
            None => name.eq_ignore_ascii_case(reserved),
        };
        if self.reserved_headers.iter().any(is_it) {
            return Err(format!("the header `{name}` has a meaning of its own on this broker"));
        }
        if value.len() > MAX_VALUE_BYTES {
            return Err(format!("the header `{name}` has over {MAX_VALUE_BYTES} bytes"));
        }
        match value.chars().all(|c| self.carries_in_headers(c)) {
            true => Ok(()),
            false => Err(format!("the header `{name}` has a character that cannot be carried")),
        }
    }

    /// Whether a header's value may hold `c`. Control characters, and those that Unicode sets aside
    /// as no characters, need [`any_text_in_headers`](Self::any_text_in_headers).
    pub fn carries_in_headers(&self, c: char) -> bool {
        let is_set_aside = matches!(c, '\u{fdd0}'..='\u{fdef}') || u32::from(c) & 0xfffe == 0xfffe;
        if self.any_text_in_headers { c != '\0' } else { !c.is_control() && !is_set_aside }
    }

    /// [`check_header`](Self::check_header) for a message's content type and all its headers, which may have 64 KiB together.
    pub fn check_headers(&self, message: &Message) -> Result<(), String> {
        let is_unfit = |text: &str| text.len() > MAX_CONTENT_TYPE_BYTES || !is_printable(text);
        if message.content_type.as_deref().is_some_and(is_unfit) {
            return Err(format!(
                "its content type must be up to {MAX_CONTENT_TYPE_BYTES} bytes of printable ASCII"
            ));
        }
        if message.size() - message.body.len() > MAX_TOTAL_BYTES {
            return Err(format!("its headers have over {MAX_TOTAL_BYTES} bytes"));
        }
        message.headers.iter().try_for_each(|(name, value)| self.check_header(name, value))
    }
}

fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_would_be_taken_for_protocol_is_refused() {
        let mut broker = Capabilities::new("test", "never");
        broker.reserved_headers = &["receipt", "nats-*"];
        for (name, value, fits) in [
            ("x-priority", "high", true),
            ("receipts", "", true),
            ("Receipt", "1", false),
            ("Nats-Rollup", "all", false),
            ("a:b", "", false),
            ("", "", false),
            ("a", "b\r\nc: d", false),
            ("a", &"b".repeat(MAX_VALUE_BYTES + 1), false),
        ] {
            assert_eq!(broker.check_header(name, value).is_ok(), fits, "{name}");
        }
        broker.any_text_in_headers = true;
        assert_eq!(broker.check_header("a", "ë\r\n"), Ok(()));
        assert!(broker.check_header("a", "\0").is_err());
    }
}
