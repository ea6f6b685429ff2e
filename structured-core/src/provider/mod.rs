//! The boundary between the call loop and a model: what a provider is asked, and what it answers.

mod chain;
mod error;
mod heartbeat;
mod reply;
mod request;
mod tool;

use std::pin::Pin;
use std::sync::Arc;

use futures_lite::{Stream, StreamExt, stream};

pub use chain::Chain;
pub use error::{Fault, ProviderError};
pub use heartbeat::Heartbeat;
pub use reply::{Chunk, Metadata, Reply, Stop, Token, Usage};
pub(crate) use request::CallInput;
pub use request::{Format, Mode, Replay, Request};
pub use tool::{Tool, ToolCall, ToolResult, ToolStep, ToolSupport};

use crate::schema::Dialect;

/// What [`Provider::send`] returns.
pub type ReplyFuture<'a> = Pin<Box<dyn Future<Output = Result<Reply, ProviderError>> + Send + 'a>>;

/// What [`Provider::stream`] returns.
pub type ChunkStream<'a> = Pin<Box<dyn Stream<Item = Result<Chunk, ProviderError>> + Send + 'a>>;

/// A model that can be asked.
///
/// A provider makes one request and classifies what came back. It never retries, never edits the
/// schema and never parses the answer: the call does all three. Dropping the future or the stream
/// must cancel the request.
pub trait Provider: Send + Sync {
    /// Who this is and what it can do.
    fn profile(&self) -> &Profile;

    /// Makes one request and waits for the whole reply.
    fn send(&self, request: Request) -> ReplyFuture<'_>;

    /// Makes one request and yields the answer's text as it arrives, then [`Chunk::End`].
    ///
    /// By default the whole reply arrives at once.
    fn stream(&self, request: Request) -> ChunkStream<'_> {
        Box::pin(stream::once_future(self.send(request)).map(|reply| reply.map(Chunk::End)))
    }
}

/// A provider's identity and abilities.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The provider's name in reports and traces, such as `openai`.
    pub provider: String,
    /// The model's name.
    pub model: String,
    /// The modes that it offers, best first. A call takes the first that can carry its contract.
    pub modes: Vec<Mode>,
    /// The schemas that it enforces in native mode and for strict tools.
    pub dialect: Dialect,
    /// Whether the model sees the schema in native mode. If not, the prompt describes it too.
    pub shows_schema: bool,
    /// The limit on a reply when the caller sets none, if the provider has one of its own.
    pub default_output_tokens: Option<u32>,
    /// Whether it can give the log probabilities of its tokens, in every mode but tool mode.
    pub has_logprobs: bool,
    /// Whether it takes a request's [`tools`](Request::tools) and [`steps`](Request::steps).
    pub tools: ToolSupport,
}

impl Profile {
    /// A model that only takes a prompt. Set the other fields for one that can do more.
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            model: model.into(),
            modes: vec![Mode::Prompt],
            dialect: Dialect::JSON_SCHEMA,
            shows_schema: false,
            default_output_tokens: None,
            has_logprobs: false,
            tools: ToolSupport::None,
        }
    }
}

impl std::fmt::Debug for dyn Provider + '_ {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Profile { provider, model, .. } = self.profile();
        write!(f, "Provider({provider}:{model})")
    }
}

macro_rules! provider_through {
    ($($pointer:ty),*) => {$(
        impl<P: Provider + ?Sized> Provider for $pointer {
            fn profile(&self) -> &Profile {
                (**self).profile()
            }

            fn send(&self, request: Request) -> ReplyFuture<'_> {
                (**self).send(request)
            }

            fn stream(&self, request: Request) -> ChunkStream<'_> {
                (**self).stream(request)
            }
        }
    )*};
}

provider_through!(&P, Box<P>, Arc<P>);
