//! The settings, each peer's state, and what is set aside.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use chrono::{TimeDelta, Utc};
use hailer_tests::{Kind, Region, run, signing_key, unique};
use tokio::process::Command;

use super::*;

/// Signs as the manual describes, with OpenSSL.
async fn sealed(key: &str, purpose: &str, envelope: &Value) -> String {
    let protected = BASE64.encode(json!({"alg": "EdDSA", "typ": purpose}).to_string());
    let folder = tempfile::tempdir().unwrap();
    let input = format!("{protected}.{}", BASE64.encode(envelope.to_string()));
    std::fs::write(folder.path().join("key"), key).unwrap();
    std::fs::write(folder.path().join("input"), input).unwrap();
    let arguments = "pkeyutl -sign -rawin -inkey key -in input -out signature".split(' ');
    run(Command::new("openssl").args(arguments).current_dir(&folder)).await.ok();
    let signature = BASE64.encode(std::fs::read(folder.path().join("signature")).unwrap());
    format!(r#"{{"envelope":{envelope},"signature":"{protected}..{signature}"}}"#)
}

async fn until_set_aside(api: &Api, cause: &str, times: i64) {
    let has_it =
        |it: &Value| it["reason"].as_str().unwrap().contains(cause) && it["times"] == times;
    let path = "/v1/inlets/set-aside";
    api.get_until(path, |list| list["messages"].as_array().unwrap().iter().any(has_it)).await;
}

#[tokio::test]
async fn what_cannot_be_believed_is_set_aside_with_its_cause() {
    const PURPOSE: &str = "hailer-envelope+json";
    let region =
        Region::start(Kind::Mqtt, &["irvine", "tustin"].map(|it| (it, BOTH_WAYS, PATIENT))).await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    add_ambulance(tustin, "m1", 1.0).await;
    let envelope = |changes: Value| {
        let details =
            json!({"at": north(0.0), "needs": {"ambulance": 1}, "priority": 1, "capabilities": []});
        let claim = json!({"id": "c", "want": "asked", "incident": "x", "details": details, "within_s": 900, "tried": []});
        let mut envelope = json!({
            "id": unique(), "from": "irvine", "to": "tustin", "sent_at": Utc::now(), "echo": Utc::now(),
            "wants_reply": false, "units": {"claims": [claim]}, "messages": [], "acknowledged": [],
        });
        envelope.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        envelope
    };
    let signed = async |changes| sealed(irvine.key(), PURPOSE, &envelope(changes)).await;
    let (stranger, hour) = (signing_key().await.0, TimeDelta::hours(1));
    let endless = json!({"bids": {"a": [{"eta_s": 1e300, "cost_s": 1}]}});
    for (body, cause, times) in [
        (envelope(json!({})).to_string(), "unsigned", 1),
        (json!({"envelope": envelope(json!({}))}).to_string(), "unsigned", 2),
        (
            sealed(&stranger, PURPOSE, &envelope(json!({"from": "anaheim"}))).await,
            "unknown peer",
            1,
        ),
        (sealed(&stranger, PURPOSE, &envelope(json!({}))).await, "wrongly signed", 1),
        (sealed(irvine.key(), "other", &envelope(json!({}))).await, "wrongly signed", 2),
        (signed(json!({})).await.replace("\"priority\":1", "\"priority\":2"), "wrongly signed", 3),
        (signed(json!({"to": "orange"})).await, "for another agency", 1),
        (signed(json!({"sent_at": Utc::now() - hour})).await, "minutes ago", 1),
        (signed(json!({"sent_at": Utc::now() + hour})).await, "minutes ahead", 1),
        (signed(json!({"units": endless})).await, "over a year", 1),
    ] {
        region.publish("tustin", body).await;
        until_set_aside(tustin, cause, times).await;
    }
    assert_eq!(tustin.get("/v1/incidents").await.ok()["incidents"], json!([]));

    // A message of a kind that is not known spoils none beside it, and a repeat changes nothing.
    let numbered = |key: &str, version: i64, message: Value| json!({"key": key, "version": version, "expires_at": Utc::now() + hour, "message": message});
    let advert = |service: &str| json!({"type": "advert", "borrows": [service]});
    let messages = [
        numbered("new", 1, json!({"type": "yet-to-come"})),
        numbered("advert", i64::MAX, advert("ladder")),
        numbered("advert", i64::MAX - 1, advert("overtaken")),
    ];
    let good = signed(json!({"units": {}, "messages": messages})).await;
    region.publish("tustin", good.clone()).await;
    until_set_aside(tustin, "yet-to-come", 1).await;
    region.publish("tustin", good).await;
    until_set_aside(tustin, "repeated", 1).await;
    let peer = until_peer(tustin, "irvine", |peer| peer["up"] == true).await;
    assert_eq!(json!([peer["cause"], peer["advert"]["borrows"]]), json!([null, ["ladder"]]));
}

#[tokio::test]
async fn a_peer_that_is_not_in_touch_says_why_and_a_reload_mends_it() {
    let agencies = ["irvine", "tustin"].map(|name| (name, BOTH_WAYS, "timeout = '4 s'"));
    let mut region = Region::prepare(Kind::Mqtt, &agencies).await;
    let has_cause = |words: &'static str| {
        move |it: &Value| it["cause"].as_str().is_some_and(|it| it.contains(words))
    };
    region.agencies[0].hailer.up().await;
    let alone = until_peer(&region.agencies[0], "tustin", has_cause("nothing has come")).await;
    assert_eq!(alone["state"], "never-heard");

    let wrong = signing_key().await.1;
    let path = region.agencies[1].hailer.write("wrong.pub", &wrong);
    let right = std::fs::read_to_string(path.with_file_name("irvine.pub")).unwrap();
    region.agencies[1].hailer.write("irvine.pub", &wrong);
    region.agencies[1].hailer.up().await;
    let [irvine, tustin] = &region.agencies[..] else { unreachable!() };
    until_peer(tustin, "irvine", has_cause("peers.irvine.public_key_file")).await;
    until_peer(irvine, "tustin", has_cause("does not hear this agency")).await;
    assert_eq!(irvine.get("/v1/status").await.ok()["peers"][0]["up"], false);
    assert!(irvine.get("/metrics").await.text.contains("hailer_peer_up{peer=\"tustin\"} 0"));

    // The file may hold two keys, while a peer changes from one to the other.
    tustin.hailer.write("irvine.pub", wrong + &right);
    tustin.hailer.edit_config(|it| {
        it.replace("[peers.irvine.lend.ambulance]", "[peers.irvine.lend.ambulance]\nkeep = 4")
    });
    tustin.hailer.cli(&["reload"]).await.ok();
    until_peer(irvine, "tustin", |it| it["advert"]["lends"]["ambulance"]["keep"] == 4).await;
    assert!(irvine.hailer.cli(&["peer", "list"]).await.ok().stdout.contains("tustin"));
    assert_eq!(irvine.hailer.checked("peers.tustin").await["ok"], true);

    // A broker that is only for neighbours carries nothing to residents.
    irvine.database.add_town([1, 0, 0]).await;
    irvine.raise(&hailer_tests::alert_at_centre("flood")).await;
    irvine.sent("flood").await;
    assert!(!sent_by(irvine).contains(&format!("\"{}\"", hailer_tests::resident(0))));
    assert_eq!(irvine.get("/v1/status").await.ok()["brokers"].as_array().unwrap().len(), 1);

    irvine.line.cut();
    until_peer(irvine, "tustin", has_cause("sending through `region` fails")).await;
    assert_eq!(irvine.hailer.checked("peers.tustin").await["ok"], false);
}

#[tokio::test]
async fn a_mistake_in_the_settings_is_named_with_its_place() {
    let region =
        Region::prepare(Kind::Mqtt, &["irvine", "orange", "tustin"].map(|it| (it, BOTH_WAYS, "")))
            .await;
    let hailer = &region.agencies[0].hailer;
    let mut sound = String::new();
    hailer.edit_config(|text| {
        sound.clone_from(&text);
        text
    });
    let own_alerts = format!("{}/alerts", region.agencies[0].channel.prefix);
    let lend = "[peers.tustin.lend.ambulance]";
    for (edits, words) in [
        (&[("name = \"irvine\"", "name = \"Irvine PD\"")][..], ["agency.name", "a-z"]),
        (&[("name = \"irvine\"", "name = \"tustin\"")], ["peers.tustin", "own name"]),
        (&[("key_file = \"own.key\"", "")], ["agency.key_file", "[signing]"]),
        (&[("tustin.pub", "nowhere.pub")], ["peers.tustin: public_key_file", "nowhere.pub"]),
        (&[("tustin.pub", "own.key")], ["peers.tustin: public_key_file", "only Ed25519 public"]),
        (&[("tustin.pub", "irvine.pub")], ["peers.tustin", "own key"]),
        (&[("tustin.pub", "orange.pub")], ["peers.tustin", "`orange` has the same key"]),
        (&[("broker = \"region\"", "broker = \"city\"")], ["brokers.region", "no peer uses"]),
        (&[("broker = \"region\"", "broker = \"regoin\"")], ["peers.orange: broker", "`regoin`"]),
        (&[("own.key", "irvine.pub")], ["agency.key_file", "irvine.pub"]),
        (&[(&region.address, "aid/#")], ["peers.orange: address", "letters"]),
        (
            &[
                ("neighbours_only = true", ""),
                ("r = \"region\"", "r = \"city\""),
                (&region.address, &own_alerts),
            ],
            ["peers.orange: address", "itself sends"],
        ),
        (&[(lend, &format!("{lend}\nup_to_priority = 0"))], ["lend.ambulance.up_to_priority", "1"]),
        (&[(lend, &format!("{lend}\nkepe = 1"))], ["peers.tustin.lend.ambulance", "kepe"]),
        (
            &[("[agency]", "[alerts]\ndrills_only = true\n[agency]")],
            ["peers.orange", "drills_only"],
        ),
    ] {
        hailer.edit_config(|_| {
            edits.iter().fold(sound.clone(), |text, (old, new)| text.replace(old, new))
        });
        let found = hailer.checked("configuration").await;
        let detail = found["detail"].as_str().unwrap();
        assert!(words.iter().all(|word| detail.contains(word)), "{edits:?}: {detail}");
        assert!(!detail.contains("signing.key_file"), "{detail}");
    }
}
