//! What the examples that ask a real model share.

use std::process::ExitCode;
use std::sync::Arc;

use structured_core::{Error, Provider};

/// The model that `STRUCTURED_MODEL` names.
///
/// # Errors
///
/// If there is none, or it is not set up. The message says what to set.
pub fn model() -> Result<Arc<dyn Provider>, Error> {
    Ok(structured_providers::connect_default()?)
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
