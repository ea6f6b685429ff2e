//! A call finds another way when a provider turns one down, or says nothing.

use std::time::Duration;

use serde_json::{Value, json};
use structured_core::{Mode, StructuredOutput};

use crate::apis::{APIS, Api, Says};
use crate::calls::{BAD, GOOD, Rating, streamed};
use crate::server::{Answer, Server, Then};

/// Turns down every request that has one of the fields, in that field's words.
fn choosy(api: Api, refusals: &'static [(&str, &str)]) -> Server {
    Server::new(move |seen| match refusals.iter().find(|(field, _)| seen.body.pointer(field).is_some()) {
        Some((_, words)) => Answer::json(400, json!({ "error": { "message": words } })),
        None => api.answer(seen, Says::Text(GOOD), api.finished()),
    })
}

#[test]
fn a_refused_schema_or_mode_leads_to_the_next_mode_that_works() {
    const GRAMMAR: &str = "The compiled grammar is too large, which would cause performance issues.";
    const STATES: &str = "The specified schema produces a constraint that has too many states for serving.";
    for (api, refusals) in [
        (Api::Anthropic, &[("/output_config", GRAMMAR), ("/tools/0/strict", GRAMMAR)][..]),
        (Api::Gemini, &[("/generationConfig/responseJsonSchema", STATES), ("/tools", STATES)]),
        (
            Api::Gemini,
            &[
                ("/systemInstruction", "Developer instruction is not enabled for models/gemma-3-27b-it"),
                ("/generationConfig/responseMimeType", "JSON mode is not enabled for models/gemma-3-27b-it"),
                ("/tools", "Function calling is not enabled for models/gemma-3-27b-it"),
            ],
        ),
        (Api::Chat, &[("/response_format", "This response_format type is unavailable now"), ("/tools", "No tools.")]),
        (Api::Responses, &[("/text", "Invalid schema for response_format"), ("/tools", "Invalid schema for function")]),
    ] {
        for is_streamed in [false, true] {
            let server = choosy(api, refusals);
            let provider = server.provider(api.model());
            let call = Rating::complete(&provider, "Rate it.").with_report();
            let (rating, report) = if is_streamed { streamed(call).0 } else { call.blocking() }.unwrap();
            let first = &report.attempts()[0];
            assert!(rating.stars == 4 && first.mode == Mode::Native && first.error.is_some(), "{report:?}");
            assert!(server.last().body.to_string().contains("stars"), "{}", server.last().body);
        }
    }
}

#[test]
fn a_bad_request_about_something_else_is_asked_once() {
    let server = choosy(Api::Chat, &[("/model", "Unknown parameter: seed")]);
    Rating::complete(&server.provider("openai-chat:m"), "Rate it.").blocking().unwrap_err();
    assert_eq!(server.seen().len(), 1);
}

#[test]
fn an_answer_that_went_into_the_reasoning_leads_to_the_next_mode() {
    let server = Server::new(|seen| {
        let message = match seen.body["response_format"] {
            Value::Null => json!({ "content": GOOD }),
            _ => json!({ "content": "", "reasoning_content": BAD }),
        };
        Answer::json(200, json!({ "choices": [{ "finish_reason": "stop", "message": message }] }))
    });
    let (rating, report) = Rating::complete(&server.provider("vllm:m"), "Rate it.").with_report().blocking().unwrap();
    let mut modes: Vec<_> = report.attempts().iter().map(|attempt| attempt.mode).collect();
    modes.dedup();
    assert_eq!((rating.stars, modes.len()), (4, report.attempts().len()));
}

#[test]
fn the_repair_shows_the_contract_when_a_proxy_has_dropped_the_schema() {
    let server = Server::new(|seen| {
        let knows = seen.body["messages"].to_string().contains("integer");
        Api::Chat.answer(seen, Says::Text(if knows { GOOD } else { "Four out of five." }), "stop")
    });
    assert_eq!(Rating::complete(&server.provider("openai-chat:gpt-4.1"), "Rate it.").blocking().unwrap().stars, 4);
    assert_eq!(server.seen().len(), 2);
}

#[test]
fn signed_thinking_is_never_sent_after_a_turn_that_it_did_not_follow() {
    let server = Server::new(|seen| Api::Anthropic.answer(seen, Says::Call(BAD), "tool_use"));
    Rating::complete(&server.provider(Api::Anthropic.model()), "Rate it.").mode(Mode::Tool).blocking().unwrap_err();
    let signed: Vec<_> = server.seen().iter().map(|seen| seen.body.to_string().contains("signature")).collect();
    assert_eq!(signed, [false, true, false]);
}

#[test]
fn a_silent_provider_gives_way_to_the_next_at_once() {
    let comments = Answer::new(200, "text/event-stream", ": waiting\n\n").then(Then::Stall);
    let timeouts = [408, 504].map(|status| Answer::json(status, json!({})));
    for (api, answer) in APIS.into_iter().zip([Answer::nothing(Then::Stall), comments].into_iter().chain(timeouts)) {
        let silent = Server::always(answer);
        let working = choosy(api, &[]);
        let chain = [silent.provider(api.model()), working.provider(api.model())];
        assert_eq!(Rating::complete(&chain, "Rate it.").timeout(Duration::from_secs(4)).blocking().unwrap().stars, 4);
        assert_eq!(silent.seen().len(), 1);
    }
}
