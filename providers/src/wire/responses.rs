//! OpenAI's Responses API.

use serde::Deserialize;
use serde_json::Value;
use structured_core::provider::{Profile, ProviderError, Request, Stop};
use structured_core::{Attachment, Mode};

use super::conversation::{Conversation, Media, content, data_url, role_name};
use super::draft::{Draft, ToolCall, append, usage};
use super::json::{Json, object};
use super::openai_models::{OpenAiModel, TokenDetails};
use super::{Auth, Home, Service, TOOL_DESCRIPTION, Target, Wire};

pub(super) const SERVICE: Service = Service {
    name: "openai",
    home: Home::Vendor("https://api.openai.com/v1"),
    url_variable: "OPENAI_BASE_URL",
    version_path: "",
    key_variables: &["OPENAI_API_KEY"],
    auth: Auth::Bearer,
    wire: Responses::for_model,
};

/// The API refuses a lower limit.
const MIN_OUTPUT_TOKENS: u32 = 16;

struct Responses {
    name: String,
    model: OpenAiModel,
}

impl Responses {
    fn for_model(target: &Target, profile: &mut Profile) -> Box<dyn Wire> {
        let effort = target.extra_fields.get("reasoning").and_then(|reasoning| reasoning.get("effort"));
        Box::new(Self { name: target.model.into(), model: OpenAiModel::describe(target, effort, profile) })
    }

    fn read_response(&self, response: Response, draft: &mut Draft) {
        // A stream's last event repeats the whole output, though some servers leave it empty.
        if let Some(output) = response.output.filter(|output| !output.is_empty()) {
            draft.text.clear();
            draft.refusal.clear();
            draft.calls.clear();
            output.into_iter().for_each(|item| read_item(item, draft));
        }
        draft.error = response.error;
        draft.usage = response.usage.and_then(|counts| {
            let cached = counts.input_tokens_details.and_then(|details| details.cached_tokens);
            let reasoning = counts.output_tokens_details.and_then(|details| details.reasoning_tokens);
            usage(counts.input_tokens, counts.output_tokens, cached, reasoning)
        });
        // llama.cpp says `completed` of a reply that it cut at the limit.
        let limit = draft.max_output_tokens.filter(|_| !self.model.genuine).map(|limit| limit.max(MIN_OUTPUT_TOKENS));
        let at_limit = limit.zip(draft.usage).is_some_and(|(limit, usage)| usage.output_tokens >= limit.into());
        let reason = response.incomplete_details.and_then(|details| details.reason).or(response.status);
        draft.stop_for(reason, |reason| match reason {
            "completed" if !at_limit => Some(Stop::Complete),
            "completed" | "max_output_tokens" => Some(Stop::Truncated),
            "content_filter" => Some(Stop::Refused),
            _ => None,
        });
    }
}

impl Wire for Responses {
    fn endpoint(&self, _stream: bool) -> String {
        "/responses".into()
    }

    fn request<'a>(&'a self, request: &'a Request, stream: bool) -> Result<Json<'a>, ProviderError> {
        let conversation = Conversation::of(request, Media::ImagesAndPdfs)?;
        // Instructions travel as a turn: JSON mode looks for the word "JSON" in `input` alone.
        let mut input: Vec<_> = (conversation.messages.iter())
            .map(|message| {
                let content = content(message, attachment, |text| object! { "type": "input_text", "text": text });
                object! { "type": "message", "role": role_name(message.role), "content": content }
            })
            .collect();
        if let Some((turn, feedback)) = conversation.repair {
            // Without its item id a call needs no reasoning item before it, so nothing has to be stored.
            for ToolCall { id, name, arguments, .. } in turn.calls {
                input.push(
                    object! { "type": "function_call", "call_id": id.clone(), "name": name, "arguments": arguments },
                );
                input.push(object! { "type": "function_call_output", "call_id": id, "output": feedback });
            }
        }

        let format = &request.format;
        let tool = format.mode == Mode::Tool;
        let text_format = match format.mode {
            Mode::Native => {
                Some(object! { "type": "json_schema", "name": &format.name, "schema": &*format.schema, "strict": true })
            }
            Mode::Json => Some(object! { "type": "json_object" }),
            _ => None,
        };
        Ok(object! {
            "model": &self.name,
            "input": Json::List(input),
            "text": text_format.map(|format| object! { "format": format }),
            "tools": tool.then(|| [object! {
                "type": "function",
                "name": &format.name,
                "description": TOOL_DESCRIPTION,
                "parameters": &*format.schema,
                "strict": format.strict,
            }]),
            "tool_choice": tool.then(|| object! { "type": "function", "name": &format.name }),
            "parallel_tool_calls": tool.then_some(false),
            "max_output_tokens": request.max_output_tokens.map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
            "temperature": request.temperature.filter(|_| !self.model.reasons),
            "store": false,
            "stream": stream.then_some(true),
        })
    }

    fn read_reply(&self, body: &str, draft: &mut Draft) -> serde_json::Result<()> {
        self.read_response(serde_json::from_str(body)?, draft);
        Ok(())
    }

    fn read_event(&self, data: &str, draft: &mut Draft) -> serde_json::Result<()> {
        if data == "[DONE]" {
            draft.closed = true;
            return Ok(());
        }
        let event: Event = serde_json::from_str(data)?;
        let delta = event.delta.and_then(|delta| String::deserialize(delta).ok());
        match event.kind.as_str() {
            "response.output_item.added" => {
                let item = event.item.unwrap_or_default();
                draft.in_commentary = item.is_commentary();
                if item.kind == "function_call" {
                    read_item(item, draft);
                }
            }
            "response.output_text.delta" if !draft.in_commentary => draft.add_text(delta),
            "response.refusal.delta" => append(&mut draft.refusal, delta),
            "response.function_call_arguments.delta" => {
                if let Some(call) = draft.calls.values_mut().next_back() {
                    append(&mut call.arguments, delta);
                }
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.read_response(event.response.unwrap_or_default(), draft);
                draft.closed = true;
            }
            // The error's fields are either nested or beside `type`.
            "error" if event.error.is_none() => draft.error = serde_json::from_str(data)?,
            _ => draft.error = event.error,
        }
        Ok(())
    }
}

fn attachment(attachment: &Attachment) -> Json<'_> {
    if attachment.is_pdf() {
        object! { "type": "input_file", "filename": "document.pdf", "file_data": data_url(attachment) }
    } else {
        object! { "type": "input_image", "image_url": data_url(attachment), "detail": "auto" }
    }
}

fn read_item(item: Item, draft: &mut Draft) {
    match item.kind.as_str() {
        "message" if !item.is_commentary() => {
            for part in item.content.into_iter().flatten() {
                draft.add_text(part.text);
                append(&mut draft.refusal, part.refusal);
            }
        }
        "function_call" => draft.add_call(ToolCall {
            id: item.call_id.unwrap_or_default(),
            name: item.name.unwrap_or_default(),
            arguments: item.arguments.and_then(|arguments| String::deserialize(arguments).ok()).unwrap_or_default(),
            signature: None,
        }),
        _ => {}
    }
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type", default)]
    kind: String,
    /// A string in the events that matter here, an object in some others.
    delta: Option<Value>,
    item: Option<Item>,
    response: Option<Response>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Response {
    status: Option<String>,
    incomplete_details: Option<IncompleteDetails>,
    output: Option<Vec<Item>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct IncompleteDetails {
    reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Item {
    #[serde(rename = "type")]
    kind: String,
    phase: Option<String>,
    content: Option<Vec<Part>>,
    call_id: Option<String>,
    name: Option<String>,
    /// A string for a function call, an object for some built-in tools.
    arguments: Option<Value>,
}

impl Item {
    fn is_commentary(&self) -> bool {
        self.phase.as_deref() == Some("commentary")
    }
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
    refusal: Option<String>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<TokenDetails>,
    output_tokens_details: Option<TokenDetails>,
}
