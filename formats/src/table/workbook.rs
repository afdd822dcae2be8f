//! Excel workbooks.

use std::collections::VecDeque;
use std::fmt::Display;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};

use super::allowance::Allowance;
use super::header::{ColumnMatcher, MAX_HEADER_BYTES, SAMPLE_ROWS};
use super::package::Package;
use super::record::{MAX_COLUMNS, Record};
use crate::Error;
use crate::error::excerpt;

/// Folding a possible header that is not ASCII takes as long as keeping this many times its bytes.
const FOLDING_COST: usize = 16;

type Workbook<'a> = Xlsx<Package<'a>>;

pub(super) struct Sheet {
    pub name: String,
    pub records: VecDeque<Record>,
    /// Other sheets whose headers fit as well as this one's.
    pub other_matches: Vec<String>,
}

/// Reads the sheet that was `chosen`, or else the first whose header fits best.
pub(super) fn read(
    bytes: &[u8],
    matcher: &ColumnMatcher,
    chosen: Option<&str>,
) -> Result<Sheet, Error> {
    let memory = &mut Allowance::for_workbook(bytes.len());
    let mut workbook = Xlsx::new(Package::check(bytes, memory)?).map_err(damaged)?;
    let sheets = workbook.sheets_metadata().to_vec();
    let mut scores = Vec::new();
    for sheet in sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).take(256) {
        let visible = sheet.visible == SheetVisible::Visible;
        if chosen.map_or(visible, |name| name.to_lowercase() == sheet.name.to_lowercase()) {
            let sample = rows(&mut workbook, &sheet.name, SAMPLE_ROWS, memory)?;
            let score = matcher.find_header(&sample).map(|found| found.score);
            scores.push((sheet.name.clone(), (score, !sample.is_empty())));
        }
    }
    let best = scores.iter().map(|(_, score)| *score).max();
    let mut fitting = scores.into_iter().filter(|(_, score)| Some(*score) == best).map(|(n, _)| n);
    let Some(name) = fitting.next() else {
        let names: Vec<_> = sheets.iter().map(|sheet| sheet.name.as_str()).collect();
        let names = names.join(", ");
        return Err(Error::new(format!("choose a sheet with --sheet; the workbook has {names}")));
    };
    let records = rows(&mut workbook, &name, usize::MAX, memory)?.into();
    Ok(Sheet { name, records, other_matches: fitting.collect() })
}

/// The first `most` rows that are not empty. They are read cell by cell, because a full grid for a
/// sheet with one value in its far corner would fill the memory.
fn rows(
    workbook: &mut Workbook,
    sheet: &str,
    most: usize,
    memory: &mut Allowance,
) -> Result<Vec<Record>, Error> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut records, mut record) = (Vec::new(), Record::default());
    while records.len() < most
        && let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)?
    {
        let text = display(cell.get_value(), cells.styles().get(style));
        if text.is_empty() {
            continue;
        }
        let (row, column) = cell.get_position();
        let (line, column) = (u64::from(row) + 1, column as usize);
        // One long shared string may fill any number of cells.
        let is_folded = most == SAMPLE_ROWS && text.len() < MAX_HEADER_BYTES && !text.is_ascii();
        let mut size = size_of::<u64>() + text.len() * if is_folded { FOLDING_COST } else { 1 };
        if line != record.line {
            size += size_of::<Record>();
            records.extend((!record.is_blank()).then(|| record.clone()));
            record.reset(line);
        }
        if !(record.len()..MAX_COLUMNS).contains(&column) {
            return Err(damaged(format!("the cells of row {line} are out of order")));
        }
        memory.spend(size, || format!("row {line} of the sheet {}", excerpt(sheet, 40)))?;
        record.skip_to(column);
        record.push(&text);
    }
    records.extend((!record.is_blank()).then_some(record));
    Ok(records)
}

fn display(value: &DataRef, style: Option<&Style>) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Int(number) => pad(number.to_string(), style),
        DataRef::Float(number) => pad(number.to_string(), style),
        DataRef::Bool(value) => value.to_string(),
        DataRef::Error(error) => error.to_string(),
        // The bounds are the years 1900 and 9999.
        DataRef::DateTime(time) if (0.0..2_958_466.0).contains(&time.as_f64()) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
        }
        DataRef::DateTime(time) => time.as_f64().to_string(),
    }
}

/// With the format `00000`, the sheet shows 123 as `00123`, and that is the id that people know.
fn pad(number: String, style: Option<&Style>) -> String {
    let format = style.and_then(|style| style.number_format.as_ref());
    match format.map(|format| format.format_code.as_str()) {
        Some(zeros)
            if zeros.len() <= 64
                && zeros.bytes().all(|b| b == b'0')
                && number.bytes().all(|b| b.is_ascii_digit()) =>
        {
            format!("{number:0>width$}", width = zeros.len())
        }
        _ => number,
    }
}

pub(super) fn damaged(cause: impl Display) -> Error {
    Error::new(format!(
        "this is not a readable xlsx workbook ({cause}): unzip it, or save it as xlsx or CSV"
    ))
}
