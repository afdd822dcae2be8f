//! Atom and RSS indexes of CAP, and envelopes that hold it.

use std::collections::HashMap;

use chrono::{Offset, Utc};

use super::{Entry, Link, Page, check_entries};
use crate::cap::read::{self, name, time, word};
use crate::cap::{Geometry, Message};
use crate::error::{excerpt, limit_warnings};
use crate::xml::{self, Element};
use crate::{Error, markup};

pub(super) fn read(bytes: &[u8]) -> Result<Page, Error> {
    let mut warnings = Vec::new();
    let root = xml::read(bytes, &mut warnings)?;
    let whole = |alert: &Element| Entry::from(read::enveloped(&root, alert, warnings.clone()));
    let mut page = Page::default();
    if !["feed", "rss", "RDF"].iter().any(|name| root.is(name)) {
        let alerts = root.find("alert");
        check_entries(alerts.len())?;
        page.entries = alerts.into_iter().map(whole).collect();
        if page.entries.is_empty() && !root.is("EDXLDistribution") {
            let root = excerpt(&root.name, 40);
            return Err(Error::new(format!("not a feed of alerts: this is a <{root}> document")));
        }
        return Ok(page);
    }

    let links = root.all("channel").next().unwrap_or(&root).all("link");
    let mut next = links.filter(|link| link.attribute("rel") == Some("next"));
    page.next = next.find_map(|link| link.attribute("href")).map(str::to_owned);

    let mut listed = HashMap::new();
    for item in root.find(if root.is("feed") { "entry" } else { "item" }) {
        let escaped = item
            .texts("content")
            .find(|text| text.starts_with('<'))
            .and_then(|text| xml::parse(text).ok());
        let alerts = escaped.as_ref().unwrap_or(item).find("alert");
        check_entries(page.entries.len() + alerts.len().max(1))?;
        if !alerts.is_empty() {
            page.entries.extend(alerts.into_iter().map(whole));
            continue;
        }
        let summary = summary(item).map(Box::new);
        let Some(url) = address(item) else {
            let title = excerpt(item.first("title").unwrap_or_default(), 60);
            let fault =
                Error::new(format!("the entry `{title}` has neither an alert nor a link to one"));
            page.entries.push(summary.map_or(Entry::Unreadable(fault), Entry::Message));
            continue;
        };
        let at = *listed.entry(url).or_insert(page.entries.len());
        match (page.entries.get_mut(at), summary) {
            (None, summary) => {
                let marks = ["identifier", "guid", "updated", "pubDate", "date"]
                    .map(|name| item.first(name));
                let revision = marks.into_iter().flatten().collect::<Vec<_>>().join(" ");
                page.entries.push(Entry::Link(Link { url: url.to_owned(), revision, summary }));
            }
            // MeteoAlarm lists one message once for each of its areas.
            (Some(Entry::Link(Link { summary: Some(first), .. })), Some(more))
                if first.identifier == more.identifier && first.infos.len() < read::MAX_INFOS =>
            {
                first.infos.extend(more.infos);
            }
            _ => {}
        }
    }
    Ok(page)
}

/// Of an entry's links, the one most likely to be its CAP message.
fn address(item: &Element) -> Option<&str> {
    let links = item
        .children
        .iter()
        .filter(|child| ["link", "enclosure", "content"].iter().any(|n| child.is(n)));
    let ranked = links.filter_map(|link| {
        let written = ["href", "url", "src"].into_iter().find_map(|name| link.attribute(name));
        let url =
            written.or(link.is("link").then(|| link.text.trim())).filter(|url| !url.is_empty())?;
        let kind = link.attribute("type").unwrap_or_default();
        let rank = if kind.contains("cap+xml") || kind.contains("common-alerting") {
            0
        } else if url.ends_with(".cap") || url.ends_with(".xml") || kind.ends_with("/xml") {
            1
        } else if link.is("link") && matches!(link.attribute("rel"), None | Some("alternate")) {
            2 + u8::from(kind.contains("html"))
        } else {
            return None;
        };
        Some((rank, url))
    });
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, url)| url)
}

/// Builds a message from the `cap:` elements in the entry itself, if they are enough for one.
fn summary(item: &Element) -> Option<Message> {
    let any = |names: &[&'static str]| names.iter().find_map(|name| item.first(name));
    let status = word("status", item.first("status")?).ok()?;
    let mut geometry = Geometry::default();
    let sent =
        time(any(&["sent", "updated", "pubDate"])?, Utc.fix(), &mut geometry.warnings).ok()?;
    let mut info = read::info(item, sent, &mut geometry);
    info.headline = info.headline.or(item.first("title").map(markup::plain));
    info.description = info.description.or(item.first("summary").map(markup::plain));
    let author = item.all("author").find_map(|author| author.first("name"));
    let mut warnings = geometry.warnings;
    warnings.push("this is the feed's summary of the alert; its link was not followed".into());
    limit_warnings(&mut warnings);
    info.has_area().then_some(Message {
        version: None,
        identifier: name("identifier", any(&["identifier", "id", "guid"])?).ok()?,
        sender: name("sender", item.first("sender").or(author)?).ok()?,
        sent,
        status,
        kind: word("msgType", any(&["msgType", "message_type"]).unwrap_or("Alert")).ok()?,
        scope: word("scope", item.first("scope").unwrap_or("Public")).ok()?,
        references: Vec::new(),
        note: None,
        reason: None,
        infos: vec![info],
        warnings,
    })
}
