use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fmt, fs};

use futures_lite::stream;
use serde::Deserialize;
use serde_json::Deserializer;
use structured_core::Provider;
use structured_core::provider::{Chunk, ChunkStream, Profile, ProviderError, ReplyFuture, Request};

use super::file::{Exchange, Header, Response, VERSION, Version, fingerprint};
use crate::error::misconfigured;

/// About the size of a few tokens, so that a replayed stream shows partial values.
const CHUNK_BYTES: usize = 16;

/// Answers from a [`Recorder`](super::Recorder)'s file, with no key and no network.
///
/// A call gets the replies that were recorded for the same messages, contract, examples and options, in their order.
/// Different calls may come in any order. Each reply is given once, and is checked against the contract like any other.
pub struct Replayer {
    profile: Profile,
    path: PathBuf,
    version: u64,
    remaining: Mutex<HashMap<String, VecDeque<Response>>>,
}

impl Replayer {
    /// Reads the recording at `path`.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is not a recording, or was made by a later release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ProviderError> {
        let path = path.as_ref();
        let failure = |why: &dyn fmt::Display| misconfigured(format!("cannot replay {}: {why}", path.display()));
        // serde's own message may quote a reply, so it goes in the detail.
        let malformed = |error: serde_json::Error| {
            failure(&format_args!("line {} is not part of a recording", error.line())).with_detail(error.to_string())
        };
        let text = fs::read_to_string(path).map_err(|error| failure(&error))?;
        let text = text.trim_start_matches('\u{feff}');

        let version = Version::deserialize(&mut Deserializer::from_str(text)).map_err(malformed)?.structured_recording;
        if !(1..=VERSION).contains(&version) {
            return Err(failure(&format_args!("it has format version {version}: update structured-providers")));
        }
        let mut values = Deserializer::from_str(text);
        let profile = Header::deserialize(&mut values).map_err(malformed)?.into_profile();
        let mut remaining = HashMap::<_, VecDeque<Response>>::new();
        for exchange in values.into_iter() {
            let Exchange { request, response } = exchange.map_err(malformed)?;
            let responses = remaining.entry(request).or_default();
            if let Some(previous) = responses.back_mut().filter(|_| version == 1) {
                previous.upgrade(&response);
            }
            responses.push_back(response);
        }
        Ok(Self { profile, path: path.into(), version, remaining: Mutex::new(remaining) })
    }

    fn next(&self, request: &Request) -> Result<Response, ProviderError> {
        let mut remaining = self.remaining.lock().unwrap_or_else(PoisonError::into_inner);
        let why = match remaining.get_mut(&fingerprint(request, self.version)).map(VecDeque::pop_front) {
            Some(Some(response)) => return Ok(response),
            Some(None) => "no more replies",
            None => "no reply",
        };
        Err(misconfigured(format!(
            "{} has {why} for these messages, this type and these options: record again",
            self.path.display()
        )))
    }
}

impl Provider for Replayer {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        Box::pin(async move { self.next(&request)?.into_result() })
    }

    fn stream(&self, request: Request) -> ChunkStream<'_> {
        let response = self.next(&request);
        let mut rest = response.as_ref().map_or("", Response::text);
        let mut chunks = Vec::new();
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
            chunks.push(Ok(Chunk::Text(piece.into())));
            rest = after;
        }
        chunks.push(response.and_then(Response::into_result).map(Chunk::End));
        Box::pin(stream::iter(chunks))
    }
}

impl fmt::Debug for Replayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replayer").field("path", &self.path).finish_non_exhaustive()
    }
}
