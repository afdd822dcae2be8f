//! A JSON body that is rendered once for all of an envelope's messages, with gaps for what is each
//! one's own. Most templates only copy the id and the recipients, and need no more than this.

use serde_json::value::RawValue;

use crate::delivery::envelope::Addressees;

pub(super) const TEMPLATE: &str = "body.stencil";

const ID: u8 = 1;
const RECIPIENTS: u8 = 2;
const FIRST_RECIPIENT: u8 = 3;

/// `body` with a control character for each gap, which no JSON value can hold. With a statement in
/// it, a gap might be captured or filtered, so it has no stencil.
pub(super) fn source(body: &str) -> Option<String> {
    let gaps =
        [("id", ID), ("data.recipients", RECIPIENTS), ("data.recipients[0]", FIRST_RECIPIENT)];
    let cut = |text: String, (name, gap): (&str, u8)| {
        let gap = char::from(gap).to_string();
        text.replace(&format!("{{{{ {name} }}}}"), &gap).replace(&format!("{{{{{name}}}}}"), &gap)
    };
    (!body.contains("{%")).then(|| gaps.into_iter().fold(body.to_owned(), cut))
}

/// Each stretch of text, and the gap that follows it.
pub(super) struct Stencil(Vec<(Vec<u8>, Option<u8>)>);

impl Stencil {
    pub fn new(rendered: &str) -> Self {
        let is_gap = |byte: &u8| (ID..=FIRST_RECIPIENT).contains(byte);
        let piece = |text: &[u8]| match text.split_last() {
            Some((gap, before)) if is_gap(gap) => (before.to_vec(), Some(*gap)),
            _ => (text.to_vec(), None),
        };
        Self(rendered.as_bytes().split_inclusive(is_gap).map(piece).collect())
    }

    pub fn fill(&self, id: &str, to: &Addressees) -> Option<Vec<u8>> {
        let recipients = to.recipients();
        let fixed: usize = self.0.iter().map(|(text, _)| text.len()).sum();
        let mut body = Vec::with_capacity(fixed + id.len() + 2 + recipients.len());
        for (text, gap) in &self.0 {
            body.extend_from_slice(text);
            match gap {
                Some(ID) => serde_json::to_writer(&mut body, id).ok()?,
                Some(RECIPIENTS) => body.extend_from_slice(&recipients),
                Some(_) => {
                    let all: Vec<&RawValue> = serde_json::from_slice(&recipients).ok()?;
                    body.extend_from_slice(all.first()?.get().as_bytes());
                }
                None => {}
            }
        }
        Some(body)
    }
}
