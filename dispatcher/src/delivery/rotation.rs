//! A broker whose secrets are in files, which are read again for each new connection.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use hailer_adapters::{
    Adapters, Broker, Capabilities, Destination, Error, Link, Listener, Settings, Subscription,
};
use parking_lot::Mutex;

use crate::platform::expand;

pub(super) struct RotatingSecrets {
    /// By the setting's name, its text as it is written, with its `${file:PATH}`.
    written: BTreeMap<String, String>,
    adapters: Adapters,
    capabilities: Capabilities,
    /// What worked last.
    current: Mutex<(Settings, Arc<dyn Broker>)>,
}

impl RotatingSecrets {
    pub fn new(
        written: &BTreeMap<String, String>,
        adapters: &Adapters,
        settings: Settings,
    ) -> Result<Self, Error> {
        let broker = adapters.open(settings.clone())?;
        Ok(Self {
            written: written.clone(),
            adapters: adapters.clone(),
            capabilities: broker.capabilities().clone(),
            current: Mutex::new((settings, broker)),
        })
    }

    /// The broker under the account that the files have now, if that is another. A file that is
    /// missing or half-written changes nothing, and neither does one that names another server.
    fn changed(&self, old: Settings) -> Option<(Settings, Arc<dyn Broker>)> {
        let mut settings = old.clone();
        for (name, text) in &self.written {
            let value =
                if name == "url" { &mut settings.url } else { settings.options.get_mut(name)? };
            *value = expand::interpolate(text).ok()?;
        }
        if (&settings.url, &settings.options) == (&old.url, &old.options)
            || place(&settings.url) != place(&old.url)
        {
            return None;
        }
        let broker = self.adapters.open(settings.clone()).ok()?;
        Some((settings, broker))
    }

    /// The old password is tried after the new, so the file and the server may change in any order.
    async fn ask<T, F>(&self, asking: impl Fn(Arc<dyn Broker>) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let (settings, old) = self.current.lock().clone();
        let Some((settings, new)) = self.changed(settings) else { return asking(old).await };
        match asking(new.clone()).await {
            Ok(answer) => {
                tracing::info!(broker = settings.name, "the password in its file has changed");
                *self.current.lock() = (settings, new);
                Ok(answer)
            }
            Err(error) => asking(old).await.map_err(|_| error),
        }
    }
}

/// A URL without its scheme and account.
pub(super) fn place(url: &str) -> &str {
    let url = url.trim_end_matches('/');
    url.rsplit_once('@').or(url.split_once("://")).map_or(url, |(_, place)| place)
}

#[async_trait]
impl Broker for RotatingSecrets {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    async fn connect(&self, destinations: &[Arc<Destination>]) -> Result<Link, Error> {
        self.ask(|broker| async move { broker.connect(destinations).await }).await
    }

    async fn listen(&self, subscription: &Subscription) -> Result<Listener, Error> {
        self.ask(|broker| async move { broker.listen(subscription).await }).await
    }

    async fn check_subscription(&self, subscription: &Subscription) -> Result<Vec<String>, Error> {
        self.ask(|broker| async move { broker.check_subscription(subscription).await }).await
    }

    async fn remove(&self, destinations: &[Arc<Destination>]) -> Result<(), Error> {
        self.ask(|broker| async move { broker.remove(destinations).await }).await
    }
}
