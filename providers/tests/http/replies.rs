//! What each API's reply becomes.

use serde_json::{Value, json};
use structured_core::provider::{Fault, Stop};
use structured_core::{Mode, Usage};

use crate::apis::{APIS, Api, Says};
use crate::asking::{Asked, both_ways, request, send, stream};
use crate::server::{Answer, Server};

const ANSWER: &str = r#"{"city":"茶 \"Oslo\""}"#;

fn read(api: Api, body: Value) -> Asked {
    send(&Server::always(Answer::json(200, body)).provider(api.model()), request(Mode::Tool))
}

#[test]
fn whole_and_streamed_replies_are_equal_and_leave_reasoning_out() {
    for api in APIS {
        for (mode, says) in [(Mode::Native, Says::Text(ANSWER)), (Mode::Tool, Says::Call(ANSWER))] {
            let server = Server::new(move |seen| api.answer(seen, says, api.finished()).split(1, 2));
            let [whole, streamed] = both_ways(&server.provider(api.model()), mode).map(Result::unwrap);
            assert_eq!((whole.stop, &*whole.text, whole.usage), (Stop::Complete, ANSWER, Some(Usage::new(7, 3))));
            assert_eq!(whole.turn.is_some(), mode == Mode::Tool);
            assert_eq!(whole, streamed, "{api:?} {mode}");
        }
    }
}

#[test]
fn text_is_yielded_as_it_arrives() {
    for api in APIS {
        let server = Server::always(api.stream(api.events(Says::Text("[1,2]"), api.finished())));
        assert_eq!(stream(&server.provider(api.model()), request(Mode::Json)).0, ["[", "1", ",", "2", "]"]);
    }
}

#[test]
fn in_tool_mode_prose_arrives_only_with_the_end() {
    for api in APIS {
        let server = Server::always(api.stream(api.events(Says::Text("No tool."), api.finished())));
        let (pieces, end) = stream(&server.provider(api.model()), request(Mode::Tool));
        assert_eq!((pieces.len(), &*end.unwrap().text), (0, "No tool."));
    }
}

#[test]
fn every_stop_reason_has_its_class_and_an_unknown_one_is_no_reply() {
    let limits = APIS.map(|api| (api, api.limited(), Some(Stop::Truncated)));
    let unknown = APIS.map(|api| (api, "brand_new", None));
    let others = [
        (Api::Responses, "content_filter", Some(Stop::Refused)),
        (Api::Responses, "steered", None),
        (Api::Chat, "content_filter", Some(Stop::Refused)),
        (Api::Chat, "eos", Some(Stop::Complete)),
        (Api::Chat, "eos_token", Some(Stop::Complete)),
        (Api::Anthropic, "model_context_window_exceeded", Some(Stop::Truncated)),
        (Api::Anthropic, "refusal", Some(Stop::Refused)),
        (Api::Anthropic, "schema_enforcement_failed", Some(Stop::Malformed)),
        (Api::Anthropic, "pause_turn", None),
        (Api::Gemini, "CONTINUATION", Some(Stop::Truncated)),
        (Api::Gemini, "RECITATION", Some(Stop::Refused)),
        (Api::Gemini, "IMAGE_SAFETY", Some(Stop::Refused)),
        (Api::Gemini, "MALFORMED_FUNCTION_CALL", Some(Stop::Malformed)),
        (Api::Gemini, "MALFORMED_RESPONSE", Some(Stop::Malformed)),
        (Api::Gemini, "OTHER", None),
        (Api::Ollama, "unload", None),
    ];
    for (api, reason, stop) in limits.into_iter().chain(unknown).chain(others) {
        let server = Server::new(move |seen| api.answer(seen, Says::Text(ANSWER), reason));
        for asked in both_ways(&server.provider(api.model()), Mode::Native) {
            let got = asked.map(|reply| (reply.stop, reply.usage)).map_err(|error| (error.fault, error.usage));
            let usage = Some(Usage::new(7, 3));
            assert_eq!(got, stop.map(|stop| (stop, usage)).ok_or((Fault::BadResponse, usage)), "{api:?} {reason}");
        }
    }
}

#[test]
fn a_later_stop_reason_does_not_overrule_a_cut() {
    let events = [Api::Chat.events(Says::Text(ANSWER), "length"), Api::Chat.events(Says::Text(""), "stop")].concat();
    let server = Server::always(Api::Chat.stream(events));
    assert_eq!(stream(&server.provider("vllm:m"), request(Mode::Native)).1.unwrap().stop, Stop::Truncated);
}

#[test]
fn a_refusal_keeps_its_words() {
    let bodies = [
        (
            Api::Chat,
            json!({ "choices": [{ "finish_reason": "stop", "message": { "content": null, "refusal": "No." } }] }),
        ),
        (
            Api::Responses,
            json!({ "status": "completed", "output": [{ "type": "message", "content": [{ "refusal": "No." }] }] }),
        ),
        (Api::Anthropic, json!({ "stop_reason": "refusal", "content": [], "stop_details": { "explanation": "No." } })),
        (Api::Gemini, json!({ "promptFeedback": { "blockReason": "OTHER", "blockReasonMessage": "No." } })),
    ];
    for (api, body) in bodies {
        let reply = read(api, body).unwrap();
        assert_eq!((reply.stop, &*reply.text), (Stop::Refused, "No."), "{api:?}");
    }
}

#[test]
fn usage_includes_cached_and_reasoning_tokens() {
    let cached = json!({ "cached_tokens": 60 });
    let reasoning = json!({ "reasoning_tokens": 20 });
    let counts = [
        (
            Api::Responses,
            "usage",
            json!({
                "input_tokens": 100, "input_tokens_details": cached, "output_tokens": 30, "output_tokens_details": reasoning,
            }),
        ),
        (
            Api::Chat,
            "usage",
            json!({
                "prompt_tokens": 100, "prompt_tokens_details": cached, "completion_tokens": 30, "completion_tokens_details": reasoning,
            }),
        ),
        (
            Api::Anthropic,
            "usage",
            json!({
                "input_tokens": 15, "cache_creation_input_tokens": 25, "cache_read_input_tokens": 60,
                "output_tokens": 30, "output_tokens_details": { "thinking_tokens": 20 },
            }),
        ),
        (
            Api::Gemini,
            "usageMetadata",
            json!({
                "promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 10, "thoughtsTokenCount": 20,
            }),
        ),
    ];
    for (api, field, counts) in counts {
        let mut body = api.whole(Says::Text("{}"), api.finished());
        body[field] = counts;
        let Usage { input_tokens, output_tokens, cached_tokens, reasoning_tokens, .. } =
            read(api, body).unwrap().usage.unwrap();
        assert_eq!([input_tokens, output_tokens, cached_tokens, reasoning_tokens], [100, 30, 60, 20], "{api:?}");
    }
}

#[test]
fn arguments_sent_as_an_object_keep_repeated_keys_and_huge_numbers() {
    let arguments = r#"{"a":1,"a":123456789012345678901234567890}"#;
    for api in [Api::Anthropic, Api::Gemini, Api::Ollama] {
        let body = api.whole(Says::Call(r#"{"x":0}"#), api.finished()).to_string().replace(r#"{"x":0}"#, arguments);
        let server = Server::always(Answer::new(200, "application/json", body));
        assert_eq!(send(&server.provider(api.model()), request(Mode::Tool)).unwrap().text, arguments);
    }
}

#[test]
fn a_second_tool_call_is_not_dropped() {
    let call = |id, arguments| json!({ "id": id, "function": { "name": "answer", "arguments": arguments } });
    let message = json!({ "tool_calls": [call("a", r#"{"n":1}"#), call("b", r#"{"n":2}"#)] });
    let reply = read(Api::Chat, json!({ "choices": [{ "finish_reason": "tool_calls", "message": message }] }));
    assert_eq!(reply.unwrap().text, "{\"n\":1}\n{\"n\":2}");
}

#[test]
fn commentary_is_no_part_of_the_answer() {
    let api = Api::Responses;
    let remark = json!({ "type": "message", "phase": "commentary", "content": [{ "text": "Let me see." }] });
    let mut events = vec![
        json!({ "type": "response.output_item.added", "item": remark }),
        json!({ "type": "response.output_text.delta", "delta": "Let me see." }),
        json!({ "type": "response.output_item.added", "item": { "type": "message", "phase": "final_answer" } }),
    ];
    events.extend(api.events(Says::Text("{}"), api.finished()));
    events.last_mut().unwrap()["response"]["output"][0] = remark;
    let (pieces, end) = stream(&Server::always(api.stream(events)).provider(api.model()), request(Mode::Native));
    assert_eq!((&*pieces.concat(), &*end.unwrap().text), ("{}", "{}"));
}

#[test]
fn a_server_that_does_not_stream_still_answers_a_streamed_request() {
    for api in APIS {
        let server = Server::always(Answer::json(200, api.whole(Says::Text(ANSWER), api.finished())));
        assert_eq!(stream(&server.provider(api.model()), request(Mode::Native)).1.unwrap().text, ANSWER);
    }
}

#[test]
fn one_huge_event_in_small_pieces_is_read() {
    let text = "茶".repeat(1 << 20);
    for api in [Api::Gemini, Api::Ollama] {
        let server = Server::always(api.stream(vec![api.whole(Says::Text(&text), api.finished())]).split(0, 64));
        assert!(stream(&server.provider(api.model()), request(Mode::Native)).1.unwrap().text == text);
    }
}
