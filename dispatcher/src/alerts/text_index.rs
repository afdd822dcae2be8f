//! The texts of all an alert's versions, numbered so that they can be compared cheaply.

use std::collections::HashMap;

use hailer_formats::alert::Severity;
use serde_json::{Map, Value};

use super::texts::{MessageText, Texts};
use crate::delivery::Rank;

/// A text of any version, by its place in [`TextIndex`].
pub(super) type TextId = u32;

pub(super) struct IndexedText {
    pub text: MessageText,
    pub rank: Rank,
    /// Equal for two texts that tell a reader the same.
    pub meaning: u32,
}

#[derive(Default)]
pub(super) struct TextIndex {
    texts: Vec<IndexedText>,
    meanings: HashMap<(MessageText, [Option<Value>; 2]), u32>,
}

impl TextIndex {
    /// Adds the texts of a version with these `fields`, and returns the id of the first.
    pub fn add(&mut self, texts: &Texts, fields: &Map<String, Value>) -> TextId {
        let first = self.texts.len() as TextId;
        // A version of format 1 has its severity only among its attributes.
        let stated = fields.get("attributes").and_then(|all| all.get("severity")?.as_str());
        for mut text in texts.iter().cloned() {
            text.severity = text
                .severity
                .or(stated.and_then(Severity::from_word).filter(|_| text.is_warning()));
            let words = MessageText { language: String::new(), block: None, ..text.clone() };
            let facts = ["hazard", "starts"].map(|name| fields.get(name).cloned());
            let next = self.meanings.len() as u32;
            let meaning = *self.meanings.entry((words, facts)).or_insert(next);
            self.texts.push(IndexedText { rank: text.rank(), text, meaning });
        }
        first
    }

    /// Those from `first` on.
    pub fn from(&self, first: TextId) -> &[IndexedText] {
        &self.texts[first as usize..]
    }
}

impl std::ops::Index<TextId> for TextIndex {
    type Output = IndexedText;

    fn index(&self, id: TextId) -> &IndexedText {
        &self.texts[id as usize]
    }
}
