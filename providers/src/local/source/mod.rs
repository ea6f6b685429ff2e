//! Where a model's files come from: a folder, or the Hugging Face Hub by way of its cache.

mod download;
mod hub;

use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use structured_core::provider::ProviderError;

pub(super) use hub::Hub;
use hub::Repository;

use super::Result;
use super::worker::Caller;
use crate::connect::misconfigured;

#[derive(Clone)]
pub(super) enum Source {
    Folder(PathBuf),
    Hub { name: String, revision: String },
}

impl Source {
    pub fn parse(model: &str) -> Result<Self> {
        if Path::new(model).is_dir() {
            return std::path::absolute(model).map(Self::Folder).map_err(file_error("open", Path::new(model)));
        }
        let (name, revision) = model.split_once('@').unwrap_or((model, "main"));
        match name.split_once('/') {
            Some((owner, repository)) if [owner, repository, revision].into_iter().all(is_plain_name) => {
                Ok(Self::Hub { name: name.into(), revision: revision.into() })
            }
            _ => Err(misconfigured(format!(
                "{model:?} is neither a folder nor a Hugging Face name such as {}",
                super::Local::DEFAULT_MODEL
            ))),
        }
    }

    pub fn open<'a>(&'a self, hub: &'a Hub, caller: &'a Caller) -> Result<Files<'a>> {
        Ok(match self {
            Self::Folder(folder) => Files::Folder(folder),
            Self::Hub { name, revision } => Files::Hub(Repository::open(hub, name, revision, caller)?.into()),
        })
    }
}

/// Whether `name` is safe as a single segment of a path or a URL.
fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

/// One model's files, fetched as they are asked for.
pub(super) enum Files<'a> {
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

pub(super) fn file_error(verb: &str, path: &Path) -> impl Fn(io::Error) -> ProviderError {
    move |error| misconfigured(format!("cannot {verb} {}: {error}", path.display()))
}
