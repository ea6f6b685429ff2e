//! `structured validate`

use std::path::{Path, PathBuf};

use serde_json::json;
use structured_core::{Contract, Limits};

use crate::exit::{CommandError, Exit};
use crate::{files, position, stdout, terminal};

/// The most that the reader takes. The default limit is sized for a model's reply.
const MAX_BYTES: usize = 1 << 30;

#[derive(clap::Args)]
pub struct Validate {
    #[command(flatten)]
    schema: files::Schema,
    /// Print a line of JSON for each file: {"file", "valid", "issues"}
    #[arg(long)]
    json: bool,
    /// The files, each of which holds one JSON value. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Validate {
    pub fn run(self) -> Result<Exit, CommandError> {
        let contract = self.schema.contract()?;
        let exits = Vec::from_iter(
            self.files.iter().map(|file| self.check(&contract, file).unwrap_or_else(CommandError::report)),
        );
        if !self.json {
            let valid = exits.iter().filter(|exit| **exit == Exit::Success).count();
            terminal::note(format_args!("{valid} of {} valid", exits.len()));
        }
        Ok(exits.into_iter().max().unwrap_or(Exit::Success))
    }

    fn check(&self, contract: &Contract, file: &Path) -> Result<Exit, CommandError> {
        let text = files::bytes(file, MAX_BYTES)?;
        let mut reader = contract.reader().limits(Limits { max_bytes: MAX_BYTES, ..Limits::default() });
        let error = reader.push(&text).and_then(|()| reader.verdict()).err();
        let issues = error.as_ref().map(|error| position::locate(&text, error)).unwrap_or_default();
        if self.json {
            stdout::print(json!({ "file": file.to_string_lossy(), "valid": error.is_none(), "issues": issues }))?;
        } else {
            for issue in &issues {
                stdout::print(issue.in_file(file))?;
            }
        }
        Ok(error.as_ref().map_or(Exit::Success, Exit::from))
    }
}
