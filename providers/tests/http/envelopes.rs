//! An envelope is read leniently, and the answer inside it strictly.

use serde_json::{Value, json};
use structured_core::provider::{Fault, Stop};
use structured_core::{ErrorKind, Mode, StructuredOutput};

use crate::apis::{APIS, Api, Says};
use crate::asking::{Asked, request, send};
use crate::server::{Answer, Server};

const ANSWER: &str = r#"{"city":"Oslo"}"#;

fn ask(api: Api, mode: Mode, answer: Answer) -> Asked {
    send(&Server::always(answer).provider(api.model()), request(mode))
}

/// A Chat Completions message, whole and as a stream of one event.
fn chat(mode: Mode, message: Value, reason: Value, usage: Value) -> [Asked; 2] {
    let body = |key: &str| json!({ "choices": [{ key: message, "finish_reason": reason }], "usage": usage });
    let stream = Answer::new(200, "text/event-stream", format!("data: {}\n\ndata: [DONE]\n\n", body("delta")));
    [Answer::json(200, body("message")), stream].map(|answer| ask(Api::Chat, mode, answer))
}

#[test]
fn content_and_arguments_are_found_in_any_form() {
    let call = |arguments: Value| json!({ "tool_calls": [{ "id": 7, "function": { "name": "answer", "arguments": arguments } }] });
    let thought = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": r#"{"city":"Lima"}"# }] });
    let parts = json!([thought, { "type": "text", "text": &ANSWER[..4] }, { "type": "text", "text": &ANSWER[4..] }]);
    for (mode, message) in [
        (Mode::Native, json!({ "content": parts })),
        (Mode::Tool, call(json!({ "city": "Oslo" }))),
        (Mode::Tool, call(json!(json!(ANSWER).to_string()))),
    ] {
        for reply in chat(mode, message, json!("stop"), Value::Null).map(Result::unwrap) {
            assert_eq!((reply.stop, &*reply.text), (Stop::Complete, ANSWER));
        }
    }
}

#[test]
fn arguments_are_an_object_or_a_string_in_every_api() {
    let quoted = json!(ANSWER).to_string();
    for api in APIS {
        let (old, new) =
            if matches!(api, Api::Responses | Api::Chat) { (&*quoted, ANSWER) } else { (ANSWER, &*quoted) };
        let answer = Answer::json(200, api.whole(Says::Call(ANSWER), api.finished())).replacing(old, new);
        assert_eq!(ask(api, Mode::Tool, answer).unwrap().text, ANSWER, "{api:?}");
    }
}

#[test]
fn odd_token_counts_do_not_cost_the_answer() {
    for (usage, expected) in [
        (json!({ "prompt_tokens": -35, "completion_tokens": 5.0 }), [0, 5]),
        (json!({ "prompt_tokens": "7", "completion_tokens": null, "prompt_tokens_details": [] }), [7, 0]),
        // Reasoning is left out of the completion, but not out of the total.
        (json!({ "prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 30 }), [7, 23]),
    ] {
        for reply in chat(Mode::Native, json!({ "content": ANSWER }), json!("stop"), usage).map(Result::unwrap) {
            let usage = reply.usage.unwrap();
            assert_eq!((&*reply.text, [usage.input_tokens, usage.output_tokens]), (ANSWER, expected));
        }
    }
}

#[test]
fn without_a_finish_reason_only_a_closed_object_is_an_answer() {
    for reply in chat(Mode::Native, json!({ "content": ANSWER }), Value::Null, Value::Null) {
        assert_eq!(reply.unwrap().stop, Stop::Complete);
    }
    for cut in ["12", r#"{"city":"Os"#, r#"{"city":"Oslo"} No, wait"#] {
        assert!(chat(Mode::Native, json!({ "content": cut }), Value::Null, Value::Null).iter().all(Result::is_err));
    }
}

#[test]
fn a_response_in_which_the_server_gave_up_is_retried() {
    let stopped = |reason| Api::Chat.whole(Says::Text(ANSWER), reason);
    for (api, body) in [
        (Api::Chat, json!({ "choices": [] })),
        (Api::Chat, stopped("error")),
        (Api::Chat, stopped("insufficient_system_resource")),
        (Api::Ollama, json!({ "message": { "content": "" }, "done": false })),
    ] {
        for answer in [Answer::json(200, body.clone()), api.stream(vec![body.clone()])] {
            assert_eq!(ask(api, Mode::Native, answer).unwrap_err().fault, Fault::Unavailable, "{body}");
        }
    }
}

/// Even `{}` fits it.
#[derive(Debug, serde::Deserialize, StructuredOutput)]
struct Place {
    city: Option<String>,
}

#[test]
fn null_arguments_and_calls_to_other_tools_are_never_the_value() {
    for api in APIS {
        let null = api.both_forms(Says::Call("null"), api.finished()).map(|answer| answer.calling("Place"));
        let foreign = api.both_forms(Says::Call(ANSWER), api.finished()).map(|answer| answer.calling("search"));
        for answer in null.into_iter().chain(foreign) {
            for mode in [Mode::Tool, Mode::Prompt] {
                let server = Server::always(answer.clone());
                let provider = server.provider(api.model());
                let error = Place::complete(&provider, "Where?").mode(mode).blocking().unwrap_err();
                assert_eq!((error.kind(), server.seen().len()), (ErrorKind::Invalid, 3), "{api:?}");
            }
        }
    }
}
