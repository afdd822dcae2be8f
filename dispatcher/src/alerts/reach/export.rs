//! A whole list as a spreadsheet or a map layer, a page at a time.

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use hailer_formats::table::guard;
use serde_json::{Map, Value, json};

use super::list::{List, Listed};
use crate::alerts::Alerts;
use crate::platform::problem::{Problem, Result};

const PAGE: usize = 2000;
const COLUMNS: [&str; 15] = [
    "id",
    "name",
    "address",
    "needs",
    "why",
    "cause",
    "tier",
    "block",
    "contact",
    "language",
    "postal_code",
    "home_lat",
    "home_lon",
    "placed",
    "other_details",
];

#[derive(Clone, Copy)]
pub(super) enum Export {
    Csv,
    GeoJson,
}

pub(super) fn stream(
    alerts: Alerts,
    list: List,
    export: Export,
) -> impl Stream<Item = Result<Bytes>> {
    // Without the byte order mark, Excel misreads names that are not ASCII.
    let (opening, closing) = match export {
        Export::Csv => (format!("\u{feff}{}\n", COLUMNS.join(",")), ""),
        Export::GeoJson => (r#"{"type":"FeatureCollection","features":["#.into(), "\n]}\n"),
    };
    let pages = stream::try_unfold((alerts, list, None), move |(alerts, list, after)| async move {
        let lines = list.page(&alerts, after, PAGE).await?;
        let Some(last) = lines.last().map(|line| line.place_in_list) else { return Ok(None) };
        let text = match export {
            Export::Csv => as_csv(&lines).map_err(Problem::internal)?,
            Export::GeoJson => {
                let features = Vec::from_iter(lines.iter().map(|line| feature(line).to_string()));
                format!("{}\n{}", if after.is_some() { "," } else { "" }, features.join(",\n"))
                    .into()
            }
        };
        Ok(Some((Bytes::from(text), (alerts, list, Some(last)))))
    });
    stream::iter([Ok(opening.into())]).chain(pages).chain(stream::iter([Ok(closing.into())]))
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// In the order of [`COLUMNS`].
fn cells(line: &Listed) -> [Value; COLUMNS.len()] {
    let listed = |fields: &Map<String, Value>| {
        let fields = fields.iter().map(|(name, value)| format!("{name}: {}", text(value)));
        Value::from(fields.collect::<Vec<_>>().join("; "))
    };
    let mut details = line.details.clone();
    let [name, address, needs] =
        ["name", "address", "needs"].map(|field| details.remove(field).into());
    [
        json!(line.id),
        name,
        address,
        needs,
        json!(line.why),
        json!(line.cause),
        json!(line.tier),
        json!(line.block),
        listed(&line.contact),
        json!(line.language),
        json!(line.postal_code),
        json!(line.home.map(|home| home.lat())),
        json!(line.home.map(|home| home.lon())),
        json!(line.placed),
        listed(&details),
    ]
}

fn as_csv(lines: &[Listed]) -> std::io::Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    for line in lines {
        csv.write_record(cells(line).map(|cell| match cell {
            Value::String(words) if !words.is_empty() => guard(&words).into_owned(),
            other => text(&other),
        }))?;
    }
    csv.into_inner().map_err(|error| error.into_error())
}

/// Its properties are flat, since that is what a GIS shows in its table.
fn feature(line: &Listed) -> Value {
    let geometry =
        line.home.map(|home| json!({"type": "Point", "coordinates": [home.lon(), home.lat()]}));
    let properties = Map::from_iter(COLUMNS.map(String::from).into_iter().zip(cells(line)));
    json!({"type": "Feature", "geometry": geometry, "properties": properties})
}
