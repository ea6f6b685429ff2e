//! The Chat Completions API, as OpenAI and many other servers speak it.

use serde::Deserialize;
use serde_json::Value;
use structured_core::provider::{Format, ProviderError, Request, Stop};
use structured_core::{Attachment, Mode};

use super::conversation::{Conversation, Media, content, data_url, role_name};
use super::draft::{Draft, ToolCall, Turn, append, usage};
use super::json::{Json, object};
use super::openai_models::TokenDetails;
use super::{TOOL_DESCRIPTION, Wire};

/// Where one server differs from another.
pub(super) struct Quirks {
    /// The name of the token limit.
    pub limit_field: &'static str,
    pub tool_choice: ToolChoice,
    /// Whether a tool can be marked `strict`.
    pub strict_tools: bool,
    pub takes_temperature: bool,
    pub media: Media,
}

/// How firmly the server can be made to call the tool.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ToolChoice {
    Named,
    Required,
    Auto,
}

pub(super) struct Chat {
    pub model: String,
    pub quirks: Quirks,
}

impl Wire for Chat {
    fn endpoint(&self, _stream: bool) -> String {
        "/chat/completions".into()
    }

    fn request<'a>(&'a self, request: &'a Request, stream: bool) -> Result<Json<'a>, ProviderError> {
        let Quirks { limit_field, tool_choice, strict_tools, takes_temperature, media } = self.quirks;
        let conversation = Conversation::of(request, media)?;
        let messages = conversation.messages.iter().map(|message| {
            let content = content(message, attachment, |text| object! { "type": "text", "text": text });
            object! { "role": role_name(message.role), "content": content }
        });
        let repair = conversation.repair.into_iter().flat_map(|(turn, feedback)| repair(turn, feedback));

        let Format { mode, name, schema, strict, .. } = &request.format;
        let tool = *mode == Mode::Tool;
        Ok(object! {
            "model": &self.model,
            "messages": messages.chain(repair).collect::<Json>(),
            "response_format": match mode {
                Mode::Native => Some(object! {
                    "type": "json_schema",
                    "json_schema": object! { "name": name, "schema": &**schema, "strict": true },
                }),
                Mode::Json => Some(object! { "type": "json_object" }),
                _ => None,
            },
            "tools": tool.then(|| [object! {
                "type": "function",
                "function": object! {
                    "name": name,
                    "description": TOOL_DESCRIPTION,
                    "parameters": &**schema,
                    "strict": (strict_tools && *strict).then_some(true),
                },
            }]),
            "tool_choice": tool.then(|| match tool_choice {
                ToolChoice::Named => object! { "type": "function", "function": object! { "name": name } },
                ToolChoice::Required => "required".into(),
                ToolChoice::Auto => "auto".into(),
            }),
            limit_field: request.max_output_tokens,
            "temperature": request.temperature.filter(|_| takes_temperature),
            "stream": stream.then_some(true),
            "stream_options": stream.then(|| object! { "include_usage": true }),
        })
    }

    fn read_reply(&self, body: &str, draft: &mut Draft) -> serde_json::Result<()> {
        let Completion { choices, usage: counts, x_groq, error } = serde_json::from_str(body)?;
        draft.error = error;
        if let Some(counts) = counts.or(x_groq.and_then(|extension| extension.usage)) {
            let cached = counts.prompt_tokens_details.and_then(|details| details.cached_tokens);
            let reasoning = counts.completion_tokens_details.and_then(|details| details.reasoning_tokens);
            draft.usage = usage(counts.prompt_tokens, counts.completion_tokens, cached, reasoning).or(draft.usage);
        }
        let Some(choice) = choices.into_iter().flatten().find(|choice| choice.index.unwrap_or(0) == 0) else {
            return Ok(());
        };
        if let Some(message) = choice.message.or(choice.delta) {
            read_message(message, draft);
        }
        draft.error = draft.error.take().or(choice.error);
        draft.stop_for(choice.finish_reason, |reason| match reason {
            "stop" | "tool_calls" | "function_call" => Some(Stop::Complete),
            "length" => Some(Stop::Truncated),
            "content_filter" => Some(Stop::Refused),
            _ => None,
        });
        Ok(())
    }

    fn read_event(&self, data: &str, draft: &mut Draft) -> serde_json::Result<()> {
        draft.closed = data.trim_end() == "[DONE]";
        if draft.closed { Ok(()) } else { self.read_reply(data, draft) }
    }
}

fn attachment(attachment: &Attachment) -> Json<'_> {
    if attachment.is_pdf() {
        object! { "type": "file", "file": object! { "filename": "document.pdf", "file_data": data_url(attachment) } }
    } else {
        object! { "type": "image_url", "image_url": object! { "url": data_url(attachment) } }
    }
}

/// The failed turn, then an answer to each of its calls.
fn repair(turn: Turn, feedback: &str) -> impl Iterator<Item = Json<'_>> {
    let answers: Vec<_> = (turn.calls.iter())
        .map(|call| object! { "role": "tool", "tool_call_id": call.id.clone(), "content": feedback })
        .collect();
    let calls = turn.calls.into_iter().map(|ToolCall { id, name, arguments, .. }| {
        object! { "id": id, "type": "function", "function": object! { "name": name, "arguments": arguments } }
    });
    let failed = object! {
        "role": "assistant",
        "content": Json::from(turn.text).unless_empty(),
        "tool_calls": calls.collect::<Json>(),
        // DeepSeek and OpenRouter each want their own form of reasoning back with a call.
        "reasoning_content": Json::from(turn.reasoning).unless_empty(),
        "reasoning_details": Json::from_iter(turn.signed_blocks).unless_empty(),
    };
    std::iter::once(failed).chain(answers)
}

fn read_message(message: Message, draft: &mut Draft) {
    draft.add_text(message.content);
    append(&mut draft.refusal, message.refusal);
    append(&mut draft.reasoning, message.reasoning_content);
    draft.signed_blocks.extend(message.reasoning_details.into_iter().flatten());
    for (position, piece) in message.tool_calls.into_iter().flatten().enumerate() {
        let call = draft.calls.entry(piece.index.unwrap_or(position)).or_default();
        let Function { name, arguments } = piece.function.unwrap_or_default();
        // Later pieces repeat the id and the name, or send them empty.
        for (known, sent) in [(&mut call.id, piece.id), (&mut call.name, name)] {
            if known.is_empty() {
                append(known, sent);
            }
        }
        append(&mut call.arguments, arguments);
    }
}

/// A whole response, or one chunk of a stream.
#[derive(Deserialize)]
struct Completion {
    choices: Option<Vec<Choice>>,
    usage: Option<Counts>,
    x_groq: Option<GroqExtension>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct GroqExtension {
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Choice {
    index: Option<usize>,
    message: Option<Message>,
    delta: Option<Message>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<CallPiece>>,
}

#[derive(Deserialize)]
struct CallPiece {
    index: Option<usize>,
    id: Option<String>,
    function: Option<Function>,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<String>,
}

#[derive(Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<TokenDetails>,
    completion_tokens_details: Option<TokenDetails>,
}
