//! The cache that Hugging Face's tools share, and how it is filled.
//!
//! ```text
//! models--OWNER--NAME/refs/REVISION            the commit that the revision named when it was first fetched
//!                     blobs/HASH               a file's content
//!                     snapshots/COMMIT/FILE    a link to its blob, made only once that is whole
//!                     .no_exist/COMMIT/FILE    a marker that the commit has no such file
//!                     .unserved/COMMIT/FILE    our own marker for a plain 404, used only if the Hub cannot be asked
//! ```

use std::cell::OnceCell;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::download::{Downloader, Lookup};
use super::hub::Hub;
use super::name::is_plain_name;
use crate::error::misconfigured;
use crate::local::caller::Caller;
use crate::local::error::{Result, file_error};

/// One revision of one model.
pub(in crate::local) struct Repository<'a> {
    pub(super) name: &'a str,
    revision: &'a str,
    hub: &'a Hub,
    caller: &'a Caller,
    folder: PathBuf,
    locks: PathBuf,
    /// Once this is known, every file comes from it, so two versions never mix.
    commit: OnceCell<String>,
    downloader: OnceCell<Result<Downloader<'a>>>,
}

impl<'a> Repository<'a> {
    pub(super) fn open(hub: &'a Hub, name: &'a str, revision: &'a str, caller: &'a Caller) -> Result<Self> {
        let cache =
            hub.cache.as_ref().ok_or_else(|| misconfigured("there is no folder to keep models in; set HF_HOME"))?;
        let key = format!("models--{}", name.replace('/', "--"));
        let folder = cache.join(&key);
        let locks = cache.join(".locks").join(&key);
        let commit = if folder.join("snapshots").join(revision).is_dir() {
            Some(revision.to_owned())
        } else {
            fs::read_to_string(folder.join("refs").join(revision)).ok().map(|commit| commit.trim().to_owned())
        };
        let commit = commit.filter(|commit| is_plain_name(commit)).map(OnceCell::from).unwrap_or_default();
        Ok(Self { name, revision, hub, caller, folder, locks, commit, downloader: OnceCell::new() })
    }

    fn path_in(&self, subfolder: &str, file: &str) -> Option<PathBuf> {
        Some(self.folder.join(subfolder).join(self.commit.get()?).join(file))
    }

    pub(super) fn cached(&self, file: &str) -> Option<PathBuf> {
        self.path_in("snapshots", file).filter(|path| path.is_file())
    }

    fn look_up(&self, file: &str) -> Result<(&Downloader<'a>, Lookup)> {
        if self.hub.offline {
            return Err(misconfigured(format!(
                "{file} of {} is not in the cache, and HF_HUB_OFFLINE is set",
                self.name
            )));
        }
        let downloader = self.downloader.get_or_init(|| Downloader::new(self.hub, self.name, self.caller));
        let downloader = downloader.as_ref().map_err(Clone::clone)?;
        Ok((downloader, downloader.look_up(self.commit.get().map_or(self.revision, String::as_str), file)?))
    }

    /// The file's path in the cache, or `None` if the model has no such file.
    pub(super) fn fetch(&self, file: &str) -> Result<Option<PathBuf>> {
        let absent = self.path_in(".no_exist", file);
        if self.cached(file).is_some() || absent.as_ref().is_some_and(|marker| marker.exists()) {
            return Ok(self.cached(file));
        }
        let unserved = self.path_in(".unserved", file);
        let unknown = || {
            misconfigured(format!("{}@{} is not a folder, and the Hub has no {file} for it", self.name, self.revision))
        };
        let (downloader, remote) = match self.look_up(file) {
            Ok((downloader, Lookup::Present(remote))) => (downloader, remote),
            Ok((_, Lookup::Absent)) => return write(&absent.ok_or_else(unknown)?, "").map(|()| None),
            Ok((_, Lookup::Unserved)) => return write(&unserved.ok_or_else(unknown)?, "").map(|()| None),
            Err(_) if unserved.is_some_and(|marker| marker.exists()) => return Ok(None),
            Err(error) => return Err(error),
        };
        if self.commit.set(remote.commit.clone()).is_ok() && remote.commit != self.revision {
            write(&self.folder.join("refs").join(self.revision), &remote.commit)?;
        }

        let _lock = self.lock(&remote.hash)?;
        if self.cached(file).is_none() {
            let blob = self.folder.join("blobs").join(&remote.hash);
            if !blob.is_file() {
                make_parent(&blob)?;
                downloader.download(&remote, file, &blob)?;
            }
            if let Some(path) = self.path_in("snapshots", file) {
                make_parent(&path)?;
                link(&blob, &remote.hash, &path).map_err(file_error("write", &path))?;
            }
        }
        Ok(self.cached(file))
    }

    /// Keeps other processes from writing the same blob.
    fn lock(&self, hash: &str) -> Result<File> {
        let path = self.locks.join(format!("{hash}.lock"));
        make_parent(&path)?;
        let file = File::create(&path).map_err(file_error("write", &path))?;
        loop {
            self.caller.check_cancelled()?;
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(100)),
                Err(TryLockError::Error(error)) => return Err(file_error("lock", &path)(error)),
            }
        }
    }
}

fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).map_err(file_error("create", parent)))
}

fn write(path: &Path, text: &str) -> Result<()> {
    make_parent(path)?;
    fs::write(path, text).map_err(file_error("write", path))
}

#[cfg(unix)]
fn link(_: &Path, hash: &str, path: &Path) -> std::io::Result<()> {
    // A link whose blob was deleted may be in the way.
    let _ = fs::remove_file(path);
    std::os::unix::fs::symlink(Path::new("../../blobs").join(hash), path)
}

/// Symbolic links need a privilege on Windows, so the file itself moves, as it does with Hugging Face's tools.
#[cfg(not(unix))]
fn link(blob: &Path, _: &str, path: &Path) -> std::io::Result<()> {
    fs::rename(blob, path)
}
