//! Where a broker is, for the parts of the comparison that reach it without an adapter.

use anyhow::{Context, Result, bail};
use hailer_adapters::Settings;
use hailer_adapters::raw::{Endpoint, Host, Protocol};

/// Each scheme without TLS, and its usual port.
const PLAIN: [(&str, u16); 6] = [
    ("activemq", 61613),
    ("amqp", 5672),
    ("kafka", 9092),
    ("mqtt", 1883),
    ("nats", 4222),
    ("ws", 80),
];

/// The URL of a broker that is reached without TLS, taken apart.
pub struct Location {
    pub scheme: &'static str,
    pub hosts: Vec<Host>,
    pub user: Option<String>,
    pub password: Option<String>,
    /// What the URL has before its hosts, and after them.
    around: (String, String),
}

impl Location {
    pub fn of(settings: &Settings) -> Result<Self> {
        let url = settings.url.trim();
        let (written, rest) = url.split_once("://").context("its URL has no scheme")?;
        let Some((scheme, port)) = PLAIN.into_iter().find(|it| it.0.eq_ignore_ascii_case(written))
        else {
            bail!("it uses TLS, and its certificate would not be accepted at the relay's address");
        };
        let start = url.rfind('@').map_or(url.len() - rest.len(), |at| at + 1);
        let end = url[start..].find(['/', '?']).map_or(url.len(), |length| start + length);
        let mut bare = Settings::new(&settings.name, &url[..end]);
        bare.options.clone_from(&settings.options);
        bare.options.retain(|name, _| name == "username" || name == "password");
        let endpoint = Endpoint::new(bare, &Protocol::new((scheme, port), ("", 0), &[]))?;
        Ok(Self {
            scheme,
            hosts: endpoint.hosts(),
            user: endpoint.user,
            password: endpoint.password,
            around: (url[..start].into(), url[end..].into()),
        })
    }

    /// The same URL with other hosts.
    pub fn url_with(&self, hosts: &[String]) -> String {
        format!("{}{}{}", self.around.0, hosts.join(","), self.around.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hosts_of_a_url_are_replaced() {
        let url = "AMQP://ops:p@s/s@mq-1,[::1]:9/%2f?heartbeat=9";
        let location = Location::of(&Settings::new("city", url)).unwrap();
        let hosts: Vec<String> = location.hosts.iter().map(Host::to_string).collect();
        assert_eq!(hosts, ["mq-1:5672", "[::1]:9"]);
        assert_eq!(
            location.url_with(&["a:1".into(), "a:2".into()]),
            "AMQP://ops:p@s/s@a:1,a:2/%2f?heartbeat=9"
        );
    }

    #[test]
    fn a_broker_with_tls_cannot_be_relayed() {
        for scheme in ["amqps", "kafkas", "natss", "mqtts", "wss", "activemqs"] {
            let refused = Location::of(&Settings::new("city", format!("{scheme}://mq"))).err();
            assert!(refused.unwrap().to_string().contains("TLS"));
        }
    }
}
