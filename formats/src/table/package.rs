//! The zip archive that holds a workbook, and the limits that keep its cost in step with its size.

use std::collections::HashMap;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use quick_xml::events::{BytesStart, Event};

use super::allowance::Allowance;
use super::workbook::damaged;
use crate::Error;

/// What starting to unpack a part costs, however short it is.
const BYTES_PER_PART: usize = 4096;
/// About what the reader of workbooks keeps for each style, font, fill or border.
const BYTES_PER_STYLE: usize = 400;
/// The reader of workbooks copies the path of a sheet's part for each sheet that names it.
const MAX_LINK_BYTES: usize = 400;
/// A sheet is read once for its header and once for its rows, and the search for the archive's
/// directory may begin on it.
const MAX_READINGS: u8 = 4;

/// A workbook's bytes. Many sheets can name the same part, so it refuses to give one again and again.
pub(super) struct Package<'a> {
    bytes: Cursor<&'a [u8]>,
    /// By the offset of each part.
    readings: HashMap<u64, u8>,
}

impl<'a> Package<'a> {
    /// Unpacks every part once and keeps nothing, since a few kilobytes can unpack to gigabytes and
    /// the sizes that they declare may be false. The styles are charged to `memory`.
    pub fn check(bytes: &'a [u8], memory: &mut Allowance) -> Result<Self, Error> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let (mut unpacked, mut readings) = (Allowance::to_unpack(bytes.len()), HashMap::new());
        for index in 0..archive.len() {
            let part = archive.by_index(index).map_err(damaged)?;
            let name = String::from_utf8_lossy(part.name_raw()).to_ascii_lowercase();
            let declared = part.size();
            let size = usize::try_from(declared).unwrap_or(usize::MAX);
            unpacked.spend(size.saturating_add(BYTES_PER_PART), || name.clone())?;
            readings.extend(part.data_start().map(|start| (start, 0)));
            let mut part = part.take(declared + 1);
            if name.ends_with("styles.xml") {
                charge_styles(&mut part, memory)?;
            } else if name.ends_with(".rels") {
                check_links(&mut part)?;
            }
            io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
            if part.limit() == 0 {
                return Err(damaged(format!("{name} is longer than it says")));
            }
        }
        Ok(Self { bytes: Cursor::new(bytes), readings })
    }
}

/// The reader of workbooks gives each style its own copy of a number format and a font's name.
fn charge_styles(part: impl Read, memory: &mut Allowance) -> Result<(), Error> {
    let (mut longest_format, mut longest_name) = (0, 0);
    each_tag(part, |tag| {
        let size = match tag.local_name().as_ref() {
            "xf" => BYTES_PER_STYLE + longest_format + longest_name,
            "font" | "fill" | "border" => BYTES_PER_STYLE,
            "numFmt" => {
                longest_format = longest_format.max(tag.len());
                tag.len()
            }
            "name" => {
                longest_name = longest_name.max(tag.len());
                tag.len()
            }
            _ => 0,
        };
        memory.spend(size, || "the workbook's styles".into())
    })
}

fn check_links(part: impl Read) -> Result<(), Error> {
    each_tag(part, |tag| {
        let is_long = tag.len() > MAX_LINK_BYTES;
        let mut attributes = tag.attributes();
        let mut attributes = attributes.with_checks(false).map_while(Result::ok);
        if is_long && attributes.any(|it| it.key.as_ref() == "Type" && it.value.ends_with("sheet"))
        {
            return Err(damaged(format!(
                "the link to a sheet is over {MAX_LINK_BYTES} bytes long"
            )));
        }
        Ok(())
    })
}

fn each_tag(
    part: impl Read,
    mut visit: impl FnMut(&BytesStart) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut reader, mut buffer) =
        (quick_xml::Reader::from_reader(BufReader::new(part)), Vec::new());
    reader.config_mut().check_end_names = false;
    loop {
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(tag) | Event::Empty(tag)) => visit(&tag)?,
            // The reader of workbooks stops at the same fault, if it needs this part at all.
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(_) => {}
        }
        buffer.clear();
    }
}

impl Read for Package<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if let Some(readings) = self.readings.get_mut(&self.bytes.position()) {
            if *readings == MAX_READINGS {
                return Err(io::Error::other("several sheets are the same part"));
            }
            *readings += 1;
        }
        self.bytes.read(into)
    }
}

impl Seek for Package<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}
