//! The `--model` option.

use std::sync::Arc;

use structured_core::Provider;

use crate::exit::CommandError;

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
            return Ok(vec![structured_providers::connect_default().map_err(advise)?]);
        }
        self.models.iter().map(|name| Ok(structured_providers::connect(name)?)).collect()
    }
}
