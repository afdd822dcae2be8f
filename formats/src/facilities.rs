//! Tables of hospitals and other facilities.

use std::collections::HashMap;
use std::io::Read;

use hailer_core::fitness::fold_name;
use hailer_core::{Point, SubscriberId};

use crate::Error;
use crate::roster::cells;
use crate::table::{Column, Field, Layout, Locator, Options, Rejected, Row, Table, fold};

/// The most rows in a file.
pub const MOST: usize = 10_000;

// A map's `OBJECTID` is left out, since it is only a row number and changes with each export.
const ID: Field = Field::new("id", "facilityid hospitalid");
const NAME: Field = Field::new("name", "facilityname hospitalname").or("facility hospital");
const CAPABILITIES: Field = Field::new("capabilities", "capability");
const ACCEPTING: Field = Field::new("accepting", "");
/// Columns of yes and no that each stand for a capability.
const FLAGS: [Field; 7] = [
    Field::new("acute_care", ""),
    Field::new("trauma", ""),
    Field::new("stroke", ""),
    Field::new("stemi", ""),
    Field::new("burn", ""),
    Field::new("pediatric", ""),
    Field::new("obstetric", ""),
];

/// What one row says about a facility. `None` is what it leaves out.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The line of the file that it came from.
    pub line: u64,
    /// As given, or else made from the name: `st-francis-hospital`.
    pub id: SubscriberId,
    /// Its name.
    pub name: Option<String>,
    /// Where it is.
    pub at: Point,
    /// The folded names of what it can treat.
    pub capabilities: Option<Vec<String>>,
    /// Whether it takes patients.
    pub accepting: Option<bool>,
}

/// A file, as it was read.
#[derive(Debug)]
#[non_exhaustive]
pub struct File {
    /// The good rows. Of rows with the same id, the first counts.
    pub entries: Vec<Entry>,
    /// The other rows.
    pub rejected: Vec<Rejected>,
    /// What may not be as it was meant.
    pub warnings: Vec<String>,
    /// How the columns were read.
    pub layout: Layout,
}

struct Columns {
    id: Option<Column>,
    name: Option<Column>,
    at: Locator,
    capabilities: Option<Column>,
    accepting: Option<Column>,
    flags: Vec<(&'static str, Column)>,
}

/// Reads a table with a place for each facility, and its name or id.
pub fn read(input: impl Read + Send, options: &Options) -> Result<File, Error> {
    let own = [ID, NAME, CAPABILITIES, ACCEPTING, Field::LAT, Field::LON, Field::POINT];
    let mut table = Table::open(input, &[own, FLAGS].concat(), options)?;
    let columns = Columns::find(&mut table)?;
    let (mut entries, mut rejected, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
    while let Some(row) = table.next_row()? {
        if entries.len() + rejected.len() == MOST {
            return Err(Error::new(format!("a file holds at most {MOST} facilities")));
        }
        let entry = row.and_then(|row| {
            let entry = columns.entry(row).map_err(|reason| row.reject(reason))?;
            match *lines.entry(entry.id.clone()).or_insert((entries.len(), row.line())) {
                (index, _) if index == entries.len() => Ok(entry),
                (_, first) => Err(row.reject(format!(
                    "duplicate id {:?}: line {first} has it already",
                    entry.id.as_str()
                ))),
            }
        });
        match entry {
            Ok(entry) => entries.push(entry),
            Err(row) => rejected.push(row),
        }
    }
    Ok(File { entries, rejected, warnings: table.warnings(), layout: table.layout() })
}

impl Columns {
    fn find(table: &mut Table) -> Result<Self, Error> {
        let id = table.column(&ID)?;
        let name = if id.is_some() { table.column(&NAME)? } else { Some(table.require(&NAME)?) };
        let at = table.locator()?.ok_or_else(|| table.missing(&Field::LAT))?;
        let (capabilities, accepting) = (table.column(&CAPABILITIES)?, table.column(&ACCEPTING)?);
        let mut flags = Vec::new();
        for flag in &FLAGS {
            flags.extend(table.column(flag)?.map(|column| (flag.name, column)));
        }
        Ok(Self { id, name, at, capabilities, accepting, flags })
    }

    fn entry(&self, row: Row) -> Result<Entry, String> {
        let name = cells::read(row, self.name, NAME.name, cells::text)?;
        let id = self.id.and_then(|column| row.id(column)).map(str::to_owned);
        let id =
            id.or_else(|| name.as_deref().map(id_from)).ok_or("it has neither an id nor a name")?;
        let listed = cells::read(row, self.capabilities, CAPABILITIES.name, cells::list)?;
        let mut capabilities = Vec::from_iter(listed.iter().flatten().map(|name| fold_name(name)));
        for &(flag, column) in &self.flags {
            if cells::read(row, Some(column), flag, cells::yes_or_no)? == Some(true) {
                capabilities.push(flag.replace('_', "-"));
            }
        }
        Ok(Entry {
            line: row.line(),
            id: id.parse().map_err(|cause| format!("id: {cause}"))?,
            name,
            at: row.point(self.at)?.ok_or("it has no place")?,
            capabilities: (self.capabilities.is_some() || !self.flags.is_empty())
                .then_some(capabilities),
            accepting: cells::read(row, self.accepting, ACCEPTING.name, cells::yes_or_no)?,
        })
    }
}

fn id_from(name: &str) -> String {
    let words =
        name.split(|c: char| c.is_whitespace() || matches!(c, '/' | '-' | '–' | '—')).map(fold);
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("-")
}
