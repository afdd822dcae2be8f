//! An OSRM server of one test's own.

use nix::sys::signal::Signal;
use serde_json::Value;
use tokio::process::{Child, Command};

use crate::process::signal;
use crate::{Api, Reply, data, free_port, root, until};

pub struct Router {
    pub url: String,
    child: Child,
    client: Api,
}

impl Router {
    /// On `baltimore` or `harrisburg`. It waits until the server answers.
    pub async fn start(map: &str) -> Self {
        let (port, map) = (free_port(), data(&format!("roads/{map}.osm.pbf")));
        let mut command = Command::new(root().join("scripts/roads"));
        command.arg("serve").arg(map).arg(port.to_string()).kill_on_drop(true);
        let (url, child) = (format!("http://127.0.0.1:{port}"), command.spawn().unwrap());
        until("OSRM to listen", async || {
            tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok()
        })
        .await;
        Self { client: Api::new(&url, ""), url, child }
    }

    /// Asks it directly.
    pub async fn get(&self, path: &str) -> Value {
        // It closes a connection that is kept without a word.
        let request = self.client.request(reqwest::Method::GET, &format!("/{path}"));
        Reply::to(request.header("connection", "close")).await.json()
    }

    /// Stops it dead, with its port open.
    pub fn freeze(&self) {
        signal(self.child.id().unwrap().cast_signed(), Signal::SIGSTOP);
    }

    pub fn thaw(&self) {
        signal(self.child.id().unwrap().cast_signed(), Signal::SIGCONT);
    }
}
