//! PgBouncer, in front of a Postgres.

use std::fs::{self, File};
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Command};

use tempfile::TempDir;
use url::Url;

use crate::process::tail;
use crate::standby::on_port;
use crate::{free_port, until};

/// A PgBouncer of one test's own.
pub struct PgBouncer {
    process: Child,
    folder: TempDir,
    url: String,
}

impl PgBouncer {
    /// Starts one for the database at `url`, with its stock settings but for `settings`.
    pub async fn start(url: &str, settings: &str) -> Self {
        let (target, port) = (Url::parse(url).expect("a Postgres URL"), free_port());
        // Not under TMPDIR, which the user that it runs as may be unable to enter.
        let folder = tempfile::Builder::new().prefix("hailer-test-").tempdir_in("/tmp").unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o711)).unwrap();
        let account = format!("{:?} {:?}\n", target.username(), target.password().unwrap());
        fs::write(folder.path().join("users"), account).unwrap();
        let config = format!(
            "[databases]\n{} = host=127.0.0.1 port={}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = md5\nauth_file = users\n{settings}\n",
            target.path().trim_start_matches('/'),
            target.port().expect("a port"),
        );
        fs::write(folder.path().join("pgbouncer.ini"), config).unwrap();

        let mut command = Command::new("pgbouncer");
        command.env("PATH", std::env::var("PATH").unwrap_or_default() + ":/usr/sbin");
        if fs::metadata(&folder).unwrap().uid() == 0 {
            command.args(["--user", "nobody"]); // It refuses to run as root.
        }
        command.arg("pgbouncer.ini").current_dir(&folder);
        command.stderr(File::create(folder.path().join("log")).unwrap());
        let process = command.spawn().expect("pgbouncer is installed");
        let mut started = Self { process, folder, url: on_port(url, port) };
        until("PgBouncer", async || {
            assert!(started.process.try_wait().unwrap().is_none(), "PgBouncer ended at its start");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        })
        .await;
        started
    }

    /// The database's URL by way of PgBouncer.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
            eprintln!("--- the log of PgBouncer ---\n{}", tail(&log));
        }
    }
}
