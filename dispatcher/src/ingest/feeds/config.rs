//! `[feeds.NAME]`

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use chrono::Utc;
use hailer_core::{Reach, Span};
use hailer_formats::cap::{Info, Message, Severity, Urgency};
use serde::Deserialize;
use url::{Host, Url};

use crate::ingest::cap::{Door, IntakeOptions};
use crate::platform::is_name;
use std::collections::BTreeMap;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FeedConfig {
    pub(super) url: String,
    pub(super) kind: Kind,
    pub(super) mode: Mode,
    #[serde(default = "a_minute")]
    pub(super) every: Span,
    reach: Option<Reach>,
    #[serde(default)]
    events: Vec<String>,
    min_severity: Option<Severity>,
    min_magnitude: Option<f64>,
    #[serde(default)]
    updates: Updates,
    /// Until it is this old, an entry with no expiry is in force while the feed lists it.
    #[serde(default = "thirty_days")]
    keep_listed: Span,
    brokers: Option<Vec<String>>,
    /// Other hosts to which links may be followed.
    #[serde(default)]
    hosts: Vec<String>,
    /// Sent as a bearer token, to the feed's own host alone.
    pub(super) token: Option<String>,
    /// The token as it is written, if it names a file.
    #[serde(skip)]
    pub token_template: Option<String>,
    /// How the publisher can reach the operator; it goes in the User-Agent.
    pub(super) contact: Option<String>,
    pub(super) ca_file: Option<PathBuf>,
}

fn thirty_days() -> Span {
    Span::from_secs(30 * 24 * 3600)
}

fn a_minute() -> Span {
    Span::from_secs(60)
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Cap,
    Nws,
    Usgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    Drill,
    Hold,
    Live,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Updates {
    #[default]
    All,
    NewRecipients,
}

/// Refuses settings that could not work, or would warn the wrong people.
pub(crate) fn check_settings(
    feeds: &BTreeMap<String, FeedConfig>,
    brokers: &[String],
) -> anyhow::Result<()> {
    for (name, feed) in feeds {
        let is_plain = |byte: u8| byte.is_ascii_alphabetic() || b"-_".contains(&byte);
        ensure!(
            is_name(name, is_plain),
            "feeds: the name `{name}` may hold only letters, digits, - and _"
        );
        feed.check(brokers).map_err(|cause| anyhow::anyhow!("feeds.{name}.{cause:#}"))?;
    }
    Ok(())
}

impl FeedConfig {
    fn check(&self, brokers: &[String]) -> anyhow::Result<()> {
        let url = self.address()?;
        // The publishers ask for this. Nobody else is troubled by polls of a mirror on this machine.
        let least = match self.kind {
            _ if is_loopback(&url) => Span::from_millis(50),
            Kind::Cap => Span::from_secs(1),
            Kind::Nws => Span::from_secs(30),
            Kind::Usgs => Span::from_secs(60),
        };
        ensure!(self.every >= least, "every: poll this feed no more often than every {least}");
        if self.kind == Kind::Usgs && !self.has_bounded_reach() {
            bail!(
                "reach: a feed of points needs a distance, or a quake anywhere would warn everyone"
            );
        }
        ensure!(self.reach != Some(Reach::Everyone), "reach: a feed's reach must be a distance");
        ensure!(self.min_magnitude.is_none_or(f64::is_finite), "min_magnitude: not a number");
        let has_words = |event: &String| event.chars().any(char::is_alphanumeric);
        ensure!(self.events.iter().all(has_words), "events: one of them is blank");
        for host in &self.hosts {
            let is_bare = !host.contains(['/', '@', '*']) && listed(host, "https").is_some();
            ensure!(is_bare, "hosts: give a host or host:port, such as alerts.example.org");
        }
        ensure!(
            self.brokers.as_ref().is_none_or(|names| !names.is_empty()),
            "brokers: it is empty"
        );
        for name in self.brokers.iter().flatten() {
            ensure!(brokers.contains(name), "brokers: `{name}` is not configured");
        }
        for (name, text) in [("token", &self.token), ("contact", &self.contact)] {
            let is_plain = |text: &String| text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
            ensure!(text.iter().all(is_plain), "{name}: it may hold only printable ASCII");
        }
        Ok(())
    }

    pub(super) fn has_bounded_reach(&self) -> bool {
        matches!(self.reach, Some(Reach::Within(_)))
    }

    pub(super) fn address(&self) -> anyhow::Result<Url> {
        let url = Url::parse(&self.url).context("url")?;
        ensure!(matches!(url.scheme(), "http" | "https"), "url: it must begin with https or http");
        Ok(url)
    }

    /// Whether `link` leads to the feed's own host and port, or to a listed one.
    pub(super) fn allows(&self, own: &Url, link: &Url) -> bool {
        let is_upgrade = link.scheme() == "https"
            && link.host() == own.host()
            && (link.port(), own.port()) == (None, None);
        let is_listed = |host: &String| {
            listed(host, link.scheme()).is_some_and(|host| host.origin() == link.origin())
        };
        matches!(link.scheme(), "http" | "https")
            && (link.origin() == own.origin() || is_upgrade || self.hosts.iter().any(is_listed))
    }

    pub(super) fn intake_options(&self, message: &Message) -> IntakeOptions {
        let is_wanted = |info: &Info| {
            (self.events.is_empty() || self.events.iter().any(|event| info.is_event(event)))
                && self.min_severity.is_none_or(|least| info.severity >= least)
                && self
                    .min_magnitude
                    .is_none_or(|least| info.magnitude().is_some_and(|m| m >= least))
        };
        // A report of what has happened, such as a quake, grows old however long it is listed.
        let is_open = |info: &Info| info.until().is_none() && info.urgency != Urgency::Past;
        let is_recent = (Utc::now() - message.sent.to_utc()).abs() < self.keep_listed.delta();
        IntakeOptions {
            door: Door::Feed,
            reach: self.reach,
            drill: self.mode == Mode::Drill,
            hold: self.mode == Mode::Hold,
            newcomers_only: self.updates == Updates::NewRecipients,
            brokers: self.brokers.clone(),
            unwanted: !message.warning_infos().any(is_wanted),
            lasts_while_listed: is_recent
                && message.warns()
                && message.warning_infos().all(is_open),
            ..IntakeOptions::default()
        }
    }
}

fn listed(host: &str, scheme: &str) -> Option<Url> {
    Url::parse(&format!("{scheme}://{host}")).ok()
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn feed(more: &str) -> anyhow::Result<FeedConfig> {
        let text = format!("[feeds.f]\nurl = 'https://feed.example/a'\nmode = 'live'\n{more}");
        Ok(crate::Config::from_toml(&text)?.feeds["f"].clone())
    }

    #[test]
    fn unsafe_settings_are_refused_by_name() {
        for (more, expected) in [
            ("kind = 'usgs'", "feeds.f.reach: a feed of points"),
            ("kind = 'usgs'\nreach = 'everyone'", "feeds.f.reach: a feed of points"),
            ("kind = 'nws'\nevery = '5 s'", "feeds.f.every"),
            ("kind = 'cap'\nhosts = ['https://other.example']", "feeds.f.hosts"),
            ("kind = 'cap'\nbrokers = ['city']", "feeds.f.brokers"),
            ("kind = 'cap'\nmin_severity = 'bad'", "feeds.f.min_severity"),
        ] {
            let said = format!("{:#}", feed(more).err().unwrap());
            assert!(said.contains(expected), "{said}");
        }
    }

    #[test]
    fn only_the_own_and_the_listed_hosts_are_allowed() {
        let feed = feed("kind = 'cap'\nhosts = ['Other.example', 'third.example:8080']").unwrap();
        for (link, allowed) in [
            ("https://feed.example/b", true),
            ("http://other.example/b", true),
            ("http://third.example:8080/b", true),
            ("http://feed.example/b", false),
            ("https://feed.example:8443/b", false),
            ("https://other.example:8443/b", false),
            ("https://feed.example.else.example/b", false),
            ("https://feed.example@else.example/b", false),
            ("ftp://other.example/b", false),
        ] {
            let own = feed.address().unwrap();
            assert_eq!(feed.allows(&own, &link.parse().unwrap()), allowed, "{link}");
        }
    }
}
