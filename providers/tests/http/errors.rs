//! What a server's error response becomes.

use std::time::{Duration, SystemTime};

use serde_json::json;
use structured_core::Mode;
use structured_core::provider::{Fault, ProviderError, Stop};

use crate::apis::Api;
use crate::asking::{both_ways, request, send};
use crate::server::{Answer, Server};

fn error_from(answer: Answer) -> ProviderError {
    let [whole, streamed] = both_ways(&Server::always(answer).provider("groq:m"), Mode::Tool).map(Result::unwrap_err);
    assert_eq!((whole.fault, &whole.message), (streamed.fault, &streamed.message));
    whole
}

#[test]
fn a_status_has_its_fault_even_on_an_html_page() {
    let faults = [
        (Fault::BadRequest, &[400, 404, 413, 422][..]),
        (Fault::Credentials, &[401, 403]),
        (Fault::OutOfCredit, &[402]),
        (Fault::Timeout, &[408, 504]),
        (Fault::RateLimited, &[429]),
        (Fault::Unavailable, &[409, 500, 502, 503, 529]),
    ];
    for (fault, statuses) in faults {
        for &status in statuses {
            let error = error_from(Answer::new(status, "text/html", "<html>Sorry</html>"));
            assert_eq!((error.fault, error.status), (fault, Some(status)));
            assert!(error.message.contains(&format!("HTTP {status}")), "{error}");
        }
    }
}

#[test]
fn an_errors_own_words_overrule_its_status() {
    let cases = [
        (429, json!({ "type": "insufficient_quota", "code": null }), Fault::OutOfCredit),
        (429, json!({ "details": { "error_code": "enforced_spend_limit_reached" } }), Fault::OutOfCredit),
        (429, json!({ "details": [{ "violations": [{ "quotaId": "RequestsPerDayPerModel" }] }] }), Fault::OutOfCredit),
        (400, json!({ "message": "Your credit balance is too low to access the API." }), Fault::OutOfCredit),
        (400, json!({ "code": 400, "details": [{ "reason": "API_KEY_INVALID" }] }), Fault::Credentials),
        (500, json!("the input length exceeds the context length"), Fault::TooLong),
        (400, json!({ "code": "context_length_exceeded" }), Fault::TooLong),
        (413, json!({ "type": "request_too_large" }), Fault::TooLong),
        (413, json!({ "code": "rate_limit_exceeded", "message": "Request too large for model `m`" }), Fault::TooLong),
        (429, json!({ "message": "Quota exceeded for the input token count per minute" }), Fault::RateLimited),
        (400, json!({ "message": "You have reached your specified workspace API usage limits." }), Fault::OutOfCredit),
        (400, json!({ "details": { "error_code": "contract_spend_limit_reached" } }), Fault::OutOfCredit),
        (429, json!({ "code": "billing_not_active" }), Fault::OutOfCredit),
        (400, json!({ "status": "FAILED_PRECONDITION", "message": "Please enable billing." }), Fault::OutOfCredit),
        (400, json!({ "status": "FAILED_PRECONDITION", "message": "Location not supported." }), Fault::BadRequest),
        (400, json!({ "code": "rate_limit_exceeded" }), Fault::RateLimited),
        (400, json!("Incorrect API key provided."), Fault::Credentials),
        (500, json!({ "code": "invalid_api_key" }), Fault::Credentials),
        (498, json!({ "message": "No flex capacity." }), Fault::Unavailable),
        (200, json!({ "code": "invalid_image", "type": null }), Fault::BadRequest),
        (200, json!({ "code": "image_too_large", "type": null }), Fault::BadRequest),
        (200, json!({ "code": "503" }), Fault::Unavailable),
        (500, json!("invalid JSON schema in format"), Fault::BadRequest),
        (200, json!({ "code": 429 }), Fault::RateLimited),
        (200, json!({ "type": "invalid_request_error" }), Fault::BadRequest),
        (200, json!({ "type": "overloaded_error" }), Fault::Unavailable),
    ];
    for (status, error, fault) in cases {
        assert_eq!(error_from(Answer::json(status, json!({ "error": error }))).fault, fault, "{error}");
    }
}

#[test]
fn qwens_quota_is_a_rate_limit_unless_it_is_the_free_one() {
    for (message, fault) in [
        ("You exceeded your current quota, please check your plan and billing details.", Fault::RateLimited),
        ("Free allocated quota exceeded.", Fault::OutOfCredit),
    ] {
        let error = json!({ "error": { "code": "insufficient_quota", "message": message } });
        let asked = send(&Server::always(Answer::json(429, error)).provider("qwen:m"), request(Mode::Json));
        assert_eq!(asked.unwrap_err().fault, fault);
    }
}

#[test]
fn a_policy_is_a_refusal_under_any_status_and_in_a_failed_response() {
    let codes = "bio_policy cyber_policy misalignment_policy_violation image_content_policy_violation \
                 content_policy_violation data_inspection_failed";
    let errors = codes.split(' ').map(|code| json!({ "code": code, "type": null, "message": "No." }));
    for error in errors.chain([json!({ "code": "invalid_request_error", "message": "Content Exists Risk" })]) {
        let failed = json!({ "status": "failed", "error": error });
        let event = Api::Responses.stream(vec![json!({ "type": "response.failed", "response": failed })]);
        let statuses = [200, 400, 403].map(|status| Answer::json(status, failed.clone()));
        for answer in statuses.into_iter().chain([event]) {
            let reply = send(&Server::always(answer).provider("openai:m"), request(Mode::Native));
            assert_eq!(reply.unwrap().stop, Stop::Refused, "{error}");
        }
    }
}

#[test]
fn retry_hints_are_read_from_headers_and_bodies() {
    let limited = || Answer::json(429, json!({ "error": { "details": [{ "retryDelay": "34.5s" }] } }));
    let wait = |answer| error_from(answer).retry_after.unwrap();
    assert_eq!(wait(limited()), Duration::from_millis(34_500));
    assert_eq!(wait(limited().header("retry-after", "2")), Duration::from_secs(2));
    assert_eq!(wait(limited().header("retry-after", "2").header("retry-after-ms", "250")), Duration::from_millis(250));
    assert_eq!(wait(limited().header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")), Duration::ZERO);
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    assert!((3500..=3600).contains(&wait(limited().header("retry-after", &in_an_hour)).as_secs()));
    for nonsense in ["-1", "NaN", "1e999", "soon"] {
        assert_eq!(wait(limited().header("retry-after", nonsense)), Duration::from_millis(34_500));
    }
}

#[test]
fn a_server_can_forbid_or_invite_a_retry() {
    assert_eq!(error_from(Answer::json(500, json!({})).header("x-should-retry", "false")).fault, Fault::BadResponse);
    assert_eq!(error_from(Answer::json(400, json!({})).header("x-should-retry", "true")).fault, Fault::Unavailable);
}

#[test]
fn a_filtered_prompt_is_a_refusal_and_a_failed_generation_is_malformed() {
    let cases = [
        (json!({ "code": "content_filter", "message": "Filtered." }), Stop::Refused, "Filtered."),
        (json!({ "failed_generation": r#"{"name":"answer","arguments":{"n":1}}"# }), Stop::Malformed, r#"{"n":1}"#),
        (json!({ "code": "tool_use_failed", "message": "Failed to call a function." }), Stop::Malformed, ""),
        (json!({ "failed_generation": r#"{"name":"Ada"}"# }), Stop::Malformed, r#"{"name":"Ada"}"#),
    ];
    for (error, stop, text) in cases {
        let server = Server::always(Answer::json(400, json!({ "error": error })));
        let reply = send(&server.provider("groq:m"), request(Mode::Tool)).unwrap();
        assert_eq!((reply.stop, &*reply.text), (stop, text));
    }
}

#[test]
fn the_servers_words_stay_in_the_detail() {
    let error = error_from(Answer::json(400, json!({ "error": { "code": "bad_value", "message": "Dear diary" } })));
    assert_eq!(error.to_string(), "groq refused the request [HTTP 400 (bad_value)]");
    assert_eq!(error.detail.as_deref(), Some("Dear diary"));
    let error = error_from(Answer::json(400, json!({ "error": { "code": "Dear\ndiary" } })));
    assert_eq!(error.to_string(), "groq refused the request [HTTP 400]");
}

#[test]
fn a_long_error_body_is_cut_at_a_character() {
    let detail = error_from(Answer::new(500, "text/plain", "茶".repeat(5000))).detail.unwrap();
    assert_eq!(detail, "茶".repeat(666) + "…");
}
