//! Servers that this run starts for itself, which are the only ones that it can kill.
//!
//! They live in a folder that is made here, and the configuration that leads to them is written
//! here. No flag, file or variable can name a process, a folder or an address to be killed.

use std::fmt::Write;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::lab::Servers;

const BROKERS: [&str; 5] = ["rabbitmq", "kafka", "nats", "mqtt", "activemq"];

pub struct OwnServers {
    /// `scripts/services`.
    script: PathBuf,
    state: TempDir,
    /// Holds the configuration, which has Postgres's password.
    private: TempDir,
    /// Takes the servers down when its input closes, which also happens if this program is killed.
    remover: Child,
}

impl OwnServers {
    /// Starts Postgres and the `chosen` brokers, or all five.
    pub async fn start(script: &Path, chosen: &[String]) -> Result<Self> {
        for name in chosen {
            let all = BROKERS.join(", ");
            ensure!(BROKERS.contains(&name.as_str()), "--brokers: `{name}` is not one of {all}");
        }
        let mut names = BROKERS.to_vec();
        names.retain(|name| chosen.is_empty() || chosen.iter().any(|it| it == name));
        names.push("postgres");
        let script = fs::canonicalize(script)
            .with_context(|| format!("--services: cannot find {}", script.display()))?;
        // Not under TMPDIR, which the user that Postgres runs as may be unable to enter.
        let state = tempfile::Builder::new().prefix("hailer-servers.").tempdir_in("/tmp")?;
        let private =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
        let remover = std::process::Command::new("sh")
            .args(["-c", r#"read -r _; rm -rf "$1"; exec "$0" down"#])
            .args([&script, private.path()])
            .env("HAILER_SERVICES_DIR", state.path())
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let servers = Self { script, state, private, remover };

        eprintln!("starting {}", names.join(", "));
        let mut config = String::new();
        for line in servers.run("up", &names).await?.lines() {
            match line
                .split_once("_URL=")
                .context("the script printed something other than a URL")?
            {
                ("POSTGRES", url) => writeln!(config, "[database]\nurl = '{url}'")?,
                (name, url) => {
                    writeln!(config, "[brokers.{}]\nurl = '{url}'", name.to_lowercase())?
                }
            }
        }
        fs::write(servers.config(), config)?;
        Ok(servers)
    }

    fn config(&self) -> PathBuf {
        self.private.path().join("hailer.toml")
    }

    /// What a lab needs to work on them.
    pub fn servers(&self) -> Servers {
        Servers::of(self.config())
    }

    /// `kill -9`, and waits until it is gone.
    pub async fn kill(&self, broker: &str) -> Result<()> {
        self.run("kill", &[broker]).await.map(drop)
    }

    /// Starts it on the same port and data, and waits until it serves.
    pub async fn restart(&self, broker: &str) -> Result<()> {
        self.run("up", &[broker]).await.map(drop)
    }

    async fn run(&self, command: &str, names: &[&str]) -> Result<String> {
        let mut script = tokio::process::Command::new(&self.script);
        script.arg(command).args(names).env("HAILER_SERVICES_DIR", self.state.path());
        // It says on standard error what it installs, and why a server does not start.
        let running = script.stdout(Stdio::piped()).kill_on_drop(true).spawn();
        let running = running.with_context(|| format!("cannot run {}", self.script.display()))?;
        let output = running.wait_with_output().await?;
        ensure!(output.status.success(), "`scripts/services {command} {}` failed", names.join(" "));
        Ok(String::from_utf8(output.stdout)?)
    }
}

impl Drop for OwnServers {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.remover.wait();
    }
}
