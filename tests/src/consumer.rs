//! A consumer that keeps all it hears.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use hailer_adapters::{Broker, Error, Listener, Subscription};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinHandle;

use crate::{eventually, within};

/// A message that arrived.
#[derive(Clone, Debug)]
pub struct Heard {
    /// As the broker spells it.
    pub address: String,
    /// From the address, key or property.
    pub recipient: Option<String>,
    pub content_type: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub body: Arc<str>,
    /// The body; as a JSON string if it is not JSON.
    pub event: Arc<Value>,
}

impl Heard {
    /// The event's `id`.
    pub fn id(&self) -> &str {
        self.event["id"].as_str().unwrap_or_default()
    }

    /// The event's `type`.
    pub fn kind(&self) -> &str {
        self.event["type"].as_str().unwrap_or_default()
    }

    /// The alert or incident.
    pub fn subject(&self) -> &str {
        self.event["subject"].as_str().unwrap_or_default()
    }

    pub fn tier(&self) -> &str {
        self.event["data"]["tier"].as_str().unwrap_or_default()
    }

    /// Those that the body names.
    pub fn recipients(&self) -> impl Iterator<Item = &str> {
        self.event["data"]["recipients"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }
}

#[derive(Default)]
struct Record {
    heard: Vec<Heard>,
    last_error: Option<Error>,
}

/// Listens in the background and acknowledges what it has kept. A durable one reconnects.
pub struct Consumer {
    record: Arc<Mutex<Record>>,
    task: JoinHandle<()>,
}

impl Consumer {
    /// Returns once nothing that is sent afterwards can be missed.
    pub async fn start(broker: Arc<dyn Broker>, subscription: Subscription) -> Self {
        let first = within("a subscription", broker.listen(&subscription)).await;
        let mut listener = Ok(first.unwrap_or_else(|error| panic!("could not listen: {error}")));
        let record = Arc::<Mutex<Record>>::default();
        let shared = record.clone();
        let task = tokio::spawn(async move {
            loop {
                let ended = async { keep(listener?, &shared).await }.await;
                shared.lock().last_error = ended.err();
                if subscription.durable.is_none() {
                    return;
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
                listener = broker.listen(&subscription).await;
            }
        });
        Self { record, task }
    }

    /// Everything so far, in the order of arrival.
    pub fn heard(&self) -> Vec<Heard> {
        self.record.lock().heard.clone()
    }

    /// Drops what it has heard so far.
    pub fn forget(&self) {
        self.record.lock().heard.clear();
    }

    /// Everyone that a message so far has named.
    pub fn recipients(&self) -> BTreeSet<String> {
        self.heard().iter().flat_map(Heard::recipients).map(String::from).collect()
    }

    /// Waits until what it has heard is `enough`, and gives that.
    pub async fn until(&self, what: &str, mut enough: impl FnMut(&[Heard]) -> bool) -> Vec<Heard> {
        eventually(what, async || {
            let Record { heard, last_error } = &*self.record.lock();
            if enough(heard) {
                return Ok(heard.clone());
            }
            Err(format!("heard {} messages; the last error was {last_error:?}", heard.len()))
        })
        .await
    }

    /// Waits for at least `count` messages.
    pub async fn messages(&self, count: usize) -> Vec<Heard> {
        self.until(&format!("{count} messages"), |heard| heard.len() >= count).await
    }

    /// Waits until messages of this `type` about `subject` have named `count` different
    /// recipients, and gives those messages.
    pub async fn told(&self, kind: &str, subject: &str, count: usize) -> Vec<Heard> {
        let wanted = |heard: &Heard| heard.kind() == kind && heard.subject() == subject;
        let (mut told, mut read) = (HashSet::new(), 0);
        let enough = |heard: &[Heard]| {
            let new = heard[read..].iter().filter(|heard| wanted(heard));
            told.extend(new.flat_map(Heard::recipients).map(String::from));
            read = heard.len();
            told.len() >= count
        };
        let heard = self.until(&format!("{kind} of {subject} to reach {count}"), enough).await;
        heard.into_iter().filter(wanted).collect()
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn keep(mut listener: Listener, record: &Mutex<Record>) -> Result<(), Error> {
    loop {
        let delivery = listener.next().await?;
        let event = serde_json::from_slice(&delivery.body)
            .unwrap_or_else(|_| String::from_utf8_lossy(&delivery.body).into());
        record.lock().heard.push(Heard {
            address: delivery.address.clone(),
            recipient: delivery.recipient.clone(),
            content_type: delivery.content_type.clone(),
            headers: delivery.headers.iter().cloned().collect(),
            body: String::from_utf8_lossy(&delivery.body).into(),
            event: Arc::new(event),
        });
        delivery.ack().await?;
    }
}
