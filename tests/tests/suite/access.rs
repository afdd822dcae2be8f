//! Tokens, roles, approval and the audit trail.

use hailer_tests::*;
use reqwest::Method;
use serde_json::{Value, json};

async fn holder(hailer: &Hailer, new: Value) -> Api {
    hailer.with_token(hailer.post("/v1/tokens", &new).await.expect(201)["token"].as_str().unwrap())
}

#[tokio::test]
async fn every_route_is_documented_and_needs_a_token() {
    let site = Site::start(Kind::Nats).await;
    let stranger = site.hailer.with_token("");
    let document = stranger.get("/openapi.json").await;
    for reference in document.text.split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.json().pointer(pointer).is_some(), "{pointer} is missing");
    }
    let paths = document.ok()["paths"].take();
    assert!(paths["/v1/alerts/{id}/cancel"]["post"].is_object());
    for (path, item) in paths.as_object().unwrap().iter().filter(|(path, _)| path.contains("/v1/"))
    {
        for method in item.as_object().unwrap().keys() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let path = path.replace(['{', '}'], "");
            let reply = Reply::to(stranger.request(method.clone(), &path)).await;
            assert_eq!(reply.status, 401, "{method} {path}");
            assert_eq!(reply.headers["content-type"], "application/problem+json");
        }
    }
    site.hailer.with_token("guess").get("/v1/alerts").await.expect(401);
    for open in ["/healthz", "/readyz", "/metrics"] {
        assert_eq!(stranger.get(open).await.status, 200);
    }
}

#[tokio::test]
async fn a_role_does_only_its_own_work() {
    let site = Site::start(Kind::Nats).await;
    let hailer = &site.hailer;
    site.database.add_town([2, 0, 0]).await;
    hailer.raise(&alert_at_centre("a")).await;
    let own = format!("/v1/subscribers/{}", resident(0));
    let why = format!("/v1/alerts/a/recipients/{}", resident(0));
    let position = json!([{"id": resident(0), "lat": 1, "lon": 1}]);
    let requests = [
        (Method::GET, "/v1/alerts/a", json!({})),
        (Method::POST, "/v1/alerts", alert_at_centre("a")),
        (Method::POST, "/v1/alerts/preview?recipients=true", alert_at_centre("a")),
        (Method::GET, "/v1/alerts/a/report", json!({})),
        (Method::POST, "/v1/positions", position),
        (Method::PUT, &own, json!({"language": "es"})),
        (Method::PUT, &own, json!({"unit": {"service": "ambulance"}})),
        (Method::GET, &format!("/v1/subscribers/{}", resident(1)), json!({})),
        (Method::GET, "/v1/tokens", json!({})),
    ];
    for (new, allowed) in [
        (json!({"role": "admin"}), "yyyyyyyyy"),
        (json!({"role": "sender"}), "yyyy---y-"),
        (json!({"role": "viewer"}), "y------y-"),
        (json!({"role": "reporter"}), "----y----"),
        (json!({"role": "subscriber", "subscriber": resident(0)}), "----yy---"),
    ] {
        let api = holder(hailer, new.clone()).await;
        for ((method, path, body), allowed) in requests.iter().zip(allowed.chars()) {
            let status = Reply::to(api.request(method.clone(), path).json(body)).await.status;
            assert_eq!(status, if allowed == 'y' { 200 } else { 403 }, "{new}: {method} {path}");
        }
    }

    let viewer = holder(hailer, json!({"name": "desk", "role": "viewer"})).await;
    for path in [&own, &why, "/v1/subscribers"] {
        let has_place = |text: String| text.contains("\"lat\"") || text.contains("distance_m");
        assert!(has_place(hailer.get(path).await.text));
        let reply = viewer.get(path).await;
        assert!(reply.status == 200 && !has_place(reply.text), "{path}");
    }
    hailer.cli(&["token", "revoke", "desk"]).await.ok();
    viewer.get("/v1/alerts").await.expect(401);
}

#[tokio::test]
async fn a_drill_token_sends_nothing_live_and_is_stored_hashed() {
    let site = Site::start(Kind::Nats).await;
    let hailer = &site.hailer;
    site.database.add_town([2, 0, 0]).await;
    let made =
        hailer.cli(&["token", "create", "trainee", "--role", "sender", "--drills-only"]).await;
    let secret = made.ok().stdout.trim().to_owned();
    let trainee = hailer.with_token(&secret);
    let live = site.channel.consume().await;
    let drills = site.channel.consume_from(site.channel.drills()).await;

    let mut drill = alert_at_centre("drill");
    trainee.post("/v1/alerts", &drill).await.expect(403);
    drill["drill"] = true.into();
    trainee.raise(&drill).await;
    for heard in drills.told("hailer.alert", "drill", 2).await {
        assert!(
            heard.address.contains(".drills.alerts.high.") && heard.event["data"]["drill"] == true
        );
    }
    trainee.put("/v1/alerts/drill", &alert_at_centre("drill")).await.expect(403);
    hailer.put("/v1/alerts/drill", &alert_at_centre("drill")).await.expect(422);

    hailer.raise(&alert_at_centre("real")).await;
    trainee.post("/v1/alerts/real/cancel", &json!({"reason": "error"})).await.expect(403);
    drill["id"] = "real".into();
    trainee.put("/v1/alerts/real", &drill).await.expect(422);
    live.told("hailer.alert", "real", 2).await;
    assert!(live.heard().iter().all(|heard| heard.subject() == "real"));

    let stored: String =
        sqlx::query_scalar("SELECT t::text || encode(hash, 'escape') FROM tokens t")
            .fetch_one(&mut site.database.connect().await)
            .await
            .unwrap();
    let listed = hailer.cli(&["token", "list"]).await.ok().stdout;
    assert!(stored.contains("trainee") && listed.contains("trainee"));
    assert!(![stored, listed, hailer.log()].iter().any(|text| text.contains(&secret)));
}

#[tokio::test]
async fn a_large_alert_or_update_waits_for_a_second_token() {
    let site = Site::with(Channel::new(Kind::Nats), "[alerts]\napprove_above = 3").await;
    let hailer = &site.hailer;
    site.database.add_town([3, 2, 0]).await;
    let consumer = site.channel.consume().await;
    let first = holder(hailer, json!({"name": "first", "role": "sender"})).await;
    let second = holder(hailer, json!({"name": "second", "role": "sender"})).await;

    let mut alert = alert_at_centre("large");
    let held = first.raise(&alert).await;
    assert_eq!((&held["state"], &held["audience"]["medium"]), (&json!("held"), &json!(2)));
    first.post("/v1/alerts/large/approve", &json!({})).await.expect(403);
    let mut small = alert_at_centre("small");
    small["reach"] = "10 mi".into();
    first.raise(&small).await;
    consumer.told("hailer.alert", "small", 3).await;
    assert_eq!(consumer.heard().len(), 3);
    second.post("/v1/alerts/large/approve", &json!({})).await.expect(202);
    consumer.told("hailer.alert", "large", 5).await;
    assert_eq!(hailer.sent("large").await["approver"], "second");

    // Its new area holds nobody, but its words would reach the five who had the first.
    alert["reach"] = "1 m".into();
    alert["headline"] = "Unapproved".into();
    assert_eq!(first.put("/v1/alerts/large", &alert).await.expect(202)["state"], "held");
    second.post("/v1/alerts/large/approve", &json!({"version": 1})).await.expect(409);
    first.post("/v1/alerts/large/cancel", &json!({"reason": "error"})).await.expect(202);
    consumer.told("hailer.cancel", "large", 5).await;
    assert!(consumer.heard().iter().all(|heard| !heard.event.to_string().contains("Unapproved")));

    let trail = hailer.cli(&["audit", "large", "--json"]).await.ok().json();
    let trail = trail["entries"].as_array().unwrap().iter().rev();
    assert_eq!(
        trail.map(|entry| json!([entry["actor"], entry["action"]])).collect::<Value>(),
        json!([
            ["first", "alert.raise"],
            ["second", "alert.approve"],
            ["first", "alert.update"],
            ["first", "alert.cancel"]
        ])
    );
}

#[tokio::test]
async fn a_dispatcher_for_drills_refuses_even_an_admin_anything_live() {
    let site = Site::with(Channel::new(Kind::Nats), "[alerts]\ndrills_only = true").await;
    let mut alert = alert_at_centre("a");
    site.hailer.post("/v1/alerts", &alert).await.expect(403);
    alert["drill"] = true.into();
    site.hailer.raise(&alert).await;
}

#[tokio::test]
async fn a_token_expires_and_its_name_can_then_be_used_again() {
    let Site { hailer, database, .. } = &Site::start(Kind::Mqtt).await;
    let make = async |expires: &str| {
        hailer
            .post("/v1/tokens", &json!({"name": "duty", "role": "sender", "expires": expires}))
            .await
    };
    let holder = |made: serde_json::Value| hailer.with_token(made["token"].as_str().unwrap());
    for bad in ["2001-01-01T00:00:00Z", "0 s", "soon"] {
        make(bad).await.expect(422);
    }
    let first = holder(make("1 d").await.expect(201));
    assert!(first.get("/v1/me").await.ok()["expires_at"].is_string());
    assert!(hailer.get("/metrics").await.text.contains("hailer_tokens_expiring 1"));
    make("1 d").await.expect(409);

    database.execute("UPDATE tokens SET expires_at = now() - interval '1 s'").await;
    let refused = first.post("/v1/alerts", &alert_at_centre("flood")).await.expect(401);
    assert!(refused["detail"].as_str().unwrap().contains("`duty` expired at"), "{refused}");
    let second = holder(make("2999-01-01T00:00:00+01:00").await.expect(201));
    second.raise(&alert_at_centre("flood")).await;
    assert!(hailer.get("/metrics").await.text.contains("hailer_tokens_expiring 0"));

    hailer.cli(&["token", "revoke", "duty"]).await.ok();
    let third = holder(
        hailer
            .cli(&["token", "create", "duty", "--role", "viewer", "--expires", "90 d", "--json"])
            .await
            .ok()
            .json(),
    );
    assert_eq!(third.get("/v1/me").await.ok()["role"], "viewer");
    for old in [first, second] {
        old.get("/v1/me").await.expect(401);
    }
}
