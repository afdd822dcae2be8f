//! Reads `database.url`, which may name several hosts in libpq's way. sqlx reads URLs with one.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::form_urlencoded;

use super::DatabaseConfig;

/// The parameters that may hold a list, with an item for each host.
const LISTS: [&str; 3] = ["host", "hostaddr", "port"];

/// How to connect to each host of `url`, in order.
pub(super) fn read(config: &DatabaseConfig, url: &str) -> anyhow::Result<Vec<PgConnectOptions>> {
    for (name, _, path) in files(config) {
        std::fs::File::open(path)
            .with_context(|| format!("database.{name}: {}", path.display()))?;
    }
    let urls = split(&with_parameters(url, tls_parameters(config, url)));
    let parse = |url: &String| {
        let options: PgConnectOptions =
            url.parse().map_err(|error| anyhow!("database.url: {error}"))?;
        // PgBouncer refuses `extra_float_digits` at login, so it is set afterwards.
        Ok(options.application_name("hailer").extra_float_digits(None).disable_statement_logging())
    };
    urls.map_err(|error| anyhow!("database.url: {error}"))?.iter().map(parse).collect()
}

/// How a host is named in messages.
pub(super) fn name(options: &PgConnectOptions) -> String {
    let socket = options.get_socket().map(|folder| folder.to_string_lossy());
    format!("{}:{}", socket.as_deref().unwrap_or(options.get_host()), options.get_port())
}

/// `url` with the other settings as its parameters.
pub(crate) fn full_url(config: &DatabaseConfig, url: &str) -> String {
    let mut parameters = tls_parameters(config, url);
    parameters.extend(config.schema.clone().map(|schema| ("options[search_path]", schema)));
    with_parameters(url, parameters)
}

/// The files that are given: each one's setting, its parameter in a URL, and its path.
fn files(config: &DatabaseConfig) -> impl Iterator<Item = (&'static str, &'static str, &Path)> {
    let all = [
        ("ca_file", "sslrootcert", &config.ca_file),
        ("cert_file", "sslcert", &config.cert_file),
        ("key_file", "sslkey", &config.key_file),
    ];
    all.into_iter().filter_map(|(name, parameter, path)| Some((name, parameter, path.as_deref()?)))
}

fn tls_parameters(config: &DatabaseConfig, url: &str) -> Vec<(&'static str, String)> {
    let mut parameters: Vec<_> =
        files(config).map(|(_, name, path)| (name, path.to_string_lossy().into_owned())).collect();
    // Someone who names certificates expects them to be checked.
    if !parameters.is_empty() && !url.contains("sslmode=") {
        parameters.push(("sslmode", "verify-full".into()));
    }
    parameters
}

fn with_parameters(url: &str, parameters: Vec<(&str, String)>) -> String {
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish() {
        more if more.is_empty() => url.to_owned(),
        more => format!("{url}{}{more}", if url.contains('?') { '&' } else { '?' }),
    }
}

/// A URL for each host. No error quotes the URL, which holds a password.
fn split(url: &str) -> anyhow::Result<Vec<String>> {
    let Some(("postgres" | "postgresql", rest)) = url.split_once("://") else {
        bail!("must begin with postgres://");
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (account, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let hosts: Vec<&str> = hosts.split(',').collect();

    let pairs: Vec<_> = form_urlencoded::parse(query.as_bytes()).collect();
    let mut parameters: Vec<(&str, Vec<&str>)> = Vec::new();
    for (name, value) in &pairs {
        match name.as_ref() {
            "target_session_attrs" => ensure!(
                ["any", "read-write", "primary"].contains(&value.as_ref()),
                "Hailer needs the primary, so target_session_attrs must be read-write, primary or any"
            ),
            name if LISTS.contains(&name) => parameters.push((name, value.split(',').collect())),
            name => parameters.push((name, vec![value.as_ref()])),
        }
    }

    let lists = || parameters.iter().map(|(_, items)| items).chain([&hosts]);
    let count = lists().map(Vec::len).max().unwrap_or(1);
    ensure!(
        lists().all(|items| items.len() == 1 || items.len() == count),
        "its lists of hosts and ports differ in length"
    );
    ensure!(
        lists().all(|items| items.len() == 1 || !items.contains(&"")),
        "a list of hosts or ports has an empty item"
    );
    let url_of = |number: usize| {
        let item = |items: &[&str]| items[number % items.len()].to_owned();
        let parameters = parameters.iter().map(|(name, items)| (*name, item(items))).collect();
        with_parameters(&format!("postgres://{account}{}{path}", item(&hosts)), parameters)
    };
    Ok((0..count).map(url_of).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_gets_the_account_the_database_and_its_own_port() {
        for (url, expected) in [
            ("postgres://ops:a,b@one:1/city", &["one:1"][..]),
            ("postgresql://ops:a%40b@one:1,[::1]:2/city", &["one:1", "[::1]:2"]),
            ("postgres://ops@one:1,two:2/city?target_session_attrs=primary", &["one:1", "two:2"]),
            ("postgres:///city?host=one,two&port=1,2&user=ops", &["one:1", "two:2"]),
            ("postgres:///city?host=one,/run/pg&port=7&user=ops", &["one:7", "/run/pg:7"]),
        ] {
            let hosts = read(&DatabaseConfig::default(), url).unwrap();
            assert_eq!(hosts.iter().map(name).collect::<Vec<_>>(), expected, "{url}");
            for host in hosts {
                assert_eq!((host.get_username(), host.get_database()), ("ops", Some("city")));
            }
        }
    }

    #[test]
    fn a_mistake_is_named_without_the_password() {
        for (rest, expected) in [
            ("one,two/city?target_session_attrs=standby", "needs the primary"),
            ("one,,two/city", "empty item"),
            ("one,two/city?port=1,2,3", "differ in length"),
            ("one,two:x/city", "port"),
        ] {
            let url = format!("postgres://ops:hunter2@{rest}");
            let error = read(&DatabaseConfig::default(), &url).unwrap_err().to_string();
            assert!(error.starts_with("database.url: ") && error.contains(expected), "{error}");
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
