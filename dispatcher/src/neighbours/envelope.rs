//! What goes over the broker. The signature is in the body, because not every broker has headers.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Neighbours, Peer};
use crate::incidents::aid::Statement;
use crate::platform::problem::{Problem, Result};

/// An envelope that is older, or as far ahead, is stale. It allows for clocks that differ.
pub(super) const MAX_AGE: TimeDelta = TimeDelta::minutes(2);
/// It is signed too, so that nothing else which the same key has signed passes for an envelope.
const PURPOSE: &str = "hailer-envelope+json";

#[derive(Deserialize, Serialize)]
pub(super) struct Envelope {
    /// New for each one, also when it holds what an earlier one did.
    pub id: String,
    pub from: String,
    pub to: String,
    pub sent_at: DateTime<Utc>,
    /// The `sent_at` of the newest envelope that came the other way. So its reader learns, by its
    /// own clock, that the line works in both directions.
    pub echo: Option<DateTime<Utc>>,
    pub wants_reply: bool,
    pub units: Statement,
    pub messages: Vec<Numbered>,
    /// The messages that came the other way, and need not be sent again.
    pub acknowledged: Vec<(String, i64)>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Numbered {
    /// What it is about. Of those with one key, only the highest `version` counts.
    pub key: String,
    pub version: i64,
    pub expires_at: DateTime<Utc>,
    /// Read later, so that one of a newer release's kinds spoils none of the others.
    pub message: Box<RawValue>,
}

#[derive(Deserialize, Serialize)]
struct Signed<'a> {
    #[serde(borrow)]
    envelope: Option<&'a RawValue>,
    /// A JWS whose detached payload is `envelope`, byte for byte.
    signature: Option<String>,
}

#[derive(Deserialize)]
struct Sender {
    from: String,
}

/// Why an envelope is set aside.
pub(super) struct Refusal<'a> {
    /// The peer that it says it is from.
    pub peer: Option<&'a Peer>,
    pub cause: String,
}

impl Envelope {
    pub fn seal(&self, peer: &Peer) -> Result<Vec<u8>> {
        let envelope = serde_json::value::to_raw_value(self)?;
        let signature = peer.signer.sign_for(PURPOSE, envelope.get().as_bytes());
        Ok(serde_json::to_vec(&Signed { envelope: Some(&envelope), signature: Some(signature) })?)
    }

    /// Reads one that a known peer has signed for this agency. Nothing but the sender's name is
    /// read before the signature holds.
    pub fn open<'a>(
        neighbours: &'a Neighbours,
        body: &[u8],
    ) -> Result<(&'a Peer, Self), Refusal<'a>> {
        let anonymous = |cause: String| Refusal { peer: None, cause };
        let Ok(Signed { envelope: Some(text), signature: Some(signature) }) =
            serde_json::from_slice(body)
        else {
            return Err(anonymous("unsigned: it is not an envelope with a signature".into()));
        };
        let from = serde_json::from_str(text.get()).map_or(String::new(), |it: Sender| it.from);
        let peer = neighbours.peer(&from).ok_or_else(|| {
            let name = String::from_iter(from.chars().take(64));
            anonymous(format!("from an unknown peer: there is no {name:?} under [peers]"))
        })?;
        let refusal = |cause: String| Refusal { peer: Some(peer), cause };
        if !peer.keys.verifies(PURPOSE, &signature, text.get().as_bytes()) {
            return Err(refusal(format!(
                "wrongly signed: its signature does not fit `peers.{from}.public_key_file`"
            )));
        }
        let unreadable = |cause| refusal(format!("unreadable, from `{from}`: {cause}"));
        let envelope: Self = hailer_formats::json::read(text.get().as_bytes())
            .map_err(|error| unreadable(Problem::from(error)))?;
        if *envelope.to != *neighbours.agency {
            let to = String::from_iter(envelope.to.chars().take(64));
            return Err(refusal(format!("for another agency: `{from}` signed it for {to:?}")));
        }
        let units = envelope.units.checked().map_err(unreadable)?;
        Ok((peer, Self { units, ..envelope }))
    }

    /// Why it cannot be believed at `now`, if so.
    pub fn staleness(&self, now: DateTime<Utc>) -> Option<String> {
        let (from, minutes) = (&self.from, MAX_AGE.num_minutes());
        match now - self.sent_at {
            age if age > MAX_AGE => Some(format!(
                "stale: `{from}` sent it over {minutes} minutes ago, or a database's clock is wrong"
            )),
            age if age < -MAX_AGE => Some(format!(
                "stale: `{from}` dated it over {minutes} minutes ahead, so a database's clock is wrong"
            )),
            _ => None,
        }
    }
}
