//! Log probabilities: who has them, how they are asked for and read, and that a recording keeps them.

use serde_json::{Value, json};
use structured_core::{ErrorKind, Mode, Provider, StructuredOutput};
use structured_providers::{Recorder, Replayer};

use crate::asking::{request, send};
use crate::server::{Answer, KEY, Server};

fn confidence(provider: &dyn Provider) -> Result<f64, structured_core::Error> {
    let (_, report) = String::complete(provider, "Go.").mode(Mode::Prompt).confidence(true).with_report().blocking()?;
    Ok(report.fields()[0].confidence.unwrap())
}

fn chat(tokens: Value) -> Answer {
    let choice =
        json!({ "message": { "content": "\"Oslo\"" }, "logprobs": { "content": tokens }, "finish_reason": "stop" });
    Answer::json(200, json!({ "choices": [choice] }))
}

fn tokens() -> Value {
    json!([{ "token": "\"Os", "logprob": -1.0 }, { "token": "?", "bytes": b"lo\"", "logprob": -0.5 }])
}

#[test]
fn each_api_is_asked_in_its_own_terms() {
    let text = "\"Oslo\"";
    let item = json!({ "type": "message", "content": [{ "type": "output_text", "text": text, "logprobs": tokens() }] });
    let chosen = json!([{ "token": "\"Os", "logProbability": -1.5 }, { "token": "lo\"" }]);
    let candidate = json!({
        "content": { "parts": [{ "text": text }] }, "logprobsResult": { "chosenCandidates": chosen }, "finishReason": "STOP",
    });
    let ollama = json!({ "message": { "content": text }, "logprobs": tokens(), "done": true, "done_reason": "stop" });
    for (model, option, answer) in [
        ("openai:gpt-4.1", "/include/0", Answer::json(200, json!({ "output": [item], "status": "completed" }))),
        ("openai-chat:gpt-4.1", "/logprobs", chat(tokens())),
        ("llamacpp:m", "/top_logprobs", chat(tokens())),
        ("vllm:m", "/logprobs", chat(tokens())),
        ("gemini:m", "/generationConfig/responseLogprobs", Answer::json(200, json!({ "candidates": [candidate] }))),
        ("ollama:m", "/logprobs", Answer::json(200, ollama)),
    ] {
        let server = Server::always(answer);
        assert_eq!(confidence(&server.provider(model)).unwrap(), (-1.5_f64).exp(), "{model}");
        assert!(server.last().body.pointer(option).is_some(), "{model}");
    }
}

#[test]
fn no_number_is_made_up() {
    let server = Server::always(chat(json!([{ "token": "\"Os", "logprob": null }, { "token": "lo\"", "logprob": 0 }])));
    for model in ["anthropic:m", "openai:gpt-5", "openai-chat:o3", "groq:m", "ollama:m:cloud"] {
        assert_eq!(confidence(&server.provider(model)).unwrap_err().kind(), ErrorKind::Configuration, "{model}");
    }
    assert!(server.seen().is_empty());
    assert_eq!(confidence(&server.provider("vllm:m")).unwrap_err().kind(), ErrorKind::Configuration);
}

#[test]
fn tokens_that_spell_the_key_are_dropped() {
    let pieces = [&KEY[..5], &KEY[5..], "\"Oslo\""].map(|token| json!({ "token": token, "logprob": 0 }));
    let server = Server::always(chat(json!(pieces)));
    assert!(send(&server.provider("vllm:m"), request(Mode::Prompt)).unwrap().tokens.is_empty());
}

#[test]
fn a_replay_has_the_recorded_confidence() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("recording.jsonl");
    let server = Server::always(chat(tokens()));
    let recorded = confidence(&Recorder::create(&path, server.provider("vllm:m")).unwrap()).unwrap();
    assert_eq!(confidence(&Replayer::open(&path).unwrap()).unwrap(), recorded);
}
