use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use futures_lite::StreamExt;
use serde::Serialize;
use structured_core::Provider;
use structured_core::provider::{Chunk, ChunkStream, Fault, Heartbeat, Profile, ProviderError, ReplyFuture, Request};

use super::file::{Exchange, Header, Response, VERSION, fingerprint};
use crate::error::misconfigured;

/// Passes requests on to a provider and saves how each ended, for a [`Replayer`](super::Replayer).
///
/// The file holds replies and errors. It holds no prompt, header or key.
///
/// ```no_run
/// use structured_providers::{Recorder, connect};
///
/// let provider = Recorder::create("tests/recordings/ticket.jsonl", connect("ollama:smollm2")?)?;
/// # Ok::<(), structured_core::provider::ProviderError>(())
/// ```
#[derive(Debug)]
pub struct Recorder<P> {
    provider: P,
    path: PathBuf,
    file: Mutex<File>,
}

impl<P: Provider> Recorder<P> {
    /// Starts a recording at `path`, in place of an earlier one. Missing folders are made.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or already holds something other than a recording.
    pub fn create(path: impl AsRef<Path>, provider: P) -> Result<Self, ProviderError> {
        let path = path.as_ref();
        let file = replace_recording(path).map_err(|error| unwritable(path, &error))?;
        let recorder = Self { provider, path: path.into(), file: Mutex::new(file) };
        recorder.write_line(&Header::of(recorder.provider.profile()))?;
        Ok(recorder)
    }

    fn write_line(&self, value: &impl Serialize) -> Result<(), ProviderError> {
        let write = || {
            let mut line = serde_json::to_vec(value)?;
            line.push(b'\n');
            self.file.lock().unwrap_or_else(PoisonError::into_inner).write_all(&line)
        };
        write().map_err(|error| unwritable(&self.path, &error))
    }
}

fn replace_recording(path: &Path) -> io::Result<File> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
        let mut lines = BufReader::new(File::open(path)?).lines().take(10).map_while(Result::ok);
        if !lines.any(|line| line.contains("\"structured_recording\"")) {
            return Err(io::Error::other("the file holds something else"));
        }
    }
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    File::create(path)
}

fn unwritable(path: &Path, error: &io::Error) -> ProviderError {
    misconfigured(format!("cannot record to {}: {error}", path.display()))
}

impl<P: Provider> Provider for Recorder<P> {
    fn profile(&self) -> &Profile {
        self.provider.profile()
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        Box::pin(async move {
            let mut exchange = PendingExchange::new(self, &request, None);
            let result = self.provider.send(request).await;
            exchange.save(Response::of(result.as_ref()))?;
            result
        })
    }

    fn stream(&self, request: Request) -> ChunkStream<'_> {
        let mut exchange = PendingExchange::new(self, &request, Some(String::new()));
        Box::pin(self.provider.stream(request).map(move |chunk| {
            match &chunk {
                Ok(Chunk::Text(text)) => exchange.text.get_or_insert_default().push_str(text),
                Ok(Chunk::End(reply)) => exchange.save(Response::of(Ok(reply)))?,
                Ok(_) => {}
                Err(error) => exchange.save(Response::of(Err(error)))?,
            }
            chunk
        }))
    }
}

/// A request being recorded. It is also saved on drop, because a call drops a request that times out or is certain to
/// be invalid, and the replay needs those too.
struct PendingExchange<'a, P: Provider> {
    recorder: &'a Recorder<P>,
    /// `None` once saved.
    request: Option<String>,
    heartbeat: Heartbeat,
    /// What has arrived, if it is a stream.
    text: Option<String>,
}

impl<'a, P: Provider> PendingExchange<'a, P> {
    fn new(recorder: &'a Recorder<P>, request: &Request, text: Option<String>) -> Self {
        Self { recorder, request: Some(fingerprint(request, VERSION)), heartbeat: request.heartbeat.clone(), text }
    }

    fn save(&mut self, response: Response) -> Result<(), ProviderError> {
        self.request.take().map_or(Ok(()), |request| self.recorder.write_line(&Exchange { request, response }))
    }
}

impl<P: Provider> Drop for PendingExchange<'_, P> {
    fn drop(&mut self) {
        let response = if self.heartbeat.has_expired() {
            Response::of(Err(&ProviderError::new(Fault::Timeout, "the provider stayed silent")))
        } else if let Some(text) = self.text.take() {
            Response::Dropped { text }
        } else {
            return;
        };
        // `drop` cannot return the error. A replay will report the missing exchange.
        let _ = self.save(response);
    }
}
