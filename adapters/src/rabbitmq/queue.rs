//! Declaring a listener's queue, or taking it as it is if it exists.

use std::str::FromStr;

use lapin::options::{QueueBindOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};

use super::RabbitMq;
use super::connection::{Connection, explain};
use crate::{Error, ErrorKind};

const TYPE: &str = "x-queue-type";

/// The setting `queue_type`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum QueueType {
    Quorum,
    Classic,
}

impl FromStr for QueueType {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text {
            "quorum" => Ok(Self::Quorum),
            "classic" => Ok(Self::Classic),
            _ => Err(()),
        }
    }
}

impl QueueType {
    fn arguments(self) -> FieldTable {
        let name = if self == Self::Quorum { "quorum" } else { "classic" };
        let mut arguments = FieldTable::default();
        arguments.insert(TYPE.into(), AMQPValue::LongString(name.into()));
        arguments
    }

    fn arguments_when_new(self) -> FieldTable {
        let mut arguments = self.arguments();
        if self == Self::Quorum {
            // RabbitMQ 4 would drop a message that twenty connections had read ahead and not handled.
            arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(i32::MAX));
        }
        arguments
    }
}

/// Makes sure that the durable queue `name` exists, and returns a warning if it is on one node only.
pub(super) async fn declare_durable(
    broker: &RabbitMq,
    connection: &Connection,
    name: &str,
) -> Result<Option<String>, Error> {
    match durable(connection, name, broker.queue_type.arguments_when_new()).await {
        Ok(()) => return Ok(None),
        // It exists with other arguments, or the server has no quorum queues.
        Err(error) if error.kind() == ErrorKind::Other => {}
        Err(error) => return Err(error),
    }
    if !exists(connection, name).await? {
        durable(connection, name, FieldTable::default()).await?;
    }
    warning(broker, connection, name).await
}

/// For a queue that exists. AMQP tells its type only by refusing to declare it as another.
pub(super) async fn warning(
    broker: &RabbitMq,
    connection: &Connection,
    name: &str,
) -> Result<Option<String>, Error> {
    if broker.queue_type == QueueType::Classic {
        return Ok(None);
    }
    let refusal = match durable(connection, name, QueueType::Quorum.arguments()).await {
        Err(error) if error.kind() == ErrorKind::Other => error.to_string(),
        declared => return declared.map(|()| None),
    };
    Ok((refusal.contains(&format!("'{TYPE}'")) && !refusal.contains("'stream'")).then(|| {
        format!(
            "the queue `{name}` is a classic queue, so losing one node stops it and may lose its \
             messages. Delete it when it is empty, and it is declared again as a quorum queue; or \
             set `queue_type = \"classic\"` to accept that"
        )
    }))
}

pub(super) async fn exists(connection: &Connection, name: &str) -> Result<bool, Error> {
    let options = QueueDeclareOptions { passive: true, ..Default::default() };
    match declare(connection, name, options, FieldTable::default()).await {
        // The same code is given for a classic queue whose node is down.
        Err(error) if error.kind() == ErrorKind::Missing => Ok(false),
        found => found.map(|_| true),
    }
}

/// A queue that is the connection's own, and ends with it.
pub(super) async fn declare_own(connection: &Connection) -> Result<ShortString, Error> {
    let options = QueueDeclareOptions { exclusive: true, auto_delete: true, ..Default::default() };
    declare(connection, "", options, FieldTable::default()).await
}

async fn durable(connection: &Connection, name: &str, arguments: FieldTable) -> Result<(), Error> {
    let options = QueueDeclareOptions { durable: true, ..Default::default() };
    declare(connection, name, options, arguments).await.map(drop)
}

/// It takes a new channel, because a refusal closes it.
async fn declare(
    connection: &Connection,
    name: &str,
    options: QueueDeclareOptions,
    arguments: FieldTable,
) -> Result<ShortString, Error> {
    let queue = connection.channel().await?.queue_declare(name.into(), options, arguments).await;
    Ok(queue.map_err(|cause| explain(&cause, "declare a queue"))?.name().clone())
}

pub(super) async fn bind(
    connection: &Connection,
    queue: &str,
    filters: &[String],
) -> Result<(), Error> {
    let channel = connection.channel().await?;
    for filter in filters {
        let (exchange, options) = (connection.exchange.as_str(), QueueBindOptions::default());
        channel
            .queue_bind(
                queue.into(),
                exchange.into(),
                filter.as_str().into(),
                options,
                FieldTable::default(),
            )
            .await
            .map_err(|cause| explain(&cause, &format!("bind a queue to `{filter}`")))?;
    }
    Ok(())
}
