//! Measures Hailer and the brokers behind it. Each benchmark is a module with `Args` and `run`.

mod chart;
mod choice;
mod compare;
mod events;
mod fleet;
mod in_process;
mod lab;
mod links;
mod map;
mod output;
mod scale;
mod stats;
mod table;

use std::process::ExitCode;

use clap::Parser;

/// Measures Hailer and the brokers behind it
#[derive(Parser)]
#[command(name = "hailer-bench", version)]
enum Command {
    /// Find out which broker warns the nearest soonest, tier by tier
    Compare(compare::Args),
    /// Measure what Hailer adds to the work of Postgres and the broker, at a million subscribers
    Scale(scale::Args),
    /// Compare ways of sending units, and mutual aid, on simulated days or a replay of real calls
    Fleet(fleet::Args),
    /// Time sending units out of a small fleet and a large one, on a real dispatcher
    Choice(choice::Args),
    /// Solve and simulate the dropping of events for a link that comes and goes
    Links(links::Args),
    /// Flood a rule on many keys with events, on a real dispatcher
    Events(events::Args),
}

fn main() -> ExitCode {
    // A benchmark starts this same program with `serve` as the dispatcher that it measures.
    if std::env::args_os().nth(1).is_some_and(|first| first == "serve") {
        return hailer::main();
    }
    measure(Command::parse())
}

#[tokio::main]
async fn measure(command: Command) -> ExitCode {
    #[allow(deprecated, reason = "the same cryptography as the dispatcher's")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let outcome = match command {
        Command::Compare(args) => compare::run(&args).await,
        Command::Scale(args) => scale::run(&args).await,
        Command::Fleet(args) => fleet::run(&args).await,
        Command::Choice(args) => choice::run(&args).await,
        Command::Links(args) => links::run(&args).await,
        Command::Events(args) => events::run(&args).await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
