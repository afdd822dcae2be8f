//! Choosing an adapter by the scheme of a URL.

use std::fmt;
use std::sync::Arc;

use crate::endpoint::{Endpoint, Protocol};
use crate::{Broker, Error, Settings};

type Opened = Result<Arc<dyn Broker>, Error>;
type Open = Arc<dyn Fn(Settings) -> Opened + Send + Sync>;

/// A broker that comes with this crate. Every build knows its schemes, so that a build without the
/// adapter can say which feature is missing.
struct BuiltIn {
    product: &'static str,
    feature: &'static str,
    protocol: Protocol,
    /// `None` if the feature is off.
    open: Option<fn(Endpoint) -> Opened>,
}

/// `Some($open)` if `$feature` is on. Otherwise the path does not exist, and this gives `None`.
macro_rules! if_built {
    ($feature:literal, $open:path) => {{
        #[cfg(feature = $feature)]
        let open: Option<fn(Endpoint) -> Opened> = Some($open);
        #[cfg(not(feature = $feature))]
        let open = None;
        open
    }};
}

const MQTT_OPTIONS: &[&str] = &["mqtt_version", "max_packet_size", "client_id"];

static BUILT_IN: [BuiltIn; 6] = [
    BuiltIn {
        product: "RabbitMQ",
        feature: "rabbitmq",
        protocol: Protocol::new(("amqp", 5672), ("amqps", 5671), &["heartbeat", "queue_type"]),
        open: if_built!("rabbitmq", crate::rabbitmq::open),
    },
    BuiltIn {
        product: "Kafka",
        feature: "kafka",
        protocol: Protocol::new(
            ("kafka", 9092),
            ("kafkas", 9093),
            &["sasl_mechanism", "token_url", "scope", "partitions", "replicas", "properties."],
        ),
        open: if_built!("kafka", crate::kafka::open),
    },
    BuiltIn {
        product: "NATS",
        feature: "nats",
        protocol: Protocol::new(
            ("nats", 4222),
            ("natss", 4222),
            &[
                "token",
                "credentials_file",
                "nkey",
                "tls_first",
                "domain",
                "replicas",
                "max_bytes",
                "max_messages",
                "max_age",
            ],
        ),
        open: if_built!("nats", crate::nats::open),
    },
    BuiltIn {
        product: "MQTT",
        feature: "mqtt",
        protocol: Protocol::new(("mqtt", 1883), ("mqtts", 8883), MQTT_OPTIONS),
        open: if_built!("mqtt", crate::mqtt::open),
    },
    BuiltIn {
        product: "MQTT",
        feature: "mqtt",
        protocol: Protocol::new(("ws", 80), ("wss", 443), MQTT_OPTIONS),
        open: if_built!("mqtt", crate::mqtt::open_over_websocket),
    },
    BuiltIn {
        product: "ActiveMQ",
        feature: "activemq",
        protocol: Protocol::new(("activemq", 61613), ("activemqs", 61612), &[]),
        open: if_built!("activemq", crate::activemq::open),
    },
];

/// The adapters that a program can open, by URL scheme. The default is the built-in ones.
///
/// ```
/// use hailer_adapters::{Adapters, Settings};
///
/// // `tcp://` becomes another way to write `mqtt://`.
/// let adapters = Adapters::default().with("tcp", |mut settings| {
///     settings.url = settings.url.replacen("tcp", "mqtt", 1);
///     hailer_adapters::open(settings)
/// });
/// let broker = adapters.open(Settings::new("city", "tcp://localhost"))?;
/// assert_eq!(broker.capabilities().kind, "mqtt");
/// # Ok::<(), hailer_adapters::Error>(())
/// ```
#[derive(Clone)]
pub struct Adapters {
    /// In the order in which they were added. The schemes are in lower case.
    by_scheme: Vec<(String, Open)>,
}

impl Default for Adapters {
    fn default() -> Self {
        let mut adapters = Self { by_scheme: Vec::new() };
        for BuiltIn { protocol, open, .. } in &BUILT_IN {
            let Some(open) = *open else { continue };
            for scheme in protocol.schemes() {
                adapters =
                    adapters.with(scheme, move |settings| open(Endpoint::new(settings, protocol)?));
            }
        }
        adapters
    }
}

impl Adapters {
    /// Adds an adapter for URLs that begin with `scheme` and `://`, in any letter case. It replaces
    /// any earlier adapter for that scheme, including a built-in one.
    ///
    /// `open` checks the settings and must not use the network. It may be called more than once for
    /// the same broker.
    #[must_use]
    pub fn with(
        mut self,
        scheme: &str,
        open: impl Fn(Settings) -> Result<Arc<dyn Broker>, Error> + Send + Sync + 'static,
    ) -> Self {
        let scheme = scheme.trim_end_matches("://").to_ascii_lowercase();
        self.by_scheme.retain(|(other, _)| *other != scheme);
        self.by_scheme.push((scheme, Arc::new(open)));
        self
    }

    /// Picks the adapter by the URL's scheme and checks the settings. It does not use the network.
    pub fn open(&self, settings: Settings) -> Result<Arc<dyn Broker>, Error> {
        let scheme = settings.scheme();
        if let Some((_, open)) = self.by_scheme.iter().find(|(known, _)| *known == scheme) {
            return open(settings);
        }
        Err(match BUILT_IN.iter().find(|broker| broker.protocol.schemes().contains(&&*scheme)) {
            Some(broker) => Error::not_built(broker.product, broker.feature),
            None => Error::settings(format!(
                "`url` must begin with one of {}://",
                self.schemes().join("://, ")
            )),
        })
    }

    fn schemes(&self) -> Vec<&str> {
        self.by_scheme.iter().map(|(scheme, _)| scheme.as_str()).collect()
    }
}

impl fmt::Debug for Adapters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Adapters").field(&self.schemes()).finish()
    }
}

/// [`Adapters::open`] with the built-in adapters.
pub fn open(settings: Settings) -> Result<Arc<dyn Broker>, Error> {
    Adapters::default().open(settings)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    /// The broker's kind, or the error's text.
    fn opened(adapters: &Adapters, url: &str) -> Result<&'static str, String> {
        let broker = adapters.open(Settings::new("city", url));
        broker.map(|broker| broker.capabilities().kind).map_err(|error| error.to_string())
    }

    /// An adapter that shows by its error that it was the one chosen.
    fn failing(name: &'static str) -> impl Fn(Settings) -> Opened {
        move |settings| Err(Error::new(ErrorKind::Other, format!("{name} got {}", settings.name)))
    }

    #[test]
    fn an_added_adapter_is_chosen_by_its_scheme_and_listed() {
        let adapters = Adapters::default().with("Redis", failing("redis"));
        assert_eq!(opened(&adapters, " REDIS://mq"), Err("redis got city".into()));
        let error = opened(&adapters, "pulsar://mq").unwrap_err();
        assert!(error.starts_with("`url` must begin") && error.ends_with(" redis://"), "{error}");
    }

    #[test]
    fn the_last_adapter_for_a_scheme_replaces_the_others() {
        let adapters =
            Adapters::default().with("kafka", failing("first")).with("kafka://", failing("last"));
        assert_eq!(opened(&adapters, "kafka://mq"), Err("last got city".into()));
    }

    #[test]
    fn a_built_in_broker_opens_or_its_feature_is_named() {
        for (url, product, feature, is_built) in [
            ("amqp://mq", "RabbitMQ", "rabbitmq", cfg!(feature = "rabbitmq")),
            ("kafka://mq", "Kafka", "kafka", cfg!(feature = "kafka")),
            ("kafkas://mq", "Kafka", "kafka", cfg!(feature = "kafka")),
            ("nats://mq", "NATS", "nats", cfg!(feature = "nats")),
            ("mqtt://mq", "MQTT", "mqtt", cfg!(feature = "mqtt")),
            ("activemq://mq", "ActiveMQ", "activemq", cfg!(feature = "activemq")),
        ] {
            let missing = format!("this build has no {product}; build with `--features {feature}`");
            let expected = if is_built { Ok(feature) } else { Err(missing) };
            assert_eq!(opened(&Adapters::default(), url), expected);
        }
    }
}
