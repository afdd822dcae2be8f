//! The checks, each of which is given to [`run`](super::run).

use std::collections::BTreeSet;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};

use super::{Fixture, confirm, destination, message, next, send, within};
use crate::{
    Broker, CONTENT_TYPE, Delivery, Destination, ErrorKind, Fanout, Link, Listener, Outcome,
    Subscription,
};

const AWKWARD_IDS: [&str; 12] =
    ["a", "a.b", "a%2Eb", "x/#", "*", ">", "#", "+", "Zoë", "o'k, \"?\" $", "{id}", "A"];

/// The ticket of the [`message`] that was delivered.
fn ticket(delivery: &Delivery) -> u64 {
    let ticket = str::from_utf8(&delivery.body).ok().and_then(|body| body.trim().parse().ok());
    ticket.expect("a body arrives as it was sent")
}

async fn connect(broker: &dyn Broker, to: &[Arc<Destination>]) -> Link {
    within("a link", broker.connect(to)).await.expect("the adapter connects")
}

async fn listen(broker: &dyn Broker, subscription: Subscription) -> Listener {
    within("a listener", broker.listen(&subscription)).await.expect("the adapter listens")
}

async fn remove(broker: &dyn Broker, to: &Arc<Destination>) {
    within("a removal", broker.remove(slice::from_ref(to))).await.expect("the adapter removes");
}

async fn acknowledge(delivery: Delivery) {
    within("an acknowledgement", delivery.ack()).await.expect("the adapter acknowledges");
}

fn only(to: &Arc<Destination>) -> Subscription {
    Subscription::new(vec![to.clone()])
}

/// A message arrives with its body, its recipient unless it is a batch, and its content type if the
/// broker has those. Two residents' addresses differ exactly if `addresses_singly` is set. Addresses have
/// the `separator` that the adapter claims, by which Hailer keeps drills from live addresses.
pub async fn each_fanout_arrives_with_its_recipient_and_content_type(fixture: &Fixture<'_>) {
    let (broker, all) = (&*fixture.broker, fixture.all());
    let can = broker.capabilities();
    let mut link = connect(broker, &all).await;
    let mut listener = listen(broker, Subscription::new(all.clone())).await;
    for to in &all {
        let mut addresses = BTreeSet::new();
        for (number, id) in (0..).zip(["Zoë", "Ana"]) {
            confirm(&mut link, vec![message(number, to, id)]).await;
            let delivery = next(&mut listener).await;
            assert_eq!(ticket(&delivery), number, "the body");
            let recipient = (to.fanout != Fanout::Batch).then_some(id);
            assert_eq!(delivery.recipient.as_deref(), recipient, "the recipient");
            let content_type = can.content_type.then_some(CONTENT_TYPE);
            assert_eq!(
                delivery.content_type.as_deref(),
                content_type,
                "`content_type` matches the broker"
            );
            let name = to.name(can.separator);
            assert!(
                delivery.address.contains(&name),
                "`separator` matches the broker: `{name}` arrived at `{}`",
                delivery.address
            );
            addresses.insert(delivery.address);
        }
        if to.fanout == Fanout::Each {
            assert_eq!(
                addresses.len() > 1,
                can.addresses_singly,
                "`addresses_singly` matches the broker"
            );
        }
    }
}

/// With `headers`, a message's own headers and content type arrive as they were sent, line breaks
/// included exactly if `any_text_in_headers` is set. One that cannot be carried is refused, and the
/// link goes on to send the next.
pub async fn headers_arrive_unchanged_or_the_message_is_refused(fixture: &Fixture<'_>) {
    let (broker, to) = (&*fixture.broker, &fixture.each);
    let can = broker.capabilities();
    if !can.headers {
        return;
    }
    let mut link = connect(broker, slice::from_ref(to)).await;
    let mut listener = listen(broker, only(to)).await;
    let headers = [
        ("x-note", "Zoë says:\r\nreceipt: 1\n\n\\n", can.any_text_in_headers),
        ("x-note", "a\0b", false),
        ("x note\n", "a", false),
        ("X_Note.2", "ë: \"b\", {c} \\ %20", true),
    ];
    for (number, (name, value, is_carried)) in (0..).zip(headers) {
        let mut message = message(number, to, "r");
        message.headers = vec![(name.into(), value.into()), ("last".into(), "1".into())];
        message.content_type = Some("text/plain; charset=utf-8".into());
        let outcome = send(&mut link, vec![message]).await.remove(0);
        assert_eq!(matches!(outcome, Outcome::Refused(_)), !is_carried, "{value:?}: {outcome:?}");
        if is_carried {
            let delivery = next(&mut listener).await;
            assert_eq!((delivery.header(name), delivery.header("last")), (Some(value), Some("1")));
            let content_type = can.content_type.then_some("text/plain; charset=utf-8");
            assert_eq!(delivery.content_type.as_deref(), content_type, "its own content type");
        }
    }
}

/// Ids that hold separators, wildcards, quotes or escapes each reach their own listener only.
pub async fn awkward_ids_reach_their_own_address_and_no_other(fixture: &Fixture<'_>) {
    let broker = &*fixture.broker;
    let both = vec![fixture.each.clone(), fixture.direct.clone()];
    let mut link = connect(broker, &both).await;
    let mut listeners = Vec::new();
    for id in AWKWARD_IDS {
        listeners.push(listen(broker, Subscription::new(both.clone()).recipient(id)).await);
    }
    // A message that went astray in one round would arrive in place of the right one in the next.
    for to in both.iter().chain(&both) {
        let messages = (0..).zip(AWKWARD_IDS).map(|(number, id)| message(number, to, id));
        confirm(&mut link, messages.collect()).await;
        for (number, listener) in listeners.iter_mut().enumerate() {
            let delivery = next(listener).await;
            assert_eq!(
                (ticket(&delivery), delivery.recipient.as_deref()),
                (number as u64, Some(AWKWARD_IDS[number])),
                "a listener gets only its own recipient's messages"
            );
        }
    }
}

/// A [`burst`] of 3,000 messages.
pub async fn many_in_flight_arrive_whole_and_in_order(fixture: &Fixture<'_>) {
    burst(fixture, 3000).await;
}

/// `count` messages for one recipient are sent at once, to a listener that reads only afterwards.
/// Some have 65,000 bytes, which is more than clients buffer by default. All arrive, in order.
pub async fn burst(fixture: &Fixture<'_>, count: u64) {
    let (broker, to) = (&*fixture.broker, &fixture.each);
    let mut link = connect(broker, slice::from_ref(to)).await;
    let mut listener = listen(broker, only(to)).await;
    let padded = |number| {
        let mut message = message(number, to, "same");
        message.body = format!("{number:<0$}", if number % 500 == 0 { 65_000 } else { 600 }).into();
        message
    };
    confirm(&mut link, (0..count).map(padded).collect()).await;
    for number in 0..count {
        let delivery = next(&mut listener).await;
        assert_eq!(ticket(&delivery), number, "complete and in order");
        assert_eq!(delivery.body, padded(number).body, "complete and in order");
    }
}

/// With `reports_unrouted`, exactly the messages that nobody listens for are unrouted. Without it,
/// all are confirmed.
pub async fn unrouted_is_reported_for_the_right_messages(fixture: &Fixture<'_>) {
    let (broker, to) = (&*fixture.broker, &fixture.each);
    let mut link = connect(broker, slice::from_ref(to)).await;
    let listener = listen(broker, only(to).recipient("home").durable(&fixture.prefix)).await;
    let is_away = |number: u64| number % 3 == 1 || number % 7 == 2;
    let messages =
        (0..900).map(|number| message(number, to, if is_away(number) { "away" } else { "home" }));
    for (number, outcome) in (0..).zip(send(&mut link, messages.collect()).await) {
        let unrouted = is_away(number) && broker.capabilities().reports_unrouted;
        let expected = if unrouted { Outcome::Unrouted } else { Outcome::Confirmed };
        assert_eq!(outcome, expected, "`reports_unrouted` matches the broker: message {number}");
    }
    drop(listener);
    remove(broker, to).await;
}

/// A durable listener that returns gets what it had not acknowledged and what was sent while it was
/// away, but not what it had acknowledged.
pub async fn a_durable_listener_gets_again_what_it_did_not_acknowledge(fixture: &Fixture<'_>) {
    let (broker, to) = (&*fixture.broker, &fixture.each);
    let durable = || only(to).durable(&fixture.prefix);
    let mut link = connect(broker, slice::from_ref(to)).await;
    let mut listener = listen(broker, durable()).await;
    confirm(&mut link, vec![message(1, to, "r")]).await;
    acknowledge(next(&mut listener).await).await;
    confirm(&mut link, vec![message(2, to, "r")]).await;
    assert_eq!(ticket(&next(&mut listener).await), 2);
    drop(listener);

    confirm(&mut link, vec![message(3, to, "r")]).await;
    let mut listener = listen(broker, durable()).await;
    let mut received = BTreeSet::new();
    while received.len() < 2 {
        let delivery = next(&mut listener).await;
        received.insert(ticket(&delivery));
        acknowledge(delivery).await;
    }
    assert_eq!(received, BTreeSet::from([2, 3]), "only unacknowledged messages come again");
    drop(listener);
    remove(broker, to).await;
}

/// With `expiry` an expired message is dropped, and exactly with `removes_repeats` so is a repeat.
/// A message that expires only in many years is kept.
pub async fn expired_and_repeated_messages_are_dropped_where_promised(fixture: &Fixture<'_>) {
    let (broker, to) = (&*fixture.broker, &fixture.each);
    let can = broker.capabilities();
    let durable = || only(to).durable(&fixture.prefix);
    let mut link = connect(broker, slice::from_ref(to)).await;
    drop(listen(broker, durable()).await);

    let expiring = |number, life| {
        let mut message = message(number, to, "r");
        message.expires = Some(Utc::now() + life);
        message
    };
    let lasting = expiring(2, TimeDelta::hours(1));
    let mut messages = vec![lasting.clone(), lasting, expiring(3, TimeDelta::days(5000))];
    messages[1].ticket = 4;
    if can.expiry {
        confirm(&mut link, vec![expiring(1, TimeDelta::seconds(1))]).await;
        // This waits for the expiry itself, which MQTT counts in whole seconds.
        tokio::time::sleep(Duration::from_millis(2100)).await;
    }
    confirm(&mut link, messages).await;

    let mut listener = listen(broker, durable()).await;
    for expected in if can.removes_repeats { &[2, 3][..] } else { &[2, 2, 3] } {
        let delivery = next(&mut listener).await;
        assert_eq!(ticket(&delivery), *expected, "`expiry` and `removes_repeats` match the broker");
        acknowledge(delivery).await;
    }
    drop(listener);
    remove(broker, to).await;
}

/// An address of 70,000 bytes, or with a line break, is a settings error when connecting or
/// listening. A message to it is refused, and the link goes on to send the next.
pub async fn an_impossible_address_is_refused_and_the_link_lives(fixture: &Fixture<'_>) {
    let (broker, to) = (&*fixture.broker, &fixture.each);
    let long = destination(&fixture.prefix, &[&"x".repeat(70_000)], Fanout::Each);
    let broken = destination(&fixture.prefix, &["a\r\nb"], Fanout::Batch);
    for bad in [&long, &broken] {
        let connected = within("a refusal", broker.connect(slice::from_ref(bad))).await;
        assert_eq!(connected.expect_err("a bad address is refused").kind(), ErrorKind::Settings);
        let listening = within("a refusal", broker.listen(&only(bad))).await;
        assert_eq!(listening.expect_err("a bad address is refused").kind(), ErrorKind::Settings);
    }
    let mut link = connect(broker, slice::from_ref(to)).await;
    let _listener = listen(broker, only(to)).await;
    let messages = vec![message(1, &long, "r"), message(2, &broken, "r"), message(3, to, "r")];
    let outcomes = send(&mut link, messages).await;
    assert!(
        matches!(outcomes[..], [Outcome::Refused(_), Outcome::Refused(_), Outcome::Confirmed]),
        "only the messages to bad addresses are refused: {outcomes:?}"
    );
}

/// An operator may give every tier the same name, in the broker's own syntax. Each message to it
/// still arrives once.
pub async fn tiers_may_share_one_name(fixture: &Fixture<'_>) {
    let broker = &*fixture.broker;
    let name = fixture.each.name(broker.capabilities().separator);
    let to = Arc::new(Destination::new(vec![name], Fanout::Each));
    let thrice = vec![to.clone(); 3];
    let mut link = connect(broker, &thrice).await;
    let mut listener = listen(broker, Subscription::new(thrice)).await;
    confirm(&mut link, vec![message(1, &to, "r"), message(2, &to, "r")]).await;
    let received = [ticket(&next(&mut listener).await), ticket(&next(&mut listener).await)];
    assert_eq!(received, [1, 2], "each message arrives once");
}

/// Two listeners at one address share its messages with `listeners_compete`, and otherwise each gets
/// them all. Hailer goes by this to keep a listener from taking the messages of real consumers.
pub async fn listeners_compete_only_where_promised(fixture: &Fixture<'_>) {
    const COUNT: u64 = 40;
    let (broker, to) = (&*fixture.broker, &fixture.each);
    let mut link = connect(broker, slice::from_ref(to)).await;
    let (mut one, mut other) = (listen(broker, only(to)).await, listen(broker, only(to)).await);
    confirm(&mut link, (0..COUNT).map(|number| message(number, to, "r")).collect()).await;

    let copies = if broker.capabilities().listeners_compete { 1 } else { 2 };
    let expected: Vec<_> = (0..COUNT).flat_map(|number| vec![number; copies]).collect();
    let mut received = Vec::new();
    while received.len() < expected.len() {
        received.push(ticket(&tokio::select! {
            delivery = next(&mut one) => delivery,
            delivery = next(&mut other) => delivery,
        }));
    }
    received.sort_unstable();
    assert_eq!(received, expected, "`listeners_compete` matches the broker");
}

/// When the connection is cut, a link and a listener both fail although nothing is in flight. The
/// link goes on giving its error.
pub async fn a_lost_connection_fails_an_idle_link_and_listener(fixture: &Fixture<'_>) {
    let (broker, cut) = fixture.harness.open_with_cut(&fixture.prefix).await;
    let to = &fixture.each;
    let mut link = connect(&*broker, slice::from_ref(to)).await;
    let mut listener = listen(&*broker, only(to)).await;
    confirm(&mut link, vec![message(1, to, "r")]).await;
    next(&mut listener).await;

    cut();
    for _ in 0..2 {
        let answered = within("the link to fail", link.answers(&mut Vec::new())).await;
        let error = answered.expect_err("the link fails");
        assert_eq!(error.kind(), ErrorKind::Unreachable, "a cut is `Unreachable`: {error}");
    }
    within("the listener to fail", listener.next()).await.expect_err("the listener fails");
}
