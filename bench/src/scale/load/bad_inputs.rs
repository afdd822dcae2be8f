//! Requests that cost far more than their size suggests, or once did. Some are past a limit, and
//! the others are the dearest that were found just within one. None of them stores anything but a
//! subscription.

use std::io::{Cursor, Write};

use anyhow::Result;
use bytes::Bytes;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use reqwest::Method;
use serde_json::{Value, json};

use crate::lab::residents::place;

/// A little under the largest body, to leave room for what goes around a list.
const LARGE_BODY: usize = (16 << 20) - 1024;
const SMALL_BODY: usize = (256 << 10) - 1024;

pub struct BadInput {
    pub name: &'static str,
    pub method: Method,
    pub path: String,
    pub content_type: &'static str,
    pub body: Bytes,
}

/// `subscriber` is the id of one who exists.
pub fn all(subscriber: &str) -> Result<Vec<BadInput>> {
    let subscribe = |name, bytes: usize| BadInput {
        name,
        method: Method::PUT,
        path: format!("/v1/subscribers/{subscriber}/subscriptions"),
        content_type: "application/json",
        body: format!(r#"[{{"where":[["a","in",{}]]}}]"#, small_objects(bytes / 8)).into(),
    };
    let import = |name, kind: &str, body: Vec<u8>| BadInput {
        name,
        method: Method::POST,
        path: format!("/v1/{kind}?dry_run=true"),
        content_type: "application/octet-stream",
        body: body.into(),
    };
    let roster = |name, body| import(name, "roster", body);
    let collection =
        |count| format!(r#"{{"type":"GeometryCollection","geometries":{}}}"#, small_objects(count));
    let positions =
        format!(r#"{{"type":"Polygon","coordinates":[[{}0]]}}"#, "[1,2],".repeat(999_999));
    let attributes =
        format!(r#"{{"lat":0,"lon":0}},"attributes":{{"a":{}}}"#, small_objects(52_000));
    let wide_header = format!("id,{}\n", ["name"; 16_383].join(","));
    let html = ["<div>".repeat(60), "a".repeat(1 << 20), "</div>".repeat(60)].concat();
    Ok(vec![
        subscribe("16 MiB of objects as an `in` list", LARGE_BODY),
        preview("16 MiB of objects as an area", &collection(LARGE_BODY / 8)),
        roster("xlsx with values in its last column", last_column()?),
        roster("CSV of 4 million empty columns", empty_columns()),
        preview("self-crossing ring of 10,000 vertices", &tangle(10_000).to_string()),
        subscribe("256 KiB of objects as an `in` list", SMALL_BODY),
        preview("175,000 objects as an area", &collection(175_000)),
        preview("52,000 objects as attributes", &attributes),
        preview("999,999 positions and a bad one", &positions),
        preview("self-crossing ring of 1,400 vertices", &tangle(1400).to_string()),
        preview("10,000 squares that overlap", &squares(10_000).to_string()),
        cap("CAP of 499,000 elements", &"<x><y>1</y></x>".repeat(249_500)),
        cap("CAP with HTML 60 deep", &format!("<info><description>{html}</description></info>")),
        roster("xlsx that unpacks to 5.6 MB", workbook(&"<c/>".repeat(1_400_000), "")?),
        roster("xlsx that repeats a shared string", shared_string()?),
        roster("CSV of 16,384 named columns", wide_header.repeat(60).into()),
        roster("CSV of quotes left open", format!("id,a\n{}", "a\",\"b\n".repeat(2000)).into()),
        import("GeoJSON of 16,000 different properties", "places", sparse_features()),
    ])
}

fn preview(name: &'static str, area: &str) -> BadInput {
    let alert = r#""hazard":"flooding","headline":"Test","reach":"20 mi""#;
    BadInput {
        name,
        method: Method::POST,
        path: "/v1/alerts/preview".into(),
        content_type: "application/json",
        body: format!(r#"{{{alert},"area":{area}}}"#).into(),
    }
}

fn cap(name: &'static str, content: &str) -> BadInput {
    let body = format!(
        "<alert><identifier>a</identifier><sender>bench.example</sender>\
         <sent>2027-04-12T04:00:00-07:00</sent><status>Actual</status><msgType>Alert</msgType>\
         <scope>Public</scope>{content}</alert>"
    );
    BadInput { content_type: "application/cap+xml", body: body.into(), ..preview(name, "") }
}

fn small_objects(count: usize) -> String {
    format!(r#"[{}{{"a":1}}]"#, r#"{"a":1},"#.repeat(count - 1))
}

fn position(east_m: f64, north_m: f64) -> [f64; 2] {
    let point = place(east_m, north_m);
    [point.lon(), point.lat()].map(|degrees| (degrees * 1e4).round() / 1e4)
}

/// A ring whose vertices are anywhere in a square of 100 km around the residents' centre.
fn tangle(vertices: usize) -> Value {
    let mut random = StdRng::seed_from_u64(1);
    let mut metres = || random.random_range(-50e3..50e3);
    let ring: Vec<_> = (0..vertices).map(|_| position(metres(), metres())).collect();
    json!({"type": "Polygon", "coordinates": [ring]})
}

fn squares(count: usize) -> Value {
    let mut random = StdRng::seed_from_u64(1);
    let mut metres = || random.random_range(-30e3..-20e3);
    let square = |(east, north): (f64, f64)| {
        let corners = [(0.0, 0.0), (50e3, 0.0), (50e3, 50e3), (0.0, 50e3), (0.0, 0.0)];
        [corners.map(|(right, up)| position(east + right, north + up))]
    };
    let squares: Vec<_> = (0..count).map(|_| square((metres(), metres()))).collect();
    json!({"type": "MultiPolygon", "coordinates": squares})
}

fn empty_columns() -> Vec<u8> {
    let commas = ",".repeat(4_000_000);
    format!("id,lat,lon{commas}\nbad-input,1,2{commas}\n").into()
}

fn sparse_features() -> Vec<u8> {
    let feature = |number: usize| {
        json!({"type": "Feature", "properties": {format!("p{number}"): 1, "zip": "00501"},
               "geometry": {"type": "Point", "coordinates": [1, 2]}})
    };
    let features: Vec<_> = (0..16_000).map(feature).collect();
    json!({"type": "FeatureCollection", "features": features}).to_string().into()
}

fn last_column() -> Result<Vec<u8>> {
    let row =
        |row| format!(r#"<row r="{row}"><c><v>{row}</v></c><c r="XFD{row}"><v>1</v></c></row>"#);
    workbook(&(2..35_000).map(row).collect::<String>(), "")
}

fn shared_string() -> Result<Vec<u8>> {
    let row = |row| format!(r#"<row><c><v>{row}</v></c><c t="s"><v>0</v></c></row>"#);
    let text = format!("<si><t>{}</t></si>", "a".repeat(30_000));
    workbook(&(0..1000).map(row).collect::<String>(), &text)
}

/// One sheet, with the header `id` above `rows`.
fn workbook(rows: &str, shared_strings: &str) -> Result<Vec<u8>> {
    let link = |kind: &str, to: &str| {
        let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        format!(
            r#"<Relationships><Relationship Id="a" Type="{kinds}/{kind}" Target="{to}"/></Relationships>"#
        )
    };
    let header = r#"<row r="1"><c t="inlineStr"><is><t>id</t></is></c></row>"#;
    let sheets = r#"<workbook><sheets><sheet name="Roster" r:id="a"/></sheets></workbook>"#;
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, xml) in [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", sheets.to_owned()),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "sheet.xml")),
        ("xl/sharedStrings.xml", format!("<sst>{shared_strings}</sst>")),
        ("xl/sheet.xml", format!("<worksheet><sheetData>{header}{rows}</sheetData></worksheet>")),
    ] {
        zip.start_file(path, zip::write::SimpleFileOptions::default())?;
        zip.write_all(xml.as_bytes())?;
    }
    Ok(zip.finish()?.into_inner())
}
