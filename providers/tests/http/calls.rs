//! Whole calls, from a type to a checked value, over HTTP.

use futures_lite::future::block_on;
use serde::Deserialize;
use serde_json::json;
use structured_core::{Call, Ending, Error, ErrorKind, Event, Mode, StructuredOutput};

use crate::apis::{APIS, Api, Says};
use crate::server::{Answer, Server, Then};

#[derive(Debug, PartialEq, Deserialize, StructuredOutput)]
pub struct Rating {
    #[structured(range(min = 1, max = 5))]
    pub stars: u8,
}

pub const GOOD: &str = r#"{"stars":4}"#;
pub const BAD: &str = r#"{"stars":9}"#;

/// Runs a call as a stream, and gives its end and the number of progress events.
pub fn streamed<'a, T: Send + 'a, E: Ending<T> + 'a>(call: Call<'a, T, E>) -> (Result<E::Output, Error>, usize) {
    block_on(async {
        let mut stream = call.stream();
        let mut progress = 0;
        loop {
            match stream.next().await.expect("an end") {
                Event::Progress(_) => progress += 1,
                Event::End(result) => return (result, progress),
                _ => {}
            }
        }
    })
}

/// Answers badly until it is told of its mistake.
pub fn learner(api: Api, mode: Mode) -> Server {
    Server::new(move |seen| {
        let text =
            if seen.body.to_string().contains("stars: ") && seen.body.to_string().contains(":9}") { GOOD } else { BAD };
        api.answer(seen, if mode == Mode::Tool { Says::Call(text) } else { Says::Text(text) }, api.finished())
    })
}

#[test]
fn a_bad_reply_is_repaired_on_every_api_in_every_mode() {
    for api in APIS {
        for mode in [Mode::Native, Mode::Tool, Mode::Json, Mode::Prompt] {
            let server = learner(api, mode);
            let provider = server.provider(api.model());
            let call = || Rating::complete(&provider, "Rate it.").mode(mode).with_report();

            for (rating, report) in [streamed(call().early_abort(false)).0, call().blocking()].map(Result::unwrap) {
                assert_eq!((rating.stars, report.attempts().len(), report.usage().total_tokens()), (4, 2, 20));
            }
            let seen = server.seen();
            for repair in [&seen[1], &seen[3]] {
                // A tool's result names the call, or on Ollama the tool, that it answers.
                let body = repair.body.to_string();
                assert_eq!(body.contains("call_1") || body.contains("tool_name"), mode == Mode::Tool, "{body}");
                assert!(mode != Mode::Json || body.contains("JSON"), "{body}");
            }
            assert_eq!(streamed(call()).0.unwrap().0.stars, 4, "{api:?} {mode}");
        }
    }
}

#[test]
fn groqs_failed_generation_leads_to_a_repair() {
    let generation = format!(r#"{{"name":"Rating","arguments":{BAD}}}"#);
    let failure = json!({ "error": { "code": "tool_use_failed", "failed_generation": generation } });
    let good = || Answer::json(200, Api::Chat.whole(Says::Call(GOOD), "tool_calls")).calling("Rating");
    let server = Server::in_turn([Answer::json(400, failure.clone()), good(), Api::Chat.stream(vec![failure]), good()]);
    let provider = server.provider("groq:llama-3.3-70b-versatile");
    let call = || Rating::complete(&provider, "Rate it.").with_report();

    for (rating, report) in [call().blocking(), streamed(call()).0].map(Result::unwrap) {
        assert_eq!((rating.stars, report.attempts()[0].mode), (4, Mode::Tool));
        assert_eq!(report.attempts()[0].issues[0].path.to_string(), "stars");
    }
    assert_eq!(server.last().body["messages"][2], json!({ "role": "assistant", "content": BAD }));
}

#[test]
fn two_different_tool_calls_are_no_answer() {
    let call = |arguments| json!({ "id": "a", "function": { "name": "Rating", "arguments": arguments } });
    let message = json!({ "tool_calls": [call(GOOD), call(r#"{"stars":1}"#)] });
    let server =
        Server::always(Answer::json(200, json!({ "choices": [{ "finish_reason": "stop", "message": message }] })));
    let provider = server.provider("groq:m");
    assert_eq!(Rating::complete(&provider, "Rate it.").blocking().unwrap_err().kind(), ErrorKind::Invalid);
}

#[test]
fn an_early_abort_closes_the_connection() {
    let mut events = Api::Chat.events(Says::Text(r#"{"moons":"#), "stop");
    events.pop();
    let server = Server::always(Api::Chat.stream(events).then(Then::Stall));
    let provider = server.provider("vllm:m");
    let error = streamed(Rating::complete(&provider, "Rate it.").max_attempts(1)).0.unwrap_err();
    assert!(error.report().attempts()[0].aborted && server.is_hung_up_on());
}

#[test]
fn a_chain_moves_from_a_provider_without_credit_to_another_api() {
    let spent = Server::always(Answer::json(429, json!({ "error": { "type": "insufficient_quota" } })));
    let working = learner(Api::Gemini, Mode::Native);
    let chain = [spent.provider("openai:gpt-5"), working.provider("gemini:flash")];
    let (_, report) = Rating::complete(&chain, "Rate it.").with_report().blocking().unwrap();
    let asked: Vec<_> = report.attempts().iter().map(|attempt| &attempt.provider).collect();
    assert_eq!(asked, ["openai", "gemini", "gemini"]);
}

#[test]
fn blocking_works_inside_a_runtime_that_has_used_the_provider() {
    let server = learner(Api::Chat, Mode::Native);
    let provider = server.provider("vllm:m");
    for mut builder in [tokio::runtime::Builder::new_current_thread(), tokio::runtime::Builder::new_multi_thread()] {
        builder.enable_all().build().unwrap().block_on(async {
            assert_eq!(Rating::complete(&provider, "Rate it.").await.unwrap().stars, 4);
            assert_eq!(Rating::complete(&provider, "Rate it.").blocking().unwrap().stars, 4);
        });
    }
    assert_eq!(server.seen().len(), 8);
}
