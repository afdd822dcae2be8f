//! Measuring many places against all the areas of an alert.
//!
//! What is known about a patch of ground (which layers can be nearest, whether it is inside them,
//! which edges matter) is computed once and reused for everyone in it.

use std::sync::Arc;

use super::{
    Area,
    earth::{SphericalCap, Xyz},
    layer::{Containment, Layer},
    point_batch::PointBatch,
    work,
};

/// A later block must be nearer by this much to win, so that rounding cannot break a tie.
const TIE: f64 = 1e-3;

/// Up to this many layers are all measured, without first ruling any out.
const FEW_LAYERS: usize = 8;
/// With more layers than this, a batch is measured point by point.
const MANY_LAYERS: usize = 24;

/// A distance in metres, and the block of the alert that it is measured to.
pub(crate) type Measurement = (f64, u16);

/// Measures distances to an alert. It holds the layers of the alert's areas, in the order of their
/// blocks.
#[derive(Debug)]
pub(crate) struct DistanceEvaluator {
    layers: Vec<(Arc<Layer>, u16)>,
}

/// A lower bound on the distance from a patch of ground to the alert, and the layers that matter
/// there.
#[derive(Clone, Debug)]
pub(crate) struct PatchBounds {
    /// No point of the patch is nearer than this.
    pub least: f64,
    /// The layers that may be nearest to some point of it.
    layers: Vec<(usize, Containment)>,
}

/// The measurements of a batch of points. Its buffers are reused from one batch to the next.
#[derive(Default)]
pub(crate) struct Measurements {
    pub distances: Vec<f64>,
    pub blocks: Vec<u16>,
    next: Vec<f64>,
}

impl DistanceEvaluator {
    pub fn new(areas: &[Arc<Area>]) -> Self {
        let mut layers = Vec::new();
        for (index, area) in areas.iter().enumerate() {
            // CAP repeats an area for each language. A repeat is never nearer than the first, so it
            // is skipped.
            let recent = &areas[index.saturating_sub(16)..index];
            if !recent.iter().any(|seen| Arc::ptr_eq(seen, area) || seen.shapes() == area.shapes())
            {
                let block = u16::try_from(index).unwrap_or(u16::MAX);
                layers.extend(area.layers.iter().map(|layer| (layer.clone(), block)));
            }
        }
        Self { layers }
    }

    /// The bounds for the whole Earth, which rule out no layer.
    pub fn everywhere(&self) -> PatchBounds {
        PatchBounds {
            least: 0.0,
            layers: (0..self.layers.len()).map(|i| (i, Containment::Unknown)).collect(),
        }
    }

    /// The bounds for asking only what lies in `cap`, and not how far away the rest is.
    pub fn touching(&self, cap: SphericalCap) -> PatchBounds {
        work::spend(self.layers.len() / 8);
        let layers = (0..self.layers.len()).filter(|index| self.at_least(*index, cap) <= 0.0);
        PatchBounds { least: 0.0, layers: layers.map(|i| (i, Containment::Unknown)).collect() }
    }

    /// A rough and quick lower bound on the distance from any point of `cap` to a layer.
    #[inline]
    fn at_least(&self, index: usize, cap: SphericalCap) -> f64 {
        let own = self.layers[index].0.cap();
        (own.centre - cap.centre).length() - own.radius - cap.radius - 2.0
    }

    pub fn vertices(&self) -> usize {
        self.layers.iter().map(|(layer, _)| layer.vertices()).sum()
    }

    /// Computes the bounds for `cap`, which lies within the patch that `outer` describes.
    pub fn bound_patch(&self, outer: &PatchBounds, cap: SphericalCap) -> PatchBounds {
        let (mut least, mut most) = (f64::INFINITY, f64::INFINITY);
        let likely = self.likely_nearest(outer.layers.iter().map(|(index, _)| *index), cap.centre);
        if let Some(&(index, known)) = outer.layers.iter().find(|(index, _)| Some(*index) == likely)
        {
            most = self.layers[index].0.range(cap, known).1;
        }
        let mut ranges = Vec::with_capacity(outer.layers.len().min(4 * FEW_LAYERS));
        for &(index, known) in &outer.layers {
            if likely.is_some() && self.at_least(index, cap) > most {
                continue;
            }
            let (low, high, containment) = self.layers[index].0.range(cap, known);
            (least, most) = (least.min(low), most.min(high));
            ranges.push((low, (index, containment)));
            if high == 0.0 {
                break;
            }
        }
        let layers = ranges.into_iter().filter(|(low, _)| *low <= most).map(|(_, layer)| layer);
        PatchBounds { least: least.max(outer.least), layers: layers.collect() }
    }

    /// Measures every point of a batch that lies in the patch that `bounds` describes.
    pub fn to_batch(&self, bounds: &PatchBounds, batch: &PointBatch, into: &mut Measurements) {
        let Measurements { distances, blocks, next } = into;
        distances.clear();
        blocks.clear();
        if bounds.layers.len() > MANY_LAYERS {
            // Few people are spread over many blocks, of which each point rules out nearly all.
            for (distance, block) in batch.points().map(|point| self.to_point_in(bounds, point)) {
                distances.push(distance);
                blocks.push(block);
            }
            return;
        }
        for &(index, containment) in &bounds.layers {
            let (layer, block) = &self.layers[index];
            if blocks.is_empty() {
                layer.distances(batch, containment, distances);
                blocks.resize(distances.len(), *block);
                continue;
            }
            layer.distances(batch, containment, next);
            for ((best, best_block), distance) in distances.iter_mut().zip(&mut *blocks).zip(&*next)
            {
                if *distance < *best - TIE {
                    (*best, *best_block) = (*distance, *block);
                }
            }
        }
    }

    /// Measures one point.
    pub fn to_point(&self, point: Xyz) -> Measurement {
        self.nearest_of(0..self.layers.len(), point)
    }

    /// Measures one point of the patch that `bounds` describes.
    pub fn to_point_in(&self, bounds: &PatchBounds, point: Xyz) -> Measurement {
        self.nearest_of(bounds.layers.iter().map(|(index, _)| *index), point)
    }

    fn nearest_of(
        &self,
        layers: impl ExactSizeIterator<Item = usize> + Clone,
        point: Xyz,
    ) -> Measurement {
        let measure = |index: usize| self.layers[index].0.distance(point);
        let likely =
            self.likely_nearest(layers.clone(), point).map(|index| (index, measure(index)));
        let here = SphericalCap { centre: point, radius: 0.0 };
        nearest(layers.filter_map(|index| {
            let distance = match likely {
                Some((likely, distance)) if likely == index => distance,
                Some((_, distance)) if self.at_least(index, here) > distance => return None,
                _ => measure(index),
            };
            Some((distance, self.layers[index].1))
        }))
    }

    /// Of more than a few layers, the one whose middle is nearest. Measuring it first lets most of
    /// the others be passed over.
    fn likely_nearest(
        &self,
        layers: impl ExactSizeIterator<Item = usize>,
        point: Xyz,
    ) -> Option<usize> {
        if layers.len() <= FEW_LAYERS {
            return None;
        }
        work::spend(layers.len() / 4);
        let each =
            layers.map(|index| ((self.layers[index].0.cap().centre - point).squared(), index));
        each.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index)| index)
    }

    /// Measures the nearest part of an area that lies in the patch that `bounds` describes.
    pub fn to_area(&self, bounds: &PatchBounds, area: &Area) -> Measurement {
        nearest(bounds.layers.iter().map(|&(index, containment)| {
            let (layer, block) = &self.layers[index];
            (if containment == Containment::Inside { 0.0 } else { area.gap(layer) }, *block)
        }))
    }
}

fn nearest(measurements: impl Iterator<Item = Measurement>) -> Measurement {
    let mut best = (f64::INFINITY, 0);
    for measurement in measurements {
        if measurement.0 < best.0 - TIE {
            best = measurement;
        }
        if best.0 == 0.0 {
            break;
        }
    }
    best
}
