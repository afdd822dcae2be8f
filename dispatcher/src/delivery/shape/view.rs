//! The CloudEvent as a template sees it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use minijinja::Value;
use minijinja::value::{Enumerator, Object, Serde};

use crate::delivery::envelope::{Addressees, Envelope};

/// What all the messages of one envelope have.
#[derive(Debug)]
pub(super) struct Shared {
    attributes: BTreeMap<&'static str, Value>,
    pub data: BTreeMap<String, Value>,
    has_contacts: bool,
}

impl Shared {
    pub fn of(envelope: &Envelope) -> Self {
        let own = envelope.attributes.iter().map(|(name, value)| (*name, value.as_str().into()));
        let data = envelope.data.iter().map(|(name, value)| (name.clone(), Serde(value).into()));
        Self {
            attributes: own.chain([("specversion", "1.0".into())]).collect(),
            data: data.collect(),
            has_contacts: envelope.has_contacts(),
        }
    }
}

/// One message. Its own parts are made into values only if the template asks for them.
#[derive(Debug)]
pub(super) struct Event {
    shared: Arc<Shared>,
    id: Value,
    /// Both as JSON.
    recipients: Vec<u8>,
    contacts: Option<Vec<u8>>,
    was_asked: AtomicBool,
}

impl Event {
    pub fn new(shared: &Arc<Shared>, id: &str, to: &Addressees) -> Arc<Self> {
        let (recipients, contacts) = (to.recipients(), shared.has_contacts.then(|| to.contacts()));
        Arc::new(Self {
            shared: shared.clone(),
            id: id.into(),
            recipients,
            contacts,
            was_asked: false.into(),
        })
    }

    /// Whether anything that is this message's own has been read since the last call.
    pub fn take_was_asked(&self) -> bool {
        self.was_asked.swap(false, Relaxed)
    }

    fn own(&self, value: Option<Value>) -> Option<Value> {
        self.was_asked.store(true, Relaxed);
        value
    }
}

impl Object for Event {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        match name {
            "data" => Some(Value::from_object(Data(self.clone()))),
            "id" => self.own(Some(self.id.clone())),
            _ => self.shared.attributes.get(name).cloned(),
        }
    }
}

#[derive(Debug)]
struct Data(Arc<Event>);

impl Object for Data {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        let event = &self.0;
        event.shared.data.get(name).cloned().or_else(|| match name {
            "recipients" => event.own(serde_json::from_slice(&event.recipients).ok()),
            "contacts" => event.own(serde_json::from_slice(event.contacts.as_ref()?).ok()),
            _ => None,
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let own = ["recipients"].into_iter().chain(self.0.contacts.as_ref().map(|_| "contacts"));
        let names = self.0.shared.data.keys().map(String::as_str).chain(own);
        Enumerator::Values(names.map(Value::from).collect())
    }
}
