//! Anthropic's Messages API.

use serde_json::{Value, json};
use structured_core::provider::{Format, Profile, ProviderError, Request, ToolSupport};
use structured_core::{Attachment, Dialect, Message, Mode};

use super::adapter::Adapter;
use super::conversation::{Conversation, Media, Step, base64, content, is_turn, offered_tools};
use super::json::{Json, object};
use super::model_name::version;
use super::reply_builder::ReplyBuilder;
use super::response_json::ResponseJson;
use super::service::{Auth, Hosting, Service, Target};
use super::tool_call::ToolCall;
use super::usage::{total, usage};

pub(super) const SERVICE: Service = Service {
    name: "anthropic",
    hosting: Hosting::Vendor("https://api.anthropic.com"),
    url_variable: "ANTHROPIC_BASE_URL",
    version_path: "/v1",
    key_variables: &["ANTHROPIC_API_KEY"],
    auth: Auth::HeaderOrBearer("x-api-key"),
    adapter: Messages::for_model,
};

const API_VERSION: &str = "2026-10-21";
/// [`API_VERSION`] refuses `temperature`, `top_p` and `top_k`.
const LAST_API_VERSION_WITH_SAMPLING: &str = "2023-06-01";

struct Messages {
    model: String,
    enforces_schemas: bool,
    can_force_tool: bool,
    takes_temperature: bool,
    /// The user's extra fields set one of the sampling parameters.
    has_sampling_field: bool,
    /// The API demands a limit.
    default_max_tokens: u32,
}

impl Messages {
    fn for_model(target: &Target, profile: &mut Profile) -> Box<dyn Adapter> {
        let name = target.model.to_ascii_lowercase();
        let is_vendor_model = target.is_at_vendor || name.contains("claude");
        // A Claude whose name gives no version is taken for the newest.
        let generation = is_vendor_model.then(|| version(&name).unwrap_or((u8::MAX, 0)));
        let since = |first| generation.is_some_and(|generation| generation >= first);
        let is_large = name.contains("opus") || name.contains("sonnet");

        let field = |name: &str| target.extra_fields.get(name);
        let thinking = field("thinking").and_then(|thinking| thinking["type"].as_str()).unwrap_or("disabled");
        let adapter = Self {
            model: target.model.into(),
            enforces_schemas: since((4, 5)) || !is_vendor_model,
            can_force_tool: !since(first_without_forced_tools(&name)) && thinking != "enabled",
            // With thinking on, only the default temperature is allowed. An extra field replaces or removes ours.
            takes_temperature: !since((4, 7)) && thinking == "disabled" && field("temperature").is_none(),
            has_sampling_field: ["temperature", "top_p", "top_k"]
                .into_iter()
                .filter_map(field)
                .any(|value| !value.is_null()),
            default_max_tokens: match generation {
                Some((3, 0)) => 4096,
                Some((3, 5)) => 8192,
                _ => 32_000,
            },
        };

        profile.modes = if adapter.can_force_tool && is_vendor_model {
            vec![Mode::Tool, Mode::Prompt]
        } else {
            vec![Mode::Prompt, Mode::Tool]
        };
        if adapter.enforces_schemas {
            profile.modes.insert(0, Mode::Native);
        }
        profile.dialect = Dialect::ANTHROPIC;
        if is_large && since((5, 6)) {
            profile.dialect = Dialect {
                skips_optional_fields: false,
                max_optional: usize::MAX,
                max_unions: usize::MAX,
                ..Dialect::ANTHROPIC
            };
        }
        profile.shows_schema = is_vendor_model;
        profile.tools = if is_vendor_model { ToolSupport::Together } else { ToolSupport::Separate };
        profile.default_output_tokens = Some(adapter.default_max_tokens);
        Box::new(adapter)
    }

    fn temperature(&self, request: &Request) -> Option<f64> {
        request.temperature.filter(|_| self.takes_temperature)
    }
}

impl Adapter for Messages {
    fn endpoint(&self, _stream: bool) -> String {
        "/messages".into()
    }

    fn header(&self, request: &Request) -> Option<(&'static str, &'static str)> {
        let is_sampled = self.has_sampling_field || self.temperature(request).is_some();
        let version = if is_sampled { LAST_API_VERSION_WITH_SAMPLING } else { API_VERSION };
        Some(("anthropic-version", version))
    }

    fn request<'a>(&'a self, request: &'a Request, stream: bool) -> Result<Json<'a>, ProviderError> {
        let conversation = Conversation::of(request, Media::ImagesAndPdfs)?;
        let system = conversation.system();
        let message = |message: &'a Message| {
            let content = content(message, attachment, text_block);
            is_turn(message).then(|| object! { "role": message.role.as_str(), "content": content })
        };
        let tools = offered_tools(request).map(|tool| {
            object! {
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool.schema,
                "strict": (self.enforces_schemas && tool.strict).then_some(true),
            }
        });

        let Format { mode, name, schema, .. } = &request.format;
        Ok(object! {
            "model": &self.model,
            "max_tokens": request.max_output_tokens.unwrap_or(self.default_max_tokens),
            "system": system,
            "messages": Json::List(conversation.write(message, step)),
            "output_config": (*mode == Mode::Native).then(|| object! {
                "format": object! { "type": "json_schema", "schema": &**schema },
            }),
            "tools": tools.collect::<Json>().unless_empty(),
            "tool_choice": (*mode == Mode::Tool).then(|| match (self.can_force_tool, request.tools.is_empty()) {
                (true, true) => object! { "type": "tool", "name": name, "disable_parallel_tool_use": true },
                (false, true) => object! { "type": "auto", "disable_parallel_tool_use": true },
                (true, false) => object! { "type": "any" },
                (false, false) => object! { "type": "auto" },
            }),
            "temperature": self.temperature(request),
            "stream": stream.then_some(true),
        })
    }

    fn read_reply(&self, response: &ResponseJson, _json: &str, builder: &mut ReplyBuilder) {
        read_message(response, builder);
    }

    fn read_event(&self, event: &ResponseJson, _json: &str, builder: &mut ReplyBuilder) {
        let index = event["index"].count().unwrap_or(0) as usize;
        match event["type"].text() {
            "message_start" => read_message(&event["message"], builder),
            "content_block_start" => read_block(index, &event["content_block"], builder),
            "content_block_delta" => read_delta(index, &event["delta"], builder),
            "message_delta" => read_stop_and_usage(&event["delta"], &event["usage"], builder),
            "message_stop" => builder.is_closed = true,
            _ => builder.error = event["error"].value(),
        }
    }
}

/// The first generation of this model's family that cannot be forced to call a tool.
fn first_without_forced_tools(name: &str) -> (u8, u8) {
    if name.contains("haiku") {
        (5, 6)
    } else if name.contains("fable") || name.contains("mythos") {
        (5, 1)
    } else {
        (5, 5)
    }
}

fn text_block<'a>(text: impl Into<Json<'a>>) -> Json<'a> {
    object! { "type": "text", "text": text }
}

fn attachment(attachment: &Attachment) -> Json<'_> {
    object! {
        "type": if attachment.is_pdf() { "document" } else { "image" },
        "source": object! { "type": "base64", "media_type": &attachment.media_type, "data": base64(attachment) },
    }
}

/// The model's turn with its signed thinking in place, then a result for each of its calls.
fn step(step: Step<'_>) -> [Json<'_>; 2] {
    let results = step.results(|call, result| {
        let is_error = result.is_error.then_some(true);
        object! { "type": "tool_result", "tool_use_id": call.id.clone(), "content": result.content, "is_error": is_error }
    });
    let blocks = step.turn.in_order(|call| {
        object! { "type": "tool_use", "input": call.arguments_value(), "id": call.id, "name": call.name }
    });
    // The API refuses a blank text block, though it may send one.
    let is_blank = |block: &Json<'_>| matches!(block, Json::Value(block) if block["text"].as_str().is_some_and(|text| text.trim().is_empty()));
    let blocks = blocks.into_iter().filter(|block| !is_blank(block));
    [
        object! { "role": "assistant", "content": blocks.collect::<Json>() },
        object! { "role": "user", "content": Json::List(results) },
    ]
}

fn read_message(message: &ResponseJson, builder: &mut ReplyBuilder) {
    builder.is_recognised |= message["content"].is_present();
    builder.set_id_and_model(&message["id"], &message["model"]);
    builder.text.push_str(message["content"].text());
    for (index, block) in message["content"].items().iter().enumerate() {
        read_block(index, block, builder);
    }
    // These calls arrived complete, so their `input` is final.
    for call in builder.calls.values_mut() {
        call.arguments = call.default_arguments.take().unwrap_or_default();
    }
    builder.error = message["error"].value();
    read_stop_and_usage(message, &message["usage"], builder);
}

fn read_stop_and_usage(message: &ResponseJson, counts: &ResponseJson, builder: &mut ReplyBuilder) {
    // A stream's counts are running totals, and its later ones may leave the input out.
    let cached = counts["cache_read_input_tokens"].count().or(builder.usage.map(|usage| usage.cached_tokens));
    let input = total([counts["input_tokens"].count(), counts["cache_creation_input_tokens"].count(), cached]);
    let input = input.max(builder.usage.map(|usage| usage.input_tokens));
    let output = counts["output_tokens"].count().or(builder.usage.map(|usage| usage.output_tokens));
    builder.usage = usage(input, output, cached, counts["output_tokens_details"]["thinking_tokens"].count());
    if message["stop_reason"].text() == "refusal" {
        builder.refusal.push_str(message["stop_details"]["explanation"].text());
    }
    builder.set_stop_reason(&message["stop_reason"]);
}

fn read_block(index: usize, block: &ResponseJson, builder: &mut ReplyBuilder) {
    let kind = block["type"].text();
    let thinking = &block["thinking"];
    match kind {
        "tool_use" => {
            // A streamed call opens with `{}` for its input, which the deltas replace.
            let default_arguments = block["input"].raw().map(String::from);
            let call = ToolCall {
                default_arguments,
                position: builder.blocks.len(),
                ..ToolCall::complete(&block["id"], &block["name"], &ResponseJson::Absent)
            };
            builder.calls.insert(index, call);
        }
        "thinking" => {
            builder.note_reasoning(thinking);
            let signature = block["signature"].text();
            builder.blocks.push(json!({ "type": kind, "thinking": thinking.text(), "signature": signature }));
        }
        "redacted_thinking" => builder.blocks.push(json!({ "type": kind, "data": block["data"].text() })),
        _ => {
            builder.add_content(block);
            if kind == "text" && builder.offers_tools() {
                builder.blocks.push(json!({ "type": kind, "text": block["text"].text() }));
            }
        }
    }
}

fn read_delta(index: usize, delta: &ResponseJson, builder: &mut ReplyBuilder) {
    builder.text.push_str(delta["text"].text());
    builder.note_reasoning(&delta["thinking"]);
    if let Some(call) = builder.calls.get_mut(&index) {
        call.arguments.push_str(delta["partial_json"].text());
    }
    for field in ["thinking", "signature", "text"] {
        if let Some(Value::String(text)) = builder.blocks.last_mut().and_then(|block| block.get_mut(field)) {
            text.push_str(delta[field].text());
        }
    }
}
