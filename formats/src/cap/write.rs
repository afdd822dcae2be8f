//! Any alert as CAP 1.2.

use chrono::{DateTime, Utc};
use hailer_core::{Reach, Shape};

use super::hazards::CATEGORIES;
use super::{
    Certainty, ENDED_PARAMETER, EXCEPT_PARAMETER, EndReason, Ending, HAZARD_CODE, HOLE_GEOCODE,
    Kind, REACH_PARAMETER, Reference, SHORT_TEXT_PARAMETER, Status, UNNAMED_AREA, Urgency,
};
use crate::alert::{Alert, AreaSpec, Block, Text};
use crate::keyword::Keyword;
use crate::places::is_zone;
use crate::xml::Writer;

/// Not `AllClear`, which would make a reader end the alert that it stands in.
const RESPONSES: [&str; 8] =
    ["Shelter", "Evacuate", "Prepare", "Execute", "Avoid", "Monitor", "Assess", "None"];

/// An area of more vertices and codes is only named, since there may be a message for each person.
const MAX_ADDRESSED_AREA: usize = 500;

/// What CAP says of one version of an alert, beyond the alert itself.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outgoing {
    /// This version's own name and time.
    pub name: Reference,
    /// Alert, Update or Cancel.
    pub kind: Kind,
    /// The versions before it.
    pub references: Vec<Reference>,
    /// Why it was cancelled.
    pub note: Option<String>,
    /// The same, as a word that another Hailer reads.
    pub reason: Option<EndReason>,
    /// Where this version ends the alert, while it goes on elsewhere.
    pub endings: Vec<Ending>,
    /// It has not been approved, so nobody may act on it.
    pub draft: bool,
    /// Those for whom alone it is meant, if it is not for the public.
    pub addresses: Vec<String>,
    /// Names and values for each block that has the alert's words.
    pub parameters: Vec<(String, String)>,
}

impl Outgoing {
    /// A first version.
    pub fn new(sender: &str, identifier: &str, sent: DateTime<Utc>) -> Self {
        let name = Reference::new(sender, identifier, Some(sent));
        let (references, note, reason, endings, addresses, parameters) = Default::default();
        Self {
            name,
            kind: Kind::Alert,
            references,
            note,
            reason,
            endings,
            draft: false,
            addresses,
            parameters,
        }
    }
}

/// A document that is valid by the OASIS schema, with an info block for each area and language.
/// Each area in which it has ended has a block too, with the urgency Past.
/// A drill has the status Exercise. A cancellation has no info, so that nobody shows the warning anew.
///
/// With [`addresses`](Outgoing::addresses) its scope is Private, and `incidents` has the alert's id.
/// A cancellation then has the alert's words, which must be those that end it.
pub fn write(alert: &Alert, head: &Outgoing) -> String {
    Writer::document("alert", "urn:oasis:names:tc:emergency:cap:1.2", |xml| {
        xml.text("identifier", &token(&head.name.identifier));
        xml.text("sender", &token(&head.name.sender));
        xml.text("sent", &time(head.name.sent.unwrap_or_default()));
        let status = match (head.draft, alert.drill) {
            (true, _) => Status::Draft,
            (false, true) => Status::Exercise,
            (false, false) => Status::Actual,
        };
        xml.text("status", status.as_str());
        xml.text("msgType", head.kind.as_str());
        let is_addressed = !head.addresses.is_empty();
        if is_addressed {
            xml.text("scope", "Private");
            xml.text(
                "addresses",
                &Vec::from_iter(head.addresses.iter().map(|it| item(it))).join(" "),
            );
        } else if alert.scopes.is_empty() {
            xml.text("scope", "Public");
        } else {
            let scopes: Vec<_> = alert.scopes.iter().map(|scope| scope.as_str()).collect();
            xml.text("scope", "Restricted");
            xml.text("restriction", &format!("For members of {}", scopes.join(", ")));
        }
        if let Some(reason) = head.reason {
            xml.text("code", &format!("{ENDED_PARAMETER}={}", reason.as_str()));
        }
        if let Some(note) = &head.note {
            xml.text("note", note);
        }
        if !head.references.is_empty() {
            let triple = |earlier: &Reference| {
                let sent = time(earlier.sent.unwrap_or_default());
                [token(&earlier.sender), token(&earlier.identifier), sent].join(",")
            };
            xml.text(
                "references",
                &head.references.iter().map(triple).collect::<Vec<_>>().join(" "),
            );
        }
        if let Some(id) = alert.id.as_ref().filter(|_| is_addressed) {
            xml.text("incidents", &item(id.as_str()));
        }
        if head.kind == Kind::Cancel && !is_addressed {
            return;
        }
        for block in &alert.blocks {
            for text in block.texts() {
                xml.parent("info", &[], |xml| info(xml, alert, head, &text, block));
            }
        }
        let is_earlier = |area: &&AreaSpec| head.endings.iter().all(|it| it.area != **area);
        let earlier = alert.except.iter().filter(is_earlier);
        let earlier: Vec<_> = earlier.map(|it| Ending::new(EndReason::Ended, it.clone())).collect();
        for ending in head.endings.iter().chain(&earlier) {
            xml.parent("info", &[], |xml| ended(xml, alert, ending));
        }
    })
}

fn listed(alert: &Alert, attribute: &str, list: &[&'static str]) -> Option<&'static str> {
    let value = alert.attributes.get(attribute)?.as_str()?;
    list.iter().copied().find(|word| word.eq_ignore_ascii_case(value))
}

/// The elements with which every info block begins.
fn event(xml: &mut Writer, alert: &Alert, language: &str) {
    let category = listed(alert, "category", &CATEGORIES).unwrap_or(match alert.hazard.as_str() {
        "flooding" => "Met",
        "earthquake" => "Geo",
        "fire" => "Fire",
        "robbery" | "sexual-assault" | "gunshot" => "Security",
        _ => "Other",
    });
    xml.text("language", language);
    xml.text("category", category);
    let event = alert.attributes.get("event").and_then(|value| value.as_str());
    xml.text("event", event.unwrap_or(&alert.hazard));
}

/// CAP cannot take one area out of another, so it gets a block that says that it has ended there.
fn ended(xml: &mut Writer, alert: &Alert, ending: &Ending) {
    let is_all_clear = ending.reason == EndReason::AllClear;
    event(xml, alert, "en");
    xml.text("responseType", if is_all_clear { "AllClear" } else { "None" });
    xml.text("urgency", "Past");
    xml.text("severity", "Unknown");
    xml.text("certainty", "Unknown");
    pair(xml, "eventCode", HAZARD_CODE, &alert.hazard);
    if let Some(expires) = alert.expires {
        xml.text("expires", &time(expires));
    }
    xml.text("description", "The alert is no longer in force in this area.");
    pair(xml, "parameter", ENDED_PARAMETER, ending.reason.as_str());
    if alert.except.contains(&ending.area) {
        pair(xml, "parameter", EXCEPT_PARAMETER, "true");
    }
    areas(xml, &ending.area, UNNAMED_AREA);
}

fn info(xml: &mut Writer, alert: &Alert, head: &Outgoing, text: &Text, block: &Block) {
    let attribute = |name: &str| alert.attributes.get(name).and_then(|value| value.as_str());
    event(xml, alert, &text.language);
    let (response, urgency) = match (head.kind, head.reason) {
        (Kind::Cancel, Some(EndReason::AllClear)) => (Some("AllClear"), Some(Urgency::Past)),
        (Kind::Cancel, _) => (Some("None"), Some(Urgency::Past)),
        _ => (listed(alert, "response", &RESPONSES), attribute("urgency").and_then(Urgency::parse)),
    };
    if let Some(response) = response {
        xml.text("responseType", response);
    }
    xml.text("urgency", urgency.unwrap_or_default().as_str());
    xml.text("severity", alert.severity_of(block).unwrap_or_default().as_str());
    xml.text(
        "certainty",
        attribute("certainty").and_then(Certainty::parse).unwrap_or_default().as_str(),
    );
    pair(xml, "eventCode", HAZARD_CODE, &alert.hazard);
    if let Some(starts) = alert.starts {
        xml.text("onset", &time(starts));
    }
    if let Some(expires) = alert.expires {
        xml.text("expires", &time(expires));
    }
    xml.text("headline", &text.headline);
    for (name, prose) in [("description", &text.description), ("instruction", &text.instruction)] {
        if let Some(prose) = prose {
            xml.text(name, prose);
        }
    }
    if let Some(short_text) = &text.short_text {
        pair(xml, "parameter", SHORT_TEXT_PARAMETER, short_text);
    }
    if let Some(Reach::Within(reach)) = alert.reach {
        pair(xml, "parameter", REACH_PARAMETER, &reach.to_string());
    }
    if let Some(magnitude) = alert.attributes.get("magnitude").and_then(|value| value.as_number()) {
        pair(xml, "parameter", "Magnitude", &magnitude.to_string());
    }
    for (name, value) in &head.parameters {
        pair(xml, "parameter", name, value);
    }
    let name = block.name.as_deref().unwrap_or(UNNAMED_AREA);
    let size = block.area.vertices() + block.area.codes.len();
    match head.addresses.is_empty() || (1..=MAX_ADDRESSED_AREA).contains(&size) {
        true => areas(xml, &block.area, name),
        false => xml.parent("area", &[], |xml| xml.text("areaDesc", name)),
    }
}

/// Each shape gets its own `area`, so that a hole belongs to one polygon. The codes get a separate
/// one, because a reader ignores codes that stand beside a shape.
fn areas(xml: &mut Writer, area: &AreaSpec, name: &str) {
    for shape in &area.shapes {
        xml.parent("area", &[], |xml| {
            xml.text("areaDesc", name);
            match shape {
                Shape::Point(at) => xml.text("circle", &format!("{},{} 0", at.lat(), at.lon())),
                Shape::Circle(at, radius) => {
                    let kilometres = radius.metres() / 1000.0;
                    xml.text("circle", &format!("{},{} {kilometres}", at.lat(), at.lon()));
                }
                Shape::Polygon(polygon) => {
                    for (index, vertices) in polygon.rings().iter().enumerate() {
                        let points: Vec<_> =
                            vertices.iter().map(|[lon, lat]| format!("{lat},{lon}")).collect();
                        match index {
                            0 => xml.text("polygon", &points.join(" ")),
                            _ => pair(xml, "geocode", HOLE_GEOCODE, &points.join(" ")),
                        }
                    }
                }
            }
        });
    }
    // For the same reason, counties do not stand beside the weather service's zones.
    let (own, others): (Vec<_>, Vec<_>) = area.codes.iter().partition(|code| is_zone(code));
    for codes in [own, others].into_iter().filter(|codes| !codes.is_empty()) {
        xml.parent("area", &[], |xml| {
            xml.text("areaDesc", name);
            for code in codes {
                let (scheme, value) = code.rsplit_once(':').unwrap_or(("", code));
                pair(xml, "geocode", scheme, value);
            }
        });
    }
}

fn pair(xml: &mut Writer, element: &str, name: &str, value: &str) {
    xml.parent(element, &[], |xml| {
        xml.text("valueName", name);
        xml.text("value", value);
    });
}

/// CAP forbids `Z` and fractions of a second.
fn time(time: DateTime<Utc>) -> String {
    let whole = DateTime::from_timestamp(time.timestamp(), 0).unwrap_or(time);
    whole.format("%Y-%m-%dT%H:%M:%S-00:00").to_string()
}

/// CAP forbids spaces, commas, `<` and `&` in a name. Escaping `%` too keeps distinct names apart.
fn token(name: &str) -> String {
    let mut token = String::new();
    for c in name.chars() {
        if c.is_whitespace() || c.is_control() || ",<&%".contains(c) {
            token.extend(c.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            token.push(c);
        }
    }
    token
}

/// One of a list that CAP separates by spaces, and in which quotes would group words.
fn item(name: &str) -> String {
    token(name).replace('"', "%22")
}
