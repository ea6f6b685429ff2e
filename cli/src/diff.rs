//! `structured diff`

use std::path::PathBuf;

use structured_core::Change;

use crate::exit::{CommandError, Exit};
use crate::{files, schema, stdout, terminal};

#[derive(clap::Args)]
pub struct Diff {
    /// The earlier JSON Schema file
    old: PathBuf,
    /// The later one
    new: PathBuf,
    #[command(flatten)]
    options: schema::CompileOptions,
}

impl Diff {
    pub fn run(self) -> Result<Exit, CommandError> {
        let old = files::contract(&self.old, self.options)?;
        let new = files::contract(&self.new, self.options)?;
        let changes = old.diff(&new);
        for change in &changes {
            stdout::print(terminal::escape(&change.to_string()))?;
        }
        if changes.is_empty() {
            terminal::note("no changes");
        }
        Ok(if changes.iter().any(Change::is_breaking) { Exit::Failure } else { Exit::Success })
    }
}
