//! Earth-centred coordinates, and geodesic distances worked out from them.
//!
//! A million distances must take milliseconds, so each range uses the cheapest formula that is
//! right to well under a metre there.

use std::ops::{Add, Mul, Sub};

use super::polygon::Vertex;
use crate::Point;

/// WGS84's equatorial radius, flattening and polar radius.
pub(super) const A: f64 = 6_378_137.0;
const F: f64 = 1.0 / 298.257_223_563;
const B: f64 = A * (1.0 - F);
const MEAN_RADIUS: f64 = 6_371_000.0;

/// Up to this straight-line distance in metres, treating the Earth as a sphere is right to within
/// 20 cm.
pub(super) const NEAR: f64 = 250e3;

/// Earth-centred, Earth-fixed (ECEF) coordinates, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Xyz(pub [f64; 3]);

impl Xyz {
    pub(super) fn at([lon, lat]: Vertex) -> Self {
        let (sin_lat, cos_lat) = lat.to_radians().sin_cos();
        let (sin_lon, cos_lon) = lon.to_radians().sin_cos();
        let normal = A / (1.0 - F * (2.0 - F) * sin_lat * sin_lat).sqrt();
        let from_axis = normal * cos_lat;
        Self([from_axis * cos_lon, from_axis * sin_lon, normal * (1.0 - F) * (1.0 - F) * sin_lat])
    }

    pub(crate) fn lon_lat(self) -> Vertex {
        let [x, y, z] = self.0;
        let from_axis = (x * x + y * y).sqrt();
        [y.atan2(x).to_degrees(), z.atan2(from_axis * (1.0 - F) * (1.0 - F)).to_degrees()]
    }

    #[inline]
    pub(crate) fn dot(self, other: Self) -> f64 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[inline]
    pub(crate) fn squared(self) -> f64 {
        self.dot(self)
    }

    #[inline]
    pub(crate) fn length(self) -> f64 {
        self.squared().sqrt()
    }

    /// The same point after the ellipsoid is scaled to a unit sphere.
    #[inline]
    fn on_unit_sphere(self) -> Self {
        Self([self.0[0] * (1.0 / A), self.0[1] * (1.0 / A), self.0[2] * (1.0 / B)])
    }

    /// The point on the surface above or below this one.
    pub(crate) fn on_surface(self) -> Self {
        match self.on_unit_sphere().length() {
            height if height > 1e-9 => self * (1.0 / height),
            _ => Self([A, 0.0, 0.0]),
        }
    }

    /// The axis along which some points are most spread out.
    pub(crate) fn widest_axis(points: impl Iterator<Item = Self>) -> usize {
        let (low, high) = Self::extent(points);
        let size = (high - low).0;
        (0..3).max_by(|a, b| size[*a].total_cmp(&size[*b])).unwrap_or(0)
    }

    fn extent(points: impl Iterator<Item = Self>) -> (Self, Self) {
        let (mut low, mut high) = ([f64::MAX; 3], [f64::MIN; 3]);
        for point in points {
            for axis in 0..3 {
                let value = point.0[axis];
                low[axis] = if value < low[axis] { value } else { low[axis] };
                high[axis] = if value > high[axis] { value } else { high[axis] };
            }
        }
        (Self(low), Self(high))
    }
}

impl From<Point> for Xyz {
    fn from(point: Point) -> Self {
        Self::at([point.lon(), point.lat()])
    }
}

impl Add for Xyz {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self([self.0[0] + other.0[0], self.0[1] + other.0[1], self.0[2] + other.0[2]])
    }
}

impl Sub for Xyz {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self([self.0[0] - other.0[0], self.0[1] - other.0[1], self.0[2] - other.0[2]])
    }
}

impl Mul<f64> for Xyz {
    type Output = Self;

    #[inline]
    fn mul(self, by: f64) -> Self {
        Self([self.0[0] * by, self.0[1] * by, self.0[2] * by])
    }
}

/// All the ground within a distance of a point on the surface.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SphericalCap {
    pub centre: Xyz,
    /// In metres along the ground. The straight-line distance (the chord) is never longer.
    pub radius: f64,
}

impl SphericalCap {
    /// A cap that holds everything within `chord` of `centre` in a straight line.
    pub(crate) fn with_chord(centre: Xyz, chord: f64) -> Self {
        Self { centre, radius: 2.0 * A * (chord / (2.0 * B)).min(1.0).asin() }
    }

    /// A cap that holds all of `points`.
    pub(crate) fn around(points: impl Iterator<Item = Xyz> + Clone) -> Self {
        let (low, high) = Xyz::extent(points.clone());
        let centre = ((low + high) * 0.5).on_surface();
        Self::with_chord(centre, points.map(|p| (p - centre).squared()).fold(0.0, f64::max).sqrt())
    }

    pub(crate) fn widened(self, by: f64) -> Self {
        Self { radius: self.radius + by, ..self }
    }
}

/// The distance along the ground between two points whose chord is no longer than [`NEAR`].
#[inline]
pub(super) fn geodesic_from_chord(chord: f64) -> f64 {
    let bend = chord * chord * (1.0 / (MEAN_RADIUS * MEAN_RADIUS));
    chord * (1.0 + bend * (1.0 / 24.0 + bend * (3.0 / 640.0)))
}

/// The geodesic between two points on the surface.
#[inline]
pub(super) fn geodesic(from: Xyz, to: Xyz) -> f64 {
    match (from - to).length() {
        chord if chord <= NEAR => geodesic_from_chord(chord),
        _ => long_geodesic(from, to, 0.9),
    }
}

/// A quicker [`geodesic`], for comparing places that are close to each other. On the far side of
/// the Earth it has an error, but nearly the same one for all such places.
pub(super) fn rough_geodesic(from: Xyz, to: Xyz) -> f64 {
    long_geodesic(from, to, 0.99)
}

/// Thomas's series, of second order in the flattening, while the haversine of the arc is at most
/// `limit`. The series fails towards the antipode, where Karney's method takes over.
fn long_geodesic(from: Xyz, to: Xyz, limit: f64) -> f64 {
    let (u, v) = (from.on_unit_sphere(), to.on_unit_sphere());
    let hav = (u - v).squared() / 4.0;
    if hav > limit {
        return Point::wrapping(from.lon_lat()).distance(Point::wrapping(to.lon_lat())).metres();
    }
    let sum = (u.0[2] + v.0[2]).powi(2) / (2.0 * (1.0 - hav));
    let difference = (u.0[2] - v.0[2]).powi(2) / (2.0 * hav);
    let (x, y) = (sum + difference, sum - difference);
    let sin = 2.0 * (hav * (1.0 - hav)).sqrt();
    let t = 2.0 * hav.sqrt().asin() / sin;
    let (d, e) = (4.0 * t * t, 2.0 - 4.0 * hav);
    let second = x * (d * e + (t - (d * e - e) / 2.0) * x) - y * (2.0 * d + e * y) + d * x * y;
    A * sin * (t - F / 4.0 * (t * x - y) + F * F / 64.0 * second)
}

/// The margin, in metres, for ranking places by chord from `chord` away. The Earth is flattened, so
/// the nearest place by chord may not be the nearest along the ground. The latter is nearest by
/// chord to some point within this margin.
pub(super) fn chord_bias(chord: f64) -> f64 {
    0.005 * chord.min(2.0 * A).powi(3) / (MEAN_RADIUS * MEAN_RADIUS)
}
