//! From a model's name to its provider.

use std::env;
use std::sync::Arc;

use structured_core::Provider;
use structured_core::provider::{Fault, ProviderError};

/// Each prefix, and the feature that builds it in.
const PREFIXES: &[(&str, &str)] = &[
    ("openai", "openai"),
    ("openai-chat", "openai-chat"),
    ("anthropic", "anthropic"),
    ("gemini", "gemini"),
    ("ollama", "ollama"),
    ("azure", "openai-chat"),
    ("deepseek", "openai-chat"),
    ("qwen", "openai-chat"),
    ("groq", "openai-chat"),
    ("openrouter", "openai-chat"),
    ("llamacpp", "openai-chat"),
    ("vllm", "openai-chat"),
    ("local", "local"),
];

/// The provider for a name such as `anthropic:claude-sonnet-5` or `ollama:smollm2`.
///
/// The key and the address come from the vendor's usual variables. Nothing is sent until the first call.
///
/// # Errors
///
/// [`Fault::Configuration`], with a message that says what to set, if the name is not known or a variable
/// is missing or malformed.
pub fn connect(name: &str) -> Result<Arc<dyn Provider>, ProviderError> {
    let (prefix, model) = split(name)?;
    #[cfg(feature = "local")]
    if prefix == "local" {
        return Ok(Arc::new(crate::Local::new(model)?));
    }
    #[cfg(feature = "http")]
    if crate::wire::service(prefix).is_some() {
        return crate::Builder::new(format!("{prefix}:{model}")).connect();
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
        None => Ok(Arc::new(crate::Local::new(crate::Local::DEFAULT_MODEL)?)),
        #[cfg(not(feature = "local"))]
        None => Err(misconfigured(
            "no model is named: set STRUCTURED_MODEL, for example to `ollama:smollm2`, \
             or build with `--features local` for the embedded model",
        )),
    }
}

/// A name's prefix, as [`PREFIXES`] spells it, and its model.
pub(crate) fn split(name: &str) -> Result<(&'static str, &str), ProviderError> {
    let (written, model) = name.split_once(':').unwrap_or((name, ""));
    let Some(&(prefix, _)) = PREFIXES.iter().find(|(prefix, _)| prefix.eq_ignore_ascii_case(written.trim())) else {
        // The name is not quoted, in case it is a key put in the wrong place.
        let known: Vec<_> = PREFIXES.iter().map(|&(prefix, _)| prefix).collect();
        return Err(misconfigured(format!(
            "the model name has no known provider: write `provider:model`, where the provider is one of {}",
            known.join(", ")
        )));
    };
    match model.trim() {
        "" => Err(misconfigured(format!("no model is named: write `{prefix}:` followed by the model"))),
        model => Ok((prefix, model)),
    }
}

pub(crate) fn not_built_in(prefix: &str) -> ProviderError {
    let feature = PREFIXES.iter().find(|&&(known, _)| known == prefix).map_or(prefix, |&(_, feature)| feature);
    misconfigured(format!("`{prefix}:` is not built in: turn on the `{feature}` feature of structured-providers"))
}

/// A variable's value. A blank one counts as unset, and the line end left by a CRLF file is dropped.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

pub(crate) fn misconfigured(message: impl Into<String>) -> ProviderError {
    ProviderError::new(Fault::Configuration, message)
}
