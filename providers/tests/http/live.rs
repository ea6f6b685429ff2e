//! Real servers with a small model: Ollama at `OLLAMA_HOST`, llama.cpp at `LLAMACPP_BASE_URL`.

use std::collections::BTreeMap;
use std::io::Write;

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::provider::{Fault, Request, Stop};
use structured_core::{AttemptOutcome, ErrorKind, Message, Mode, StructuredOutput};
use structured_providers::Builder;

use crate::asking::{request, send, stream};
use crate::calls::streamed;
use crate::tools::GetPopulation;

fn address(variable: &str, default: &str) -> String {
    let address = std::env::var(variable).unwrap_or(default.into());
    format!("http://{}", address.trim_start_matches("http://").trim_end_matches("/v1"))
}

fn ollama(prefix: &str) -> Builder {
    let version = if prefix == "ollama" { "" } else { "/v1" };
    Builder::new(format!("{prefix}:smollm2")).key("").base_url(address("OLLAMA_HOST", "127.0.0.1:11555") + version)
}

fn llama_cpp(prefix: &str) -> Builder {
    // It closes a connection after each stream, which a new provider would find in the shared pool. A call retries
    // that, but these tests also ask with no call around them.
    let client = reqwest::Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap();
    let server = address("LLAMACPP_BASE_URL", "127.0.0.1:11556");
    Builder::new(format!("{prefix}:smollm2")).key("").base_url(server + "/v1").client(client)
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
                assert!(error.fault == Fault::TooLong && error.message.contains(setting), "{error:?}");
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

/// A root union over a map, a tuple and a defaulted field: each needs lowering for some provider.
#[derive(Debug, Deserialize, StructuredOutput)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Shipment {
    Parcel(Load),
    Pallet(Load),
}

#[derive(Debug, Deserialize, StructuredOutput)]
struct Load {
    /// Width and height.
    size: (u8, u8),
    /// How many of each fruit.
    #[structured(length(min = 1, max = 2))]
    fruit: BTreeMap<String, u8>,
    #[serde(default)]
    fragile: bool,
}

fn ships(builder: Builder) {
    let provider = builder.connect().unwrap();
    let prompt = "A parcel of size 3 by 4 holds 2 apples.";
    // The small model would not end a list or a number by itself.
    let call =
        || Shipment::complete(&provider, prompt).temperature(0.0).max_output_tokens(200).enforce_upper_bounds(true);
    let (streamed, progress) = streamed(call().with_report());
    assert!(progress > 3, "{provider:?}");
    for result in [call().with_report().blocking(), streamed] {
        let (shipment, report) = result.unwrap_or_else(|error| panic!("{provider:?} {}", error.explain()));
        let (Shipment::Parcel(Load { size, fruit, fragile }) | Shipment::Pallet(Load { size, fruit, fragile })) =
            shipment;
        println!("{provider:?}: {size:?} {fruit:?} {fragile}");
        assert!(!fruit.is_empty() && report.attempts().iter().all(|attempt| attempt.mode == Mode::Native));
    }
}

#[test]
#[ignore = "needs the local servers"]
fn a_lowered_type_completes_on_ollama() {
    // Its Responses endpoint gets OpenAI's dialect, in which the map is a list of pairs.
    for prefix in ["ollama", "openai"] {
        ships(ollama(prefix));
    }
}

#[test]
#[ignore = "needs the local servers"]
fn a_lowered_type_completes_on_llama_cpp() {
    for prefix in ["llamacpp", "openai-chat"] {
        ships(llama_cpp(prefix));
    }
}

#[test]
#[ignore = "needs the local servers"]
fn keys_and_literals_with_quotes_and_line_breaks_are_enforced() {
    let value = json!({ "a \"b\"\nc": "d \"e\"\nf\\" });
    let (key, text) = value.as_object().unwrap().iter().next().unwrap();
    let schema = json!({ "type": "object", "properties": { key: { "enum": [text] } }, "required": [key] });
    let contract = structured_core::Contract::from_schema(schema).unwrap();
    for builder in [ollama("ollama"), llama_cpp("llamacpp")] {
        assert_eq!(contract.complete(&builder.connect().unwrap(), "Go.").max_attempts(1).blocking().unwrap(), value);
    }
}

#[test]
#[ignore = "needs the local servers"]
fn endpoints_that_enforce_nothing_give_a_checked_value_or_a_clear_end() {
    #[derive(Debug, Deserialize, serde::Serialize, StructuredOutput)]
    struct Capital {
        #[structured(length(min = 1))]
        city: String,
    }
    for builder in [llama_cpp("anthropic"), llama_cpp("openai"), ollama("anthropic")] {
        let provider = builder.connect().unwrap();
        let call = Capital::complete(&provider, "France").example("Peru", &Capital { city: "Lima".into() });
        match call.temperature(0.0).max_output_tokens(60).blocking() {
            Ok(capital) => assert!(!capital.city.is_empty()),
            Err(error) => assert!(matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Truncated), "{error}"),
        }
    }
}

#[test]
#[ignore = "needs the local servers"]
fn each_field_gets_a_confidence_whole_and_streamed() {
    let properties =
        json!({ "city": { "enum": ["Oslo", "Lima"] }, "名": { "type": "string", "pattern": "^[東京都]{2}$" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["city", "名"] });
    let contract = structured_core::Contract::from_schema(schema).unwrap();
    for builder in [ollama("ollama"), ollama("openai-chat"), llama_cpp("llamacpp")] {
        let provider = builder.connect().unwrap();
        let call =
            || contract.complete(&provider, "Oslo, 東京").temperature(0.0).max_output_tokens(60).confidence(true);
        for result in [call().with_report().blocking(), streamed(call().with_report()).0] {
            let (value, report) = result.unwrap_or_else(|error| panic!("{provider:?} {}", error.explain()));
            let confidences = Vec::from_iter(report.fields().iter().map(|field| field.confidence.unwrap()));
            println!("{provider:?}: {value} {confidences:?}");
            assert!(confidences.len() == 2 && confidences.iter().all(|share| 0.0 < *share && *share < 1.0));
        }
    }
}

/// The model was not trained on tools, so its template shows it two calls while there is one to make.
const TEMPLATE_WITH_TOOLS: &str = r#"{{- if and .Tools (eq (len .Messages) 2) }}<|im_start|>user
How many people live in Lima?<|im_end|>
<|im_start|>assistant
{"name": "population", "arguments": {"city": "Lima"}}<|im_end|>
<|im_start|>user
How many people live in Rome?<|im_end|>
<|im_start|>assistant
{"name": "population", "arguments": {"city": "Rome"}}<|im_end|>
{{ end }}
{{- range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}{{ end }}{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"#;

#[test]
#[ignore = "needs the local servers"]
fn a_look_up_runs_in_two_phases_on_ollama() {
    let server = address("OLLAMA_HOST", "127.0.0.1:11555");
    let model =
        json!({ "model": "smollm2-tools", "from": "smollm2", "template": TEMPLATE_WITH_TOOLS, "stream": false });
    let mut socket = std::net::TcpStream::connect(server.trim_start_matches("http://")).unwrap();
    let body = model.to_string();
    write!(socket, "POST /api/create HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    assert!(std::io::read_to_string(socket).unwrap().contains("success"));

    let provider = Builder::new("ollama:smollm2-tools").key("").base_url(server).connect().unwrap();
    let population = |GetPopulation { city }| async move { if city == "Oslo" { Ok(4321) } else { Err(city) } };
    let call = u32::complete(&provider, "How many people live in Oslo?").tool("population", population);
    let (_, report) = call.temperature(0.0).max_output_tokens(200).with_report().blocking().unwrap();
    let steps = report.attempts().iter().map(|attempt| (attempt.mode, attempt.outcome, attempt.tool_calls.len()));
    let expected = [
        (Mode::Prompt, AttemptOutcome::ToolStep, 1),
        (Mode::Prompt, AttemptOutcome::ToolStep, 0),
        (Mode::Native, AttemptOutcome::Accepted, 0),
    ];
    assert_eq!(Vec::from_iter(steps), expected, "{}", json!(report));
}
