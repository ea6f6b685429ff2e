//! A call's own tools, on each API.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde::Deserialize;
use serde_json::{Value, json};
use structured_core::provider::{Request, Tool, ToolStep};
use structured_core::{Call, Mode, Provider, StructuredOutput};
use structured_providers::{Recorder, Replayer};

use crate::apis::{APIS, Api, Says};
use crate::asking::{request, send};
use crate::calls::streamed;
use crate::server::{Answer, Seen, Server};

/// Gives the population of a city.
#[derive(Deserialize, StructuredOutput)]
pub struct GetPopulation {
    pub city: String,
}

#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
struct Count {
    people: u32,
}

const RESULT: &str = "717710";

fn ask(provider: &dyn Provider) -> Call<'_, Count> {
    Count::complete(provider, "How many live in Oslo?").tool("population", |GetPopulation { city }| async move {
        if city == "Oslo" { Ok(717_710) } else { Err(city) }
    })
}

/// A model that looks the population up once, and answers when it has seen it.
fn researcher(api: Api) -> Server {
    Server::new(move |seen| {
        let body = seen.body.to_string();
        let answer = format!(r#"{{"people": {RESULT}}}"#);
        let (says, tool) = if !body.contains(RESULT) {
            (Says::Call(r#"{"city": "Oslo"}"#), "population")
        } else if seen.body["tools"].to_string().contains(r#""Count""#) {
            (Says::Call(&answer), "Count")
        } else {
            (Says::Text(&answer), "")
        };
        let [whole, stream] = api.both_forms(says, api.finished());
        if seen.is_streamed() { stream } else { whole }.calling(tool)
    })
}

fn has_format(seen: &Seen) -> bool {
    let places =
        ["/text/format", "/response_format", "/output_config", "/generationConfig/responseMimeType", "/format"];
    places.iter().any(|place| seen.body.pointer(place).is_some())
}

#[test]
fn a_look_up_works_on_every_api_and_mode_whole_and_streamed() {
    for api in APIS {
        for mode in [Mode::Native, Mode::Tool, Mode::Json, Mode::Prompt] {
            let server = researcher(api);
            let provider = server.provider(api.model());
            assert_eq!(ask(&provider).mode(mode).blocking().unwrap(), Count { people: 717_710 }, "{api:?} {mode}");
            assert_eq!(streamed(ask(&provider).mode(mode)).0.unwrap(), Count { people: 717_710 }, "{api:?} {mode}");
            let first = server.seen()[0].body.to_string();
            assert!(first.contains("Gives the population of a city."), "{first}");
        }
    }
}

#[test]
fn a_schema_goes_with_the_tools_only_where_the_model_takes_both() {
    for (api, model, expected) in [
        (Api::Responses, "openai:gpt-4.1", &[(true, true); 2][..]),
        (Api::Anthropic, "anthropic:claude-sonnet-4-6", &[(true, true); 2]),
        (Api::Gemini, "gemini:gemini-3-flash", &[(true, true); 2]),
        (Api::Gemini, "gemini:gemini-2.5-flash", &[(true, false), (true, false), (false, true)]),
        (Api::Ollama, "ollama:qwen3", &[(true, false), (true, false), (false, true)]),
        (Api::Chat, "llamacpp:m", &[(true, false), (true, false), (false, true)]),
    ] {
        let server = researcher(api);
        ask(&server.provider(model)).blocking().unwrap();
        let forms = Vec::from_iter(server.seen().iter().map(|seen| (seen.tool().is_some(), has_format(seen))));
        assert_eq!(forms, expected, "{model}");
    }
    let server = researcher(Api::Chat);
    let error = ask(&server.provider("openai-chat:gpt-6-luna")).blocking().unwrap_err();
    assert!(error.to_string().contains("takes no tools") && server.seen().is_empty(), "{error}");
}

#[test]
fn a_recording_replays_the_steps() {
    for api in [Api::Anthropic, Api::Ollama] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("recording.jsonl");
        let server = researcher(api);
        let recorded = ask(&Recorder::create(&path, server.provider(api.model())).unwrap()).blocking().unwrap();
        assert_eq!(ask(&Replayer::open(&path).unwrap()).blocking().unwrap(), recorded);
        let without_tool = Count::complete(&Replayer::open(&path).unwrap(), "How many live in Oslo?").blocking();
        assert!(without_tool.unwrap_err().to_string().contains("record again"));
    }
}

/// A request in `mode` that offers these tools.
pub fn offering<'a>(mode: Mode, tools: impl IntoIterator<Item = &'a str>) -> Request {
    let mut request = request(mode);
    let schema = Value::clone(&request.format.schema);
    request.tools = tools.into_iter().map(|name| Tool::new(name, "Looks it up.", schema.clone())).collect();
    request
}

/// The body that follows `answer`, a reply with calls.
fn follow_up(model: &str, answer: Answer) -> Value {
    let server = Server::always(answer);
    let provider = server.provider(model);
    let mut request = offering(Mode::Native, ["find"]);
    request.steps.push(ToolStep::new(2, send(&provider, request.clone()).unwrap(), "7"));
    send(&provider, request).unwrap();
    server.last().body
}

#[test]
fn claudes_blocks_go_back_in_their_order() {
    let thinking = |signature| json!({ "type": "thinking", "thinking": "Hmm.", "signature": signature });
    let call = |id| json!({ "type": "tool_use", "id": id, "name": "find", "input": {} });
    let content = json!([thinking("a"), { "type": "text", "text": "First." }, call("1"), thinking("b"), call("2")]);
    let answer = Answer::json(200, json!({ "content": content, "stop_reason": "tool_use" }));
    assert_eq!(follow_up(Api::Anthropic.model(), answer)["messages"][1]["content"], content);
}

#[test]
fn whole_calls_with_no_index_stay_apart_and_keep_their_signatures() {
    let sent = AtomicUsize::new(0);
    let event = |extra: Value| {
        let id = format!("call_{}", sent.fetch_add(1, SeqCst));
        let call = json!({ "id": id, "function": { "name": "find", "arguments": "{}" }, "extra_content": extra });
        json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })
    };
    let signature = json!({ "google": { "thought_signature": "c2ln" } });
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": "tool_calls" }] });
    let body = follow_up("deepseek:m", Api::Chat.stream(vec![event(signature.clone()), event(Value::Null), end]));
    let turn = &body["messages"][2];
    assert_eq!((&turn["tool_calls"][0]["extra_content"], &turn["reasoning_content"]), (&signature, &json!("")));
    assert_eq!(body["messages"][4], json!({ "role": "tool", "tool_call_id": "call_1", "content": "7" }));
}
