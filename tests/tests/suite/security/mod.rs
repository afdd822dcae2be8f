//! Servers that belong to another team: TLS, passwords and narrow permissions.

mod adapter;
mod dispatcher;
mod hosted;
mod nats;

use hailer_tests::*;

/// One test for each broker, because the slower ones take seconds to start.
async fn a_locked_down_broker(kind: Kind) {
    let locked = Locked::start(kind, Tls::Mutual).await;
    adapter::the_right_credentials_get_through(&locked).await;
    adapter::each_wrong_one_is_named(&locked).await;
    adapter::a_publisher_needs_no_other_right(&locked).await;
    dispatcher::each_fault_is_named_and_leaves_the_recipients_pending(&locked).await;
    if kind == Kind::Kafka {
        dispatcher::a_failed_check_ends_without_a_crash(&locked).await;
        crate::how_to::county(&locked).await;
    }
}
on_every_broker!(a_locked_down_broker);
