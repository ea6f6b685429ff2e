//! The embedded model: a Llama, Qwen or Granite chat model that runs in this process, with every token
//! constrained by the contract.
//!
//! A request travels from [`Local`] to the `worker` thread, which loads a `model` from its `source` once.
//! The model turns the conversation into tokens (`chat_template`, `vocabulary`), and the `network` then proposes
//! each next token among those that the `grammar` allows.

mod caller;
mod chat_template;
mod cursor;
mod error;
mod generation;
mod grammar;
mod lark;
mod model;
mod network;
mod null_choice;
mod number_guard;
mod sampler;
mod source;
mod vocabulary;
mod votes;
mod worker;

use std::path::PathBuf;
use std::sync::OnceLock;

use futures_lite::{StreamExt, stream};
use structured_core::provider::{Chunk, ChunkStream, Profile, ReplyFuture, Request};
use structured_core::{Dialect, Mode, Provider};

use self::error::{Result, bad_request, stopped};
use self::source::{Hub, Source};
use self::worker::{Settings, Worker};
use crate::error::misconfigured;

/// A model that runs on this machine's processor, with no key and no server.
///
/// The first call downloads the model if it must, and loads it. It then stays in memory until this value is
/// dropped, so share one `Local` between tasks. Calls take turns on threads of its own, with any async
/// runtime or none.
///
/// ```
/// use structured_providers::Local;
///
/// let provider = Local::new("ibm-granite/granite-4.0-350m")?.threads(4);
/// # Ok::<(), structured_core::provider::ProviderError>(())
/// ```
pub struct Local {
    profile: Profile,
    settings: Settings,
    worker: OnceLock<Result<Worker>>,
}

impl Local {
    /// The model that is used when none is named.
    pub const DEFAULT_MODEL: &str = "ibm-granite/granite-4.0-350m";

    /// The part of JSON Schema that is enforced token by token.
    pub const DIALECT: Dialect = grammar::DIALECT;

    /// The model in a folder, or the one with a Hugging Face name: `owner/name` or `owner/name@revision`.
    ///
    /// # Errors
    ///
    /// [`Fault::Configuration`](structured_core::provider::Fault::Configuration) if `model` is neither a folder nor a
    /// well-formed name.
    pub fn new(model: &str) -> Result<Self> {
        let mut profile = Profile::new("local", model);
        profile.modes = vec![Mode::Native, Mode::Prompt];
        profile.dialect = Self::DIALECT;
        profile.has_logprobs = true;
        profile.default_output_tokens = Some(model::DEFAULT_OUTPUT_TOKENS);
        let source = Source::parse(model)?.ok_or_else(|| {
            misconfigured(format!(
                "{model:?} is neither a folder nor a Hugging Face name such as {}",
                Self::DEFAULT_MODEL
            ))
        })?;
        let settings = Settings { source, hub: Hub::from_env(), threads: 0, skip_forced_tokens: true };
        Ok(Self { profile, settings, worker: OnceLock::new() })
    }

    /// Computes on this many threads. The default is `RAYON_NUM_THREADS`, or one per core.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        self.with(|settings| settings.threads = threads)
    }

    /// Downloads from this address. The default is `HF_ENDPOINT`, or `https://huggingface.co`.
    #[must_use]
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        self.with(|settings| settings.hub.endpoint = url.into())
    }

    /// Keeps downloads in this folder. The default is the cache that Hugging Face's own tools use.
    #[must_use]
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        self.with(|settings| settings.hub.cache = Some(folder.into()))
    }

    /// Gives every token a pass of its own through the network: the benchmark's baseline.
    #[doc(hidden)]
    #[must_use]
    pub fn token_by_token(self) -> Self {
        self.with(|settings| settings.skip_forced_tokens = false)
    }

    fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        // A running worker has the old settings.
        self.worker.take();
        self
    }

    fn submit(&self, request: Request) -> Result<ChunkStream<'static>> {
        if request.messages.iter().any(|message| !message.attachments.is_empty()) {
            return Err(bad_request("the embedded model reads text only; send images and PDFs to another provider"));
        }
        if !self.profile.modes.contains(&request.format.mode) {
            return Err(bad_request(format!("the embedded model has no {} mode", request.format.mode)));
        }
        let worker = self.worker.get_or_init(|| Worker::start(self.settings.clone()));
        worker.as_ref().map_err(Clone::clone)?.submit(request)
    }
}

impl Provider for Local {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        Box::pin(async move {
            let mut chunks = self.submit(request)?;
            while let Some(chunk) = chunks.try_next().await? {
                if let Chunk::End(reply) = chunk {
                    return Ok(reply);
                }
            }
            Err(stopped())
        })
    }

    fn stream(&self, request: Request) -> ChunkStream<'_> {
        self.submit(request).unwrap_or_else(|error| Box::pin(stream::once(Err(error))))
    }
}

impl std::fmt::Debug for Local {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Local({})", self.profile.model)
    }
}
