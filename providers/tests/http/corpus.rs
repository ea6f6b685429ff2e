//! Responses recorded from the real services.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Deserializer, Value};
use structured_core::Mode;
use structured_core::provider::{Fault, Request, Stop, ToolStep};

use crate::asking::{Asked, request, send, stream};
use crate::server::{Answer, Server};
use crate::tools::offering;

struct Case {
    name: String,
    model: String,
    request: Request,
    streamed: bool,
    answer: Answer,
    expected: Value,
}

fn corpus() -> PathBuf {
    std::env::var_os("STRUCTURED_CORPUS").expect("STRUCTURED_CORPUS").into()
}

fn read(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Every response that is in a wire format of ours. A case with several steps gives one for each.
fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for folder in ["recorded", "recorded-more"].map(|name| corpus().join(name)) {
        let index = read(folder.join("index.json"));
        for entry in index["cases"].as_array().unwrap() {
            if entry["wire"] != "bedrock" && entry["batch"] != true {
                let steps = entry["steps"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
                cases.extend(steps.iter().map(|step| case(&folder, prefix(entry), step)));
            }
        }
    }
    cases
}

/// The vendor's own prefix if it has one, and otherwise that of its wire format.
fn prefix(entry: &Value) -> &str {
    match (entry["provider"].as_str().unwrap(), entry["wire"].as_str().unwrap()) {
        (vendor @ ("groq" | "deepseek" | "qwen" | "openrouter" | "llamacpp" | "vllm"), _) => vendor,
        ("azure-openai", _) => "azure",
        (_, "openai-responses") => "openai",
        (_, wire) => wire,
    }
}

fn case(folder: &Path, prefix: &str, step: &Value) -> Case {
    let file = step["response"].as_str().unwrap();
    let expected = &step["expected"];
    let media_type = match file.rsplit('.').next().unwrap() {
        "sse" => "text/event-stream",
        "ndjson" => "application/x-ndjson",
        _ => "application/json",
    };
    let mut request = request(if expected["candidate_source"] == "tool_call" { Mode::Tool } else { Mode::Native });
    if let Some(tool) = expected["tool_name"].as_str() {
        request.format.name = tool.into();
    }
    let status = step["status"].as_u64().unwrap().try_into().unwrap();
    Case {
        name: file.split(".response").next().unwrap().into(),
        model: format!("{prefix}:model"),
        request,
        streamed: step["stream"] == true,
        answer: Answer::new(status, media_type, fs::read(folder.join(file)).unwrap()),
        expected: expected.clone(),
    }
}

fn fault(name: &str) -> Fault {
    match name.split_once("error-").unwrap().1 {
        "quota" | "quota-stream" => Fault::OutOfCredit,
        "rate-limit" => Fault::RateLimited,
        "auth" => Fault::Credentials,
        "context" => Fault::TooLong,
        _ => Fault::BadRequest,
    }
}

fn check(Case { name, expected, .. }: &Case, asked: Asked) {
    let usage = asked.as_ref().map_or_else(|error| error.usage, |reply| reply.usage);
    assert_eq!(usage.map(|usage| usage.input_tokens), expected["input_tokens"].as_u64(), "{name}");
    assert_eq!(usage.map(|usage| usage.output_tokens), expected["output_tokens"].as_u64(), "{name}");
    if let Some(cached) = expected["cache_read_tokens"].as_u64() {
        assert_eq!(usage.unwrap().cached_tokens, cached, "{name}");
    }

    let text = expected["candidate_text"].as_str().or(expected["refusal"].as_str()).unwrap_or_default();
    let (stop, text) = match (name.as_str(), expected["classification"].as_str().unwrap()) {
        // The index calls these failures. They are bad output, which a call repairs.
        ("groq/error-tool-use-failed", _) => (Stop::Malformed, "{\n  \"foo\": \"bar\"\n}"),
        ("groq/error-tool-use-failed-stream", _) => (Stop::Malformed, "{\n  \"invalid_param\": \"value\"\n}"),
        // The index joins the deltas, of which there are none. The same call unstreamed has `{}`.
        ("anthropic/tool-no-args-stream", _) => (Stop::Complete, "{}"),
        // The index has no words for these refusals, but the responses do.
        ("vertex/gemini-model-armor", _) => (
            Stop::Refused,
            "The response violated Responsible AI Safety settings (Hate Speech, Harassment, Dangerous) filters.",
        ),
        ("gemini/prompt-blocked", _) => (Stop::Refused, "The prompt violated Prompt Injection and Jailbreak filters."),
        (_, "completed") => (Stop::Complete, text),
        (_, "refused") => (Stop::Refused, text),
        (_, "truncated") => (Stop::Truncated, text),
        _ => return assert_eq!(asked.unwrap_err().fault, fault(name), "{name}"),
    };
    let reply = asked.unwrap_or_else(|error| panic!("{name}: {error:?} {:?}", error.detail));
    assert_eq!(reply.stop, stop, "{name}");
    if let Some(count) = expected["logprob_tokens"].as_u64() {
        let spelt = Vec::from_iter(reply.tokens.iter().flat_map(|token| token.bytes.clone()));
        assert_eq!((reply.tokens.len() as u64, &spelt[..]), (count, text.as_bytes()), "{name}");
        assert!(reply.tokens.iter().all(|token| (-20.0..0.001).contains(&token.logprob)), "{name}");
    }
    // Arguments sent as an object keep the response's own layout.
    let values = |text| Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>();
    let calls = expected["tool_calls"].as_array().into_iter().flatten();
    let ours: String = (calls.filter(|call| call["name"] == expected["tool_name"]))
        .map(|call| call["arguments"].as_str().unwrap())
        .collect();
    match values(if ours.is_empty() { text } else { &ours }) {
        Ok(arguments) if expected["candidate_source"] == "tool_call" => {
            assert_eq!(values(&reply.text).unwrap(), arguments, "{name}");
        }
        _ => assert_eq!(reply.text, text, "{name}"),
    }
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn every_recorded_response_gives_its_class_text_and_usage() {
    let cases: Vec<_> = cases().into_iter().filter(|case| !case.streamed).collect();
    assert!(cases.len() >= 105, "{}", cases.len());
    for case in cases {
        let server = Server::always(case.answer.clone().split(0, 50));
        check(&case, send(&server.provider(&case.model), case.request.clone()));
    }
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn every_recorded_stream_gives_the_same_however_it_is_split() {
    let cases: Vec<_> = cases().into_iter().filter(|case| case.streamed).collect();
    assert!(cases.len() >= 40, "{}", cases.len());
    for case in cases {
        for (seed, longest) in (0..).zip([1, 3, 16, 16, 100, 1000, 1 << 20]) {
            let server = Server::always(case.answer.clone().split(seed, longest));
            let (pieces, end) = stream(&server.provider(&case.model), case.request.clone());
            if let Some(text) = case.expected["candidate_text"].as_str() {
                // Ollama's last line may hold text too, which arrives with the end.
                let [text, shown] = [text, &pieces.concat()].map(|text| text.replace(' ', ""));
                assert!(text.starts_with(&shown) && shown.len() + 10 > text.len(), "{}: {shown}", case.name);
            }
            check(&case, end);
        }
    }
}

/// The name of each call that a request's turns hold, and what ties each result to its call.
fn calls_and_results(value: &Value, calls: &mut Vec<Value>, results: &mut Vec<Value>) {
    let kind = value["type"].as_str().or(value["role"].as_str());
    match (kind, value) {
        (Some("function_call" | "tool_use"), _) => calls.push(value["name"].clone()),
        (Some("function_call_output"), _) => results.push(value["call_id"].clone()),
        (Some("tool_result"), _) => results.push(value["tool_use_id"].clone()),
        (Some("tool"), _) => results.push(value["tool_call_id"].clone()),
        (_, Value::Object(members)) => {
            for (key, member) in members {
                match key.as_str() {
                    "tools" | "tool_choice" => {}
                    "function" | "functionCall" => calls.push(member["name"].clone()),
                    "functionResponse" => results.push(member["name"].clone()),
                    _ => calls_and_results(member, calls, results),
                }
            }
        }
        (_, Value::Array(items)) => {
            for item in items {
                calls_and_results(item, calls, results);
            }
        }
        _ => {}
    }
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn each_follow_up_in_a_tool_conversation_has_what_the_accepted_one_had() {
    let folder = corpus().join("recorded-more");
    let index = read(folder.join("index.json"));
    let is_conversation =
        |entry: &&Value| entry["case"].as_str().unwrap().contains("steps-") && entry["wire"] != "bedrock";
    let conversations = Vec::from_iter(index["cases"].as_array().unwrap().iter().filter(is_conversation));
    assert_eq!(conversations.len(), 18);
    for entry in conversations {
        let steps = entry["steps"].as_array().unwrap();
        let calls = |step: &Value| step["expected"]["tool_calls"].as_array().cloned().unwrap_or_default();
        let names = Vec::from_iter(steps.iter().flat_map(calls).map(|call| call["name"].as_str().unwrap().to_owned()));
        let mut request = offering(Mode::Native, names.iter().map(String::as_str));
        for step in steps {
            let Case { name, model, answer, .. } = case(&folder, prefix(entry), step);
            let server = Server::always(answer);
            let reply = send(&server.provider(&model), request.clone()).unwrap();

            let [ours, theirs] = [server.last().body, read(folder.join(step["request"].as_str().unwrap()))];
            let [our_turns, their_turns] = [&ours, &theirs].map(|body| {
                let mut found = (Vec::new(), Vec::new());
                calls_and_results(body, &mut found.0, &mut found.1);
                found
            });
            assert_eq!(our_turns, their_turns, "{name}");
            for (field, values) in step["echoed"].as_object().into_iter().flatten() {
                // xAI's client has the server store reasoning, and names it by its id alone. We store nothing.
                let is_stored = field == "reasoning_item_id" && step["echoed"]["encrypted_content"].is_null();
                for value in values.as_array().unwrap().iter().filter(|_| !is_stored) {
                    // Some clients send a signature back in URL-safe base64.
                    let url_safe = |text: &str| text.replace('+', "-").replace('/', "_");
                    let value = url_safe(value.as_str().unwrap().trim_end_matches('…'));
                    assert!(url_safe(&ours.to_string()).contains(&value), "{name}: {field}");
                }
            }

            let parsed = |arguments: &str| serde_json::from_str::<Value>(arguments).unwrap();
            let read_calls = reply.tool_calls.iter().map(|call| (Value::from(&*call.name), parsed(&call.arguments)));
            let expected =
                calls(step).into_iter().map(|call| (call["name"].clone(), parsed(call["arguments"].as_str().unwrap())));
            assert_eq!(Vec::from_iter(read_calls), Vec::from_iter(expected), "{name}");
            request.steps.push(ToolStep::new(request.messages.len(), reply, "7"));
        }
    }
}
