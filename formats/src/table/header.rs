//! Finding the header among a file's first rows, and each field's column in it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::field::{Field, Options, fold, forms};
use super::record::Record;
use crate::Error;

/// How many rows are searched for the header.
pub(super) const SAMPLE_ROWS: usize = 60;
/// A longer cell is a sentence, not a column's name.
const MAX_HEADER_BYTES: usize = 256;

/// Matches headers to a reader's fields, taking the user's `--column` choices into account.
pub(super) struct ColumnMatcher {
    /// The header or position that the user chose, by field name.
    chosen: BTreeMap<&'static str, String>,
    /// Every recognised header, folded, with the field that it names.
    known: HashMap<String, &'static str>,
}

pub(super) struct HeaderMatch {
    pub index: usize,
    /// How many fields the row names.
    pub score: usize,
}

impl ColumnMatcher {
    pub fn new(fields: &[Field], options: &Options) -> Result<Self, Error> {
        let mut known = HashMap::new();
        for field in fields.iter().filter(|field| !field.is_extra) {
            known.extend(field.headers().map(|(header, _)| (header.into_owned(), field.name)));
        }
        let mut chosen = BTreeMap::new();
        for (name, header) in &options.columns {
            let ranked = fields.iter().filter_map(|field| Some((field.rank(name)?, field.name)));
            let Some((_, field)) = ranked.min() else {
                let names: Vec<_> = fields.iter().map(|field| field.name).collect();
                let names = names.join(", ");
                return Err(Error::new(format!("--column {name}: the fields are {names}")));
            };
            if chosen.insert(field, header.clone()).is_some() {
                return Err(Error::new(format!("--column names {field} twice")));
            }
            if !header.is_empty() && position(header).is_none() {
                known.insert(fold(header), field);
            }
        }
        known.remove("");
        Ok(Self { chosen, known })
    }

    pub fn is_chosen(&self, field: &Field) -> bool {
        self.chosen.contains_key(field.name)
    }

    /// The first of the rows that name the most fields.
    pub fn find_header(&self, records: &[Record]) -> Option<HeaderMatch> {
        let (index, score) = (records.iter().map(|record| self.score(record)).enumerate())
            .min_by_key(|&(_, score)| std::cmp::Reverse(score))?;
        // When columns are chosen by position the file may have no header, so one matching word is
        // not enough: `ID` is also Idaho.
        let by_position = self.chosen.values().any(|header| position(header).is_some());
        let alone = index == 0 && records[0].len() == 1;
        (score > usize::from(by_position && !alone)).then_some(HeaderMatch { index, score })
    }

    fn score(&self, record: &Record) -> usize {
        if has_decimals(record) {
            return 0;
        }
        let headers = record.cells().filter(|cell| (1..MAX_HEADER_BYTES).contains(&cell.len()));
        let fields = headers.filter_map(|h| forms(h).iter().find_map(|form| self.known.get(form)));
        fields.collect::<BTreeSet<_>>().len()
    }

    /// The column of `field`, counted from 0, and its [rank](Field::rank). Unless the user chose it,
    /// it is not one of `taken`.
    pub fn find_column(
        &self,
        field: &Field,
        headers: &[String],
        width: usize,
        mut taken: Vec<usize>,
    ) -> Result<Option<(usize, usize)>, Error> {
        if let Some(choice) = self.chosen.get(field.name) {
            return Ok(chosen_column(field.name, choice, headers, width)?.map(|index| (index, 0)));
        }
        // A column that the user gave to another field is not available. The id's column is the
        // exception, since an id may also be an email address.
        for (&other, choice) in self.chosen.iter().filter(|(other, _)| **other != "id") {
            taken.extend(chosen_column(other, choice, headers, width)?);
        }
        let may_fit = |header: &str| match field.is_extra {
            true => header.len() < MAX_HEADER_BYTES,
            false => self.is_known_header(header),
        };
        let mut ranked: Vec<_> = (headers.iter().enumerate())
            .filter(|(index, header)| !taken.contains(index) && may_fit(header))
            .filter_map(|(index, header)| Some((field.rank(header)?, index)))
            .collect();
        ranked.sort_unstable();
        match ranked[..] {
            [(best, a), (next, b), ..] if best == next => Err(ambiguous(field.name, headers, a, b)),
            _ => Ok(ranked.first().map(|&(rank, index)| (index, rank))),
        }
    }

    fn is_known_header(&self, header: &str) -> bool {
        header.len() < MAX_HEADER_BYTES && forms(header).iter().any(|f| self.known.contains_key(f))
    }
}

fn chosen_column(
    field: &str,
    choice: &str,
    headers: &[String],
    width: usize,
) -> Result<Option<usize>, Error> {
    if choice.is_empty() {
        return Ok(None);
    }
    let matching = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..headers.len()).filter(|&index| test(&headers[index])).collect()
    };
    let mut found = matching(&|header| header == choice);
    let folded = fold(choice);
    if found.is_empty() && !folded.is_empty() && position(choice).is_none() {
        found = matching(&|header| forms(header).contains(&folded));
    }
    let cause = match (&found[..], position(choice)) {
        (&[index], _) => return Ok(Some(index)),
        (&[a, b, ..], _) => return Err(ambiguous(field, headers, a, b)),
        (_, Some(position)) if (1..=width).contains(&position) => return Ok(Some(position - 1)),
        (_, Some(_)) => format!("the columns are numbered from 1 to {width}"),
        (_, None) => format!("there is no such column; {}", list(headers)),
    };
    Err(Error::new(format!("--column {field}={choice}: {cause}")))
}

fn ambiguous(field: &str, headers: &[String], a: usize, b: usize) -> Error {
    Error::new(format!(
        "columns {} ({}) and {} ({}) could both be {field}: choose with --column {field}={0} \
         or --column {field}={2}",
        a + 1,
        headers[a],
        b + 1,
        headers[b],
    ))
}

/// Says what columns there are, for an error message.
pub(super) fn list(headers: &[String]) -> String {
    let named = headers.iter().filter(|header| !header.is_empty()).take(40);
    let names: Vec<String> = named.map(|header| header.chars().take(40).collect()).collect();
    if names.is_empty() {
        "no header was recognised, so name each column by its header or position, such as \
         --column lat=7"
            .into()
    } else {
        format!("the file has {}", names.join(", "))
    }
}

fn position(choice: &str) -> Option<usize> {
    choice.parse().ok()
}

/// Whether a row has a decimal number in it, which shows that it is data and not a header.
fn has_decimals(record: &Record) -> bool {
    record.cells().any(|c| c.contains(['.', ',']) && c.replace(',', ".").parse::<f64>().is_ok())
}
