//! `structured lower`

use structured_core::Dialect;
use structured_providers::Builder;

use crate::exit::{Exit, Stop};
use crate::{files, terminal};

#[derive(clap::Args)]
pub struct Lower {
    #[command(flatten)]
    schema: files::Schema,
    /// A dialect such as `openai`, `anthropic` or `gemini`, a provider such as `ollama`, or PROVIDER:MODEL
    #[arg(short, long, value_parser = dialect)]
    dialect: Dialect,
    /// Also list, on standard error, whether the provider enforces each constraint or it is only checked locally
    #[arg(long)]
    explain: bool,
}

impl Lower {
    pub fn run(self) -> Result<Exit, Stop> {
        let lowered = self.schema.contract()?.lower(&self.dialect).map_err(Stop::failure)?;
        terminal::print(format_args!("{:#}", lowered.schema()))?;
        if self.explain {
            lowered.explain().iter().for_each(terminal::note);
        }
        Ok(Exit::Success)
    }
}

fn dialect(name: &str) -> Result<Dialect, String> {
    if let Some(dialect) = Dialect::ALL.iter().find(|dialect| dialect.name.eq_ignore_ascii_case(name)) {
        return Ok(*dialect);
    }
    // Nothing is sent, so any key and address will do to read the provider's profile.
    let model = if name.contains(':') { name.into() } else { format!("{name}:any") };
    let provider = Builder::new(model).key("unused").base_url("http://localhost").connect().map_err(|_| {
        let names = Vec::from_iter(Dialect::ALL.iter().map(|dialect| dialect.name));
        format!("expected one of {}, or a provider such as ollama", names.join(", "))
    })?;
    Ok(provider.profile().dialect)
}
