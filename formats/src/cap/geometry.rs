//! CAP's polygons, circles and geocodes. CAP puts latitude first.

use hailer_core::{Distance, Point, Polygon, Shape};

use super::read::pairs;
use super::{HOLE_GEOCODE, InfoArea};
use crate::Error;
use crate::alert::MAX_CODE_BYTES;
use crate::error::excerpt;
use crate::limits::{MAX_VERTICES, check_shapes, too_many_vertices};
use crate::xml::Element;

/// Counting each language's copy.
const MAX_GEOCODES: usize = 250_000;
const MAX_SHAPES: usize = 100_000;

/// Reads the areas of one message, counting its vertices.
#[derive(Default)]
pub(crate) struct Geometry {
    pub warnings: Vec<String>,
    vertices: usize,
    codes: usize,
    shapes: usize,
}

impl Geometry {
    pub fn area(&mut self, element: &Element) -> Result<InfoArea, Error> {
        let description = element.first("areaDesc").unwrap_or_default().to_owned();
        let mut area = InfoArea { description, ..InfoArea::default() };
        let mut holes = Vec::new();
        for (scheme, value) in pairs(element, "geocode") {
            if scheme == HOLE_GEOCODE {
                holes.push(self.ring(value).map_err(|fault| fault.within("geocode"))?);
            } else {
                self.codes(scheme, value, &mut area.codes)?;
            }
        }
        if !holes.is_empty() && element.texts("polygon").count() != 1 {
            self.warn(
                "it is not clear which polygon an excluded part belongs to; it is warned too",
            );
            holes.clear();
        }
        for (index, text) in element.texts("polygon").enumerate() {
            let shape = self.polygon(text, std::mem::take(&mut holes));
            area.shapes.push(shape.map_err(|fault| fault.within(format!("polygon[{index}]")))?);
        }
        for (index, text) in element.texts("circle").enumerate() {
            let shape = self.circle(text);
            area.shapes.push(shape.map_err(|fault| fault.within(format!("circle[{index}]")))?);
        }
        Ok(area)
    }

    /// The US weather service lists several codes in one value; elsewhere a value may be a name.
    pub fn codes(
        &mut self,
        scheme: &str,
        value: &str,
        into: &mut Vec<String>,
    ) -> Result<(), Error> {
        let is_list = ["SAME", "FIPS6", "UGC"].iter().any(|name| name.eq_ignore_ascii_case(scheme));
        let values = value.split(|c: char| is_list && (c.is_whitespace() || c == ','));
        for value in values.filter(|value| !value.is_empty()) {
            self.codes += 1;
            if self.codes > MAX_GEOCODES {
                return Err(Error::too_large("a message may have at most 250,000 geocodes"));
            } else if scheme.is_empty() && value.len() < MAX_CODE_BYTES {
                into.push(value.to_owned());
            } else if scheme.len() + value.len() < MAX_CODE_BYTES {
                into.push(format!("{scheme}:{value}").trim().to_owned());
            } else {
                self.warn("a geocode was too long to be a code, and was left out");
            }
        }
        Ok(())
    }

    fn polygon(&mut self, text: &str, holes: Vec<Vec<[f64; 2]>>) -> Result<Shape, Error> {
        let outline = self.ring(text)?;
        if outline.iter().any(|[lon, _]| lon.abs() > 180.0) {
            self.warn("a polygon has longitudes beyond 180°; it was wrapped around the meridian");
        }
        let rings = std::iter::once(outline).chain(holes).collect();
        let shape = Shape::Polygon(Polygon::new(rings, &mut self.warnings).map_err(Error::new)?);
        check_shapes([&shape]).map(|()| shape)
    }

    fn ring(&mut self, text: &str) -> Result<Vec<[f64; 2]>, Error> {
        self.count_shape()?;
        // No ring within the limit has so many numbers, even with heights.
        if text.len() > 6 * MAX_VERTICES && fields(text).nth(3 * (MAX_VERTICES + 1)).is_some() {
            return Err(too_many_vertices());
        }
        let widths = || text.split_whitespace().map(|item| fields(item).count());
        let has_height = widths().all(|width| width == 3);
        let is_standard = text.split_whitespace().all(|item| item.matches(',').count() == 1)
            && widths().all(|width| width == 2);
        if !is_standard {
            if !text.contains('.') && widths().any(|width| width > 2) {
                return Err(Error::new("expected `lat,lon lat,lon …`, with decimal points"));
            }
            self.warn(if has_height {
                "a polygon's points have a third number, which was taken as a height and left out"
            } else {
                "a polygon's separators are not `lat,lon lat,lon`; its numbers were read in pairs"
            });
        }
        let width = if has_height { 3 } else { 2 };
        let count = fields(text).count();
        if !count.is_multiple_of(width) {
            return Err(Error::new("a latitude has no longitude: the count of numbers is odd"));
        }
        // The point that closes the ring is no vertex of its own.
        self.count((count / width).saturating_sub(1))?;
        let numbers = fields(text).map(number).collect::<Result<Vec<_>, _>>()?;
        let ring: Vec<_> = numbers.chunks_exact(width).map(|point| [point[1], point[0]]).collect();
        self.count(usize::from(ring.len() == 1 || ring.first() != ring.last()))?;
        Ok(ring)
    }

    fn circle(&mut self, text: &str) -> Result<Shape, Error> {
        self.count_shape()?;
        self.count(1)?;
        let numbers = fields(text.trim_end_matches("km")).take(4).map(number);
        let (lat, mut lon, kilometres) = match numbers.collect::<Result<Vec<_>, _>>()?[..] {
            [lat, lon, radius] if radius >= 0.0 => (lat, lon, radius),
            [_, _, _] => return Err(Error::new("the radius is negative")),
            [lat, lon] => {
                self.warn("a circle has no radius; it was taken as a point");
                (lat, lon, 0.0)
            }
            _ => {
                return Err(Error::new("expected `lat,lon radius`, with the radius in kilometres"));
            }
        };
        if lon.abs() > 180.0 && lon.abs() <= 360.0 {
            self.warn("a circle has a longitude beyond 180°; it was wrapped around the meridian");
            lon -= 360f64.copysign(lon);
        }
        let centre = Point::new(lat, lon).map_err(Error::new)?;
        Ok(Shape::Circle(centre, Distance::from_metres(kilometres * 1000.0)))
    }

    fn count_shape(&mut self) -> Result<(), Error> {
        self.shapes += 1;
        if self.shapes > MAX_SHAPES {
            return Err(Error::too_large(
                "a message may have at most 100,000 polygons and circles",
            ));
        }
        Ok(())
    }

    fn count(&mut self, vertices: usize) -> Result<(), Error> {
        self.vertices += vertices;
        if self.vertices > MAX_VERTICES { Err(too_many_vertices()) } else { Ok(()) }
    }

    fn warn(&mut self, warning: &str) {
        if !self.warnings.iter().any(|earlier| earlier == warning) {
            self.warnings.push(warning.to_owned());
        }
    }
}

fn fields(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || c == ',' || c == ';')
        .filter(|field| !field.is_empty())
}

fn number(text: &str) -> Result<f64, Error> {
    let parsed = text.parse().or_else(|_| text.replace('−', "-").parse::<f64>());
    let number = parsed.ok().filter(|number| number.is_finite());
    number.ok_or_else(|| Error::new(format!("`{}` is not a number", excerpt(text, 30))))
}
