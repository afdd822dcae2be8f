//! The command line.

mod alert;
mod check;
pub(crate) mod client;
mod demo;
mod facility;
pub(crate) mod import;
pub(crate) mod incident;
mod inlet;
mod listen;
mod logging;
mod message;
pub(crate) mod output;
mod peer;
mod reload;
mod report;
mod rule;
mod scope;
pub(crate) mod serve;
mod subscriber;
mod subscription;
mod template;
mod token;
mod unit;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use hailer_adapters::Adapters;

use client::Remote;
use logging::LogFormat;

/// Warns residents of an emergency, nearest first, through the broker that you already run
#[derive(Parser)]
#[command(name = "hailer", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Command {
    /// Do the whole job on this machine, with nothing to set up
    Demo(demo::Arguments),
    /// Run the dispatcher
    Serve(serve::Arguments),
    /// Test the configuration, the database and the brokers
    Check(check::Arguments),
    /// Make the dispatcher read its configuration file again
    Reload,
    /// Load subscribers from a file, or write them all out
    #[command(subcommand)]
    Roster(import::Roster),
    /// Find subscribers, change them, record their opt-outs and erase them
    #[command(subcommand)]
    Subscriber(subscriber::Command),
    /// Load postal codes, communities and coded areas
    #[command(subcommand)]
    Places(import::Places),
    /// Load a county's address points
    #[command(subcommand)]
    Addresses(import::Addresses),
    /// Send alerts, correct them and see how they went
    #[command(subcommand)]
    Alert(Box<alert::Command>),
    /// Keep wording with blanks for alerts, and approve it beforehand
    #[command(subcommand)]
    Template(template::Command),
    /// Send units to an incident, and follow them
    #[command(subcommand)]
    Incident(incident::Command),
    /// See units, change their duty, and answer for them
    #[command(subcommand)]
    Unit(unit::Command),
    /// Keep the hospitals that units take patients to, and whether they accept
    #[command(subcommand)]
    Facility(facility::Command),
    /// Show how long responses took
    #[command(subcommand)]
    Report(report::Command),
    /// Choose what a subscriber hears, and which places they watch
    #[command(subcommand)]
    Subscription(subscription::Command),
    /// Define scopes, such as districts and teams, and share positions within them
    #[command(subcommand)]
    Scope(scope::Command),
    /// Show or change how a subscriber's position may be used
    Privacy(subscription::PrivacyArguments),
    /// List the live alerts that are for a subscriber
    Inbox { subscriber: hailer_core::SubscriberId },
    /// Print what arrives on the broker
    Listen(listen::Arguments),
    /// Look up a message by its id
    Message { id: String },
    /// See how the inlets are doing, and what they have set aside
    #[command(subcommand)]
    Inlet(inlet::Command),
    /// See how the neighbouring agencies are doing
    #[command(subcommand)]
    Peer(peer::Command),
    /// Try rules on a file of events, and see what they have done
    #[command(subcommand)]
    Rule(rule::Command),
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Show who did what, newest first
    Audit(token::Audit),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    async fn run(self, remote: &Remote, adapters: Adapters) -> anyhow::Result<()> {
        match self {
            Self::Demo(arguments) => demo::run(arguments, remote.json, adapters).await,
            Self::Serve(arguments) => serve::run(arguments, adapters).await,
            Self::Check(arguments) => check::run(arguments, remote.json, adapters).await,
            Self::Reload => reload::run(&remote.client()?).await,
            Self::Message { id } => message::run(&remote.client()?, &id).await,
            Self::Roster(command) => command.run(&remote.client()?).await,
            Self::Subscriber(command) => command.run(&remote.client()?).await,
            Self::Addresses(command) => command.run(&remote.client()?).await,
            Self::Places(command) => command.run(&remote.client()?).await,
            Self::Alert(command) => command.run(&remote.client()?).await,
            Self::Template(command) => command.run(&remote.client()?).await,
            Self::Incident(command) => command.run(&remote.client()?).await,
            Self::Unit(command) => command.run(&remote.client()?).await,
            Self::Facility(command) => command.run(&remote.client()?).await,
            Self::Report(command) => command.run(&remote.client()?).await,
            Self::Subscription(command) => command.run(&remote.client()?).await,
            Self::Scope(command) => command.run(&remote.client()?).await,
            Self::Privacy(terms) => terms.run(&remote.client()?).await,
            Self::Inbox { subscriber } => subscription::inbox(&remote.client()?, &subscriber).await,
            Self::Listen(arguments) => listen::run(arguments, remote, adapters).await,
            Self::Inlet(command) => command.run(&remote.client()?).await,
            Self::Peer(command) => command.run(&remote.client()?).await,
            Self::Rule(command) => command.run(remote, adapters).await,
            Self::Token(command) => command.run(&remote.client()?).await,
            Self::Audit(arguments) => arguments.run(&remote.client()?).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "hailer", &mut script);
                output::print_line(String::from_utf8_lossy(&script));
                Ok(())
            }
        }
    }
}

/// Runs the `hailer` program with the arguments of this process.
pub fn main() -> ExitCode {
    main_with(Adapters::default())
}

/// The whole `hailer` program, with `adapters` for brokers of your own.
pub fn main_with(adapters: Adapters) -> ExitCode {
    let Arguments { command, remote } = Arguments::parse();
    let (level, log_format) = match &command {
        Command::Serve(arguments) => ("info", arguments.log_format),
        _ => ("warn", LogFormat::Text),
    };
    logging::start(level, log_format);
    crate::platform::install_tls_provider();
    let outcome = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(command.run(&remote, adapters));
        // A client library's thread that hangs on a dead broker must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if log_format == LogFormat::Json => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("error: {}", output::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_clash() {
        Arguments::command().debug_assert();
    }
}
