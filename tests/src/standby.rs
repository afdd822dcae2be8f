//! A streaming standby of a private Postgres.

use std::fs;

use sqlx::{Connection, PgConnection};
use tokio::process::Command;
use url::Url;

use crate::database::{execute, holds};
use crate::{Kind, Server, run, until};

/// A synchronous standby: no commit on its primary returns until it has arrived here.
pub struct Standby {
    pub server: Server,
    url: String,
}

impl Standby {
    /// Copies `primary`, and waits until its commits wait for the copy.
    pub async fn of(primary: &Server) -> Self {
        let server = Server::prepare(Kind::Postgres);
        fs::copy(primary.folder().join("password"), server.folder().join("password")).unwrap();
        let mut copy = Command::new("pg_basebackup");
        copy.args(["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]);
        copy.args(["--dbname", primary.url(), "--pgdata"]).arg(server.folder().join("data"));
        run(&mut copy).await.ok();
        let url = on_port(primary.url(), server.port());
        let mut standby = Self { server, url };
        standby.up().await;
        for sql in ["ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()"] {
            execute(primary.url(), sql.into()).await.expect(sql);
        }
        let is_synchronous = "EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')";
        until("a synchronous standby", async || holds(primary.url(), is_synchronous).await).await;
        standby
    }

    /// Starts it, and waits until it answers queries.
    pub async fn up(&mut self) {
        let answers = until("the standby", async || PgConnection::connect(&self.url).await.is_ok());
        // `Server::up` waits for a server that takes writes.
        tokio::select! {
            () = self.server.up() => panic!("the standby has started as a primary"),
            () = answers => {}
        }
    }

    /// Makes it a primary, and waits until it is one.
    pub async fn promote(&self) {
        assert!(holds(&self.url, "pg_promote()").await, "the standby was not promoted");
    }

    /// The same database as `url` on the primary, but here.
    pub fn url_for(&self, url: &str) -> String {
        on_port(url, self.server.port())
    }
}

pub(crate) fn on_port(url: &str, port: u16) -> String {
    let mut url = Url::parse(url).expect("a Postgres URL");
    url.set_port(Some(port)).expect("a URL with a host");
    url.into()
}
