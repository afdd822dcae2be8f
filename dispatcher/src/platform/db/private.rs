//! A Postgres of Hailer's own, run from the machine's binaries, for use without any set-up.

use std::fs::{self, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use nix::unistd::{User, geteuid};
use sqlx::{Connection, PgConnection};
use tokio::process::{Child, Command};

use super::fault::Fault;
use crate::platform::access::secret;

/// The folder arrives as standard output and is kept as descriptor 8, which holds its lock for as
/// long as the server lives. Standard input, kept as 9, closes when Hailer ends, however it ends,
/// and that stops the server. The cluster is made under another name, so it is whole or absent.
const LAUNCH: &str = r#"
exec 8<&1 9<&0 1>&2 </dev/null
set -e
bin=$1 folder=$2 port=$3
if [ ! -d "$folder/data" ]; then
    rm -rf "$folder/new"
    "$bin/initdb" -D "$folder/new" -U hailer -E UTF8 --locale=C -A scram-sha-256 \
        --pwfile="$folder/password"
    mv "$folder/new" "$folder/data"
fi
(read -r _ <&9 || kill -INT $$) 8<&- &
exec "$bin/postgres" -D "$folder/data" -h 127.0.0.1 -p "$port" -k '' 9<&- \
    -c shared_buffers=256MB -c max_wal_size=4GB -c jit=off
"#;

/// A running Postgres server that listens on loopback and asks for a password. It stops when this
/// is dropped, or when the process ends.
#[derive(Debug)]
pub struct PrivatePostgres {
    server: Child,
    url: String,
}

impl PrivatePostgres {
    /// Starts the server whose data is under `data_dir`, making it first if there is none.
    pub async fn start(data_dir: &Path) -> anyhow::Result<Self> {
        let bin = find_binaries()?;
        let folder = std::path::absolute(data_dir.join("postgres"))?;
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let handle = lock(&folder).await?;
        let password_file = folder.join("password");
        let password = secret::read_or_create(&password_file)?;
        let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let log_path = data_dir.join("postgres.log");

        let mut command = Command::new("/bin/sh");
        let mut seen_as = folder.clone();
        if geteuid().is_root() {
            // Postgres refuses to run as root.
            let (uid, gid) = owner(&folder)?;
            chown(&folder, Some(uid), Some(gid))?;
            chown(&password_file, Some(uid), Some(gid))?;
            command.uid(uid).gid(gid);
            if Path::new("/proc/self/fd").exists() {
                // That account may be unable to pass through the folders above, as with /root.
                seen_as = "/proc/self/fd/8".into();
            }
        }
        command
            .args(["-c", LAUNCH, "postgres"])
            .args([bin, seen_as])
            .arg(port.to_string())
            .env_clear()
            .envs(["PATH", "LD_LIBRARY_PATH"].map(|name| (name, env_or_empty(name))))
            .current_dir("/")
            // Its own group, so that Ctrl-C lets Hailer record its progress first.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(handle)
            .stderr(File::create(&log_path)?);
        let server = command.spawn().context("cannot start Postgres")?;
        let url = format!("postgres://hailer:{password}@127.0.0.1:{port}/postgres");
        let mut started = Self { server, url };
        started.wait_until_ready().await.with_context(|| {
            let log = fs::read_to_string(&log_path).unwrap_or_default();
            format!("the private Postgres did not start. It said:\n{}\n", log.trim())
        })?;
        Ok(started)
    }

    /// Where the server is, with the password of an account that may do everything.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Stops the server, and waits until it has.
    pub async fn stop(mut self) {
        // Waiting closes its standard input first.
        if let Err(error) = self.server.wait().await {
            tracing::warn!("cannot tell whether the private Postgres has stopped: {error}");
        }
    }

    async fn wait_until_ready(&mut self) -> anyhow::Result<()> {
        let deadline = Instant::now() + Duration::from_secs(300);
        loop {
            if let Some(status) = self.server.try_wait()? {
                bail!("it ended ({status})");
            }
            match PgConnection::connect(&self.url).await {
                Ok(connection) => return Ok(connection.close().await?),
                Err(error) => {
                    let cause = error.to_string();
                    ensure!(Fault::from(error).is_transient() && Instant::now() < deadline, cause);
                }
            }
            tokio::time::sleep(Duration::from_millis(40)).await;
        }
    }
}

fn env_or_empty(name: &str) -> std::ffi::OsString {
    std::env::var_os(name).unwrap_or_default()
}

/// Locks the folder for this process, waiting briefly for an earlier server to stop.
async fn lock(folder: &Path) -> anyhow::Result<File> {
    let handle = File::open(folder)?;
    let deadline = Instant::now() + Duration::from_secs(10);
    while handle.try_lock().is_err() {
        ensure!(
            Instant::now() < deadline,
            "another Hailer is using {}. Stop it, or give this one its own --data-dir",
            folder.display()
        );
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(handle)
}

/// The user and group that run the server when Hailer runs as root.
fn owner(folder: &Path) -> anyhow::Result<(u32, u32)> {
    let existing = fs::metadata(folder)?;
    if existing.uid() != 0 {
        return Ok((existing.uid(), existing.gid()));
    }
    let user = ["postgres", "nobody"]
        .into_iter()
        .find_map(|name| User::from_name(name).ok().flatten())
        .context("Postgres will not run as root, and there is no user `postgres` or `nobody`")?;
    Ok((user.uid.as_raw(), user.gid.as_raw()))
}

/// The folder that holds `initdb` and `postgres`: one on the `PATH`, else the newest installed.
pub(super) fn find_binaries() -> anyhow::Result<PathBuf> {
    let mut installed: Vec<(u32, PathBuf)> = Vec::new();
    for parent in ["/usr/lib/postgresql", "/usr", "/opt/homebrew/opt", "/usr/local/opt"] {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let version = name.trim_start_matches("postgresql@").trim_start_matches("pgsql-");
            installed.extend(version.parse().map(|version| (version, entry.path().join("bin"))));
        }
    }
    installed.sort();
    std::env::split_paths(&env_or_empty("PATH"))
        .chain(installed.into_iter().rev().map(|(_, bin)| bin))
        .find(|bin| bin.join("initdb").is_file() && bin.join("postgres").is_file())
        .context(
            "no database is configured, and there are no Postgres server programs to start one \
             with. Install Postgres 14 or later (`apt-get install postgresql`, `brew install \
             postgresql@17`), or set DATABASE_URL",
        )
}
