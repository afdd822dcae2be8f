//! How a template's values are written, so that text stays text whatever the content type.

use std::borrow::Cow;
use std::fmt::Write;

use hailer_adapters::Capabilities;
use minijinja::{AutoEscape, Error, ErrorKind, Output, State, Value};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Json,
    Xml,
    Form,
    Plain,
}

impl Syntax {
    pub const ALL: [Self; 4] = [Self::Json, Self::Xml, Self::Form, Self::Plain];

    pub fn of(content_type: &str) -> Self {
        let media_type =
            content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        match media_type.rsplit(['/', '+']).next() {
            Some(subtype) if subtype.contains("json") => Self::Json,
            Some("xml" | "html") => Self::Xml,
            Some("x-www-form-urlencoded") => Self::Form,
            _ => Self::Plain,
        }
    }

    /// The name of the template for a body in this syntax.
    pub fn template(self) -> &'static str {
        ["body.json", "body.xml", "body.form", "body.text"][self as usize]
    }
}

/// The escaping for the template with this name.
pub(super) fn of_template(name: &str) -> AutoEscape {
    match Syntax::ALL.into_iter().find(|syntax| syntax.template() == name) {
        Some(Syntax::Json) => AutoEscape::Json,
        None if name == super::stencil::TEMPLATE => AutoEscape::Json,
        Some(Syntax::Xml) => AutoEscape::Html,
        Some(Syntax::Form) => AutoEscape::Custom("form".into()),
        Some(Syntax::Plain) | None => AutoEscape::None,
    }
}

/// Outside JSON, what is absent is written as nothing, and what is not text as its JSON.
pub(super) fn write(out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    if *state.auto_escape() == AutoEscape::Json {
        return minijinja::escape_formatter(out, state, value);
    }
    let text: Cow<str> = match value.as_str() {
        Some(text) => text.into(),
        None if value.is_undefined() || value.is_none() => return Ok(()),
        None => json_of(value)?.into(),
    };
    // A safe string is a macro's output, whose values have been escaped already.
    match state.auto_escape() {
        AutoEscape::Html if !value.is_safe() => {
            text.chars().try_for_each(|c| write_in_xml(out, c))?
        }
        AutoEscape::Custom(_) if !value.is_safe() => {
            write!(out, "{}", utf8_percent_encode(&text, NON_ALPHANUMERIC))?
        }
        _ => out.write_str(&text)?,
    }
    Ok(())
}

/// `tojson`, which leaves the escaping to [`write`] as any other filter does.
pub(super) fn to_json(state: &State, value: Value) -> Result<Value, Error> {
    if *state.auto_escape() == AutoEscape::Json {
        return Ok(value);
    }
    json_of(&value).map(Value::from)
}

fn json_of(value: &Value) -> Result<String, Error> {
    serde_json::to_string(value)
        .map_err(|it| Error::new(ErrorKind::BadSerialization, it.to_string()))
}

fn write_in_xml(out: &mut Output, c: char) -> std::fmt::Result {
    match c {
        // In an attribute, a parser would turn a plain line break or tab into a space.
        '<' | '>' | '&' | '"' | '\'' | '\t' | '\n' | '\r' => write!(out, "&#{};", u32::from(c)),
        // XML has no way to write these.
        '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => Ok(()),
        c => out.write_char(c),
    }
}

/// A header's value. Where the broker cannot carry every character, those and `%` are percent-encoded.
pub(super) fn header_value(text: String, broker: &Capabilities) -> String {
    let is_plain =
        |c: char| broker.carries_in_headers(c) && (c != '%' || broker.any_text_in_headers);
    if text.chars().all(is_plain) {
        return text;
    }
    let write = |c: char| match is_plain(c) {
        true => c.to_string(),
        false => utf8_percent_encode(&c.to_string(), NON_ALPHANUMERIC).to_string(),
    };
    text.chars().map(write).collect()
}
