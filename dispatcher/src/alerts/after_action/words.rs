//! Times and numbers as the page writes them.

use chrono::{DateTime, Utc};

pub(super) fn time(at: DateTime<Utc>) -> String {
    at.format("%Y-%m-%d %H:%M:%S").to_string()
}

pub(super) fn duration(ms: i64) -> String {
    let seconds = ms.max(0) / 1000;
    let pair = |large: i64, unit: &str, small: i64, small_unit: &str| match small {
        0 => format!("{large} {unit}"),
        _ => format!("{large} {unit} {small} {small_unit}"),
    };
    match seconds {
        ..10 => format!("{} s", (ms.max(0) / 100) as f64 / 10.0),
        10..60 => format!("{seconds} s"),
        60..3600 => pair(seconds / 60, "min", seconds % 60, "s"),
        3600..86_400 => pair(seconds / 3600, "h", seconds / 60 % 60, "min"),
        _ => pair(seconds / 86_400, "d", seconds / 3600 % 24, "h"),
    }
}

/// With commas between the thousands.
pub(super) fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_and_counts_are_written_for_reading() {
        let durations = [-5, 1500, 59_999, 60_000, 3_720_000, 90_000_000].map(duration);
        assert_eq!(durations, ["0 s", "1.5 s", "59 s", "1 min", "1 h 2 min", "1 d 1 h"]);
        assert_eq!([999, 1000, 1_002_003].map(count), ["999", "1,000", "1,002,003"]);
    }
}
