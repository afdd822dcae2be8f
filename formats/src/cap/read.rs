//! From XML to a [`Message`]. Order, prefixes and unknown elements do not matter.

use chrono::{DateTime, FixedOffset, NaiveDateTime, Offset, Utc};

use super::geometry::Geometry;
use super::{ENDED_PARAMETER, EndReason, HAZARD_CODE, Info, Message, Reference, Scope, Status};
use crate::error::{excerpt, limit_warnings};
use crate::keyword::Keyword;
use crate::xml::{self, Element};
use crate::{Error, markup};

pub(crate) const MAX_INFOS: usize = 1_000;
const MAX_REFERENCES: usize = 10_000;
/// Senders and identifiers are keys in the database, whose index entries are limited.
const MAX_NAME_BYTES: usize = 1_000;

/// Reads one CAP message, bare or alone in an envelope such as EDXL-DE or SOAP.
pub fn read(bytes: &[u8]) -> Result<Message, Error> {
    let mut warnings = Vec::new();
    let root = xml::read(bytes, &mut warnings)?;
    match root.find("alert").as_slice() {
        [alert] => enveloped(&root, alert, warnings),
        [] => {
            let root = excerpt(&root.name, 40);
            Err(Error::new(format!("not CAP: there is no <alert> in this <{root}> document")))
        }
        many => Err(Error::new(format!(
            "the document holds {} alerts; send them one at a time, or poll it as a feed",
            many.len()
        ))),
    }
}

/// Reads an alert that may be inside an envelope. If an EDXL envelope is marked as a test, the
/// alert is a test too.
pub(crate) fn enveloped(
    root: &Element,
    alert: &Element,
    warnings: Vec<String>,
) -> Result<Message, Error> {
    let mut message = message(alert, warnings)?;
    let marked = root.children.iter().take(20).find(|child| child.is("distributionStatus"));
    if message.status == Status::Actual
        && let Some(status) = marked
    {
        message.status = word("distributionStatus", status.text.trim())?;
    }
    Ok(message)
}

fn message(alert: &Element, mut warnings: Vec<String>) -> Result<Message, Error> {
    let sender = name("sender", required(alert, "sender")?)?;
    let sent =
        time(required(alert, "sent")?, Utc.fix(), &mut warnings).map_err(|e| e.within("sent"))?;
    let scope = match single(alert, "scope")? {
        Some(scope) => word("scope", scope)?,
        None if alert.first("addresses").is_some() => Scope::Private,
        None if alert.first("restriction").is_some() => Scope::Restricted,
        None => {
            warnings.push("the message has no scope; it was taken as Public".into());
            Scope::Public
        }
    };
    if alert.all("info").count() > MAX_INFOS {
        return Err(Error::too_large(format!(
            "a message may have at most {MAX_INFOS} info blocks"
        )));
    }
    let mut geometry = Geometry::default();
    let mut infos = Vec::new();
    for (index, element) in alert.all("info").enumerate() {
        let mut info = info(element, sent, &mut geometry);
        info.fault = info.fault.map(|fault| fault.within(format!("info[{index}]")));
        if let Some(fault) = info.fault.take_if(|fault| fault.is_too_large()) {
            return Err(fault);
        }
        infos.push(info);
    }
    warnings.append(&mut geometry.warnings);
    let references = references(alert.texts("references"), &sender, &mut warnings)?;
    limit_warnings(&mut warnings);
    let namespace = alert.attribute("xmlns").unwrap_or_default();
    Ok(Message {
        version: ["1.0", "1.1", "1.2"].into_iter().find(|version| namespace.ends_with(version)),
        identifier: name("identifier", required(alert, "identifier")?)?,
        status: word("status", required(alert, "status")?)?,
        kind: word("msgType", required(alert, "msgType")?)?,
        note: alert.first("note").map(markup::plain),
        reason: alert.texts("code").find_map(|code| {
            EndReason::from_word(code.strip_prefix(ENDED_PARAMETER)?.strip_prefix('=')?)
        }),
        sender,
        sent,
        scope,
        references,
        infos,
        warnings,
    })
}

/// Reads an `info` block, or a feed's entry that has the same elements.
pub(crate) fn info(
    element: &Element,
    sent: DateTime<FixedOffset>,
    geometry: &mut Geometry,
) -> Info {
    let zone = *sent.offset();
    let list = |name| element.texts(name).map(str::to_owned).collect::<Vec<_>>();
    // What another Hailer wrote is plain text already, whatever it looks like.
    let is_plain = pairs(element, "eventCode").any(|(name, _)| name == HAZARD_CODE);
    // Some issuers repeat `instruction`, once for each thing to do.
    let prose = |name| {
        let text = list(name).join("\n");
        Some(if is_plain { text } else { markup::plain(&text) }).filter(|text| !text.is_empty())
    };
    let mut info = Info {
        language: element.first("language").map(str::to_owned),
        categories: list("category"),
        event: element.first("event").unwrap_or_default().to_owned(),
        event_codes: pairs(element, "eventCode").map(|(_, code)| code.to_owned()).collect(),
        responses: list("responseType"),
        urgency: element.first("urgency").and_then(Keyword::parse).unwrap_or_default(),
        severity: element.first("severity").and_then(Keyword::parse).unwrap_or_default(),
        certainty: element.first("certainty").and_then(Keyword::parse).unwrap_or_default(),
        headline: prose("headline"),
        description: prose("description"),
        instruction: prose("instruction"),
        parameters: pairs(element, "parameter")
            .map(|(k, v)| (k.to_owned(), v.to_owned()))
            .collect(),
        ..Info::default()
    };
    let mut when = |name| {
        let read = |text| time(text, zone, &mut geometry.warnings).map_err(|e| e.within(name));
        element.first(name).map(read).transpose().map(|time| time.map(|time| time.to_utc()))
    };
    info.effective = when("effective").unwrap_or_default();
    info.onset = when("onset").unwrap_or_default();
    match when("expires") {
        Ok(expires) => info.expires = expires,
        Err(fault) => info.fault = Some(fault),
    }
    let areas = element.all("area").enumerate().map(|(index, area)| {
        geometry.area(area).map_err(|fault| fault.within(format!("area[{index}]")))
    });
    match areas.collect() {
        Ok(areas) => info.areas = areas,
        Err(fault) => info.fault = Some(fault),
    }
    // Some issuers put geometry directly in `info`, outside any `area`. Its meaning is clear, so it
    // is accepted.
    if ["polygon", "circle", "geocode"].iter().any(|name| element.all(name).next().is_some()) {
        match geometry.area(element) {
            Ok(area) => info.areas.push(area),
            Err(fault) => info.fault = Some(fault),
        }
    }
    info.complete(sent, None);
    info
}

/// The names and values in each child called `name`: `valueName` and `value` elements, of which
/// feeds put several pairs in one child, or CAP 1.0's `name=value` text.
pub(super) fn pairs<'a>(
    parent: &'a Element,
    name: &'a str,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let split = |element: &'a Element| {
        let text = |element: &'a Element| element.text.as_str();
        let (keys, values) = (element.all("valueName").map(text), element.all("value").map(text));
        keys.zip(values).chain(element.text.split_once('='))
    };
    let pairs = parent.all(name).flat_map(split).map(|(key, value)| (key.trim(), value.trim()));
    pairs.filter(|(_, value)| !value.is_empty())
}

/// Parses references. Each is `sender,identifier,sent`, with white space between them. CAP 1.0
/// writes `identifier/sender`.
pub(super) fn references<'a>(
    lists: impl Iterator<Item = &'a str>,
    own_sender: &str,
    warnings: &mut Vec<String>,
) -> Result<Vec<Reference>, Error> {
    let when = |text: &str| time(text, Utc.fix(), &mut Vec::new()).ok().map(|time| time.to_utc());
    let too_many = || Error::too_large(format!("at most {MAX_REFERENCES}")).within("references");
    let (mut found, mut unreadable) = (Vec::new(), 0);
    let mut add = |sender: &str, identifier: &str, sent| {
        if found.len() == MAX_REFERENCES {
            return Err(too_many());
        }
        let (sender, identifier) = (name("references", sender)?, name("references", identifier)?);
        found.push(Reference { sender, identifier, sent });
        Ok(())
    };
    for list in lists {
        // Spaces inside names break the standard, but a time still ends each reference.
        let mut rest = list;
        while let Some((sender, tail)) = rest.split_once(',')
            && let Some((identifier, tail)) = tail.split_once(',')
            && let tail = tail.trim_start()
            && let (sent, tail) = tail.split_once([' ', '\t', '\n', ',', ';']).unwrap_or((tail, ""))
            && let Some(sent) = when(sent)
        {
            add(sender.trim(), identifier.trim(), Some(sent))?;
            rest = tail;
        }
        for item in rest.split_whitespace() {
            match item.split(',').filter(|part| !part.is_empty()).take(4).collect::<Vec<_>>()[..] {
                [alone] => match alone.strip_suffix(own_sender).and_then(|id| id.strip_suffix('/'))
                {
                    Some(identifier) => add(own_sender, identifier, None)?,
                    None => add(own_sender, alone, None)?,
                },
                [identifier, sent] if when(sent).is_some() => {
                    add(own_sender, identifier, when(sent))?
                }
                [sender, identifier] => add(sender, identifier, None)?,
                [sender, identifier, sent] => add(sender, identifier, when(sent))?,
                _ if unreadable == MAX_REFERENCES => return Err(too_many()),
                _ => {
                    unreadable += 1;
                    warnings.push(format!("the reference `{}` is unreadable", excerpt(item, 80)));
                }
            }
        }
    }
    Ok(found)
}

/// The text of an element that may have only one value. Two different values are an error, because
/// there is no safe way to choose.
fn single<'a>(parent: &'a Element, name: &'a str) -> Result<Option<&'a str>, Error> {
    let mut texts = parent.texts(name);
    let first = texts.next();
    if texts.any(|other| Some(other) != first) {
        return Err(Error::at(name, "it is given twice, with different values"));
    }
    Ok(first)
}

fn required<'a>(parent: &'a Element, name: &'a str) -> Result<&'a str, Error> {
    single(parent, name)?.ok_or_else(|| Error::at(name, "CAP requires this element"))
}

pub(crate) fn name(field: &str, text: &str) -> Result<String, Error> {
    if text.len() > MAX_NAME_BYTES {
        return Err(Error::at(field, format!("a name is over {MAX_NAME_BYTES} bytes long")));
    }
    Ok(text.to_owned())
}

pub(crate) fn word<W: Keyword>(field: &str, text: &str) -> Result<W, Error> {
    W::parse(text).ok_or_else(|| {
        let words = W::ALL.iter().map(|(_, word)| *word).collect::<Vec<_>>().join(", ");
        Error::at(field, format!("`{}` is not one of {words}", excerpt(text, 40)))
    })
}

/// Parses a time in any unambiguous format. One with no zone is taken to be in `zone`.
pub(crate) fn time(
    text: &str,
    zone: FixedOffset,
    warnings: &mut Vec<String>,
) -> Result<DateTime<FixedOffset>, Error> {
    let zoned = (text.parse().ok())
        .or_else(|| DateTime::parse_from_str(text, "%Y-%m-%dT%H:%M%#z").ok())
        .or_else(|| DateTime::parse_from_str(text, "%Y-%m-%dT%H:%M:%S%.f%#z").ok())
        .or_else(|| DateTime::parse_from_rfc2822(text).ok());
    let time = zoned.or_else(|| {
        let local: NaiveDateTime = text.replacen(' ', "T", 1).parse().ok()?;
        let warning = format!("a time has no zone; it was taken as UTC{zone}");
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
        local.and_local_timezone(zone).single()
    });
    time.filter(|time| crate::limits::is_writable(&time.to_utc())).ok_or_else(|| {
        let text = excerpt(text, 40);
        Error::new(format!("`{text}` is not a time such as 2027-04-12T18:00:00-07:00"))
    })
}
