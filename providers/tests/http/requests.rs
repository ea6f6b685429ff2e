//! What is sent, in every mode, with media and repairs.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use structured_core::provider::{Fault, Replay, Request, Stop, ToolStep};
use structured_core::{Attachment, Message, Mode, Provider};

use crate::apis::{APIS, Api, Says};
use crate::asking::{both_ways, request, send, stream};
use crate::server::{Answer, Server, Then};
use crate::tools::offering;

const FAILED: &str = r#"{"city":"Rome"}"#;
const FEEDBACK: &str = "city: expected Oslo or Lima";

fn server_for(api: Api, says: Says<'static>) -> Server {
    Server::new(move |seen| api.answer(seen, says, api.finished()))
}

/// The request that follows a failed reply to `request`, as the call loop builds it.
fn repair(mut request: Request, turn: Option<Value>) -> Request {
    request.replay = turn.map(|turn| Replay::new(request.messages.len(), turn, FEEDBACK));
    request.messages.extend([Message::assistant(FAILED), Message::user(FEEDBACK)]);
    request
}

fn with_media(api: Api, mode: Mode) -> Request {
    let mut request = request(mode);
    let picture = Message::user("And this?").attach(Attachment::image("image/png", *b"png"));
    let turn = if api == Api::Ollama { picture } else { picture.attach(Attachment::pdf(*b"pdf")) };
    request.messages.extend([Message::assistant(r#"{"city":"Oslo"}"#), turn]);
    request
}

fn turns(body: &Value) -> &[Value] {
    ["input", "messages", "contents"].iter().find_map(|field| body[field].as_array()).unwrap()
}

#[test]
fn the_schema_is_sent_untouched_and_only_in_its_mode() {
    for (api, native, tool) in [
        (Api::Responses, "/text/format/schema", "/tools/0/parameters"),
        (Api::Chat, "/response_format/json_schema/schema", "/tools/0/function/parameters"),
        (Api::Anthropic, "/output_config/format/schema", "/tools/0/input_schema"),
        (Api::Gemini, "/generationConfig/responseJsonSchema", "/tools/0/functionDeclarations/0/parametersJsonSchema"),
        (Api::Ollama, "/format", "/tools/0/function/parameters"),
    ] {
        let server = server_for(api, Says::Text("{}"));
        let schema = request(Mode::Native).format.schema.to_string();
        for (mode, place) in
            [(Mode::Native, Some(native)), (Mode::Tool, Some(tool)), (Mode::Json, None), (Mode::Prompt, None)]
        {
            send(&server.provider(api.model()), request(mode)).unwrap();
            let body = server.last().body;
            assert!(place.is_none_or(|place| body.pointer(place).unwrap().to_string().eq(&schema)), "{body}");
            let text = body.to_string();
            assert_eq!(text.matches(&schema).count(), place.iter().count(), "{text}");
            assert_eq!(text.matches("Answer in JSON.").count(), 1);
            assert!(!text.contains("temperature") && !text.contains("null"), "{text}");
            assert_eq!(text.to_lowercase().contains("tokens"), api == Api::Anthropic, "{text}");
        }
    }
}

#[test]
fn nothing_is_stored_at_openai_or_dropped_by_ollama() {
    for (api, field) in
        [(Api::Responses, "store"), (Api::Chat, "store"), (Api::Ollama, "truncate"), (Api::Ollama, "shift")]
    {
        let server = server_for(api, Says::Text("{}"));
        send(&server.provider(api.model()), request(Mode::Native)).unwrap();
        assert_eq!(server.last().body[field], false);
    }
}

#[test]
fn a_failed_tool_call_goes_back_as_a_call_with_an_error_result() {
    let city = json!({ "city": "Rome" });
    let expected = [
        json!([
            { "type": "function_call", "call_id": "call_1", "name": "answer", "arguments": FAILED },
            { "type": "function_call_output", "call_id": "call_1", "output": FEEDBACK },
        ]),
        json!([
            { "role": "assistant", "tool_calls": [
                { "id": "call_1", "type": "function", "function": { "name": "answer", "arguments": FAILED } },
            ]},
            { "role": "tool", "tool_call_id": "call_1", "content": FEEDBACK },
        ]),
        json!([
            { "role": "assistant", "content": [
                { "type": "thinking", "thinking": "Hmm.", "signature": "c2ln" },
                { "type": "tool_use", "id": "call_1", "name": "answer", "input": city },
            ]},
            { "role": "user", "content": [
                { "type": "tool_result", "tool_use_id": "call_1", "content": FEEDBACK, "is_error": true },
            ]},
        ]),
        json!([
            { "role": "model", "parts": [
                { "functionCall": { "id": "call_1", "name": "answer", "args": city }, "thoughtSignature": "c2ln" },
            ]},
            { "role": "user", "parts": [
                { "functionResponse": { "id": "call_1", "name": "answer", "response": { "error": FEEDBACK } } },
            ]},
        ]),
        json!([
            { "role": "assistant", "content": "", "thinking": "Hmm.", "tool_calls": [
                { "function": { "name": "answer", "arguments": city } },
            ]},
            { "role": "tool", "tool_name": "answer", "content": FEEDBACK },
        ]),
    ];
    for (api, expected) in APIS.into_iter().zip(expected) {
        let server = server_for(api, Says::Call(FAILED));
        let provider = server.provider(api.model());
        let turn = send(&provider, request(Mode::Tool)).unwrap().turn;
        let history = turns(&server.last().body).len();
        send(&provider, repair(request(Mode::Tool), turn)).unwrap();
        assert_eq!(json!(turns(&server.last().body)[history..]), expected);
    }
}

#[test]
fn deepseek_gets_its_reasoning_back_with_the_call() {
    let mut body = Api::Chat.whole(Says::Call(FAILED), "tool_calls");
    body["choices"][0]["message"]["reasoning_content"] = json!("Hmm.");
    let server = Server::always(Answer::json(200, body));
    let provider = server.provider("deepseek:m");
    send(&provider, repair(request(Mode::Tool), send(&provider, request(Mode::Tool)).unwrap().turn)).unwrap();
    assert_eq!(server.last().body["messages"][2]["reasoning_content"], "Hmm.");
}

#[test]
fn a_call_with_broken_arguments_goes_back_as_text() {
    let server = server_for(Api::Chat, Says::Call(r#"{"city":"#));
    let provider = server.provider("llamacpp:m");
    send(&provider, repair(request(Mode::Tool), send(&provider, request(Mode::Tool)).unwrap().turn)).unwrap();
    assert_eq!(server.last().body["messages"][3], json!({ "role": "user", "content": FEEDBACK }));
}

#[test]
fn attachments_reach_every_api() {
    for api in APIS {
        let server = server_for(api, Says::Text("{}"));
        send(&server.provider(api.model()), with_media(api, Mode::Native)).unwrap();
        let turn = turns(&server.last().body).last().unwrap().to_string();
        assert!(turn.contains("And this?") && turn.contains("cG5n"), "{turn}");
        assert_eq!(turn.contains("cGRm"), api != Api::Ollama, "{turn}");
    }
}

#[test]
fn deepseeks_flash_model_takes_images() {
    let server = server_for(Api::Chat, Says::Text("{}"));
    let mut request = request(Mode::Json);
    request.messages.push(Message::user("").attach(Attachment::image("image/png", *b"png")));
    send(&server.provider("deepseek:deepseek-flash"), request).unwrap();
    assert!(server.last().body.to_string().contains("cG5n"));
}

#[test]
fn a_server_with_a_chat_template_gets_one_system_message() {
    let server = server_for(Api::Chat, Says::Text("{}"));
    for model in ["vllm:m", "llamacpp:m"] {
        let mut request = request(Mode::Json);
        request.messages.push(Message::system("Be brief."));
        send(&server.provider(model), request).unwrap();
        let system = json!({ "role": "system", "content": "Answer in JSON.\n\nBe brief." });
        assert_eq!((turns(&server.last().body).len(), &server.last().body["messages"][0]), (2, &system));
    }
}

#[test]
fn every_request_is_streamed_on_the_wire_but_for_a_schema_on_groq() {
    let groq = [(Api::Chat, "groq:openai/gpt-oss-120b")];
    for (api, model) in APIS.map(|api| (api, api.model())).into_iter().chain(groq) {
        let server = server_for(api, Says::Text("{}"));
        for asked in both_ways(&server.provider(model), Mode::Native) {
            assert_eq!(asked.unwrap().text, "{}");
        }
        assert!(server.seen().iter().all(|seen| seen.is_streamed() != model.starts_with("groq")), "{model}");
    }
}

#[test]
fn a_server_that_refuses_to_stream_is_asked_unstreamed_from_then_on() {
    let refusal = json!({ "error": { "message": "Your organization must be verified to stream this model." } });
    for api in APIS {
        let refusal = Answer::json(400, refusal.clone());
        let server = Server::new(move |seen| match seen.is_streamed() {
            true => refusal.clone(),
            false => api.answer(seen, Says::Text("{}"), api.finished()),
        });
        for asked in both_ways(&server.provider(api.model()), Mode::Native) {
            assert_eq!(asked.unwrap().text, "{}");
        }
        assert_eq!(server.seen().len(), 3);
    }
}

#[test]
fn a_connection_that_llama_cpp_closes_after_a_stream_costs_no_attempt() {
    let answer = Api::Chat.stream(Api::Chat.events(Says::Text("{}"), "stop")).header("server", "llama.cpp");
    let server = Server::in_turn([answer.clone(), Answer::nothing(Then::Close), answer]);
    for asked in both_ways(&server.provider("openai-chat:m"), Mode::Native) {
        assert_eq!(asked.unwrap().text, "{}");
    }
}

#[test]
fn gemini_is_asked_for_the_rest_of_a_reply() {
    let api = Api::Gemini;
    let server = Server::new(move |seen| match seen.body["continuationToken"].as_str() {
        Some("more") => api.answer(seen, Says::Text("2]"), "STOP"),
        _ => (api.answer(seen, Says::Text("[1,"), "CONTINUATION"))
            .replacing(r#""finishReason""#, r#""continuationToken":"more","finishReason""#),
    });
    for reply in both_ways(&server.provider(api.model()), Mode::Native).map(Result::unwrap) {
        assert_eq!((&*reply.text, reply.stop, reply.usage.unwrap().output_tokens), ("[1,2]", Stop::Complete, 6));
    }
}

#[test]
fn an_attachment_that_cannot_be_sent_is_an_error_and_never_dropped() {
    let server = server_for(Api::Chat, Says::Text("{}"));
    let pdf = Attachment::pdf(*b"pdf");
    for (model, message, words) in [
        ("ollama:m", Message::user("").attach(pdf.clone()), "no PDFs"),
        ("azure:m", Message::user("").attach(pdf.clone()), "no PDFs"),
        ("deepseek:m", Message::user("").attach(Attachment::image("image/png", *b"png")), "no images"),
        ("gemini:m", Message::system("").attach(pdf), "only a user's turn"),
    ] {
        let mut request = request(Mode::Prompt);
        request.messages.push(message);
        let error = send(&server.provider(model), request).unwrap_err();
        assert!(error.fault == Fault::BadRequest && error.message.contains(words), "{error:?}");
    }
    assert_eq!(server.connections(), 0);
}

#[test]
#[ignore = "needs Python and the vendors' SDKs, which .ci/sdk-types/run installs"]
fn every_request_fits_the_official_sdks_types() {
    let mut lines = String::new();
    let presets = ["azure:m", "groq:m", "deepseek:m", "qwen:m", "openrouter:m", "llamacpp:m", "vllm:m"];
    let models = APIS.map(|api| (api, api.model())).into_iter().chain(presets.map(|model| (Api::Chat, model)));
    for (api, model) in models.chain([(Api::Anthropic, "anthropic:claude-opus-5-5")]) {
        for mode in [Mode::Native, Mode::Tool, Mode::Json, Mode::Prompt] {
            let server = server_for(api, if mode == Mode::Tool { Says::Call(FAILED) } else { Says::Text(FAILED) });
            let provider = server.provider(model);
            let mut rich = if model == api.model() { with_media(api, mode) } else { request(mode) };
            rich.max_output_tokens = Some(100);
            rich.temperature = Some(0.5);
            rich.logprobs = provider.profile().has_logprobs;
            rich.format.strict = mode == Mode::Native;
            for request in [request(mode), rich] {
                let repair = repair(request.clone(), send(&provider, request.clone()).unwrap().turn);
                stream(&provider, request).1.unwrap();
                send(&provider, repair).unwrap();
            }
            let mut with_tools = offering(mode, ["find"]);
            let reply = send(&server_for(api, Says::Call(FAILED)).provider(model), with_tools.clone()).unwrap();
            with_tools.steps.push(ToolStep::new(with_tools.messages.len(), reply, "7"));
            send(&provider, with_tools).unwrap();
            for seen in server.seen() {
                let version = seen.headers.get("anthropic-version");
                let line = json!({ "api": format!("{api:?}"), "label": format!("{model} {mode}"), "version": version, "body": seen.body });
                lines += &format!("{line}\n");
            }
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines).unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../.ci/sdk-types/run");
    assert!(Command::new(script).arg(file.path()).status().unwrap().success());
}
