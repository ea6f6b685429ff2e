use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{fmt, fs};

use futures_lite::stream;
use serde::Deserialize;
use serde_json::Deserializer;
use structured_core::Provider;
use structured_core::provider::{Chunk, ChunkStream, Profile, ProviderError, ReplyFuture, Request};

use super::file::{Ending, Exchange, Header, VERSION, Version, fingerprint};
use crate::connect::misconfigured;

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
    unplayed: Mutex<HashMap<String, VecDeque<Ending>>>,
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
        let mut unplayed = HashMap::<_, VecDeque<Ending>>::new();
        for exchange in values.into_iter() {
            let Exchange { request, ending } = exchange.map_err(malformed)?;
            let endings = unplayed.entry(request).or_default();
            if let Some(previous) = endings.back_mut().filter(|_| version == 1) {
                previous.upgrade(&ending);
            }
            endings.push_back(ending);
        }
        Ok(Self { profile, path: path.into(), version, unplayed: Mutex::new(unplayed) })
    }

    fn next(&self, request: &Request) -> Result<Ending, ProviderError> {
        let mut unplayed = self.unplayed.lock().unwrap_or_else(PoisonError::into_inner);
        let why = match unplayed.get_mut(&fingerprint(request, self.version)).map(VecDeque::pop_front) {
            Some(Some(ending)) => return Ok(ending),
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
        let ending = self.next(&request);
        let mut rest = ending.as_ref().map_or("", Ending::text);
        let mut chunks = Vec::new();
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
            chunks.push(Ok(Chunk::Text(piece.into())));
            rest = after;
        }
        chunks.push(ending.and_then(Ending::into_result).map(Chunk::End));
        Box::pin(stream::iter(chunks))
    }
}

impl fmt::Debug for Replayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replayer").field("path", &self.path).finish_non_exhaustive()
    }
}
