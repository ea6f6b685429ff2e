//! OpenAI's Responses API.

use structured_core::provider::{Profile, ProviderError, Request, Stop};
use structured_core::{Attachment, Mode};

use super::conversation::{Conversation, Media, content, data_url, role_name};
use super::draft::{Draft, ToolCall};
use super::envelope::Part;
use super::json::{Json, object};
use super::openai_models::{OpenAiModel, read_usage};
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

    fn read_response(&self, response: &Part, draft: &mut Draft) {
        let output = response["output"].items();
        draft.is_recognised |= response["output"].is_present();
        draft.identify(&response["id"], &response["model"]);
        // A stream's last event repeats the whole output, though some servers leave it empty.
        if !output.is_empty() {
            draft.text.clear();
            draft.refusal.clear();
            draft.calls.clear();
            for item in output {
                read_item(item, draft);
            }
        }
        draft.error = response["error"].value();
        draft.usage = read_usage(&response["usage"], "input_tokens", "output_tokens");
        let reason = &response["incomplete_details"]["reason"];
        draft.stop_for(if reason.text().is_empty() { &response["status"] } else { reason });
        // llama.cpp says `completed` of a reply that it cut at the limit.
        let limit = draft.max_output_tokens.filter(|_| !self.model.genuine).map(|limit| limit.max(MIN_OUTPUT_TOKENS));
        let at_limit = limit.zip(draft.usage).is_some_and(|(limit, usage)| usage.output_tokens >= limit.into());
        if at_limit && draft.stop == Some(Ok(Stop::Complete)) {
            draft.stop = Some(Ok(Stop::Truncated));
        }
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

    fn read_reply(&self, response: &Part, _json: &str, draft: &mut Draft) {
        self.read_response(response, draft);
    }

    fn read_event(&self, event: &Part, json: &str, draft: &mut Draft) {
        let item = &event["item"];
        let delta = &event["delta"];
        let last_call = draft.calls.values_mut().next_back();
        match event["type"].text() {
            "response.output_item.added" => {
                draft.in_commentary = is_commentary(item);
                if item["type"].text() == "function_call" {
                    read_item(item, draft);
                }
            }
            "response.output_text.delta" if !draft.in_commentary => draft.text.push_str(delta.text()),
            "response.reasoning_text.delta" => draft.note_reasoning(delta),
            "response.refusal.delta" => draft.refusal.push_str(delta.text()),
            "response.function_call_arguments.delta" => {
                if let Some(call) = last_call {
                    call.arguments.push_str(delta.text());
                }
            }
            // Some servers send no deltas.
            "response.output_item.done" if item["type"].text() == "function_call" => {
                if let Some(call) = last_call.filter(|call| call.arguments.is_empty()) {
                    *call = ToolCall::whole(&item["call_id"], &item["name"], &item["arguments"]);
                }
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.read_response(&event["response"], draft);
                draft.closed = true;
            }
            // The error's fields are either nested or beside `type`.
            "error" => draft.error = event["error"].value().or_else(|| serde_json::from_str(json).ok()),
            _ => draft.error = event["error"].value(),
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

fn read_item(item: &Part, draft: &mut Draft) {
    match item["type"].text() {
        "message" if !is_commentary(item) => draft.add_content(&item["content"]),
        "function_call" => draft.add_call(ToolCall::whole(&item["call_id"], &item["name"], &item["arguments"])),
        "reasoning" => draft.note_reasoning(&item["content"]),
        _ => {}
    }
}

fn is_commentary(item: &Part) -> bool {
    item["phase"].text() == "commentary"
}
