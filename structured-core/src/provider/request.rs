use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Heartbeat, Tool, ToolStep};
use crate::json::digest::{bytes, data, list, text};
use crate::message::{Message, Role};
use crate::schema::Schema;
use crate::schema::fingerprint::as_shown;
use crate::text::boundary;

/// How the contract reaches the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// The provider's structured output, which enforces the schema.
    Native,
    /// A call to one tool, whose parameters are the schema.
    Tool,
    /// The provider's JSON-object mode, with the contract in the prompt.
    Json,
    /// The contract in the prompt, and nothing else.
    Prompt,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The shape that a request asks for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Format {
    /// How to ask.
    pub mode: Mode,
    /// A name for the schema or the tool, matching `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
    pub name: String,
    /// The wire schema, to be sent as it is in the native and tool modes.
    pub schema: Arc<Value>,
    /// Whether the schema is in the provider's dialect, so that the provider can enforce it.
    /// Always true in native mode.
    pub strict: bool,
}

impl Format {
    /// A strict format. Calls build their own; this is for testing a provider.
    pub fn new(mode: Mode, name: impl Into<String>, schema: Value) -> Self {
        Self { mode, name: name.into(), schema: Arc::new(schema), strict: true }
    }
}

/// One request to a model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// The whole conversation. A repair ends with the failed output, unless that was blank, and
    /// a user turn that lists the issues.
    pub messages: Vec<Message>,
    /// The shape to ask for.
    pub format: Format,
    /// Present on a repair whose failed reply carried a [`turn`](super::Reply::turn).
    pub replay: Option<Replay>,
    /// The caller's tools. Offered only to a provider that [takes them](super::Profile::tools).
    pub tools: Vec<Tool>,
    /// The turns so far in which the model called them. Send each at its position among the messages.
    pub steps: Vec<ToolStep>,
    /// The caller's limit. Without one, send none unless the API demands it.
    pub max_output_tokens: Option<u32>,
    /// The caller's temperature. Without one, send none.
    pub temperature: Option<f64>,
    /// Whether the reply must have its [`tokens`](super::Reply::tokens). Asked only of a provider that
    /// [has them](super::Profile::has_logprobs).
    pub logprobs: bool,
    /// The answers of the examples that were chosen for being like this input, in wire form and the nearest first. The
    /// messages show them already. A provider that picks tokens itself can also lean towards them.
    pub nearest_answers: Vec<Value>,
    /// Beat it while a reply arrives that shows no text yet.
    pub heartbeat: Heartbeat,
    pub(crate) input: Option<Arc<CallInput>>,
}

/// All that the caller wrote, and that the model's answer depends on.
#[derive(Debug)]
pub(crate) struct CallInput {
    pub messages: Arc<Vec<Message>>,
    pub schema: Arc<Schema>,
    pub examples: Arc<Vec<(String, Value)>>,
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    pub mode: Option<Mode>,
    pub upper_bounds: bool,
    pub tools: Vec<(String, Arc<Schema>)>,
}

impl CallInput {
    /// Users store these, so the order and the form of the parts must never change.
    fn fingerprint(&self) -> u64 {
        let messages = self.messages.iter().map(|message| {
            let attachments = message.attachments.iter().map(|file| list([text(&file.media_type), bytes(&file.bytes)]));
            list([data(&json!(message.role)), text(&message.content), list(attachments)])
        });
        let examples = self.examples.iter().map(|(input, output)| list([text(input), data(output)]));
        let options = json!([self.temperature, self.max_output_tokens, self.mode, self.upper_bounds]);
        let tools = self.tools.iter().map(|(name, arguments)| list([text(name), as_shown(arguments)]));
        list([list(messages), as_shown(&self.schema), list(examples), data(&options)].into_iter().chain(tools))
    }
}

impl PartialEq for CallInput {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }
}

impl Request {
    /// A request with no limits. Calls build their own; this is for testing a provider.
    pub fn new(messages: Vec<Message>, format: Format) -> Self {
        Self {
            messages,
            format,
            replay: None,
            tools: Vec::new(),
            steps: Vec::new(),
            max_output_tokens: None,
            temperature: None,
            logprobs: false,
            nearest_answers: Vec::new(),
            heartbeat: Heartbeat::default(),
            input: None,
        }
    }

    /// The messages as the caller gave them, without the call's instructions, examples or repair.
    pub fn original_messages(&self) -> &[Message] {
        self.input.as_ref().map_or(&self.messages, |input| &input.messages)
    }

    /// Each of the user's own messages, cut wherever a grounded string may start or end. A provider whose dialect
    /// lists the keyword `x-grounded` limits such a string to a run of these.
    pub fn source_words(&self) -> impl Iterator<Item = impl Iterator<Item = &str>> {
        let sources = self.original_messages().iter().filter(|message| message.role == Role::User);
        sources.map(|message| boundary::words(&message.content))
    }

    /// 16 hexadecimal digits for what the caller asks: the messages, the contract with its descriptions, the examples,
    /// the tools, the temperature and the token limit. It is the same for every request of one call, and in every release,
    /// however the library words a prompt. `None` for a request that no call made.
    pub fn call_fingerprint(&self) -> Option<String> {
        Some(format!("{:016x}", self.input.as_ref()?.fingerprint()))
    }
}

/// A repair in the provider's own terms: send `messages[..history]`, the turn, then the feedback.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Replay {
    /// How many of the request's messages come before the failed turn.
    pub history: usize,
    /// The failed reply's [`turn`](super::Reply::turn).
    pub turn: Value,
    /// The issues, worded for the model.
    pub feedback: String,
}

impl Replay {
    /// Calls build their own; this is for testing a provider.
    pub fn new(history: usize, turn: Value, feedback: impl Into<String>) -> Self {
        Self { history, turn, feedback: feedback.into() }
    }
}
