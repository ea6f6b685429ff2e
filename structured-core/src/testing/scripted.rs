use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures_lite::{StreamExt, stream};
use futures_timer::Delay;

use crate::provider::{
    Chunk, ChunkStream, Fault, Mode, Profile, Provider, ProviderError, Reply, ReplyFuture, Request, Stop, Token,
    ToolCall, ToolSupport,
};
use crate::schema::Dialect;

/// A provider that gives prepared replies in order, and remembers what it was asked.
///
/// ```
/// use structured_core::provider::{Fault, ProviderError, Reply, Stop};
/// use structured_core::testing::Scripted;
///
/// let provider = Scripted::new(["not JSON"])
///     .then(ProviderError::new(Fault::RateLimited, "slow down"))
///     .then(Reply::new(Stop::Refused, "I cannot help with that."));
/// ```
#[derive(Debug)]
pub struct Scripted {
    profile: Profile,
    steps: Mutex<VecDeque<Step>>,
    requests: Mutex<Vec<Request>>,
    streamed_bytes: AtomicUsize,
    chunk_bytes: usize,
    delay: Duration,
}

/// One answer of a [`Scripted`] provider: a complete reply's text, tokens or [`ToolCall`]s, a [`Reply`] or a [`ProviderError`].
#[derive(Clone, Debug)]
pub struct Step(Result<Reply, ProviderError>);

impl From<&str> for Step {
    fn from(text: &str) -> Self {
        String::from(text).into()
    }
}

impl From<String> for Step {
    fn from(text: String) -> Self {
        Reply::new(Stop::Complete, text).into()
    }
}

/// A complete reply from its tokens, each with its probability from 0 to 1.
impl<const N: usize> From<[(&str, f64); N]> for Step {
    fn from(tokens: [(&str, f64); N]) -> Self {
        let mut reply = Reply::new(Stop::Complete, String::from_iter(tokens.map(|(text, _)| text)));
        reply.tokens = tokens.map(|(text, probability)| Token::new(text, probability.ln())).into();
        reply.into()
    }
}

impl<const N: usize> From<[ToolCall; N]> for Step {
    fn from(calls: [ToolCall; N]) -> Self {
        let mut reply = Reply::new(Stop::Complete, "");
        reply.tool_calls = calls.into();
        reply.into()
    }
}

impl From<Reply> for Step {
    fn from(reply: Reply) -> Self {
        Self(Ok(reply))
    }
}

impl From<ProviderError> for Step {
    fn from(error: ProviderError) -> Self {
        Self(Err(error))
    }
}

impl Scripted {
    /// Replies are written in the contract's own form, unless a [`dialect`](Self::dialect) is set. A request
    /// after the last one is a configuration error.
    pub fn new(steps: impl IntoIterator<Item = impl Into<Step>>) -> Self {
        Self {
            profile: Profile {
                has_logprobs: true,
                tools: ToolSupport::Together,
                ..Profile::new("scripted", "scripted")
            },
            steps: Mutex::new(steps.into_iter().map(Into::into).collect()),
            requests: Mutex::default(),
            streamed_bytes: AtomicUsize::new(0),
            chunk_bytes: 8,
            delay: Duration::ZERO,
        }
    }

    /// Adds an answer.
    #[must_use]
    pub fn then(mut self, step: impl Into<Step>) -> Self {
        self.steps.get_mut().unwrap_or_else(PoisonError::into_inner).push_back(step.into());
        self
    }

    /// Gives the model a name, to tell the providers of a chain apart in a report.
    #[must_use]
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.profile.model = model.into();
        self
    }

    /// Acts as a provider with this dialect and every mode. Replies are then in wire form.
    #[must_use]
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.profile.dialect = dialect;
        self.profile.shows_schema = true;
        self.profile.modes = vec![Mode::Native, Mode::Tool, Mode::Json, Mode::Prompt];
        self
    }

    /// Acts as a provider with this support for tools. By default it takes them in every mode.
    #[must_use]
    pub fn tools(mut self, support: ToolSupport) -> Self {
        self.profile.tools = support;
        self
    }

    /// About how many bytes each streamed chunk has. 8 by default.
    #[must_use]
    pub fn chunk_bytes(mut self, bytes: usize) -> Self {
        self.chunk_bytes = bytes.max(1);
        self
    }

    /// Waits this long before each reply, and before each streamed chunk.
    #[must_use]
    pub fn delay(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }

    /// The requests so far.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// How much text streams have taken from it. An aborted reply counts only as far as it was read.
    pub fn streamed_bytes(&self) -> usize {
        self.streamed_bytes.load(Ordering::Relaxed)
    }

    fn answer(&self, request: Request) -> Result<Reply, ProviderError> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner).push(request);
        let step = self.steps.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
        step.map_or_else(
            || Err(ProviderError::new(Fault::Configuration, "the script has no more replies")),
            |step| step.0,
        )
    }

    async fn after_delay<T>(&self, value: T) -> T {
        if !self.delay.is_zero() {
            Delay::new(self.delay).await;
        }
        value
    }
}

impl Provider for Scripted {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        Box::pin(self.after_delay(self.answer(request)))
    }

    fn stream(&self, request: Request) -> ChunkStream<'_> {
        let answer = self.answer(request);
        let text = answer.as_ref().map(|reply| reply.text.clone()).unwrap_or_default();
        let mut sent = 0_usize;
        let pieces = std::iter::from_fn(move || {
            let piece = &text[sent..text.ceil_char_boundary(sent.saturating_add(self.chunk_bytes))];
            sent += piece.len();
            self.streamed_bytes.fetch_add(piece.len(), Ordering::Relaxed);
            (!piece.is_empty()).then(|| Ok(Chunk::Text(piece.into())))
        });
        Box::pin(stream::iter(pieces.chain([answer.map(Chunk::End)])).then(|chunk| self.after_delay(chunk)))
    }
}
