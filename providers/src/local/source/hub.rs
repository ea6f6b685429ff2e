//! The settings that Hugging Face's tools read from the environment.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use crate::environment::variable;

#[derive(Clone)]
pub(in crate::local) struct Hub {
    pub endpoint: String,
    pub cache: Option<PathBuf>,
    pub(super) timeout: Duration,
    token_file: Option<PathBuf>,
    pub(super) offline: bool,
}

impl Hub {
    pub fn from_env() -> Self {
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches?.join("huggingface")));
        let in_home = |name| home.as_ref().map(|home| home.join(name));
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u32>().ok());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE")).or_else(|| in_home("hub")),
            timeout: Duration::from_secs(seconds.unwrap_or(30).into()),
            token_file: path("HF_TOKEN_PATH").or_else(|| in_home("token")),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str())),
        }
    }

    /// The token for gated and private models: `HF_TOKEN`, or the one that `hf auth login` saved.
    pub(super) fn token(&self) -> Option<String> {
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(self.token_file.as_ref()?).ok())?;
        Some(token.trim().to_owned()).filter(|token| !token.is_empty())
    }
}

/// A variable that names a path, with `~` and other variables in it expanded.
fn path(name: &str) -> Option<PathBuf> {
    let home = || std::env::home_dir().map(|home| home.to_string_lossy().into_owned());
    Some(shellexpand::full_with_context_no_errors(&variable(name)?, home, variable).as_ref().into())
}
