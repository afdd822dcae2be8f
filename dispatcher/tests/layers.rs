//! Keeps the dispatcher's layers: imports go one way, and each table has one owner.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom. A module may use those of lower layers, and not those beside it.
const LAYERS: &[&[&str]] = &[
    &["platform"],
    &["registry"],
    &["delivery"],
    &["incidents"],
    &["alerts"],
    &["events", "sharing"],
    &["neighbours"],
    &["ingest"],
    &["server"],
    &["cli"],
];

/// Each module, and the tables that only its SQL may name.
const OWNERS: &[(&str, &str)] = &[
    ("platform", "installation tokens audit own_events"),
    ("registry", "subscribers positions erased registry_changes registry_era places scopes"),
    ("registry", "position_subscriptions withdrawals address_points"),
    ("delivery", "runs chunks batches receipts lanes notices"),
    ("delivery", "recipient_receipts outages standing_tests"),
    ("incidents", "incidents assignments choices unit_records traffic_zones alert_needs"),
    ("incidents", "suggested_diversions facilities aid_ledgers lent_incidents"),
    ("alerts", "alerts versions templates help_requests safe_replies"),
    ("events", "events event_lease event_cursors rules rule_keys matches zone_members"),
    ("events", "event_subscriptions link_presence link_traffic"),
    ("events", "event_exports"),
    ("neighbours", "offered_alerts taken_alerts offer_pieces"),
    ("sharing", "position_views"),
    ("neighbours", "peers peer_outbox peer_seen"),
    ("ingest", "cap_messages feeds inlets inlet_ids set_aside"),
];

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|modules| modules.contains(&module))
}

fn owner_of(table: &str) -> Option<&'static str> {
    OWNERS.iter().find(|(_, tables)| tables.split(' ').any(|own| own == table)).map(|it| it.0)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect()
}

/// The modules that `code` names after `crate::`, also within braces.
fn imports(code: &str) -> BTreeSet<&str> {
    let mut found = BTreeSet::new();
    for after in code.split("crate::").skip(1) {
        found.extend(words(after.split(';').next().unwrap()).first());
        let mut depth = 0;
        for (at, c) in after.char_indices().take_while(|_| after.starts_with('{')) {
            match c {
                '{' => depth += 1,
                '}' if depth == 1 => break,
                '}' => depth -= 1,
                ',' if depth == 1 => {
                    found.extend(words(after[at..].split([';', '}']).next().unwrap()).first());
                }
                _ => {}
            }
        }
    }
    found
}

/// What `code` in `module`, `depth` folders below `src`, does wrong.
fn faults(module: &str, depth: usize, code: &str) -> Vec<String> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<&str> = code.lines().filter(|line| !line.trim().starts_with("//")).collect();
    let code = code.join("\n");
    let own = layer_of(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
    let mut faults = Vec::new();
    for used in imports(&code).into_iter().filter(|used| *used != module) {
        if layer_of(used).is_none_or(|layer| layer >= own) {
            faults.push(format!("uses `{used}`, which is not below it"));
        }
    }
    if code.contains(&"super::".repeat(depth)) {
        faults.push("leaves its module by `super`".into());
    }
    for pair in words(&code).windows(2) {
        let is_table =
            ["FROM", "JOIN", "INTO", "UPDATE", "TABLE", "COPY", "LOCK"].contains(&pair[0]);
        if let Some(owner) = owner_of(pair[1]).filter(|owner| is_table && *owner != module) {
            faults.push(format!("queries `{}`, which belongs to `{owner}`", pair[1]));
        }
    }
    faults
}

#[test]
fn imports_go_down_and_tables_stay_with_their_owners() {
    let mut found = Vec::new();
    for file in files_in(Path::new("src")) {
        let parts: Vec<&str> = file.iter().skip(1).map(|part| part.to_str().unwrap()).collect();
        if !matches!(parts[..], ["lib.rs" | "main.rs"]) {
            let depth = parts.len() - usize::from(file.ends_with("mod.rs"));
            let faults = faults(parts[0], depth, &fs::read_to_string(&file).unwrap());
            found.extend(faults.into_iter().map(|fault| format!("{} {fault}", file.display())));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn every_table_has_an_owner() {
    let sql: String =
        files_in(Path::new("migrations")).iter().flat_map(fs::read_to_string).collect();
    let words = words(&sql);
    let creations = words.windows(3).filter(|it| matches!(it, ["CREATE" | "UNLOGGED", "TABLE", _]));
    let created: BTreeSet<&str> = creations.map(|it| it[2]).collect();
    let owned: BTreeSet<&str> = OWNERS.iter().flat_map(|(_, tables)| tables.split(' ')).collect();
    assert_eq!(created, owned);
}

#[test]
fn each_kind_of_fault_is_caught() {
    for code in [
        "use crate::alerts::Alerts;",
        "use crate::{platform::{db, http}, server};",
        "fn f() { crate::Config::load() }",
        "use super::super::alerts;",
        "query(\"SELECT FROM runs JOIN\n versions ON true\")",
    ] {
        assert_eq!(faults("delivery", 2, code).len(), 1, "{code}");
    }
    assert_eq!(faults("events", 2, "use crate::sharing;").len(), 1);
    assert!(faults("delivery", 2, "use crate::{platform::{db, http}, registry};").is_empty());
}
