//! [`Settings`], checked and taken apart.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};

use percent_encoding::percent_decode_str;

use crate::tls::Tls;
use crate::{Error, Settings};

/// Options of every kind of broker, for credentials that are awkward to put in a URL.
const COMMON_OPTIONS: [&str; 2] = ["username", "password"];

/// The URL schemes of one kind of broker, and the names of its own settings.
#[derive(Clone, Copy, Debug)]
pub struct Protocol {
    plain: (&'static str, u16),
    secure: (&'static str, u16),
    options: &'static [&'static str],
}

impl Protocol {
    /// `plain` is the scheme without TLS, in lower case, and its default port. `secure` is the same
    /// with TLS. `options` are the names allowed in [`Settings::options`] and in the URL's query,
    /// besides `username` and `password`. One that ends in `.` allows every name that begins so.
    pub const fn new(
        plain: (&'static str, u16),
        secure: (&'static str, u16),
        options: &'static [&'static str],
    ) -> Self {
        Self { plain, secure, options }
    }

    pub(crate) fn schemes(&self) -> [&'static str; 2] {
        [self.plain.0, self.secure.0]
    }
}

/// One server of a broker. It is displayed as `NAME:PORT`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Host {
    /// A host name or an IP address. An IPv6 address has no brackets.
    pub name: String,
    /// The URL's port, or else the scheme's default.
    pub port: u16,
}

/// Where a broker is, and how to log in. It holds secrets, so it is not `Debug`.
///
/// ```
/// use hailer_adapters::Settings;
/// use hailer_adapters::raw::{Endpoint, Protocol};
///
/// const REDIS: Protocol = Protocol::new(("redis", 6379), ("rediss", 6380), &["database"]);
///
/// let endpoint = Endpoint::new(Settings::new("city", "redis://ops:p%40ss@a,b?database=2"), &REDIS)?;
/// assert_eq!(endpoint.hosts()[1].to_string(), "b:6379");
/// assert_eq!(endpoint.password.as_deref(), Some("p@ss"));
/// assert_eq!(endpoint.option("database", "a number")?, Some(2));
/// assert!(!endpoint.uses_tls());
/// # Ok::<(), hailer_adapters::Error>(())
/// ```
pub struct Endpoint {
    /// See [`Settings::name`].
    pub name: String,
    /// See [`Settings::declare`].
    pub declare: bool,
    /// See [`Settings::prefix`].
    pub prefix: Option<String>,
    /// See [`Settings::container`].
    pub container: Option<String>,
    /// From the `username` setting, or else from the URL.
    pub user: Option<String>,
    /// From the `password` setting, or else from the URL.
    pub password: Option<String>,
    /// The URL's path, decoded, and without its leading `/`.
    pub path: String,
    pub(crate) tls: Option<Tls>,
    hosts: Vec<Host>,
    options: BTreeMap<String, String>,
    attempts: AtomicUsize,
}

impl Endpoint {
    /// Parses the URL, and refuses an unknown option or a certificate file that cannot be used.
    /// No error quotes the URL, because a mistyped one can have its password anywhere.
    pub fn new(settings: Settings, protocol: &Protocol) -> Result<Self, Error> {
        let secure = settings.scheme() == protocol.secure.0;
        let tls = Tls::new(&settings, secure, protocol.secure.0)?;
        let rest = settings.url.trim().split_once("://").map_or("", |(_, rest)| rest);
        let (account, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, password) = account.split_once(':').unwrap_or((account, ""));

        let port = if secure { protocol.secure.1 } else { protocol.plain.1 };
        let hosts =
            hosts.split(',').map(|host| Host::parse(host.trim(), port)).collect::<Option<_>>();
        let form = "SCHEME://[USER:PASSWORD@]HOST[:PORT][,HOST[:PORT]…]";
        let hosts = hosts.ok_or_else(|| {
            Error::settings(format!("`url` has a bad host or port: write {form}"))
        })?;

        let mut options = BTreeMap::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            options.insert(decode(name)?, decode(value)?);
        }
        options.extend(settings.options);
        let known = [protocol.options, &COMMON_OPTIONS].concat();
        let is_known = |name: &str| {
            known
                .iter()
                .any(|it| if it.ends_with('.') { name.starts_with(it) } else { name == *it })
        };
        if let Some(name) = options.keys().find(|name| !is_known(name)) {
            let (scheme, known) = (protocol.plain.0, known.join("`, `"));
            return Err(Error::settings(format!(
                "unknown setting `{name}`: those special to {scheme}:// are `{known}`"
            )));
        }
        let mut credential = |option: &str, in_url: &str| {
            let value = options.remove(option).map_or_else(|| decode(in_url), Ok)?;
            if value.len() > usize::from(u16::MAX) || value.contains('\0') {
                return Err(Error::settings(format!("the {option} is too long or holds a NUL")));
            }
            Ok(Some(value).filter(|value| !value.is_empty()))
        };
        Ok(Self {
            user: credential("username", user)?,
            password: credential("password", password)?,
            path: decode(path)?,
            name: settings.name,
            declare: settings.declare,
            prefix: settings.prefix,
            container: settings.container,
            tls,
            hosts,
            options,
            attempts: AtomicUsize::new(0),
        })
    }

    /// Whether the URL has the secure scheme. The certificate files are named in the [`Settings`].
    pub fn uses_tls(&self) -> bool {
        self.tls.is_some()
    }

    /// Fails if the URL has a path. It is for brokers that have no virtual hosts.
    pub fn refuse_path(&self) -> Result<(), Error> {
        match self.path.is_empty() {
            true => Ok(()),
            false => {
                Err(Error::settings("`url` has a path, which this kind of broker does not use"))
            }
        }
    }

    /// Fails if an exchange or stream is named. It is for brokers that have neither.
    pub fn refuse_container(&self) -> Result<(), Error> {
        match self.container {
            None => Ok(()),
            Some(_) => {
                Err(Error::settings("this kind of broker has no exchange or stream to name"))
            }
        }
    }

    /// Parses one of the adapter's own options. If that fails, the error says "`name` must be `form`".
    pub fn option<T: FromStr>(&self, name: &str, form: &str) -> Result<Option<T>, Error> {
        let parse = |value: &String| {
            value.parse().map_err(|_| Error::settings(format!("`{name}` must be {form}")))
        };
        self.options.get(name).map(parse).transpose()
    }

    /// The options whose names begin with `prefix`, each without it.
    pub fn options_under(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        let all = self.options.iter();
        all.filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
    }

    /// Every host. Each call starts one host further on, so that a host which accepts connections
    /// but hangs is not always tried first.
    pub fn hosts(&self) -> Vec<Host> {
        let mut hosts = self.hosts.clone();
        hosts.rotate_left(self.attempts.fetch_add(1, Ordering::Relaxed) % self.hosts.len());
        hosts
    }

    /// Whether another host can take the place of one that fails.
    pub fn has_several_hosts(&self) -> bool {
        self.hosts.len() > 1
    }

    /// A name for this client, to show to the broker's operator.
    pub fn client_name(&self) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        "hailer-".chars().chain(self.name.chars().take(64).map(plain)).collect()
    }
}

fn decode(text: &str) -> Result<String, Error> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded
        .map_err(|_| Error::settings("`url` has a bad % escape: write a plain % as %25"))?
        .into())
}

impl Host {
    fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (name, port) = match text.strip_prefix('[') {
            Some(rest) => rest
                .split_once(']')
                .filter(|(name, _)| name.parse::<std::net::Ipv6Addr>().is_ok())?,
            None => text.split_at(text.find(':').unwrap_or(text.len())),
        };
        let port =
            if port.is_empty() { default_port } else { port.strip_prefix(':')?.parse().ok()? };
        let is_name =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte));
        (is_name && !name.is_empty() && port != 0).then(|| Self { name: name.into(), port })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, port } = self;
        if name.contains(':') { write!(f, "[{name}]:{port}") } else { write!(f, "{name}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Endpoint, Error> {
        let protocol = Protocol::new(("amqp", 5672), ("amqps", 5671), &["heartbeat"]);
        Endpoint::new(Settings::new("city", url), &protocol)
    }

    #[test]
    fn a_cluster_url_is_taken_apart() {
        let endpoint = parse("amqp://o%70s:p@s/s?%25@a, b:1,[::1]:2/%2f?heartbeat=9").unwrap();
        let hosts =
            |endpoint: &Endpoint| endpoint.hosts().iter().map(Host::to_string).collect::<Vec<_>>();
        assert_eq!(hosts(&endpoint), ["a:5672", "b:1", "[::1]:2"]);
        assert_eq!(hosts(&endpoint), ["b:1", "[::1]:2", "a:5672"]);
        assert_eq!(
            (endpoint.user.as_deref(), endpoint.password.as_deref()),
            (Some("ops"), Some("p@s/s?%"))
        );
        assert_eq!(endpoint.path, "/");
        assert_eq!(endpoint.option("heartbeat", "a number"), Ok(Some(9)));
    }

    #[test]
    fn a_bad_url_is_refused_without_being_quoted() {
        for url in [
            "amqp://",
            "amqp://ops:secret",
            "amqp://ops:secret@a,",
            "amqp://secret:0",
            "amqp://[secret]",
        ] {
            let error = parse(url).err().expect(url).to_string();
            assert!(error.contains("bad host or port") && !error.contains("secret"), "{error}");
        }
        assert!(
            parse("amqp://mq?hartbeat=1")
                .err()
                .unwrap()
                .to_string()
                .contains("unknown setting `hartbeat`")
        );
    }
}
