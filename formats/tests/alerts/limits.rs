//! What is past a limit is refused with its place and the limit, and what is only large is read.

use std::sync::Arc;

use hailer_core::{Area, Key, Population, Query, Reach, Shape, Subscription, Whereabouts};
use hailer_formats::alert::{Alert, AreaSpec};
use hailer_formats::{Error, feeds, geojson, json};
use hailer_needs_data::needs_data;
use serde_json::{Value, json};

use crate::{convert, hazards, message, now, samples};

fn list(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(","))
}

fn alert(fields: &str) -> Result<Alert, Error> {
    let text = format!(r#"{{"hazard": "fire", "headline": "Leave", {fields}}}"#);
    Alert::from_json(text.as_bytes()).map(|(alert, _)| alert)
}

#[track_caller]
fn assert_too_large<T>(read: Result<T, Error>, place: &str, limit: &str) {
    let error = read.map(|_| ()).unwrap_err();
    let said = error.to_string();
    assert!(error.is_too_large() && said.starts_with(place) && said.contains(limit), "{said}");
}

/// A ring that goes up and down 2,000 times.
fn comb() -> Vec<[f64; 2]> {
    (0..=2000).map(|n| [f64::from(n) / 2000.0, f64::from(n % 2)]).collect()
}

#[test]
fn many_small_values_are_refused_wherever_they_stand() {
    let objects = list(r#"{"a":1}"#, 200_000);
    let subscriptions = format!(r#"[{{"where": [["a", "in", {objects}]]}}]"#);
    let read = json::read::<Vec<Subscription>>(subscriptions.as_bytes());
    assert_too_large(read, "[0].where[0][2][", "40 MiB");
    assert_too_large(json::value(objects.as_bytes()), "[", "40 MiB");
    assert_too_large(json::read::<Value>(list("[[]]", 200_000).as_bytes()), "[", "40 MiB");
    let batch = format!(r#"[1, {{"x": {objects}}}]"#);
    assert_too_large(json::items(batch.as_bytes(), 10), "[1].x[", "40 MiB");
    assert_too_large(alert(&format!(r#""area": {objects}"#)), "area[", "40 MiB");
    // Positions are cheap only in an area.
    let positions = list("[1,2]", 250_000);
    let attributes = format!(r#""area": {{}}, "attributes": {{"area": {positions}}}"#);
    assert_too_large(alert(&attributes), "attributes.area[", "40 MiB");

    let file = format!(
        r#"{{"type": "FeatureCollection", "features": [
            {{"type": "Feature", "properties": {{"a": {objects}}}}}, {{"type": "Feature", "id": 2}}]}}"#
    );
    let features: Vec<_> = geojson::features(&file).unwrap().collect();
    assert_too_large(features[0].shapes.clone(), "properties.a[", "40 MiB");
    assert_eq!(features[1].id.as_deref(), Some("2"));
    let entries = feeds::read(file.as_bytes()).unwrap().entries;
    assert!(matches!(&entries[0], feeds::Entry::Unreadable(error) if error.is_too_large()));

    let scraps = format!(r#"{{"type": "FeatureCollection", "features": {}}}"#, list("1", 2000));
    let said = geojson::features(&scraps).map(|_| ()).unwrap_err().to_string();
    assert!(said.starts_with("features") && said.contains("over 1,000"), "{said}");
}

#[test]
fn marks_inside_text_cost_nothing_and_a_batch_has_a_budget_for_each_item() {
    let text = json!({"a": r#"\"{["#.repeat(100_000), "b": r"\u0000"});
    assert_eq!(json::read::<Value>(text.to_string().as_bytes()), Ok(text));
    let nul = json::read::<Value>(br#"{"a": [1, {"b": "\\\u0000"}]}"#).unwrap_err();
    assert_eq!(nul.field(), Some("a[1].b"));
    let batch = list(r#"{"lat":1,"lon":2}"#, 100_000);
    assert_eq!(json::items(batch.as_bytes(), 100_000).unwrap().unwrap().len(), 100_000);
}

#[test]
fn an_area_may_have_more_positions_than_other_json() {
    let ring = format!("[[{}[0,0]]]", "[0,0,9],".repeat(300_000));
    let area = format!(r#"{{"type": "Polygon", "coordinates": {ring}}}"#);
    let read = alert(&format!(r#""area": {area}"#)).unwrap().blocks.remove(0).area;
    assert!(matches!(&read.shapes[..], [Shape::Polygon(it)] if it.rings()[0].len() == 300_001));
    assert_eq!(AreaSpec::read(area.as_bytes(), &mut vec![]), Ok(read));
}

#[test]
fn a_new_tangle_is_refused_in_every_format_and_a_stored_one_loads() {
    let area = json!({"type": "Polygon", "coordinates": [comb()]});
    let point = r#""area": {"lat": 1, "lon": 2}"#;
    for (fields, place) in [
        (format!(r#""area": {area}"#), "area: "),
        (
            format!(r#"{point}, "blocks": [{{"headline": "x", "area": {area}}}]"#),
            "blocks[0].area: ",
        ),
        (format!(r#"{point}, "except": [{{"lat": 1, "lon": 2}}, {area}]"#), "except[1]: "),
    ] {
        assert_too_large(alert(&fields), place, "the limit is 500");
    }
    let points: String = comb().iter().map(|[lon, lat]| format!("{lat},{lon} ")).collect();
    let cap = message(&format!("<info><area><polygon>{points}</polygon></area></info>"));
    assert_too_large(convert(cap), "info[0].area[0].polygon[0]", "tangled");
    let feature = json!({"type": "Feature", "geometry": area}).to_string();
    let shapes = geojson::features(&feature).unwrap().next().unwrap().shapes;
    assert_too_large(shapes, "geometry", "tangled");

    let stored = json!({"hazard": "fire", "headline": "Leave", "area": area}).to_string();
    let stored: Alert = serde_json::from_str(&stored).unwrap();
    let shapes = geojson::read(area.to_string().as_bytes(), &mut vec![]).unwrap();
    assert_eq!((shapes.len(), &shapes), (1, &stored.blocks[0].area.shapes));
}

#[test]
fn translations_cannot_multiply_a_text() {
    let tags = ('a'..='j').flat_map(|a| ('a'..='j').map(move |b| (format!("q{a}{b}"), json!({}))));
    let block = json!({"headline": "x".repeat(16_000), "area": {"lat": 1, "lon": 2},
                       "translations": Value::from_iter(tags)});
    let blocks = list(&block.to_string(), 21);
    let fields = format!(r#""area": {{"lat": 1, "lon": 2}}, "blocks": {blocks}"#);
    assert_too_large(alert(&fields), "translations", "32 MiB");
}

#[test]
fn xml_of_many_small_parts_is_refused() {
    let read = |content: &str| convert(message(&format!("\n{content}")));
    let links = "<x rel='' src='' url='' href=''/>".repeat(100_000);
    assert_too_large(read(&links), "at line 2", "500,000 elements and attributes");
    let names: String = (0..10_000).map(|number| format!("<x{number}/>")).collect();
    assert_too_large(read(&names), "at line 2", "10,000 different names");
    let html = ["<b>".repeat(60), "a".repeat(1_200_000), "</b>".repeat(60)].concat();
    assert_too_large(read(&format!("<note>{html}</note>")), "at line 2", "64 MiB");
    let references = format!("<references>{}</references>", ", ".repeat(10_001));
    assert_too_large(read(&references), "references", "10000");
    let circles = format!("<info><area>{}</area></info>", "<circle>0,0 1</circle>".repeat(100_001));
    assert_too_large(read(&circles), "info[0].area[0].circle[100000]", "100,000");
    let feed = format!("<feed>{}</feed>", "<entry/>".repeat(50_001));
    assert_too_large(feeds::read(feed.as_bytes()), "a page", "50,000 entries");
}

#[test]
#[needs_data]
fn every_county_at_once_is_within_the_limits() {
    let file = std::fs::read_to_string(samples().join("geo/us-counties-fips.geojson")).unwrap();
    let all = alert(&format!(r#""area": {file}"#)).unwrap().blocks.remove(0).area.shapes;
    let counties = geojson::features(&file).unwrap().map(|county| county.shapes.unwrap());
    let counties: Vec<_> = counties.map(|shapes| Arc::new(Area::new(shapes).unwrap())).collect();
    let mut people = Population::default();
    for (key, county) in (0..).zip(&counties) {
        people.set(Key(key), Whereabouts::new(Some(county.centre()), None, None));
    }
    for areas in [vec![Arc::new(Area::new(all).unwrap())], counties] {
        let query = Query::new(areas, hazards().get("fire").unwrap(), Some(Reach::Everyone), now());
        assert_eq!(people.check_cost(&query), Ok(()));
    }
}
