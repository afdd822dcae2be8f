use super::*;

fn load(text: &str) -> Places {
    read(text.as_bytes(), &Options::default(), None).unwrap()
}

fn keys(places: &Places) -> Vec<&str> {
    places.places.iter().map(|place| place.key.as_str()).collect()
}

/// The latitude at which `places` puts someone with this code or name.
fn latitude(places: &Places, text: &str) -> Option<f64> {
    let find = |key: &String| places.places.iter().find(|place| place.key == *key);
    resident_keys(text).iter().find_map(find).map(|place| place.centre.lat())
}

/// One square for each set of properties.
fn areas(properties: &[&str]) -> String {
    let square = r#"{"type": "Polygon", "coordinates": [[[1,1],[2,1],[2,2],[1,2],[1,1]]]}"#;
    let feature = |p| format!(r#"{{"type":"Feature","properties":{{{p}}},"geometry":{square}}}"#);
    let features: Vec<_> = properties.iter().map(feature).collect();
    format!(r#"{{"type": "FeatureCollection", "features": [{}]}}"#, features.join(","))
}

#[test]
fn a_postal_code_is_found_however_it_is_written() {
    let places = load("Postcode,lat,lon\n2134,1,9\nT2W,2,9\nSW1A 1AA,3,9\n100-0001,4,9\n");
    for zip in ["02134", "2134", "02134-1001", "2134-1001", "021341001", "21341001", "MA 02134"] {
        assert_eq!(latitude(&places, zip), Some(1.0), "{zip}");
    }
    assert_eq!(latitude(&places, "t2w 4h7"), Some(2.0));
    assert_eq!(latitude(&places, "sw1a1aa"), Some(3.0));
    assert_eq!(latitude(&places, "1000001"), Some(4.0));
    assert_eq!(latitude(&places, "02135"), None);
}

#[test]
fn the_gazetteers_and_geonames_need_no_options() {
    let zctas = load("GEOID\tALAND\tINTPTLAT\tINTPTLONG   \n00601\t5\t18.2\t-66.7\n");
    assert_eq!(keys(&zctas), ["POSTAL:00601"]);
    let towns = load("USPS|GEOID|NAME|INTPTLAT|INTPTLONG\nCA|0636770|Irvine city|33.7|-117.8\n");
    assert_eq!(keys(&towns), ["NAME:irvine", "NAME:irvine,ca"]);
    let geonames = load("US\t83702\tBoise\tIdaho\tID\tAda\t001\t\t\t43.6\t-116.2\t4\n");
    assert_eq!(keys(&geonames), ["NAME:boise", "NAME:boise,id", "POSTAL:83702"]);
    assert_eq!(keys(&load("id,name,lat,lon\n501,Woodbridge,1,2\n")), ["NAME:woodbridge"]);
}

#[test]
fn a_shared_name_places_nobody_unless_the_state_is_given() {
    let places = load(
        "zip,city,state,lat,lon\n11111,Salem,OR,45,-123\n11112,Salem,OR,45.5,-123\n\
         22222,Salem,MA,42,-71\n33333,La Cañada,CA,34,-118\n11111,Far,OR,10,10\n44444,X,OR,,\n",
    );
    assert_eq!(latitude(&places, "Salem"), None);
    assert_eq!(latitude(&places, "SALEM, or"), Some(45.25));
    assert_eq!(latitude(&places, "la canada"), Some(34.0));
    assert!(places.warnings[0].contains("\"Salem\" on line 2"));
    assert_eq!(places.rejected.iter().map(|row| row.line).collect::<Vec<_>>(), [6, 7]);
}

#[test]
fn a_county_answers_to_all_its_codes() {
    for properties in [
        r#""GEO_ID": "0500000US06059", "NAME": "Orange""#,
        r#""STATEFP": "06", "COUNTYFP": "059", "GEOID": "06059", "NAME": "Orange""#,
        r#""STATE": 6, "COUNTY": 59, "id": 1"#,
        r#""FIPS": 6059"#,
        r#""SAME": "006059""#,
        r#""code": "UGC:CAC059""#,
        r#""scheme": "fips", "code": "06059""#,
    ] {
        assert_eq!(keys(&load(&areas(&[properties]))), ["FIPS:06059"], "{properties}");
    }
    for code in ["SAME:006059", "FIPS6:006059", "fips:06059", "UGC:CAC059"] {
        assert_eq!(Search::new(code).exact[0], "FIPS:06059", "{code}");
    }
    let corner = Search::new("SAME:106059");
    assert_eq!([&corner.exact[0], &corner.enclosing[0]], ["SAME:106059", "FIPS:06059"]);
    assert_eq!(Search::new("SAME:006000").parts.as_deref(), Some("FIPS:06"));
    assert_eq!(Search::new("UGC:CAZ059").exact[0], "UGC:CAZ059");
}

#[test]
fn other_schemes_are_kept_apart_and_parts_are_joined() {
    let zones = load(&areas(&[r#""STATE": "CA", "ZONE": "554""#, r#""STATE": "CA", "ZONE": 554"#]));
    assert_eq!((keys(&zones), zones.places[0].shapes.len()), (vec!["UGC:CAZ554"], 2));
    let zips = load(&areas(&[r#""ZCTA5CE20": "92617", "FIPS": "06059""#]));
    assert_eq!(keys(&zips), ["POSTAL:92617"]);

    let text = areas(&[r#""code": "4718814""#]);
    let search = Search::new("profile:CAP-CP:Location:0.3:4718814");
    let unlabelled = load(&text);
    assert!(search.exact.contains(&unlabelled.places[0].key));
    assert!(unlabelled.warnings[0].contains("--scheme"));
    let scheme = Some("profile:CAP-CP:Location:0.3");
    let labelled = read(text.as_bytes(), &Options::default(), scheme).unwrap();
    assert_eq!(labelled.places[0].key, search.exact[0]);
    assert!(!Search::new("OTHER:4718814").exact.contains(&labelled.places[0].key));
}

#[test]
fn a_long_file_of_bad_rows_is_refused_whole() {
    let file = format!("zip,lat,lon\n{}", "1,,\n".repeat(100_001));
    let said = super::read(file.as_bytes(), &Options::default(), None).unwrap_err().to_string();
    assert!(
        said.contains("over 100,000 rows") && said.contains("on line 2, there are no"),
        "{said}"
    );
}
