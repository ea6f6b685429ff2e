//! Small responses in each wire format, for tests that hold for them all.

use serde_json::{Value, json};

use crate::server::{Answer, Seen};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Responses,
    Chat,
    Anthropic,
    Gemini,
    Ollama,
}

use Api::*;

pub const APIS: [Api; 5] = [Responses, Chat, Anthropic, Gemini, Ollama];

/// What the model says. Every reply reports 7 tokens in and 3 out.
#[derive(Clone, Copy)]
pub enum Says<'a> {
    Text(&'a str),
    /// A call with these arguments, after some reasoning.
    Call(&'a str),
}

impl Api {
    pub fn model(self) -> &'static str {
        match self {
            Responses => "openai:gpt-4.1",
            Chat => "openai-chat:gpt-4.1",
            Anthropic => "anthropic:claude-sonnet-4-6",
            Gemini => "gemini:gemini-2.5-flash",
            Ollama => "ollama:qwen3:4b",
        }
    }

    /// Its stop reason for a finished reply.
    pub fn finished(self) -> &'static str {
        match self {
            Responses => "completed",
            Chat | Ollama => "stop",
            Anthropic => "end_turn",
            Gemini => "STOP",
        }
    }

    /// Its stop reason at the token limit.
    pub fn limited(self) -> &'static str {
        match self {
            Responses => "max_output_tokens",
            Chat | Ollama => "length",
            Anthropic => "max_tokens",
            Gemini => "MAX_TOKENS",
        }
    }

    /// The reply, streamed if the request asks for that.
    pub fn answer(self, seen: &Seen, says: Says, reason: &str) -> Answer {
        let answer = if seen.is_streamed() {
            self.stream(self.events(says, reason))
        } else {
            Answer::json(200, self.whole(says, reason))
        };
        answer.calling(seen.tool().unwrap_or("answer"))
    }

    /// The reply as one document and as a stream.
    pub fn both_forms(self, says: Says, reason: &str) -> [Answer; 2] {
        [Answer::json(200, self.whole(says, reason)), self.stream(self.events(says, reason))]
    }

    pub fn whole(self, says: Says, reason: &str) -> Value {
        let object = |arguments| serde_json::from_str::<Value>(arguments).unwrap();
        match self {
            Responses => json!({
                "status": if reason == "completed" { "completed" } else { "incomplete" },
                "incomplete_details": (reason != "completed").then(|| json!({ "reason": reason })),
                "output": [{ "type": "reasoning", "id": "rs_1", "content": [{ "text": "Hmm." }] }, match says {
                    Says::Text(text) => json!({ "type": "message", "content": [{ "type": "output_text", "text": text }] }),
                    Says::Call(arguments) => json!({
                        "type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "answer", "arguments": arguments,
                    }),
                }],
                "usage": { "input_tokens": 7, "output_tokens": 3 },
            }),
            Chat => json!({
                "choices": [{ "index": 0, "finish_reason": reason, "message": match says {
                    Says::Text(text) => json!({ "content": text }),
                    Says::Call(arguments) => json!({
                        "tool_calls": [{ "id": "call_1", "function": { "name": "answer", "arguments": arguments } }],
                    }),
                }}],
                "usage": { "prompt_tokens": 7, "completion_tokens": 3 },
            }),
            Anthropic => json!({
                "content": [{ "type": "thinking", "thinking": "Hmm.", "signature": "c2ln" }, match says {
                    Says::Text(text) => json!({ "type": "text", "text": text }),
                    Says::Call(input) => json!({ "type": "tool_use", "id": "call_1", "name": "answer", "input": object(input) }),
                }],
                "stop_reason": reason,
                "usage": { "input_tokens": 7, "output_tokens": 3 },
            }),
            Gemini => json!({
                "candidates": [{ "finishReason": reason, "content": { "parts": [{ "text": "Hmm.", "thought": true }, match says {
                    Says::Text(text) => json!({ "text": text }),
                    Says::Call(args) => json!({
                        "functionCall": { "id": "call_1", "name": "answer", "args": object(args) }, "thoughtSignature": "c2ln",
                    }),
                }]}}],
                "usageMetadata": { "promptTokenCount": 7, "candidatesTokenCount": 3 },
            }),
            Ollama => json!({
                "message": match says {
                    Says::Text(text) => json!({ "content": text, "thinking": "Hmm." }),
                    Says::Call(arguments) => json!({
                        "thinking": "Hmm.", "tool_calls": [{ "function": { "name": "answer", "arguments": object(arguments) } }],
                    }),
                },
                "done": true, "done_reason": reason, "prompt_eval_count": 7, "eval_count": 3,
            }),
        }
    }

    /// The same reply as events, a character at a time. The last event alone holds the stop reason.
    pub fn events(self, says: Says, reason: &str) -> Vec<Value> {
        let (text, call) = match says {
            Says::Text(text) => (text, false),
            Says::Call(_) if matches!(self, Gemini | Ollama) => return vec![self.whole(says, reason)],
            Says::Call(arguments) => (arguments, true),
        };
        let opening = match (self, call) {
            (Responses, true) => vec![json!({
                "type": "response.output_item.added", "item": { "type": "function_call", "call_id": "call_1", "name": "answer" },
            })],
            (Chat, true) => vec![json!({
                "choices": [{ "delta": { "tool_calls": [{ "index": 0, "id": "call_1", "function": { "name": "answer" } }] } }],
            })],
            (Anthropic, _) => vec![
                json!({ "type": "message_start", "message": { "usage": { "input_tokens": 7, "output_tokens": 1 } } }),
                json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "thinking", "thinking": "" } }),
                json!({ "type": "content_block_delta", "index": 0, "delta": { "thinking": "Hmm." } }),
                json!({ "type": "content_block_delta", "index": 0, "delta": { "signature": "c2ln" } }),
                json!({ "type": "content_block_start", "index": 1, "content_block": match call {
                    true => json!({ "type": "tool_use", "id": "call_1", "name": "answer", "input": {} }),
                    false => json!({ "type": "text", "text": "" }),
                }}),
            ],
            _ => Vec::new(),
        };
        let pieces = text.chars().map(|piece| match (self, call) {
            (Responses, false) => json!({ "type": "response.output_text.delta", "delta": piece }),
            (Responses, true) => json!({ "type": "response.function_call_arguments.delta", "delta": piece }),
            (Chat, false) => json!({ "choices": [{ "delta": { "content": piece } }] }),
            (Chat, true) => {
                json!({ "choices": [{ "delta": { "tool_calls": [{ "index": 0, "id": "", "function": { "arguments": piece } }] } }] })
            }
            (Anthropic, false) => json!({ "type": "content_block_delta", "index": 1, "delta": { "text": piece } }),
            (Anthropic, true) => json!({ "type": "content_block_delta", "index": 1, "delta": { "partial_json": piece } }),
            (Gemini, _) => json!({ "candidates": [{ "content": { "parts": [{ "text": piece }] } }] }),
            (Ollama, _) => json!({ "message": { "content": piece }, "done": false }),
        });
        let closing = match self {
            Responses => {
                let response = self.whole(says, reason);
                json!({ "type": format!("response.{}", response["status"].as_str().unwrap()), "response": response })
            }
            Anthropic => {
                json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 3 } })
            }
            Chat | Gemini | Ollama => self.whole(Says::Text(""), reason),
        };
        opening.into_iter().chain(pieces).chain([closing]).collect()
    }

    pub fn stream(self, events: Vec<Value>) -> Answer {
        let (media_type, before, after) = match self {
            Ollama => ("application/x-ndjson", "", "\n"),
            Gemini => ("text/event-stream", "data: ", "\r\n\r\n"),
            _ => ("text/event-stream", ": waiting\n\ndata: ", "\n\n"),
        };
        Answer::new(200, media_type, events.iter().map(|event| format!("{before}{event}{after}")).collect::<String>())
    }

    /// A server error, as a whole body or an event.
    pub fn error(self, message: &str) -> Value {
        match self {
            Ollama => json!({ "error": message }),
            Gemini => json!({ "error": { "code": 503, "message": message, "status": "UNAVAILABLE" } }),
            _ => json!({ "type": "error", "error": { "type": "api_error", "message": message } }),
        }
    }
}
