//! The built `hailer serve`, as a process.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, ExitStatus, Stdio};

use nix::sys::signal::Signal;
use reqwest::Method;
use tempfile::TempDir;
use tokio::process::Command;
use toml::{Table, Value};

use crate::process::{signal, tail};
use crate::{Api, Database, Ran, eventually, free_port, program, run, until};

/// The token that every dispatcher under test is started with.
pub const ADMIN_TOKEN: &str = "admin-token-for-the-tests-0123456789";

/// A dispatcher. It dereferences to its [`Api`], as the admin. Its log is shown if the test fails.
pub struct Hailer {
    api: Api,
    folder: TempDir,
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
    process: Option<Child>,
}

impl Hailer {
    /// Starts one and waits until it is ready. `config` is TOML, to which `database.url` and
    /// `http.listen` are added.
    pub async fn start(database: &Database, config: &str) -> Self {
        let mut hailer = Self::prepare(database.url(), config);
        hailer.up().await;
        hailer
    }

    /// Writes its configuration, but does not start it.
    pub fn prepare(database_url: &str, config: &str) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let mut config: Table = config.parse().expect("the configuration is TOML");
        for (table, key, value) in [("database", "url", database_url), ("http", "listen", &address)]
        {
            let table = config.entry(table).or_insert(Value::Table(Table::new()));
            table.as_table_mut().expect("a table").insert(key.into(), value.into());
        }
        let api = Api::new(&format!("http://{address}"), ADMIN_TOKEN);
        let folder = TempDir::with_prefix("hailer-test-").unwrap();
        let arguments = ["serve", "--config", "hailer.toml"].map(String::from).into();
        let hailer = Self { api, folder, arguments, environment: Vec::new(), process: None };
        hailer.write("hailer.toml", config.to_string());
        hailer
    }

    /// Sets an environment variable, for the service and the command line.
    #[must_use]
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Starts it with these arguments in place of `serve --config hailer.toml`.
    #[must_use]
    pub fn serving_by(mut self, arguments: &[String]) -> Self {
        self.arguments = arguments.into();
        self
    }

    /// Puts a file in its working directory, which also holds `hailer.toml`.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }

    /// Rewrites `hailer.toml`.
    pub fn edit_config(&self, edit: impl FnOnce(String) -> String) {
        let text = fs::read_to_string(self.folder.path().join("hailer.toml")).unwrap();
        self.write("hailer.toml", edit(text));
    }

    /// Sends SIGHUP.
    pub fn hang_up(&self) {
        self.signal(Signal::SIGHUP);
    }

    /// Starts it, on the same port as before, without waiting.
    pub fn spawn(&mut self) {
        self.spawn_as(self.command(&[]));
    }

    fn spawn_as(&mut self, mut command: Command) {
        assert!(self.process.is_none(), "it is running already");
        let log = File::options().create(true).append(true).open(self.log_path()).unwrap();
        command.args(&self.arguments).env("HAILER_ADMIN_TOKEN", ADMIN_TOKEN);
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        self.process = Some(command.into_std().spawn().expect("hailer starts"));
    }

    /// Starts it, on the same port as before, and waits until it is ready.
    pub async fn up(&mut self) {
        self.spawn();
        self.until_ready().await;
    }

    /// As [`up`](Self::up), with a limit on open files that it cannot raise.
    pub async fn up_with_open_files(&mut self, limit: u32) {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(r#"ulimit -n {limit}; exec "$0" "$@""#)]).arg(program("hailer"));
        self.spawn_as(self.in_its_folder(shell));
        self.until_ready().await;
    }

    async fn until_ready(&mut self) {
        until("/readyz", async || {
            let ended = self.child().try_wait().unwrap();
            assert!(ended.is_none(), "hailer ended at its start: {ended:?}");
            let answer = self.api.request(Method::GET, "/readyz").send().await;
            answer.is_ok_and(|answer| answer.status().is_success())
        })
        .await;
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// Sends SIGTERM and waits for it to end.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.signal_to_end();
        self.ended().await
    }

    /// Sends SIGTERM.
    pub fn signal_to_end(&self) {
        self.signal(Signal::SIGTERM);
    }

    /// Waits for it to end.
    pub async fn ended(&mut self) -> ExitStatus {
        let ended = async || self.child().try_wait().unwrap().ok_or("it is still running");
        let status = eventually("hailer to end", ended).await;
        self.process = None;
        status
    }

    /// Stops it dead, with its connections open.
    pub fn pause(&self) {
        self.signal(Signal::SIGSTOP);
    }

    /// Lets it run on.
    pub fn resume(&self) {
        self.signal(Signal::SIGCONT);
    }

    pub fn pid(&self) -> u32 {
        self.process.as_ref().expect("it is running").id()
    }

    /// All that it has written, over all its starts.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log_path()).unwrap_or_default()).into_owned()
    }

    /// `hailer ARGUMENTS`, aimed at this dispatcher as the admin, with a home folder of its own.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(program("hailer"));
        command.args(arguments);
        self.in_its_folder(command)
    }

    fn in_its_folder(&self, mut command: Command) -> Command {
        command.current_dir(&self.folder).kill_on_drop(true);
        for name in ["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"] {
            command.env(name, self.folder.path());
        }
        command.env("HAILER_URL", self.api.url()).env("HAILER_TOKEN", ADMIN_TOKEN);
        command.env_remove("DATABASE_URL").envs(self.environment.iter().cloned());
        command
    }

    /// Runs [`command`](Self::command) to its end.
    pub async fn cli(&self, arguments: &[&str]) -> Ran {
        run(&mut self.command(arguments)).await
    }

    /// What `hailer check` says of `name`, such as `brokers.city`.
    pub async fn checked(&self, name: &str) -> serde_json::Value {
        let report = self.cli(&["check", "--config", "hailer.toml", "--json"]).await.json();
        let found = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
        found.unwrap_or_else(|| panic!("{name} was not checked: {report}")).clone()
    }

    fn signal(&self, how: Signal) {
        signal(self.pid() as i32, how);
    }

    fn child(&mut self) -> &mut Child {
        self.process.as_mut().expect("it is running")
    }

    fn log_path(&self) -> PathBuf {
        self.folder.path().join("hailer.log")
    }
}

impl Deref for Hailer {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Hailer {
    fn drop(&mut self) {
        self.kill();
        let log = self.log();
        if std::thread::panicking() {
            eprintln!("--- the log of hailer at {} ---\n{}", self.api.url(), tail(&log));
        } else {
            // A task that panics leaves the process standing, so nothing else would show it.
            assert!(!log.contains("panicked at"), "hailer panicked:\n{log}");
        }
    }
}
