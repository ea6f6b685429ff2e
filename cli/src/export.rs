//! `structured export`

use crate::exit::{CommandError, Exit};
use crate::{files, stdout, terminal};

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    schema: files::Schema,
    /// The kind of module
    #[arg(long, ignore_case = true)]
    to: Language,
    /// The name of the exported type [default: the schema's title]
    #[arg(long)]
    name: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Typescript,
    Zod,
}

impl Export {
    pub fn run(self) -> Result<Exit, CommandError> {
        let mut export = structured_core::Export::new().with_contract(&self.schema.contract()?);
        if let Some(name) = self.name {
            export = export.named(name);
        }
        let module = match self.to {
            Language::Typescript => export.typescript()?,
            Language::Zod => export.zod()?,
        };
        stdout::print(module.text.trim_end())?;
        for omission in &module.omissions {
            terminal::note(format_args!("note: {omission}"));
        }
        Ok(Exit::Success)
    }
}
