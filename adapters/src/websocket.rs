//! A stream of bytes over WebSocket.

use std::io;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, TryStreamExt, future};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder, Message};
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};

use crate::endpoint::{Endpoint, Host};
use crate::socket::{self, Stream};
use crate::{Error, ErrorKind};

const ESCAPED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'$');

/// Asks `host` for the endpoint's path and `protocol`, on a stream that has TLS already if need be.
pub(crate) async fn upgrade(
    stream: Box<dyn Stream>,
    endpoint: &Endpoint,
    host: &Host,
    protocol: &str,
) -> Result<Box<dyn Stream>, Error> {
    let path = utf8_percent_encode(&endpoint.path, ESCAPED_IN_PATH);
    let url = format!("ws://{host}/{path}").parse();
    let request =
        ClientRequestBuilder::new(url.map_err(|_| Error::settings("`url` has a bad path"))?);
    let upgrading = tokio_tungstenite::client_async(request.with_sub_protocol(protocol), stream);
    let (socket, _) = upgrading.await.map_err(|cause| match cause {
        tungstenite::Error::Http(answer) => Error::new(
            ErrorKind::Other,
            format!(
                "the server answered {} in place of a WebSocket: check the URL's path",
                answer.status()
            ),
        ),
        cause => socket::before_handshake(endpoint, socket::failed(&cause))
            .with_hint("the port must be one for WebSocket"),
    })?;

    let (outgoing, incoming) = socket.split();
    let data =
        |message| future::ok(if let Message::Binary(data) = message { Some(data) } else { None });
    let reader = StreamReader::new(incoming.try_filter_map(data).map_err(io::Error::other));
    let frame = |data: Bytes| future::ok::<_, io::Error>(Message::Binary(data));
    let writer =
        SinkWriter::new(CopyToBytes::new(outgoing.sink_map_err(io::Error::other).with(frame)));
    Ok(Box::new(tokio::io::join(reader, writer)))
}
