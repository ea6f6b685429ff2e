//! Real servers with a small model: Ollama at `OLLAMA_HOST`, llama.cpp at `LLAMACPP_BASE_URL`.

use serde_json::{Value, json};
use structured_core::provider::{Fault, Request, Stop};
use structured_core::{Message, Mode};
use structured_providers::Builder;

use crate::asking::{request, send, stream};

fn address(variable: &str, default: &str) -> String {
    let address = std::env::var(variable).unwrap_or(default.into());
    format!("http://{}", address.trim_start_matches("http://").trim_end_matches("/v1"))
}

pub fn ollama(prefix: &str) -> Builder {
    let version = if prefix == "ollama" { "" } else { "/v1" };
    Builder::new(format!("{prefix}:smollm2")).key("").base_url(address("OLLAMA_HOST", "127.0.0.1:11555") + version)
}

pub fn llama_cpp(prefix: &str) -> Builder {
    Builder::new(format!("{prefix}:smollm2")).key("").base_url(address("LLAMACPP_BASE_URL", "127.0.0.1:11556") + "/v1")
}

fn limited(mode: Mode, prompt: &str, tokens: u32) -> Request {
    let mut request = request(mode);
    request.messages = vec![Message::user(prompt)];
    request.max_output_tokens = Some(tokens);
    request.temperature = Some(0.0);
    request
}

#[test]
#[ignore = "needs the local servers"]
fn native_mode_is_enforced_whole_and_streamed() {
    for builder in
        [ollama("ollama"), ollama("openai-chat"), ollama("openai"), llama_cpp("llamacpp"), llama_cpp("openai-chat")]
    {
        let provider = builder.connect().unwrap();
        let request = limited(Mode::Native, "What is the capital of Norway?", 100);
        let (pieces, streamed) = stream(&provider, request.clone());
        assert!(pieces.len() > 2, "{provider:?}");
        for reply in [send(&provider, request), streamed].map(Result::unwrap) {
            let value: Value = serde_json::from_str(&reply.text).unwrap();
            assert!(reply.stop == Stop::Complete && (value["city"] == "Oslo" || value["city"] == "Lima"), "{value}");
            assert!(reply.usage.is_some_and(|usage| usage.input_tokens > 0 && usage.output_tokens > 0), "{provider:?}");
        }
    }
}

#[test]
#[ignore = "needs the local servers"]
fn every_endpoint_tells_a_finished_reply_from_a_cut_one() {
    let builders = ["ollama", "openai", "anthropic"].map(ollama).into_iter();
    for builder in builders.chain(["llamacpp", "openai", "anthropic"].map(llama_cpp)) {
        let provider = builder.connect().unwrap();
        let prompts = [
            ("Write a long story about a fox.", 16, Stop::Truncated),
            ("What is the capital of France?", 300, Stop::Complete),
        ];
        for (prompt, tokens, stop) in prompts {
            let request = limited(Mode::Prompt, prompt, tokens);
            for reply in [send(&provider, request.clone()), stream(&provider, request).1].map(Result::unwrap) {
                assert!(reply.stop == stop && !reply.text.is_empty(), "{provider:?} {prompt} {reply:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs the local servers"]
fn a_prompt_longer_than_the_context_is_an_error() {
    let long = "word ".repeat(9000);
    // Ollama would shorten the first, and drop the early turns of the second.
    let conversations =
        [vec![Message::user(&long)], vec![Message::user(&long), Message::assistant("Yes."), Message::user("Hi")]];
    for (builder, setting) in [(ollama("ollama"), "num_ctx"), (llama_cpp("llamacpp"), "--ctx-size")] {
        let provider = builder.connect().unwrap();
        for messages in &conversations {
            let mut request = limited(Mode::Prompt, "", 1);
            request.messages = messages.clone();
            for error in [send(&provider, request.clone()), stream(&provider, request).1].map(Result::unwrap_err) {
                assert!(error.fault == Fault::BadRequest && error.message.contains(setting), "{error:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs the local servers"]
fn ollama_stops_at_the_end_of_its_context_and_does_not_shift_it() {
    let small = ollama("ollama").body_field("options", json!({ "num_ctx": 256 }));
    let mut request = limited(Mode::Native, &"word ".repeat(220), 80);
    request.format.schema = json!({ "type": "array", "items": { "enum": ["a b c"] }, "minItems": 100 }).into();
    let total = |builder: Builder| {
        let reply = send(&builder.connect().unwrap(), request.clone()).unwrap();
        assert_eq!(reply.stop, Stop::Truncated);
        reply.usage.unwrap().total_tokens()
    };
    assert!(total(small.clone()) <= 257);
    // With Ollama's own default it writes on, having forgotten the start of the prompt.
    assert!(total(small.body_field("shift", Value::Null)) > 300);
}
