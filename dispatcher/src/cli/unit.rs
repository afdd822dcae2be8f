//! `hailer unit`.

use anyhow::Context;
use chrono::{DateTime, Utc};
use hailer_core::{IncidentId, SubscriberId};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, Page};
use super::incident::{describe, rounded};
use super::output;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List units, with their state and place
    List {
        /// Only those of this service
        #[arg(long)]
        service: Option<String>,
        #[command(flatten)]
        page: Page,
    },
    /// Show a unit
    Show { unit: SubscriberId },
    /// Go on or off duty
    Duty {
        unit: SubscriberId,
        #[arg(value_parser = ["on", "off"])]
        duty: String,
    },
    /// Change the shift: all of these units at once, or none
    #[command(group = clap::ArgGroup::new("units").args(["on", "off"]).multiple(true).required(true))]
    Shift {
        /// Those that go on duty, such as medic-1,medic-2
        #[arg(long, value_name = "UNIT", value_delimiter = ',')]
        on: Vec<SubscriberId>,
        /// Those that go off duty
        #[arg(long, value_name = "UNIT", value_delimiter = ',')]
        off: Vec<SubscriberId>,
        /// Every other unit of the same services as those in --on goes off duty
        #[arg(long, requires = "on")]
        others_off: bool,
    },
    /// Take back a unit that is lent to a neighbouring agency
    Recall { unit: SubscriberId },
    /// Take the job
    Accept(Job),
    /// Turn the job down
    Decline(Job),
    /// Report being at the scene
    Arrive(Job),
    /// Report leaving the scene with a patient
    Transport(Journey),
    /// Report having brought the patient to the facility
    ArriveDestination(Journey),
    /// Report having finished
    Clear(Job),
}

#[derive(clap::Args)]
pub(super) struct Job {
    unit: SubscriberId,
    /// [default: the one that holds the unit]
    incident: Option<IncidentId>,
    /// When it happened, such as 2027-04-12T15:04:05-07:00 [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<DateTime<Utc>>,
}

#[derive(clap::Args)]
pub(super) struct Journey {
    #[command(flatten)]
    job: Job,
    /// The facility's id
    #[arg(long, value_name = "FACILITY")]
    destination: Option<SubscriberId>,
}

impl Command {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let unit = match self {
            Self::List { service, page } => {
                let request = client.request(Method::GET, &["units"]);
                let page = client.call(request.query(&[("service", service)]).query(&page)).await?;
                client.show_page(&page, |page| table(&page["units"]));
                return Ok(());
            }
            Self::Show { unit } => client.get(&["units", unit.as_str()]).await?,
            Self::Duty { unit, duty } => {
                let request = client.request(Method::PUT, &["units", unit.as_str(), "duty"]);
                client.call(request.json(&json!({"on_duty": duty == "on"}))).await?
            }
            Self::Shift { on, off, others_off } => {
                let changed = client
                    .post(&["shifts"], &json!({"on": on, "off": off, "others_off": others_off}))
                    .await?;
                client.show(&changed, |changed| table(&changed["units"]));
                return Ok(());
            }
            Self::Recall { unit } => {
                let incident = client.post(&["units", unit.as_str(), "recall"], &json!({})).await?;
                output::print_warnings(&incident);
                client.show(&incident, describe);
                return Ok(());
            }
            Self::Accept(job) => return job.answer(client, "accept", None).await,
            Self::Decline(job) => return job.answer(client, "decline", None).await,
            Self::Arrive(job) => return job.answer(client, "arrive", None).await,
            Self::Transport(it) => return it.job.answer(client, "transport", it.destination).await,
            Self::ArriveDestination(it) => {
                return it.job.answer(client, "arrive-destination", it.destination).await;
            }
            Self::Clear(job) => return job.answer(client, "clear", None).await,
        };
        client.show(&unit, |unit| table(&json!([unit])));
        Ok(())
    }
}

impl Job {
    async fn answer(
        self,
        client: &Client,
        answer: &str,
        destination: Option<SubscriberId>,
    ) -> anyhow::Result<()> {
        let unit = self.unit.as_str();
        let incident = match self.incident {
            Some(incident) => incident.to_string(),
            None => (client.get(&["units", unit]).await?["incident"].as_str())
                .with_context(|| format!("`{unit}` has no incident; for a drill, or an offer that moved on, give its id"))?
                .to_owned(),
        };
        let path = ["incidents", &incident, "units", unit, answer];
        let incident =
            client.post(&path, &json!({"at": self.at, "destination": destination})).await?;
        output::print_warnings(&incident);
        client.show(&incident, describe);
        Ok(())
    }
}

fn table(units: &Value) -> String {
    let columns = [
        ("UNIT", "/id"),
        ("SERVICE", "/service"),
        ("STATE", "/state"),
        ("ON DUTY", "/on_duty"),
        ("INCIDENT", "/incident"),
        ("LAT", "/at/lat"),
        ("LON", "/at/lon"),
        ("FATIGUE", "/fatigue"),
        ("RANKING", "/ranking"),
        ("CAPABILITIES", "/capabilities"),
    ];
    let leaving =
        units.as_array().into_iter().flatten().filter(|unit| unit["off_duty_on_clearing"] == true);
    leaving.fold(output::columns(&rounded(units), &columns), |text, unit| {
        let [id, incident] = ["id", "incident"].map(|field| output::cell(&unit[field]));
        format!("{text}\n{id} stays on {incident}, and goes off duty on clearing.")
    })
}
