//! Google's Gemini API.

use serde_json::Map;
use structured_core::provider::{Format, Profile, ProviderError, Request, Stop};
use structured_core::{Attachment, Dialect, Mode, Role};

use super::adapter::{Adapter, TOOL_DESCRIPTION};
use super::conversation::{Conversation, Media, base64, parts};
use super::json::{Json, object};
use super::reply_builder::ReplyBuilder;
use super::response_json::ResponseJson;
use super::service::{Auth, Hosting, Service, Target};
use super::tool_call::{ToolCall, Turn};
use super::usage::{total, usage};

pub(super) const SERVICE: Service = Service {
    name: "gemini",
    hosting: Hosting::Vendor("https://generativelanguage.googleapis.com"),
    url_variable: "GOOGLE_GEMINI_BASE_URL",
    version_path: "/v1beta",
    key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
    auth: Auth::Header("x-goog-api-key"),
    adapter: Gemini::for_model,
};

struct Gemini {
    /// The model's path, such as `/models/gemini-2.5-flash`.
    resource: String,
}

impl Gemini {
    fn for_model(target: &Target, profile: &mut Profile) -> Box<dyn Adapter> {
        profile.modes = vec![Mode::Native, Mode::Tool, Mode::Json, Mode::Prompt];
        profile.dialect = Dialect::GEMINI;
        profile.shows_schema = true;
        profile.has_logprobs = true;
        let (collection, model) = match target.model.split_once('/') {
            Some((collection @ ("models" | "tunedModels"), model)) => (collection, model),
            _ => ("models", target.model),
        };
        // The name stays one segment of the path, whatever it holds.
        let model: String = url::form_urlencoded::byte_serialize(model.as_bytes()).collect();
        Box::new(Self { resource: format!("/{collection}/{model}") })
    }
}

impl Adapter for Gemini {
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
            "responseLogprobs": request.logprobs.then_some(true),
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

    fn read_reply(&self, response: &ResponseJson, _json: &str, builder: &mut ReplyBuilder) {
        let counts = &response["usageMetadata"];
        let feedback = &response["promptFeedback"];
        builder.is_recognised |= response["candidates"].is_present() || counts.is_present();
        builder.set_id_and_model(&response["responseId"], &response["modelVersion"]);
        builder.error = response["error"].value();
        let thoughts = counts["thoughtsTokenCount"].count();
        let input = total([counts["promptTokenCount"].count(), counts["toolUsePromptTokenCount"].count()]);
        let output = total([counts["candidatesTokenCount"].count(), thoughts]);
        builder.usage = usage(input, output, counts["cachedContentTokenCount"].count(), thoughts).or(builder.usage);
        if !feedback["blockReason"].identifier().is_empty() {
            builder.refusal.push_str(feedback["blockReasonMessage"].text());
            builder.stop = Some(Ok(Stop::Refused));
        }
        let is_first = |candidate: &&ResponseJson| candidate["index"].count().unwrap_or(0) == 0;
        if let Some(candidate) = response["candidates"].items().iter().find(is_first) {
            read_candidate(candidate, builder);
        }
    }
}

fn read_candidate(candidate: &ResponseJson, builder: &mut ReplyBuilder) {
    let parts = &candidate["content"]["parts"];
    builder.add_content(parts);
    for chosen in candidate["logprobsResult"]["chosenCandidates"].items() {
        // Google's JSON leaves out a number that is 0.
        let logprob = &chosen["logProbability"];
        builder.logprobs.add(chosen, if logprob.is_present() { logprob.number() } else { Some(0.0) });
    }
    for part in parts.items().iter().filter(|part| !part["thought"].is_true()) {
        let function @ ResponseJson::Object(_) = &part["functionCall"] else { continue };
        let mut call = ToolCall::complete(&function["id"], &function["name"], &function["args"]);
        call.signature = Some(part["thoughtSignature"].identifier()).filter(|signature| !signature.is_empty());
        // Gemini leaves empty arguments out.
        if !function["args"].is_present() {
            call.default_arguments = Some("{}".into());
        }
        builder.add_call(call);
    }
    if let ResponseJson::Text(token) = &candidate["continuationToken"] {
        builder.continuation = Some(Map::from_iter([("continuationToken".into(), token.as_ref().into())]));
    }
    builder.set_stop_reason(&candidate["finishReason"]);
    if builder.stop == Some(Ok(Stop::Refused)) {
        builder.refusal.push_str(candidate["finishMessage"].text());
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
