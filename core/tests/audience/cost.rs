//! Areas that would take too long are refused, and those that are only large are not.

use fastrand::Rng;

use super::*;

fn tangle(rng: &mut Rng, vertices: usize) -> Shape {
    polygon(&[&Vec::from_iter((0..vertices).map(|_| [rng.f64(), rng.f64()]))])
}

fn square(west: f64, south: f64, side: f64) -> Shape {
    polygon(&[&rectangle(west, south, west + side, south + side)])
}

/// People all over the square from -0.5 to 1.5.
fn region(rng: &mut Rng, people: u32) -> Population {
    let mut population = Population::default();
    for key in (0..people).map(Key) {
        let home = point(2.0 * rng.f64() - 0.5, 2.0 * rng.f64() - 0.5);
        population.set(key, Whereabouts::new(Some(home), None, None));
    }
    population
}

fn query(areas: Vec<Arc<Area>>) -> Query {
    Query::new(areas, &hazard("flooding"), Some(Reach::Within(metres(30e3))), now())
}

#[test]
fn tangles_combs_and_swarms_are_refused_by_their_shape() {
    let rng = &mut Rng::with_seed(1);
    let refusal = |shapes: &[Shape]| Shape::check_all(shapes).unwrap_err().to_string();
    assert!(refusal(&[tangle(rng, 10_000)]).contains("too tangled"));

    let comb = |teeth: u32| {
        let corner = |n: u32| [f64::from(n) / f64::from(teeth), f64::from(n % 2)];
        [polygon(&[&Vec::from_iter((0..=teeth).map(corner))])]
    };
    assert_eq!(Shape::check_all(&comb(990)), Ok(()));
    let said = refusal(&comb(1198));
    assert!(said.contains("latitude 0, longitude 0") && said.contains("600 edges"), "{said}");
    assert!(said.contains("the limit is 500"), "{said}");
    // One that was stored before is still an area.
    assert!(area(&comb(1198)).contains(point(0.0, 0.5)));

    let dots = vec![Shape::Point(point(0.0, 0.0)); 50_001];
    assert!(refusal(&dots).contains("50,000"));
    assert_eq!(Shape::check_all(&dots[1..]), Ok(()));
    assert_eq!(Shape::check_all(&[polygon(&[&[[3.0, 4.0]]])]), Ok(()));
}

#[test]
fn a_pile_of_shapes_is_refused_only_where_people_live() {
    let rng = &mut Rng::with_seed(2);
    let people = region(rng, 20_000);
    let mut pile = |west: f64| -> Vec<_> {
        (0..5000).map(|_| square(west + 0.1 * rng.f64(), 0.1 * rng.f64(), 0.9)).collect()
    };
    let (here, far) = (pile(0.0), pile(20.0));
    let blocks = here.chunks(1).map(area).collect();
    let plain = || query(vec![area(&[square(-1.0, -1.0, 3.0)])]);
    for refused in [query(vec![area(&here)]), query(blocks), plain().except(vec![area(&here)])] {
        let said = people.check_cost(&refused).unwrap_err().to_string();
        assert!(said.contains("too intricate") && said.contains("50,000,000 steps"), "{said}");
    }
    assert_eq!(people.check_cost(&query(vec![area(&far)])), Ok(()));

    // A trial that was cut short leaves nothing behind.
    assert!(area(&here).contains(point(0.5, 0.5)));
    assert_eq!(drain(people.audience(&plain()), 5000).len(), 20_000);
}

#[test]
fn each_person_is_in_their_own_of_many_blocks_unless_it_is_excepted() {
    const SIDE: u32 = 30;
    let rng = &mut Rng::with_seed(3);
    let cell = |n: u32| {
        let [west, south] = [n % SIDE, n / SIDE].map(|it| f64::from(it) / f64::from(SIDE));
        area(&[square(west, south, 1.0 / f64::from(SIDE))])
    };
    let cells: Vec<_> = (0..SIDE * SIDE).map(cell).collect();
    let query = query(cells.clone()).except(cells.into_iter().step_by(7).collect());

    let (mut people, mut expected) = (Population::default(), BTreeMap::new());
    for key in (0..5000).map(Key) {
        let block = rng.u32(..SIDE * SIDE);
        let mut inside = |n: u32| (f64::from(n) + 0.01 + 0.98 * rng.f64()) / f64::from(SIDE);
        let home = point(inside(block / SIDE), inside(block % SIDE));
        people.set(key, Whereabouts::new(Some(home), None, None));
        expected.extend((!block.is_multiple_of(7)).then_some((key, block as u16)));
    }
    assert_eq!(people.check_cost(&query), Ok(()));
    let told = drain(people.audience(&query), 1000).into_iter().map(|(_, it)| (it.key, it.block));
    assert_eq!(BTreeMap::from_iter(told), expected);
}

#[test]
fn the_nearest_of_many_blocks_is_found_from_any_distance() {
    let rng = &mut Rng::with_seed(4);
    let mut block = |number: u32| match number % 2 {
        0 => square(rng.f64(), rng.f64(), 0.2 * rng.f64()),
        _ => Shape::Circle(point(rng.f64(), rng.f64()), metres(9e3 * rng.f64())),
    };
    let areas: Vec<_> = (0..40).map(|number| area(&[block(number)])).collect();
    let mut around = |degrees: f64| degrees * (2.0 * rng.f64() - 1.0);
    let homes = [1.0, 5.0, 80.0].repeat(700).into_iter().map(|far| point(around(far), around(far)));
    let (homes, mut people) = (Vec::from_iter(homes), Population::default());
    for (key, home) in (0..).zip(&homes) {
        people.set(Key(key), Whereabouts::new(Some(*home), None, None));
    }
    let query = Query::new(areas.clone(), &hazard("flooding"), Some(Reach::Everyone), now());
    let told = drain(people.audience(&query), 1000);
    assert_eq!(told.len(), homes.len());
    for (_, member) in told {
        let each = areas.iter().map(|area| area.distance(homes[member.key.0 as usize]).metres());
        let nearest = each.fold(f64::INFINITY, f64::min);
        assert!((member.distance_m - nearest).abs() < 1.0, "{member:?} is {nearest} m away");
    }
}
