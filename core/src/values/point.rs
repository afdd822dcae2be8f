use std::{fmt, str::FromStr, sync::LazyLock};

use geographiclib_rs::{Geodesic, InverseGeodesic};
use serde::de::{MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use super::{Distance, Invalid};

static WGS84: LazyLock<Geodesic> = LazyLock::new(Geodesic::wgs84);

/// A place on the WGS84 ellipsoid, in degrees.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(try_from = "Unchecked")]
pub struct Point {
    lat: f64,
    lon: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, remote = "Self")]
struct Unchecked {
    lat: f64,
    lon: f64,
}

/// Takes only an object. The derived reader would also take `[a, b]`, in which the order of latitude
/// and longitude is ambiguous.
impl<'de> Deserialize<'de> for Unchecked {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct ByName;

        impl<'de> Visitor<'de> for ByName {
            type Value = Unchecked;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(r#"a point such as {"lat": 33.64, "lon": -117.84}"#)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Unchecked, A::Error> {
                Unchecked::deserialize(MapAccessDeserializer::new(map))
            }
        }

        from.deserialize_map(ByName)
    }
}

impl TryFrom<Unchecked> for Point {
    type Error = Invalid;

    fn try_from(raw: Unchecked) -> Result<Self, Invalid> {
        Self::new(raw.lat, raw.lon)
    }
}

impl Point {
    /// Refuses coordinates out of range. The error leaves them out, as they may be someone's home.
    pub fn new(lat: f64, lon: f64) -> Result<Self, Invalid> {
        if !(-90.0..=90.0).contains(&lat) {
            return Err(Invalid::new("latitude (lat) must be between -90 and 90"));
        }
        if !(-180.0..=180.0).contains(&lon) {
            return Err(Invalid::new("longitude (lon) must be between -180 and 180"));
        }
        Ok(Self { lat, lon })
    }

    /// The point at `[lon, lat]`, both finite, with the longitude brought into range.
    pub(crate) fn wrapping([lon, lat]: [f64; 2]) -> Self {
        let lon = if lon.abs() <= 180.0 { lon } else { (lon + 180.0).rem_euclid(360.0) - 180.0 };
        Self { lat: lat.clamp(-90.0, 90.0), lon }
    }

    /// Degrees north of the equator.
    pub const fn lat(self) -> f64 {
        self.lat
    }

    /// Degrees east of Greenwich.
    pub const fn lon(self) -> f64 {
        self.lon
    }

    /// The length of the geodesic to `other`.
    pub fn distance(self, other: Self) -> Distance {
        Distance::from_metres(WGS84.inverse(self.lat, self.lon, other.lat, other.lon))
    }
}

impl FromStr for Point {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (lat, lon) = text
            .split_once(',')
            .and_then(|(lat, lon)| Some((lat.trim().parse().ok()?, lon.trim().parse().ok()?)))
            .ok_or_else(|| Invalid::new("a point is LAT,LON in degrees, such as 33.64,-117.84"))?;
        Self::new(lat, lon)
    }
}
