//! A reply as it is being read, the same for every wire format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use structured_core::Mode;
use structured_core::provider::{Reply, Request, Stop, Usage};

#[derive(Default)]
pub(crate) struct Draft {
    /// The answer's text, without reasoning.
    pub text: String,
    /// The tool calls, by their place in the reply.
    pub calls: BTreeMap<usize, ToolCall>,
    /// Reasoning that must go back with a tool call, as text or as the provider's signed blocks.
    pub reasoning: String,
    pub signed_blocks: Vec<Value>,
    /// The words of a refusal. Any at all make the reply a refusal, whatever its stop reason.
    pub refusal: String,
    /// How the model stopped, or the reason given if that is not a known one.
    pub stop: Option<Result<Stop, String>>,
    pub usage: Option<Usage>,
    /// An error object inside a successful response.
    pub error: Option<Value>,
    /// The stream has said that nothing follows.
    pub closed: bool,
    /// The text that is arriving is a remark along the way, not the answer.
    pub in_commentary: bool,
    pub max_output_tokens: Option<u32>,
    expects_call: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text as the model wrote it, so that a repeated key or a huge number reaches the reader.
    pub arguments: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

/// A reply that called a tool, as [`Reply::turn`] carries it to a repair.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Turn {
    pub text: String,
    pub reasoning: String,
    pub signed_blocks: Vec<Value>,
    pub calls: Vec<ToolCall>,
}

/// Why a successful response holds no reply.
#[derive(Debug)]
pub(crate) enum NoReply {
    Error(Value),
    NoStopReason,
    UnknownStop(String),
}

impl Draft {
    pub fn new(request: &Request) -> Self {
        let expects_call = request.format.mode == Mode::Tool;
        Self { expects_call, max_output_tokens: request.max_output_tokens, ..Self::default() }
    }

    pub fn add_text(&mut self, text: Option<String>) {
        append(&mut self.text, text);
    }

    /// Adds a tool call that arrived whole.
    pub fn add_call(&mut self, call: ToolCall) {
        self.calls.insert(self.calls.len(), call);
    }

    /// Notes a stop reason. A later "finished" never overrules an earlier cut or refusal.
    pub fn stop_for(&mut self, reason: Option<String>, meaning: impl FnOnce(&str) -> Option<Stop>) {
        if let Some(reason) = reason.filter(|reason| !reason.is_empty())
            && matches!(self.stop, None | Some(Ok(Stop::Complete)))
        {
            self.stop = Some(meaning(&reason).ok_or(reason));
        }
    }

    pub fn is_unfinished(&self) -> bool {
        self.stop.is_none() && self.error.is_none()
    }

    /// What a stream shows. In tool mode prose is held back, since a call may yet follow and replace it.
    pub fn answer_so_far(&self) -> &str {
        if self.expects_call { self.calls.values().next().map_or("", |call| &call.arguments) } else { &self.text }
    }

    pub fn into_reply(self) -> Result<Reply, NoReply> {
        if let Some(error) = self.error {
            return Err(NoReply::Error(error));
        }
        let stop = match self.stop.ok_or(NoReply::NoStopReason)? {
            _ if !self.refusal.is_empty() => Stop::Refused,
            stop => stop.map_err(NoReply::UnknownStop)?,
        };
        if self.calls.is_empty() {
            let only_refusal = self.text.is_empty();
            return Ok(Reply::new(stop, if only_refusal { self.refusal } else { self.text }));
        }

        let mut calls: Vec<_> = self.calls.into_values().collect();
        for call in calls.iter_mut().filter(|call| stop == Stop::Complete && call.arguments.is_empty()) {
            // A stream sends no text at all for a call without arguments.
            call.arguments = "{}".into();
        }
        // Every call goes into the text: two different answers are for the reader to object to, not to choose between.
        let arguments: Vec<_> = calls.iter().map(|call| call.arguments.as_str()).collect();
        let mut reply = Reply::new(stop, arguments.join("\n"));
        if stop == Stop::Complete {
            let turn = Turn { text: self.text, reasoning: self.reasoning, signed_blocks: self.signed_blocks, calls };
            reply.turn = serde_json::to_value(turn).ok();
        }
        Ok(reply)
    }
}

/// Appends without a copy when the piece is the first, as it is in a whole response.
pub(super) fn append(text: &mut String, piece: Option<String>) {
    match piece {
        Some(piece) if text.is_empty() => *text = piece,
        Some(piece) => text.push_str(&piece),
        None => {}
    }
}

/// Usage from counts that a server may each leave out.
pub(super) fn usage(
    input: Option<u64>,
    output: Option<u64>,
    cached: Option<u64>,
    reasoning: Option<u64>,
) -> Option<Usage> {
    input.or(output)?;
    let mut usage = Usage::new(input.unwrap_or(0), output.unwrap_or(0));
    usage.cached_tokens = cached.unwrap_or(0);
    usage.reasoning_tokens = reasoning.unwrap_or(0);
    Some(usage)
}

/// The sum of the counts that were given, if any was.
pub(super) fn total<const N: usize>(counts: [Option<u64>; N]) -> Option<u64> {
    counts.into_iter().flatten().reduce(u64::saturating_add)
}
