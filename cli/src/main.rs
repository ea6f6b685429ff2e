//! The `structured` command. Results go to standard output, and everything else to standard error.

mod body;
mod exit;
mod models;
mod serve;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::exit::{Exit, Stop};

/// Checked JSON from language models.
///
/// Exits with 0 for success, 1 for invalid data or a failed call, 2 for a usage or set-up mistake, and 3 for a
/// degraded result.
#[derive(Parser)]
#[command(name = "structured", version)]
enum Command {
    /// Serve the HTTP gateway and the playground
    Serve(serve::Serve),
}

impl Command {
    fn run(self) -> Result<Exit, Stop> {
        match self {
            Self::Serve(serve) => serve.run(),
        }
    }
}

fn main() -> ExitCode {
    Command::try_parse().map_or_else(|error| error.exit(), Command::run).unwrap_or_else(Stop::report).into()
}
