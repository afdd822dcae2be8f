//! Ranking a shortlist again, by a router's times.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Candidate, Choice, Level, PassedOver, Reason, Service};

/// No vehicle covers the straight distance faster.
const TOP_SPEED_M_PER_S: f64 = 70.0;
/// Two points this close may share one spot on a road, and so be no time apart.
const SAME_SPOT_M: f64 = 1000.0;
/// A time that rules a unit out is believed only up to this many times that of the straight way.
const LONGEST_DETOUR: f64 = 10.0;

/// What a travel time rests on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EtaSource {
    /// The distance, the service's detour and its speeds.
    #[default]
    StraightLine,
    /// A router.
    Road,
}

impl Candidate {
    /// This straight-line candidate with a router's time, or nothing if that cannot be true.
    /// Traffic slows the road by as much as it slows the straight way.
    pub fn by_road(&self, road_s: f64, rules: &Service) -> Option<Self> {
        let unhindered_s = rules.drive_s(self.distance_m, Level::Low);
        let least_s = (self.distance_m - SAME_SPOT_M).max(0.0) / TOP_SPEED_M_PER_S;
        let most_s = rules.max_eta.secs_f64().max(LONGEST_DETOUR * unhindered_s);
        let eta_s = road_s * (self.eta_s / unhindered_s).max(1.0);
        (least_s..=most_s).contains(&road_s).then(|| Self {
            eta_s,
            fitness: rules.fitness(eta_s, self.fatigue, self.ranking),
            eta_source: EtaSource::Road,
            ..self.clone()
        })
    }
}

impl Choice {
    /// Ranks the first `road_s.len()` of this straight-line choice by those times.
    ///
    /// The two kinds of time are never compared. A unit with no road time is passed over, unless
    /// straight lines put it among the `wanted` best, or too few are left without it. Then it is the
    /// error, and the straight-line ranking should stand.
    pub fn by_road(
        &self,
        road_s: &[Option<f64>],
        rules: &Service,
        wanted: usize,
    ) -> Result<Self, &Candidate> {
        let mut passed_over = self.passed_over.clone();
        let mut pass_over = |unit: &Candidate, reason| {
            let (unit, distance_m) = (unit.unit.clone(), Some(unit.distance_m));
            passed_over.push(PassedOver { unit, reason, distance_m });
        };
        let (mut ranked, mut first_roadless) = (Vec::new(), None);
        for (place, ((key, straight), road_s)) in self.ranked.iter().zip(road_s).enumerate() {
            match road_s.and_then(|road_s| straight.by_road(road_s, rules)) {
                Some(timed) if timed.eta_s <= rules.max_eta.secs_f64() => {
                    ranked.push((*key, timed))
                }
                Some(_) => pass_over(straight, Reason::TooFar),
                None => {
                    first_roadless.get_or_insert(place);
                    pass_over(straight, Reason::NoRoad);
                }
            }
        }
        ranked.sort_by(|a, b| a.1.order(&b.1));
        if let Some(roadless) = first_roadless
            && (roadless < wanted || ranked.len() < wanted)
        {
            return Err(&self.ranked[roadless].1);
        }
        passed_over.sort_by(PassedOver::order);
        Ok(Self { ranked, passed_over })
    }
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;

    use super::*;
    use crate::fitness::{Call, Fleet, Traffic, Unit, Zone};
    use crate::{Key, Point, Polygon, Shape};

    /// Units `u1`, `u2` and `u3` stand so many times 1.1 km east of the call.
    fn rank(
        road_s: [Option<f64>; 3],
        wanted: usize,
        traffic: &Traffic,
    ) -> Result<Vec<String>, String> {
        let (mut fleet, rules) = (Fleet::default(), Service::default());
        for number in 1..=3 {
            let mut unit = Unit::new(format!("u{number}").parse().unwrap(), "ambulance");
            unit.home = Point::new(0.0, f64::from(number) / 100.0).ok();
            fleet.set(Key(number), unit);
        }
        let at = Point::new(0.0, 0.0).unwrap();
        let straight =
            fleet.choose(&Call::new(at, "ambulance", &rules, traffic, DateTime::UNIX_EPOCH), 3);
        let choice = straight.by_road(&road_s, &rules, wanted).map_err(|it| it.unit.to_string())?;
        Ok(choice.ranked.iter().map(|(_, it)| format!("{} {:.0}", it.unit, it.eta_s)).collect())
    }

    #[test]
    fn a_unit_without_a_believable_time_is_never_compared_with_one_that_has_one() {
        let by = |road_s, wanted| rank(road_s, wanted, &Traffic::default());
        assert_eq!(by([Some(400.0), Some(200.0), None], 1).unwrap(), ["u2 200", "u1 400"]);
        assert_eq!(by([Some(400.0), Some(200.0), None], 3).unwrap_err(), "u3");
        assert_eq!(by([Some(400.0), None, Some(300.0)], 1).unwrap(), ["u3 300", "u1 400"]);
        assert_eq!(by([None, Some(100.0), Some(300.0)], 1).unwrap_err(), "u1");
        for nonsense in [0.0, -5.0, 1e7, f64::NAN] {
            assert_eq!(by([Some(nonsense); 3], 1).unwrap_err(), "u1");
        }
    }

    #[test]
    fn a_jam_slows_the_road_as_it_does_the_straight_way() {
        let ring = vec![[-1.0, -1.0], [0.01, -1.0], [0.01, 1.0], [-1.0, 1.0], [-1.0, -1.0]];
        let shape = Shape::Polygon(Polygon::new(vec![ring], &mut Vec::new()).unwrap());
        let jam = Zone::new(vec![shape], Level::Intense, DateTime::<chrono::Utc>::MAX_UTC).unwrap();
        let ranked = rank([Some(100.0), Some(200.0), Some(3000.0)], 1, &Traffic::from_iter([jam]));
        assert_eq!(ranked.unwrap(), ["u1 250", "u2 350"]);
    }
}
