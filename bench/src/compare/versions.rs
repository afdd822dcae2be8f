//! Asks the servers whose adapters do not report a version. Kafka's protocol has no way to ask.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use rumqttc::{AsyncClient, Event, MqttOptions, Packet, QoS};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::location::Location;
use crate::lab::BrokerSetup;

/// An MQTT server that does not publish its version says nothing at all.
const TIMEOUT: Duration = Duration::from_secs(5);

/// The product and version of the first host that answers.
pub async fn ask(setup: &BrokerSetup) -> Option<String> {
    if setup.is_embedded {
        return Some(format!("embedded in Hailer {}", env!("CARGO_PKG_VERSION")));
    }
    let location = Location::of(&setup.settings).ok()?;
    for host in &location.hosts {
        let asking = async {
            match location.scheme {
                "amqp" => of_amqp(&host.name, host.port).await,
                "mqtt" => of_mqtt(&host.name, host.port, &location).await,
                _ => bail!("there is no way to ask"),
            }
        };
        if let Ok(Ok(version)) = tokio::time::timeout(TIMEOUT, asking).await {
            return Some(version.chars().filter(|c| !c.is_control()).take(80).collect());
        }
    }
    None
}

/// The server's first frame has its properties, before any login.
async fn of_amqp(host: &str, port: u16) -> Result<String> {
    let mut server = TcpStream::connect((host, port)).await?;
    server.write_all(b"AMQP\0\0\x09\x01").await?;
    server.read_exact(&mut [0; 3]).await?;
    let mut frame = vec![0; server.read_u32().await?.min(1 << 16) as usize];
    server.read_exact(&mut frame).await?;
    let property = |key: &[u8]| {
        let at = frame.windows(key.len()).position(|it| it == key)? + key.len();
        let (length, rest) = frame[at..].split_first_chunk()?;
        str::from_utf8(rest.get(..u32::from_be_bytes(*length) as usize)?).ok()
    };
    // A name's length comes before it, and after it an `S` for a value that is text.
    let (product, version) =
        property(b"\x07productS").zip(property(b"\x07versionS")).context("it does not say")?;
    Ok(format!("{product} {version}"))
}

async fn of_mqtt(host: &str, port: u16, location: &Location) -> Result<String> {
    let id = format!("hailer-bench-{:08x}", rand::random::<u32>());
    let mut options = MqttOptions::new(id, host, port);
    if let Some(user) = &location.user {
        options.set_credentials(user, location.password.as_deref().unwrap_or_default());
    }
    let (client, mut events) = AsyncClient::new(options, 1);
    client.subscribe("$SYS/broker/version", QoS::AtMostOnce).await?;
    loop {
        if let Event::Incoming(Packet::Publish(message)) = events.poll().await? {
            let text = String::from_utf8_lossy(&message.payload);
            return Ok(text.replace("mosquitto version", "Mosquitto"));
        }
    }
}
