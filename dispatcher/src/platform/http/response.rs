//! Sending a long response at its client's pace. The request keeps its turn meanwhile, so that slow
//! readers cannot pile responses up in memory.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::header;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::sync::{mpsc, oneshot};

use crate::platform::priority::PriorityGate;

const PART: usize = 64 << 10;
/// How long a client may take to read one part.
const READ_TIMEOUT: Duration = Duration::from_secs(20);

/// Returns once `client` has nearly all of it, or has left. With a `priority`, the next piece of a
/// streamed response waits for the alerts that are being accepted.
pub(super) async fn send(
    response: Response,
    client: oneshot::Sender<Response>,
    priority: Option<&PriorityGate>,
) {
    let length = response.size_hint().exact();
    if length.is_some_and(|length| length <= PART as u64) {
        return drop(client.send(response));
    }
    let (mut head, body) = response.into_parts();
    head.headers.extend(length.map(|length| (header::CONTENT_LENGTH, length.into())));
    // `None` marks the end, so that a response that was given up is never taken for a whole one.
    let (parts, received) = mpsc::channel::<Option<Bytes>>(2);
    let paced = stream::try_unfold(received, async |mut received| {
        let part = received.recv().await.ok_or("the response broke off")?;
        Ok::<_, &str>(part.map(|part| (part, received)))
    });
    let _ = client.send(Response::from_parts(head, Body::from_stream(paced)));

    let mut body = body.into_data_stream();
    let sending = async {
        while let Some(piece) = body.next().await {
            let mut piece = piece.ok()?;
            while !piece.is_empty() {
                let part = piece.split_to(piece.len().min(PART));
                parts.send_timeout(Some(part), READ_TIMEOUT).await.ok()?;
            }
            if let Some(priority) = priority {
                priority.wait_for_alerts().await;
            }
        }
        parts.send_timeout(None, READ_TIMEOUT).await.ok()
    };
    tokio::select! {
        _ = sending => {}
        () = parts.closed() => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_response_comes_whole_or_fails_for_a_client_that_stopped_reading() {
        for (pause, is_whole) in [(READ_TIMEOUT / 2, true), (READ_TIMEOUT * 2, false)] {
            let (client, answered) = oneshot::channel();
            tokio::spawn(send(Response::new(vec![7; 9 * PART + 1].into()), client, None));
            let body = answered.await.unwrap().into_body();
            tokio::time::sleep(pause).await;
            let read = axum::body::to_bytes(body, usize::MAX).await;
            assert_eq!(read.ok().map(|it| it.len()), is_whole.then_some(9 * PART + 1));
        }
    }
}
