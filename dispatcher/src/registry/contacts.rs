//! How a subscriber can be reached: their contacts, less what they have opted out of.
//!
//! Contacts are a flat map, in which the second of the kind `sms` is `sms_2`. An opt-out is a
//! channel (a kind, or a broker's name) or one address, as in `sms:+19495550100`.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use hailer_core::Key;
use serde_json::{Map, Value, json};
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{PgConnection, Row};

use super::Registry;
use super::addresses::Address;
use super::fields::{MAX_OPT_OUTS, MAX_TEXT_BYTES};
use crate::platform::access::{Caller, audit};
use crate::platform::db;
use crate::platform::problem::Result;

/// Why someone is not sent to on a broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Barred {
    OptedOut,
    NoContact,
}

/// Which channels are open to a subscriber. It holds no address, so that many share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Ways {
    /// The channels that they opted out of, in order.
    closed: Vec<Box<str>>,
    /// The kinds of contact that they have, in order, and whether any address of each is usable.
    kinds: Vec<(Box<str>, bool)>,
}

impl Ways {
    /// Why they must not be sent to on `broker`, which may need a kind of contact.
    pub fn bar(&self, broker: &str, needs_contact: Option<&str>) -> Option<Barred> {
        let is_closed = |name: &str| self.closed.iter().any(|one| one.eq_ignore_ascii_case(name));
        if is_closed(broker) || needs_contact.is_some_and(is_closed) {
            return Some(Barred::OptedOut);
        }
        let needed = needs_contact?;
        match self.kinds.iter().find(|(kind, _)| **kind == *needed) {
            Some((_, true)) => None,
            Some((_, false)) => Some(Barred::OptedOut),
            None => Some(Barred::NoContact),
        }
    }
}

/// The kind that a contact's name stands for, and its place within it: `sms_2` is `("sms", 2)`.
pub(crate) fn kind_and_number(name: &str) -> (&str, u8) {
    let numbered = name.rsplit_once('_').and_then(|(kind, number)| {
        let is_plain = !kind.is_empty() && !number.starts_with(['0', '+']);
        Some((kind, number.parse().ok().filter(|number| is_plain && *number >= 2)?))
    });
    numbered.unwrap_or((name, 1))
}

/// The name of the contact of `kind` at `index`, counted from 0.
pub(super) fn name_at(kind: &str, index: usize) -> String {
    if index == 0 { kind.into() } else { format!("{kind}_{}", index + 1) }
}

/// Whether two opt-outs are of the same channel or address, however each is written.
pub(crate) fn is_same_opt_out(a: &str, b: &str) -> bool {
    match (a.split_once(':'), b.split_once(':')) {
        (Some(a), Some(b)) => {
            a.0.eq_ignore_ascii_case(b.0) && Address::new(a.1).matches(&Address::new(b.1))
        }
        _ => a.eq_ignore_ascii_case(b),
    }
}

struct Contact<'a> {
    name: &'a str,
    kind: &'a str,
    number: u8,
    value: &'a Value,
}

impl Contact<'_> {
    /// Plain SQL may have stored a number, or anything else that a gateway understands.
    fn text(&self) -> Cow<'_, str> {
        self.value.as_str().map_or_else(|| self.value.to_string().into(), Cow::from)
    }

    fn address(&self) -> Address {
        Address::new(&self.text())
    }
}

/// One subscriber's contacts and opt-outs, as they are stored.
pub(super) struct Contacts {
    stored: Map<String, Value>,
    opted_out: Vec<String>,
}

/// A JSON object in `column`. One that cannot be read counts as empty, so that one row stops nothing.
pub(super) fn object(row: &PgRow, column: usize) -> Map<String, Value> {
    let stored = row.try_get_unchecked::<Option<Json<_>>, _>(column);
    stored.ok().flatten().map(|stored| stored.0).unwrap_or_default()
}

impl Contacts {
    /// Takes `contact` from `column`, and `opted_out` from the one after it.
    pub fn read(row: &PgRow, column: usize) -> sqlx::Result<Self> {
        let opted_out: Option<Vec<String>> = row.try_get_unchecked(column + 1)?;
        Ok(Self { stored: object(row, column), opted_out: opted_out.unwrap_or_default() })
    }

    fn all(&self) -> impl Iterator<Item = Contact<'_>> {
        let is_blank =
            |value: &Value| value.is_null() || value.as_str().is_some_and(|s| s.trim().is_empty());
        self.stored.iter().filter(move |(_, value)| !is_blank(value)).map(|(name, value)| {
            let (kind, number) = kind_and_number(name);
            Contact { name, kind, number, value }
        })
    }

    fn of_kind(&self, kind: &str) -> impl Iterator<Item = Contact<'_>> {
        self.all().filter(move |contact| contact.kind == kind)
    }

    fn has_closed(&self, channel: &str) -> bool {
        self.opted_out.iter().any(|entry| entry.eq_ignore_ascii_case(channel))
    }

    /// The addresses of `kind` that they opted out of one by one.
    fn stopped(&self, kind: &str) -> impl Iterator<Item = Address> {
        self.opted_out.iter().filter_map(move |entry| {
            let (start, rest) = entry.split_at_checked(kind.len())?;
            rest.strip_prefix(':').filter(|_| start.eq_ignore_ascii_case(kind)).map(Address::new)
        })
    }

    fn is_usable(&self, contact: &Contact) -> bool {
        !self.has_closed(contact.kind)
            && !self.stopped(contact.kind).any(|stopped| stopped.matches(&contact.address()))
    }

    pub fn ways(&self) -> Ways {
        let channels = self.opted_out.iter().filter(|entry| !entry.contains(':'));
        let mut closed: Vec<Box<str>> = channels.map(|channel| channel.as_str().into()).collect();
        closed.sort_unstable();
        closed.dedup();
        let mut kinds: Vec<(Box<str>, bool)> =
            self.all().map(|contact| (contact.kind.into(), self.is_usable(&contact))).collect();
        // A usable address sorts first within its kind, and is the one that stays.
        kinds.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)));
        kinds.dedup_by(|a, b| a.0 == b.0);
        Ways { closed, kinds }
    }

    /// What a message may carry of these `kinds`: each usable address once, numbered without gaps.
    pub fn usable(&self, kinds: &[String]) -> Map<String, Value> {
        let mut found = Map::new();
        for kind in kinds {
            let mut usable: Vec<_> = self.of_kind(kind).filter(|one| self.is_usable(one)).collect();
            usable.sort_unstable_by_key(|contact| contact.number);
            let is_repeat = |at: usize| {
                usable[..at].iter().any(|earlier| earlier.address().matches(&usable[at].address()))
            };
            for (index, at) in (0..usable.len()).filter(|at| !is_repeat(*at)).enumerate() {
                found.insert(name_at(kind, index), usable[at].value.clone());
            }
        }
        // A broker may ask for `sms_2` alone, and gets it under that name.
        let asked = |name: &str| kinds.iter().any(|kind| kind == name);
        for one in self.all().filter(|one| asked(one.name) && !asked(one.kind)) {
            found.extend(self.is_usable(&one).then(|| (one.name.into(), one.value.clone())));
        }
        found
    }

    /// The opt-out that a STOP adds, unless it is covered already.
    fn entry_for_stop(&self, channel: &str, address: Option<&str>) -> Option<String> {
        if self.has_closed(channel) {
            return None;
        }
        let Some(written) = address.map(str::trim) else { return Some(channel.into()) };
        let address = Address::new(written);
        let (same, others): (Vec<_>, Vec<_>) =
            self.of_kind(channel).partition(|contact| contact.address().matches(&address));
        if !others.iter().any(|other| self.is_usable(other)) {
            return Some(channel.into());
        }
        if self.stopped(channel).any(|stopped| stopped.matches(&address)) {
            return None;
        }
        // As their record spells it, so that whoever reads the record can tell which it is.
        let text = same.first().map_or(written.into(), Contact::text);
        // A STOP is never refused, so one that does not fit closes the channel.
        let fits =
            self.opted_out.len() < MAX_OPT_OUTS && (1..=MAX_TEXT_BYTES).contains(&text.len());
        Some(if fits { format!("{channel}:{text}") } else { channel.into() })
    }
}

/// Who may have each address, by its fingerprint. Entries are never removed, because that would
/// take a second index by key, so what it gives must be checked against the database.
#[derive(Default)]
pub(super) struct AddressIndex(BTreeSet<(u32, u32)>);

impl AddressIndex {
    pub fn add(&mut self, key: Key, contacts: &Contacts) {
        self.0.extend(contacts.all().map(|contact| (contact.address().fingerprint(), key.0)));
    }

    fn candidates(&self, address: &Address) -> Vec<Key> {
        let fingerprint = address.fingerprint();
        self.0.range((fingerprint, 0)..=(fingerprint, u32::MAX)).map(|entry| Key(entry.1)).collect()
    }
}

/// For each kind and address in `wanted`, those who have it, even if they opted out. A household
/// may share one.
pub(crate) async fn owners(registry: &Registry, wanted: &[(&str, &str)]) -> Result<Vec<Vec<Key>>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    registry.mirror.catch_up().await?;
    let addresses: Vec<_> = wanted.iter().map(|(_, text)| Address::new(text)).collect();
    let candidates = |address| registry.mirror.read().addresses.candidates(address);
    let mut owners: Vec<Vec<Key>> = addresses.iter().map(candidates).collect();

    let keys: BTreeSet<i32> = owners.iter().flatten().map(|key| key.0.cast_signed()).collect();
    let query = sqlx::query("SELECT key, contact, opted_out FROM subscribers WHERE key = ANY($1)")
        .bind(Vec::from_iter(keys))
        .try_map(|row: PgRow| Ok((row.try_get(0)?, Contacts::read(&row, 1)?)));
    let stored: HashMap<i32, Contacts> =
        db::with_timeout(query.fetch_all(&registry.db)).await?.into_iter().collect();
    for ((keys, address), (kind, _)) in owners.iter_mut().zip(&addresses).zip(wanted) {
        let has_it = |all: &Contacts| all.of_kind(kind).any(|one| one.address().matches(address));
        keys.retain(|key| stored.get(&key.0.cast_signed()).is_some_and(has_it));
    }
    Ok(owners)
}

/// Records a STOP. It opts them out of `address` if they have another usable one of the kind
/// `channel`, and otherwise out of the channel. A repeat, or a key that is gone, changes nothing.
/// The caller commits, and announces [`CHANGED`](super::CHANGED).
pub(crate) async fn stop(
    db: &mut PgConnection,
    caller: &Caller,
    key: Key,
    channel: &str,
    address: Option<&str>,
) -> Result<()> {
    let key = key.0.cast_signed();
    let select = "SELECT id, contact, opted_out FROM subscribers WHERE key = $1 FOR NO KEY UPDATE";
    let Some(row) = sqlx::query(select).bind(key).fetch_optional(&mut *db).await? else {
        return Ok(());
    };
    let Some(entry) = Contacts::read(&row, 1)?.entry_for_stop(channel, address) else {
        return Ok(());
    };
    sqlx::query("UPDATE subscribers SET opted_out = array_append(opted_out, $2) WHERE key = $1")
        .bind(key)
        .bind(&entry)
        .execute(&mut *db)
        .await?;
    audit_opt_outs(db, caller, row.try_get(0)?, &[], &[entry]).await
}

/// Records each opt-out that was added or taken away. The audit trail is never pruned, so it gets
/// the channel and not the address.
pub(super) async fn audit_opt_outs(
    db: &mut PgConnection,
    caller: &Caller,
    id: &str,
    before: &[String],
    after: &[String],
) -> Result<()> {
    for (action, these, those) in
        [("subscriber.opt_out", after, before), ("subscriber.opt_in", before, after)]
    {
        for entry in these.iter().filter(|entry| !those.contains(entry)) {
            let detail =
                json!({"channel": entry.split(':').next(), "one_address": entry.contains(':')});
            audit::record(&mut *db, caller, action, id, detail).await?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contacts(stored: Value, opted_out: &[&str]) -> Contacts {
        let opted_out = opted_out.iter().map(|entry| entry.to_string()).collect();
        Contacts { stored: serde_json::from_value(stored).unwrap(), opted_out }
    }

    fn two_phones(opted_out: &[&str]) -> Contacts {
        contacts(json!({"sms": "(949) 555-0100", "sms_2": "+19495550101"}), opted_out)
    }

    #[test]
    fn a_broker_is_barred_by_an_opt_out_or_a_missing_contact() {
        let bar = |opted_out: &[&str], needs| two_phones(opted_out).ways().bar("gateway", needs);
        assert_eq!(bar(&[], Some("sms")), None);
        assert_eq!(bar(&[], Some("email")), Some(Barred::NoContact));
        assert_eq!(bar(&["gateway"], None), Some(Barred::OptedOut));
        assert_eq!(bar(&["email"], Some("email")), Some(Barred::OptedOut));
        assert_eq!(bar(&["sms"], None), None);
        assert_eq!(bar(&["sms:+19495550100"], Some("sms")), None);
        let both = ["sms:+19495550100", "sms:949-555-0101"];
        assert_eq!(bar(&both, Some("sms")), Some(Barred::OptedOut));

        assert_eq!(contacts(json!({"sms": null, "sms_2": " "}), &[]).ways(), Ways::default());
        assert_eq!(two_phones(&[]).ways(), contacts(json!({"sms_3": 5550100}), &[]).ways());
    }

    #[test]
    fn usable_contacts_are_given_once_and_numbered_without_gaps() {
        let stored = json!({"sms": "1", "sms_2": "2", "sms_3": "(2)", "sms_10": "3", "email": "e"});
        let usable =
            |kind: &str| Value::from(contacts(stored.clone(), &["sms:1"]).usable(&[kind.into()]));
        assert_eq!(usable("sms"), json!({"sms": "2", "sms_2": "3"}));
        assert_eq!(usable("sms_10"), json!({"sms_10": "3"}));
    }

    #[test]
    fn a_stop_closes_the_channel_only_with_the_last_address() {
        let stop = |opted_out: &[&str], from| two_phones(opted_out).entry_for_stop("sms", from);
        let first = "sms:(949) 555-0100";
        assert_eq!(stop(&[], Some("+19495550100")).as_deref(), Some(first));
        assert_eq!(stop(&[first], Some("+19495550100")), None);
        assert_eq!(stop(&[first], Some("+19495550101")).as_deref(), Some("sms"));
        assert_eq!(stop(&[first, "sms"], Some("+19495550101")), None);
        assert_eq!(stop(&[], None).as_deref(), Some("sms"));
    }
}
