//! Receiving: by plain subscriptions, or durably by JetStream's pull consumers.

use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull};
use async_nats::jetstream::{self};
use async_nats::{Client, Message};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};

use super::connection::{Connection, Fault};
use super::link::CONTENT_TYPE_HEADER;
use super::pull::Pull;
use super::{Nats, SYNTAX, is_name_char};
use crate::socket::Purpose;
use crate::{Delivery, Error, Listener, Subscription};

/// The server does not notice a dead consumer: it sends a message again after this long.
const ACK_WAIT: Duration = Duration::from_secs(5);

type Messages = BoxStream<'static, Result<Message, Error>>;

pub(super) async fn listen(broker: &Nats, subscription: &Subscription) -> Result<Listener, Error> {
    let filters = SYNTAX.subscribed(subscription)?;
    let mut connection = Connection::open(broker, Purpose::Listen).await?;
    let (sources, warning) = match &subscription.durable {
        None => (subscribe(&mut connection, filters).await?, None),
        Some(name) => {
            let stream =
                super::stream::declare(broker, &mut connection, &subscription.destinations).await?;
            let mut sources = Vec::new();
            for (name, filter) in consumers(name, &filters) {
                let consumer = match broker.endpoint.declare {
                    true => create(broker, &mut connection, name, filter).await?,
                    false => find(broker, &mut connection, &name).await?,
                };
                let pull = Pull::start(&connection, consumer.cached_info().clone()).await?;
                sources.push(
                    stream::unfold(pull, async |mut pull| Some((pull.next().await, pull))).boxed(),
                );
            }
            (sources, stream.warning)
        }
    };

    let reader = SYNTAX.reader(&subscription.destinations);
    let acknowledger = subscription.durable.is_some().then(|| connection.client.clone());
    let deliveries = stream::select_all(sources).map_ok(move |message| {
        let content_type = message.headers.as_ref().and_then(|all| all.get(CONTENT_TYPE_HEADER));
        let delivery = Delivery::new(
            message.subject.to_string(),
            reader.recipient(&message.subject),
            content_type.map(ToString::to_string),
            message.payload,
        );
        let headers = message.headers.iter().flat_map(|all| all.iter());
        let headers =
            headers.filter_map(|(name, all)| Some((name.to_string(), all.first()?.to_string())));
        let delivery = delivery.with_headers(headers);
        match acknowledger.clone().zip(message.reply) {
            Some((client, reply)) => delivery.with_ack(|| acknowledge(client, reply)),
            None => delivery,
        }
    });
    let fault = stream::once(async move {
        let mut connection = connection;
        Err(connection.faults.next().await.into_error("read messages"))
    });
    // Messages that have already arrived are delivered before the connection's error.
    Ok(Listener::new(stream::select_with_strategy(deliveries, fault, |(): &mut ()| {
        stream::PollNext::Left
    }))
    .with_warnings(warning))
}

/// Tries what [`listen`] needs, and returns the warnings. It creates no consumer, which would begin
/// to keep messages.
pub(super) async fn check(
    broker: &Nats,
    subscription: &Subscription,
) -> Result<Vec<String>, Error> {
    let filters = SYNTAX.subscribed(subscription)?;
    let mut connection = Connection::open(broker, Purpose::Listen).await?;
    let Some(name) = &subscription.durable else { return Ok(Vec::new()) };
    if !broker.endpoint.declare {
        for (name, _) in consumers(name, &filters) {
            find(broker, &mut connection, &name).await?;
        }
    }
    let stream =
        super::stream::declare(broker, &mut connection, &subscription.destinations).await?;
    Ok(Vec::from_iter(stream.warning))
}

/// Each filter with its consumer's name, since before server 2.10 a consumer has one filter.
fn consumers<'a>(name: &str, filters: &'a [String]) -> Vec<(String, &'a str)> {
    let named = |filter: &'a String| {
        let name = if filters.len() == 1 { name.to_owned() } else { format!("{name}-{filter}") };
        (name.replace(|c| !is_name_char(c), "_"), filter.as_str())
    };
    filters.iter().map(named).collect()
}

async fn acknowledge(client: Client, reply: async_nats::Subject) -> Result<(), Error> {
    client.publish(reply, "+ACK".into()).await.map_err(Error::lost)?;
    client.flush().await.map_err(Error::lost)
}

async fn subscribe(
    connection: &mut Connection,
    filters: Vec<String>,
) -> Result<Vec<Messages>, Error> {
    let client = connection.client.clone();
    let mut sources = Vec::new();
    for filter in filters {
        sources.push(client.subscribe(filter).await.map_err(Error::lost)?.map(Ok).boxed());
    }
    // NATS does not confirm a subscription. It handles commands in order, so any reply to a later
    // request, even a denial, shows that the subscription is in place.
    tokio::select! {
        biased;
        fault = connection.faults.next() => if let Fault::Fatal(error) = fault {
            return Err(error);
        },
        _ = client.request(client.new_inbox(), "".into()) => {}
    }
    Ok(sources)
}

async fn create(
    broker: &Nats,
    connection: &mut Connection,
    name: String,
    filter: &str,
) -> Result<PullConsumer, Error> {
    let context = jetstream::with_prefix(connection.client.clone(), &connection.api_prefix);
    let action = format!("use the consumer `{name}`");
    let stream = super::stream::stream_for_subject(connection, filter, &action)
        .await?
        .unwrap_or_else(|| broker.stream.clone());
    let config = pull::Config {
        durable_name: Some(name),
        filter_subject: filter.into(),
        deliver_policy: DeliverPolicy::New,
        ack_policy: AckPolicy::Explicit,
        ack_wait: ACK_WAIT,
        ..Default::default()
    };
    let created =
        connection.unless_fault(&action, context.create_consumer_on_stream(config, stream)).await;
    created
        .and_then(|made| made.map_err(|cause| Error::other(&action, cause)))
        .map_err(Error::while_declaring)
}

async fn find(
    broker: &Nats,
    connection: &mut Connection,
    name: &str,
) -> Result<PullConsumer, Error> {
    let context = jetstream::with_prefix(connection.client.clone(), &connection.api_prefix);
    let action = format!("use the consumer `{name}`");
    let found = connection
        .unless_fault(&action, context.get_consumer_from_stream(name, &broker.stream))
        .await?;
    found.map_err(|cause| {
        Error::missing(format!("pull consumer `{name}` on `{}` ({cause})", broker.stream))
    })
}
