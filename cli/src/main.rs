//! The `structured` command. Results go to standard output, and everything else to standard error.

mod batch;
mod call_options;
mod diff;
mod eval;
mod exit;
mod export;
mod files;
mod json;
mod lower;
mod models;
mod position;
mod result_body;
mod rows;
mod run;
mod runtime;
mod schema;
mod serve;
mod stdout;
mod terminal;
mod validate;

use std::process::ExitCode;

use clap::Parser;

use crate::exit::{CommandError, Exit};

/// mimalloc returns freed memory to the system. glibc keeps it for each thread, so the gateway would hold the sum of
/// all its threads' peaks.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checked JSON from language models.
///
/// Exits with 0 for success, 1 for invalid data or a failed call, 2 for a usage or set-up mistake, and 3 for a
/// degraded result.
#[derive(Parser)]
#[command(name = "structured", version)]
enum Command {
    /// Ask a model for one value that fits a schema
    Run(run::Run),
    /// Ask for a value for each line of a file, and resume where an earlier run stopped
    Batch(batch::Batch),
    /// Score a batch's output against the right answers, or compare two outputs
    Eval(eval::Eval),
    /// Check JSON files against a schema
    Validate(validate::Validate),
    /// Print the schema that a provider is sent
    Lower(lower::Lower),
    /// Print a schema as a TypeScript or Zod module
    Export(export::Export),
    /// List the changes between two schemas, and whom they break
    Diff(diff::Diff),
    /// Serve the HTTP gateway and the playground
    Serve(serve::Serve),
}

impl Command {
    fn run(self) -> Result<Exit, CommandError> {
        match self {
            Self::Run(run) => run.run(),
            Self::Batch(batch) => batch.run(),
            Self::Eval(eval) => eval.run(),
            Self::Validate(validate) => validate.run(),
            Self::Lower(lower) => lower.run(),
            Self::Export(export) => export.run(),
            Self::Diff(diff) => diff.run(),
            Self::Serve(serve) => serve.run(),
        }
    }
}

fn main() -> ExitCode {
    Command::parse().run().unwrap_or_else(CommandError::report).into()
}
