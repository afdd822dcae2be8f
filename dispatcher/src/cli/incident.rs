//! `hailer incident`.

use std::collections::BTreeMap;

use anyhow::bail;
use chrono::{DateTime, Utc};
use hailer_core::{IncidentId, Point, SubscriberId};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};

use super::client::{Client, Page};
use super::output::{self, cell};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Open an incident, and send the fittest units
    #[command(mut_arg("at", |at| at.required(true)), mut_arg("needs", |needs| needs.required(true)))]
    Open {
        /// With an id, repeating the command changes nothing [default: made up]
        #[arg(long)]
        id: Option<IncidentId>,
        #[command(flatten)]
        fields: Fields,
        /// Use the drill addresses, and keep no unit from a real incident
        #[arg(long)]
        drill: bool,
    },
    /// Rank the units for an incident, reserving none
    #[command(mut_arg("at", |at| at.required(true)), mut_arg("needs", |needs| needs.required(true)))]
    Preview(Fields),
    /// List incidents, newest first
    List {
        /// Only those that are open
        #[arg(long)]
        open: bool,
        #[command(flatten)]
        page: Page,
    },
    /// Show an incident and its units
    Show { id: IncidentId },
    /// Explain each choice of units
    Why {
        id: IncidentId,
        #[command(flatten)]
        page: Page,
    },
    /// Change an incident, and tell its units again
    Update {
        id: IncidentId,
        #[command(flatten)]
        fields: Fields,
    },
    /// Send the proposed units: those named, or all
    Confirm { id: IncidentId, units: Vec<SubscriberId> },
    /// Offer the job to a unit by hand
    Assign { id: IncidentId, unit: SubscriberId },
    /// Take a unit that has not arrived from its present incident to this one
    Divert { id: IncidentId, unit: SubscriberId },
    /// Rank the facilities by the time from an incident
    Destinations {
        id: IncidentId,
        /// What the facility must be able to treat, such as trauma,burn
        #[arg(long, alias = "capability", value_name = "NAMES")]
        capabilities: Option<String>,
    },
    /// Stand a unit down
    Release {
        id: IncidentId,
        unit: SubscriberId,
        /// The agency that has lent it, where several units have its id
        #[arg(long)]
        agency: Option<String>,
        /// It is our own unit, and not a borrowed one with the same id
        #[arg(long, conflicts_with = "agency")]
        own: bool,
    },
    /// Rate a unit's finished job, from 1 to 5
    Rate { id: IncidentId, unit: SubscriberId, rating: i64 },
    /// Close an incident, and stand down the units that have not cleared
    Close { id: IncidentId },
}

#[derive(clap::Args, Serialize)]
pub(super) struct Fields {
    /// Where it is
    #[arg(long, value_name = "LAT,LON", allow_hyphen_values = true)]
    at: Option<Point>,
    /// The units that it needs, such as ambulance=2,engine
    #[arg(long, alias = "need", value_name = "SERVICE[=N]", value_delimiter = ',', value_parser = need)]
    #[serde(skip)]
    needs: Vec<(String, u32)>,
    /// From 1, the most urgent, to 9 [default for a new incident: 3]
    #[arg(long, value_name = "N")]
    priority: Option<u8>,
    /// What has happened
    #[arg(long, value_name = "TEXT")]
    nature: Option<String>,
    /// How to find it
    #[arg(long, value_name = "TEXT")]
    address: Option<String>,
    /// Anything else that crews should know
    #[arg(long, value_name = "TEXT")]
    notes: Option<String>,
    /// What every unit must be able to do, such as als
    #[arg(long, alias = "capability", value_name = "NAME", value_delimiter = ',')]
    capabilities: Option<Vec<String>>,
    /// When the call came, such as 2027-04-12T15:04:05-07:00 [default for a new incident: now]
    #[arg(long, value_name = "TIME")]
    received_at: Option<DateTime<Utc>>,
}

fn need(text: &str) -> Result<(String, u32), &'static str> {
    let (service, count) = text.split_once('=').unwrap_or((text, "1"));
    let count =
        count.trim().parse().map_err(|_| "write a service and a number, as in ambulance=2")?;
    Ok((service.to_owned(), count))
}

impl Fields {
    /// Only the fields that were given, so that an update leaves the others alone.
    fn body(&self) -> anyhow::Result<Value> {
        let mut needs = BTreeMap::new();
        for (service, count) in &self.needs {
            if needs.insert(service, count).is_some() {
                bail!("--needs names `{service}` twice");
            }
        }
        let mut body: BTreeMap<String, Value> = serde_json::from_value(json!(self))?;
        body.retain(|_, value| !value.is_null());
        body.extend((!needs.is_empty()).then(|| ("needs".to_owned(), json!(needs))));
        Ok(json!(body))
    }
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let to_incident = async |id: &IncidentId, rest: &[&str], body: Value| {
            client.post(&[&["incidents", id.as_str()], rest].concat(), &body).await
        };
        let incident = match self {
            Self::Open { id, fields, drill } => {
                let mut body = fields.body()?;
                (body["id"], body["drill"]) = (json!(id), drill.into());
                client.post(&["incidents"], &body).await?
            }
            Self::Preview(fields) => {
                client
                    .show(&client.post(&["incidents", "preview"], &fields.body()?).await?, choices);
                return Ok(());
            }
            Self::List { open, page } => {
                let columns = [
                    ("ID", "/id"),
                    ("STATE", "/state"),
                    ("PRIORITY", "/priority"),
                    ("OPENED", "/opened_at"),
                    ("DRILL", "/drill"),
                    ("SHORT OF", "/shortfall"),
                    ("NATURE", "/nature"),
                ];
                let request = client.request(Method::GET, &["incidents"]);
                let request = request.query(&[("state", open.then_some("open"))]).query(&page);
                client.show_page(&client.call(request).await?, |page| {
                    let mut incidents = page["incidents"].clone();
                    for incident in incidents.as_array_mut().into_iter().flatten() {
                        incident["shortfall"] = json!(counts(&incident["shortfall"]));
                    }
                    output::columns(&incidents, &columns)
                });
                return Ok(());
            }
            Self::Show { id } => client.get(&["incidents", id.as_str()]).await?,
            Self::Why { id, page } => {
                let request = client.request(Method::GET, &["incidents", id.as_str(), "choices"]);
                let mut answer = client.call(request.query(&page)).await?;
                let request = client.request(Method::GET, &["peers"]);
                let peers = client.call(request.query(&[("incident", id.as_str())])).await?;
                let peers = peers["peers"].as_array().into_iter().flatten();
                let lines = Vec::from_iter(peers.filter_map(|it| it["why"].as_array()).flatten());
                if !lines.is_empty() {
                    answer["neighbours"] = json!(lines);
                }
                client.show_page(&answer, choices);
                return Ok(());
            }
            Self::Update { id, fields } => {
                let request = client.request(Method::PATCH, &["incidents", id.as_str()]);
                client.call(request.json(&fields.body()?)).await?
            }
            Self::Confirm { id, units } => {
                let units = Some(units).filter(|units| !units.is_empty());
                to_incident(&id, &["confirm"], json!({"units": units})).await?
            }
            Self::Assign { id, unit } => {
                to_incident(&id, &["units", unit.as_str(), "assign"], json!({})).await?
            }
            Self::Divert { id, unit } => {
                to_incident(&id, &["units", unit.as_str(), "divert"], json!({})).await?
            }
            Self::Destinations { id, capabilities } => {
                let request =
                    client.request(Method::GET, &["incidents", id.as_str(), "destinations"]);
                client.show(
                    &client.call(request.query(&[("capabilities", capabilities)])).await?,
                    destinations,
                );
                return Ok(());
            }
            Self::Release { id, unit, agency, own } => {
                let path = ["incidents", id.as_str(), "units", unit.as_str(), "release"];
                let request = client.request(Method::POST, &path).query(&[("agency", agency)]);
                client.call(request.query(&[("own", own.then_some(true))])).await?
            }
            Self::Rate { id, unit, rating } => {
                to_incident(&id, &["units", unit.as_str(), "rate"], json!({"rating": rating}))
                    .await?
            }
            Self::Close { id } => to_incident(&id, &["close"], json!({})).await?,
        };
        output::print_warnings(&incident);
        client.show(&incident, describe);
        Ok(())
    }
}

/// Such as `2 ambulance, 1 engine`; nothing if every count is 0.
fn counts(by_service: &Value) -> Option<String> {
    let counts = by_service.as_object()?.iter().filter(|(_, count)| **count != 0);
    let words: Vec<String> = counts.map(|(service, count)| format!("{count} {service}")).collect();
    (!words.is_empty()).then(|| output::printable(&words.join(", ")))
}

/// The list `items`, with its fractions cut to what a person reads.
pub(crate) fn rounded(items: &Value) -> Value {
    let mut items = items.clone();
    for item in items.as_array_mut().into_iter().flatten() {
        let fields = [
            ("eta_s", 0),
            ("distance_m", 0),
            ("fitness", 3),
            ("fatigue", 2),
            ("ranking", 2),
            ("sooner_s", 0),
            ("median_s", 0),
            ("p90_s", 0),
        ];
        for (field, decimals) in fields {
            if let Some(value) = item[field].as_f64() {
                item[field] = format!("{value:.decimals$}").into();
            }
        }
    }
    items
}

/// A table of `items`, unless there are none.
fn listed(items: &Value, columns: &[(&str, &str)]) -> Option<String> {
    items.get(0).map(|_| output::columns(&rounded(items), columns))
}

pub(super) fn describe(incident: &Value) -> String {
    let [id, state, priority] = ["id", "state", "priority"].map(|field| cell(&incident[field]));
    let what = if incident["drill"] == true { "Drill" } else { "Incident" };
    let (at, needs) = (&incident["at"], counts(&incident["needs"]).unwrap_or_default());
    let mut head = format!(
        "{what} {id} is {state}: priority {priority}, at {},{}, needs {needs}",
        at["lat"], at["lon"]
    );
    if let Some(agency) = incident.get("for_agency") {
        head += &format!("\nIt is a call of {}, to which the unit is lent.", cell(agency));
    }
    for text in ["nature", "address", "notes"].iter().filter_map(|field| incident.get(field)) {
        head += &format!("\n{}", cell(text));
    }
    let fit = [
        ("SERVICE", "/service"),
        ("ETA S", "/eta_s"),
        ("BY", "/eta_source"),
        ("FITNESS", "/fitness"),
    ];
    let told = [("STATE", "/state"), ("MESSAGE", "/delivery"), ("RATING", "/rating")];
    let at_times = [
        ("LENT BY", "/agency"),
        ("TAKEN BACK", "/taken_back"),
        ("OUT OF TOUCH", "/out_of_touch"),
        ("REPLACED BY", "/replaced_by"),
        ("DIVERTED FROM", "/diverted_from"),
        ("DIVERTED TO", "/diverted_to"),
        ("DESTINATION", "/destination"),
        ("DUE THERE", "/destination_due_at"),
        ("ARRIVED THERE", "/destination_at"),
    ];
    let assignments = || incident["assignments"].as_array().into_iter().flatten();
    let is_used = |(_, field): &(&str, &str)| {
        assignments().any(|it| it.pointer(field).is_some_and(|value| !value.is_null()))
    };
    let told = Vec::from_iter(told.into_iter().chain(at_times.into_iter().filter(is_used)));
    let suggested = [
        ("COULD DIVERT", "/unit"),
        ("FROM", "/from"),
        ("ETA S", "/eta_s"),
        ("BY", "/eta_source"),
        ("IN PLACE OF", "/in_place_of"),
        ("SOONER S", "/sooner_s"),
    ];
    let parts = [
        Some(head),
        listed(&incident["assignments"], &[&[("UNIT", "/unit")], &fit[..], &told].concat()),
        listed(&incident["proposals"], &[&[("PROPOSED", "/unit")], &fit[..]].concat())
            .map(|table| format!("{table}\nThese wait for `hailer incident confirm`.")),
        listed(&incident["diversions"], &suggested)
            .map(|table| format!("{table}\nThese wait for `hailer incident divert`.")),
        counts(&incident["shortfall"]).map(|short| format!("Short of {short}.")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
}

fn choices(answer: &Value) -> String {
    let ranked = [
        ("UNIT", "/unit"),
        ("FITNESS", "/fitness"),
        ("ETA S", "/eta_s"),
        ("BY", "/eta_source"),
        ("DISTANCE M", "/distance_m"),
        ("TRAFFIC", "/traffic"),
        ("FATIGUE", "/fatigue"),
        ("RANKING", "/ranking"),
    ];
    let passed = [("PASSED OVER", "/unit"), ("DISTANCE M", "/distance_m"), ("BECAUSE", "/reason")];
    let bids =
        [("AGENCY", "/agency"), ("FITNESS", "/fitness"), ("ETA S", "/eta_s"), ("TAKEN", "/taken")];
    let parts = answer["choices"].as_array().into_iter().flatten().flat_map(|choice| {
        let [at, service, wanted, how] =
            ["at", "service", "wanted", "how"].map(|f| cell(&choice[f]));
        let none = if choice.get("bids").is_some() { "the neighbours' bids" } else { "nobody" };
        let chosen = choice["chosen"].get(0).map_or(none.into(), |_| cell(&choice["chosen"]));
        [
            Some(format!("{at}, {wanted} {service} wanted ({how}): {chosen}")),
            why_straight(choice),
            listed(&choice["candidates"], &ranked),
            listed(&choice["passed_over"], &passed),
            listed(&choice["bids"], &bids),
        ]
    });
    let neighbours = answer["neighbours"].as_array().map(|lines| {
        format!("The neighbours, as of now:\n{}", Vec::from_iter(lines.iter().map(cell)).join("\n"))
    });
    Vec::from_iter(parts.flatten().chain(neighbours)).join("\n\n")
}

fn why_straight(ranking: &Value) -> Option<String> {
    ranking
        .get("straight_line_because")
        .map(|cause| format!("By straight lines, since {}.", cell(cause)))
}

fn destinations(answer: &Value) -> String {
    let ranked = [
        ("FACILITY", "/id"),
        ("ETA S", "/eta_s"),
        ("BY", "/eta_source"),
        ("DISTANCE M", "/distance_m"),
        ("CAPABILITIES", "/capabilities"),
    ];
    let passed = [("PASSED OVER", "/id"), ("DISTANCE M", "/distance_m"), ("BECAUSE", "/reason")];
    let parts = [
        why_straight(answer),
        listed(&answer["destinations"], &ranked).or(Some("No facility fits.".into())),
        listed(&answer["passed_over"], &passed),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("\n\n")
}
