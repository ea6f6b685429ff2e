//! Google's Gemini API.

use serde_json::{Map, json};
use structured_core::provider::{Format, Profile, ProviderError, Request, Stop, ToolSupport};
use structured_core::{Attachment, Dialect, Message, Mode, Role};

use super::adapter::Adapter;
use super::conversation::{Conversation, Media, Step, base64, is_turn, offered_tools, parts};
use super::json::{Json, object};
use super::model_name::version;
use super::reply_builder::ReplyBuilder;
use super::response_json::ResponseJson;
use super::service::{Auth, Hosting, Service, Target};
use super::tool_call::ToolCall;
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
        let is_recent = version(&target.model.to_ascii_lowercase()).is_some_and(|(major, _)| major >= 3);
        profile.tools = if is_recent { ToolSupport::Together } else { ToolSupport::Separate };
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
        let message = |message: &'a Message| {
            let role = if message.role == Role::Assistant { "model" } else { "user" };
            let parts = parts(message, attachment, |text| object! { "text": text });
            is_turn(message).then(|| object! { "role": role, "parts": parts })
        };
        let functions = Vec::from_iter(offered_tools(request).map(|tool| {
            object! { "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema }
        }));

        let Format { mode, name, schema, .. } = &request.format;
        let generation = object! {
            "responseMimeType": matches!(mode, Mode::Native | Mode::Json).then_some("application/json"),
            "responseJsonSchema": (*mode == Mode::Native).then_some(&**schema),
            "maxOutputTokens": request.max_output_tokens,
            "temperature": request.temperature,
            "responseLogprobs": request.logprobs.then_some(true),
        };
        Ok(object! {
            "systemInstruction": system.map(|text| object! { "parts": [object! { "text": text }] }),
            "contents": Json::List(conversation.write(message, step)),
            "generationConfig": generation.unless_empty(),
            "tools": (!functions.is_empty()).then(|| [object! { "functionDeclarations": Json::List(functions) }]),
            "toolConfig": (*mode == Mode::Tool).then(|| object! {
                "functionCallingConfig": object! {
                    "mode": "ANY",
                    "allowedFunctionNames": request.tools.is_empty().then_some([name]),
                },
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
    for part in parts.items() {
        let function = &part["functionCall"];
        if !matches!(function, ResponseJson::Object(_)) || part["thought"].is_true() {
            if builder.offers_tools() {
                keep_text(part, builder);
            }
            continue;
        }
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

/// The model's parts, each with its own signature, then a response to each of its calls.
fn step(step: Step<'_>) -> [Json<'_>; 2] {
    let id = |call: &ToolCall| Json::from(call.id.clone()).unless_empty();
    let responses = step.results(|call, result| {
        let key = if result.is_error { "error" } else { "output" };
        let response =
            object! { "id": id(call), "name": call.name.clone(), "response": object! { key: result.content } };
        object! { "functionResponse": response }
    });
    let parts = step.turn.in_order(|call| {
        let function_call = object! { "id": id(&call), "args": call.arguments_value(), "name": call.name };
        object! { "functionCall": function_call, "thoughtSignature": call.signature }
    });
    [
        object! { "role": "model", "parts": Json::List(parts) },
        object! { "role": "user", "parts": Json::List(responses) },
    ]
}

/// Keeps a part of text, to go back with the calls beside it. A thought goes back only if it is signed.
fn keep_text(part: &ResponseJson, builder: &mut ReplyBuilder) {
    let text = part["text"].text();
    let is_thought = part["thought"].is_true();
    match part["thoughtSignature"].text() {
        "" if text.is_empty() || is_thought => {}
        "" => builder.blocks.push(json!({ "text": text })),
        signature => builder.blocks.push(json!({ "text": text, "thought": is_thought, "thoughtSignature": signature })),
    }
}
