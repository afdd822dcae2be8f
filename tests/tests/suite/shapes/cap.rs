//! CAP on a broker.

use hailer_tests::*;
use serde_json::json;
use tokio::process::Command;

use super::xpath;

#[tokio::test]
async fn each_person_s_messages_are_valid_and_refer_to_one_another() {
    let config = "include_contact = ['sms']\nmessage.format = 'cap'\n[cap]\nsender = 'alerts@county.example'";
    let Site { hailer, channel, database } = &Site::with(Channel::new(Kind::Mqtt), config).await;
    database
        .add_homes(
            [("ann b", 0.0), ("cal", 2.0)].map(|(id, miles)| (id.into(), north_of_centre(miles))),
        )
        .await;
    let consumer = channel.consume().await;
    let fire = |radius: &str| {
        let (lat, lon) = CENTRE;
        json!({"id": "fire", "hazard": "fire", "name": "Zone 4", "headline": "Leave", "reach": "0 m",
               "attributes": {"response": "Evacuate"}, "area": {"lat": lat, "lon": lon, "radius": radius}})
    };
    hailer.raise(&fire("5 km")).await;
    consumer.messages(2).await;
    hailer.put("/v1/alerts/fire", &fire("1 km")).await.expect(202);
    consumer.messages(4).await;
    hailer.post("/v1/alerts/fire/cancel", &json!({"reason": "all-clear"})).await.expect(202);

    let mut seen = Vec::new();
    for heard in consumer.messages(6).await {
        let file = hailer.write("whole.xml", &*heard.body);
        run(Command::new("xmllint")
            .args(["--noout", "--schema"])
            .args([data("CAP-v1.2.xsd"), file]))
        .await
        .ok();
        let fields = "concat(//addresses, '|', //identifier, '|', //msgType, '|', //responseType, '|', //circle)";
        let references = xpath(hailer, &heard.body, "//references").await;
        let references =
            Vec::from_iter(references.split(' ').filter_map(|it| it.split(',').nth(1)));
        seen.push(format!("{}|{}", xpath(hailer, &heard.body, fields).await, references.join(" ")));
        let whose =
            xpath(hailer, &heard.body, "concat(//sender, ' ', //scope, ' ', //incidents)").await;
        assert_eq!(whose, "alerts@county.example Private fire");
    }
    seen.sort();
    let at = format!("{},{}", CENTRE.0, CENTRE.1);
    assert_eq!(
        seen,
        [
            format!("ann%20b|fire/ann%20b|Alert|Evacuate|{at} 5|"),
            format!("ann%20b|fire@2/ann%20b|Update|Evacuate|{at} 1|fire/ann%20b"),
            "ann%20b|fire@3/ann%20b|Cancel|AllClear||fire/ann%20b fire@2/ann%20b".into(),
            format!("cal|fire/cal|Alert|Evacuate|{at} 5|"),
            // It has ended for them, but nobody has said that they are safe.
            "cal|fire@2/cal|Cancel|None||fire/cal".into(),
            "cal|fire@3/cal|Cancel|None||fire/cal fire@2/cal".into(),
        ]
    );
}
