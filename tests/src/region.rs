//! Several agencies that are each other's neighbours.

use std::ops::Deref;
use std::sync::Arc;

use futures_util::future::join_all;
use hailer_adapters::{Destination, Fanout, Message, Outcome, Subscription};

use crate::wait::clean_up;
use crate::{Api, Channel, Database, Hailer, Kind, Proxy, signing_key, unique, within};

/// One agency. It dereferences to its dispatcher's [`Api`].
pub struct Agency {
    pub name: String,
    pub hailer: Hailer,
    /// Its way to the shared broker, which it calls `region`.
    pub line: Proxy,
    /// Its own broker, `city`, for residents and units. That is always MQTT.
    pub channel: Channel,
    pub database: Database,
    /// The files beside its configuration, and then that, for a second dispatcher.
    files: Vec<(String, String)>,
    config: String,
}

/// Agencies with a database each, which share one address on one broker.
pub struct Region {
    pub agencies: Vec<Agency>,
    pub address: String,
    shared: Channel,
    kind: Kind,
}

impl Region {
    /// Each agency is given as its name, more lines for each of its `[peers.NAME]`, and more of its
    /// configuration, which follows `[agency]` directly. It returns once each has the others' adverts.
    pub async fn start(kind: Kind, agencies: &[(&str, &str, &str)]) -> Self {
        let mut region = Self::prepare(kind, agencies).await;
        region.up().await;
        region
    }

    /// The same, with no dispatcher started.
    pub async fn prepare(kind: Kind, agencies: &[(&str, &str, &str)]) -> Self {
        let (address, shared) = (format!("aid-{}", unique()), Channel::new(kind));
        let keys = join_all(agencies.iter().map(|_| signing_key())).await;
        let public =
            agencies.iter().zip(&keys).map(|(it, key)| (format!("{}.pub", it.0), key.1.clone()));
        let public = Vec::from_iter(public);
        let mut all = Vec::new();
        for (&(name, peer, rest), key) in agencies.iter().zip(&keys) {
            let (line, channel) = (Proxy::start(&shared.url).await, Channel::new(Kind::Mqtt));
            let mut config = channel.section("city");
            // On NATS the prefix names the stream, which then is this agency's own.
            config += &format!(
                "[brokers.region]\nurl = {:?}\nprefix = '{}-{name}'\nneighbours_only = true\n",
                line.url(),
                shared.prefix
            );
            for (other, ..) in agencies.iter().filter(|other| other.0 != name) {
                config += &format!(
                    "[peers.{other}]\nbroker = 'region'\naddress = '{address}'\n\
                     public_key_file = '{other}.pub'\n{peer}\n"
                );
            }
            config += &format!("[agency]\nname = '{name}'\nkey_file = 'own.key'\n{rest}\n");
            let files = [&public[..], &[("own.key".into(), key.0.clone())]].concat();
            let database = Database::create().await;
            let hailer = dispatcher(&database, &config, &files);
            all.push(Agency { name: name.into(), hailer, line, channel, database, files, config });
        }
        Self { agencies: all, address, shared, kind }
    }

    /// Starts every dispatcher, and waits as [`until_in_touch`](Self::until_in_touch) does.
    pub async fn up(&mut self) {
        join_all(self.agencies.iter_mut().map(|agency| agency.hailer.up())).await;
        self.until_in_touch().await;
    }

    /// Waits until each agency says that all its peers are up, and has their adverts.
    pub async fn until_in_touch(&self) {
        for agency in &self.agencies {
            let is_up = |peer: &serde_json::Value| peer["up"] == true && peer["advert"].is_object();
            agency
                .get_until("/v1/peers", |it| it["peers"].as_array().unwrap().iter().all(is_up))
                .await;
        }
    }

    fn mailbox(&self, agency: &str) -> Arc<Destination> {
        Arc::new(Destination::new(vec![self.address.clone(), agency.into()], Fanout::Batch))
    }

    /// Publishes `body` where `agency` reads its neighbours' messages.
    pub async fn publish(&self, agency: &str, body: impl Into<Vec<u8>>) {
        let (to, mut answers) = (self.mailbox(agency), Vec::new());
        let mut link = self.shared.broker().connect(std::slice::from_ref(&to)).await.unwrap();
        link.send(vec![Message::new(0, unique(), to, None, body.into().into(), None)]);
        within("a confirmation", link.answers(&mut answers)).await.unwrap();
        assert_eq!(answers[0].outcome, Outcome::Confirmed);
    }
}

fn dispatcher(database: &Database, config: &str, files: &[(String, String)]) -> Hailer {
    let hailer = Hailer::prepare(database.url(), config);
    files.iter().for_each(|(name, content)| drop(hailer.write(name, content)));
    hailer
}

impl Agency {
    /// Starts another dispatcher of this agency.
    pub async fn second_dispatcher(&self) -> Hailer {
        let mut hailer = dispatcher(&self.database, &self.config, &self.files);
        hailer.up().await;
        hailer
    }

    /// Its private key, in PEM.
    pub fn key(&self) -> &str {
        &self.files.last().expect("its own key is the last file").1
    }
}

impl Deref for Agency {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.hailer
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.agencies.iter_mut().for_each(|agency| agency.hailer.kill());
        let mailboxes = Vec::from_iter(self.agencies.iter().map(|it| self.mailbox(&it.name)));
        for (agency, mailbox) in self.agencies.iter().zip(&mailboxes) {
            let mut own = Channel::on(&self.shared.url);
            own.prefix = format!("{}-{}", self.shared.prefix, agency.name);
            let queue = format!("hailer-{}-{}", self.address, agency.name);
            let subscription = Subscription::new(vec![mailbox.clone()]).durable(queue);
            let (broker, kind) = (own.broker(), self.kind);
            // On NATS a mailbox is in the stream of whichever agency first declared it.
            let unwanted =
                if kind == Kind::Nats { mailboxes.clone() } else { vec![mailbox.clone()] };
            clean_up(async move {
                // These adapters remove only the queues and sessions that they have used.
                if matches!(kind, Kind::RabbitMq | Kind::Mqtt) {
                    drop(broker.listen(&subscription).await);
                }
                drop(broker.remove(&unwanted).await);
            });
        }
    }
}
