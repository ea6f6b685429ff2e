//! The `--model` option.

use std::sync::Arc;

use structured_core::Provider;

use crate::exit::CommandError;
use crate::terminal;

#[derive(clap::Args)]
pub struct Models {
    /// The model to ask, such as `ollama:smollm2`. Repeat it for a chain to fail over through
    ///
    /// [default: STRUCTURED_MODEL, then the embedded model where it is built in]
    #[arg(short, long = "model", value_name = "PROVIDER:MODEL")]
    models: Vec<String>,
}

impl Models {
    /// The chain, first choice first. It is never empty.
    pub fn connect(&self) -> Result<Vec<Arc<dyn Provider>>, CommandError> {
        if self.models.is_empty() {
            let advise =
                |error| CommandError::mistake(format_args!("{error}\n  --model PROVIDER:MODEL also names a model"));
            let provider = structured_providers::connect_default().map_err(advise)?;
            if std::env::var("STRUCTURED_MODEL").unwrap_or_default().trim().is_empty() {
                terminal::note(format_args!(
                    "note: {} is a small model, and is often wrong. For a better one, pass --model or set \
                     STRUCTURED_MODEL, such as to ollama:qwen3",
                    provider.profile().model
                ));
            }
            return Ok(vec![provider]);
        }
        self.models.iter().map(|name| Ok(structured_providers::connect(name)?)).collect()
    }
}
