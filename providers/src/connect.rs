//! From a model's name to its provider.

use std::sync::Arc;

use structured_core::Provider;
use structured_core::provider::ProviderError;

use crate::environment::variable;
#[cfg(not(feature = "local"))]
use crate::error::misconfigured;
#[cfg(feature = "http")]
use crate::http::Builder;
#[cfg(feature = "local")]
use crate::local::Local;
use crate::prefix::{not_built_in, split};
#[cfg(feature = "http")]
use crate::wire::find_service;

/// The provider for a name such as `anthropic:claude-sonnet-5` or `ollama:smollm2`.
///
/// The key and the address come from the vendor's usual variables. Nothing is sent until the first call.
///
/// # Errors
///
/// [`Fault::Configuration`](structured_core::provider::Fault::Configuration), with a message that says what
/// to set, if the name is not known or a variable is missing or malformed.
pub fn connect(name: &str) -> Result<Arc<dyn Provider>, ProviderError> {
    let (prefix, model) = split(name)?;
    #[cfg(feature = "local")]
    if prefix == "local" {
        return Ok(Arc::new(Local::new(model)?));
    }
    #[cfg(feature = "http")]
    if find_service(prefix).is_some() {
        return Builder::new(format!("{prefix}:{model}")).connect();
    }
    Err(not_built_in(prefix))
}

/// The provider that the variable `STRUCTURED_MODEL` names or, if it names none, the embedded model.
///
/// # Errors
///
/// As for [`connect`], and when the variable is unset or blank and the `local` feature is off.
pub fn connect_default() -> Result<Arc<dyn Provider>, ProviderError> {
    match variable("STRUCTURED_MODEL") {
        Some(name) => connect(&name),
        #[cfg(feature = "local")]
        None => Ok(Arc::new(Local::new(Local::DEFAULT_MODEL)?)),
        #[cfg(not(feature = "local"))]
        None => Err(misconfigured(
            "no model is named: set STRUCTURED_MODEL, for example to `ollama:smollm2`, \
             or build with `--features local` for the embedded model",
        )),
    }
}
