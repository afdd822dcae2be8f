//! The comparison, as figures, a table and a plot.

use anyhow::Result;
use serde::Serialize;

use super::{
    scenario::HOUR_S,
    simulation::{Outcome, Policy},
};
use crate::{
    chart::{self, Chart},
    stats::Sample,
    table::{self, figure},
};

/// Responses closer than this count as equal.
const SAME_S: f64 = 1.0;

/// One run's outcomes, one for each policy.
pub type Run = Vec<Outcome>;

#[derive(Serialize)]
pub struct Report {
    runs: usize,
    units: usize,
    calls: usize,
    policies: Vec<Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fitness_against_nearest: Option<Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    aid_when_short_against_alone: Option<Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    aid_against_alone: Option<Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    one_agency_against_alone: Option<Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    by_road_against_nearest: Option<Difference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diversion_against_by_road: Option<Difference>,
    /// The same, for the calls of priority 1 alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    urgent_diversion_against_by_road: Option<Difference>,
}

/// Response times are over the calls of all runs; the others are means over the runs.
#[derive(Serialize)]
struct Figures {
    policy: &'static str,
    mean_response_s: f64,
    p90_response_s: f64,
    /// The mean and the 90th percentile for priority 1, where calls have priorities.
    #[serde(skip_serializing_if = "Option::is_none")]
    urgent_response_s: Option<[f64; 2]>,
    mean_workload_h: f64,
    workload_deviation_h: f64,
    busiest_unit_h: f64,
    messages: f64,
    unanswered: f64,
    /// Calls served from across the border, where there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    borrowed: Option<f64>,
    #[serde(skip)]
    responses: Sample,
    /// The mean hours of the idlest unit, of the next, and so on.
    #[serde(skip)]
    workloads_h: Vec<f64>,
}

/// The difference between two policies, compared call by call, since both had the same calls.
#[derive(Serialize)]
struct Difference {
    mean_s: f64,
    /// Computed over runs, because runs are independent and the calls of one day are not.
    standard_error_s: f64,
    sooner_percent: f64,
    later_percent: f64,
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    values.collect::<Sample>().mean()
}

impl Figures {
    fn new(policy: Policy, outcomes: &[&Outcome], units: usize) -> Self {
        let responses: Sample =
            outcomes.iter().flat_map(|o| o.response_s.iter().flatten().copied()).collect();
        let hours: Vec<Sample> =
            outcomes.iter().map(|o| o.busy_s.iter().map(|s| s / HOUR_S).collect()).collect();
        let unanswered = |o: &&Outcome| o.response_s.iter().filter(|s| s.is_none()).count() as f64;
        let calls = outcomes.iter().flat_map(|o| o.response_s.iter().zip(&o.is_urgent));
        let urgent: Sample =
            calls.filter_map(|(seconds, &is_urgent)| seconds.filter(|_| is_urgent)).collect();
        Self {
            urgent_response_s: (!urgent.values().is_empty())
                .then(|| [urgent.mean(), urgent.percentile(90.0)]),
            policy: policy.name(),
            mean_response_s: responses.mean(),
            p90_response_s: responses.percentile(90.0),
            mean_workload_h: mean(hours.iter().map(Sample::mean)),
            workload_deviation_h: mean(hours.iter().map(Sample::deviation)),
            busiest_unit_h: mean(hours.iter().map(|run| run.percentile(100.0))),
            messages: mean(outcomes.iter().map(|o| o.messages as f64)),
            unanswered: mean(outcomes.iter().map(unanswered)),
            borrowed: (Policy::SPLIT.contains(&policy))
                .then(|| mean(outcomes.iter().map(|o| o.borrowed as f64))),
            responses,
            workloads_h: (0..units).map(|n| mean(hours.iter().map(|h| h.values()[n]))).collect(),
        }
    }
}

impl Difference {
    /// Of the outcomes at one index against those at another.
    fn new(runs: &[Run], [this, other]: [usize; 2], only_urgent: bool) -> Self {
        let gaps = |run: &Run| -> Sample {
            let pairs =
                run[this].response_s.iter().zip(&run[other].response_s).zip(&run[this].is_urgent);
            let pairs = pairs.filter(|(_, is_urgent)| **is_urgent || !only_urgent);
            pairs.filter_map(|((&this, &other), _)| Some(this? - other?)).collect()
        };
        let gaps: Vec<Sample> =
            runs.iter().map(gaps).filter(|gaps| !gaps.values().is_empty()).collect();
        let means: Sample = gaps.iter().map(Sample::mean).collect();
        let percent = |sign: f64| {
            let all = gaps.iter().flat_map(Sample::values);
            mean(all.map(|gap| if gap * sign > SAME_S { 100.0 } else { 0.0 }))
        };
        Self {
            mean_s: means.mean(),
            standard_error_s: means.standard_error(),
            sooner_percent: percent(-1.0),
            later_percent: percent(1.0),
        }
    }

    fn sentence(&self, beginning: &str) -> String {
        format!(
            "{beginning} arrives {} s {} on average (standard error {} s):\nsooner at {}% of calls, later at {}%.",
            figure(self.mean_s.abs(), 1),
            if self.mean_s > 0.0 { "later" } else { "sooner" },
            figure(self.standard_error_s, 1),
            figure(self.sooner_percent, 1),
            figure(self.later_percent, 1),
        )
    }
}

impl Report {
    pub fn new(policies: &[Policy], runs: &[Run]) -> Self {
        let (units, calls) =
            runs.first().map_or((0, 0), |run| (run[0].busy_s.len(), run[0].response_s.len()));
        let figures = |(index, policy)| {
            let outcomes: Vec<&Outcome> = runs.iter().map(|run: &Run| &run[index]).collect();
            Figures::new(policy, &outcomes, units)
        };
        let index = |policy: Policy| policies.iter().position(|&it| it == policy);
        let compare = |this, other, only_urgent| {
            Some(Difference::new(runs, [index(this)?, index(other)?], only_urgent))
        };
        Self {
            runs: runs.len(),
            units,
            calls,
            policies: policies.iter().copied().enumerate().map(figures).collect(),
            fitness_against_nearest: compare(Policy::Fitness, Policy::Nearest, false),
            aid_when_short_against_alone: compare(Policy::AidWhenShort, Policy::Alone, false),
            aid_against_alone: compare(Policy::AidWhenSooner, Policy::Alone, false),
            one_agency_against_alone: compare(Policy::Merged, Policy::Alone, false),
            by_road_against_nearest: compare(Policy::ByRoad, Policy::Nearest, false),
            diversion_against_by_road: compare(Policy::Diverting, Policy::ByRoad, false),
            urgent_diversion_against_by_road: compare(Policy::Diverting, Policy::ByRoad, true),
        }
    }

    pub fn text(&self) -> String {
        let mut header = vec![
            "policy",
            "mean response (s)",
            "90th pct (s)",
            "work a unit (h)",
            "its std dev (h)",
            "busiest (h)",
            "messages",
            "unanswered",
        ];
        if self.policies.iter().any(|p| p.urgent_response_s.is_some()) {
            header.extend(["priority 1: mean (s)", "90th pct (s)"]);
        }
        header.extend(self.aid_against_alone.as_ref().map(|_| "borrowed"));
        let rows = self.policies.iter().map(|p| {
            let mut row = vec![
                p.policy.to_owned(),
                figure(p.mean_response_s, 1),
                figure(p.p90_response_s, 1),
                figure(p.mean_workload_h, 2),
                figure(p.workload_deviation_h, 2),
                figure(p.busiest_unit_h, 2),
                figure(p.messages, 0),
                figure(p.unanswered, 1),
            ];
            row.extend(p.urgent_response_s.iter().flatten().map(|&seconds| figure(seconds, 1)));
            row.extend(p.borrowed.map(|calls| figure(calls, 1)));
            row
        });
        let gaps = [
            ("Against the nearest unit, fitness", self.fitness_against_nearest.as_ref()),
            ("Against each alone, aid when short", self.aid_when_short_against_alone.as_ref()),
            ("Against each alone, aid when short or sooner", self.aid_against_alone.as_ref()),
            ("Against each alone, one agency", self.one_agency_against_alone.as_ref()),
            ("Against the nearest unit, fitness by road", self.by_road_against_nearest.as_ref()),
            ("Against fitness by road, diversion", self.diversion_against_by_road.as_ref()),
            ("At calls of priority 1, diversion", self.urgent_diversion_against_by_road.as_ref()),
        ];
        let gaps = Vec::from_iter(
            gaps.into_iter().filter_map(|(beginning, gap)| Some(gap?.sentence(beginning))),
        );
        let table = table::render(&header, rows);
        format!(
            "{} calls, {} units, {} runs\n\n{table}\n\n{}",
            self.calls,
            self.units,
            self.runs,
            gaps.join("\n")
        )
    }

    pub fn plot(&self) -> Result<String> {
        let mut response =
            Chart::new("Response time", "minutes from call to arrival", "% of calls reached")
                .nested();
        let mut workload =
            Chart::new("Workload", "units, idlest first", "hours on incidents").nested();
        for figures in &self.policies {
            // The very slowest calls would squeeze all the others against the axis.
            let reached = figures.responses.cumulative().into_iter().filter(|&(_, p)| p <= 99.0);
            response.line(figures.policy, reached.map(|(s, percent)| (s / 60.0, percent)));
            workload.line(figures.policy, (1..).map(f64::from).zip(figures.workloads_h.clone()));
        }
        chart::svg(&[response, workload])
    }
}
