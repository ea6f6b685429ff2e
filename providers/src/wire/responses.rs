//! OpenAI's Responses API.

use serde_json::{Value, json};
use structured_core::provider::{Profile, ProviderError, Request, Stop};
use structured_core::{Attachment, Message, Mode};

use super::adapter::Adapter;
use super::conversation::{Conversation, Media, Step, content, data_url, offered_tools};
use super::json::{Json, object};
use super::logprobs::Logprobs;
use super::openai_models::{OpenAiModel, read_usage};
use super::reply_builder::ReplyBuilder;
use super::response_json::ResponseJson;
use super::service::{Auth, Hosting, Service, Target};
use super::tool_call::ToolCall;

pub(super) const SERVICE: Service = Service {
    name: "openai",
    hosting: Hosting::Vendor("https://api.openai.com/v1"),
    url_variable: "OPENAI_BASE_URL",
    version_path: "",
    key_variables: &["OPENAI_API_KEY"],
    auth: Auth::Bearer,
    adapter: Responses::for_model,
};

/// The API refuses a lower limit.
const MIN_OUTPUT_TOKENS: u32 = 16;

struct Responses {
    name: String,
    model: OpenAiModel,
}

impl Responses {
    fn for_model(target: &Target, profile: &mut Profile) -> Box<dyn Adapter> {
        let effort = target.extra_fields.get("reasoning").and_then(|reasoning| reasoning.get("effort"));
        Box::new(Self { name: target.model.into(), model: OpenAiModel::describe(target, effort, profile) })
    }

    fn read_response(&self, response: &ResponseJson, builder: &mut ReplyBuilder) {
        let output = response["output"].items();
        builder.is_recognised |= response["output"].is_present();
        builder.set_id_and_model(&response["id"], &response["model"]);
        // A stream's last event repeats the whole output, though some servers leave it empty.
        if !output.is_empty() {
            builder.text.clear();
            builder.refusal.clear();
            builder.calls.clear();
            builder.logprobs = Logprobs::default();
            // Reasoning is whole in the event that closes it, and may be encrypted otherwise here.
            let streamed = std::mem::take(&mut builder.blocks);
            for item in output {
                read_item(item, builder);
                keep_item(item, builder);
            }
            for (block, streamed) in builder.blocks.iter_mut().zip(streamed) {
                if block["id"].is_string() && block["id"] == streamed["id"] {
                    *block = streamed;
                }
            }
        }
        builder.error = response["error"].value();
        builder.usage = read_usage(&response["usage"], "input_tokens", "output_tokens");
        let reason = &response["incomplete_details"]["reason"];
        builder.set_stop_reason(if reason.text().is_empty() { &response["status"] } else { reason });
        // llama.cpp says `completed` of a reply that it cut at the limit.
        let limit =
            builder.max_output_tokens.filter(|_| !self.model.is_vendor_model).map(|limit| limit.max(MIN_OUTPUT_TOKENS));
        let at_limit = limit.zip(builder.usage).is_some_and(|(limit, usage)| usage.output_tokens >= limit.into());
        if at_limit && builder.stop == Some(Ok(Stop::Complete)) {
            builder.stop = Some(Ok(Stop::Truncated));
        }
    }
}

impl Adapter for Responses {
    fn endpoint(&self, _stream: bool) -> String {
        "/responses".into()
    }

    fn request<'a>(&'a self, request: &'a Request, stream: bool) -> Result<Json<'a>, ProviderError> {
        let conversation = Conversation::of(request, Media::ImagesAndPdfs)?;
        // Instructions travel as a turn: JSON mode looks for the word "JSON" in `input` alone.
        let message = |message: &'a Message| {
            let content = content(message, attachment, |text| object! { "type": "input_text", "text": text });
            Some(object! { "type": "message", "role": message.role.as_str(), "content": content })
        };
        let input = conversation.write(message, step);
        let tools = offered_tools(request).map(|tool| {
            object! {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": tool.strict,
            }
        });
        let has_own_tools = !request.tools.is_empty();
        let included = [
            request.logprobs.then_some("message.output_text.logprobs"),
            (has_own_tools && self.model.reasons).then_some("reasoning.encrypted_content"),
        ];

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
            "tools": tools.collect::<Json>().unless_empty(),
            "tool_choice": tool.then(|| match has_own_tools {
                true => "required".into(),
                false => object! { "type": "function", "name": &format.name },
            }),
            "parallel_tool_calls": (tool && !has_own_tools).then_some(false),
            "max_output_tokens": request.max_output_tokens.map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
            "temperature": request.temperature.filter(|_| !self.model.reasons),
            "include": Json::from(included).unless_empty(),
            "store": false,
            "stream": stream.then_some(true),
        })
    }

    fn read_reply(&self, response: &ResponseJson, _json: &str, builder: &mut ReplyBuilder) {
        self.read_response(response, builder);
    }

    fn read_event(&self, event: &ResponseJson, json: &str, builder: &mut ReplyBuilder) {
        let item = &event["item"];
        let delta = &event["delta"];
        let last_call = builder.calls.values_mut().next_back();
        match event["type"].text() {
            "response.output_item.added" => {
                builder.is_in_commentary = is_commentary(item);
                if item["type"].text() == "function_call" {
                    read_item(item, builder);
                }
            }
            "response.output_text.delta" if !builder.is_in_commentary => {
                builder.text.push_str(delta.text());
                builder.logprobs.read(&event["logprobs"]);
            }
            "response.reasoning_text.delta" => builder.note_reasoning(delta),
            "response.refusal.delta" => builder.refusal.push_str(delta.text()),
            "response.function_call_arguments.delta" => {
                if let Some(call) = last_call {
                    call.arguments.push_str(delta.text());
                }
            }
            // Some servers send no deltas.
            "response.output_item.done" if item["type"].text() == "function_call" => {
                if let Some(call) = last_call.filter(|call| call.arguments.is_empty()) {
                    let whole = ToolCall::complete(&item["call_id"], &item["name"], &item["arguments"]);
                    *call = ToolCall { position: call.position, ..whole };
                }
            }
            "response.output_item.done" => keep_item(item, builder),
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.read_response(&event["response"], builder);
                builder.is_closed = true;
            }
            // The error's fields are either nested or beside `type`.
            "error" => builder.error = event["error"].value().or_else(|| serde_json::from_str(json).ok()),
            _ => builder.error = event["error"].value(),
        }
    }
}

fn attachment(attachment: &Attachment) -> Json<'_> {
    if attachment.is_pdf() {
        object! { "type": "input_file", "filename": "document.pdf", "file_data": data_url(attachment) }
    } else {
        object! { "type": "input_image", "image_url": data_url(attachment), "detail": "auto" }
    }
}

fn read_item(item: &ResponseJson, builder: &mut ReplyBuilder) {
    match item["type"].text() {
        "message" if !is_commentary(item) => builder.add_content(&item["content"]),
        "function_call" => builder.add_call(ToolCall::complete(&item["call_id"], &item["name"], &item["arguments"])),
        "reasoning" => builder.note_reasoning(&item["content"]),
        _ => {}
    }
}

/// Keeps a message or reasoning, to go back with the calls beside it.
fn keep_item(item: &ResponseJson, builder: &mut ReplyBuilder) {
    if !builder.offers_tools() {
        return;
    }
    let texts = |parts: &ResponseJson| Vec::from_iter(parts.items().iter().map(|part| part["text"].text().to_owned()));
    let encrypted = item["encrypted_content"].text();
    match item["type"].text() {
        // Nothing is stored, so reasoning without its content could not be found again.
        "reasoning" if !encrypted.is_empty() => {
            let summary =
                texts(&item["summary"]).into_iter().map(|text| json!({ "type": "summary_text", "text": text }));
            let summary = Value::from_iter(summary);
            let id = item["id"].text();
            builder
                .blocks
                .push(json!({ "type": "reasoning", "id": id, "summary": summary, "encrypted_content": encrypted }));
        }
        "message" => {
            let mut message =
                json!({ "type": "message", "role": "assistant", "content": texts(&item["content"]).concat() });
            if !item["phase"].text().is_empty() {
                message["phase"] = item["phase"].text().into();
            }
            builder.blocks.push(message);
        }
        _ => {}
    }
}

/// The model's items, then an output for each of its calls. Without its item id, a call needs nothing to be stored.
fn step(step: Step<'_>) -> impl Iterator<Item = Json<'_>> {
    let outputs = step.results(|call, result| {
        object! { "type": "function_call_output", "call_id": call.id.clone(), "output": result.content }
    });
    let items = step.turn.in_order(|ToolCall { id, name, arguments, .. }| {
        object! { "type": "function_call", "call_id": id, "name": name, "arguments": arguments }
    });
    items.into_iter().chain(outputs)
}

fn is_commentary(item: &ResponseJson) -> bool {
    item["phase"].text() == "commentary"
}
