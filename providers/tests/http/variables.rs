//! Names and environment variables, as people really write them.

use std::env;
use std::process::Command;

use serde_json::json;
use structured_core::Mode;
use structured_core::provider::Fault;
use structured_providers::{Builder, connect, connect_default};

use crate::asking::{request, send};
use crate::server::{Answer, Server};

/// Runs `connect_default` in a child process that has only these variables, and gives what it said.
///
/// The child is this binary, running the calling test up to [`be_the_child`].
fn with_variables(variables: &[(&str, &str)], then_send: bool) -> String {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", &test, "--nocapture"]).env_clear().envs(variables.iter().copied());
    String::from_utf8(child.env("CHILD_SENDS", then_send.to_string()).output().unwrap().stderr).unwrap()
}

fn be_the_child() {
    let Ok(sends) = env::var("CHILD_SENDS") else { return };
    match connect_default() {
        Ok(provider) if sends == "true" => drop(send(&provider, request(Mode::Prompt))),
        connected => eprint!("{connected:?}"),
    }
    std::process::exit(0);
}

#[test]
fn a_missing_or_blank_variable_is_named() {
    be_the_child();
    for (model, variables, words) in [
        ("openai:m", &[("OPENAI_API_KEY", " \r"), ("OPENAI_BASE_URL", "")][..], "set OPENAI_API_KEY"),
        ("openai:m", &[("OPENAI_BASE_URL", "https://api.openai.com/v1/")], "set OPENAI_API_KEY"),
        ("openai:m", &[("OPENAI_API_KEY", "“sk-secret”")], "check OPENAI_API_KEY"),
        ("openai:m", &[("OPENAI_BASE_URL", "localhost:8080")], "OPENAI_BASE_URL is not a URL"),
        ("anthropic:m", &[], "set ANTHROPIC_API_KEY"),
        ("gemini:m", &[], "set GOOGLE_API_KEY or GEMINI_API_KEY"),
        ("azure:m", &[("AZURE_OPENAI_API_KEY", "k")], "set AZURE_OPENAI_ENDPOINT"),
        ("qwen:m", &[], "set DASHSCOPE_API_KEY"),
    ] {
        let said = with_variables(&[variables, &[("STRUCTURED_MODEL", model)]].concat(), false);
        assert!(said.starts_with("Err(Configuration") && said.contains(words) && !said.contains("secret"), "{said}");
    }
}

#[test]
fn a_blank_model_name_selects_the_embedded_model_or_says_what_to_set() {
    be_the_child();
    let said = with_variables(&[("STRUCTURED_MODEL", " ")], false);
    if cfg!(feature = "local") {
        assert!(said.starts_with("Ok(Provider(local:"), "{said}");
    } else {
        assert!(said.starts_with("Err(Configuration") && said.contains("set STRUCTURED_MODEL"), "{said}");
    }
}

#[test]
fn variables_from_a_windows_file_work_and_loopback_skips_the_proxy() {
    be_the_child();
    let [server, proxy] = [(); 2].map(|()| Server::always(Answer::json(500, json!({}))));
    let variables = [
        ("STRUCTURED_MODEL", " Gemini: flash\r"),
        ("GOOGLE_GEMINI_BASE_URL", &format!("{}/\r", server.url())),
        ("GOOGLE_API_KEY", ""),
        ("GEMINI_API_KEY", "second\r"),
        ("HTTP_PROXY", &proxy.url()),
    ];
    with_variables(&variables, true);
    let seen = server.last();
    assert_eq!(
        (&*seen.path, &*seen.headers["x-goog-api-key"]),
        ("/v1beta/models/flash:streamGenerateContent?alt=sse", "second")
    );
    assert_eq!(proxy.connections(), 0);
}

#[test]
fn a_stand_in_server_needs_no_key_and_no_root_certificates() {
    be_the_child();
    let server = Server::always(Answer::json(500, json!({})));
    let no_roots = tempfile::tempdir().unwrap();
    let no_roots = no_roots.path().to_str().unwrap();
    with_variables(
        &[("STRUCTURED_MODEL", "openai:m"), ("OPENAI_BASE_URL", &server.url()), ("SSL_CERT_DIR", no_roots)],
        true,
    );
    assert!(!server.last().headers.contains_key("authorization"));
}

#[test]
fn a_base_url_works_with_or_without_its_scheme_version_and_slash() {
    let server = Server::always(Answer::json(500, json!({})));
    let url = server.url();
    let port = url.rsplit(':').next().unwrap();
    for (model, written, path) in [
        ("ollama:m", format!("127.0.0.1:{port}"), "/api/chat"),
        ("ollama:m", format!("0.0.0.0:{port}/"), "/api/chat"),
        ("ollama:m", format!(":{port}"), "/api/chat"),
        ("ollama:m", format!("{url}/behind/api/"), "/behind/api/chat"),
        ("llamacpp:m", format!("{url}/v1/"), "/v1/chat/completions"),
        ("anthropic:m", format!("{url}/v1"), "/v1/messages"),
        ("openai:m", format!("{url}/v1/"), "/v1/responses"),
        ("azure:m", format!("{url}/?api-version=preview"), "/openai/v1/chat/completions?api-version=preview"),
    ] {
        send(&server.builder(model).base_url(&written).connect().unwrap(), request(Mode::Prompt)).unwrap_err();
        assert_eq!(server.last().path, path, "{written}");
    }
    assert_eq!(server.seen().len(), 8);
}

#[test]
fn a_bad_name_or_header_says_what_to_write() {
    for (connected, words) in [
        (connect("gpt-5"), "write `provider:model`"),
        (connect("mistral:large"), "one of openai, openai-chat, anthropic"),
        (connect("ollama: "), "write `ollama:` followed by the model"),
        (Builder::new("ollama:m").header("x-note", "a\r\nb: c").connect(), "extra header 1"),
        (Builder::new("ollama:m").base_url("file:///tmp").connect(), "`base_url` is not a URL"),
    ] {
        let error = connected.unwrap_err();
        assert!(error.fault == Fault::Configuration && error.message.contains(words), "{error:?}");
    }
}
