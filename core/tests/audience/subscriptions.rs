use chrono::TimeDelta;
use fastrand::Rng;
use serde_json::{Value, from_value, json};

use super::{brute::travel, *};

fn read<T: serde::de::DeserializeOwned>(value: Value) -> T {
    from_value(value).unwrap()
}

fn hazards() -> Hazards {
    let own = json!({"tsunami": {"topic": "natural/sea", "mandatory": true}});
    Hazards::new(&TierSettings::default(), &read(own)).unwrap()
}

fn origin() -> Point {
    point(47.6, -122.3)
}

fn ask(hazard: &Hazard, attributes: &Value) -> Query {
    Query::new(vec![area(&[Shape::Point(origin())])], hazard, None, now())
        .with_attributes(read(attributes.clone()))
}

fn pick<T: Clone>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())].clone()
}

const GRADES: [&str; 4] = ["minor", "moderate", "severe", "extreme"];
const WORDS: [&str; 6] = ["", "a", "ab", "abé", "b", "3"];

fn condition(rng: &mut Rng) -> Value {
    let compare = pick(rng, &["=", "!=", "<", "<=", ">", ">="]);
    match rng.u8(..9) {
        0 | 1 => json!(["magnitude", compare, f64::from(rng.i8(-1..8)) / 2.0]),
        2 => json!(["severity", compare, pick(rng, &GRADES)]),
        3 if rng.u8(..4) == 0 => json!(["event", "matches", format!("^{}.$", pick(rng, &WORDS))]),
        3 => json!(["event", pick(rng, &["prefix", "suffix", "contains"]), pick(rng, &WORDS)]),
        4 => json!(["event", "in", [pick(rng, &WORDS), pick(rng, &WORDS)]]),
        5 => json!(["event", pick(rng, &["=", "!="]), pick(rng, &WORDS)]),
        6 => json!(["magnitude", "in", [rng.u8(..4), rng.u8(..4)]]),
        7 => json!(["felt", pick(rng, &["=", "!="]), rng.bool()]),
        _ => json!([pick(rng, &["magnitude", "event", "felt"]), "exists"]),
    }
}

fn attributes(rng: &mut Rng) -> Value {
    let events =
        [json!(pick(rng, &WORDS)), json!([pick(rng, &WORDS), pick(rng, &WORDS)]), json!(3)];
    let mut all = json!({
        "magnitude": f64::from(rng.i8(-1..8)) / 2.0,
        "severity": pick(rng, &GRADES),
        "event": pick(rng, &events),
        "felt": pick(rng, &[json!(true), json!(false), json!(null)]),
    });
    all.as_object_mut().unwrap().retain(|_, _| rng.u8(..6) > 0);
    all
}

/// The meaning of a condition, worked out from its JSON alone.
fn holds(condition: &Value, attributes: &Value) -> bool {
    let (name, operand) = (condition[0].as_str().unwrap(), &condition[2]);
    let value = &attributes[name];
    let number =
        |v: &Value| v.as_f64().or(GRADES.iter().position(|grade| v == grade).map(|at| at as f64));
    let same = |a: &Value, b: &Value| a == b || (number(a).is_some() && number(a) == number(b));
    let items = value.as_array().cloned().unwrap_or(vec![value.clone()]);
    let as_operand = |item: &Value| match (name, item) {
        ("event", Value::Number(number)) => json!(number.to_string()),
        _ => item.clone(),
    };
    let items: Vec<_> = items.iter().map(as_operand).collect();
    items.iter().filter(|item| !item.is_null()).any(|item| match condition[1].as_str().unwrap() {
        "exists" => true,
        "=" => same(item, operand),
        "!=" => item.is_string() == operand.is_string() && !same(item, operand),
        "in" => operand.as_array().unwrap().iter().any(|one| same(item, one)),
        "prefix" => item.as_str().is_some_and(|text| text.starts_with(operand.as_str().unwrap())),
        "suffix" => item.as_str().is_some_and(|text| text.ends_with(operand.as_str().unwrap())),
        "contains" => item.as_str().is_some_and(|text| text.contains(operand.as_str().unwrap())),
        "matches" => {
            let start = operand.as_str().unwrap().trim_matches(['^', '.', '$']);
            let rest = item.as_str().and_then(|text| text.strip_prefix(start));
            rest.is_some_and(|rest| rest.chars().count() == 1)
        }
        "<" => number(item) < number(operand),
        "<=" => number(item) <= number(operand),
        ">" => number(item) > number(operand),
        _ => number(item) >= number(operand),
    })
}

#[test]
fn indexed_matching_equals_evaluating_every_subscription() {
    let hazards = hazards();
    let topics: Vec<_> = hazards.topics().into_iter().map(Some).chain([None, None, None]).collect();
    let spot =
        |rng: &mut Rng| travel(origin(), rng.f64() * 360.0, (f64::from(rng.u8(..30)) + 0.5) * MILE);
    let mut told_by = BTreeMap::new();
    for seed in 0..6 {
        let rng = &mut Rng::with_seed(seed);
        let mut population = Population::default();
        let mut people = BTreeMap::new();
        for _ in 0..12 {
            // Each round rewrites and removes subscriptions, so that filters come and go.
            for _ in 0..120 {
                let key = Key(rng.u32(..300));
                let list: Vec<Value> = (0..rng.u8(..4))
                    .map(|_| {
                        let conditions: Vec<_> = (0..rng.u8(..3)).map(|_| condition(rng)).collect();
                        let places: Vec<_> = (0..rng.u8(..3)).map(|_| json!({"name": "school", "at": spot(rng)})).collect();
                        json!({"topic": pick(rng, &topics), "where": conditions, "places": places, "lowest_tier": pick(rng, &Tier::ALL)})
                    })
                    .collect();
                let home = (rng.u8(..8) > 0).then(|| spot(rng));
                population.set(key, Whereabouts::new(home, None, None));
                population.set_subscriptions(key, &read::<Vec<_>>(json!(list)));
                people.insert(key, (home, list));
                if rng.u8(..10) == 0 {
                    population.remove(key);
                    people.remove(&key);
                }
            }
            let hazard =
                hazards.get(pick(rng, &["earthquake", "flooding", "gunshot", "tsunami"])).unwrap();
            let attributes = attributes(rng);
            let tier_at = |at: Option<Point>| {
                let miles = at.map_or(99.0, |at| at.distance(origin()).metres() / MILE);
                Tier::ALL[(miles as usize / 10).min(2)]
            };
            let expected = people.iter().filter_map(|(key, (home, list))| {
                let mut tiers: Vec<_> = (list.is_empty() || hazard.mandatory)
                    .then(|| tier_at(*home))
                    .into_iter()
                    .collect();
                for one in list {
                    let branch =
                        one["topic"].as_str().map_or(String::new(), |topic| format!("{topic}/"));
                    if format!("{}/", hazard.topic).starts_with(&branch)
                        && one["where"].as_array().unwrap().iter().all(|c| holds(c, &attributes))
                    {
                        let places = one["places"]
                            .as_array()
                            .unwrap()
                            .iter()
                            .map(|place| read(place["at"].clone()));
                        let lowest: Tier = read(one["lowest_tier"].clone());
                        tiers.extend(
                            places.chain([*home]).map(tier_at).filter(|tier| *tier <= lowest),
                        );
                    }
                }
                Some((*key, tiers.into_iter().min()?))
            });
            let query = ask(hazard, &attributes);
            let told = drain(population.audience(&query), 50);
            told.iter().for_each(|(_, member)| *told_by.entry(member.placed).or_insert(0) += 1);
            let told: BTreeMap<_, _> =
                told.iter().map(|(tier, member)| (member.key, *tier)).collect();
            assert_eq!(told, expected.collect(), "seed {seed}, {attributes}");
            for key in people.keys() {
                let explained = match population.explain(*key, &query) {
                    Verdict::Told { tier, .. } => Some(tier),
                    _ => None,
                };
                assert_eq!(explained, told.get(key).copied(), "seed {seed}, {key:?}");
            }
        }
    }
    assert!(
        [Placed::Home, Placed::Watched, Placed::Unlocated].iter().all(|how| told_by[how] > 100)
    );
}

#[test]
fn a_filter_shared_by_thousands_is_kept_exactly() {
    let mut population = Population::default();
    let [crime, fire] =
        ["crime", "fire"].map(|topic| [read::<Subscription>(json!({"topic": topic}))]);
    for key in (0..6000).map(Key) {
        population.set(key, Whereabouts::new(Some(origin()), None, None));
        population.set_subscriptions(key, &crime);
    }
    (0..1000).for_each(|key| population.set_subscriptions(Key(key), &fire));
    let told = |name| drain(population.audience(&ask(&hazard(name), &json!({}))), 999).len();
    assert_eq!(["robbery", "fire", "flooding"].map(told), [5000, 1000, 0]);
}

#[test]
fn bad_subscriptions_are_refused_with_the_cause() {
    let refusal = |one: Value| match from_value::<Vec<Subscription>>(json!([{}, one])) {
        Ok(mut list) => Subscription::check_all(&mut list, &hazards()).unwrap_err().to_string(),
        Err(error) => error.to_string(),
    };
    for (condition, cause) in [
        (json!(["magnitude", "~", 5]), "unknown operator"),
        (json!(["magnitude", ">=", "five"]), "cannot be compared"),
        (json!(["magnitude", "=", true]), "cannot be compared"),
        (json!(["Magnitude", ">=", 5]), "as magnitude"),
        (json!(["event", ">", "a"]), "needs a number"),
        (json!(["severity", ">=", 3]), "minor, moderate"),
        (json!(["severity", "=", "bad"]), "minor, moderate"),
        (json!(["event", "prefix", 5]), "needs text"),
        (json!(["event", "in", [1, "a"]]), "one type"),
        (json!(["event", "in", []]), "1 to 256"),
        (json!(["event", "="]), "must be a number, text"),
        (json!(["event"]), "attribute, operator and value"),
    ] {
        let message = refusal(json!({"where": [condition]}));
        assert!(message.contains(cause), "{message}");
    }
    assert!(refusal(json!({"topic": "nature"})).contains("subscription 2: unknown topic"));
    assert!(refusal(json!({"topik": "natural"})).contains("topik"));
    assert!(refusal(json!({"where": vec![json!(["a", "exists"]); 17]})).contains("limit of 16"));
    let regexes = vec![json!(["a", "matches", "b"]); 9];
    assert!(refusal(json!({"where": regexes})).contains("limit of 8"));
}

#[test]
fn topics_may_be_named_by_hazard_and_text_may_spell_a_number() {
    assert_eq!(hazards().topic("Tsunami").unwrap().as_str(), "natural/sea/tsunami");
    assert!(!"crime".parse::<Topic>().unwrap().covers(&"crimes/x".parse().unwrap()));
    let accepts = |condition: Value, value: Value| read::<Condition>(condition).accepts(&value);
    assert!(accepts(json!(["magnitude", ">=", 5]), json!("5.2")));
    assert!(accepts(json!(["severity", ">=", "severe"]), json!("Extreme ")));
    assert!(accepts(json!(["zip", "prefix", "926"]), json!(92617)));
    assert_eq!(read::<Subscription>(json!({"topic": "Gun shot"})).topic, "gun-shot".parse().ok());
    assert!(!accepts(json!(["severity", "<", "severe"]), json!("Unknown")));
    assert_eq!(json!(read::<Condition>(json!(["Event", "exists"]))), json!(["Event", "exists"]));
}

#[test]
fn an_alert_is_warned_of_attributes_that_filters_would_miss() {
    let warnings = |attributes: Value| Condition::blind_spots(&read(attributes));
    assert!(warnings(json!({"severity": "Severe", "urgency": "unknown", "Zone": 1})).is_empty());
    for odd in [json!({"severity": "extrme"}), json!({"severity": 4}), json!({"Magnitude": 5})] {
        assert_eq!(warnings(odd).len(), 1);
    }
}

#[test]
fn weather_with_no_hazard_of_its_own_is_still_natural() {
    let topic = |name: &str, category: &str| {
        hazards().get(name).unwrap().given(&read(json!({"category": category}))).topic.to_string()
    };
    assert_eq!(topic("other", "Met"), "natural/other");
    assert_eq!(topic("other", "Health"), "other");
    assert_eq!(topic("fire", "Met"), "fire");
}

#[test]
fn a_hazard_can_demand_accuracy_or_give_the_benefit_of_the_doubt() {
    let mut population = Population::default();
    let fix = Fix::new(travel(origin(), 0.0, 10.2 * MILE), now(), Some(metres(500.0)));
    population
        .set(Key(0), Whereabouts::new(Some(travel(origin(), 0.0, 25.0 * MILE)), None, Some(fix)));
    let tier = |own: Value| {
        let hazards =
            Hazards::new(&TierSettings::default(), &read(json!({"gunshot": own}))).unwrap();
        let query =
            ask(hazards.get("gunshot").unwrap(), &json!({})).at(now() + TimeDelta::minutes(2));
        let (tier, member) = drain(population.audience(&query), 1)[0];
        assert_eq!(population.explain(Key(0), &query), Verdict::Told { tier, member });
        tier
    };
    assert_eq!(tier(json!({})), Tier::Medium);
    assert_eq!(tier(json!({"nearer_if_unsure": true})), Tier::High);
    assert_eq!(tier(json!({"quality": {"accuracy": "500 m"}})), Tier::Medium);
    assert_eq!(tier(json!({"quality": {"accuracy": "499 m"}})), Tier::Low);
    assert_eq!(tier(json!({"quality": {"max_age": "1 min"}})), Tier::Low);
}

fn county() -> Value {
    json!({
        "region:county": [],
        "region:east": [{"scope": "region:county", "up": [{"topic": "fire"}]}],
        "region:west": [{"scope": "region:county", "down": [{"topic": "natural"}], "positions": false}],
        "region:harbour": [{"scope": "region:east"}, {"scope": "region:west"}],
        "team:red": [],
    })
}

fn scopes(names: &str) -> Vec<Scope> {
    names.split_whitespace().map(|name| name.parse().unwrap()).collect()
}

#[test]
fn an_alert_is_seen_in_every_dimension_that_it_names() {
    let graph = Scopes::new(read(county())).unwrap();
    let mut population = Population::default();
    let members =
        ["region:county", "region:east", "region:west", "region:harbour team:red", "team:red", ""];
    for (key, member_of) in (0..).map(Key).zip(members) {
        population.set(key, Whereabouts::new(Some(origin()), None, None));
        population.set_scopes(key, &scopes("region:east team:red"));
        population.set_scopes(key, &scopes(member_of));
    }
    let told = |name: &str, limits: &str| {
        let hazard = hazard(name);
        let visibility = graph.visibility(&scopes(limits), &hazard.topic, &BTreeMap::new());
        let query = ask(&hazard, &json!({})).with_visibility(visibility);
        let mut keys: Vec<_> =
            drain(population.audience(&query), 9).iter().map(|(_, m)| m.key.0).collect();
        keys.sort_unstable();
        let explained =
            (0..6).filter(|key| population.explain(Key(*key), &query) != Verdict::OutOfScope);
        assert_eq!(keys, explained.collect::<Vec<_>>());
        keys
    };
    assert_eq!(told("flooding", ""), [0, 1, 2, 3, 4, 5]);
    assert_eq!(told("flooding", "region:county"), [0, 1, 2, 3]);
    assert_eq!(told("robbery", "region:county"), [0, 1, 3]);
    assert_eq!(told("flooding", "region:east"), [1, 3]);
    assert_eq!(told("fire", "region:east"), [0, 1, 3]);
    assert_eq!(told("flooding", "region:east region:west"), [1, 2, 3]);
    assert_eq!(told("flooding", "region:county team:red"), [3]);
    let seen = graph.positions_seen_from(&scopes("region:county")[0]);
    assert_eq!(Vec::from_iter(seen), scopes("region:county region:east region:harbour"));
}

#[test]
fn a_limited_sender_stays_within_their_scopes() {
    let graph = Scopes::new(read(county())).unwrap();
    let confine = |asked| graph.confine(&scopes(asked), &scopes("region:east"));
    assert_eq!(confine(""), Ok(scopes("region:east")));
    assert_eq!(confine("region:harbour"), Ok(scopes("region:harbour")));
    assert_eq!(confine("team:red"), Ok(scopes("region:east team:red")));
    assert!(confine("region:east region:west").is_err() && confine("region:county").is_err());
}

#[test]
fn bad_graphs_are_refused() {
    let refusal = |scope: &str, within: &str| {
        let mut graph = county();
        graph[scope] = json!([{"scope": within}]);
        Scopes::new(read(graph)).unwrap_err().to_string()
    };
    assert!(refusal("region:county", "region:harbour").contains("cycle"));
    assert!(refusal("team:red", "team:red").contains("team:red would lie within itself"));
    assert!(refusal("team:red", "region:east").contains("another dimension"));
    assert!(refusal("team:red", "team:blue").contains("unknown scope team:blue"));
}

#[test]
fn a_coarse_position_is_a_fixed_cell_with_an_honest_accuracy() {
    let exact = Fix::new(origin(), now(), Some(metres(5.0)));
    assert_eq!(Privacy::default().disclose(Purpose::Warning, exact), Some(exact));
    assert_eq!(Privacy::default().disclose(Purpose::TeamMap, exact), None);
    let terms: Privacy = read(json!({"team-map": "100 m"}));
    let blur = |point| terms.disclose(Purpose::TeamMap, Fix::new(point, now(), None)).unwrap();
    let mut rng = Rng::with_seed(2);
    for centre in
        [origin(), point(90.0, 0.0), point(-90.0, 0.0), point(0.0, 180.0), point(-80.0, -180.0)]
    {
        let mut cells = std::collections::BTreeSet::new();
        for _ in 0..500 {
            let at = travel(centre, rng.f64() * 360.0, rng.f64() * 150.0);
            let told = blur(at);
            assert_eq!(told.accuracy, Some(metres(100.0)));
            assert!(told.point.distance(at) <= metres(100.0));
            assert_eq!(blur(told.point).point, told.point);
            cells.insert(format!("{:?}", told.point));
        }
        assert!((7..=18).contains(&cells.len()), "{} cells", cells.len());
    }
}
