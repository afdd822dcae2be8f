//! What a JSON document would take in memory, worked out from its text before it is parsed.
//!
//! Eight bytes such as `{"a":1},` take nearly 800 as a `Value`, and much the same wherever serde
//! buffers them. So a limit on bytes is not enough.

use std::fmt::Write;

use crate::Error;

const MAX_MEMORY_BYTES: usize = 40 << 20;
/// As in `serde_json`, which however does not apply it to what it passes over.
const MAX_DEPTH: usize = 128;
/// No shorter text can be over the budget: the dearest, `{"":` again and again, takes 193 a byte.
const ALWAYS_WITHIN_BYTES: usize = MAX_MEMORY_BYTES / 200;

/// How the reader will hold a document.
#[derive(Clone, Copy)]
pub(crate) enum Held {
    /// As `Value`s, for all that is known.
    AsValues,
    /// These members of the outermost object as [trees](super::Tree), and the rest as `Value`s.
    AsTrees(&'static [&'static str]),
    /// As text, or in a way that is bounded otherwise. It has no budget.
    Unbudgeted,
}

/// The bytes of memory that each part takes, apart from its text.
struct Costs {
    object: usize,
    member: usize,
    list: usize,
    /// For a list whose first item is a list, which in an area becomes a ring or a polygon.
    list_of_lists: usize,
    item: usize,
    /// For an item of a list that starts with a number.
    coordinate: usize,
    text: usize,
}

const VALUE: Costs = Costs {
    object: 640,
    member: 100,
    list: 112,
    list_of_lists: 0,
    item: 32,
    coordinate: 32,
    text: 32,
};
const TREE: Costs = Costs {
    object: 128,
    member: 48,
    list: 0,
    list_of_lists: 160,
    item: 24,
    coordinate: 0,
    text: 32,
};

/// An object or list that has begun and not yet ended.
struct Open<'a> {
    is_object: bool,
    /// The name of the member that is being read, as it was written.
    name: Option<&'a str>,
    index: usize,
    is_numbers: bool,
}

/// Refuses a document that is over the budget or holds NUL, and names the place. Whether it is valid
/// JSON is left to the parser.
pub(super) fn check(text: &str, held: Held) -> Result<(), Error> {
    let (mut left, trees) = match held {
        Held::AsValues => (MAX_MEMORY_BYTES, &[][..]),
        Held::AsTrees(names) => (MAX_MEMORY_BYTES, names),
        Held::Unbudgeted => (usize::MAX, &[][..]),
    };
    if (left == usize::MAX || text.len() < ALWAYS_WITHIN_BYTES) && !text.contains("\\u0000") {
        return Ok(());
    }
    let (bytes, mut at, mut costs) = (text.as_bytes(), 0, &VALUE);
    let mut open: Vec<Open> = Vec::new();
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        let cost = match byte {
            b'"' => {
                let (written, has_nul) = string(&text[at..]);
                at += written.len() + 1;
                if has_nul {
                    return Err(placed(&open, Error::new("text may not hold the NUL character")));
                }
                let is_outermost = open.len() == 1;
                match open.last_mut().filter(|it| it.is_object && it.name.is_none()) {
                    Some(object) => {
                        object.name = Some(written);
                        if is_outermost {
                            costs = if trees.contains(&written) { &TREE } else { &VALUE };
                        }
                        costs.member + costs.text
                    }
                    None => costs.text,
                }
            }
            b'{' | b'[' if open.len() == MAX_DEPTH => {
                let cause = format!("it nests deeper than the recursion limit of {MAX_DEPTH}");
                return Err(placed(&open[..8], Error::new(cause)));
            }
            b'{' => {
                open.push(Open { is_object: true, name: None, index: 0, is_numbers: false });
                costs.object
            }
            b'[' => {
                let first = bytes[at..].trim_ascii_start().first();
                let is_numbers = matches!(first, Some(b'-' | b'0'..=b'9'));
                open.push(Open { is_object: false, name: None, index: 0, is_numbers });
                let first_item = match first {
                    _ if is_numbers => costs.coordinate,
                    Some(b'[') => costs.item + costs.list_of_lists,
                    _ => costs.item,
                };
                costs.list + first_item
            }
            b',' => match open.last_mut() {
                Some(within) => {
                    (within.name, within.index) = (None, within.index + 1);
                    match within {
                        Open { is_object: true, .. } => 0,
                        Open { is_numbers: true, .. } => costs.coordinate,
                        _ => costs.item,
                    }
                }
                None => return Ok(()),
            },
            b'}' | b']' => {
                open.pop();
                continue;
            }
            _ => continue,
        };
        left = left.checked_sub(cost).ok_or_else(|| placed(&open, over_budget()))?;
    }
    Ok(())
}

/// The rest of a string, without its closing quote, and whether it holds NUL.
fn string(text: &str) -> (&str, bool) {
    let (bytes, mut end, mut has_nul) = (text.as_bytes(), 0, false);
    while let Some(&byte) = bytes.get(end) {
        match byte {
            b'"' => return (&text[..end], has_nul),
            b'\\' => {
                has_nul |= bytes[end..].starts_with(b"\\u0000");
                end += 2;
            }
            _ => end += 1,
        }
    }
    (text, has_nul)
}

fn over_budget() -> Error {
    Error::too_large(
        "too many values: up to here they would take 40 MiB of memory, which is the limit for one \
         JSON document; send fewer at once, or simplify the area",
    )
}

fn placed(open: &[Open], error: Error) -> Error {
    let mut path = String::new();
    for within in open {
        match (within.is_object, within.name) {
            (true, Some(name)) => _ = write!(path, ".{name:.200}"),
            (true, None) => {}
            (false, _) => _ = write!(path, "[{}]", within.index),
        }
    }
    match path.strip_prefix('.').unwrap_or(&path) {
        "" => error,
        path => error.within(path),
    }
}
