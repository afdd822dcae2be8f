//! The readers and writers of alerts: JSON, GeoJSON, CAP and feeds.

mod cap_in;
mod cap_out;
mod feeds;
mod json;
mod limits;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use hailer_core::{Hazards, TierSettings};
use hailer_formats::Error;
use hailer_formats::alert::Alert;
use hailer_formats::cap::{self, HazardTable};

/// The folder of real files, which is not part of the repository. Mark a test that calls this with
/// `#[needs_data]`.
fn samples() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    assert!(folder.is_dir(), "this test needs {}", folder.display());
    folder
}

fn hazards() -> Hazards {
    Hazards::new(&TierSettings::default(), &BTreeMap::new()).unwrap()
}

fn table() -> HazardTable {
    HazardTable::new(&BTreeMap::new(), &BTreeMap::new(), &hazards()).unwrap()
}

fn now() -> DateTime<Utc> {
    "2027-04-12T12:00:00Z".parse().unwrap()
}

fn convert(document: impl AsRef<[u8]>) -> Result<(Alert, Vec<String>), Error> {
    cap::read(document.as_ref())?.to_alert(&table(), now())
}

/// A CAP alert around these elements.
fn message(content: &str) -> String {
    format!(
        "<alert xmlns='urn:oasis:names:tc:emergency:cap:1.2'><identifier>a</identifier>\
         <sender>county.example</sender><sent>2027-04-12T04:00:00-07:00</sent>\
         <status>Actual</status><msgType>Alert</msgType><scope>Public</scope>{content}</alert>"
    )
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
