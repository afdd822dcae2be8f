//! A made-up street, and stand-ins for its phones and for an SMS gateway.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::ensure;
use reqwest::Method;
use serde_json::{Value, json};

use super::town::CENTRE;
use crate::cli::client::Client;

pub(super) const HOUSES: u32 = 20;
/// Those whose app gives no receipt.
const SILENT: [u32; 6] = [3, 7, 8, 12, 15, 19];
/// Those who have no mobile number, and what they need.
const WITHOUT_NUMBER: [(u32, &str); 2] = [(7, "oxygen"), (15, "wheelchair")];
/// This one answers the text with SAFE.
const REPLIES: u32 = 12;

fn id(house: u32) -> String {
    format!("resident-{house}")
}

fn ids(houses: impl IntoIterator<Item = u32>) -> BTreeSet<String> {
    houses.into_iter().map(id).collect()
}

pub(super) fn everyone() -> BTreeSet<String> {
    ids(1..=HOUSES)
}

pub(super) async fn register(client: &Client) -> anyhow::Result<()> {
    for house in 1..=HOUSES {
        let mut resident = json!({
            "home": {"lat": CENTRE.0, "lon": CENTRE.1 + f64::from(house) * 0.0002},
            "details": {"name": format!("Resident {house}"), "address": format!("{house} Creek Lane")},
        });
        match WITHOUT_NUMBER.iter().find(|(theirs, _)| *theirs == house) {
            Some((_, needs)) => resident["details"]["needs"] = json!(needs),
            // 555-0100 to 555-0199 are kept for fiction.
            None => resident["contact"] = json!({"sms": format!("+194955501{house:02}")}),
        }
        let request = client.request(Method::PUT, &["subscribers", &id(house)]);
        client.call(request.json(&resident)).await?;
    }
    Ok(())
}

/// The phones and the gateway, with a record of what they have done.
#[derive(Default)]
pub(super) struct StandIns {
    /// Those whose message came on each broker.
    pub heard_on_app: BTreeSet<String>,
    pub texted: BTreeSet<String>,
    /// Those whose phone gave a receipt; and of them, those for whom it was stored in time.
    pub answered: BTreeSet<String>,
    in_time: BTreeSet<String>,
    pub safe: BTreeSet<String>,
}

impl StandIns {
    /// Answers a message from the broker. No receipt is due until `wait` after `raised`.
    pub async fn answer(
        &mut self,
        client: &Client,
        event: &Value,
        raised: Instant,
        wait: Duration,
    ) -> anyhow::Result<()> {
        let (subject, data) = (&event["subject"], &event["data"]);
        let (mut receipts, mut answering) = (Vec::new(), Vec::new());
        let recipients = data["recipients"].as_array().into_iter().flatten();
        for recipient in recipients.filter_map(Value::as_str).map(str::to_owned) {
            if event["broker"] == "sms" {
                // A gateway knows people only by their numbers, and a reply names no alert.
                let contact = &data["contacts"][&recipient];
                receipts
                    .push(json!({"subject": subject, "contact": contact, "status": "delivered"}));
                if recipient == id(REPLIES) {
                    receipts.push(json!({"contact": contact, "status": "safe"}));
                    self.safe.insert(recipient.clone());
                }
                self.texted.insert(recipient);
                continue;
            }
            if !ids(SILENT).contains(&recipient) {
                receipts.push(json!({"subject": subject, "recipient": recipient, "broker": "app",
                                     "status": "delivered"}));
                answering.push(recipient.clone());
            }
            self.heard_on_app.insert(recipient);
        }
        let rejected = client.post(&["receipts"], &json!(receipts)).await?["rejected"].take();
        ensure!(rejected[0].is_null(), "a receipt was rejected: {}", rejected[0]["reason"]);
        if raised.elapsed() < wait {
            self.in_time.extend(answering.clone());
        }
        self.answered.extend(answering);
        Ok(())
    }

    /// Fails unless the right people were sent it each way. On a busy machine a phone's receipt
    /// can come late, and then it is right to text its owner too.
    pub fn check(&self) -> anyhow::Result<()> {
        let untried = &everyone() - &self.heard_on_app;
        ensure!(untried.is_empty(), "these got nothing on the app: {untried:?}");
        let due = &ids(SILENT) - &ids(WITHOUT_NUMBER.map(|(house, _)| house));
        let (missed, needless) = (&due - &self.texted, &self.texted & &self.in_time);
        ensure!(missed.is_empty(), "these were silent, and got no text: {missed:?}");
        ensure!(needless.is_empty(), "these had answered, and still got a text: {needless:?}");
        Ok(())
    }
}
