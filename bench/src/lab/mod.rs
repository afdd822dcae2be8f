//! Where measurements are made: a real dispatcher on scratch schemas, whose alerts are all drills,
//! under prefixes of its own. It is safe on an agency's own servers, and removes what it made.

mod dispatcher;
pub mod machine;
pub mod residents;

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hailer::{Config, PrivatePostgres};
use hailer_adapters::{Broker, Destination, Fanout};
use hailer_core::Tier;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use toml::{Table, Value};

pub use dispatcher::{Dispatcher, Progress, client};

/// Broker settings that the benchmark drops. They say where an agency's traffic goes, how fast,
/// in what shape, or what comes back, and not how to connect.
const IGNORED_SETTINGS: [&str; 12] = [
    "addresses",
    "stream",
    "declare",
    "delivery",
    "max_rate",
    "include_contact",
    "message",
    "prefix",
    "needs_contact",
    "receipts",
    "receipt_timeout",
    "test_recipients",
];

#[derive(clap::Args)]
pub struct Servers {
    /// A dispatcher's configuration, of which only the database and brokers are used
    /// [default: a private Postgres and an embedded MQTT broker]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Only these brokers of the configuration
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    brokers: Vec<String>,
}

impl Servers {
    /// The brokers that `--brokers` names.
    pub fn chosen(&self) -> &[String] {
        &self.brokers
    }

    /// All the servers of this configuration.
    pub fn of(config: PathBuf) -> Self {
        Self { config: Some(config), brokers: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Each,
    Batch,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        ["each", "batch"][self as usize]
    }
}

/// One broker, in one delivery mode.
pub struct BrokerSetup {
    /// The broker's name in the configuration.
    pub name: String,
    pub mode: Mode,
    /// Whether the lab was given its mode for a second time, to have other addresses in that mode.
    pub is_spare: bool,
    /// Whether it is the broker that the lab runs itself when none is configured.
    pub is_embedded: bool,
    pub broker: Arc<dyn Broker>,
    pub settings: hailer_adapters::Settings,
    /// How many messages the dispatcher keeps in flight on it.
    pub window: usize,
    table: Table,
    used: Mutex<Vec<Arc<Destination>>>,
}

impl BrokerSetup {
    fn new(lab: &str, number: usize, name: &str, mut table: Table, mode: Mode) -> Result<Self> {
        table.retain(|key, _| !IGNORED_SETTINGS.contains(&key));
        if let Some(Value::String(id)) = table.get_mut("client_id") {
            // Under the same id it would disconnect the agency's own dispatcher.
            id.push_str("-{random}");
        }
        table.insert("delivery".into(), mode.as_str().into());
        table.insert("prefix".into(), format!("bench-{lab}-{number}").into());
        let alone = table_of([("brokers", table_of([(name, table.clone().into())]).into())]);
        let (settings, window) = Config::from_toml(&alone.to_string())?.broker(name)?;
        let broker = hailer_adapters::open(settings.clone())?;
        let setup = Self {
            name: name.into(),
            mode,
            is_spare: false,
            is_embedded: false,
            broker,
            settings,
            window,
            table,
            used: Mutex::default(),
        };
        // The dispatcher declares these, so they are to be removed too.
        setup.alerts();
        setup.destination(&["dispatch"], Fanout::Direct);
        Ok(setup)
    }

    /// The name of this broker in the benchmark dispatcher's configuration.
    pub fn label(&self) -> String {
        format!("{}-{}{}", self.name, self.mode.as_str(), if self.is_spare { "-2" } else { "" })
    }

    /// A drill address under this setup's prefix. It is remembered, to be removed at the end.
    pub fn destination(&self, segments: &[&str], fanout: Fanout) -> Arc<Destination> {
        self.live_destination(&[&["drills"], segments].concat(), fanout)
    }

    /// Any address under this setup's prefix, which is likewise removed at the end.
    pub fn live_destination(&self, segments: &[&str], fanout: Fanout) -> Arc<Destination> {
        let start = self.settings.prefix.iter().map(String::as_str);
        let segments = start.chain(segments.iter().copied()).map(str::to_owned).collect();
        let destination = Arc::new(Destination::new(segments, fanout));
        let mut used = self.used.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if !used.contains(&destination) {
            used.push(destination.clone());
        }
        destination
    }

    /// Where the dispatcher sends each tier.
    pub fn alerts(&self) -> [Arc<Destination>; 3] {
        let fanout = if self.mode == Mode::Each { Fanout::Each } else { Fanout::Batch };
        Tier::ALL.map(|tier| self.destination(&["alerts", tier.as_str()], fanout))
    }

    async fn clear(&self) -> Result<()> {
        let used = self.used.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).clone();
        // ActiveMQ's queues have to be read to their ends, and may hold a million messages.
        let removing = tokio::time::timeout(Duration::from_secs(600), self.broker.remove(&used));
        Ok(removing.await.map_err(|_| anyhow!("it was not emptied within 10 minutes"))??)
    }
}

/// Fails if the broker does not answer within a minute.
pub async fn with_timeout<T>(
    asking: impl Future<Output = Result<T, hailer_adapters::Error>>,
) -> Result<T> {
    let asking = tokio::time::timeout(Duration::from_secs(60), asking);
    Ok(asking.await.map_err(|_| anyhow!("the broker did not answer"))??)
}

fn table_of<const N: usize>(entries: [(&str, Value); N]) -> Table {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

pub struct Lab {
    /// The brokers that could be reached, once for each delivery mode.
    pub setups: Vec<BrokerSetup>,
    /// The name of each broker that could not be reached, with the cause.
    pub unreachable: Vec<(String, String)>,
    name: String,
    database: Table,
    schemas: Mutex<Vec<String>>,
    postgres: Option<PrivatePostgres>,
    folder: tempfile::TempDir,
}

impl Lab {
    /// Sets up the lab, does `work` in it, and clears it away, also after an error or Ctrl-C.
    pub async fn run<T>(
        servers: &Servers,
        modes: &[Mode],
        work: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let lab = Self::open(servers, modes).await?;
        let mut terminate =
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
        let outcome = tokio::select! {
            outcome = work(&lab) => outcome,
            _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
            _ = terminate.recv() => Err(anyhow!("told to stop")),
        };
        lab.close().await;
        outcome
    }

    async fn open(servers: &Servers, modes: &[Mode]) -> Result<Self> {
        machine::allow_many_connections();
        let (mut config, mut has_database) = (Table::new(), false);
        if let Some(path) = &servers.config {
            // Load it as a dispatcher would first, because that gives the best error messages.
            has_database = Config::load(Some(path))?.database_url().is_some();
            config = hailer_formats::text::decode(&std::fs::read(path)?).parse()?;
        }
        let mut section =
            |name: &str| config.remove(name).and_then(|it| it.try_into::<Table>().ok());
        let (mut database, mut brokers) =
            (section("database").unwrap_or_default(), section("brokers").unwrap_or_default());
        let is_embedded = brokers.is_empty();
        if is_embedded {
            let url = hailer_adapters::embedded::start(([127, 0, 0, 1], 0).into())?;
            brokers.insert("embedded".into(), table_of([("url", url.into())]).into());
        }
        for name in &servers.brokers {
            ensure!(brokers.contains_key(name), "--brokers: no broker is called `{name}`");
        }
        brokers.retain(|name, _| {
            servers.brokers.is_empty() || servers.brokers.iter().any(|n| n == name)
        });

        let folder = tempfile::Builder::new().prefix("hailer-bench-").tempdir()?;
        let mut postgres = None;
        if !has_database {
            let private = postgres.insert(PrivatePostgres::start(folder.path()).await?);
            database = table_of([("url", private.url().into())]);
        }
        let name = format!("{:08x}", rand::random::<u32>());
        let (mut setups, mut unreachable) = (Vec::new(), Vec::new());
        for (broker, table) in brokers {
            for (place, mode) in modes.iter().enumerate() {
                let mut setup = BrokerSetup::new(
                    &name,
                    setups.len(),
                    &broker,
                    table.clone().try_into()?,
                    *mode,
                )?;
                (setup.is_spare, setup.is_embedded) = (modes[..place].contains(mode), is_embedded);
                if let Err(cause) = with_timeout(setup.broker.connect(&setup.alerts())).await {
                    unreachable.push((broker, cause.to_string()));
                    break;
                }
                setups.push(setup);
            }
        }
        Ok(Self {
            setups,
            unreachable,
            name,
            database,
            schemas: Mutex::default(),
            postgres,
            folder,
        })
    }

    /// The configuration of a dispatcher on the scratch schema with this label.
    fn config(&self, label: &str) -> Table {
        let schema = format!("hailer_bench_{}_{label}", self.name);
        let mut schemas = self.schemas.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if !schemas.contains(&schema) {
            schemas.push(schema.clone());
        }
        let mut database = self.database.clone();
        database.insert("schema".into(), schema.into());
        let brokers = self.setups.iter().map(|setup| (setup.label(), setup.table.clone().into()));
        let nowhere = table_of([("high", "0 m".into()), ("medium", "0 m".into())]);
        table_of([
            ("database", database.into()),
            ("alerts", table_of([("drills_only", true.into())]).into()),
            // A hazard for which everyone is in the low tier.
            ("hazards", table_of([("bulk", nowhere.into())]).into()),
            ("brokers", brokers.collect::<Table>().into()),
        ])
    }

    /// Starts a dispatcher on the scratch schema with this label, which it makes if need be.
    pub async fn dispatcher(&self, label: &str) -> Result<Dispatcher> {
        self.dispatcher_with(label, |_| ()).await
    }

    /// Like [`dispatcher`](Self::dispatcher), with a `change` to its configuration.
    pub async fn dispatcher_with(
        &self,
        label: &str,
        change: impl FnOnce(&mut Table),
    ) -> Result<Dispatcher> {
        let mut config = self.config(label);
        change(&mut config);
        let path = self.folder.path().join(format!("{label}.toml"));
        // It can hold passwords, so only this user may read it.
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?;
        file.write_all(config.to_string().as_bytes())?;
        Dispatcher::start(&path).await
    }

    /// A connection that sees the scratch schema with this label.
    pub async fn database(&self, label: &str) -> Result<PgConnection> {
        let config = Config::from_toml(&self.config(label).to_string())?;
        let url = config.database_url().context("no database")?;
        Ok(PgConnection::connect(&url).await?)
    }

    async fn close(mut self) {
        for setup in &self.setups {
            if let Err(error) = setup.clear().await {
                let prefix = setup.settings.prefix.as_deref().unwrap_or_default();
                eprintln!("warning: `{prefix}` is left on {}: {error:#}", setup.name);
            }
        }
        if let Some(postgres) = self.postgres.take() {
            return postgres.stop().await;
        }
        let schemas = std::mem::take(self.schemas.get_mut().unwrap_or_else(|it| it.into_inner()));
        for schema in schemas {
            let dropping = async {
                let drop = AssertSqlSafe(format!("DROP SCHEMA IF EXISTS {schema} CASCADE"));
                anyhow::Ok(sqlx::query(drop).execute(&mut self.database("none").await?).await?)
            };
            if let Err(error) = dropping.await {
                eprintln!("warning: the schema {schema} is left in the database: {error:#}");
            }
        }
    }
}
