//! Three agencies open calls at once, and one side is killed or cut off at a step of the exchange.
//!
//! The short form meets each step once. With `HAILER_FAULTS=whole`, every fault strikes at every
//! step, on every broker.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use hailer_tests::{Consumer, Kind, Region, eventually, on_every_broker, until};

use super::*;
use crate::faults::whole;

const BORROWER: usize = 0;
const LENDER: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Ask,
    Bid,
    Claim,
    Offer,
    Accept,
    Close,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill(usize),
    Cut(usize),
}

/// For each unit that is held, as its agency and id: the call's agency and id, and the state.
type Held = BTreeMap<(String, String), (String, String, String)>;

/// What the agencies with the calls say, and what those with the units say.
async fn views(region: &Region) -> Result<(Held, Held), String> {
    let (mut by_calls, mut by_owners) = (Held::new(), Held::new());
    for agency in &region.agencies {
        let open = agency.get("/v1/incidents?state=open").await.ok();
        for incident in open["incidents"].as_array().unwrap() {
            let text = |value: &Value| value.as_str().map(String::from);
            let id = text(&incident["id"]).unwrap();
            for one in incident["assignments"].as_array().unwrap() {
                if !one["ended_at"].is_null() {
                    continue;
                }
                let (lender, borrower) = (text(&one["agency"]), text(&incident["for_agency"]));
                let unit =
                    (lender.clone().unwrap_or(agency.name.clone()), text(&one["unit"]).unwrap());
                let call = (
                    borrower.clone().unwrap_or(agency.name.clone()),
                    id.split(':').nth(1).unwrap_or(&id).to_owned(),
                    text(&one["state"]).unwrap(),
                );
                if lender.is_none() {
                    let other = by_owners.insert(unit.clone(), call.clone());
                    assert_eq!(other, None, "{unit:?} is reserved twice");
                }
                // Only until the first borrower has heard that its loan has ended.
                if borrower.is_none() && by_calls.insert(unit.clone(), call).is_some() {
                    return Err(format!("two calls show {unit:?}"));
                }
            }
        }
    }
    Ok((by_calls, by_owners))
}

/// Waits until all agree that `count` units are held, each by a call of its own.
async fn settled(region: &Region, count: usize) -> Held {
    eventually("the agencies to agree", async || {
        let (by_calls, by_owners) = views(region).await?;
        let calls = BTreeMap::from_iter(by_calls.values().map(|it| (&it.1, ())));
        match by_calls == by_owners && by_calls.len() == count && calls.len() == count {
            true => Ok(by_calls.clone()),
            false => Err(format!("the calls have {by_calls:?}, and the owners {by_owners:?}")),
        }
    })
    .await
}

async fn trial(region: &mut Region, name: &str, (step, fault): (Step, Fault), is_long: bool) {
    let (irvine, tustin, orange) = (&region.agencies[0], &region.agencies[1], &region.agencies[2]);
    // Whoever sends the step's message hears nothing after it, so the exchange stops there.
    let (line, cue) = match step {
        Step::Ask => (&irvine.line, "\"asks\""),
        Step::Bid => (&tustin.line, "\"bids\""),
        Step::Claim => (&irvine.line, "\"claims\""),
        Step::Offer => (&tustin.line, "\"offered\""),
        Step::Accept | Step::Close => (&tustin.line, "\"accepted\""),
    };
    if step != Step::Close {
        line.withhold_from(cue);
    }
    let ids = ["a", "b", "c", "d"].map(|letter| format!("{name}-{letter}"));
    let owners = [BORROWER, BORROWER, 2, 2];
    join_all(
        [irvine, irvine, orange, orange].iter().zip(&ids).map(|(it, id)| call(it, id, json!({}))),
    )
    .await;

    let (mut gone, mut set_off) = (ids[0].clone(), Held::new());
    if matches!(step, Step::Accept | Step::Close) {
        set_off = settled(region, 3).await;
        set_off.retain(|unit, _| unit.0 == "tustin");
        for (unit, call) in &mut set_off {
            crew(tustin, &unit.1, "accept").await;
            call.2 = "accepted".into();
        }
        gone = set_off.values().find(|call| call.0 == "irvine").unwrap().1.clone();
        set_off.retain(|_, call| call.1 != gone);
    }
    if step == Step::Close {
        settled(region, 3).await;
        line.withhold();
        close(irvine, &gone).await;
    }
    line.withholding().await;

    match fault {
        Fault::Kill(side) => region.agencies[side].hailer.kill(),
        Fault::Cut(side) => region.agencies[side].line.cut(),
    }
    region.agencies.iter().for_each(|agency| agency.line.release());
    let (Fault::Kill(side) | Fault::Cut(side)) = fault;
    let (witness, missing) = (&region.agencies[1 - side], &region.agencies[side].name);
    if is_long {
        until_peer(witness, missing, |peer| peer["state"] == "down").await;
    }
    if is_long && (step, side) == (Step::Accept, BORROWER) {
        let is_cut_off = |it: &Value| it["assignments"][0]["out_of_touch"] == true;
        let any = |open: &Value| open["incidents"].as_array().unwrap().iter().any(is_cut_off);
        witness.get_until("/v1/incidents?state=open", any).await;
    }
    if let Fault::Kill(BORROWER) = fault {
        region.agencies[BORROWER].hailer.up().await;
    }
    close(&region.agencies[BORROWER], &gone).await;
    match fault {
        Fault::Kill(LENDER) => region.agencies[LENDER].hailer.up().await,
        _ => region.agencies[side].line.mend(),
    }

    // Three calls are left, and there are three units.
    let held = settled(region, 3).await;
    for (unit, call) in &set_off {
        assert_eq!(held.get(unit), Some(call), "a crew was dropped");
    }
    join_all(owners.iter().zip(&ids).map(|(&it, id)| close(&region.agencies[it], id))).await;
    settled(region, 0).await;
    for agency in &region.agencies {
        let is_clear = "NOT EXISTS (SELECT FROM aid_ledgers WHERE ledger <> '{}' OR heard <> '{}')
                        AND NOT EXISTS (SELECT FROM unit_records WHERE busy)";
        until("every record to end", async || agency.database.holds(is_clear).await).await;
    }
    region.until_in_touch().await;
}

/// No unit's jobs overlap, and the last that each crew heard of each call is its stand-down.
async fn audit(agency: &Agency, terminal: &Consumer) {
    let never_twice = "NOT EXISTS (SELECT FROM assignments a JOIN assignments b
        ON a.unit_key = b.unit_key AND a.incident < b.incident
            AND a.offered_at < b.ended_at AND b.offered_at < a.ended_at)";
    assert!(agency.database.holds(never_twice).await);
    terminal
        .until("every crew to be stood down", |heard| {
            let mut last = BTreeMap::new();
            for one in heard {
                let told = (one.event["data"]["version"].as_i64(), one.kind());
                let known = last.entry((&one.recipient, one.subject())).or_insert(told);
                *known = told.max(*known);
            }
            !last.is_empty() && last.values().all(|told| told.1 == "hailer.stand-down")
        })
        .await;
}

async fn no_unit_is_held_twice_or_for_nothing_despite_faults(kind: Kind) {
    use {Fault::*, Step::*};
    let steps = [Ask, Bid, Claim, Offer, Accept, Close];
    let faults = [Cut(BORROWER), Cut(LENDER), Kill(BORROWER), Kill(LENDER)];
    let cases: Vec<(Step, Fault)> = match kind {
        _ if whole() => steps.iter().flat_map(|&step| faults.map(|fault| (step, fault))).collect(),
        Kind::Mqtt => vec![(Ask, Cut(LENDER)), (Claim, Kill(BORROWER)), (Accept, Cut(BORROWER))],
        Kind::Nats => vec![(Bid, Cut(BORROWER))],
        Kind::RabbitMq => vec![(Offer, Kill(LENDER))],
        Kind::Kafka => vec![(Claim, Cut(BORROWER))],
        _ => vec![(Close, Cut(LENDER))],
    };
    let config = format!("timeout = '5 s'\n{PATIENT}");
    let agencies = ["irvine", "tustin", "orange"].map(|name| (name, BOTH_WAYS, &*config));
    let mut region = Region::start(kind, &agencies).await;
    let mut terminals = Vec::new();
    for agency in &region.agencies[1..] {
        terminals.push(agency.channel.consume_from(agency.channel.dispatch()).await);
    }
    for (agency, id, miles) in [(LENDER, "m1", 1.0), (LENDER, "m2", 2.0), (2, "m1", 5.0)] {
        add_ambulance(&region.agencies[agency], id, miles).await;
    }
    for (number, (step, fault)) in cases.into_iter().enumerate() {
        println!("{kind}: {fault:?} at {step:?}");
        // The others end before anyone has been missed.
        let is_long =
            step == Accept || whole() && (number + number / faults.len()).is_multiple_of(2);
        trial(&mut region, &format!("t{number}"), (step, fault), is_long).await;
    }
    for (agency, terminal) in region.agencies[1..].iter().zip(&terminals) {
        audit(agency, terminal).await;
    }
}
on_every_broker!(no_unit_is_held_twice_or_for_nothing_despite_faults);

#[tokio::test]
async fn two_askers_and_several_dispatchers_share_the_units_out_once() {
    let agencies = ["irvine", "tustin", "orange"].map(|name| (name, BOTH_WAYS, PATIENT));
    let mut region = Region::start(Kind::Nats, &agencies).await;
    let (irvine, tustin, orange) = (&region.agencies[0], &region.agencies[1], &region.agencies[2]);
    let (second, spare) = tokio::join!(irvine.second_dispatcher(), tustin.second_dispatcher());
    for number in 0..6 {
        add_ambulance(tustin, &format!("m{number}"), f64::from(number)).await;
    }
    let askers: [&Api; 3] = [irvine, &second, orange];
    let ids = Vec::from_iter((0..9).map(|number| format!("c{number}")));
    join_all(askers.iter().cycle().zip(&ids).map(|(api, id)| call(api, id, json!({})))).await;
    let held = settled(&region, 6).await;

    // The lender's other dispatcher goes on, and the units that come free go to those that wait.
    region.agencies[LENDER].hailer.kill();
    region.agencies[LENDER].hailer = spare;
    let mut closed = Vec::new();
    for (agency, id, _) in held.values().take(4) {
        close(region.agencies.iter().find(|it| it.name == *agency).unwrap(), id).await;
        closed.push(id);
    }
    assert!(settled(&region, 5).await.values().all(|call| !closed.contains(&&call.1)));
}
