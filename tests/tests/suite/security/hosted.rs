//! The settings that hosted brokers need, each on a private server that insists on it.

use std::time::{SystemTime, UNIX_EPOCH};

use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use hailer_adapters::{ErrorKind, Settings};
use hailer_tests::*;
use serde_json::{Value, json};

use super::adapter::{refusal, round_trip};

fn settings(url: &str, options: &[(&str, &str)]) -> Settings {
    let mut settings = Settings::new("test", url);
    settings.options.extend(options.iter().map(|&(name, value)| (name.into(), value.into())));
    settings
}

/// An OAuth server that gives one client unsigned tokens, which Kafka's default validator takes.
async fn token_server() -> String {
    let issue = async |headers: HeaderMap, form: String| {
        let account = format!("Basic {}", BASE64_STANDARD.encode("hailer:s3cret"));
        if headers["authorization"] != account || !form.contains("scope=kafka") {
            return Err(StatusCode::UNAUTHORIZED);
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let parts =
            [json!({"alg": "none"}), json!({"sub": "hailer", "iat": now - 5, "exp": now + 3600})];
        let token = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        Ok((
            [("content-type", "application/json")],
            json!({"access_token": token + "."}).to_string(),
        ))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/token", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/token", axum::routing::post(issue)))
            .into_future(),
    );
    url
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn kafka_takes_oauth_tokens_and_any_property() {
    let mut server = Server::prepare(Kind::Kafka);
    let [port, controller, inner] = server.ports();
    server.configure(&format!(
        "listeners=CLIENT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller},INNER://127.0.0.1:{inner}\n\
         listener.security.protocol.map=CLIENT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT,INNER:PLAINTEXT\n\
         inter.broker.listener.name=INNER\nsasl.enabled.mechanisms=OAUTHBEARER\n\
         listener.name.client.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.\
           OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"kafka\";"
    ));
    server.up().await;
    let token_url = token_server().await;
    let with = |secret| {
        let login =
            [("sasl_mechanism", "OAUTHBEARER"), ("token_url", &token_url), ("scope", "kafka")];
        settings(
            server.url(),
            &[&login[..], &[("username", "hailer"), ("password", secret)]].concat(),
        )
    };
    round_trip(with("s3cret")).await;
    assert_eq!(refusal(with("wrong-s3cret"), &[]).await.kind(), ErrorKind::Authentication);

    // A property shows by its effect: this one makes the client refuse a message as too large.
    let properties =
        "[brokers.city.properties]\nmetadata.max.age.ms = 180000\n'message.max.bytes' = 1000";
    let Site { hailer, database, .. } = &Site::with(Channel::new(Kind::Kafka), properties).await;
    database.add_town([1, 0, 0]).await;
    let mut long = alert_at_centre("long");
    long["description"] = "x".repeat(2000).into();
    for (alert, outcome) in [(alert_at_centre("short"), "confirmed"), (long, "refused")] {
        hailer.raise(&alert).await;
        assert_eq!(
            hailer.sent(alert["id"].as_str().unwrap()).await["brokers"]["city"]["high"][outcome],
            1
        );
    }
}

#[tokio::test]
async fn nats_takes_an_nkey_and_a_stream_in_another_domain_with_its_limits() {
    let (mut hub, mut leaf, user) =
        (Server::prepare(Kind::Nats), Server::prepare(Kind::Nats), nkeys::KeyPair::new_user());
    let leaf_port = hub.ports()[1];
    hub.configure(&format!("server_name: hub\njetstream {{ domain: hub }}\nleafnodes {{ listen: \"127.0.0.1:{leaf_port}\" }}"));
    leaf.configure(&format!(
        "server_name: leaf\njetstream {{ domain: leaf }}\n\
         leafnodes {{ remotes: [{{ url: \"nats://127.0.0.1:{leaf_port}\" }}] }}\n\
         authorization {{ timeout: 60, users: [{{ nkey: {} }}] }}",
        user.public_key()
    ));
    hub.up().await;
    leaf.up().await;
    let stranger = nkeys::KeyPair::new_user().seed().unwrap();
    assert_eq!(
        refusal(settings(leaf.url(), &[("nkey", &stranger)]), &[]).await.kind(),
        ErrorKind::Authentication
    );

    let config = format!(
        "nkey = '{}'\ndomain = 'hub'\nmax_messages = 5000\nmax_age = 60\n\
                          [inlets.in]\nkind = 'alerts'\naddress = 'in'",
        user.seed().unwrap()
    );
    let Site { hailer, channel, database } = &Site::with(Channel::on(leaf.url()), &config).await;
    database.add_town([1, 0, 0]).await;
    hailer.get_until("/v1/inlets", |inlets| inlets["inlets"][0]["up"] == true).await;
    let (client, prefix) = (async_nats::connect(hub.url()).await.unwrap(), &channel.prefix);
    client
        .request(format!("{prefix}.in"), alert_at_centre("flood").to_string().into())
        .await
        .unwrap();
    assert_eq!(hailer.sent("flood").await["people"]["handed_over"], 1);
    let info =
        client.request(format!("$JS.API.STREAM.INFO.{prefix}-hailer"), "".into()).await.unwrap();
    let info: Value = serde_json::from_slice(&info.payload).unwrap();
    let found =
        json!([info["config"]["max_msgs"], info["config"]["max_age"], info["state"]["messages"]]);
    assert_eq!(found, json!([5000, 60_000_000_000u64, 2]));
}

/// Debian's NATS is too old to begin with TLS, so a proxy in front of it does, as a host's would.
#[tokio::test]
async fn nats_can_begin_with_tls() {
    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, PrivateKeyDer};

    let folder = tempfile::tempdir().unwrap();
    let pki = Pki::create(folder.path()).await;
    #[allow(deprecated, reason = "ring is the provider that the whole workspace uses")]
    let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
    let chain = vec![CertificateDer::from_pem_file(&pki.server_cert).unwrap()];
    let config = rustls::ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config =
        config.with_single_cert(chain, PrivateKeyDer::from_pem_file(&pki.server_key).unwrap());
    let acceptor = tokio_rustls::TlsAcceptor::from(std::sync::Arc::new(config.unwrap()));
    let (server, listener) = (
        Server::start(Kind::Nats).await,
        tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let (url, port) = (format!("natss://{}", listener.local_addr().unwrap()), server.port());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let accepting = acceptor.accept(client);
            tokio::spawn(async move {
                let mut server = tokio::net::TcpStream::connect(("127.0.0.1", port)).await?;
                tokio::io::copy_bidirectional(&mut accepting.await?, &mut server).await
            });
        }
    });
    let mut settings = settings(&url, &[("tls_first", "true")]);
    settings.ca_file = Some(pki.ca);
    round_trip(settings).await;
}

#[tokio::test]
async fn mqtt_goes_over_websocket_under_a_chosen_client_id() {
    let mut server = Server::prepare(Kind::Mqtt);
    let (pki, [_, plain, secure]) = (Pki::create(&server.folder()).await, server.ports());
    server.configure(&format!(
        "clientid_prefixes county-\nlistener {plain} 127.0.0.1\nsocket_domain ipv4\nprotocol websockets\n\
         listener {secure} 127.0.0.1\nsocket_domain ipv4\nprotocol websockets\ncertfile {}\nkeyfile {}",
        pki.server_cert.display(),
        pki.server_key.display()
    ));
    server.up().await;
    let url = format!("ws://127.0.0.1:{plain}/mqtt");
    assert_eq!(refusal(settings(&url, &[]), &[]).await.kind(), ErrorKind::Authentication);
    round_trip(settings(&url, &[("client_id", "county-{random}"), ("mqtt_version", "3.1.1")]))
        .await;
    let mut over_tls =
        settings(&format!("wss://localhost:{secure}/mqtt"), &[("client_id", "county-1")]);
    over_tls.ca_file = Some(pki.ca);
    round_trip(over_tls).await;
    let wrong_port = refusal(settings(&server.url().replace("mqtt:", "ws:"), &[]), &[]).await;
    assert!(wrong_port.to_string().contains("one for WebSocket"), "{wrong_port}");

    let channel = Channel::on(&format!("{url}?client_id=county-hailer")).batch();
    let Site { hailer, channel, database } = &Site::with(channel, "").await;
    database.add_town([3000, 0, 0]).await;
    let consumer = channel.consume().await;
    hailer.raise(&alert_at_centre("flood")).await;
    consumer.told("hailer.alert", "flood", 3000).await;
}
