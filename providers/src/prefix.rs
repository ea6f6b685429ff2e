//! The prefix of a model's name, which selects the provider.

use structured_core::provider::ProviderError;

use crate::error::misconfigured;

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
