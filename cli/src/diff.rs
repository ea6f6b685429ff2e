//! `structured diff`

use std::path::PathBuf;

use structured_core::Change;

use crate::exit::{Exit, Stop};
use crate::{files, schema, terminal};

#[derive(clap::Args)]
pub struct Diff {
    /// The earlier JSON Schema file
    old: PathBuf,
    /// The later one
    new: PathBuf,
    #[command(flatten)]
    options: schema::Options,
}

impl Diff {
    pub fn run(self) -> Result<Exit, Stop> {
        let changes = files::contract(&self.old, self.options)?.diff(&files::contract(&self.new, self.options)?);
        changes.iter().try_for_each(|change| terminal::print(terminal::plain(&change.to_string())))?;
        if changes.is_empty() {
            terminal::note("no changes");
        }
        Ok(if changes.iter().any(Change::is_breaking) { Exit::Failure } else { Exit::Success })
    }
}
