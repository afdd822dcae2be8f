//! W3C Trace Context. Hailer adds no span of its own: it passes a request's context on unchanged,
//! to the messages that the request causes and to the log.

use serde::{Deserialize, Serialize};
use tracing::Instrument;

/// The names of the headers, which are also those of the CloudEvents extension.
pub(crate) const PARENT: &str = "traceparent";
pub(crate) const STATE: &str = "tracestate";
/// The standard asks that this much be passed on.
const MAX_STATE_BYTES: usize = 512;

tokio::task_local! {
    static CURRENT: Option<Trace>;
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Trace {
    pub parent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
}

impl Trace {
    /// A malformed context is ignored, as the standard asks: it must never cost a warning.
    pub fn from_headers<'a>(header: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        let parts: Vec<&str> = header(PARENT)?.trim().splitn(5, '-').collect();
        let [version, trace, span, flags, ref more @ ..] = parts[..] else { return None };
        let is_hex = |(text, length): (&str, usize)| {
            text.len() == length && text.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
        };
        let is_valid = [(version, 2), (trace, 32), (span, 16), (flags, 2)].into_iter().all(is_hex)
            && [trace, span].iter().all(|id| id.bytes().any(|digit| digit != b'0'))
            && version != "ff"
            && (version != "00" || more.is_empty());
        let state = header(STATE).map(str::trim).filter(|state| {
            (1..=MAX_STATE_BYTES).contains(&state.len())
                && state.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        });
        let (parent, state) = (format!("00-{trace}-{span}-{flags}"), state.map(String::from));
        is_valid.then_some(Self { parent, state })
    }

    /// That of the request which is being handled.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Clone::clone).ok().flatten()
    }

    /// Each of its headers, with its name.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [(PARENT, &*self.parent)].into_iter().chain(self.state.as_deref().map(|it| (STATE, it)))
    }
}

/// Does `work` with `trace` as the current one, and with its id on every line of the log.
pub(crate) fn within<F: Future>(trace: Option<Trace>, work: F) -> impl Future<Output = F::Output> {
    let span = match trace.as_ref().and_then(|trace| trace.parent.split('-').nth(1)) {
        // At this level it shows whatever the level of the log.
        Some(trace_id) => tracing::error_span!(parent: None, "request", trace_id),
        None => tracing::Span::none(),
    };
    CURRENT.scope(trace, Box::pin(work).instrument(span))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_well_formed_context_is_passed_on() {
        let ids = "4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7";
        let good = format!("00-{ids}-01");
        for (header, is_taken) in [
            (format!(" {good}"), true),
            (format!("01-{ids}-01-later"), true),
            (format!("{good}-later"), false),
            (format!("ff-{ids}-01"), false),
            (good.to_uppercase(), false),
            (good.replace("00f067aa0ba902b7", &"0".repeat(16)), false),
            (format!("00-{ids}"), false),
        ] {
            let trace =
                Trace::from_headers(|name| Some(if name == PARENT { &header } else { "a=1\nb" }));
            assert_eq!(
                trace,
                is_taken.then(|| Trace { parent: good.clone(), state: None }),
                "{header}"
            );
        }
    }
}
