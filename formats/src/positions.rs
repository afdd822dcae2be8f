//! Positions as devices send them: in Hailer's own JSON, OwnTracks', or Traccar's.
//!
//! The coordinates are only read here. Whether they are a place on earth is checked with every
//! other report, where they are stored.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, json, text};

/// The most positions in one message or request.
pub const MOST: usize = 100_000;

/// Epoch times above this are in milliseconds: as seconds it is the year 5138, as milliseconds 1973.
const MILLISECONDS_FROM: f64 = 1e11;

/// One position.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Position {
    /// Whose it is, if the message says.
    pub id: Option<String>,
    /// Degrees north.
    pub lat: f64,
    /// Degrees east.
    pub lon: f64,
    /// When the fix was taken.
    pub at: Option<DateTime<Utc>>,
    /// How far off it may be.
    pub accuracy_m: Option<f32>,
}

/// Reads one position in Hailer's JSON, or an array of them. A bad position in an array does not
/// affect the others.
pub fn own(bytes: &[u8]) -> Result<Vec<Result<Position, Error>>, Error> {
    if !text::decode(bytes).trim_start().starts_with('[') {
        return Ok(vec![Ok(json::read(bytes)?)]);
    }
    let too_many = || Error::new(format!("a message holds at most {MOST} positions"));
    let items = json::items(bytes, MOST)?.ok_or_else(too_many)?;
    Ok(items.iter().map(|item| json::parse(item.get())).collect())
}

/// Reads an OwnTracks message. Most types, and the empty message, hold no position.
pub fn owntracks(bytes: &[u8]) -> Result<Option<Position>, Error> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let message = DeviceMessage(json::read(bytes)?);
    match message.text("_type").as_deref() {
        Some("location" | "transition") => {
            // A parked phone takes no new fix. Asked, or on its timer, it sends the old one again.
            let is_repeat = matches!(message.text("t").as_deref(), Some("p" | "r" | "t" | "u"));
            let at = if is_repeat && message.text("created_at").is_some() {
                "created_at"
            } else {
                "tst"
            };
            message.position(None, ["lat", "lon", at, "acc"])
        }
        Some("encrypted") => {
            Err(Error::at("_type", "Hailer cannot decrypt: clear the app's encryption key"))
        }
        Some(_) => Ok(None),
        None => Err(Error::at("_type", "this field is required")),
    }
}

/// Reads what Traccar Client sends, as JSON or as OsmAnd's parameters, or what a Traccar server
/// forwards as JSON. A report that the device marks as having no fix holds no position.
pub fn traccar(bytes: &[u8]) -> Result<Option<Position>, Error> {
    let text = text::decode(bytes);
    let (message, id, valid, names);
    if text.trim_start().starts_with('{') {
        message = DeviceMessage(json::parse(&text)?);
        if message.0.get("position").is_some() {
            (id, valid) = (message.text("device.uniqueId"), message.text("position.valid"));
            names = [
                "position.latitude",
                "position.longitude",
                "position.fixTime",
                "position.accuracy",
            ];
        } else {
            (id, valid) = (message.text("device_id"), None);
            names = [
                "location.coords.latitude",
                "location.coords.longitude",
                "location.timestamp",
                "location.coords.accuracy",
            ];
        }
    } else {
        let mut form: BTreeMap<_, _> =
            form_urlencoded::parse(text.trim().as_bytes()).into_owned().collect();
        if let Some((lat, lon)) =
            form.remove("location").as_deref().and_then(|both| both.split_once(','))
        {
            form.extend([("lat".into(), lat.into()), ("lon".into(), lon.into())]);
        }
        message = DeviceMessage(form.into_iter().collect());
        (id, valid) =
            (message.text("id").or_else(|| message.text("deviceid")), message.text("valid"));
        names = ["lat", "lon", "timestamp", "accuracy"];
    }
    if matches!(valid.as_deref(), Some("false" | "0")) {
        return Ok(None);
    }
    message.position(id, names)
}

/// A message from another program, of which only a few fields are read. No error quotes a value,
/// since that may be someone's location.
struct DeviceMessage(Value);

impl DeviceMessage {
    /// The field at a dotted path. Devices write numbers as text and ids as numbers.
    fn text(&self, path: &str) -> Option<String> {
        match path.split('.').try_fold(&self.0, |value, name| value.get(name))? {
            Value::Null => None,
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        }
    }

    fn number(&self, path: &str) -> Result<Option<f64>, Error> {
        let parse =
            |text: String| text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        self.text(path)
            .map(|text| parse(text).ok_or_else(|| Error::at(path, "is not a number")))
            .transpose()
    }

    fn time(&self, path: &str) -> Result<Option<DateTime<Utc>>, Error> {
        let Some(text) = self.text(path) else { return Ok(None) };
        let time = match self.number(path) {
            Ok(Some(ms)) if ms > MILLISECONDS_FROM => DateTime::from_timestamp_millis(ms as i64),
            Ok(Some(seconds)) => DateTime::from_timestamp_millis((seconds * 1e3) as i64),
            _ => text.parse().ok().or_else(|| {
                Some(NaiveDateTime::parse_from_str(&text, "%Y-%m-%d %H:%M:%S%.f").ok()?.and_utc())
            }),
        };
        time.map(Some)
            .ok_or_else(|| Error::at(path, "is neither an RFC 3339 time nor one since 1970"))
    }

    fn position(
        &self,
        id: Option<String>,
        [lat, lon, at, accuracy]: [&str; 4],
    ) -> Result<Option<Position>, Error> {
        let required =
            |path| self.number(path)?.ok_or_else(|| Error::at(path, "this field is required"));
        // Zero and below stand for "not known".
        let accuracy_m =
            self.number(accuracy)?.filter(|metres| *metres > 0.0).map(|metres| metres as f32);
        let (lat, lon, at) = (required(lat)?, required(lon)?, self.time(at)?);
        // Trackers that have never had a fix report 0, 0.
        Ok(((lat, lon) != (0.0, 0.0)).then_some(Position { id, lat, lon, at, accuracy_m }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expected(id: Option<&str>) -> Position {
        let at = "2021-01-01T00:00:00Z".parse().ok();
        Position { id: id.map(String::from), lat: 33.5, lon: -117.25, at, accuracy_m: Some(12.0) }
    }

    #[test]
    fn every_form_of_traccar_gives_the_same_position() {
        for message in [
            "id=007&lat=33.5&lon=-117.25&timestamp=1609459200&accuracy=12&batt=80",
            "deviceid=007&location=33.5%2C-117.25&timestamp=1609459200000&accuracy=12&valid=1\n",
            "id=007&lat=33.5&lon=-117.25&timestamp=2021-01-01+00:00:00&accuracy=12.0",
            "id=007&lat=33.5&lon=-117.25&timestamp=2021-01-01%2000:00:00.000&accuracy=12",
            r#"{"device_id": "007", "location": {"timestamp": "2021-01-01T01:00:00.000+01:00", "is_moving": false,
                "coords": {"latitude": 33.5, "longitude": -117.25, "accuracy": 12, "speed": -1}}}"#,
            r#"{"device": {"id": 3, "uniqueId": "007"}, "position": {"deviceId": 3, "valid": true, "accuracy": 12,
                "latitude": 33.5, "longitude": -117.25, "fixTime": "2021-01-01T00:00:00.000+0000"}}"#,
        ] {
            assert_eq!(
                traccar(message.as_bytes()).unwrap(),
                Some(expected(Some("007"))),
                "{message}"
            );
        }
        for no_fix in [
            "id=7&lat=1&lon=2&valid=false",
            "id=7&lat=0&lon=0",
            r#"{"position": {"valid": false}}"#,
        ] {
            assert_eq!(traccar(no_fix.as_bytes()).unwrap(), None);
        }
    }

    #[test]
    fn owntracks_gives_its_locations_and_not_its_waypoints() {
        let message = |kind| {
            format!(
                r#"{{"_type":"{kind}","tid":"ab","lat":33.5,"lon":-117.25,"tst":1609459200,"acc":12}}"#
            )
        };
        assert_eq!(owntracks(message("location").as_bytes()).unwrap(), Some(expected(None)));
        assert_eq!(owntracks(message("waypoint").as_bytes()).unwrap(), None);
        assert_eq!(owntracks(b"").unwrap(), None);
        assert!(
            owntracks(message("encrypted").as_bytes())
                .unwrap_err()
                .to_string()
                .contains("encryption key")
        );
    }

    #[test]
    fn a_bad_field_is_named_and_not_quoted() {
        for (message, field) in [
            ("id=7&lat=33,5&lon=1", "lat"),
            ("id=7&lat=NaN&lon=1", "lat"),
            ("id=7&lat=33.5", "lon"),
            ("id=7&lat=33.5&lon=1&timestamp=1e300", "timestamp"),
            (r#"{"location": {"coords": {"latitude": [33.5]}}}"#, "location.coords.latitude"),
        ] {
            let error = traccar(message.as_bytes()).unwrap_err();
            assert_eq!(error.field(), Some(field));
            assert!(!error.to_string().contains("33."), "{error}");
        }
    }

    #[test]
    fn one_bad_position_does_not_spoil_its_array() {
        let read = own(br#" [{"lat": 1, "lon": 2}, {"lat": 1, "lng": 2}]"#).unwrap();
        assert!(read[0].is_ok() && read[1].as_ref().unwrap_err().to_string().contains("lng"));
    }
}
