//! `${NAME}` and `${file:PATH}` in the configuration's strings.

use anyhow::{Context, anyhow};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// The characters that would break the user and password part of a URL. `%` is kept for values that
/// are already encoded, and `:` for a value that holds both user and password.
const ESCAPED_IN_USERINFO: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'%').remove(b':').remove(b'-').remove(b'_').remove(b'.');

/// Interpolates every string under `value`. `path` names `value` in errors.
pub(crate) fn all(value: &mut toml::Value, path: &str) -> anyhow::Result<()> {
    match value {
        toml::Value::String(text) => *text = interpolate(text).with_context(|| path.to_owned())?,
        toml::Value::Array(items) => items.iter_mut().try_for_each(|item| all(item, path))?,
        toml::Value::Table(table) => {
            for (key, item) in table.iter_mut() {
                all(item, format!("{path}.{key}").trim_start_matches('.'))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Whether `text` may come to something else once a file has changed.
pub(crate) fn names_a_file(text: &str) -> bool {
    text.contains("${file:")
}

/// Fills in one string. Files are read again at each call.
pub(crate) fn interpolate(mut rest: &str) -> anyhow::Result<String> {
    let mut filled = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            filled.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').context("a `${` is not closed by `}`")?;
        filled.push_str(before);
        let value = look_up(name)?;
        if filled.contains("://") && after.contains('@') {
            filled.extend(utf8_percent_encode(&value, ESCAPED_IN_USERINFO));
        } else {
            filled.push_str(&value);
        }
        rest = after;
    }
    Ok(filled + rest)
}

fn look_up(name: &str) -> anyhow::Result<String> {
    match name.strip_prefix("file:") {
        Some(path) => std::fs::read_to_string(path)
            .map(|text| text.trim_end_matches(['\r', '\n']).to_owned())
            .with_context(|| format!("cannot read {path}")),
        None => {
            std::env::var(name).map_err(|_| anyhow!("the environment variable {name} is not set"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_cannot_break_its_url() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "p@ss/w#rd\n").unwrap();
        let secret = format!("${{file:{}}}", file.path().display());
        assert_eq!(interpolate(&secret).unwrap(), "p@ss/w#rd");
        assert_eq!(
            interpolate(&format!("amqp://u:{secret}@mq")).unwrap(),
            "amqp://u:p%40ss%2Fw%23rd@mq"
        );
        assert_eq!(interpolate("$${kept}").unwrap(), "${kept}");
    }
}
