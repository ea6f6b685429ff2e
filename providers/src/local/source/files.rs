//! Reads a model's files in the same way from a folder and from the Hub.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use structured_core::provider::ProviderError;

use super::name::is_plain_name;
use super::repository::Repository;
use crate::error::misconfigured;
use crate::local::error::{Result, file_error};

/// One model's files, fetched as they are asked for.
pub(in crate::local) enum Files<'a> {
    Folder(&'a Path),
    Hub(Box<Repository<'a>>),
}

impl Files<'_> {
    /// Whether the file is on this machine already.
    pub fn has(&self, file: &str) -> bool {
        match self {
            Self::Folder(folder) => folder.join(file).is_file(),
            Self::Hub(repository) => repository.cached(file).is_some(),
        }
    }

    pub fn optional_path(&self, file: &str) -> Result<Option<PathBuf>> {
        if !is_plain_name(file) {
            return Err(misconfigured(format!("the model refers to {file:?}, which is not a file beside its others")));
        }
        match self {
            Self::Folder(folder) => Ok(self.has(file).then(|| folder.join(file))),
            Self::Hub(repository) => repository.fetch(file),
        }
    }

    pub fn path(&self, file: &str) -> Result<PathBuf> {
        self.optional_path(file)?.ok_or_else(|| self.missing_file(file))
    }

    pub fn optional_text(&self, file: &str) -> Result<Option<String>> {
        self.optional_path(file)?.map(|path| read_text(&path)).transpose()
    }

    pub fn optional_json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        let Some(path) = self.optional_path(file)? else { return Ok(None) };
        // These files hold no prompt and no reply, so the parser's message is safe to show.
        serde_json::from_str(&read_text(&path)?)
            .map_err(|error| misconfigured(format!("{} is not as expected: {error}", path.display())))
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        self.optional_json(file)?.ok_or_else(|| self.missing_file(file))
    }

    fn missing_file(&self, file: &str) -> ProviderError {
        let location = match self {
            Self::Folder(folder) => format!("the folder {}", folder.display()),
            Self::Hub(repository) => format!("the model {}", repository.name),
        };
        misconfigured(format!(
            "{location} has no {file}; the embedded model needs the safetensors layout, not GGUF or ONNX"
        ))
    }
}

fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).map_err(file_error("read", path))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
