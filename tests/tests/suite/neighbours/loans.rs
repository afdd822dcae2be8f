//! A loan's life, through all that can happen to the call and the unit.

use hailer_tests::{Kind, Region, on_every_broker, until};
use serde_json::json;

use super::*;

async fn the_fittest_neighbour_lends_its_unit(kind: Kind) {
    let agencies = ["irvine", "orange", "tustin"].map(|name| (name, BOTH_WAYS, PATIENT));
    let mut region = Region::prepare(kind, &agencies).await;
    // One agency has the shared broker for its own traffic too, under its prefix.
    region.agencies[1].hailer.edit_config(|it| it.replace("neighbours_only = true", ""));
    region.up().await;
    let [irvine, orange, tustin] = &region.agencies[..] else { unreachable!() };
    add_ambulance(orange, "m1", 6.0).await;
    add_ambulance(tustin, "m1", 2.0).await;
    let terminal = tustin.channel.consume_from(tustin.channel.dispatch()).await;

    let words =
        json!({"nature": "Fall", "address": "12 Elm Street", "notes": "Ana Ruiz, on oxygen"});
    assert_eq!(call(irvine, "i-1", words).await["shortfall"]["ambulance"], 1);
    // A slow machine may keep one bid from the first choice, and then the other is taken.
    let incident =
        irvine.get_until("/v1/incidents/i-1", |it| it["shortfall"]["ambulance"] == 0).await;
    let choices = irvine.get("/v1/incidents/i-1/choices").await.ok();
    let bids = choices["choices"].as_array().unwrap().iter().find_map(|it| it["bids"].as_array());
    if bids.unwrap().len() == 2 {
        let ranked =
            Vec::from_iter(bids.unwrap().iter().map(|it| json!([it["agency"], it["taken"]])));
        assert_eq!(ranked, [json!(["tustin", true]), json!(["orange", false])]);
    }
    if incident["assignments"][0]["agency"] == "orange" {
        act(irvine, "i-1", "m1", "release").await.ok();
    }
    let offer = terminal.told("hailer.assignment", "irvine:i-1", 1).await;
    let data = &offer[0].event["data"];
    assert_eq!(
        json!([data["for_agency"], data["address"], data["notes"]]),
        json!(["irvine", "12 Elm Street", null])
    );

    for (action, state) in [("accept", "accepted"), ("arrive", "arrived"), ("clear", "cleared")] {
        crew(tustin, "m1", action).await;
        let wanted = format!("tustin/m1 {state}");
        irvine.get_until("/v1/incidents/i-1", |it| states(it).contains(&wanted)).await;
    }
    assert_eq!(tustin.get("/v1/incidents/irvine:i-1").await.ok()["state"], "closed");
    until_unit(orange, "m1", "free").await;

    // A second call, for which only the other lender has a unit.
    tustin.put("/v1/units/m1/duty", &json!({"on_duty": false})).await.ok();
    call(irvine, "i-2", json!({})).await;
    until_states(irvine, "i-2", "orange/m1 offered").await;
    close(irvine, "i-2").await;
    until_unit(orange, "m1", "free").await;

    let sent = sent_by(irvine);
    assert!(sent.contains("12 Elm Street") && !sent.contains("Ana Ruiz"));
}
on_every_broker!(the_fittest_neighbour_lends_its_unit);

async fn pair(irvine: &str, tustin: &str) -> Region {
    Region::start(Kind::Mqtt, &[("irvine", irvine, PATIENT), ("tustin", tustin, PATIENT)]).await
}

/// Waits until the lender has answered every ask of the borrower's `count`, with no bid.
async fn until_nothing_is_bid(borrower: &Agency, count: usize) {
    let condition = format!(
        "(SELECT jsonb_array_length(statement -> 'asks') = {count} AND NOT EXISTS (
              SELECT FROM jsonb_array_elements(statement -> 'asks') ask
              WHERE heard -> 'bids' -> (ask ->> 'id') IS DISTINCT FROM '[]') FROM aid_ledgers) IS TRUE"
    );
    until("empty bids", async || borrower.database.holds(&condition).await).await;
}

async fn until_why(agency: &Agency, id: &str, words: &str) {
    until(words, async || {
        agency.hailer.cli(&["incident", "why", id]).await.ok().stdout.contains(words)
    })
    .await;
}

#[tokio::test]
async fn a_lender_keeps_its_reserve_and_its_priorities_and_its_units_places() {
    let terms = "lend = { Ambulance = { keep = 1, up_to_priority = 2 } }";
    let region = pair("borrow = ['ambulance']\nshare_notes = true", terms).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    add_ambulance(tustin, "near", 1.0).await;
    let fix = json!([{"id": "near", "lat": 33.654321, "lon": -117.84}]);
    tustin.post("/v1/positions", &fix).await.ok();

    call(irvine, "minor", json!({"priority": 3, "at": {"lat": 33.611111, "lon": -117.84}})).await;
    call(irvine, "drill", json!({"priority": 1, "drill": true})).await;
    let grave =
        json!({"priority": 1, "notes": "Gate code 41", "at": {"lat": 33.642222, "lon": -117.84}});
    call(irvine, "grave", grave).await;
    until_nothing_is_bid(irvine, 1).await;
    until_why(irvine, "grave", "ambulance: tustin was asked, and made no bid").await;
    until_why(irvine, "minor", "tustin lends only up to priority 2").await;
    let asked = sent_by(irvine);
    assert!(asked.contains("33.642,"), "{asked}");
    assert!(!["33.6422", "33.611", "Gate", "grave"].iter().any(|it| asked.contains(it)), "{asked}");

    add_ambulance(tustin, "far", 5.0).await;
    until_states(irvine, "grave", "tustin/near offered").await;
    assert_eq!(tustin.get("/v1/incidents/irvine:grave").await.ok()["notes"], "Gate code 41");
    assert!(!sent_by(tustin).contains("33.654"));
    crew(tustin, "near", "accept").await;
    let peer = until_peer(irvine, "tustin", |it| it["borrowed"][0]["state"] == "accepted").await;
    assert_eq!(peer["borrowed"][0]["at"]["lat"], 33.654321);

    // The call that becomes urgent is now asked for, but the last unit stays.
    irvine.patch("/v1/incidents/minor", &json!({"priority": 2})).await.ok();
    until_nothing_is_bid(irvine, 1).await;
    close(irvine, "grave").await;
    until_states(irvine, "minor", "tustin/near offered").await;
    assert_eq!(until_states(irvine, "drill", "").await["shortfall"]["ambulance"], 1);
    until_why(irvine, "drill", "drills borrow nothing").await;
}

#[tokio::test]
async fn the_lender_stays_in_charge() {
    let lender = format!("{PATIENT}\ndivert = 'auto'");
    let agencies = [("irvine", BOTH_WAYS, PATIENT), ("tustin", BOTH_WAYS, &lender)];
    let region = Region::start(Kind::Mqtt, &agencies).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    for (id, miles) in [("m1", 1.0), ("m2", 2.0), ("m3", 3.0)] {
        add_ambulance(tustin, id, miles).await;
    }
    refused(tustin.post("/v1/units/m1/recall", &json!({})).await, 409, "not lent");
    call(irvine, "i-1", json!({})).await;
    until_states(irvine, "i-1", "tustin/m1 offered").await;
    refused(act(irvine, "i-1", "m1", "accept").await, 409, "lent by `tustin`");
    refused(
        tustin.patch("/v1/incidents/irvine:i-1", &json!({"priority": 1})).await,
        409,
        "`irvine`",
    );
    refused(act(tustin, "irvine:i-1", "m2", "assign").await, 409, "`irvine`");

    crew(tustin, "m1", "decline").await;
    until_states(irvine, "i-1", "tustin/m1 declined, tustin/m2 offered").await;
    crew(tustin, "m2", "accept").await;
    tustin.hailer.cli(&["unit", "recall", "m2"]).await.ok();
    let before = "tustin/m1 declined, tustin/m2 released";
    let eta_s = |incident: Value| incident["assignments"][2]["eta_s"].as_f64().unwrap();
    let first = eta_s(until_states(irvine, "i-1", &format!("{before}, tustin/m3 offered")).await);

    // The call moves toward the unit, and its crew is told.
    let terminal = tustin.channel.consume_from(tustin.channel.dispatch()).await;
    irvine.patch("/v1/incidents/i-1", &json!({"at": north(2.0), "priority": 4})).await.ok();
    terminal
        .until("the change", |all| all.iter().any(|it| it.event["data"]["priority"] == 4))
        .await;
    irvine.get_until("/v1/incidents/i-1", |it| eta_s(it.clone()) < first / 2.0).await;

    // The lender's own urgent call takes it back.
    tustin.post("/v1/shifts", &json!({"off": ["m1", "m2"]})).await.ok();
    assert_eq!(states(&call(tustin, "own", json!({"priority": 1})).await), "m3 offered");
    let short = until_states(irvine, "i-1", &format!("{before}, tustin/m3 released")).await;
    assert_eq!(short["shortfall"]["ambulance"], 1);
    let taken_back = [0, 1, 2].map(|number| short["assignments"][number]["taken_back"] == true);
    assert_eq!(taken_back, [false, true, true]);
    assert!(
        irvine.hailer.cli(&["incident", "show", "i-1"]).await.ok().stdout.contains("TAKEN BACK")
    );

    // After a pause, a unit that was taken back may be lent again. One that declined is not.
    tustin.post("/v1/shifts", &json!({"on": ["m1", "m2"]})).await.ok();
    until_why(irvine, "i-1", "m2 has had this call, and is not asked again before").await;
    refused(act(irvine, "i-1", "m2", "assign").await, 409, "belongs to `tustin`");
    irvine.database.execute("UPDATE assignments SET ended_at = ended_at - interval '1 hour'").await;
    let again = "tustin/m1 declined, tustin/m2 offered, tustin/m3 released";
    assert_eq!(
        until_states(irvine, "i-1", again).await["assignments"][1]["taken_back"],
        json!(null)
    );
}

#[tokio::test]
async fn an_id_that_two_units_have_is_refused_and_a_crew_that_is_not_told_is_named() {
    let brief = format!("timeout = '4 s'\n{PATIENT}");
    let agencies = [("irvine", BOTH_WAYS, &*brief), ("tustin", BOTH_WAYS, &*brief)];
    let region = Region::start(Kind::Mqtt, &agencies).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    add_ambulance(irvine, "m1", 1.0).await;
    add_ambulance(tustin, "m1", 1.0).await;
    call(irvine, "i-1", json!({"needs": {"ambulance": 2}})).await;
    until_states(irvine, "i-1", "m1 offered, tustin/m1 offered").await;
    for way in ["--own", "--agency tustin"] {
        refused(act(irvine, "i-1", "m1", "release").await, 409, way);
    }
    let warning = |answer: Value| answer["warnings"][0].as_str().unwrap_or_default().to_owned();
    assert!(warning(act(irvine, "i-1", "m1", "accept").await.ok()).contains("our own m1"));
    irvine.hailer.cli(&["incident", "release", "i-1", "m1", "--own"]).await.ok();
    crew(tustin, "m1", "accept").await;
    until_states(irvine, "i-1", "m1 released, tustin/m1 accepted").await;

    tustin.line.cut();
    until_why(irvine, "i-1", "tustin is out of touch").await;
    let has_logged =
        async |words: &str| until(words, async || irvine.hailer.log().contains(words)).await;
    has_logged("a peer is out of touch").await;
    let untold = "m1 (tustin) has not been told; use the radio";
    let moved = irvine.patch("/v1/incidents/i-1", &json!({"address": "9 Oak Lane"})).await.ok();
    assert!(warning(moved).contains(untold));
    until("the change to be sent", async || sent_by(irvine).contains("9 Oak Lane")).await;
    assert!(irvine.hailer.cli(&["incident", "close", "i-1"]).await.ok().stderr.contains(untold));

    // The change has waited in the broker, and the close behind it makes it void.
    tustin.line.mend();
    until_unit(tustin, "m1", "free").await;
    assert_eq!(tustin.get("/v1/incidents/irvine:i-1").await.ok()["address"], json!(null));
    has_logged("a peer is in touch again").await;
}

#[tokio::test]
async fn a_sooner_neighbour_replaces_our_unit_only_once_its_crew_accepts() {
    let region = pair("borrow = ['ambulance']\nsooner_by = '3 min'", BOTH_WAYS).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    add_ambulance(irvine, "m1", 15.0).await;
    add_ambulance(tustin, "m1", 1.0).await;

    // Our own goes in the same request, and the two ids are alike.
    assert_eq!(states(&call(irvine, "i-1", json!({})).await), "m1 offered");
    until_states(irvine, "i-1", "m1 offered, tustin/m1 offered").await;
    assert_eq!(
        states(&act(irvine, "i-1", "m1", "accept").await.ok()),
        "m1 accepted, tustin/m1 offered"
    );
    crew(tustin, "m1", "accept").await;
    let incident = until_states(irvine, "i-1", "m1 released, tustin/m1 accepted").await;
    assert_eq!(incident["assignments"][0]["replaced_by"], "tustin");
    until_unit(irvine, "m1", "free").await;

    // Ours comes back when theirs is stood down.
    refused(act(irvine, "i-1", "m1", "release").await, 409, "`agency=tustin`");
    let release = ["incident", "release", "i-1", "m1", "--agency", "tustin"];
    assert!(irvine.hailer.cli(&release).await.ok().stdout.contains("LENT BY"));
    let incident = until_states(irvine, "i-1", "m1 offered, tustin/m1 released").await;
    assert_eq!(incident["assignments"][1]["taken_back"], json!(null));
    until_unit(tustin, "m1", "free").await;
    close(irvine, "i-1").await;

    // Half a mile sooner is within the margin: the bid comes, and is not taken.
    call(irvine, "i-2", json!({"at": north(7.75)})).await;
    let has_bid = "(SELECT heard -> 'bids' -> (statement #>> '{asks,0,id}') <> '[]' FROM aid_ledgers) IS TRUE";
    until("a bid", async || irvine.database.holds(has_bid).await).await;
    call(irvine, "i-3", json!({})).await;
    until_states(irvine, "i-3", "tustin/m1 offered").await;
    until_states(irvine, "i-2", "m1 offered").await;

    // The borrower reports the response, and the lender does not count it as a call of its own.
    crew(tustin, "m1", "arrive").await;
    until_states(irvine, "i-3", "tustin/m1 arrived").await;
    let report = irvine.get("/v1/reports/responses").await.ok();
    let is_theirs = |it: &Value| it["group"] == "m1 (tustin)" && it["stage"] == "response";
    assert!(report["figures"].as_array().unwrap().iter().any(is_theirs), "{report}");
    assert_eq!(tustin.get("/v1/reports/responses").await.ok()["incidents"], 0);

    // A crew with a patient is not freed by the call's end.
    crew(tustin, "m1", "transport").await;
    close(irvine, "i-3").await;
    let has_heard = "(SELECT NOT heard ? 'claims' AND NOT statement ? 'loans' FROM aid_ledgers)";
    until("the end of the claim", async || tustin.database.holds(has_heard).await).await;
    assert_eq!(tustin.get("/v1/units/m1").await.ok()["state"], "transporting");
}

#[tokio::test]
async fn a_crew_that_set_off_unheard_is_kept_and_one_that_did_not_is_freed() {
    let brief = format!("timeout = '4 s'\n{PATIENT}");
    let agencies = [("irvine", BOTH_WAYS, &*brief), ("tustin", BOTH_WAYS, PATIENT)];
    let region = Region::start(Kind::Mqtt, &agencies).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    add_ambulance(tustin, "t1", 1.0).await;

    for (id, own, sets_off) in [("i-1", "m1", false), ("i-2", "m2", true)] {
        // The claim gets through, and the loan does not come back.
        irvine.line.withhold_from("\"claims\"");
        call(irvine, id, json!({})).await;
        until_unit(tustin, "t1", "offered").await;
        irvine.line.cut();
        if sets_off {
            crew(tustin, "t1", "arrive").await;
        }
        add_ambulance(irvine, own, 9.0).await;
        until_states(irvine, id, &format!("{own} offered")).await;

        irvine.line.release();
        irvine.line.mend();
        if !sets_off {
            until_unit(tustin, "t1", "free").await;
            let is_forgotten = "NOT EXISTS (SELECT FROM aid_ledgers WHERE statement <> '{}')";
            until("the claim to end", async || irvine.database.holds(is_forgotten).await).await;
            until_states(irvine, id, "m1 offered").await;
        }
    }
    until_states(irvine, "i-2", "m2 released, tustin/t1 arrived").await;

    // A peer that is removed leaves its crew where it is, and says so.
    let whole = std::cell::RefCell::new(String::new());
    irvine.hailer.edit_config(|text| {
        let mut config: toml::Table = text.parse().unwrap();
        config.remove("peers");
        config["brokers"].as_table_mut().unwrap().remove("region");
        whole.replace(text);
        config.to_string()
    });
    let said = irvine.hailer.cli(&["reload", "--json"]).await.ok().json();
    assert!(
        said["warnings"][0].as_str().unwrap().contains("1 borrowed, 0 lent): t1 (tustin) on i-2"),
        "{said}"
    );
    let stale = |it: &Value| it["assignments"][1]["out_of_touch"] == true;
    assert_eq!(
        states(&irvine.get_until("/v1/incidents/i-2", stale).await),
        "m2 released, tustin/t1 arrived"
    );
    crew(tustin, "t1", "clear").await;
    irvine.hailer.edit_config(|_| whole.take());
    irvine.hailer.cli(&["reload"]).await.ok();
    until_states(irvine, "i-2", "m2 released, tustin/t1 cleared").await;
}

#[tokio::test]
async fn an_offer_times_out_across_a_cut_line_unless_its_crew_has_accepted() {
    let region = pair(BOTH_WAYS, BOTH_WAYS).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    for (id, unit) in [("i-1", "t1"), ("i-2", "t2")] {
        add_ambulance(tustin, unit, 1.0).await;
        call(irvine, id, json!({})).await;
        until_states(irvine, id, &format!("tustin/{unit} offered")).await;
    }
    tustin.line.cut();
    crew(tustin, "t2", "accept").await;
    for agency in [irvine, tustin] {
        agency.database.execute("UPDATE assignments SET answer_by = now()").await;
    }
    until_unit(tustin, "t1", "free").await;
    tustin.put("/v1/units/t1/duty", &json!({"on_duty": false})).await.ok();
    let short = until_states(irvine, "i-2", "tustin/t2 timed-out").await;
    assert_eq!(short["shortfall"]["ambulance"], 1);

    tustin.line.mend();
    let met = until_states(irvine, "i-2", "tustin/t2 accepted").await;
    assert_eq!(
        json!([met["shortfall"]["ambulance"], met["assignments"][0]["ended_at"]]),
        json!([0, null])
    );
    until_states(irvine, "i-1", "tustin/t1 timed-out").await;
}

#[tokio::test]
async fn a_call_gets_several_units_of_a_service_that_only_the_neighbour_has() {
    let region = pair("borrow = ['HazMat']", "lend = { hazmat = {} }").await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    let warnings = async |agency: &Agency| {
        agency.hailer.cli(&["reload", "--json"]).await.ok().json()["warnings"].to_string()
    };
    assert!(warnings(irvine).await.contains("peers.tustin: borrow: `hazmat` is not a known"));
    let checked = tustin.hailer.checked("peers.irvine").await;
    assert!(checked["warnings"].to_string().contains("lend: `hazmat` is not a known"), "{checked}");
    for (id, miles, can) in
        [("h0", 1.0, "foam"), ("h1", 2.0, "gas"), ("h2", 3.0, "gas"), ("h3", 4.0, "gas")]
    {
        let unit =
            json!({"home": north(miles), "unit": {"service": "hazmat", "capabilities": [can]}});
        tustin.put(&format!("/v1/subscribers/{id}"), &unit).await.ok();
    }
    assert!(!warnings(tustin).await.contains("hazmat"));
    // Each crew has a terminal, so that its offer stands.
    let _terminal = tustin.channel.consume_from(tustin.channel.dispatch()).await;
    call(irvine, "i-1", json!({"needs": {"hazmat": 2}, "capabilities": ["gas"]})).await;
    until_states(irvine, "i-1", "tustin/h1 offered, tustin/h2 offered").await;
    crew(tustin, "h2", "accept").await;
    until_states(irvine, "i-1", "tustin/h1 offered, tustin/h2 accepted").await;

    irvine.patch("/v1/incidents/i-1", &json!({"needs": {"hazmat": 1}})).await.ok();
    until_unit(tustin, "h1", "free").await;
    until_states(irvine, "i-1", "tustin/h1 released, tustin/h2 accepted").await;
}
