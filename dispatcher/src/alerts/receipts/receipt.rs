//! One receipt or reply, as it comes in.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use hailer_core::SubscriberId;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::alerts::Alerts;
use crate::delivery::receipts::Status;
use crate::platform::access::{Caller, Role};
use crate::platform::problem::{Problem, Result};

const MAX_RECEIPTS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum ReceiptStatus {
    Delivered,
    Failed,
    Read,
    Safe,
    Help,
    Stop,
}

impl ReceiptStatus {
    pub fn as_str(self) -> &'static str {
        self.stored().map_or("stop", Status::as_str)
    }

    /// An opt-out is about no message, and is stored with the subscriber.
    pub fn stored(self) -> Option<Status> {
        [Status::Delivered, Status::Failed, Status::Read, Status::Safe, Status::Help]
            .get(self as usize)
            .copied()
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Receipt {
    pub(super) status: ReceiptStatus,
    /// The message's `subject`. Without it, this is about the recipient's alerts in force.
    pub(super) subject: Option<String>,
    /// The message's `data.version`. Without it, the last that they were sent.
    pub(super) version: Option<i32>,
    #[schema(value_type = Option<String>)]
    pub(super) recipient: Option<SubscriberId>,
    /// One contact, such as `{"sms": "+15550100"}`. Without a `recipient`, it speaks for all who share it.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    contact: Option<BTreeMap<String, String>>,
    /// The configured broker that carried the message.
    pub(super) broker: Option<String>,
    /// When it happened. A `safe` needs it to end a request for help.
    pub(super) at: Option<DateTime<Utc>>,
    /// It comes from the recipient's own device, which speaks for nobody else.
    #[serde(skip)]
    is_own: bool,
}

/// Reads one receipt, or a list of them one by one, so that a bad one does not spoil the rest.
pub(crate) fn read(body: &[u8]) -> Result<Vec<Result<Receipt, String>>> {
    let one = |text: &str| {
        // The slower reader names the field at fault.
        let read = serde_json::from_str(text);
        read.or_else(|_| hailer_formats::json::read(text.as_bytes()))
            .map_err(|error| error.to_string())
    };
    if !hailer_formats::text::decode(body).trim_start().starts_with('[') {
        let item: Box<serde_json::value::RawValue> = hailer_formats::json::read(body)?;
        return Ok(vec![one(item.get())]);
    }
    let too_many =
        || Problem::too_large(format!("a request holds at most {MAX_RECEIPTS} receipts"));
    let items = hailer_formats::json::items(body, MAX_RECEIPTS)?.ok_or_else(too_many)?;
    Ok(items.iter().map(|item| one(item.get())).collect())
}

impl Receipt {
    /// Makes it one that `sender` has sent about themselves.
    pub fn sent_by(mut self, sender: &SubscriberId) -> Result<Self, String> {
        if self.recipient.get_or_insert_with(|| sender.clone()) != sender {
            return Err(format!("recipient: `{sender}` may report only for themselves"));
        }
        Ok(Self { is_own: true, ..self })
    }

    pub(super) fn checked(mut self, alerts: &Alerts, caller: &Caller) -> Result<Self, String> {
        if caller.role == Role::Subscriber {
            let own = caller.subscriber.as_deref().and_then(|id| id.parse().ok());
            self = self.sent_by(&own.ok_or("recipient: this token has no subscriber")?)?;
        }
        let is_from_a_visit =
            matches!(self.status, ReceiptStatus::Read | ReceiptStatus::Safe | ReceiptStatus::Help);
        if caller.role == Role::Sender && !is_from_a_visit {
            return Err("status: a sender records only `read`, `safe` and `help`".into());
        }
        if self.contact.as_ref().is_some_and(|contact| contact.len() != 1) {
            return Err(r#"contact: give exactly one, such as {"sms": "+15550100"}"#.into());
        }
        if self.recipient.is_none() && self.contact.is_none() {
            return Err("recipient: say whom it is about, by `recipient` or `contact`".into());
        }
        if self.version.is_some() && self.subject.is_none() {
            return Err("version: needs the `subject` that it is a version of".into());
        }
        if let Some(name) = &self.broker {
            alerts.lanes.outlets.named("broker", name).map_err(|problem| problem.detail)?;
        }
        // A gateway's wrong clock must not lose a reply, nor outrank every later one.
        self.at = self.at.map(|at| at.clamp(DateTime::UNIX_EPOCH, Utc::now()));
        Ok(self)
    }

    /// The kind of its contact, and the address.
    pub(super) fn address(&self) -> Option<(&str, &str)> {
        let (name, address) = self.contact.as_ref()?.first_key_value()?;
        Some((crate::registry::contacts::kind_and_number(name).0, address))
    }

    /// Its address, if it speaks for all who have that. A STOP holds for the whole phone.
    pub(super) fn shared_address(&self) -> Option<(&str, &str)> {
        let is_for_all =
            self.recipient.is_none() || self.status == ReceiptStatus::Stop && !self.is_own;
        self.address().filter(|_| is_for_all)
    }

    /// What a STOP is for: a kind of contact or a broker, and perhaps one address.
    pub(super) fn channel<'a>(
        &'a self,
        alerts: &'a Alerts,
    ) -> Result<(&'a str, Option<&'a str>), String> {
        if let Some((kind, address)) = self.address() {
            // Without a recipient, it was found among their contacts.
            let is_known = self.recipient.is_none()
                || ["sms", "email"].contains(&kind)
                || alerts.lanes.outlets.iter().any(|outlet| outlet.carries(kind));
            let unknown = || "contact: no broker uses that kind of contact".to_owned();
            return is_known.then_some((kind, Some(address))).ok_or_else(unknown);
        }
        let outlet = self.broker.as_ref().and_then(|name| alerts.lanes.outlets.get(name));
        let outlet = outlet.ok_or("broker: say what is to stop, by `broker` or `contact`")?;
        Ok((outlet.config.needs_contact.as_ref().unwrap_or(&outlet.name), None))
    }
}
