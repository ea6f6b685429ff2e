//! Responses recorded from the real services.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Deserializer, Value};
use structured_core::Mode;
use structured_core::provider::{Fault, Request, Stop};

use crate::asking::{Asked, request, send, stream};
use crate::server::{Answer, Server};

struct Case {
    name: String,
    model: String,
    request: Request,
    streamed: bool,
    answer: Answer,
    expected: Value,
}

/// Every response that is in a wire format of ours. A case with several steps gives one for each.
fn cases() -> Vec<Case> {
    let corpus = PathBuf::from(std::env::var_os("STRUCTURED_CORPUS").expect("STRUCTURED_CORPUS"));
    let mut cases = Vec::new();
    for folder in ["recorded", "recorded-more"].map(|name| corpus.join(name)) {
        let index: Value = serde_json::from_slice(&fs::read(folder.join("index.json")).unwrap()).unwrap();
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
        assert!(reply.tokens.iter().all(|token| (-20.0..=0.0).contains(&token.logprob)), "{name}");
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
