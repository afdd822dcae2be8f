//! The words that end an alert for someone.

use hailer_core::language;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cancel::CancelReason;
use super::others::Beside;
use super::phrases::{Phrase, Phrases};
use super::text_index::TextId;
use super::texts::MessageText;
use crate::delivery::wording::{LateWords, Overtaken};

/// How much of a warning's headline a cancel quotes.
const QUOTED_CHARS: usize = 500;

/// What a cancel says, and to whom.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct CancelPlan {
    pub reason: CancelReason,
    pub replaced_by: Option<String>,
    /// What Hailer's own headline opens with.
    pub phrase: Phrase,
    /// The sender's own words, and then their translations. A headline that was not given is empty.
    pub words: Vec<MessageText>,
    /// For the rest, the alert stays in force.
    pub is_partial: bool,
    /// The area that it names, as JSON.
    pub area: Option<Value>,
    /// The blocks that it names.
    #[serde(default)]
    pub blocks: Vec<String>,
}

impl CancelPlan {
    /// That it was never true holds for every place.
    pub(super) fn is_retraction(&self) -> bool {
        self.reason == CancelReason::Error
    }
}

/// Why someone is told that an alert has ended for them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// An update has left them out.
    NoLongerApplies,
    /// This version cancels it where they are.
    Cancel,
    /// It is cancelled after an update had left them out, so nobody has spoken of their place.
    Over,
    /// An earlier version's cancel, which has yet to reach them.
    Again(TextId),
}

impl Ending {
    /// The text for someone who `had` this warning, and who reads `language` if they have said.
    pub fn text(
        self,
        had: &MessageText,
        cancel: Option<&CancelPlan>,
        (language, beside): (Option<&str>, Beside),
        phrases: &Phrases,
    ) -> MessageText {
        let wanted = [language, Some(&had.language)];
        let mut text = match (self, cancel) {
            (Self::Cancel, Some(cancel)) => cancel_text(cancel, had, (wanted, beside), phrases),
            // A warning's headline is often its instruction, so this quotes nothing.
            _ => {
                let (language, headline) = phrases.get(Phrase::NoLongerApplies, wanted);
                let (language, headline) = (language.to_owned(), headline.to_owned());
                let (affected, reason) = match self {
                    Self::Over => (None, Some(CancelReason::Ended)),
                    _ => (Some(false), None),
                };
                let short_text = Some(headline.clone());
                MessageText {
                    language,
                    headline,
                    short_text,
                    affected,
                    reason,
                    ..MessageText::default()
                }
            }
        };
        let reminder = beside.reminder();
        let with = |phrase: Phrase| {
            let (_, added) = phrases.get(phrase, [language, Some(&text.language)]);
            let extended = |words: &String| {
                let stop = if words.ends_with(['.', '!', '?', '。']) { "" } else { "." };
                format!("{words}{stop} {added}")
            };
            (extended(&text.headline), text.short_text.as_ref().map(extended))
        };
        let (headline, short_text) = with(Phrase::EndsNoOther);
        let from = if reminder.is_some() { Overtaken::ByAnEnding } else { Overtaken::ByAWarning };
        if let Some(words) = reminder.map(with) {
            (text.headline, text.short_text) = words;
        }
        text.if_overtaken = Some(LateWords { from, headline, short_text });
        MessageText { block: had.block.clone(), ..text }
    }
}

fn cancel_text(
    cancel: &CancelPlan,
    had: &MessageText,
    (wanted, beside): ([Option<&str>; 2], Beside),
    phrases: &Phrases,
) -> MessageText {
    let offered = || cancel.words.iter().map(|words| words.language.as_str());
    let best = wanted.into_iter().flatten().find_map(|tag| language::best(tag, offered()));
    let mut text = cancel.words.get(best.unwrap_or(0)).cloned().unwrap_or_default();
    if text.headline.is_empty() {
        // Someone whom the successor leaves out would wait in vain for its message.
        let is_left_out = cancel.replaced_by.is_some() && beside == Beside::Nothing;
        let phrase = if is_left_out { Phrase::Ended } else { cancel.phrase };
        let (language, opening) = phrases.get(phrase, wanted);
        text.language = language.to_owned();
        text.headline = match had.headline.chars().take(QUOTED_CHARS).collect::<String>() {
            quoted if quoted.is_empty() => opening.to_owned(),
            quoted => format!("{opening}: {quoted}"),
        };
    }
    MessageText { reason: Some(cancel.reason), replaced_by: cancel.replaced_by.clone(), ..text }
}
