use hailer_tests::*;

use super::*;

#[tokio::test]
async fn an_account_that_requires_max_bytes_works_by_a_setting() {
    let mut server = Server::prepare(Kind::Nats);
    server.configure(
        "accounts { city { jetstream { max_file: 100MB, max_bytes_required: true }, users: [{user: city}] } }\n\
         no_auth_user: city",
    );
    server.up().await;
    let (channel, database) = (Channel::on(server.url()), Database::create().await);
    let without =
        Hailer::prepare(database.url(), &channel.section("city")).checked("brokers.city").await;
    assert!(
        without["ok"] == false && without["detail"].to_string().contains("set `max_bytes`"),
        "{without}"
    );

    let hailer =
        Hailer::start(&database, &(channel.section("city") + "max_bytes = 10_000_000")).await;
    let consumer = channel.consume().await;
    database.add_town([1, 1, 1]).await;
    hailer.raise(&alert_at_centre("flood")).await;
    hailer.sent("flood").await;
    consumer.told("hailer.alert", "flood", 3).await;
}

#[tokio::test]
async fn a_message_over_the_servers_or_the_streams_limit_is_too_large() {
    let channel = Channel::new(Kind::Nats);
    let client = async_nats::connect(&channel.url).await.unwrap();
    let stream = async_nats::jetstream::stream::Config {
        name: format!("{}-hailer", channel.prefix),
        subjects: vec![format!("{}.alerts.high.*", channel.prefix)],
        max_message_size: 2000,
        ..Default::default()
    };
    async_nats::jetstream::new(client).create_stream(stream).await.unwrap();
    let to = &channel.alerts()[0];
    let mut link = channel.broker().connect(std::slice::from_ref(to)).await.unwrap();
    for bytes in [3_000, 2_000_000] {
        only_the_large_one_is_too_large(&mut link, to, bytes).await;
    }
}

#[tokio::test]
async fn one_server_is_warned_of() {
    one_server_is_warned_of_unless_it_is_asked_for(Kind::Nats).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn read_ahead_is_bounded() {
    a_listener_reads_only_a_few_megabytes_ahead(Kind::Nats).await;
}

#[tokio::test]
async fn a_message_larger_than_the_read_ahead_arrives() {
    let mut server = Server::prepare(Kind::Nats);
    server.configure("max_payload: 8MB");
    server.up().await;
    a_large_message_arrives(&Channel::on(server.url())).await;
}

#[tokio::test]
async fn a_password_in_a_file_is_rotated_without_a_restart() {
    let mut server = Server::prepare(Kind::Nats);
    let require = |server: &Server, password: &str| {
        server
            .write("extra.conf", &format!("authorization {{ user: city, password: {password} }}"));
    };
    require(&server, "first");
    server.up().await;
    let (channel, database) = (Channel::on(server.url()), Database::create().await);
    let url = server.url().replace("://", "://city:${file:password}@");
    let mut hailer =
        Hailer::prepare(database.url(), &(channel.section_by_way_of("city", &url) + INLET));
    hailer.write("password", "first");
    hailer.up().await;
    database.add_town([1, 0, 0]).await;

    // The file changes first, and the server only at its second restart.
    hailer.write("password", "second");
    for password in ["first", "second"] {
        server.stop().await;
        hailer.get_until("/v1/inlets", |list| list["inlets"][0]["up"] == false).await;
        require(&server, password);
        server.up().await;
        hailer.raise(&alert_at_centre(password)).await;
        assert_eq!(hailer.sent(password).await["brokers"]["city"]["high"]["confirmed"], 1);
        hailer.get_until("/v1/inlets", |list| list["inlets"][0]["up"] == true).await;
        assert_eq!(hailer.log().contains("in its file has changed"), password == "second");
    }
}
