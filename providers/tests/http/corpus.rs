//! Responses recorded from the real services.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use structured_core::Mode;
use structured_core::provider::{Fault, Stop};

use crate::asking::{Asked, request, send, stream};
use crate::server::{Answer, Server};

struct Case {
    name: String,
    model: String,
    mode: Mode,
    streamed: bool,
    answer: Answer,
    expected: Value,
}

fn cases() -> Vec<Case> {
    let folder = PathBuf::from(std::env::var_os("STRUCTURED_CORPUS").expect("STRUCTURED_CORPUS")).join("recorded");
    let index: Value = serde_json::from_slice(&fs::read(folder.join("index.json")).unwrap()).unwrap();
    let cases = index["cases"].as_array().unwrap().iter().filter(|case| case["provider"] != "bedrock");
    cases
        .map(|case| {
            let file = case["response"].as_str().unwrap();
            let prefix = match case["provider"].as_str().unwrap() {
                "openai-responses" => "openai",
                "azure-openai" => "azure",
                other => other,
            };
            let media_type = match file.rsplit('.').next().unwrap() {
                "sse" => "text/event-stream",
                "ndjson" => "application/x-ndjson",
                _ => "application/json",
            };
            let status = case["status"].as_u64().unwrap().try_into().unwrap();
            Case {
                name: file.split('.').next().unwrap().into(),
                model: format!("{prefix}:model"),
                mode: if case["expected"]["candidate_source"] == "tool_call" { Mode::Tool } else { Mode::Native },
                streamed: case["stream"] == true,
                answer: Answer::new(status, media_type, fs::read(folder.join(file)).unwrap()),
                expected: case["expected"].clone(),
            }
        })
        .collect()
}

fn fault(name: &str) -> Fault {
    match name.split_once("/error-").unwrap().1 {
        "quota" | "quota-stream" => Fault::OutOfCredit,
        "rate-limit" => Fault::RateLimited,
        "auth" => Fault::Credentials,
        _ => Fault::BadRequest,
    }
}

fn check(Case { name, expected, .. }: &Case, asked: Asked) {
    let usage = asked.as_ref().map_or_else(|error| error.usage, |reply| reply.usage);
    assert_eq!(usage.map(|usage| usage.input_tokens), expected["input_tokens"].as_u64(), "{name}");
    assert_eq!(usage.map(|usage| usage.output_tokens), expected["output_tokens"].as_u64(), "{name}");

    let text = expected["candidate_text"].as_str().or(expected["refusal"].as_str()).unwrap_or_default();
    let (stop, text) = match (name.as_str(), expected["classification"].as_str().unwrap()) {
        // The index calls these failures. They are bad output, which a call repairs.
        ("groq/error-tool-use-failed", _) => (Stop::Malformed, "{\n  \"foo\": \"bar\"\n}"),
        ("groq/error-tool-use-failed-stream", _) => (Stop::Malformed, "{\n  \"invalid_param\": \"value\"\n}"),
        // The index joins the deltas, of which there are none. The same call unstreamed has `{}`.
        ("anthropic/tool-no-args-stream", _) => (Stop::Complete, "{}"),
        // The index has no words for this refusal, but the response does.
        ("gemini/prompt-blocked", _) => (Stop::Refused, "The prompt violated Prompt Injection and Jailbreak filters."),
        (_, "completed") => (Stop::Complete, text),
        (_, "refused") => (Stop::Refused, text),
        (_, "truncated") => (Stop::Truncated, text),
        _ => return assert_eq!(asked.unwrap_err().fault, fault(name), "{name}"),
    };
    let reply = asked.unwrap_or_else(|error| panic!("{name}: {error:?} {:?}", error.detail));
    assert_eq!(reply.stop, stop, "{name}");
    match serde_json::from_str::<Value>(text) {
        // Arguments sent as an object keep the response's own layout.
        Ok(arguments) if expected["candidate_source"] == "tool_call" => {
            assert_eq!(serde_json::from_str::<Value>(&reply.text).unwrap(), arguments, "{name}");
        }
        _ => assert_eq!(reply.text, text, "{name}"),
    }
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn every_recorded_response_gives_its_class_text_and_usage() {
    let cases: Vec<_> = cases().into_iter().filter(|case| !case.streamed).collect();
    assert!(cases.len() >= 55, "{}", cases.len());
    for case in cases {
        let server = Server::always(case.answer.clone().split(0, 50));
        check(&case, send(&server.provider(&case.model), request(case.mode)));
    }
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS"]
fn every_recorded_stream_gives_the_same_however_it_is_split() {
    let cases: Vec<_> = cases().into_iter().filter(|case| case.streamed).collect();
    assert!(cases.len() >= 20, "{}", cases.len());
    for case in cases {
        for (seed, longest) in (0..).zip([1, 3, 16, 16, 100, 1000, 1 << 20]) {
            let server = Server::always(case.answer.clone().split(seed, longest));
            let (pieces, end) = stream(&server.provider(&case.model), request(case.mode));
            if let Some(text) = case.expected["candidate_text"].as_str() {
                // Ollama's last line may hold text too, which arrives with the end.
                let shown = pieces.concat();
                assert!(text.starts_with(&shown) && shown.len() + 10 > text.len(), "{}: {shown}", case.name);
            }
            check(&case, end);
        }
    }
}
