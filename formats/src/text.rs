//! Turns bytes into text, whichever way an editor saved them. Every reader decodes through here.
//!
//! `encoding_rs` decodes, and `chardetng` detects the encoding of text that is not Unicode.

use std::borrow::Cow;
use std::io::Read;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Tells the detector to expect Western European text unless there is strong evidence against it.
/// With no such hint, it takes a short file that holds `Tromsø` for Baltic and reads `Tromsų`.
const WESTERN_DOMAIN: &[u8] = b"us";

/// The detector is slow, so it sees only this many bytes of the words that are not UTF-8.
const SAMPLE_BYTES: usize = 4096;

/// Decodes UTF-8, UTF-16, or the legacy encoding that is detected, such as Windows-1252.
/// A byte-order mark is dropped. UTF-8 is borrowed, not copied.
///
/// ```
/// assert_eq!(hailer_formats::text::decode(b"Troms\xf8"), "Tromsø");
/// ```
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    decode_and_warn(bytes, &mut Vec::new())
}

/// As [`decode`], with a warning if the text may have come out wrong.
pub(crate) fn decode_and_warn<'a>(bytes: &'a [u8], warnings: &mut Vec<String>) -> Cow<'a, str> {
    if let Some(encoding) = unicode_encoding(bytes) {
        return decode_as(encoding, bytes, warnings);
    }
    let (text, legacy) = Decoder::default().decode(bytes);
    if let Some(encoding) = legacy.filter(|encoding| *encoding != WINDOWS_1252) {
        warnings.push(format!("text that is not UTF-8 {}", was_read_as(encoding)));
    }
    text
}

/// Decodes a document that states its encoding, as XML does, so that nothing has to be detected.
pub(crate) fn decode_declared<'a>(
    bytes: &'a [u8],
    declared: &'static Encoding,
    warnings: &mut Vec<String>,
) -> Cow<'a, str> {
    // An editor that saves a file in Unicode leaves the old declaration in it, so the bytes win.
    match (unicode_encoding(bytes), str::from_utf8(bytes)) {
        (Some(encoding), _) => decode_as(encoding, bytes, warnings),
        (None, Ok(text)) if declared.is_ascii_compatible() => text.into(),
        (None, _) if declared != UTF_8 => decode_as(declared, bytes, warnings),
        (None, _) => {
            // Real feeds put Windows-1252 fields into UTF-8, and no one encoding reads both.
            warnings.push("bytes that are not UTF-8 were read as Windows-1252".into());
            // Decoding each stray byte on its own would be slow where there are millions.
            let every_byte = Vec::from_iter(0..=u8::MAX);
            let characters = WINDOWS_1252.decode_without_bom_handling(&every_byte).0;
            let characters = Vec::from_iter(characters.chars());
            let mut text = String::with_capacity(bytes.len());
            for part in bytes.utf8_chunks() {
                text.push_str(part.valid());
                text.extend(part.invalid().iter().map(|byte| characters[usize::from(*byte)]));
            }
            text.into()
        }
    }
}

fn decode_as<'a>(
    encoding: &'static Encoding,
    bytes: &'a [u8],
    warnings: &mut Vec<String>,
) -> Cow<'a, str> {
    let (text, _, malformed) = encoding.decode(bytes);
    if malformed {
        warnings.push(format!("bytes that are not {} were replaced by U+FFFD", encoding.name()));
    }
    text
}

/// Converts a UTF-16 stream to UTF-8 and drops a byte-order mark. Any other bytes pass through, to
/// be split into lines and given to a [`Decoder`]. `start` is a copy of the first bytes of `input`.
pub(crate) fn ascii_compatible<R: Read>(input: R, start: &[u8]) -> impl Read + use<R> {
    let utf16 = unicode_encoding(start).filter(|encoding| *encoding != UTF_8);
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(utf16).utf8_passthru(true).strip_bom(true).build(input)
}

/// Decodes a file piece by piece. A piece that is valid UTF-8 is read as that, because files that
/// were joined together may have an encoding for each part.
#[derive(Default)]
pub(crate) struct Decoder {
    /// Made for the first piece that is not UTF-8, however late in the file that comes.
    detector: Option<Box<EncodingDetector>>,
    sampled: usize,
    guess: Option<&'static Encoding>,
}

impl Decoder {
    /// Returns the text, and the legacy encoding that it was read in if it is not UTF-8.
    pub fn decode<'a>(&mut self, piece: &'a [u8]) -> (Cow<'a, str>, Option<&'static Encoding>) {
        if let Ok(text) = str::from_utf8(piece) {
            return (text.into(), None);
        }
        let encoding = self.detect(piece);
        (encoding.decode_without_bom_handling(piece).0, Some(encoding))
    }

    fn detect(&mut self, piece: &[u8]) -> &'static Encoding {
        if let Some(guess) = self.guess.filter(|_| self.sampled == SAMPLE_BYTES) {
            return guess;
        }
        let new = || Box::new(EncodingDetector::new(Iso2022JpDetection::Deny));
        let detector = self.detector.get_or_insert_with(new);
        // No legacy encoding uses a byte below `0` inside a character, so words can be cut there.
        let words = piece.split_inclusive(|byte| *byte < b'0');
        for word in words.filter(|word| str::from_utf8(word).is_err()) {
            let sample = &word[..word.len().min(SAMPLE_BYTES - self.sampled)];
            detector.feed(sample, false);
            self.sampled += sample.len();
            if self.sampled == SAMPLE_BYTES {
                break;
            }
        }
        self.guess.insert(detector.guess(Some(WESTERN_DOMAIN), Utf8Detection::Deny))
    }
}

/// The end of a warning about text whose encoding was detected.
pub(crate) fn was_read_as(encoding: &'static Encoding) -> String {
    let name = encoding.name().replace("windows", "Windows");
    format!("was read as {name}: if its letters come out wrong, save the file as UTF-8")
}

/// The encoding that a byte-order mark names, or UTF-16 without one. `chardetng` does not detect
/// UTF-16, so it is recognised here by the zero byte that it puts beside each ASCII character.
fn unicode_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = &bytes[..bytes.len().min(1024)];
    let zeros = |offset: usize| start.iter().skip(offset).step_by(2).filter(|&&b| b == 0).count();
    let mostly_at = |offset: usize| zeros(offset) > (start.len() / 8).max(8 * zeros(1 - offset));
    Encoding::for_bom(start).map(|(encoding, _)| encoding).or_else(|| match start {
        _ if !start.contains(&0) => None,
        [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        // A table's title may be in another script, above rows that are mostly ASCII.
        _ if mostly_at(1) => Some(UTF_16LE),
        _ if mostly_at(0) => Some(UTF_16BE),
        _ => None,
    })
}
