//! The `structured` command. Results go to standard output, and everything else to standard error.

#![expect(dead_code, reason = "the commands are still to come")]

mod body;
mod exit;
mod models;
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
enum Command {}

impl Command {
    fn run(self) -> Result<Exit, Stop> {
        match self {}
    }
}

fn main() -> ExitCode {
    Command::try_parse().map_or_else(|error| error.exit(), Command::run).unwrap_or_else(Stop::report).into()
}
