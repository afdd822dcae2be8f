//! What a message ends. Issuers say that in many ways beside a Cancel, and one message may end a
//! warning in one area while it goes on in another.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::blocks::{Identity, Piece, identity};
use super::{ENDED_PARAMETER, EXCEPT_PARAMETER, Info, Kind, Message, blocks};
use crate::Error;
use crate::alert::AreaSpec;
use crate::error::excerpt;

/// Why a warning ends, from the strongest claim to the weakest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EndReason {
    /// The issuer says that the danger has passed.
    AllClear,
    /// It should not have been issued.
    Error,
    /// It is cancelled, and the issuer does not say that the danger has passed.
    Cancelled,
    /// Another warning takes its place.
    Replaced,
    /// It has run out.
    Ended,
}

impl EndReason {
    /// As one Hailer writes it to another.
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::AllClear => "all-clear",
            Self::Error => "error",
            Self::Cancelled => "cancelled",
            Self::Replaced => "replaced",
            Self::Ended => "ended",
        }
    }

    pub(super) fn from_word(word: &str) -> Option<Self> {
        let all = [Self::AllClear, Self::Error, Self::Cancelled, Self::Replaced, Self::Ended];
        all.into_iter().find(|reason| reason.as_str() == word)
    }
}

/// The end of a warning in one area.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Ending {
    /// Why.
    pub reason: EndReason,
    /// Where. It is empty if the message does not say, and then the whole warning ends.
    pub area: AreaSpec,
    /// The zones that it names, whether or not they are drawn.
    pub zones: Vec<String>,
    /// It holds even where the same message warns. Only another Hailer says that.
    pub overrides: bool,
    /// What the issuer says of it, as a language and a line for each.
    pub words: Vec<(String, String)>,
}

impl Ending {
    /// The end of a warning in `area`, without any words.
    pub fn new(reason: EndReason, area: AreaSpec) -> Self {
        Self { reason, area, zones: Vec::new(), overrides: false, words: Vec::new() }
    }
}

impl Message {
    /// The info blocks that warn of something.
    pub fn warning_infos(&self) -> impl Iterator<Item = &Info> {
        self.infos.iter().filter(|info| self.end_reason(info).is_none())
    }

    /// Whether it warns of anything, whatever else it ends.
    pub fn warns(&self) -> bool {
        self.warning_infos().next().is_some()
    }

    /// Fails if the area of an ending could not be read. That may be only a part of the warning,
    /// so it must not be taken to mean everywhere. It also fails on a Cancel that clears one
    /// place and tells another to leave or shelter, which would end the warning in both.
    pub fn check_endings(&self) -> Result<(), Error> {
        let still_warns = |info: &Info| {
            self.end_reason(info) == Some(EndReason::Cancelled)
                && info.parameter(ENDED_PARAMETER).is_none()
                && !info.is_over()
                && (info.responds("Evacuate") || info.responds("Shelter"))
        };
        if self.kind == Kind::Cancel
            && self.infos.iter().any(|info| info.responds("AllClear"))
            && let Some(index) = self.infos.iter().position(still_warns)
        {
            return Err(Error::at(
                format!("info[{index}].responseType"),
                "a Cancel ends the warning in every block, and this one tells people to act beside an all-clear; send it as an Update",
            ));
        }
        let may_be_partial =
            |info: &&Info| self.end_reason(info).is_some_and(|it| it != EndReason::Error);
        let unplaced = self.infos.iter().filter(may_be_partial).filter(|info| !info.has_area());
        let mut faults = unplaced.filter_map(|info| info.fault.clone());
        faults
            .find(|fault| fault.field().is_none_or(|it| !it.ends_with("expires")))
            .map_or(Ok(()), Err)
    }

    /// What it ends, one entry for each reason.
    pub fn endings(&self) -> Vec<Ending> {
        let mut endings: Vec<Ending> = Vec::new();
        let mut seen: Vec<HashSet<Identity>> = Vec::new();
        for info in &self.infos {
            let Some(reason) = self.end_reason(info) else { continue };
            let overrides = info.parameter(EXCEPT_PARAMETER).is_some();
            let known =
                endings.iter().position(|it| (it.reason, it.overrides) == (reason, overrides));
            let at = known.unwrap_or_else(|| {
                endings.push(Ending { overrides, ..Ending::new(reason, AreaSpec::default()) });
                seen.push(HashSet::new());
                endings.len() - 1
            });
            endings[at].add(info, &mut seen[at]);
        }
        if self.kind == Kind::Cancel && self.infos.is_empty() {
            let reason = self.reason.unwrap_or(EndReason::Cancelled);
            endings.push(Ending::new(reason, AreaSpec::default()));
        }
        // Beside a block that says where, one that does not is a translation, and not the end of all.
        if self.warns() || endings.iter().any(|ending| !ending.area.is_empty()) {
            endings.retain(|ending| !ending.area.is_empty());
        }
        for ending in &mut endings {
            for codes in [&mut ending.area.codes, &mut ending.zones] {
                codes.sort();
                codes.dedup();
            }
            if let (Some(note), true) = (&self.note, ending.words.is_empty()) {
                ending.words.push(("en-US".into(), line(note)));
            }
        }
        endings
    }

    /// Why one of its blocks is no warning, if it is none.
    pub(super) fn end_reason(&self, info: &Info) -> Option<EndReason> {
        if let Some(reason) = info.parameter(ENDED_PARAMETER).and_then(EndReason::from_word) {
            return Some(reason);
        }
        let events = info.vtec();
        let coded: Vec<_> = events.iter().filter_map(|event| event.end_reason()).collect();
        if !coded.is_empty() && coded.len() < events.len() {
            // It ends one event, and warns of another.
            return None;
        }
        match coded.into_iter().min() {
            // An upgrade is to something worse, whatever its response says.
            Some(EndReason::Replaced) => Some(EndReason::Replaced),
            _ if info.responds("AllClear") => Some(EndReason::AllClear),
            Some(reason) => Some(reason),
            None if self.kind == Kind::Cancel => self.reason.or(Some(EndReason::Cancelled)),
            None => info.says_nothing_is_in_force().then_some(EndReason::Ended),
        }
    }
}

impl Ending {
    fn add<'a>(&mut self, info: &'a Info, seen: &mut HashSet<Identity<'a>>) {
        for area in &info.areas {
            // Nobody is inside a point, so an epicentre does not narrow a cancellation.
            let drawn: Vec<_> =
                area.shapes.iter().filter(|shape| !super::is_point(shape)).collect();
            self.zones.extend(area.zones().cloned());
            if drawn.is_empty() {
                self.area.codes.extend(area.zones().cloned());
            }
            // Each language repeats the area.
            let new = drawn.into_iter().filter(|shape| seen.insert(identity(Piece::Shape(shape))));
            self.area.shapes.extend(new.cloned());
        }
        let language = info.language.as_deref().unwrap_or("en-US");
        if let Some(headline) = &info.headline
            && self.words.iter().all(|(known, _)| known != language)
        {
            self.words.push((language.to_owned(), line(headline)));
        }
    }
}

fn line(text: &str) -> String {
    excerpt(&blocks::one_line(text), 300)
}

impl Info {
    pub(super) fn responds(&self, response: &str) -> bool {
        self.responses.iter().any(|own| own.eq_ignore_ascii_case(response))
    }

    /// MeteoAlarm's green level, and Environment Canada's mark on a place where a warning has ended.
    fn says_nothing_is_in_force(&self) -> bool {
        let level = self.parameter("awareness_level").unwrap_or_default();
        let has_ended = |(name, value): &(String, String)| {
            name.ends_with(":Alert_Location_Status") && value.eq_ignore_ascii_case("ended")
        };
        level.split(';').any(|part| part.trim().eq_ignore_ascii_case("green"))
            || self.parameters.iter().any(has_ended)
    }
}
