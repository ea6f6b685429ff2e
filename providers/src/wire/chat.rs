//! The Chat Completions API, as OpenAI and many other servers speak it.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;
use structured_core::provider::{Format, ProviderError, Request};
use structured_core::{Attachment, Message, Mode, Role};

use super::adapter::Adapter;
use super::conversation::{Conversation, Media, Step, content, data_url, offered_tools};
use super::json::{Json, object};
use super::openai_models::read_usage;
use super::reply_builder::ReplyBuilder;
use super::response_json::ResponseJson;
use super::tool_call::ToolCall;

/// Where one server differs from another.
pub(super) struct Quirks {
    /// The name of the token limit.
    pub limit_field: &'static str,
    pub tool_choice: ToolChoice,
    /// Whether a tool can be marked `strict`.
    pub strict_tools: bool,
    pub takes_temperature: bool,
    pub media: Media,
    /// Whether `json_schema` can be streamed.
    pub streams_native: bool,
    /// Its chat templates may refuse a second system message.
    pub has_one_system_message: bool,
    /// It may keep prompts unless it is told not to.
    pub stores_by_default: bool,
    /// It wants `reasoning_content` with each past call, even if there was none.
    pub demands_reasoning: bool,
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

impl Chat {
    /// The model's turn, then an answer to each of its calls.
    fn step<'a>(&self, mut step: Step<'a>) -> impl Iterator<Item = Json<'a>> + use<'a> {
        // Some servers give no id, and still want one back.
        for (index, call) in step.turn.calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
            call.id = format!("call{index:05}");
        }
        let results = step.results(
            |call, result| object! { "role": "tool", "tool_call_id": call.id.clone(), "content": result.content },
        );
        let calls = step.turn.calls.into_iter().map(|ToolCall { id, name, arguments, signature, .. }| {
            object! {
                "id": id,
                "type": "function",
                "function": object! { "name": name, "arguments": arguments },
                "extra_content": signature.and_then(|json| serde_json::from_str::<Value>(&json).ok()),
            }
        });
        let reasoning = Json::from(step.turn.reasoning);
        let turn = object! {
            "role": "assistant",
            "content": Json::from(step.turn.text).unless_empty(),
            "tool_calls": calls.collect::<Json>(),
            // DeepSeek and OpenRouter each want their own form of reasoning back with a call.
            "reasoning_content": if self.quirks.demands_reasoning { reasoning } else { reasoning.unless_empty() },
            "reasoning_details": Json::from_iter(step.turn.blocks).unless_empty(),
        };
        std::iter::once(turn).chain(results)
    }
}

impl Adapter for Chat {
    fn endpoint(&self, _stream: bool) -> String {
        "/chat/completions".into()
    }

    fn can_stream(&self, request: &Request) -> bool {
        self.quirks.streams_native || request.format.mode != Mode::Native
    }

    fn request<'a>(&'a self, request: &'a Request, stream: bool) -> Result<Json<'a>, ProviderError> {
        let Quirks { limit_field, tool_choice, strict_tools, takes_temperature, media, .. } = self.quirks;
        let conversation = Conversation::of(request, media)?;
        let system = conversation.system().filter(|_| self.quirks.has_one_system_message);
        let is_merged = system.is_some();
        let system = system.map(|instructions| object! { "role": "system", "content": instructions });
        let message = |message: &'a Message| {
            let content = content(message, attachment, |text| object! { "type": "text", "text": text });
            (!is_merged || message.role != Role::System)
                .then(|| object! { "role": message.role.as_str(), "content": content })
        };
        let turns = conversation.write(message, |step| self.step(step));
        let tools = offered_tools(request).map(|tool| {
            let function = object! {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": (strict_tools && tool.strict).then_some(true),
            };
            object! { "type": "function", "function": function }
        });

        let Format { mode, name, schema, .. } = &request.format;
        Ok(object! {
            "model": &self.model,
            "messages": system.into_iter().chain(turns).collect::<Json>(),
            "response_format": match mode {
                Mode::Native => Some(object! {
                    "type": "json_schema",
                    "json_schema": object! { "name": name, "schema": &**schema, "strict": true },
                }),
                Mode::Json => Some(object! { "type": "json_object" }),
                _ => None,
            },
            "tools": tools.collect::<Json>().unless_empty(),
            "tool_choice": (*mode == Mode::Tool).then(|| match tool_choice {
                ToolChoice::Named if request.tools.is_empty() => {
                    object! { "type": "function", "function": object! { "name": name } }
                }
                ToolChoice::Named | ToolChoice::Required => "required".into(),
                ToolChoice::Auto => "auto".into(),
            }),
            limit_field: request.max_output_tokens,
            "temperature": request.temperature.filter(|_| takes_temperature),
            "logprobs": request.logprobs.then_some(true),
            // Without it llama.cpp sends 20 alternatives for each token, and with 0 it sends nothing.
            "top_logprobs": request.logprobs.then_some(1_u32),
            "store": self.quirks.stores_by_default.then_some(false),
            "stream": stream.then_some(true),
            "stream_options": stream.then(|| object! { "include_usage": true }),
        })
    }

    fn read_reply(&self, response: &ResponseJson, json: &str, builder: &mut ReplyBuilder) {
        builder.is_recognised |= response["choices"].is_present();
        builder.set_id_and_model(&response["id"], &response["model"]);
        builder.error = response["error"].value();
        for counts in [&response["x_groq"]["usage"], &response["usage"]] {
            builder.usage = read_usage(counts, "prompt_tokens", "completion_tokens").or(builder.usage);
        }
        let is_first = |choice: &&ResponseJson| choice["index"].count().unwrap_or(0) == 0;
        let Some(choice) = response["choices"].items().iter().find(is_first) else { return };
        // Some streams repeat the whole message beside the last delta.
        let is_delta = matches!(choice["delta"], ResponseJson::Object(_))
            && !(builder.is_closed && choice["message"].is_present());
        let message = if is_delta { &choice["delta"] } else { &choice["message"] };
        match &message["content"] {
            content @ ResponseJson::Object(_) if builder.is_closed && content["type"].text() != "text" => {
                builder.text.extend(parsed_content(json));
            }
            content => builder.add_content(content),
        }
        read_message(message, builder);
        builder.logprobs.read(&choice["logprobs"]);
        builder.error = builder.error.take().or_else(|| choice["error"].value());
        builder.set_stop_reason(&choice["finish_reason"]);
    }
}

/// The content of a whole response as it was written, where the server has parsed the answer into an object.
fn parsed_content(json: &str) -> Option<&str> {
    let member = |json, key| serde_json::from_str::<HashMap<String, &RawValue>>(json).ok()?.remove(key);
    let choices: Vec<&RawValue> = serde_json::from_str(member(json, "choices")?.get()).ok()?;
    Some(member(member(choices.first()?.get(), "message")?.get(), "content")?.get())
}

fn attachment(attachment: &Attachment) -> Json<'_> {
    if attachment.is_pdf() {
        object! { "type": "file", "file": object! { "filename": "document.pdf", "file_data": data_url(attachment) } }
    } else {
        object! { "type": "image_url", "image_url": object! { "url": data_url(attachment) } }
    }
}

/// What a message holds beside its content.
fn read_message(message: &ResponseJson, builder: &mut ReplyBuilder) {
    builder.refusal.push_str(message["refusal"].text());
    builder.reasoning.push_str(message["reasoning_content"].text());
    builder.note_reasoning(&message["reasoning_content"]);
    builder.note_reasoning(&message["reasoning"]);
    if let Some(Value::Array(blocks)) = message["reasoning_details"].value() {
        builder.blocks.extend(blocks);
    }
    for (position, piece) in message["tool_calls"].items().iter().enumerate() {
        let mut index = piece["index"].count().map_or(position, |index| index as usize);
        // Some servers send each of several whole calls at index 0, or with none.
        let id = piece["id"].identifier();
        let is_another = |known: &ToolCall| !id.is_empty() && known.id != id && known.arguments_value().is_object();
        if !piece["function"]["name"].text().is_empty() && builder.calls.get(&index).is_some_and(is_another) {
            index = builder.calls.keys().next_back().map_or(0, |last| last.saturating_add(1));
        }
        let call = builder.calls.entry(index).or_default();
        // Gemini's compatible endpoint keeps its signature there.
        call.signature = piece["extra_content"].raw().map(String::from).or(call.signature.take());
        // Later pieces repeat the id and the name, or send them empty.
        for (known, sent) in [(&mut call.id, &piece["id"]), (&mut call.name, &piece["function"]["name"])] {
            if known.is_empty() {
                *known = sent.identifier();
            }
        }
        call.add_arguments(&piece["function"]["arguments"]);
    }
}
