//! GeoJSON features as rows, with their properties as columns.

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde_json::Value;

use super::allowance::Allowance;
use super::record::{MAX_COLUMNS, Record};
use crate::{Error, geojson, text};

/// The header under which a feature's own `id` appears. It reads as `id`, but a property of that
/// very name comes first.
const FEATURE_ID: &str = "id (of the feature)";

/// Whether a file with these first bytes is JSON. One character is not enough to tell, since a
/// table's first cell may be `{GUID}` or `[ID]`.
pub(super) fn looks_like_json(start: &[u8]) -> bool {
    let start = text::decode(start);
    let mut marks = start.chars().filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), Some('"' | '}')) | (Some('['), Some('{')))
}

/// The headers and rows.
pub(super) fn read(
    bytes: &[u8],
    warnings: &mut Vec<String>,
) -> Result<(Vec<String>, VecDeque<Record>), Error> {
    let text = text::decode_and_warn(bytes, warnings);
    let (mut headers, mut columns) = (Vec::new(), HashMap::new());
    let (mut records, mut memory) = (VecDeque::new(), Allowance::for_features(bytes.len()));
    for (feature, number) in geojson::features(&text)?.zip(1..) {
        let id = feature.id.map(|id| (FEATURE_ID.to_owned(), Value::String(id)));
        let mut cells = BTreeMap::new();
        for (name, value) in id.into_iter().chain(feature.properties) {
            let column = *columns.entry(name).or_insert_with_key(|name: &String| {
                headers.push(name.clone());
                headers.len() - 1
            });
            if column == MAX_COLUMNS {
                return Err(Error::too_large(format!(
                    "at feature {number}, the file has over 16,384 different names of properties"
                )));
            }
            cells.insert(column, value);
        }

        let mut record = Record::default();
        record.reset(feature.line);
        // A file that is all on one line is common, so the line alone may say nothing.
        record.feature = Some(number);
        for (column, value) in cells {
            record.skip_to(column);
            match value {
                Value::Null => record.push(""),
                Value::String(text) => record.push(&text),
                other => record.push(&other.to_string()),
            }
        }
        match feature.shapes {
            Ok(shapes) => record.shapes = shapes,
            Err(error) => record.defect = Some(error.to_string()),
        }
        warnings.extend(feature.warnings.iter().map(|text| format!("feature {number}: {text}")));
        let warned: usize = feature.warnings.iter().map(|text| text.len() + 64).sum();
        memory.spend(record.size() + warned, || format!("feature {number}"))?;
        records.push_back(record);
    }
    crate::error::limit_warnings(warnings);
    Ok((headers, records))
}
