//! Phones that report every fix, against the same phones obeying their safe regions.
//!
//! Both are judged as a dispatcher judges them: by [`is_in_zone`], and by an alert's own verdict.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use fastrand::Rng;

use super::*;
use crate::{
    Hazards, Key, Point, Polygon, Population, Query, Shape, TierSettings, Verdict, Whereabouts,
};

const PHONES: u64 = 90;
/// A phone has a fix every 10 s, for an hour.
const TICK_S: usize = 10;
const TICKS: usize = 360;
/// The defaults.
const DELAY: usize = 120 / TICK_S;
const AT_MOST: Distance = Distance::from_metres(500.0);
const TOWN_M: f64 = 6_000.0;
const MARGIN: Distance = Distance::from_metres(20.0);

/// A zone, or an alert that follows people.
struct Watched {
    /// The tick at which it appears.
    from: usize,
    /// One that the phones may not know of has none.
    boundary: Option<Boundary>,
    judge: Judge,
}

enum Judge {
    Zone(Arc<Area>),
    Alert(Query),
}

/// In a zone, or an alert's tier and block. `None` is outside.
type Standing = Option<(usize, u16)>;

fn at(east_m: f64, north_m: f64) -> Point {
    Point::new(33.6 + north_m / 110_900.0, -117.8 + east_m / 92_800.0).unwrap()
}

fn time(tick: usize) -> DateTime<Utc> {
    DateTime::from_timestamp((tick * TICK_S) as i64, 0).unwrap()
}

fn circle(east: f64, north: f64, radius: f64) -> Arc<Area> {
    Arc::new(
        Area::new(vec![Shape::Circle(at(east, north), Distance::from_metres(radius))]).unwrap(),
    )
}

/// A square without its north-east quarter.
fn corner(east: f64, north: f64, side: f64) -> Arc<Area> {
    let ring = [(0., 0.), (1., 0.), (1., 0.5), (0.5, 0.5), (0.5, 1.), (0., 1.), (0., 0.)];
    let ring =
        ring.map(|(x, y)| at(east + x * side, north + y * side)).map(|it| [it.lon(), it.lat()]);
    let polygon = Polygon::new(vec![ring.into()], &mut Vec::new()).unwrap();
    Arc::new(Area::new(vec![Shape::Polygon(polygon)]).unwrap())
}

fn town() -> Vec<Watched> {
    let zone = |from, is_public: bool, area: Arc<Area>| Watched {
        from,
        boundary: is_public.then(|| Boundary::of_zone(area.clone(), MARGIN)),
        judge: Judge::Zone(area),
    };
    let hazards = Hazards::new(&TierSettings::default(), &BTreeMap::new()).unwrap();
    let mut hazard = hazards.get("gunshot").unwrap().clone();
    (hazard.high, hazard.medium) = (Distance::from_metres(200.0), Distance::from_metres(400.0));
    hazard.nearer_if_unsure = true;
    let alert = |from, blocks: Vec<Arc<Area>>, except: Vec<Arc<Area>>, reach_m| {
        let reach = Reach::Within(Distance::from_metres(reach_m));
        let groups = blocks.iter().map(|area| vec![area.clone()]).collect();
        let boundary = Some(Boundary::of_alert(groups, except.clone(), &hazard, reach));
        let query = Query::new(blocks, &hazard, Some(reach), time(0)).except(except);
        Watched { from, boundary, judge: Judge::Alert(query) }
    };
    let blocks = vec![circle(1_500., 4_300., 200.), corner(2_000., 4_000., 600.)];
    vec![
        zone(0, true, circle(3_000., 3_000., 60.)),
        zone(0, true, circle(1_000., 1_500., 300.)),
        zone(0, true, corner(4_000., 500., 1_000.)),
        zone(0, false, circle(2_500., 1_500., 400.)),
        zone(200, true, corner(2_800., 2_000., 700.)),
        alert(0, blocks, vec![circle(2_100., 4_100., 250.)], 600.),
        alert(125, vec![corner(3_800., 3_000., 1_500.)], Vec::new(), 0.),
    ]
}

/// A third of the phones lie still, a third walk and a third drive, with stops. Fixes wobble.
fn journey(phone: u64) -> Vec<Fix> {
    let mut random = Rng::with_seed(phone);
    let step_m = [0.0, 1.4, 12.0][phone as usize % 3] * TICK_S as f64;
    let anywhere = |random: &mut Rng| [random.f64() * TOWN_M, random.f64() * TOWN_M];
    let (mut here, mut goal, mut rest) = (anywhere(&mut random), anywhere(&mut random), 0);
    let fix = |tick| {
        let way = [goal[0] - here[0], goal[1] - here[1]];
        let length = way[0].hypot(way[1]);
        if rest > 0 {
            rest -= 1;
        } else if length <= step_m {
            (here, goal, rest) = (goal, anywhere(&mut random), random.usize(..60));
        } else {
            here = [0, 1].map(|axis| here[axis] + way[axis] * step_m / length);
        }
        let [east, north] = here.map(|metres| metres + random.f64() * 10.0 - 5.0);
        Fix::new(at(east, north), time(tick), Some(Distance::from_metres(10.0)))
    };
    (0..TICKS).map(fix).collect()
}

/// Where a dispatcher takes one phone to stand at each tick, for each of the town's things, and how
/// many reports it got.
fn follow(town: &[Watched], fixes: &[Fix], obeys: bool) -> (Vec<Vec<Standing>>, usize) {
    let (mut standings, mut reports) = (vec![Vec::<Standing>::new(); town.len()], 0);
    let (mut people, mut last) = (Population::default(), fixes[0]);
    let (mut radius, mut until) = (Distance::ZERO, 0);
    for (tick, &fix) in fixes.iter().enumerate() {
        let reports_now = !obeys || tick >= until || last.point.distance(fix.point) >= radius;
        if reports_now {
            (last, until, reports) = (fix, tick + DELAY, reports + 1);
            people.set(Key(0), Whereabouts::new(None, None, Some(fix)));
            let known = town.iter().filter(|it| it.from <= tick).flat_map(|it| &it.boundary);
            radius = super::radius(known.filter(|_| obeys), fix, AT_MOST);
        }
        for (watched, standings) in town.iter().zip(&mut standings) {
            let before = standings.last().copied().flatten();
            standings.push(match &watched.judge {
                _ if tick < watched.from => None,
                _ if tick > watched.from && !reports_now => before,
                Judge::Zone(area) => {
                    is_in_zone(area, MARGIN, last, before.is_some()).then_some((0, 0))
                }
                Judge::Alert(query) => match people.explain(Key(0), query) {
                    Verdict::Told { tier, member } => Some((tier.index(), member.block)),
                    _ => None,
                },
            });
        }
    }
    (standings, reports)
}

#[test]
fn phones_that_obey_enter_the_same_zones_and_alerts_with_a_fifth_of_the_reports() {
    let town = town();
    let (mut reports, mut at_once, mut delayed, mut missed) = ([0; 3], 0, 0, 0);
    let mut entries = vec![0; town.len()];
    for phone in 0..PHONES {
        let fixes = journey(phone);
        let ((always, _), (obeying, count)) =
            (follow(&town, &fixes, false), follow(&town, &fixes, true));
        reports[phone as usize % 3] += count;
        for (index, watched) in town.iter().enumerate() {
            let (always, obeying) = (&always[index], &obeying[index]);
            let is_entry =
                |&tick: &usize| always[tick].is_some() && always[tick] != always[tick - 1];
            for tick in (1..TICKS - DELAY).filter(is_entry) {
                entries[index] += 1;
                let seen = (tick..=tick + DELAY).position(|later| obeying[later] == always[tick]);
                let is_known = watched.boundary.is_some()
                    && (watched.from == 0 || tick >= watched.from + DELAY);
                let stays = always[tick..=tick + DELAY].iter().all(|it| *it == always[tick]);
                let place = format!("phone {phone}, thing {index}, tick {tick}");
                assert!(seen == Some(0) || !is_known, "{place}: not seen at once");
                assert!(seen.is_some() || !stays, "{place}: not seen within the delay");
                *seen.map_or(
                    &mut missed,
                    |late| if late == 0 { &mut at_once } else { &mut delayed },
                ) += 1;
            }
            if watched.boundary.is_some() && watched.from == 0 {
                assert_eq!(always, obeying, "phone {phone}, thing {index}");
            }
        }
    }
    let (all, sent) = (PHONES as usize * TICKS, reports.iter().sum::<usize>());
    println!("{sent} of {all} reports; still, walking and driving: {reports:?}");
    println!("entries {entries:?}: {at_once} at once, {delayed} within the delay, {missed} missed");
    assert!(entries.iter().all(|&count| count >= 3), "{entries:?}");
    assert!(sent * 5 <= all, "{sent} of {all}");
}
