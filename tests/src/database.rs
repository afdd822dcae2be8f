//! A scratch database, and quick ways to people it.

use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

use crate::wait::clean_up;
use crate::{Kind, unique};

/// The latitude and longitude around which [`Database::add_town`] builds.
pub const CENTRE: (f64, f64) = (33.64, -117.84);

/// The point about `miles` north of [`CENTRE`] (right to 0.1% within 100 miles).
pub fn north_of_centre(miles: f64) -> (f64, f64) {
    (CENTRE.0 + miles / 68.92, CENTRE.1)
}

/// The id that [`Database::add_town`] gives to the resident who is `number`th nearest, from 0.
pub fn resident(number: usize) -> String {
    format!("r{number:07}")
}

/// A flood alert at [`CENTRE`], which reaches everyone.
pub fn alert_at_centre(id: &str) -> Value {
    json!({"id": id, "hazard": "flooding", "headline": "Move away from the river",
           "area": {"lat": CENTRE.0, "lon": CENTRE.1}})
}

/// An empty database of one test's own.
pub struct Database {
    name: String,
    url: String,
    /// The shared server's URL. On a private server the database goes when the server does.
    drop_from: Option<String>,
}

impl Database {
    /// On the shared Postgres.
    pub async fn create() -> Self {
        let server = Kind::Postgres.url();
        let mut database = Self::create_on(&server).await;
        database.drop_from = Some(server);
        database
    }

    /// On a private Postgres.
    pub async fn create_on(server: &str) -> Self {
        let name = unique();
        execute(server, format!("CREATE DATABASE {name}")).await.expect("a scratch database");
        let mut url = Url::parse(server).expect("a Postgres URL");
        url.set_path(&name);
        Self { name, url: url.into(), drop_from: None }
    }

    /// One that is there already, such as a standby's copy.
    pub fn at(url: &str) -> Self {
        Self { name: String::new(), url: url.into(), drop_from: None }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A connection, for `sqlx` queries.
    pub async fn connect(&self) -> PgConnection {
        PgConnection::connect(&self.url).await.expect("a connection to Postgres")
    }

    /// Runs statements and commits them.
    pub async fn execute(&self, sql: &str) {
        execute(&self.url, sql.to_owned()).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
    }

    /// Whether this SQL condition is true.
    pub async fn holds(&self, condition: &str) -> bool {
        holds(&self.url, condition).await
    }

    /// Adds subscribers with these ids and homes. A dispatcher must have made the tables.
    pub async fn add_homes(&self, homes: impl IntoIterator<Item = (String, (f64, f64))>) {
        let (ids, (lats, lons)): (Vec<_>, (Vec<_>, Vec<_>)) = homes.into_iter().unzip();
        sqlx::query(
            "INSERT INTO subscribers (id, home_lat, home_lon)
             SELECT * FROM unnest($1::text[], $2::float8[], $3::float8[])",
        )
        .bind(ids)
        .bind(lats)
        .bind(lons)
        .execute(&mut self.connect().await)
        .await
        .expect("the subscribers are added");
    }

    /// Adds so many [`resident`]s to the default high, medium and low tiers of [`CENTRE`].
    pub async fn add_town(&self, tiers: [usize; 3]) {
        let miles = [1.0, 11.0, 21.0].into_iter().zip(tiers).flat_map(|(nearest, count)| {
            (0..count).map(move |at| nearest + 8.0 * at as f64 / count as f64)
        });
        let homes = miles.enumerate().map(|(at, miles)| (resident(at), north_of_centre(miles)));
        self.add_homes(homes.collect::<Vec<_>>()).await;
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Some(server) = self.drop_from.take() {
            let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
            clean_up(async move { drop(execute(&server, sql).await) });
        }
    }
}

pub(crate) async fn holds(url: &str, condition: &str) -> bool {
    let mut connection = PgConnection::connect(url).await.expect("a connection to Postgres");
    let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT ({condition}) IS TRUE")));
    let answer = query.fetch_one(&mut connection).await;
    let _ = connection.close().await;
    answer.unwrap_or_else(|error| panic!("{condition}: {error}"))
}

pub(crate) async fn execute(url: &str, sql: String) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
    connection.close().await
}
