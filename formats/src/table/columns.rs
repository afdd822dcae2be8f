//! Looking up a table's columns. Each one found is recorded in the table's layout, which tells the
//! user how the file was read.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::row::PointSource;
use super::{Column, Field, Layout, Locator, Row, Table, coordinate, header};
use crate::Error;

/// One column, and what it was read as.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct ColumnUse {
    /// What it was read as.
    pub field: String,
    /// Its header; empty when the file has none.
    pub header: String,
    /// Its position, counted from 1. A feature's geometry has none.
    pub position: Option<usize>,
}

impl Table<'_> {
    /// The column of `field`, if there is one. It is an error when two fit equally.
    pub fn column(&mut self, field: &Field) -> Result<Option<Column>, Error> {
        Ok(self.find(field)?.map(|(index, _)| self.assign(field, index)))
    }

    /// As [`column`](Self::column), with an error that says how to name a missing one.
    pub fn require(&mut self, field: &Field) -> Result<Column, Error> {
        self.column(field)?.ok_or_else(|| self.missing(field))
    }

    /// The error for a file that cannot do without `field`.
    pub fn missing(&self, field: &Field) -> Error {
        let (name, columns) = (field.name, header::list(&self.headers));
        Error::new(format!("no column is {name}: name it with --column {name}=HEADER; {columns}"))
    }

    /// Where each row's point is: a feature's geometry, the columns [`Field::LAT`] and
    /// [`Field::LON`], or the column [`Field::POINT`]. Open the table with those three.
    pub fn locator(&mut self) -> Result<Option<Locator>, Error> {
        let chosen = [Field::LAT, Field::LON, Field::POINT].map(|f| self.matcher.is_chosen(&f));
        if !chosen.contains(&true) && self.ahead.iter().any(|record| !record.shapes.is_empty()) {
            let (field, header) = (Field::POINT.name.into(), "geometry".into());
            self.layout.columns.push(ColumnUse { field, header, position: None });
            return Ok(Some(Locator(PointSource::Geometry)));
        }
        let point_is_chosen = chosen[2] && self.find(&Field::POINT)?.is_some();
        if !point_is_chosen && let Some(pair) = self.pair(&Field::LAT, &Field::LON)? {
            return Ok(Some(pair));
        }
        // A column called "location" is as likely to hold street addresses.
        let found = self.find(&Field::POINT)?.filter(|&(index, _)| {
            let mut cells = self.sample().filter_map(|row| row.get(Column(index)));
            point_is_chosen || cells.any(|text| coordinate::single(text).is_ok())
        });
        Ok(found.map(|(index, _)| Locator(PointSource::Single(self.assign(&Field::POINT, index)))))
    }

    /// The point in the columns of `lat` and `lon`. It is an error to have only one of them.
    pub fn pair(&mut self, lat: &Field, lon: &Field) -> Result<Option<Locator>, Error> {
        match (self.find(lat)?, self.find(lon)?) {
            (Some((a, _)), Some((b, _))) if a == b => {
                Err(Error::new(format!("{} and {} cannot be one column", lat.name, lon.name)))
            }
            (Some((a, _)), Some((b, _))) => {
                Ok(Some(Locator(PointSource::Pair(self.assign(lat, a), self.assign(lon, b)))))
            }
            (Some((_, ..=1)), None) => Err(self.missing(lon)),
            (None, Some((_, ..=1))) => Err(self.missing(lat)),
            _ => Ok(None),
        }
    }

    /// How the file is being read.
    pub fn layout(&self) -> Layout {
        let used = |index: usize| self.layout.columns.iter().any(|c| c.position == Some(index + 1));
        let ignored =
            self.headers.iter().filter(|&(index, _)| !used(index)).map(|(_, name)| name.into());
        Layout { ignored: ignored.collect(), ..self.layout.clone() }
    }

    /// The column of a field that the reader can do without, unless another field has taken it.
    /// When two fit equally, neither is read and there is a warning.
    pub(crate) fn extra_column(&mut self, field: &Field) -> Result<Option<Column>, Error> {
        if self.is_chosen(field) {
            return self.column(field);
        }
        let taken = self.layout.columns.iter().filter_map(|used| Some(used.position? - 1));
        let found = self.matcher.find_column(field, &self.headers, self.width, taken.collect());
        let found = found.unwrap_or_else(|ambiguous| {
            self.warnings.push(format!("{} was not read, because {ambiguous}", field.name));
            None
        });
        Ok(found.map(|(index, _)| self.assign(field, index)))
    }

    /// Whether `field` has a column. It is not marked as used.
    pub(crate) fn has(&self, field: &Field) -> Result<bool, Error> {
        Ok(self.find(field)?.is_some())
    }

    /// Whether `field` has a column under one of its usual headers, or by the user's choice.
    pub(crate) fn has_usual(&self, field: &Field) -> Result<bool, Error> {
        Ok(self.find(field)?.is_some_and(|(_, rank)| rank <= 1))
    }

    /// Whether the user said which column `field` is.
    pub(crate) fn is_chosen(&self, field: &Field) -> bool {
        self.matcher.is_chosen(field)
    }

    /// The column of `field` if the first rows' values all pass `test`. It is not marked as used.
    pub(crate) fn filled(
        &self,
        field: &Field,
        test: impl Fn(&str) -> bool,
    ) -> Result<Option<Column>, Error> {
        Ok(self.find(field)?.map(|(index, _)| Column(index)).filter(|&column| {
            let mut cells = self.sample().filter_map(|row| row.get(column)).peekable();
            cells.peek().is_some() && cells.all(test)
        }))
    }

    /// A column's header; empty when the file has none.
    pub(crate) fn header(&self, column: Column) -> &str {
        self.headers.name(column.0)
    }

    /// The number of columns of a file with no header.
    pub(crate) fn headerless_width(&self) -> Option<usize> {
        self.headers.is_empty().then_some(self.width)
    }

    /// Reads the column at `index`, counted from 0, as `field`.
    pub(crate) fn assign(&mut self, field: &Field, index: usize) -> Column {
        let header = self.header(Column(index)).into();
        let position = Some(index + 1);
        self.layout.columns.push(ColumnUse { field: field.name.into(), header, position });
        Column(index)
    }

    /// Reads the columns at these indexes as latitude and longitude.
    pub(crate) fn assign_pair(&mut self, lat: usize, lon: usize) -> Locator {
        Locator(PointSource::Pair(self.assign(&Field::LAT, lat), self.assign(&Field::LON, lon)))
    }

    fn sample(&self) -> impl Iterator<Item = Row<'_>> {
        self.ahead.iter().take(header::SAMPLE_ROWS).map(Row)
    }

    fn find(&self, field: &Field) -> Result<Option<(usize, usize)>, Error> {
        self.matcher.find_column(field, &self.headers, self.width, Vec::new())
    }
}
