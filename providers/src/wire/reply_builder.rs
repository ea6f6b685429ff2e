//! Builds a reply from a response or from the events of a stream. All adapters share it.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use structured_core::Mode;
use structured_core::provider::{self, Metadata, Reply, Request, Stop, Usage};

use super::logprobs::Logprobs;
use super::response_json::ResponseJson;
use super::stop;
use super::tool_call::{ToolCall, Turn};

#[derive(Default)]
pub(crate) struct ReplyBuilder {
    /// The answer's text, without reasoning.
    pub text: String,
    /// The tool calls, by their place in the reply.
    pub calls: BTreeMap<usize, ToolCall>,
    /// Reasoning that must go back with a tool call.
    pub reasoning: String,
    /// What else must go back with one, in the provider's own form.
    pub blocks: Vec<Value>,
    /// The text of a refusal. If it is not empty, the reply is a refusal, whatever its stop reason.
    pub refusal: String,
    /// How the model stopped, or the reason given if that is not a known one.
    pub stop: Option<Result<Stop, String>>,
    pub usage: Option<Usage>,
    pub metadata: Metadata,
    pub logprobs: Logprobs,
    /// An error object inside a successful response.
    pub error: Option<Value>,
    /// The response is in its API's format, even if it is incomplete.
    pub is_recognised: bool,
    /// The server has said that nothing follows.
    pub is_closed: bool,
    /// The text that is arriving is the model's commentary, not the answer.
    pub is_in_commentary: bool,
    /// What to add to the request in order to get the rest of the reply.
    pub continuation: Option<Map<String, Value>>,
    pub max_output_tokens: Option<u32>,
    /// The usage of the requests before the latest continuation.
    earlier_usage: Option<Usage>,
    has_json_in_reasoning: bool,
    mode: Option<Mode>,
    /// The name of the tool that gives the answer.
    tool: String,
    /// The names of the caller's own tools.
    own_tools: Vec<String>,
}

/// Why a successful response holds no reply.
#[derive(Debug)]
pub(crate) enum NoReply {
    Error(Value),
    /// The response is not in its API's format.
    UnknownFormat,
    NoStopReason,
    UnknownStop(String),
    /// The server enforced the format on the reasoning, and left the answer empty.
    AnswerInReasoning,
}

impl ReplyBuilder {
    pub fn new(request: &Request) -> Self {
        Self {
            mode: Some(request.format.mode),
            tool: request.format.name.clone(),
            own_tools: request.tools.iter().map(|tool| tool.name.clone()).collect(),
            max_output_tokens: request.max_output_tokens,
            ..Self::default()
        }
    }

    /// Adds a message's content: a string, or a list of parts.
    pub fn add_content(&mut self, content: &ResponseJson) {
        self.text.push_str(content.text());
        for part in content.items() {
            match part["type"].text() {
                "text" | "output_text" | "" if !part["thought"].is_true() => {
                    self.text.extend([part.text(), part["text"].text(), part["text"]["value"].text()]);
                    self.refusal.push_str(part["refusal"].text());
                    self.logprobs.read(&part["logprobs"]);
                }
                "refusal" => self.refusal.push_str(part["refusal"].text()),
                _ => {
                    self.note_reasoning(&part["text"]);
                    self.note_reasoning(&part["thinking"]);
                }
            }
        }
    }

    /// Notes whether `reasoning`, a string or a list of parts, may hold the answer's JSON.
    pub fn note_reasoning(&mut self, reasoning: &ResponseJson) {
        let mut texts = reasoning.items().iter().map(|part| &part["text"]).chain([reasoning]);
        self.has_json_in_reasoning |= texts.any(|text| text.text().contains('{'));
    }

    /// Adds a tool call that arrived whole.
    pub fn add_call(&mut self, call: ToolCall) {
        self.calls.insert(self.calls.len(), ToolCall { position: self.blocks.len(), ..call });
    }

    /// Whether a call may come, so that all of the turn may have to go back.
    pub fn offers_tools(&self) -> bool {
        self.mode == Some(Mode::Tool) || !self.own_tools.is_empty()
    }

    /// Notes the response's id and model, which a stream repeats or gives only once.
    pub fn set_id_and_model(&mut self, id: &ResponseJson, model: &ResponseJson) {
        for (known, given) in [(&mut self.metadata.id, id), (&mut self.metadata.model, model)] {
            if known.is_none() {
                *known = Some(given.identifier()).filter(|text| !text.is_empty());
            }
        }
    }

    /// Records a stop reason. A later "finished" never replaces an earlier truncation or refusal.
    pub fn set_stop_reason(&mut self, reason: &ResponseJson) {
        let reason = reason.identifier();
        if !matches!(&*reason, "" | "null") && matches!(self.stop, None | Some(Ok(Stop::Complete))) {
            self.metadata.finish_reason = Some(reason.clone());
            self.stop = Some(stop::meaning(&reason).ok_or(reason));
        }
    }

    /// The fields to add to the request, if the reply continues in another response. That response is then read into
    /// this builder.
    pub fn resume(&mut self) -> Option<Map<String, Value>> {
        let is_cut = self.metadata.finish_reason.as_deref() == Some("CONTINUATION") && self.error.is_none();
        let fields = self.continuation.take().filter(|_| is_cut)?;
        self.earlier_usage = self.total_usage();
        self.usage = None;
        self.stop = None;
        self.metadata.finish_reason = None;
        self.is_closed = false;
        Some(fields)
    }

    pub fn total_usage(&self) -> Option<Usage> {
        self.earlier_usage.into_iter().chain(self.usage).reduce(|earlier, later| earlier + later)
    }

    /// What a stream shows. In tool mode prose is held back, since a call may yet follow and replace it.
    pub fn answer_so_far(&self) -> &str {
        if self.mode != Some(Mode::Tool) {
            return &self.text;
        }
        let arguments = self.calls.values().find(|call| self.is_answer_call(call)).map_or("", |call| &call.arguments);
        // Arguments that were encoded twice can be read only once they are whole.
        if arguments.starts_with('"') { "" } else { arguments }
    }

    /// Whether `call` is to the tool that gives the answer. Some servers leave its name out.
    fn is_answer_call(&self, call: &ToolCall) -> bool {
        let name = call.plain_name();
        let is_only_tool = self.mode == Some(Mode::Tool) && self.own_tools.is_empty();
        name.eq_ignore_ascii_case(&self.tool) || (name.is_empty() && is_only_tool)
    }

    /// The calls, each under the name by which the request offered its tool.
    fn named_calls(&self) -> Vec<provider::ToolCall> {
        let named = |call: &ToolCall| {
            let mut offered = self.own_tools.iter().chain([&self.tool]);
            let name = offered.find(|name| name.eq_ignore_ascii_case(call.plain_name()));
            provider::ToolCall::new(name.unwrap_or(&call.name), &call.arguments)
        };
        self.calls.values().map(named).collect()
    }

    pub fn into_reply(mut self) -> Result<Reply, NoReply> {
        if let Some(error) = self.error {
            return Err(NoReply::Error(error));
        }
        let has_ended = matches!(self.stop, None | Some(Ok(Stop::Complete)));
        // A call that has no text yet may have been cut short, unless a stop reason says that it is whole.
        let have_arguments = self.calls.values().all(|call| !call.arguments.is_empty());
        if has_ended {
            for call in self.calls.values_mut() {
                call.finish();
            }
        }
        // All these calls go into the text, so that the reader rejects two different answers. Picking one would hide
        // the conflict.
        let answers: Vec<_> =
            self.calls.values().filter(|call| self.is_answer_call(call)).map(|call| &*call.arguments).collect();
        let arguments = (!answers.is_empty()).then(|| answers.join("\n"));

        let stop = if !self.refusal.is_empty() {
            Stop::Refused
        } else if let Some(stop) = self.stop.take() {
            stop.map_err(NoReply::UnknownStop)?
        } else if self.is_closed && have_arguments && is_one_value(arguments.as_ref().unwrap_or(&self.text)) {
            Stop::Complete
        } else if self.is_recognised {
            return Err(NoReply::NoStopReason);
        } else {
            return Err(NoReply::UnknownFormat);
        };
        self.finish(stop, arguments)
    }

    /// `arguments` are those of the calls to the answer tool, if there were any.
    fn finish(self, stop: Stop, arguments: Option<String>) -> Result<Reply, NoReply> {
        let is_complete = stop == Stop::Complete;
        let tool_calls = if is_complete && !self.own_tools.is_empty() { self.named_calls() } else { Vec::new() };
        let mut reply = match arguments.or_else(|| (!tool_calls.is_empty()).then(|| self.text.clone())) {
            Some(text) => {
                let calls = self.calls.into_values().collect();
                let turn = Turn { text: self.text, reasoning: self.reasoning, blocks: self.blocks, calls };
                let mut reply = Reply::new(stop, text);
                reply.turn = serde_json::to_value(turn).ok().filter(|_| is_complete);
                reply.tool_calls = tool_calls;
                reply
            }
            // A model that waits for a tool has not answered, whatever it says meanwhile.
            None if is_complete && !self.calls.is_empty() => Reply::new(Stop::Malformed, self.text),
            None if is_complete
                && self.text.trim().is_empty()
                && self.has_json_in_reasoning
                && self.mode != Some(Mode::Prompt) =>
            {
                return Err(NoReply::AnswerInReasoning);
            }
            None => Reply::new(stop, if self.text.is_empty() { self.refusal } else { self.text }),
        };
        reply.metadata = self.metadata;
        reply.tokens = self.logprobs.into_tokens();
        Ok(reply)
    }
}

/// Whether `text` is one closed object or list, alone or in a fence. Such a reply cannot have been cut short.
fn is_one_value(text: &str) -> bool {
    let fenced = text.trim().strip_prefix("```").and_then(|block| block.strip_suffix("```"));
    let json = fenced.map_or(text, |block| block.trim_start_matches(char::is_alphanumeric)).trim();
    json.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(json).is_ok()
}
