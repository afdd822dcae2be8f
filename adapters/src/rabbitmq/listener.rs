//! Receiving, from a queue bound to the exchange.

use futures_util::StreamExt;
use lapin::message;
use lapin::options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions};
use lapin::types::FieldTable;

use super::connection::{Connection, explain};
use super::{RabbitMq, SYNTAX, queue};
use crate::socket::Purpose;
use crate::{Delivery, Error, ErrorKind, Listener, Subscription};

const PREFETCH: u16 = 1000;

pub(super) async fn listen(
    broker: &RabbitMq,
    subscription: &Subscription,
) -> Result<Listener, Error> {
    let filters = SYNTAX.subscribed(subscription)?;
    let connection = Connection::open(broker, Purpose::Listen).await?;
    let channel = connection.channel().await?;
    let (queue, warning) = match subscription.durable.as_deref() {
        Some(name) if !broker.endpoint.declare => (name.into(), None),
        Some(name) => {
            let declared = async {
                let warning = queue::declare_durable(broker, &connection, name).await?;
                queue::bind(&connection, name, &filters).await.map(|()| warning)
            };
            (name.into(), declared.await.map_err(Error::while_declaring)?)
        }
        None => {
            let name = queue::declare_own(&connection).await?;
            queue::bind(&connection, name.as_str(), &filters).await?;
            (name, None)
        }
    };

    let action = format!("read the queue `{queue}`");
    let durable = subscription.durable.is_some();
    let options = BasicConsumeOptions { no_ack: !durable, ..Default::default() };
    let consume = async {
        channel.basic_qos(PREFETCH, BasicQosOptions::default()).await?;
        channel.basic_consume(queue, "".into(), options, FieldTable::default()).await
    };
    let consumer = consume.await.map_err(|cause| explain(&cause, &action))?;

    let reader = SYNTAX.reader(&subscription.destinations);
    let deliveries = connection.read_ahead.clone().bound(consumer).map(move |delivery| {
        let _kept_open = (&connection, &channel);
        let message::Delivery { routing_key, properties, data, acker, .. } =
            delivery.map_err(|cause| explain(&cause, &action))?;
        let acknowledge = move || async move {
            match acker.ack(BasicAckOptions::default()).await {
                Ok(true) => Ok(()),
                Ok(false) => Err(Error::lost("before the acknowledgement was sent")),
                Err(cause) => Err(explain(&cause, "take an acknowledgement")),
            }
        };
        let delivery = Delivery::new(
            routing_key.to_string(),
            reader.recipient(routing_key.as_str()),
            properties.content_type().as_ref().map(ToString::to_string),
            data.into(),
        );
        let headers = properties.headers().iter().flatten().filter_map(|(name, value)| {
            let value = str::from_utf8(value.as_long_string()?.as_bytes()).ok()?;
            Some((name.to_string(), value.to_owned()))
        });
        let delivery = delivery.with_headers(headers);
        Ok(if durable { delivery.with_ack(acknowledge) } else { delivery })
    });
    Ok(Listener::new(deliveries).with_warnings(warning))
}

/// Looks for the queue, without declaring or reading it, and returns the warnings.
pub(super) async fn check(
    broker: &RabbitMq,
    subscription: &Subscription,
) -> Result<Vec<String>, Error> {
    SYNTAX.subscribed(subscription)?;
    let connection = Connection::open(broker, Purpose::Listen).await?;
    let Some(name) = &subscription.durable else { return Ok(Vec::new()) };
    match (queue::exists(&connection, name).await, broker.endpoint.declare) {
        (Ok(true), true) => {
            let warning = queue::warning(broker, &connection, name).await;
            warning.map(Vec::from_iter).map_err(Error::while_declaring)
        }
        (Ok(false), false) => Err(Error::missing(format!("queue `{name}`"))),
        // Some servers let an account read a queue that it may not ask about.
        (Err(error), false) if error.kind() == ErrorKind::Denied => Ok(Vec::new()),
        (found, _) => found.map(|_| Vec::new()),
    }
}
