//! `[inlets.NAME]`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use hailer_adapters::{Destination, Fanout, Subscription};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Inlet;
use super::consume::MAX_MESSAGE_BYTES;
use crate::delivery::{Outlet, Outlets};
use crate::neighbours::Mailbox;
use crate::platform::access::{Caller, Role};
use crate::platform::is_name;

/// The level of an address that is the sender's id.
const ID: &str = "{id}";

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InletConfig {
    pub(super) kind: Kind,
    pub(super) address: String,
    /// Needed only where there are several.
    broker: Option<String>,
    #[serde(default)]
    pub(super) format: Format,
    /// The name under which the broker keeps the inlet's messages.
    queue: Option<String>,
    #[serde(default)]
    drills_only: bool,
}

/// What comes through an inlet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = InletKind)]
pub(super) enum Kind {
    Alerts,
    Positions,
    Answers,
    Events,
    Presence,
    Receipts,
    /// Hailer adds these itself, for `[peers]`.
    Neighbours,
}

/// The format of position reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Format {
    #[default]
    Hailer,
    Owntracks,
    Traccar,
}

impl InletConfig {
    pub(super) fn names_sender(&self) -> bool {
        self.address.contains(ID)
    }
}

/// Checks the inlets' settings, without using the network.
pub(crate) fn read_all(
    inlets: &BTreeMap<String, InletConfig>,
    outlets: &Outlets,
    has_events: bool,
) -> anyhow::Result<Vec<Inlet>> {
    let read = |(name, inlet): (&String, &InletConfig)| {
        ensure!(
            has_events || !matches!(inlet.kind, Kind::Events | Kind::Presence),
            "inlets.{name}: kind: events are off; add an [events] section to the configuration"
        );
        Inlet::new(name, inlet, outlets).context(format!("inlets.{name}"))
    };
    inlets.iter().map(read).collect()
}

impl From<Mailbox> for Inlet {
    fn from(Mailbox { inlet: name, outlet, destination, queue }: Mailbox) -> Self {
        let config = InletConfig {
            kind: Kind::Neighbours,
            address: destination.name(outlet.broker.capabilities().separator),
            broker: Some(outlet.name.clone()),
            format: Format::Hailer,
            queue: Some(queue.clone()),
            drills_only: false,
        };
        let mut subscription = Subscription::new(vec![destination]).durable(queue);
        subscription.max_bytes = MAX_MESSAGE_BYTES;
        let caller = Caller::internal(format!("inlet:{name}"), Role::Reporter);
        Self { name, config, outlet, subscription, caller }
    }
}

impl Inlet {
    fn new(name: &str, config: &InletConfig, outlets: &Outlets) -> anyhow::Result<Self> {
        ensure!(config.kind != Kind::Neighbours, "kind: neighbours are configured under [peers]");
        ensure!(
            is_name(name, |byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte)),
            "an inlet's name may hold only letters, digits, - and _"
        );
        let outlet = match (&config.broker, &outlets.iter().collect::<Vec<_>>()[..]) {
            (_, []) => bail!("an inlet needs a broker under [brokers]"),
            (Some(broker), _) => outlets.named("broker", broker)?,
            (None, [only]) => only,
            (None, _) => bail!("broker: there are several, so say which"),
        };
        ensure!(
            config.format == Format::Hailer || config.kind == Kind::Positions,
            "format: is only for positions"
        );
        ensure!(
            !config.drills_only || config.kind == Kind::Alerts,
            "drills_only: is only for alerts"
        );
        ensure!(
            config.format != Format::Owntracks || config.names_sender(),
            "address: OwnTracks says who it is only in the address, so write it like `owntracks/{ID}/+`"
        );

        let prefix =
            outlet.config.prefix.as_ref().map(|prefix| format!("{prefix}-")).unwrap_or_default();
        let queue = config.queue.clone().unwrap_or_else(|| format!("{prefix}hailer-inlet-{name}"));
        ensure!((1..=200).contains(&queue.len()), "queue: must have 1 to 200 bytes");
        let role = if config.kind == Kind::Alerts { Role::Sender } else { Role::Reporter };
        let mut subscription =
            Subscription::new(vec![Arc::new(destination(config, outlet)?)]).durable(queue);
        subscription.max_bytes = MAX_MESSAGE_BYTES;
        Ok(Self {
            name: name.to_owned(),
            subscription,
            caller: Caller {
                drills_only: config.drills_only,
                ..Caller::internal(format!("inlet:{name}"), role)
            },
            config: config.clone(),
            outlet: outlet.clone(),
        })
    }
}

fn destination(config: &InletConfig, outlet: &Outlet) -> anyhow::Result<Destination> {
    let separator = outlet.broker.capabilities().separator;
    // `positions/{id}` means the same on every broker.
    let address =
        match config.address.strip_suffix(ID).and_then(|rest| rest.strip_suffix(['/', '.'])) {
            Some(rest) => format!("{rest}{separator}{ID}"),
            None => config.address.clone(),
        };
    let ids = address.split(separator).filter(|level| *level == ID).count();
    ensure!(
        ids <= 1 && ids == address.matches('{').count() && address != ID && !address.is_empty(),
        "address: give a name, in which one level between two `{separator}` may be {ID}"
    );
    let segments = outlet.config.prefix.iter().cloned().chain([address]).collect();
    let inlet = Destination::new(segments, if ids == 1 { Fanout::Direct } else { Fanout::Batch });
    for sent_to in outlet.lane.addresses.all(|_| true) {
        let (heard, sent) = (inlet.name(separator), sent_to.name(separator));
        // Where the id is a key or a property it is no part of the name.
        let bare = heard.strip_suffix(&format!("{separator}{ID}")).unwrap_or(&heard);
        let hears = |sent: &str| overlaps(&heard, sent, separator) || bare == sent;
        let hears_singly =
            sent_to.fanout != Fanout::Batch && hears(&format!("{sent}{separator}{ID}"));
        ensure!(
            !(hears(&sent) || hears_singly),
            "address: `{heard}` would hear what Hailer itself sends to `{sent}`"
        );
    }
    Ok(inlet)
}

/// Whether some address fits both names, by any broker's wildcards.
fn overlaps(heard: &str, sent: &str, separator: char) -> bool {
    let mut sent = sent.split(separator);
    for level in heard.split(separator) {
        match (level, sent.next()) {
            ("#" | ">", _) => return true,
            (ID | "+" | "*", Some(_)) | (_, Some(ID)) => {}
            (level, Some(other)) if level == other => {}
            _ => return false,
        }
    }
    sent.next().is_none()
}

#[cfg(test)]
mod tests {
    use crate::Config;

    fn read(url: &str, inlet: &str) -> Result<Config, String> {
        let text = format!("brokers.city.url = '{url}'\ninlets.in = {{ {inlet} }}");
        Config::from_toml(&text).map_err(|error| format!("{error:#}"))
    }

    #[test]
    fn a_mistake_is_named_with_its_place() {
        for (url, inlet, fault) in [
            ("mqtt://mq", "kind = 'alert', address = 'a'", "`alerts`"),
            ("mqtt://mq", "kind = 'alerts', address = 'a', broker = 'town'", "there are: city"),
            (
                "mqtt://mq",
                "kind = 'alerts', address = 'a', format = 'traccar'",
                "only for positions",
            ),
            (
                "mqtt://mq",
                "kind = 'positions', address = 'a', format = 'owntracks'",
                "only in the address",
            ),
            ("mqtt://mq", "kind = 'events', address = 'a'", "events are off"),
            ("mqtt://mq", "kind = 'positions', address = 'at-{id}'", "one level"),
            ("mqtt://mq", "kind = 'positions', address = 'at/{unit}'", "one level"),
            ("mqtt://mq", "kind = 'alerts', address = 'alerts/#'", "itself sends"),
            ("mqtt://mq", "kind = 'answers', address = 'dispatch/answers'", "itself sends"),
            ("activemq://mq", "kind = 'alerts', address = 'alerts.high'", "itself sends"),
            ("kafka://mq", "kind = 'answers', address = 'dispatch/{id}'", "itself sends"),
        ] {
            let message = read(url, inlet).err().expect(inlet);
            assert!(message.contains("inlets.in") && message.contains(fault), "{inlet}: {message}");
        }
        for address in ["alerts/in", "alerts", "dispatch/{id}/answer"] {
            assert_eq!(
                read("mqtt://mq", &format!("kind = 'answers', address = '{address}'")).err(),
                None
            );
        }
    }
}
