//! What the examples that ask a real model share.

use std::process::ExitCode;
use std::sync::Arc;

use structured_core::{Error, Provider};

/// The model that `STRUCTURED_MODEL` names or, with the `local` feature, the embedded one.
///
/// # Errors
///
/// If there is none, or it is not set up. The message says what to set.
pub fn model() -> Result<Arc<dyn Provider>, Error> {
    let provider = structured_providers::connect_default()?;
    if std::env::var("STRUCTURED_MODEL").unwrap_or_default().trim().is_empty() {
        let name = &provider.profile().model;
        eprintln!(
            "Using the small embedded model {name}; for a stronger one, set STRUCTURED_MODEL=ollama:qwen3 or the like."
        );
    }
    Ok(provider)
}

/// Shows a person what went wrong, if anything did.
pub fn exit(result: Result<(), Error>) -> ExitCode {
    result.map_or_else(
        |error| {
            eprintln!("error: {}", error.explain());
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
