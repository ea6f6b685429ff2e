//! The format of a recording: JSON Lines, a [`Header`] and then an [`Exchange`] for each request.
//!
//! Users keep these files, so every later release must read each version. Version 1 matched a call by its messages
//! and its type's name alone, and did not say which errors made the call change its mode.

use std::hash::Hasher;
use std::time::Duration;

use fnv::FnvHasher;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use structured_core::provider::{Fault, Profile, ProviderError, Reply, Request, Stop, Token, ToolCall, ToolSupport};
use structured_core::{Dialect, Mode, Usage};

pub(super) const VERSION: u64 = 2;

/// A call waits no longer than this for a retry, so a longer hint changes what it does next.
const MAX_WAIT: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
pub(super) struct Version {
    pub structured_recording: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    structured_recording: u64,
    provider: String,
    model: String,
    modes: Vec<Mode>,
    shows_schema: bool,
    #[serde(default)]
    has_logprobs: bool,
    #[serde(default)]
    tools: ToolSupport,
    #[serde(skip_serializing_if = "Option::is_none")]
    default_output_tokens: Option<u32>,
    dialect: StoredDialect,
}

impl Header {
    pub fn of(profile: &Profile) -> Self {
        let Profile {
            provider, model, modes, shows_schema, has_logprobs, tools, default_output_tokens, dialect, ..
        } = profile.clone();
        let dialect = StoredDialect::of(&dialect);
        Self {
            structured_recording: VERSION,
            provider,
            model,
            modes,
            shows_schema,
            has_logprobs,
            tools,
            default_output_tokens,
            dialect,
        }
    }

    pub fn into_profile(self) -> Profile {
        let mut profile = Profile::new(self.provider, self.model);
        profile.modes = self.modes;
        profile.shows_schema = self.shows_schema;
        profile.has_logprobs = self.has_logprobs;
        profile.tools = self.tools;
        profile.default_output_tokens = self.default_output_tokens;
        profile.dialect = self.dialect.into_dialect();
        profile
    }
}

macro_rules! stored_dialect {
    ($($flag:ident),*; $($limit:ident),*) => {
        /// The parts of a dialect that decide the mode and a reply's wire form. They are stored, not looked
        /// up by name, so that a reply reads the same under a custom dialect or after a built-in one changes.
        #[derive(Serialize, Deserialize)]
        struct StoredDialect {
            name: String,
            // A missing flag is newer than the recording. `false` gives the wire form from before the flag existed.
            $(#[serde(default)] $flag: bool,)*
            $(#[serde(skip_serializing_if = "Option::is_none")] $limit: Option<usize>,)*
        }

        impl StoredDialect {
            fn of(dialect: &Dialect) -> Self {
                Self {
                    name: dialect.name.into(),
                    $($flag: dialect.$flag,)*
                    $($limit: Some(dialect.$limit).filter(|&limit| limit != usize::MAX),)*
                }
            }

            fn into_dialect(self) -> Dialect {
                let named = Dialect::ALL.iter().find(|dialect| dialect.name == self.name);
                Dialect {
                    $($flag: self.$flag,)*
                    $($limit: self.$limit.unwrap_or(usize::MAX),)*
                    ..*named.unwrap_or(&Dialect { name: "recorded", ..Dialect::OPENAI_BASIC })
                }
            }
        }
    };
}

stored_dialect! {
    any_root, optional_fields, maps, tuples, any_value, references, required_recursion, optional_recursion,
    skips_optional_fields, null_defaults, plain_literals, plain_tool_keys;
    max_properties, max_optional, max_unions, max_depth, max_enum_values, max_large_enum_chars, max_chars
}

#[derive(Serialize, Deserialize)]
pub(super) struct Exchange {
    /// The request's [`fingerprint`].
    pub request: String,
    #[serde(flatten)]
    pub response: Response,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Response {
    Reply {
        stop: Stop,
        text: String,
        usage: Option<Usage>,
        #[serde(skip_serializing_if = "Option::is_none")]
        turn: Option<Value>,
        /// Each with its log probability. A piece of a character is stored as U+FFFD, which changes no confidence.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tokens: Vec<(String, f64)>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall>,
    },
    /// The detail is not stored, because it may quote a prompt. Nor is a short retry delay, which would only slow a
    /// test down.
    Error {
        fault: Fault,
        message: String,
        status: Option<u16>,
        usage: Option<Usage>,
        #[serde(default)]
        is_schema_too_complex: bool,
        #[serde(default)]
        is_mode_refused: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        retry_after: Option<Duration>,
    },
    /// A stream that the caller dropped, with the text that had arrived.
    Dropped { text: String },
}

impl Response {
    pub fn of(result: Result<&Reply, &ProviderError>) -> Self {
        match result {
            Ok(Reply { stop, text, usage, turn, tokens, tool_calls, .. }) => {
                // JSON has no infinity.
                let stored =
                    |token: &Token| (String::from_utf8_lossy(&token.bytes).into(), token.logprob.max(f64::MIN));
                let tokens = tokens.iter().map(stored).collect();
                Self::Reply {
                    stop: *stop,
                    text: text.clone(),
                    usage: *usage,
                    turn: turn.clone(),
                    tokens,
                    tool_calls: tool_calls.clone(),
                }
            }
            Err(error) => Self::Error {
                fault: error.fault,
                message: error.message.clone(),
                status: error.status,
                usage: error.usage,
                is_schema_too_complex: error.is_schema_too_complex,
                is_mode_refused: error.is_mode_refused,
                retry_after: error.retry_after.filter(|wait| *wait > MAX_WAIT),
            },
        }
    }

    /// Infers `is_schema_too_complex`, which version 1 did not store, from the `next` response of the same call. In
    /// that version a call continued after a bad request only if Anthropic's API found the schema too complex.
    pub fn upgrade(&mut self, next: &Self) {
        if let Self::Error { fault: Fault::BadRequest, status: Some(400), is_schema_too_complex, .. } = self {
            *is_schema_too_complex = !matches!(next, Self::Error { fault: Fault::BadRequest, .. });
        }
    }

    /// The text that a stream shows before it ends.
    pub fn text(&self) -> &str {
        match self {
            Self::Reply { text, .. } | Self::Dropped { text } => text,
            Self::Error { .. } => "",
        }
    }

    pub fn into_result(self) -> Result<Reply, ProviderError> {
        match self {
            Self::Reply { stop, text, usage, turn, tokens, tool_calls } => {
                let mut reply = Reply::new(stop, text);
                reply.usage = usage;
                reply.turn = turn;
                reply.tool_calls = tool_calls;
                reply.tokens = tokens.into_iter().map(|(text, logprob)| Token::new(text, logprob)).collect();
                Ok(reply)
            }
            Self::Error { fault, message, status, usage, is_schema_too_complex, is_mode_refused, retry_after } => {
                let mut error = ProviderError::new(fault, message);
                error.status = status;
                error.usage = usage;
                error.is_schema_too_complex = is_schema_too_complex;
                error.is_mode_refused = is_mode_refused;
                error.retry_after = retry_after;
                Err(error)
            }
            Self::Dropped { .. } => Err(ProviderError::new(
                Fault::Configuration,
                "the recorded stream was dropped before it ended, but this call reads on: record again",
            )),
        }
    }
}

/// Tells one call from another without storing its prompt.
///
/// It covers only what the caller wrote. The library's own wording of a contract or a repair may change in
/// any release, and recordings must outlive that.
pub(super) fn fingerprint(request: &Request, version: u64) -> String {
    request.call_fingerprint().filter(|_| version > 1).unwrap_or_else(|| messages_fingerprint(request))
}

fn messages_fingerprint(request: &Request) -> String {
    let mut hasher = FnvHasher::default();
    let mut add = |bytes: &[u8]| {
        hasher.write(&(bytes.len() as u64).to_le_bytes());
        hasher.write(bytes);
    };
    add(request.format.name.as_bytes());
    for message in request.original_messages() {
        add(message.role.as_str().as_bytes());
        add(message.content.as_bytes());
        for attachment in &message.attachments {
            add(&attachment.bytes);
        }
    }
    format!("{:016x}", hasher.finish())
}
