//! Working out a whole audience in order, beside PostGIS and with subscriptions.

use std::f64::consts::TAU;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use hailer_core::{
    Area, Distance, Hazards, Key, Point, Polygon, Population, Query, Reach, Shape, Subscription,
    TierSettings, Whereabouts,
};
use serde_json::{from_value, json};
use sqlx::{AssertSqlSafe, PgConnection};

use super::{MAIN, ScaleRun, median};
use crate::lab::residents::{self, MILE_M};

const FILTERS: usize = 10_000;

pub fn population(homes: &[Point]) -> Population {
    let mut population = Population::loading();
    for (key, home) in (0..).zip(homes) {
        population.set(Key(key), Whereabouts::new(Some(*home), None, None));
    }
    population.finish_loading();
    population
}

pub fn query(shape: Shape, reach: Reach) -> Result<Query> {
    let hazards = Hazards::new(&TierSettings::default(), &Default::default())?;
    let area = Arc::new(Area::new(vec![shape])?);
    Ok(Query::new(vec![area], hazards.get("flooding")?, Some(reach), chrono::Utc::now()))
}

/// Works out all of the audience, and gives its size and the time taken in milliseconds.
pub fn time_audience(
    population: &Population,
    query: impl Fn() -> Result<Query>,
) -> Result<(usize, f64)> {
    let began = Instant::now();
    let mut audience = population.audience(&query()?);
    let size = std::iter::from_fn(|| audience.next_batch(16_000)).map(|it| it.members.len()).sum();
    Ok((size, began.elapsed().as_secs_f64() * 1e3))
}

/// A ragged ring of 1,000 vertices, some 20 miles across.
fn ragged_ring() -> Vec<[f64; 2]> {
    let vertex = |n: u32| {
        let angle = TAU * f64::from(n % 1000) / 1000.0;
        let miles = 10.0 + 3.0 * (5.0 * angle).sin() + 0.7 * (47.0 * angle).sin();
        let point = residents::place(miles * MILE_M * angle.cos(), miles * MILE_M * angle.sin());
        [point.lon(), point.lat()]
    };
    (0..=1000).map(vertex).collect()
}

/// Gives PostGIS's milliseconds for listing everyone by their distance from a point.
pub(super) async fn compare_with_postgis(run: &ScaleRun<'_>) -> Result<f64> {
    let mut db = run.lab.database(MAIN).await?;
    load_postgis(&mut db)
        .await
        .context("PostGIS is needed, or else leave `audience` out of --only")?;
    super::registry::vacuum(run.lab, MAIN).await?;
    let population = population(&run.homes);
    let (centre, ring) = (residents::centre(), ragged_ring());
    let corners: Vec<String> = ring.iter().map(|[lon, lat]| format!("{lon} {lat}")).collect();
    let polygon = Shape::Polygon(Polygon::new(vec![ring], &mut Vec::new())?);
    let reach_m = 20.0 * MILE_M;

    // Distances on the spheroid, as Hailer's are. The keys stay in the server, which spares PostGIS
    // the sending.
    let ordered = |wkt: String, filter: &str| {
        format!(
            "SELECT cardinality(ARRAY(SELECT key FROM (
                 SELECT key, ST_Distance(home, area) AS distance
                 FROM homes, CAST('{wkt}' AS geography) AS area WHERE {filter} OFFSET 0) AS measured
             WHERE {} ORDER BY distance))",
            if filter == "true" { "true".into() } else { format!("distance <= {reach_m}") }
        )
    };
    let point_queries =
        vec![ordered(format!("POINT({} {})", centre.lon(), centre.lat()), "true"); 3];
    // PostGIS is tried in two ways: with the index alone, so that each distance is computed once,
    // and with its own `ST_DWithin`.
    let polygon_queries = [
        format!("home && _ST_Expand(area, {reach_m})"),
        format!("ST_DWithin(home, area, {reach_m})"),
    ]
    .map(|filter| ordered(format!("POLYGON(({}))", corners.join(",")), &filter));

    let within = Reach::Within(Distance::from_metres(reach_m));
    let mut for_a_point_ms = None;
    for (what, shape, reach, queries, target) in [
        ("audience of a point", Shape::Point(centre), Reach::Everyone, point_queries, 40.0),
        ("audience of a polygon", polygon, within, polygon_queries.into(), 50.0),
    ] {
        let once = || time_audience(&population, || query(shape.clone(), reach));
        let (size, mut rounds, mut best_ms) = (once()?.0, Vec::new(), f64::INFINITY);
        // The two take turns, and PostGIS's best counts. Its table is already in memory.
        for sql in queries {
            let began = Instant::now();
            let theirs: i32 = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(&mut db).await?;
            best_ms = best_ms.min(began.elapsed().as_secs_f64() * 1e3);
            rounds.extend((0..3 * run.rounds).map(|_| once()).collect::<Result<Vec<_>>>()?);
            // Its edges are great circles, so a few at the very boundary may differ.
            let differ = size.abs_diff(theirs as usize);
            ensure!(
                differ <= 1 + size / 10_000,
                "{what}: Hailer found {size}, and PostGIS {theirs}"
            );
        }
        let ms = median(rounds.iter().map(|(_, ms)| *ms));
        let figure = run.findings.add(format!("{what}, {size} people"), ms, "ms");
        figure.beside("PostGIS", best_ms).times_as_fast(target);
        for_a_point_ms.get_or_insert(best_ms);
    }
    sqlx::query("DROP TABLE homes").execute(&mut db).await?;
    for_a_point_ms.context("PostGIS was not timed")
}

/// Gives everyone one of the filters. An alert that matches them all is the most costly, since its
/// audience is as large as without filters.
pub(super) fn with_filters(run: &ScaleRun<'_>) -> Result<()> {
    let (plain, people) = (population(&run.homes), run.homes.len());
    let filter = |n: usize| {
        let conditions = json!([["depth", ">=", n], ["severity", ">=", "severe"]]);
        from_value::<Subscription>(json!({"topic": "natural", "where": conditions}))
    };
    let filters = (0..FILTERS.min(people)).map(filter).collect::<Result<Vec<_>, _>>()?;
    let mut subscribed = plain.clone();
    for (key, filter) in (0..people as u32).zip(filters.iter().cycle()) {
        subscribed.set_subscriptions(Key(key), std::slice::from_ref(filter));
    }
    for met in [filters.len(), filters.len() / 2] {
        let alert = || {
            let attributes = from_value(json!({"depth": met - 1, "severity": "extreme"}))?;
            Ok(query(Shape::Point(residents::centre()), Reach::Everyone)?
                .with_attributes(attributes))
        };
        let expected = (0..people).filter(|n| n % filters.len() < met).count();
        let (mut ours, mut unfiltered) = (Vec::new(), Vec::new());
        for _ in 0..3 * run.rounds {
            let (size, ms) = time_audience(&subscribed, alert)?;
            ensure!(size == expected, "the filters let {size} through, and not {expected}");
            ours.push(ms);
            unfiltered.push(time_audience(&plain, alert)?.1);
        }
        let what = format!("audience with {met} of {} filters met", filters.len());
        let figure = run.findings.add(what, median(ours), "ms");
        figure.beside("no filters", median(unfiltered)).at_most_times(2.0);
    }
    Ok(())
}

async fn load_postgis(db: &mut PgConnection) -> Result<()> {
    // If the extension is not installed yet, it is created in the scratch schema and dropped with
    // it.
    let script = "CREATE EXTENSION IF NOT EXISTS postgis;
        SELECT set_config('search_path', current_schema() || ',' || extnamespace::regnamespace, false)
        FROM pg_extension WHERE extname = 'postgis';
        SET work_mem = '256MB';
        SET jit = off;
        CREATE UNLOGGED TABLE homes AS
            SELECT key, ST_Point(home_lon, home_lat, 4326)::geography AS home FROM subscribers;
        CREATE INDEX ON homes USING gist (home);
        ANALYZE homes";
    sqlx::raw_sql(script).execute(db).await?;
    Ok(())
}
