//! Tables as people save them: CSV and other delimited text (streamed), xlsx, and GeoJSON features.
//!
//! ```
//! use hailer_formats::table::{Field, Options, Table};
//!
//! const STATION: Field = Field::new("station", "stationid stn");
//! let file = "Fire stations\n\nStation ID;Latitude;LNG\n007;47,6;-122,3\n";
//! let fields = [STATION, Field::LAT, Field::LON, Field::POINT];
//! let mut table = Table::open(file.as_bytes(), &fields, &Options::default())?;
//! let (station, place) = (table.require(&STATION)?, table.locator()?);
//!
//! let row = table.next_row()?.expect("a row").expect("a sound one");
//! assert_eq!((row.line(), row.id(station)), (4, Some("007")));
//! assert_eq!(row.point(place).unwrap().unwrap().lat(), 47.6);
//! # Ok::<(), hailer_formats::Error>(())
//! ```

mod allowance;
pub(crate) mod cell;
mod columns;
mod coordinate;
mod delimited;
mod features;
mod field;
mod header;
mod lines;
mod package;
mod record;
mod row;
#[cfg(test)]
mod tests;
mod workbook;

use std::collections::VecDeque;
use std::io::{Cursor, Read};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::columns::ColumnUse;
use self::delimited::Delimited;
pub(crate) use self::field::fold;
pub use self::field::{Field, Options};
use self::header::{ColumnMatcher, Headers};
use self::lines::Lines;
use self::record::Record;
pub use self::row::{Column, Locator, Rejected, Row};
use crate::{Error, text};
pub use cell::guard;

/// The most rows that a table may have.
pub const MAX_ROWS: u64 = 20_000_000;
/// Workbooks and GeoJSON are not streamed, so their size is limited.
const MAX_WHOLE_BYTES: usize = 256 << 20;

/// How a file was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Layout {
    /// The kind of file, with its separator or sheet.
    pub format: String,
    /// The line of the header, if there is one. Lines above it are not read.
    pub header_line: Option<u64>,
    /// The columns that were used.
    pub columns: Vec<ColumnUse>,
    /// The headers of those that were not.
    pub ignored: Vec<String>,
}

/// A table being read. Ask for its columns, then take its rows.
pub struct Table<'a> {
    /// Rows that are already in memory. They come before those of `stream`.
    ahead: VecDeque<Record>,
    stream: Option<Delimited<'a>>,
    record: Record,
    rows: u64,
    matcher: ColumnMatcher,
    headers: Headers,
    /// The row that they came from, if any.
    header_row: Record,
    width: usize,
    has_geometry: bool,
    layout: Layout,
    warnings: Vec<String>,
    unread_sheets: bool,
}

impl<'a> Table<'a> {
    /// Tells the kind of file from its content, and finds the row that names the most of `fields`.
    pub fn open(
        mut input: impl Read + Send + 'a,
        fields: &[Field],
        options: &Options,
    ) -> Result<Self, Error> {
        let mut table = Self {
            ahead: VecDeque::new(),
            stream: None,
            record: Record::default(),
            rows: 0,
            matcher: ColumnMatcher::new(fields, options)?,
            headers: Headers::default(),
            header_row: Record::default(),
            width: 0,
            has_geometry: false,
            layout: Layout::default(),
            warnings: Vec::new(),
            unread_sheets: false,
        };
        let mut start = Vec::new();
        input.by_ref().take(1024).read_to_end(&mut start).map_err(unreadable)?;
        let input = Cursor::new(start.clone()).chain(input);
        if let Some(kind) = unsupported(&start) {
            return Err(Error::new(format!("this is {kind}: save it as CSV or xlsx")));
        } else if start.starts_with(b"PK\x03\x04") {
            table.open_workbook(&read_whole(input)?, options)?;
        } else if features::looks_like_json(&start) {
            let (names, rows) = features::read(&read_whole(input)?, &mut table.warnings)?;
            (table.width, table.has_geometry) = (names.len(), true);
            (table.headers, table.ahead) = (Headers::new(names.into_iter().enumerate()), rows);
            table.layout.format = "GeoJSON".into();
        } else {
            table.open_delimited(Lines::new(input, &start))?;
        }
        Ok(table)
    }

    fn open_workbook(&mut self, bytes: &[u8], options: &Options) -> Result<(), Error> {
        let sheet = workbook::read(bytes, &self.matcher, options.sheet.as_deref())?;
        if !sheet.other_matches.is_empty() {
            self.unread_sheets = true;
            self.warnings.push(format!(
                "only the sheet {} was read, not {}: choose another with --sheet",
                sheet.name,
                sheet.other_matches.join(", ")
            ));
        }
        self.layout.format = format!("xlsx, sheet {}", sheet.name);
        self.ahead = sheet.records;
        self.take_header()?;
        self.width = self.ahead.iter().map(Record::len).fold(self.width, usize::max);
        Ok(())
    }

    fn open_delimited(&mut self, lines: Lines<'a>) -> Result<(), Error> {
        let mut stream = Delimited::open(lines, &self.matcher)?;
        while self.ahead.len() < header::SAMPLE_ROWS && stream.read(&mut self.record)? {
            self.ahead.extend((!self.record.is_blank()).then(|| self.record.clone()));
        }
        self.layout.format = format!("text separated by {:?}", char::from(stream.separator));
        self.stream = Some(stream);
        self.take_header()
    }

    fn take_header(&mut self) -> Result<(), Error> {
        let sample = self.ahead.make_contiguous();
        let sample = &sample[..sample.len().min(header::SAMPLE_ROWS)];
        if sample.is_empty() {
            return Err(Error::new("the file is empty"));
        }
        let Some(found) = self.matcher.find_header(sample) else {
            self.width = delimited::usual_width(sample).0;
            return Ok(());
        };
        let header = &sample[found.index];
        if let Some(defect) = &header.defect {
            return Err(Error::too_large(format!(
                "in the header on line {}, {defect}",
                header.line
            )));
        }
        self.headers = Headers::new(header.filled().map(|(column, name)| (column, name.into())));
        self.header_row = header.clone();
        self.width = header.len();
        self.layout.header_line = Some(header.line);
        self.ahead.drain(..=found.index);
        Ok(())
    }

    /// The next row, or why it cannot be one. Empty rows, comments and repeats of the header are
    /// passed over. The outer error ends the reading.
    pub fn next_row(&mut self) -> Result<Option<Result<Row<'_>, Rejected>>, Error> {
        loop {
            if let Some(record) = self.ahead.pop_front() {
                self.record = record;
            } else if !self.stream.as_mut().map_or(Ok(false), |s| s.read(&mut self.record))? {
                return Ok(None);
            }
            if !self.should_skip() {
                break;
            }
        }
        self.rows += 1;
        if self.rows > MAX_ROWS {
            return Err(Error::too_large("the file has more than 20,000,000 rows"));
        }
        let row = Row(&self.record);
        Ok(Some(self.defect().map_or(Ok(row), |defect| Err(row.reject(defect)))))
    }

    fn should_skip(&self) -> bool {
        let record = &self.record;
        let is_remark = || record.text.starts_with('#') || record.text.starts_with("```");
        // In a file of one column, a row that equals the header may be a real id, so it is not
        // skipped.
        let is_header =
            || self.header_row.len() > 1 && record.filled().eq(self.header_row.filled());
        !self.has_geometry
            && (record.is_blank() || (self.lacks_separator() && is_remark()) || is_header())
    }

    /// Whether this is a line with no separator, in a file whose rows have them.
    fn lacks_separator(&self) -> bool {
        self.stream.is_some() && self.width > 1 && self.record.len() == 1
    }

    fn defect(&self) -> Option<String> {
        let (record, width) = (&self.record, self.width);
        // One empty cell more is a separator at the end of the line.
        let overflows = record.len() > width + 1 || !cell::trim(record.raw(width)).is_empty();
        if record.defect.is_some() {
            record.defect.clone()
        } else if overflows {
            Some(format!(
                "there are {} cells for {width} columns: put quotes around any cell that holds \
                 the separator",
                record.len()
            ))
        } else if self.lacks_separator() {
            Some(format!("there is 1 cell for {width} columns"))
        } else if !self.has_geometry
            && record.filled().next().is_some_and(|(_, text)| cell::is_total(text))
        {
            Some("this looks like a row of totals (if it is not, write it as 'Total)".into())
        } else {
            None
        }
    }

    /// Whether a workbook has another sheet that looks as much like the table as the one read.
    pub fn has_unread_sheets(&self) -> bool {
        self.unread_sheets
    }

    /// What the user should know about the rows read so far.
    pub fn warnings(&self) -> Vec<String> {
        let legacy = self.stream.iter().flat_map(|stream| &stream.lines.legacy_encodings);
        let legacy = legacy.map(|(encoding, line)| {
            format!("text that is not UTF-8, first on line {line}, {}", text::was_read_as(encoding))
        });
        self.warnings.iter().cloned().chain(legacy).collect()
    }
}

/// Kinds of file that people mistake for tables, known by their first bytes.
fn unsupported(start: &[u8]) -> Option<&'static str> {
    match start {
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Some("an old (.xls) or password-protected workbook"),
        [0x1f, 0x8b, ..] => Some("compressed with gzip"),
        [b'%', b'P', b'D', b'F', ..] => Some("a PDF"),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32 text"),
        _ => None,
    }
}

fn read_whole(input: impl Read) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    input.take(MAX_WHOLE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > MAX_WHOLE_BYTES {
        return Err(Error::too_large("a workbook or GeoJSON file may have 256 MiB at most"));
    }
    Ok(bytes)
}

fn unreadable(error: std::io::Error) -> Error {
    Error::new(format!("the file could not be read to its end: {error}"))
}
