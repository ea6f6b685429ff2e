//! Where a model's files come from: a folder, or the Hugging Face Hub by way of its cache.

mod download;
mod files;
mod hub;
mod name;
mod repository;

use std::path::{Path, PathBuf};

pub(super) use self::files::Files;
pub(super) use self::hub::Hub;
use self::name::is_plain_name;
use self::repository::Repository;
use super::caller::Caller;
use super::error::{Result, file_error};

#[derive(Clone)]
pub(super) enum Source {
    Folder(PathBuf),
    Hub { name: String, revision: String },
}

impl Source {
    /// `None` if `model` is neither a folder nor a well-formed Hugging Face name.
    pub fn parse(model: &str) -> Result<Option<Self>> {
        let path = Path::new(model);
        if path.is_dir() {
            let folder = std::path::absolute(path).map_err(file_error("open", path))?;
            return Ok(Some(Self::Folder(folder)));
        }
        let (name, revision) = model.split_once('@').unwrap_or((model, "main"));
        let Some((owner, repository)) = name.split_once('/') else { return Ok(None) };
        let is_well_formed = [owner, repository, revision].into_iter().all(is_plain_name);
        Ok(is_well_formed.then(|| Self::Hub { name: name.into(), revision: revision.into() }))
    }

    pub fn open<'a>(&'a self, hub: &'a Hub, caller: &'a Caller) -> Result<Files<'a>> {
        Ok(match self {
            Self::Folder(folder) => Files::Folder(folder),
            Self::Hub { name, revision } => Files::Hub(Repository::open(hub, name, revision, caller)?.into()),
        })
    }
}
