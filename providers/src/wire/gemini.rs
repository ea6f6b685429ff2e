//! Google's Gemini API.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use structured_core::provider::{Format, Profile, ProviderError, Request, Stop};
use structured_core::{Attachment, Dialect, Mode, Role};

use super::conversation::{Conversation, Media, base64, parts};
use super::draft::{Draft, ToolCall, Turn, append, total, usage};
use super::json::{Json, object};
use super::{Auth, Home, Service, TOOL_DESCRIPTION, Target, Wire};

pub(super) const SERVICE: Service = Service {
    name: "gemini",
    home: Home::Vendor("https://generativelanguage.googleapis.com"),
    url_variable: "GOOGLE_GEMINI_BASE_URL",
    version_path: "/v1beta",
    key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    auth: Auth::Header("x-goog-api-key"),
    wire: Gemini::for_model,
};

struct Gemini {
    /// The model's path, such as `/models/gemini-2.5-flash`.
    resource: String,
}

impl Gemini {
    fn for_model(target: &Target, profile: &mut Profile) -> Box<dyn Wire> {
        profile.modes = vec![Mode::Native, Mode::Tool, Mode::Json, Mode::Prompt];
        profile.dialect = Dialect::GEMINI;
        profile.shows_schema = true;
        let (collection, model) = match target.model.split_once('/') {
            Some((collection @ ("models" | "tunedModels"), model)) => (collection, model),
            _ => ("models", target.model),
        };
        // The name stays one segment of the path, whatever it holds.
        let model: String = url::form_urlencoded::byte_serialize(model.as_bytes()).collect();
        Box::new(Self { resource: format!("/{collection}/{model}") })
    }
}

impl Wire for Gemini {
    fn endpoint(&self, stream: bool) -> String {
        format!("{}:{}", self.resource, if stream { "streamGenerateContent?alt=sse" } else { "generateContent" })
    }

    fn request<'a>(&'a self, request: &'a Request, _stream: bool) -> Result<Json<'a>, ProviderError> {
        let conversation = Conversation::of(request, Media::ImagesAndPdfs)?;
        let system = conversation.system();
        let turns = conversation.turns().map(|message| {
            let role = if message.role == Role::Assistant { "model" } else { "user" };
            object! { "role": role, "parts": parts(message, attachment, |text| object! { "text": text }) }
        });
        let repair = conversation.repair.into_iter().flat_map(|(turn, feedback)| repair(turn, feedback));

        let Format { mode, name, schema, .. } = &request.format;
        let tool = *mode == Mode::Tool;
        let generation = object! {
            "responseMimeType": matches!(mode, Mode::Native | Mode::Json).then_some("application/json"),
            "responseJsonSchema": (*mode == Mode::Native).then_some(&**schema),
            "maxOutputTokens": request.max_output_tokens,
            "temperature": request.temperature,
        };
        Ok(object! {
            "systemInstruction": system.map(|text| object! { "parts": [object! { "text": text }] }),
            "contents": turns.chain(repair).collect::<Json>(),
            "generationConfig": generation.unless_empty(),
            "tools": tool.then(|| [object! {
                "functionDeclarations": [object! {
                    "name": name,
                    "description": TOOL_DESCRIPTION,
                    "parametersJsonSchema": &**schema,
                }],
            }]),
            "toolConfig": tool.then(|| object! {
                "functionCallingConfig": object! { "mode": "ANY", "allowedFunctionNames": [name] },
            }),
        })
    }

    fn read_reply(&self, body: &str, draft: &mut Draft) -> serde_json::Result<()> {
        let Response { candidates, prompt_feedback, usage_metadata, error } = serde_json::from_str(body)?;
        draft.error = error;
        if let Some(counts) = usage_metadata {
            let input = total([counts.prompt_token_count, counts.tool_use_prompt_token_count]);
            let output = total([counts.candidates_token_count, counts.thoughts_token_count]);
            let (cached, thoughts) = (counts.cached_content_token_count, counts.thoughts_token_count);
            draft.usage = usage(input, output, cached, thoughts).or(draft.usage);
        }
        if let Some(Feedback { block_reason: reason @ Some(_), block_reason_message }) = prompt_feedback {
            append(&mut draft.refusal, block_reason_message);
            draft.stop_for(reason, |_| Some(Stop::Refused));
        }
        let Some(candidate) = candidates.into_iter().flatten().find(|candidate| candidate.index == 0) else {
            return Ok(());
        };
        for part in candidate.content.into_iter().flat_map(|content| content.parts).filter(|part| !part.thought) {
            draft.add_text(part.text);
            if let Some(FunctionCall { id, name, args }) = part.function_call {
                let arguments = args.map(|args| args.get().to_owned()).unwrap_or_default();
                draft.add_call(ToolCall { id, name, arguments, signature: part.thought_signature });
            }
        }
        draft.stop_for(candidate.finish_reason, stop);
        if draft.stop == Some(Ok(Stop::Refused)) {
            append(&mut draft.refusal, candidate.finish_message);
        }
        Ok(())
    }
}

fn stop(finish_reason: &str) -> Option<Stop> {
    match finish_reason.trim_start_matches("IMAGE_") {
        "STOP" => Some(Stop::Complete),
        "MAX_TOKENS" | "CONTINUATION" => Some(Stop::Truncated),
        "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "MODEL_ARMOR" | "ESCALATION" => {
            Some(Stop::Refused)
        }
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" => Some(Stop::Malformed),
        _ => None,
    }
}

fn attachment(attachment: &Attachment) -> Json<'_> {
    object! { "inlineData": object! { "mimeType": &attachment.media_type, "data": base64(attachment) } }
}

/// The failed calls with their signatures, then an error response to each.
fn repair(turn: Turn, feedback: &str) -> [Json<'_>; 2] {
    let id = |call: &ToolCall| Json::from(call.id.clone()).unless_empty();
    let responses = turn.calls.iter().map(|call| {
        let response = object! { "id": id(call), "name": call.name.clone(), "response": object! { "error": feedback } };
        object! { "functionResponse": response }
    });
    let responses = object! { "role": "user", "parts": responses.collect::<Json>() };
    let calls = turn.calls.into_iter().map(|call| {
        let function_call = object! { "id": id(&call), "args": call.arguments_value(), "name": call.name };
        object! { "functionCall": function_call, "thoughtSignature": call.signature }
    });
    [object! { "role": "model", "parts": calls.collect::<Json>() }, responses]
}

/// A whole response, or one event of a stream.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    #[serde(borrow)]
    candidates: Option<Vec<Candidate<'a>>>,
    prompt_feedback: Option<Feedback>,
    usage_metadata: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Feedback {
    block_reason: Option<String>,
    block_reason_message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(default)]
    index: usize,
    #[serde(borrow)]
    content: Option<Content<'a>>,
    finish_reason: Option<String>,
    finish_message: Option<String>,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow, default)]
    parts: Vec<Part<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    text: Option<String>,
    #[serde(default)]
    thought: bool,
    thought_signature: Option<String>,
    #[serde(borrow)]
    function_call: Option<FunctionCall<'a>>,
}

#[derive(Deserialize)]
struct FunctionCall<'a> {
    #[serde(default)]
    id: String,
    name: String,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    prompt_token_count: Option<u64>,
    tool_use_prompt_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
}
