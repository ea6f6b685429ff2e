//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use structured_core::provider::{Format, Profile, ProviderError, Request, Stop};
use structured_core::{Attachment, Dialect, Mode};

use super::conversation::{Conversation, Media, base64, content, role_name};
use super::draft::{Draft, ToolCall, Turn, append, total, usage};
use super::json::{Json, object};
use super::model_name::version;
use super::{Auth, Home, Service, TOOL_DESCRIPTION, Target, Wire};

pub(super) const SERVICE: Service = Service {
    name: "anthropic",
    home: Home::Vendor("https://api.anthropic.com"),
    url_variable: "ANTHROPIC_BASE_URL",
    version_path: "/v1",
    key_variables: &["ANTHROPIC_API_KEY"],
    auth: Auth::HeaderOrBearer("x-api-key"),
    wire: Messages::for_model,
};

const API_VERSION: &str = "2026-10-21";
const LAST_API_VERSION_WITH_TEMPERATURE: &str = "2023-06-01";

struct Messages {
    model: String,
    enforces_schemas: bool,
    can_force_tool: bool,
    takes_temperature: bool,
    /// The API demands a limit.
    default_max_tokens: u32,
}

impl Messages {
    fn for_model(target: &Target, profile: &mut Profile) -> Box<dyn Wire> {
        let name = target.model.to_ascii_lowercase();
        let genuine = target.at_vendor || name.contains("claude");
        // A Claude whose name gives no version is taken for the newest.
        let generation = genuine.then(|| version(&name).unwrap_or((u8::MAX, 0)));
        let since = |first| generation.is_some_and(|generation| generation >= first);
        let first_unforced = if name.contains("fable") || name.contains("mythos") { (5, 1) } else { (5, 5) };
        let budgeted_thinking =
            target.extra_fields.get("thinking").is_some_and(|thinking| thinking["type"] == "enabled");
        let wire = Self {
            model: target.model.into(),
            enforces_schemas: since((4, 5)) || !genuine,
            can_force_tool: !since(first_unforced) && !budgeted_thinking,
            takes_temperature: !since((4, 7)) && !budgeted_thinking,
            default_max_tokens: match generation {
                Some((3, 0)) => 4096,
                Some((3, 5)) => 8192,
                _ => 32_000,
            },
        };

        profile.modes = if wire.can_force_tool && genuine {
            vec![Mode::Tool, Mode::Prompt]
        } else {
            vec![Mode::Prompt, Mode::Tool]
        };
        if wire.enforces_schemas {
            profile.modes.insert(0, Mode::Native);
        }
        profile.dialect = Dialect::ANTHROPIC;
        profile.shows_schema = genuine;
        Box::new(wire)
    }

    fn temperature(&self, request: &Request) -> Option<f64> {
        request.temperature.filter(|_| self.takes_temperature)
    }
}

impl Wire for Messages {
    fn endpoint(&self, _stream: bool) -> String {
        "/messages".into()
    }

    fn header(&self, request: &Request) -> Option<(&'static str, &'static str)> {
        let version = if self.temperature(request).is_some() { LAST_API_VERSION_WITH_TEMPERATURE } else { API_VERSION };
        Some(("anthropic-version", version))
    }

    fn request<'a>(&'a self, request: &'a Request, stream: bool) -> Result<Json<'a>, ProviderError> {
        let conversation = Conversation::of(request, Media::ImagesAndPdfs)?;
        let system = conversation.system();
        let turns = conversation.turns().map(|message| {
            object! { "role": role_name(message.role), "content": content(message, attachment, text_block) }
        });
        let repair = conversation.repair.into_iter().flat_map(|(turn, feedback)| repair(turn, feedback));

        let Format { mode, name, schema, strict, .. } = &request.format;
        let tool = *mode == Mode::Tool;
        Ok(object! {
            "model": &self.model,
            "max_tokens": request.max_output_tokens.unwrap_or(self.default_max_tokens),
            "system": system,
            "messages": turns.chain(repair).collect::<Json>(),
            "output_config": (*mode == Mode::Native).then(|| object! {
                "format": object! { "type": "json_schema", "schema": &**schema },
            }),
            "tools": tool.then(|| [object! {
                "name": name,
                "description": TOOL_DESCRIPTION,
                "input_schema": &**schema,
                "strict": (self.enforces_schemas && *strict).then_some(true),
            }]),
            "tool_choice": tool.then(|| object! {
                "type": if self.can_force_tool { "tool" } else { "auto" },
                "name": self.can_force_tool.then_some(name),
                "disable_parallel_tool_use": true,
            }),
            "temperature": self.temperature(request),
            "stream": stream.then_some(true),
        })
    }

    fn read_reply(&self, body: &str, draft: &mut Draft) -> serde_json::Result<()> {
        read_message(serde_json::from_str(body)?, draft);
        Ok(())
    }

    fn read_event(&self, data: &str, draft: &mut Draft) -> serde_json::Result<()> {
        let Event { kind, index, message, content_block, delta, usage, error } = serde_json::from_str(data)?;
        let delta = delta.unwrap_or_default();
        match kind.as_str() {
            "message_start" => read_message(message.unwrap_or_default(), draft),
            // A call opens with `{}` for its input, which the deltas replace.
            "content_block_start" => {
                read_block(index, Block { input: None, ..content_block.unwrap_or_default() }, draft)
            }
            "content_block_delta" => {
                draft.add_text(delta.text);
                if let Some(call) = draft.calls.get_mut(&index) {
                    append(&mut call.arguments, delta.partial_json);
                }
                for (field, piece) in [("thinking", delta.thinking), ("signature", delta.signature)] {
                    if let Some(Value::String(text)) =
                        draft.signed_blocks.last_mut().and_then(|block| block.get_mut(field))
                    {
                        append(text, piece);
                    }
                }
            }
            "message_delta" => {
                let Delta { stop_reason, stop_details, .. } = delta;
                read_message(Message { stop_reason, stop_details, usage, ..Message::default() }, draft);
            }
            "message_stop" => draft.closed = true,
            _ => draft.error = error,
        }
        Ok(())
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

/// The failed turn with its signed thinking, then an error result for each of its calls.
fn repair(turn: Turn, feedback: &str) -> [Json<'_>; 2] {
    let results = turn.calls.iter().map(|call| {
        object! { "type": "tool_result", "tool_use_id": call.id.clone(), "content": feedback, "is_error": true }
    });
    let results = object! { "role": "user", "content": results.collect::<Json>() };
    let text = (!turn.text.trim().is_empty()).then(|| text_block(turn.text));
    let calls = turn.calls.into_iter().map(|call| {
        object! { "type": "tool_use", "input": call.arguments_value(), "id": call.id, "name": call.name }
    });
    let blocks = turn.signed_blocks.into_iter().map(Json::from).chain(text).chain(calls);
    [object! { "role": "assistant", "content": blocks.collect::<Json>() }, results]
}

fn read_message(message: Message, draft: &mut Draft) {
    for (index, block) in message.content.into_iter().flatten().enumerate() {
        read_block(index, block, draft);
    }
    draft.error = message.error;
    if let Some(counts) = message.usage {
        // A stream's counts are running totals, and its later ones may leave the input out.
        let cached = counts.cache_read_input_tokens.or(draft.usage.map(|usage| usage.cached_tokens));
        let input = total([counts.input_tokens, counts.cache_creation_input_tokens, cached]);
        let input = input.max(draft.usage.map(|usage| usage.input_tokens));
        let thinking = counts.output_tokens_details.and_then(|details| details.thinking_tokens);
        draft.usage = usage(input, counts.output_tokens, cached, thinking);
    }
    if message.stop_reason.as_deref() == Some("refusal") {
        append(&mut draft.refusal, message.stop_details.and_then(|details| details.explanation));
    }
    draft.stop_for(message.stop_reason, |reason| match reason {
        "end_turn" | "tool_use" | "stop_sequence" => Some(Stop::Complete),
        "max_tokens" | "model_context_window_exceeded" => Some(Stop::Truncated),
        "refusal" => Some(Stop::Refused),
        "schema_enforcement_failed" => Some(Stop::Malformed),
        _ => None,
    });
}

fn read_block(index: usize, block: Block, draft: &mut Draft) {
    let Block { kind, text, id, name, input, thinking, signature, data } = block;
    match kind.as_str() {
        "text" => draft.add_text(text),
        "tool_use" => {
            let arguments = input.map(|input| input.get().to_owned()).unwrap_or_default();
            draft.calls.insert(index, ToolCall { id, name, arguments, signature: None });
        }
        "thinking" => draft.signed_blocks.push(json!({ "type": kind, "thinking": thinking, "signature": signature })),
        "redacted_thinking" => draft.signed_blocks.push(json!({ "type": kind, "data": data })),
        _ => {}
    }
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(default)]
    index: usize,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    content_block: Option<Block<'a>>,
    delta: Option<Delta>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Delta {
    text: Option<String>,
    partial_json: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    stop_reason: Option<String>,
    stop_details: Option<StopDetails>,
}

#[derive(Default, Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Option<Vec<Block<'a>>>,
    stop_reason: Option<String>,
    stop_details: Option<StopDetails>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    id: String,
    name: String,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    thinking: String,
    signature: String,
    data: String,
}

#[derive(Deserialize)]
struct StopDetails {
    explanation: Option<String>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    output_tokens_details: Option<OutputDetails>,
}

#[derive(Deserialize)]
struct OutputDetails {
    thinking_tokens: Option<u64>,
}
