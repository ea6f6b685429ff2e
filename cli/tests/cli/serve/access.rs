//! Nobody spends the operator's money without leave.

use reqwest::Method;
use serde_json::json;

use super::gateway::{Ask, Gateway};
use super::{ADA, ask};
use crate::mock::Mock;
use crate::sandbox::{Ran, Sandbox};

const TOKEN: &str = "STRUCTURED_GATEWAY_TOKEN";
const OTHER_SITE: &str = "https://other.example";

#[test]
fn an_open_address_needs_a_token_and_a_blank_token_is_none() {
    let sandbox = Sandbox::asking(&Mock::replying(&[ADA]));
    for address in ["0.0.0.0:0", "[::]:0"] {
        sandbox.run(&format!("serve --listen {address}")).ends(2, TOKEN);
    }
    for token in ["", " \r\n", "two words"] {
        Ran::of(sandbox.command("serve --listen 127.0.0.1:0").env(TOKEN, token)).ends(2, "must be a token");
    }
}

#[tokio::test]
async fn a_token_guards_all_but_the_health_check_and_the_page() {
    let mock = Mock::replying(&[ADA]);
    let gateway = Gateway::start_with(&mock, "", |command| command.env(TOKEN, "s3cret\r\n"));
    let call = || gateway.call(ask(json!({})));
    let others = ["/v1/validate", "/v1/inspect"].map(|path| gateway.post(path, "{}"));
    let wrong = ["Bearer s3cre", "Bearer s3crett", "Bearer S3CRET", "Bearer ", "Basic s3cret", "s3cret"];
    let wrong = wrong.map(|value| call().header("authorization", value));
    for request in [call(), gateway.get("/metrics"), gateway.get("/v1/models")].into_iter().chain(others).chain(wrong) {
        let answer = request.answer().await;
        answer.fails(401, "unauthorized", "Authorization: Bearer");
        assert_eq!(answer.headers["www-authenticate"], "Bearer");
    }
    assert!(mock.requests().is_empty());

    call().header("authorization", "bearer s3cret").answer().await.ok();
    assert_eq!(gateway.get("/health").answer().await.ok(), json!({ "status": "ok" }));
    let page = gateway.get("/").answer().await;
    assert_eq!((page.status, page.text.contains("s3cret")), (200, false));
    assert!(page.headers["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
}

#[tokio::test]
async fn on_loopback_only_its_own_names_are_answered() {
    let mock = Mock::replying(&[ADA]);
    let gateway = Gateway::start(&mock, "--allow-host llm.example");
    let call = |host| gateway.call(ask(json!({}))).header("host", host).answer();
    for host in ["other.example", "localhost.other.example:80", "127.0.0.1.other.example", "0.0.0.0", ""] {
        call(host).await.fails(403, "forbidden", "--allow-host");
    }
    assert!(mock.requests().is_empty());
    for host in ["localhost:1", "LOCALHOST", "[::1]:8080", "llm.example:443"] {
        call(host).await.ok();
    }
}

#[tokio::test]
async fn another_sites_page_cannot_call() {
    let mock = Mock::replying(&[ADA]);
    let gateway = Gateway::start(&mock, "");
    for origin in [OTHER_SITE, "null", "http://127.0.0.1:1"] {
        gateway.call(ask(json!({}))).header("origin", origin).answer().await.fails(403, "forbidden", "--allow-origin");
    }
    let bare = || gateway.request(Method::POST, "/v1/structured").body(ask(json!({})).to_string());
    let form_types = ["text/plain", "text/plain; application/json", "application/x-www-form-urlencoded"];
    for request in form_types.map(|value| bare().header("content-type", value)).into_iter().chain([bare()]) {
        request.answer().await.fails(415, "unsupported_media_type", "application/json");
    }
    assert_eq!(allowed_by_preflight(&gateway, OTHER_SITE).await, None);
    assert!(mock.requests().is_empty());
    gateway.call(ask(json!({}))).header("origin", &gateway.url).answer().await.ok();
}

#[tokio::test]
async fn an_allowed_origin_can_call_and_no_wildcard_is_one() {
    let mock = Mock::replying(&[ADA]);
    let app = "https://app.example";
    let gateway = Gateway::start(&mock, "--allow-origin HTTPS://App.example/");
    assert_eq!(allowed_by_preflight(&gateway, app).await.as_deref(), Some(app));
    assert_eq!(allowed_by_preflight(&gateway, OTHER_SITE).await, None);
    let answer = gateway.call(ask(json!({}))).header("origin", app).answer().await;
    assert_eq!((answer.status, answer.headers["access-control-allow-origin"].to_str().unwrap()), (200, app));

    for origin in ["*", "https://*.example", "null", "localhost:5173", "https://app.example/page"] {
        Sandbox::asking(&mock).run(&format!("serve --allow-origin {origin}")).ends(2, "one scheme and host");
    }
}

async fn allowed_by_preflight(gateway: &Gateway, origin: &str) -> Option<String> {
    let request = gateway.request(Method::OPTIONS, "/v1/structured").header("origin", origin);
    let answer = request.header("access-control-request-method", "POST").answer().await;
    answer.headers.get("access-control-allow-origin").map(|value| value.to_str().unwrap().to_owned())
}
