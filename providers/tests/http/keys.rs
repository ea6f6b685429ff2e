//! Keys go to their server and nowhere else.

use serde_json::json;
use structured_core::Mode;
use structured_core::provider::Fault;
use structured_providers::Builder;

use crate::apis::{APIS, Api, Says};
use crate::asking::{both_ways, request, send, stream};
use crate::server::{Answer, KEY, Server};

#[test]
fn the_key_goes_in_each_vendors_header_and_never_in_the_url() {
    let bearer = format!("Bearer {KEY}");
    let server = Server::always(Answer::json(500, json!({})));
    for (model, path, header, value) in [
        ("openai:m", "/responses", "authorization", &*bearer),
        ("openai-chat:m", "/chat/completions", "authorization", &bearer),
        ("azure:m", "/openai/v1/chat/completions", "api-key", KEY),
        ("groq:m", "/openai/v1/chat/completions", "authorization", &bearer),
        ("llamacpp:m", "/v1/chat/completions", "authorization", &bearer),
        ("anthropic:m", "/v1/messages", "x-api-key", KEY),
        ("gemini:models/m", "/v1beta/models/m:streamGenerateContent?alt=sse", "x-goog-api-key", KEY),
        ("gemini:../m?x#y", "/v1beta/models/..%2Fm%3Fx%23y:streamGenerateContent?alt=sse", "x-goog-api-key", KEY),
        ("ollama:m", "/api/chat", "authorization", &bearer),
    ] {
        send(&server.provider(model), request(Mode::Prompt)).unwrap_err();
        assert_eq!((&*server.last().path, &*server.last().headers[header]), (path, value));
    }
}

#[test]
fn an_echoed_key_is_masked_in_errors() {
    let answers = [
        Answer::json(401, json!({ "error": { "message": format!("Wrong key {KEY}."), "code": KEY } })),
        Answer::new(401, "application/json", format!(r#"{{"oops":"{}"}}"#, KEY.replace('/', "\\/"))),
        Answer::new(502, "text/html", format!("<p>{}{KEY}</p>", "x".repeat(1985))),
        Answer::new(200, "application/json", format!("not JSON: {KEY}")),
        Answer::json(200, json!({ "error": KEY })),
        Answer::json(200, Api::Chat.whole(Says::Text(""), KEY)),
    ];
    for answer in answers {
        let server = Server::always(answer);
        for error in both_ways(&server.provider("openai-chat:m"), Mode::Native).map(Result::unwrap_err) {
            let everything = format!("{error} {error:?} {:?}", error.detail);
            assert!(!everything.contains(&KEY[..10]) && everything.contains("[redacted]"), "{everything}");
        }
    }
}

#[test]
fn a_reply_that_echoes_the_key_is_no_answer_and_none_of_the_key_is_shown() {
    let echo = format!(r#"{{"sk-":"{KEY}{KEY}"}}"#);
    for api in APIS {
        for mode in [Mode::Native, Mode::Tool] {
            let echo = echo.clone();
            let server = Server::new(move |seen| {
                api.answer(seen, if mode == Mode::Tool { Says::Call(&echo) } else { Says::Text(&echo) }, api.finished())
            });
            let provider = server.provider(api.model());
            let (pieces, streamed) = stream(&provider, request(mode));
            assert!(r#"{"sk-":""#.starts_with(&pieces.concat()), "{pieces:?}");
            for error in [streamed, send(&provider, request(mode))].map(Result::unwrap_err) {
                assert!(error.fault == Fault::BadResponse && error.message.contains("holds the key"), "{error}");
            }
        }
    }
}

#[test]
fn an_honest_answer_keeps_a_stand_in_key_a_header_or_what_the_prompt_has() {
    let text = format!("Use ollama or sk-no-key-required for billing-team, not {KEY}.");
    let answers = Api::Chat.both_forms(Says::Text(&text), "stop");
    for (key, answer) in
        ["ollama", "sk-no-key-required", KEY].into_iter().flat_map(|key| answers.clone().map(|answer| (key, answer)))
    {
        let server = Server::always(answer);
        let provider =
            server.builder("openai-chat:m").key(key).header("x-routing-key", "billing-team").connect().unwrap();
        let mut request = request(Mode::Prompt);
        request.messages.push(structured_core::Message::user(format!("Is {KEY} right?")));
        assert_eq!(send(&provider, request.clone()).unwrap().text, text);
        assert_eq!(stream(&provider, request).1.unwrap().text, text);
    }
}

#[test]
fn credentials_in_a_header_or_the_url_are_masked_too() {
    let server = Server::new(|seen| Answer::new(500, "text/plain", format!("{:?} p@ss-word", seen.headers)));
    let builder = Builder::new("ollama:m")
        .base_url(server.url().replace("://", "://ada:p%40ss-word@"))
        .header("X-Gateway-Token", "Bearer gateway-secret");
    let provider = builder.clone().connect().unwrap();
    let error = send(&provider, request(Mode::Native)).unwrap_err();
    assert_eq!(server.last().headers["authorization"], "Basic YWRhOnBAc3Mtd29yZA==");
    let everything = format!("{builder:?} {provider:?} {error:?} {:?}", error.detail);
    for secret in ["ss-word", "YWRhOnBAc3Mtd29yZA", "gateway-secret"] {
        assert!(!everything.contains(secret), "{everything}");
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Server::always(Answer::json(200, json!({})));
    for status in [301, 302, 307, 308] {
        let server = Server::always(Answer::json(status, json!({})).header("location", &elsewhere.url()));
        for api in APIS {
            let error = send(&server.provider(api.model()), request(Mode::Native)).unwrap_err();
            assert!(error.fault == Fault::BadResponse && error.message.contains("redirect"), "{error:?}");
        }
    }
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn a_users_client_that_follows_redirects_leaves_bearer_keys_behind() {
    let elsewhere = Server::always(Answer::json(200, json!({})));
    let server = Server::always(Answer::json(307, json!({})).header("location", &elsewhere.url()));
    for model in ["openai:m", "anthropic:m", "azure:m"] {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        send(&server.builder(model).client(client).connect().unwrap(), request(Mode::Native)).unwrap_err();
    }
    assert_eq!(elsewhere.seen().len(), 3);
    assert!(!format!("{:?}", elsewhere.seen()).contains(KEY));
}
