//! The command line's HTTP client.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use reqwest::header::{ETAG, HeaderName, IF_MATCH};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::{Host, Url};

use super::output;
use crate::platform::access::secret;
use crate::platform::trace;

#[derive(clap::Args)]
#[command(next_help_heading = "Reaching the dispatcher")]
pub(crate) struct Remote {
    /// Where the dispatcher is
    #[arg(long, env = "HAILER_URL", global = true, default_value = "http://127.0.0.1:8470")]
    url: Url,
    /// By default, the first token of a dispatcher on this machine
    #[arg(long, env = "HAILER_TOKEN", global = true, hide_env_values = true)]
    token: Option<String>,
    /// Certificates to trust for HTTPS, in place of the system's
    #[arg(long, env = "HAILER_CA_FILE", global = true, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Print the API's JSON instead of a table
    #[arg(long, global = true)]
    pub json: bool,
}

impl Remote {
    pub fn client(&self) -> anyhow::Result<Client> {
        let url = &self.url;
        let is_local = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => bail!("`{url}` is not an address such as http://127.0.0.1:8470"),
        };
        let first_token = || {
            let given = std::env::var("HAILER_ADMIN_TOKEN").ok();
            given.or_else(|| secret::read(&secret::token_file_for(url.port_or_known_default()?)))
        };
        let token = (self.token.clone().filter(|token| !token.is_empty()))
            .or_else(|| is_local.then(first_token).flatten())
            .context("no token: set HAILER_TOKEN, or start `hailer serve` on this machine first")?;

        let mut http = reqwest::Client::builder().connect_timeout(Duration::from_secs(10));
        // As OpenTelemetry passes a trace on to a program.
        let trace = [trace::PARENT, trace::STATE].into_iter().filter_map(|name| {
            Some((
                HeaderName::from_static(name),
                std::env::var(name.to_uppercase()).ok()?.parse().ok()?,
            ))
        });
        http = http.default_headers(trace.collect());
        if is_local {
            http = http.no_proxy();
        }
        if let Some(path) = &self.ca_file {
            let pem = super::output::read_input(path)?;
            http = http.tls_certs_only(reqwest::Certificate::from_pem_bundle(&pem)?);
        } else if url.scheme() == "http" {
            // Saves reading the system's certificates, which a small machine may lack.
            http = http.tls_certs_only([]);
        }
        Ok(Client { http: http.build()?, url: url.clone(), token, json: self.json })
    }
}

pub(crate) struct Client {
    http: reqwest::Client,
    url: Url,
    token: String,
    /// Results are printed as JSON.
    pub json: bool,
}

/// A JSON response, with what its head says.
pub(crate) struct Answer {
    pub body: Value,
    pub etag: Option<String>,
    /// The request was accepted as something new, and was no repeat.
    pub is_new: bool,
}

/// Makes `request` fail if what it changes no longer has this `ETag`.
pub(crate) fn if_match(request: RequestBuilder, etag: Option<&str>) -> RequestBuilder {
    match etag {
        Some(etag) => request.header(IF_MATCH, etag),
        None => request,
    }
}

impl Client {
    /// For a dispatcher in this process.
    pub fn local(url: &str, token: &str) -> anyhow::Result<Self> {
        let token = Some(token.to_owned());
        Remote { url: url.parse()?, token, ca_file: None, json: false }.client()
    }

    /// A request for `/v1/` and these segments, each of which stays one segment whatever it holds.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        // The URL library would drop tabs and line ends, and so name something else.
        let encode = |segment: &&str| {
            format!("/{}", percent_encoding::utf8_percent_encode(segment, UNRESERVED))
        };
        let path: String = segments.iter().map(encode).collect();
        url.set_path(&format!("{}/v1{path}", url.path().trim_end_matches('/')));
        self.http.request(method, url).bearer_auth(self.token.trim())
    }

    /// Sends the request. An error response becomes an error with the dispatcher's message.
    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let place = self.url.origin().ascii_serialization();
        let response = request.send().await.map_err(|error| {
            let cause = anyhow!(error.without_url());
            anyhow!("no answer from the dispatcher at {place}: {}", cause.root_cause())
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let problem: Value = response.json().await.unwrap_or_default();
        match problem["detail"].as_str() {
            Some(detail) if status == StatusCode::PRECONDITION_FAILED => {
                bail!("nothing was done: {detail}")
            }
            Some(detail) => bail!("{detail}"),
            None => bail!("{place} answered {status}"),
        }
    }

    /// Sends the request, and returns the JSON response.
    pub async fn call(&self, request: RequestBuilder) -> anyhow::Result<Value> {
        Ok(self.answer(request).await?.body)
    }

    /// As [`call`](Self::call), with what the response's head says.
    pub async fn answer(&self, request: RequestBuilder) -> anyhow::Result<Answer> {
        let response = self.send(request).await?;
        let etag = response.headers().get(ETAG).and_then(|tag| tag.to_str().ok()).map(String::from);
        let is_new = response.status() == StatusCode::ACCEPTED;
        let body = response.json().await.context("the dispatcher's answer cannot be read")?;
        Ok(Answer { body, etag, is_new })
    }

    pub async fn get(&self, segments: &[&str]) -> anyhow::Result<Value> {
        self.call(self.request(Method::GET, segments)).await
    }

    pub async fn post(&self, segments: &[&str], body: &Value) -> anyhow::Result<Value> {
        self.call(self.request(Method::POST, segments).json(body)).await
    }

    /// Prints the response as it comes.
    pub async fn print_body(&self, request: RequestBuilder) -> anyhow::Result<()> {
        let mut response = self.send(request).await?;
        while let Some(part) = response.chunk().await.context("the answer broke off")? {
            std::io::Write::write_all(&mut std::io::stdout(), &part)?;
        }
        Ok(())
    }

    /// Prints `answer` as JSON, or else as `table` formats it.
    pub fn show(&self, answer: &Value, table: impl FnOnce(&Value) -> String) {
        output::print_line(if self.json { format!("{answer:#}") } else { table(answer) });
    }

    /// Prints one page of a list. `columns` are headings, each with the JSON pointer of its value
    /// in an item of the answer's field `items`.
    pub async fn list(
        &self,
        request: RequestBuilder,
        page: &Page,
        items: &str,
        columns: &[(&str, &str)],
    ) -> anyhow::Result<()> {
        let answer = self.call(request.query(page)).await?;
        self.show_page(&answer, |answer| output::columns(&answer[items], columns));
        Ok(())
    }

    /// As [`show`](Self::show), for a page that may have a next one.
    pub fn show_page(&self, answer: &Value, table: impl FnOnce(&Value) -> String) {
        self.show(answer, table);
        if let (Some(next), false) = (answer["next"].as_str(), self.json) {
            eprintln!("There are more: add --after {}", output::printable(next));
        }
    }
}

const UNRESERVED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(clap::Args, serde::Serialize)]
pub(crate) struct Page {
    /// How many to show, up to 1000
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Go on from an earlier page
    #[arg(long, value_name = "NEXT")]
    after: Option<String>,
}
