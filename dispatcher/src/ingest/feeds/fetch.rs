//! Requests to a feed's publisher. No error here holds an address, whose query may be a secret.

use std::fmt;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use hailer_formats::cap::MAX_DOCUMENT_BYTES;
use reqwest::header::{self, HeaderMap};
use reqwest::{Certificate, Client, Response, StatusCode, redirect};
use url::Url;

use super::config::{FeedConfig, Kind, is_loopback};
use crate::platform::expand;

const MAX_REDIRECTS: usize = 5;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub(super) struct Failure {
    cause: String,
    /// How long the publisher asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn new(cause: impl fmt::Display) -> Self {
        Self { cause: cause.to_string(), retry_after: None }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::new(format!("{:#}", anyhow::Error::new(error.without_url())))
    }
}

pub(super) struct Fetched {
    /// Where it was found, after any redirect.
    pub url: Url,
    pub body: Bytes,
    /// The headers that ask for it only if it has changed.
    pub conditions: HeaderMap,
}

#[derive(Clone)]
pub(super) struct Fetcher {
    pub config: FeedConfig,
    pub url: Url,
    client: Client,
}

impl Fetcher {
    pub fn new(config: &FeedConfig) -> anyhow::Result<Self> {
        crate::platform::install_tls_provider();
        let url = config.address()?;
        let contact =
            config.contact.as_ref().map_or(String::new(), |contact| format!(" ({contact})"));
        let mut client = Client::builder()
            .user_agent(format!("Hailer/{}{contact}", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .timeout(Duration::from_secs(30));
        if is_loopback(&url) {
            client = client.no_proxy();
        }
        if let Some(path) = &config.ca_file {
            let pem =
                std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let certificates = Certificate::from_pem_bundle(&pem).unwrap_or_default();
            anyhow::ensure!(!certificates.is_empty(), "{} holds no certificate", path.display());
            client = client.tls_certs_only(certificates);
        }
        Ok(Self { config: config.clone(), url, client: client.build()? })
    }

    /// The address that a link on the page at `base` stands for, if it may be followed.
    pub fn resolve(&self, base: &Url, link: &str) -> Result<Url, Failure> {
        let mut url =
            base.join(link).map_err(|cause| Failure::new(format!("a bad link: {cause}")))?;
        // A feed that has moved to https often still links to itself by http.
        let is_own = url.host() == self.url.host() && url.port().is_none();
        if is_own && (url.scheme(), self.url.scheme()) == ("http", "https") {
            let _ = url.set_scheme("https");
        }
        if !self.config.allows(&self.url, &url) {
            let place = url.origin().ascii_serialization();
            return Err(Failure::new(format!(
                "a link to {place} was not followed; list it in `hosts`"
            )));
        }
        Ok(url)
    }

    /// `None` if `conditions` say that it has not changed.
    pub async fn get(
        &self,
        mut url: Url,
        conditions: &HeaderMap,
    ) -> Result<Option<Fetched>, Failure> {
        let accept = match self.config.kind {
            Kind::Cap => {
                "application/cap+xml, application/atom+xml, application/rss+xml, */*;q=0.5"
            }
            Kind::Nws | Kind::Usgs => "application/geo+json, */*;q=0.5",
        };
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.client.get(url.clone()).header(header::ACCEPT, accept);
            if let (Some(token), true) = (&self.config.token, url.origin() == self.url.origin()) {
                // A file that is missing for the moment changes nothing.
                let renewed = self.config.token_template.as_deref().map(expand::interpolate);
                request =
                    request.bearer_auth(renewed.and_then(Result::ok).as_ref().unwrap_or(token));
            }
            let response = request.headers(conditions.clone()).send().await?;
            let text = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            match (response.status(), text(header::LOCATION)) {
                (StatusCode::NOT_MODIFIED, _) if !conditions.is_empty() => return Ok(None),
                (status, Some(location)) if status.is_redirection() => {
                    url = self.resolve(&url, location)?
                }
                (status, _) if status.is_success() => return read(url, response).await.map(Some),
                (status, _) => {
                    let retry_after = text(header::RETRY_AFTER).and_then(delay);
                    return Err(Failure {
                        cause: format!("the server answered {status}"),
                        retry_after,
                    });
                }
            }
        }
        Err(Failure::new(format!("more than {MAX_REDIRECTS} redirects")))
    }
}

async fn read(url: Url, mut response: Response) -> Result<Fetched, Failure> {
    let mut conditions = HeaderMap::new();
    for (given, asked) in
        [(header::ETAG, header::IF_NONE_MATCH), (header::LAST_MODIFIED, header::IF_MODIFIED_SINCE)]
    {
        conditions.extend(response.headers().get(given).map(|value| (asked, value.clone())));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_DOCUMENT_BYTES {
            return Err(Failure::new("the answer is over the limit of 16 MiB"));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Fetched { url, body: body.into(), conditions })
}

/// `Retry-After` is a number of seconds or a date.
fn delay(retry_after: &str) -> Option<Duration> {
    let until =
        || (DateTime::parse_from_rfc2822(retry_after).ok()?.to_utc() - Utc::now()).to_std().ok();
    let delay = retry_after.trim().parse().ok().map(Duration::from_secs).or_else(until);
    delay.map(|delay| delay.min(MAX_RETRY_AFTER))
}
