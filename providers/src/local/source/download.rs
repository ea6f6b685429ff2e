//! Fetches one file from the Hub: resumed if it was cut short, and checked before it is used.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode};
use sha2::{Digest, Sha256};
use structured_core::provider::{Fault, ProviderError};

use super::hub::Hub;
use super::name::is_plain_name;
use crate::error::misconfigured;
use crate::local::caller::Caller;
use crate::local::error::{Result, file_error};

/// A file's metadata on the Hub.
pub(super) struct RemoteFile {
    pub commit: String,
    /// The SHA-256 of a large file, or Git's shorter hash of a small one.
    pub hash: String,
    size: u64,
}

/// The result of looking a file up.
pub(super) enum Lookup {
    Present(RemoteFile),
    /// The Hub itself says that the commit has no such file.
    Absent,
    /// A 404 without the Hub's error code. A mirror sends it for a missing file, but a proxy may send it for any
    /// reason.
    Unserved,
}

pub(super) struct Downloader<'a> {
    hub: &'a Hub,
    name: &'a str,
    caller: &'a Caller,
    /// Does not follow the redirect to a storage host, because the redirect's headers hold the file's metadata.
    metadata_client: Client,
    client: Client,
}

impl<'a> Downloader<'a> {
    pub fn new(hub: &'a Hub, name: &'a str, caller: &'a Caller) -> Result<Self> {
        let client = |policy| {
            Client::builder().redirect(policy).timeout(hub.timeout).build().map_err(|error| {
                misconfigured("the client that downloads models cannot start").with_detail(error.to_string())
            })
        };
        let same_origin = Policy::custom(|attempt| match attempt.previous() {
            [first, rest @ ..] if rest.len() < 5 && first.origin() == attempt.url().origin() => attempt.follow(),
            _ => attempt.stop(),
        });
        Ok(Self { hub, name, caller, metadata_client: client(same_origin)?, client: client(Policy::default())? })
    }

    pub fn look_up(&self, revision: &str, file: &str) -> Result<Lookup> {
        let response = self.send(self.request(&self.metadata_client, Method::HEAD, revision, file))?;
        match (response.status(), response.headers().get("x-error-code")) {
            (StatusCode::NOT_FOUND, Some(code)) if code == "EntryNotFound" => return Ok(Lookup::Absent),
            (StatusCode::NOT_FOUND, None) => return Ok(Lookup::Unserved),
            _ => {}
        }
        let response = self.check_status(response)?;
        let header = |names: &[&str]| {
            let value = names.iter().find_map(|name| response.headers().get(*name))?.to_str().ok()?;
            Some(value.trim_start_matches("W/").trim_matches('"').to_owned()).filter(|value| is_plain_name(value))
        };
        let remote = || {
            Some(RemoteFile {
                commit: header(&["x-repo-commit"])?,
                hash: header(&["x-linked-etag", "etag"])?,
                size: header(&["x-linked-size", "content-length"])?.parse().ok()?,
            })
        };
        remote()
            .map(Lookup::Present)
            .ok_or_else(|| misconfigured("the server does not answer like a model hub; check HF_ENDPOINT"))
    }

    /// Creates `blob` only when the download is complete. Until then the bytes go to a `.incomplete` file, from which
    /// the next call resumes.
    pub fn download(&self, remote: &RemoteFile, file: &str, blob: &Path) -> Result<()> {
        let path = blob.with_added_extension("incomplete");
        let failed = file_error("write", &path);
        let mut part =
            File::options().read(true).write(true).create(true).truncate(false).open(&path).map_err(&failed)?;
        let mut downloaded = part.seek(std::io::SeekFrom::End(0)).map_err(&failed)?;
        if downloaded < remote.size {
            downloaded = self.fetch_rest(remote, file, &mut part, &path, downloaded)?;
        }
        let intact = downloaded == remote.size
            && (remote.hash.len() != 64 || sha256(&mut part).map_err(&failed)? == remote.hash);
        part.sync_all().map_err(&failed)?;
        drop(part);
        if !intact {
            fs::remove_file(&path).map_err(&failed)?;
            return Err(unavailable(format!(
                "{file} of {} arrived damaged; the next call fetches it again",
                self.name
            )));
        }
        fs::rename(&path, blob).map_err(&failed)
    }

    /// Appends to `part`, which holds `have` bytes, and returns its new length. It starts again from zero if the
    /// server ignores the range.
    fn fetch_rest(
        &self,
        remote: &RemoteFile,
        file: &str,
        part: &mut File,
        path: &Path,
        mut downloaded: u64,
    ) -> Result<u64> {
        let failed = file_error("write", path);
        let mut request = self.request(&self.client, Method::GET, &remote.commit, file);
        if downloaded > 0 {
            request = request.header("range", format!("bytes={downloaded}-"));
        }
        let mut response = self.check_status(self.send(request)?)?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            downloaded = 0;
            part.set_len(0).and_then(|()| part.rewind()).map_err(&failed)?;
        }
        let bar = progress_bar(format!("Downloading {file}"), downloaded, remote.size);
        let mut buffer = vec![0; 1 << 16];
        while downloaded < remote.size {
            self.caller.check_cancelled()?;
            let Ok(count @ 1..) = response.read(&mut buffer) else {
                return Err(unavailable(format!(
                    "the download of {file} of {} was interrupted at {downloaded} of {} bytes; the next call resumes it",
                    self.name, remote.size
                )));
            };
            part.write_all(&buffer[..count]).map_err(&failed)?;
            downloaded += count as u64;
            bar.set_position(downloaded);
        }
        Ok(downloaded)
    }

    fn request(&self, client: &Client, method: Method, revision: &str, file: &str) -> RequestBuilder {
        let url = format!("{}/{}/resolve/{revision}/{file}", self.hub.endpoint.trim_end_matches('/'), self.name);
        // No compression, because sizes and ranges refer to the uncompressed file.
        let request = client.request(method, url).header("accept-encoding", "identity");
        match self.hub.token() {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    fn send(&self, request: RequestBuilder) -> Result<Response> {
        self.caller.check_cancelled()?;
        request.send().map_err(|error| {
            let failure = if error.is_builder() {
                misconfigured("HF_ENDPOINT or HF_TOKEN is malformed")
            } else {
                unavailable(format!("{} is not in the cache, and the Hugging Face Hub cannot be reached", self.name))
            };
            failure.with_detail(format!("{:?}", error.without_url()))
        })
    }

    fn check_status(&self, response: Response) -> Result<Response> {
        let name = self.name;
        let status = response.status().as_u16();
        let mut error = match status {
            ..=399 => return Ok(response),
            // The Hub gives the same answer for a missing model and for one that the caller may not read.
            401 | 403 | 404 => misconfigured(format!(
                "{name} is not a folder, and the Hugging Face Hub has no such model or withholds it (HTTP {status}); \
                 check the name, and set HF_TOKEN for a gated or private model"
            )),
            _ => unavailable(format!("the Hugging Face Hub answered HTTP {status} for {name}")),
        };
        error.status = Some(status);
        Err(error)
    }
}

fn unavailable(message: String) -> ProviderError {
    ProviderError::new(Fault::Unavailable, message)
}

/// It draws on standard error, and only if that is a terminal.
fn progress_bar(label: String, downloaded: u64, size: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    ProgressBar::new(size)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(label)
        .with_position(downloaded)
        .with_finish(ProgressFinish::AndClear)
}

fn sha256(file: &mut File) -> std::io::Result<String> {
    file.rewind()?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 1 << 16];
    while let count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
