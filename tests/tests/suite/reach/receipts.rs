//! Receipts and replies as they really come: late, twice, out of order, and by number alone.

use hailer_adapters::Fanout;

use super::*;
use crate::inlets::{all_are_listening, publish};

async fn town_with_texts(rest: &str, tiers: [usize; 3]) -> Town {
    let (app, sms) = ("needs_contact = 'app'\n", format!("{SMS}receipts = true\n"));
    Town::start(Channel::new(Kind::Nats), [app, &sms, rest], tiers).await
}

fn reply(number: &str, status: &str) -> Value {
    json!({"contact": {"sms": number}, "status": status})
}

#[tokio::test]
async fn neither_order_nor_repeats_matter() {
    let town = town_with_texts("", [6, 0, 0]).await;
    town.send(&flood("Leave")).await;
    let orders = [
        ["failed", "delivered", "failed"],
        ["delivered", "failed", "delivered"],
        ["safe", "delivered", "read"],
        ["safe", "help", "safe"],
        ["help", "safe", "help"],
        ["failed", "failed", "failed"],
    ];
    for (number, statuses) in orders.into_iter().enumerate() {
        for status in statuses {
            town.report(&receipts((1, "sms", status), [number])).await;
        }
    }
    let expected = json!({"audience": 6, "reached": 5, "handed_over": 0, "unreached": 1, "safe": 1, "help": 2});
    assert_eq!(town.progress().await["people"], expected);
    assert_eq!(town.unreached().await[0]["cause"], "failed");

    // Only a `safe` that says that it is later ends a request for help.
    let timed = |at: &str| json!({"recipient": resident(3), "subject": "flood", "status": "safe", "at": at});
    town.report(&timed("2001-01-01T00:00:00Z")).await;
    assert_eq!(town.progress().await["people"], expected);
    town.hailer.cli(&["alert", "mark", "flood", &resident(3), "safe"]).await.ok();
    let people = town.progress().await["people"].take();
    assert_eq!([&people["safe"], &people["help"]], [2, 1]);
    let help = town.get("/v1/alerts/flood/help").await.ok();
    assert_eq!((&help["total"], &help["subscribers"][0]["id"]), (&json!(1), &json!(resident(4))));
}

#[tokio::test]
async fn a_bad_receipt_is_rejected_with_its_cause_and_the_rest_count() {
    let town = town_with_texts("", [2, 1, 0]).await;
    let mut near = flood("Leave");
    near["reach"] = "10 mi".into();
    town.send(&near).await;
    let with = |field: &str, value: Value| {
        let mut receipt = receipts((1, "sms", "delivered"), [1])[0].take();
        receipt[field] = value;
        receipt
    };
    let bad = [
        (with("subject", json!("fire")), "no alert `fire`"),
        (with("version", json!(2)), "no version 2"),
        (with("recipient", json!("nobody")), "no subscriber `nobody`"),
        (with("recipient", json!(resident(2))), "has not been sent to them"),
        (with("recipient", Value::Null), "by `recipient` or `contact`"),
        (with("subject", Value::Null), "needs the `subject`"),
        (with("broker", json!("pager")), "there are: app, sms"),
        (with("status", json!("seen")), "`delivered`"),
        (with("colour", json!("red")), "colour"),
        (reply("+15550009999", "safe"), "no subscriber has it"),
        (reply(&phone(2), "safe"), "no alert in force"),
        (json!({"recipient": resident(1), "status": "stop"}), "what is to stop"),
        (
            json!({"recipient": resident(1), "contact": {"+1555": "sms"}, "status": "stop"}),
            "no broker uses",
        ),
        (json!(7), "invalid type"),
    ];
    for (receipt, cause) in bad {
        let both = json!([receipt, receipts((1, "sms", "delivered"), [0])[0]]);
        let answer = town.post("/v1/receipts", &both).await.expect(200);
        assert_eq!(
            (&answer["accepted"], &answer["rejected"][0]["index"]),
            (&json!(1), &json!(0)),
            "{receipt}"
        );
        assert!(answer["rejected"][0]["reason"].as_str().unwrap().contains(cause), "{answer}");
    }
    town.post_bytes("/v1/receipts", "application/json", b"[{".into()).await.expect(422);
    town.post("/v1/receipts", &with("subject", json!("a\0b"))).await.expect(422);
    town.post("/v1/receipts", &json!(vec![0; 100_001])).await.expect(413);

    let all = receipts((1, "sms", "read"), 0..2);
    town.token(json!({"role": "sender"})).await.post("/v1/receipts", &all).await.expect(403);
    let own = town.token(json!({"role": "subscriber", "subscriber": resident(0)})).await;
    let answer = own.post("/v1/receipts", &all).await.expect(200);
    assert!(
        answer["rejected"][0]["reason"].as_str().unwrap().contains("only for themselves"),
        "{answer}"
    );
    // Another's number in it does not make it theirs.
    assert_eq!(own.post("/v1/receipts", &reply(&phone(1), "safe")).await.ok()["accepted"], 1);
    assert_eq!(town.unreached_ids().await, residents([1]));
}

#[tokio::test]
async fn a_reply_by_number_speaks_for_the_household_and_help_sends_one_unit_to_each_home() {
    let rule = "[events]\nlateness = '0 s'\n[rules.help]\nwhen = 'alert/help'\n\
                incident = { needs = { ambulance = 1 }, address = '{address}', nature = 'Needs {needs}' }\n";
    let town = town_with_texts(rule, [4, 0, 0]).await;
    let (lat, lon) = north_of_centre(1.0);
    let details = json!({"address": "1 Elm St", "needs": "oxygen"});
    let sharing = json!({"contact": {"sms": "(949) 555-0000"}, "home": {"lat": lat, "lon": lon}, "details": details});
    town.put(&format!("/v1/subscribers/{}", resident(1)), &sharing).await.ok();
    let mut drill = alert_at_centre("drill");
    drill["drill"] = true.into();
    town.send(&drill).await;
    town.report(&reply(&phone(3), "help")).await;
    town.send(&flood("Leave")).await;

    for number in [0, 0, 2] {
        town.report(&reply(&phone(number), "help")).await;
    }
    let people = town.progress().await["people"].take();
    assert_eq!((counts(&people), &people["help"]), ([4, 3, 0, 1], &json!(3)));
    let list = town.get_until("/v1/incidents", |list| list["incidents"].get(1).is_some()).await;
    let elm = list["incidents"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["address"] == "1 Elm St")
        .unwrap();
    assert_eq!((&elm["nature"], &elm["at"]["lat"]), (&json!("Needs oxygen"), &json!(lat)));
    let events = town.get("/v1/events").await.ok();
    let asked =
        events["events"].as_array().unwrap().iter().filter(|event| event["topic"] == "alert/help");
    assert_eq!(
        asked.count(),
        2,
        "none for the drill, the repeat or the second of the household: {events}"
    );

    // Someone whom no alert was sent to may need help too.
    town.put(
        "/v1/subscribers/late",
        &json!({"contact": {"sms": phone(77)}, "home": {"lat": 1, "lon": 1}}),
    )
    .await
    .ok();
    town.report(&reply(&phone(77), "help")).await;
    town.get_until("/v1/incidents", |list| list["incidents"].get(2).is_some()).await;

    // And so may someone of whom only the address is known.
    town.put(
        "/v1/subscribers/lost",
        &json!({"contact": {"sms": phone(78)}, "details": {"address": "2 Oak St"}}),
    )
    .await
    .ok();
    town.report(&reply(&phone(78), "help")).await;
    town.get_until("/v1/incidents", |list| list["incidents"].to_string().contains("2 Oak St"))
        .await;
}

#[tokio::test]
async fn a_stop_lasts_through_imports_until_they_opt_in() {
    let town = town_with_texts("", [0, 0, 0]).await;
    let import = async |rows: &[usize]| {
        let rows = rows
            .iter()
            .map(|n| format!("{},{},{},{}\n", resident(*n), CENTRE.0, CENTRE.1, phone(n / 2)));
        let roster = format!("id,home_lat,home_lon,sms\n{}", rows.collect::<String>());
        town.post_bytes("/v1/roster?sync=true", "text/csv", roster.into()).await.ok();
    };
    import(&[0, 1, 2]).await;
    town.report(&reply("949-555-0000", "stop")).await;
    import(&[2]).await;
    import(&[0, 1, 2]).await;
    town.send(&flood("Leave")).await;
    assert_eq!(town.sent_on("sms", 1).await, residents([2]));
    assert_eq!(
        town.unreached().await[1]["why"],
        "app: they have no app contact; sms: they have opted out"
    );
    assert_eq!(crate::zones::inbox(&town, &resident(0)).await, ["Leave"]);

    town.hailer.cli(&["subscriber", "opt-in", &resident(0), "sms"]).await.ok();
    town.report(&receipts((1, "sms", "delivered"), [2])).await;
    assert_eq!(town.post("/v1/alerts/flood/resend", &json!({})).await.expect(202)["resent"], 1);
    assert_eq!(town.sent_on("sms", 1).await, residents([0, 2]));
}

#[tokio::test]
async fn erasure_takes_someone_out_of_the_receipts_and_merging_loses_none() {
    let mut town = town_with_texts("[alerts]\nkeep = '1 s'\n", [5, 0, 0]).await;
    town.send(&flood("Leave")).await;
    for number in 0..4 {
        town.report(&receipts((1, "sms", "delivered"), [number])).await;
    }
    town.report(&receipts((1, "sms", "help"), [1])).await;
    town.database.execute("UPDATE recipient_receipts SET at = '2020-01-01'").await;
    let mut db = town.database.connect().await;
    let mut count = async |sql: &'static str| {
        sqlx::query_scalar::<_, i64>(sql).fetch_one(&mut db).await.unwrap()
    };
    until("one row for each status", async || {
        count("SELECT count(*) FROM recipient_receipts").await == 2
    })
    .await;

    let theirs = "SELECT (SELECT count(*) FROM help_requests) + count(*) FROM recipient_receipts
                  WHERE position('\\x02000000' IN keys) > 0";
    assert_eq!(count(theirs).await, 3);
    town.delete(&format!("/v1/subscribers/{}", resident(1))).await.expect(204);
    assert_eq!(count(theirs).await, 0);
    let people = town.progress().await["people"].take();
    assert_eq!((counts(&people), &people["help"]), ([4, 3, 0, 1], &json!(0)));
    town.hailer.kill();
    town.hailer.up().await;
    assert_eq!(town.progress().await["people"], people);
}

#[tokio::test]
async fn on_an_inlet_a_device_speaks_only_for_itself() {
    let inlet = "[inlets.acks]\nkind = 'receipts'\naddress = 'acks/{id}'\nbroker = 'app'\n";
    let town = town_with_texts(inlet, [2, 0, 0]).await;
    all_are_listening(&town).await;
    town.send(&flood("Leave")).await;
    let bodies = [
        receipts((1, "sms", "read"), [1]).to_string(),
        "ok".into(),
        json!({"status": "read"}).to_string(),
    ];
    publish(
        &*town.app.broker(),
        &town.app.destination(&["acks"], Fanout::Direct),
        &resident(0),
        &bodies,
    )
    .await;
    town.until_counts([2, 1, 0, 1]).await;
    assert_eq!(town.unreached_ids().await, residents([1]));
    let aside =
        town.get_until("/v1/inlets/set-aside", |list| list["messages"].get(1).is_some()).await;
    assert!(
        aside["messages"][1]["reason"].as_str().unwrap().contains("only for themselves"),
        "{aside}"
    );
    assert!(aside["messages"][1]["body"].is_null());
}

#[tokio::test]
async fn a_reply_does_not_cover_up_another_alert_that_failed() {
    let town = town_with_texts("", [1, 0, 0]).await;
    town.send(&alert_at_centre("earlier")).await;
    town.send(&flood("Leave")).await;
    town.report(&receipts((1, "sms", "failed"), [0])).await;
    town.report(&reply(&phone(0), "safe")).await;
    assert_eq!(town.sent("earlier").await["people"]["safe"], 1);
    assert_eq!(town.unreached_ids().await, residents([0]));
}

#[tokio::test]
async fn a_request_for_help_goes_by_its_time_and_is_shown_only_to_those_who_may_see_it() {
    let town = town_with_texts("", [2, 1, 0]).await;
    let mut near = flood("Leave");
    near["reach"] = "10 mi".into();
    town.send(&near).await;
    let timed = |number, status: &str, day: u8| {
        json!({"subject": "flood", "recipient": resident(number), "status": status,
               "at": format!("2020-01-0{day}T00:00:00Z")})
    };
    for receipt in
        [timed(0, "safe", 2), timed(0, "help", 1), timed(1, "help", 3), timed(1, "safe", 2)]
    {
        town.report(&receipt).await;
    }
    // Resident 2 is not in the audience.
    town.report(&reply(&phone(2), "help")).await;
    let list = town.get("/v1/alerts/flood/help").await.ok();
    let ids = list["subscribers"].as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap());
    assert_eq!(Vec::from_iter(ids), [resident(1), resident(2)]);
    town.hailer.cli(&["alert", "mark", "flood", &resident(2), "safe"]).await.ok();
    assert_eq!(town.progress().await["people"]["help"], 1);

    let why = format!("/v1/alerts/flood/recipients/{}", resident(1));
    assert_eq!(town.get(&why).await.ok()["notifications"][0]["receipts"], json!(["safe", "help"]));
    let viewer = town.token(json!({"role": "viewer"})).await;
    assert_eq!(viewer.get(&why).await.ok()["notifications"][0]["receipts"], json!(["read"]));
}

#[tokio::test]
async fn a_stop_for_a_locked_subscriber_holds_up_no_receipt_and_no_cancel() {
    let town = town_with_texts("", [2, 0, 0]).await;
    town.send(&flood("Leave")).await;
    let mut db = town.database.connect().await;
    sqlx::raw_sql("BEGIN; SELECT FROM subscribers FOR NO KEY UPDATE")
        .execute(&mut db)
        .await
        .unwrap();
    let both = json!([reply(&phone(0), "stop"), receipts((1, "sms", "delivered"), [1])[0]]);
    let crowd = futures_util::future::join_all((0..16).map(|_| town.post("/v1/receipts", &both)));
    let cancel = async {
        town.until_counts([2, 1, 0, 1]).await;
        town.post("/v1/alerts/flood/cancel", &json!({"reason": "ended"})).await.expect(202)
    };
    assert!(tokio::join!(crowd, cancel).0.iter().all(|reply| reply.status == 503));
    drop(db);
    town.report(&both).await;
    assert_eq!(
        town.get(&format!("/v1/subscribers/{}", resident(0))).await.ok()["opted_out"],
        json!(["sms"])
    );
}

#[tokio::test]
async fn a_reply_by_number_ends_no_request_of_another_home_and_answers_no_later_words() {
    let town = town_with_texts("", [3, 0, 0]).await;
    town.put(&format!("/v1/subscribers/{}", resident(1)), &json!({"contact": {"sms": phone(0)}}))
        .await
        .ok();
    town.send(&flood("Get ready")).await;
    let safe = |number, at: chrono::DateTime<chrono::Utc>| json!({"contact": {"sms": phone(number)}, "status": "safe", "at": at});
    town.report(&receipts((1, "sms", "help"), [1])).await;
    town.report(&safe(0, chrono::Utc::now())).await;
    assert_eq!(town.progress().await["people"]["help"], 1);

    let before = chrono::Utc::now() - chrono::TimeDelta::seconds(1);
    town.update("", &flood("Leave now")).await;
    town.report(&safe(2, before)).await;
    assert_eq!(town.unreached_ids().await, residents(0..3));

    town.post("/v1/alerts/flood/cancel", &json!({"reason": "all-clear"})).await.expect(202);
    town.report(&reply(&phone(2), "help")).await;
    assert_eq!(town.progress().await["people"]["help"], 2);
}
