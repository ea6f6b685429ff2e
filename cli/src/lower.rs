//! `structured lower`

use structured_core::{Dialect, Mode};
use structured_providers::Builder;

use crate::exit::{CommandError, Exit};
use crate::{files, stdout, terminal};

#[derive(clap::Args)]
pub struct Lower {
    #[command(flatten)]
    schema: files::Schema,
    /// A dialect such as `openai`, `anthropic` or `gemini`, a provider such as `ollama`, or PROVIDER:MODEL
    #[arg(short, long)]
    dialect: String,
    /// Also list, on standard error, whether the provider enforces each constraint or it is only checked locally
    #[arg(long)]
    explain: bool,
}

impl Lower {
    pub fn run(self) -> Result<Exit, CommandError> {
        let contract = self.schema.contract()?;
        let dialect = dialect(&self.dialect)?.ok_or_else(|| {
            CommandError::failure(
                "that provider has no native mode by default: the schema goes in the prompt, and is checked locally",
            )
        })?;
        let lowered = contract.lower(&dialect).map_err(CommandError::failure)?;
        stdout::print(format_args!("{:#}", lowered.schema()))?;
        if self.explain {
            for constraint in lowered.explain() {
                terminal::note(constraint);
            }
        }
        Ok(Exit::Success)
    }
}

/// The dialects that `--dialect` takes by name.
fn dialects() -> impl Iterator<Item = Dialect> {
    let known = Dialect::ALL.iter().copied();
    #[cfg(feature = "local")]
    let known = known.chain([structured_providers::Local::DIALECT]);
    known
}

/// `None` for a provider that is given the schema only as words in the prompt.
fn dialect(name: &str) -> Result<Option<Dialect>, CommandError> {
    let (prefix, model) = name.split_once(':').unwrap_or((name, "any"));
    // Every embedded model has the same dialect.
    let is_local = prefix.eq_ignore_ascii_case("local");
    let wanted = if is_local { prefix } else { name };
    if let Some(dialect) = dialects().find(|dialect| dialect.name.eq_ignore_ascii_case(wanted)) {
        return Ok(Some(dialect));
    }
    if is_local {
        return Err(CommandError::mistake("the embedded model is not built in: install with `--features local`"));
    }
    // Nothing is sent, so any key and address will do to read the provider's profile.
    let builder = Builder::new(format!("{prefix}:{model}")).key("unused").base_url("http://localhost");
    let provider = builder.connect().map_err(|_| {
        let names = Vec::from_iter(dialects().map(|dialect| dialect.name)).join(", ");
        CommandError::mistake(format_args!(
            "--dialect takes one of {names}, a provider such as ollama, or PROVIDER:MODEL"
        ))
    })?;
    let profile = provider.profile();
    Ok(matches!(profile.modes.first(), Some(Mode::Native | Mode::Tool)).then_some(profile.dialect))
}
