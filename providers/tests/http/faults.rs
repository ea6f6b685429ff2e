//! A connection that misbehaves never gives a reply.

use std::net::SocketAddr;
use std::time::Duration;

use futures_lite::StreamExt;
use futures_lite::future::{block_on, poll_once};
use serde_json::json;
use socket2::{Domain, Socket, Type};
use structured_core::Mode;
use structured_core::provider::{Chunk, Fault};
use structured_providers::Builder;

use crate::apis::{APIS, Api, Says};
use crate::asking::{both_ways, request, send, stream};
use crate::server::{Answer, Seen, Server, Then};

const ANSWER: Says = Says::Text(r#"{"city":"Oslo"}"#);

/// Checks the fault and the message for every API, whole and streamed. `spoil` gets a good answer.
fn every_api_fails(spoil: impl Fn(Answer) -> Answer + Copy + Send + Sync + 'static, fault: Fault, words: &str) {
    for api in APIS {
        let server = Server::new(move |seen: &Seen| spoil(api.answer(seen, ANSWER, api.finished())));
        let timeout = Duration::from_millis(if fault == Fault::Timeout { 50 } else { 60_000 });
        let provider = server.builder(api.model()).timeout(timeout).max_response_bytes(10_000).connect().unwrap();
        for error in both_ways(&provider, Mode::Native).map(Result::unwrap_err) {
            assert!(error.fault == fault && error.message.contains(words), "{api:?}: {error:?}");
        }
    }
}

#[test]
fn silence_before_or_during_a_response_is_a_timeout() {
    every_api_fails(|_| Answer::nothing(Then::Stall), Fault::Timeout, "sent nothing for 50ms");
    every_api_fails(|good| good.shortened().then(Then::Stall), Fault::Timeout, "sent nothing for 50ms");
}

#[test]
fn a_connection_closed_or_reset_is_an_outage() {
    for then in [Then::Close, Then::Reset] {
        every_api_fails(move |_| Answer::nothing(then), Fault::Unavailable, "broke the connection");
        every_api_fails(move |good| good.shortened().then(then), Fault::Unavailable, "broke the connection");
    }
}

#[test]
fn a_body_cut_short_by_a_proxy_is_an_outage() {
    every_api_fails(Answer::shortened, Fault::Unavailable, "");
}

#[test]
fn a_web_page_or_garbage_under_200_is_a_bad_response() {
    every_api_fails(|_| Answer::new(200, "text/html", "\n<html>Sign in</html>"), Fault::BadResponse, "web page");
    every_api_fails(|_| Answer::new(200, "application/json", "hello"), Fault::BadResponse, "not in its API's format");
    every_api_fails(|_| Answer::new(200, "application/json", b"\"\xff\""), Fault::BadResponse, "UTF-8");
    every_api_fails(|_| Answer::json(200, json!({})), Fault::BadResponse, "no stop reason");
    every_api_fails(|_| Answer::new(200, "application/json", "[".repeat(9000)), Fault::BadResponse, "format");
}

#[test]
fn a_response_past_the_cap_is_refused_before_it_ends() {
    let endless = |_| Answer::new(200, "text/event-stream", "x".repeat(10_001)).then(Then::Stall);
    every_api_fails(endless, Fault::BadResponse, "over 10000 bytes");
}

#[test]
fn a_stream_without_a_stop_reason_is_no_reply_even_if_its_text_is_whole() {
    for api in APIS {
        let mut events = api.events(ANSWER, api.finished());
        events.pop();
        let (pieces, end) = stream(&Server::always(api.stream(events)).provider(api.model()), request(Mode::Native));
        assert_eq!(pieces.concat(), r#"{"city":"Oslo"}"#);
        assert!(end.unwrap_err().message.contains("without a stop reason"));
    }
}

#[test]
fn an_error_under_200_is_an_error() {
    for api in APIS {
        let mut events = api.events(ANSWER, api.finished());
        events.insert(events.len() - 1, api.error("overloaded"));
        let server = Server::in_turn([Answer::json(200, api.error("overloaded")), api.stream(events)]);
        for error in both_ways(&server.provider(api.model()), Mode::Native).map(Result::unwrap_err) {
            assert_eq!((error.fault, error.detail.as_deref()), (Fault::Unavailable, Some("overloaded")), "{api:?}");
        }
    }
    let flat = json!({ "type": "error", "code": "rate_limit_exceeded", "message": "Slow down." });
    let server = Server::always(Api::Responses.stream(vec![flat]));
    assert_eq!(stream(&server.provider("openai:m"), request(Mode::Native)).1.unwrap_err().fault, Fault::RateLimited);
}

#[test]
fn an_error_after_the_stop_reason_is_an_error_with_the_usage() {
    for api in [Api::Chat, Api::Anthropic, Api::Gemini] {
        let events = [api.events(ANSWER, api.finished()), vec![api.error("lost")]].concat();
        let error =
            stream(&Server::always(api.stream(events)).provider(api.model()), request(Mode::Native)).1.unwrap_err();
        assert_eq!((error.fault, error.usage.unwrap().output_tokens), (Fault::Unavailable, 3));
    }
}

#[test]
fn a_last_event_without_its_blank_line_still_counts() {
    let body = format!("data: {}\n\ndata: {}", Api::Chat.whole(ANSWER, "stop"), Api::Chat.error("lost"));
    let server = Server::always(Answer::new(200, "text/event-stream", body));
    assert_eq!(stream(&server.provider("vllm:m"), request(Mode::Native)).1.unwrap_err().detail.unwrap(), "lost");
}

#[test]
fn dropping_a_stream_closes_its_connection() {
    for api in APIS {
        let mut events = api.events(ANSWER, api.finished());
        events.pop();
        let server = Server::always(api.stream(events).then(Then::Stall));
        let provider = server.provider(api.model());
        let mut chunks = provider.stream(request(Mode::Native));
        assert_eq!(block_on(chunks.next()), Some(Ok(Chunk::Text("{".into()))));
        drop(chunks);
        assert!(server.is_hung_up_on(), "{api:?}");
    }
}

#[test]
fn dropping_a_request_closes_its_connection() {
    let server = Server::always(Answer::nothing(Then::Stall));
    let provider = server.provider("openai:m");
    let mut reply = provider.send(request(Mode::Native));
    while server.seen().is_empty() {
        assert!(block_on(poll_once(&mut reply)).is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    drop(reply);
    assert!(server.is_hung_up_on());
}

#[test]
fn an_unreachable_server_says_what_to_start_and_set() {
    // Bound, so that the port is ours, but not listening.
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    let advice = [
        ("ollama:m", "`ollama serve`, or set OLLAMA_HOST"),
        ("llamacpp:m", "llama-server"),
        ("openai:m", "OPENAI_BASE_URL"),
    ];
    for (model, words) in advice {
        let provider = Builder::new(model).base_url(format!("http://{address}")).connect().unwrap();
        let error = send(&provider, request(Mode::Native)).unwrap_err();
        assert_eq!(error.fault, Fault::Unavailable);
        assert!(error.message.contains(words) && error.message.contains(&address.to_string()), "{error}");
    }
}
