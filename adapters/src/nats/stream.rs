//! Declaring the stream, without disturbing what its operator has set.

use std::num::NonZeroU8;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::connection::Connection;
use super::{Nats, SYNTAX};
use crate::{Destination, Error, ErrorKind};

const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);
/// How long the stream remembers message ids. It is short, because repeats come within seconds of a
/// fault and the server holds every id in memory.
const DUPLICATE_WINDOW: Duration = Duration::from_secs(120);

/// A stream's subjects are replaced whole, so two changes at once would lose one.
static STREAM_UPDATE: Mutex<()> = Mutex::const_new(());

const REPLICAS: u8 = 3;

/// What is known of the stream.
#[derive(Default)]
pub(super) struct Declared {
    /// Messages may have a time to live.
    pub expiry: bool,
    pub warning: Option<String>,
}

impl Declared {
    fn of(broker: &Nats, config: &Value) -> Self {
        let is_alone = config["num_replicas"] == 1 && broker.replicas != Some(NonZeroU8::MIN);
        let warning = is_alone.then(|| {
            format!(
                "the stream `{}` is not replicated, so losing one server stops it and may lose its \
                 messages. Give it more replicas, or set `replicas = 1` to accept that",
                broker.stream
            )
        });
        Self { expiry: config["allow_msg_ttl"] == true, warning }
    }
}

/// Makes sure that a stream stores `destinations`, if the settings allow.
pub(super) async fn declare(
    broker: &Nats,
    connection: &mut Connection,
    destinations: &[Arc<Destination>],
) -> Result<Declared, Error> {
    if !broker.endpoint.declare {
        return Ok(Declared::default());
    }
    let wanted = SYNTAX.filters(destinations, None)?;
    let declared = async {
        // Another dispatcher may create it at the same moment; then the second try finds it.
        match include(broker, connection, &wanted).await {
            Err(error) if error.kind() == ErrorKind::Other => {
                include(broker, connection, &wanted).await
            }
            included => included,
        }
    };
    declared.await.map_err(Error::while_declaring)
}

async fn include(
    broker: &Nats,
    connection: &mut Connection,
    wanted: &[String],
) -> Result<Declared, Error> {
    let action = format!("declare the stream `{}`", broker.stream);
    let has_all = |config: &Value| {
        let held = subjects(config);
        wanted.iter().all(|subject| held.iter().any(|held| SYNTAX.covers(held, subject)))
    };
    if let Some(config) = config(broker, connection, &action).await?.filter(has_all) {
        return Ok(Declared::of(broker, &config));
    }

    // Subjects that another stream stores are left to it: no two streams may overlap.
    let mut ours = Vec::new();
    for subject in wanted {
        if stream_for_subject(connection, subject, &action)
            .await?
            .is_none_or(|name| name == broker.stream)
        {
            ours.push(subject.clone());
        }
    }
    if ours.is_empty() {
        return Ok(Declared::default());
    }
    let all_ours = ours.len() == wanted.len();

    // The wait for the lock times out, so that a frozen server cannot block changes on other
    // servers.
    let _lock = tokio::time::timeout(Duration::from_secs(2), STREAM_UPDATE.lock()).await;
    let (verb, mut config) = match config(broker, connection, &action).await? {
        Some(config) => ("UPDATE", config),
        None => ("CREATE", new_config(broker, connection)),
    };
    let mut held = subjects(&config);
    ours.into_iter().for_each(|subject| SYNTAX.include(&mut held, subject));
    config["subjects"] = held.into();
    let subject = format!("STREAM.{verb}.{}", broker.stream);
    let may_have_fewer =
        verb == "CREATE" && broker.replicas.is_none() && config["num_replicas"] != 1;
    let stream = match connection.api(&action, &subject, &config).await {
        // Two replicas would stop at the loss of either, so the next choice is one.
        Err(error) if error.kind() == ErrorKind::Full && may_have_fewer => {
            config["num_replicas"] = 1.into();
            connection.api(&action, &subject, &config).await?
        }
        stream => stream?,
    };
    let declared = Declared::of(broker, &stream.unwrap_or_default()["config"]);
    Ok(Declared { expiry: declared.expiry && all_ours, ..declared })
}

fn new_config(broker: &Nats, connection: &Connection) -> Value {
    let allowed = if connection.client.server_info().cluster.is_some() { REPLICAS } else { 1 };
    let max_age = broker.max_age_s.map_or(MAX_AGE, |it| Duration::from_secs(it.get().into()));
    let mut config = json!({
        "name": broker.stream,
        "storage": "file",
        "retention": "limits",
        "num_replicas": broker.replicas.map_or(allowed, NonZeroU8::get),
        "max_age": max_age.as_nanos(),
        "duplicate_window": DUPLICATE_WINDOW.min(max_age).as_nanos(),
    });
    for (name, limit) in [("max_bytes", broker.max_bytes), ("max_msgs", broker.max_messages)] {
        if let Some(limit) = limit {
            config[name] = limit.get().into();
        }
    }
    if connection.client.is_server_compatible(2, 11, 0) {
        config["allow_msg_ttl"] = true.into();
    }
    config
}

/// Takes `destinations` and their messages out of the stream, and deletes it if it has no others.
pub(super) async fn remove(
    broker: &Nats,
    connection: &mut Connection,
    destinations: &[Arc<Destination>],
) -> Result<(), Error> {
    let name = &broker.stream;
    let action = format!("remove subjects from the stream `{name}`");
    let unwanted = SYNTAX.filters(destinations, None)?;
    let Some(mut config) = config(broker, connection, &action).await? else { return Ok(()) };
    let (gone, kept): (Vec<_>, Vec<_>) =
        subjects(&config).into_iter().partition(|held| unwanted.contains(held));
    if gone.is_empty() {
        return Ok(());
    }
    if kept.is_empty() {
        return connection
            .api(&action, &format!("STREAM.DELETE.{name}"), &Value::Null)
            .await
            .map(drop);
    }
    for subject in gone {
        connection
            .api(&action, &format!("STREAM.PURGE.{name}"), &json!({ "filter": subject }))
            .await?;
    }
    config["subjects"] = kept.into();
    connection.api(&action, &format!("STREAM.UPDATE.{name}"), &config).await.map(drop)
}

/// The name of the stream that stores `subject`.
pub(super) async fn stream_for_subject(
    connection: &mut Connection,
    subject: &str,
    action: &str,
) -> Result<Option<String>, Error> {
    let names = connection.api(action, "STREAM.NAMES", &json!({ "subject": subject })).await?;
    Ok(names.and_then(|names| names["streams"][0].as_str().map(String::from)))
}

async fn config(
    broker: &Nats,
    connection: &mut Connection,
    action: &str,
) -> Result<Option<Value>, Error> {
    let info =
        connection.api(action, &format!("STREAM.INFO.{}", broker.stream), &Value::Null).await?;
    Ok(info.and_then(|info| info.get("config").filter(|config| config.is_object()).cloned()))
}

fn subjects(config: &Value) -> Vec<String> {
    config["subjects"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .map(String::from)
        .collect()
}
