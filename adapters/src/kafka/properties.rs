//! The librdkafka properties that follow from the settings: how to log in, and the operator's own.

use std::collections::BTreeMap;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

use crate::Error;
use crate::endpoint::Endpoint;

const OAUTH: &str = "OAUTHBEARER";
const MECHANISMS: [&str; 4] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", OAUTH];

/// Properties with two names, and the name that the adapter uses. If both were set, either might win.
const ALIASES: [(&str, &str); 5] = [
    ("delivery.timeout.ms", "message.timeout.ms"),
    ("metadata.broker.list", "bootstrap.servers"),
    ("queue.buffering.max.ms", "linger.ms"),
    ("request.required.acks", "acks"),
    ("sasl.mechanisms", "sasl.mechanism"),
];

/// What may not be changed, and why.
const FIXED: [(&str, &str); 8] = [
    ("acks", "a message would count as confirmed before it is stored"),
    ("bootstrap.servers", "the servers are those of `url`"),
    ("delivery.report.only.error", "no message would count as confirmed"),
    ("enable.auto.commit", "a listener would lose or repeat messages"),
    ("enable.auto.offset.store", "a listener would lose messages"),
    ("group.id", "each listener names its own group"),
    ("partitioner", "the messages for a stalled partition could not be told from the rest"),
    ("transactional.id", "messages are not sent in transactions"),
];

/// It holds secrets, so it is not `Debug`.
pub(super) struct Properties(BTreeMap<String, String>);

impl Properties {
    pub(super) fn of(endpoint: &Endpoint) -> Result<Self, Error> {
        let mut all = login(endpoint)?;
        for (written, value) in endpoint.options_under("properties.") {
            let name = ALIASES.iter().find(|it| it.0 == written).map_or(written, |it| it.1);
            let is_as_usual = name == "acks" && ["all", "-1"].contains(&value);
            if let Some((_, why)) = FIXED.iter().find(|it| it.0 == name && !is_as_usual) {
                return Err(Error::settings(format!(
                    "`properties.{written}` cannot be set: {why}"
                )));
            }
            all.insert(name.into(), value.into());
        }
        let properties = Self(all);
        properties.apply(&mut ClientConfig::new()).create_native_config().map_err(refused)?;
        Ok(properties)
    }

    /// Call it last, so that these take the place of the adapter's own.
    pub(super) fn apply<'a>(&self, config: &'a mut ClientConfig) -> &'a mut ClientConfig {
        config.extend(self.0.clone());
        config
    }
}

fn login(endpoint: &Endpoint) -> Result<BTreeMap<String, String>, Error> {
    let text = |name| endpoint.option::<String>(name, "text");
    let (chosen, token_url, scope) = (text("sasl_mechanism")?, text("token_url")?, text("scope")?);
    let account = endpoint.user.as_deref().zip(endpoint.password.as_deref());
    if account.is_none()
        && endpoint.user.as_ref().or(endpoint.password.as_ref()).or(chosen.as_ref()).is_some()
    {
        return Err(Error::settings("SASL needs both a user name and a password"));
    }
    let mechanism = chosen.map_or_else(|| MECHANISMS[0].into(), |name| name.to_ascii_uppercase());
    if !MECHANISMS.contains(&mechanism.as_str()) {
        let known = MECHANISMS.join(", ");
        return Err(Error::settings(format!("`sasl_mechanism` must be one of {known}")));
    }
    if (mechanism == OAUTH) != token_url.is_some() || scope.is_some() && token_url.is_none() {
        return Err(Error::settings(format!(
            "`sasl_mechanism = \"{OAUTH}\"` needs `token_url`, and `token_url` and `scope` need it"
        )));
    }
    let protocol = match (endpoint.uses_tls(), account) {
        (false, None) => "plaintext",
        (false, Some(_)) => "sasl_plaintext",
        (true, None) => "ssl",
        (true, Some(_)) => "sasl_ssl",
    };
    let mut all = vec![("security.protocol", protocol)];
    match (account, &token_url) {
        (None, _) => {}
        (Some((user, password)), None) => {
            all.extend([("sasl.username", user), ("sasl.password", password)]);
        }
        (Some((client, secret)), Some(url)) => all.extend([
            ("sasl.oauthbearer.method", "oidc"),
            ("sasl.oauthbearer.token.endpoint.url", url),
            ("sasl.oauthbearer.client.id", client),
            ("sasl.oauthbearer.client.secret", secret),
        ]),
    }
    all.extend(account.map(|_| ("sasl.mechanism", mechanism.as_str())));
    all.extend(scope.as_deref().map(|scope| ("sasl.oauthbearer.scope", scope)));
    Ok(all.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
}

/// librdkafka's own words about a property can quote its value, which may be a password.
pub(super) fn refused(cause: KafkaError) -> Error {
    Error::settings(match cause {
        KafkaError::ClientConfig(_, why, name, _) if why.starts_with("No such") => {
            format!("librdkafka has no property `{name}`")
        }
        // As when libcurl, which fetches OAuth tokens, was missing when it was built.
        KafkaError::ClientConfig(_, why, _, _) if why.contains("not supported in this build") => {
            why
        }
        KafkaError::ClientConfig(_, _, name, _) => {
            format!("librdkafka refused the value of `{name}`")
        }
        cause => cause.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use crate::Settings;

    #[test]
    fn a_bad_property_is_named_and_its_value_is_not() {
        for (query, fault) in [
            ("properties.metadata.max.age.ms=180000&properties.acks=all", None),
            ("properties.metadata.max.agee.ms=1", Some("no property `metadata.max.agee.ms`")),
            ("properties.linger.ms=s3cret", Some("value of `linger.ms`")),
            ("properties.request.required.acks=0", Some("before it is stored")),
            ("username=a&password=s3cret&sasl_mechanism=oauthbearer", Some("needs `token_url`")),
        ] {
            let opened = crate::open(Settings::new("city", format!("kafka://mq?{query}")));
            let error = opened.err().map(|error| error.to_string());
            assert_eq!(error.is_some(), fault.is_some(), "{query}: {error:?}");
            let is_right =
                |(error, fault): (String, &str)| error.contains(fault) && !error.contains("s3cret");
            assert!(error.zip(fault).is_none_or(is_right), "{query}");
        }
    }
}
