use std::fmt;
use std::iter::Sum;
use std::ops::Add;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ToolCall;

/// How the model stopped. Only a complete reply can become a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// It finished its answer.
    Complete,
    /// It declined, or a filter stopped it.
    Refused,
    /// It reached a token limit.
    Truncated,
    /// The provider itself threw the output out as malformed, or the model called a tool that it was not given. The
    /// call repairs it.
    Malformed,
}

/// What a model answered.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// How the model stopped.
    pub stop: Stop,
    /// The tool call's arguments if there was one, else the answer without its reasoning.
    pub text: String,
    /// The tokens used, if the provider said.
    pub usage: Option<Usage>,
    /// The turn in the provider's own format, for when a repair must send more than its text
    /// (a tool call's id, signed reasoning). It comes back in [`Request::replay`](super::Request::replay).
    pub turn: Option<Value>,
    /// What the provider said about its response, for traces.
    pub metadata: Metadata,
    /// What the model wrote, if [`Request::logprobs`](super::Request::logprobs) asked for it. Tokens of reasoning may
    /// come before those of the text.
    pub tokens: Vec<Token>,
    /// Every call in a complete reply to a request that offers [`tools`](super::Request::tools). A call that gives the
    /// answer is among them, under the format's name.
    pub tool_calls: Vec<ToolCall>,
}

/// A token that a model wrote.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Token {
    /// Its text, which may start or end inside a character.
    pub bytes: Vec<u8>,
    /// The natural logarithm of its probability. It is 0 for a token that a grammar forced.
    pub logprob: f64,
}

impl Token {
    /// A token with this text.
    pub fn new(bytes: impl Into<Vec<u8>>, logprob: f64) -> Self {
        Self { bytes: bytes.into(), logprob }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Token({} bytes, {})", self.bytes.len(), self.logprob)
    }
}

/// What a provider said about its response, in its own words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// The response's id.
    pub id: Option<String>,
    /// The model that served it.
    pub model: Option<String>,
    /// Why the model stopped.
    pub finish_reason: Option<String>,
}

impl Reply {
    /// A reply with no usage.
    pub fn new(stop: Stop, text: impl Into<String>) -> Self {
        Self {
            stop,
            text: text.into(),
            usage: None,
            turn: None,
            metadata: Metadata::default(),
            tokens: Vec::new(),
            tool_calls: Vec::new(),
        }
    }

    /// Adds the tokens used.
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.usage = Some(usage);
        self
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reply({:?}, {} bytes, {:?})", self.stop, self.text.len(), self.usage)
    }
}

/// A piece of a streamed reply.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a box would cost every provider a line, and chunks are not stored")]
pub enum Chunk {
    /// More of the answer's text.
    Text(String),
    /// The whole reply, once the provider has said how it stopped and nothing more can follow.
    ///
    /// Its text is what counts. Where that does not continue the chunks (a tool call after some
    /// prose), the call reads it afresh.
    End(Reply),
}

/// Tokens used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent, the cached ones included.
    pub input_tokens: u64,
    /// Tokens generated, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that was read from a cache.
    pub cached_tokens: u64,
    /// The part of the output that was reasoning.
    pub reasoning_tokens: u64,
}

impl Usage {
    /// Usage with no cached or reasoning tokens.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    /// Input and output together.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cached_tokens: self.cached_tokens.saturating_add(other.cached_tokens),
            reasoning_tokens: self.reasoning_tokens.saturating_add(other.reasoning_tokens),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
