//! Classifies the error object that a server sent. Its code and message take priority over its HTTP status.

use std::time::Duration;

use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use structured_core::Mode;
use structured_core::provider::{Fault, ProviderError, Reply, Stop};

use super::backend::Backend;
use super::error_patterns::{
    BAD_KEY, MALFORMED, MODE_WORDS, OUT_OF_CREDIT, OVERLOADED, Pattern, RATE_LIMITED, REFUSED, TOO_LONG, UNCOMPILABLE,
};
use super::retry::parse_seconds;
use crate::wire::Hosting;

/// An error object in any vendor's layout, or a string.
#[derive(Debug)]
pub(super) struct ApiError {
    error: Value,
    /// `None` inside a successful response.
    status: Option<StatusCode>,
    /// The message in lower case, and the parameter at fault.
    text: String,
}

impl ApiError {
    pub fn new(error: Value, status: Option<StatusCode>) -> Self {
        let text = format!("{} {}", message(&error), error["param"].as_str().unwrap_or_default()).to_lowercase();
        Self { error, status, text }
    }

    pub fn from_body(body: String, status: StatusCode) -> Self {
        let error = match serde_json::from_str::<Value>(&body) {
            Ok(json) => json.pointer("/error").or(json.pointer("/0/error")).cloned().unwrap_or(json),
            Err(_) => Value::String(body),
        };
        Self::new(error, Some(status))
    }

    /// Whether the request would have been taken without streaming.
    pub fn refuses_streaming(&self) -> bool {
        let mut words = self.text.split(|character: char| !character.is_ascii_alphabetic());
        matches!(self.status(), 400 | 403 | 404 | 405 | 422 | 501) && words.any(|word| word.starts_with("stream"))
    }

    /// Whether the model takes no system message.
    pub fn refuses_instructions(&self) -> bool {
        const PHRASES: &[&str] =
            &["developer instruction is not enabled", "system role not supported", "does not support 'system'"];
        PHRASES.iter().any(|phrase| self.text.contains(phrase))
    }

    /// Google's list of typed details.
    fn details(&self) -> impl Iterator<Item = &Value> {
        self.error["details"].as_array().into_iter().flatten()
    }

    /// Its error codes, most specific first.
    fn codes(&self) -> impl Iterator<Item = &str> {
        let error = &self.error;
        let fields = [&error["details"]["error_code"], &error["code"], &error["type"], &error["status"]];
        self.details().map(|detail| &detail["reason"]).chain(fields).filter_map(Value::as_str)
    }

    fn has_code(&self, wanted: &[&str]) -> bool {
        self.codes().any(|code| wanted.contains(&code))
    }

    fn matches(&self, pattern: &Pattern) -> bool {
        self.has_code(pattern.codes) || pattern.phrases.iter().any(|phrase| self.text.contains(phrase))
    }

    /// The HTTP status, or the one that an error inside a 200 response stands for.
    fn status(&self) -> u16 {
        let stated = ["code", "status_code"]
            .iter()
            .filter_map(|field| self.error[field].to_string().trim_matches('"').parse().ok());
        let by_code = self.codes().filter_map(|code| match code {
            "not_found_error" | "model_not_found" => Some(404),
            "timeout_error" | "vector_store_timeout" => Some(408),
            "request_too_large" | "data_residency_mismatch" => Some(400),
            // OpenAI has a dozen codes for an image that it cannot use.
            _ => (code.starts_with("invalid_") || code.contains("image")).then_some(400),
        });
        let implied = || stated.filter(|status| (400..600).contains(status)).chain(by_code).next().unwrap_or(500);
        self.status.map_or_else(implied, |status| status.as_u16())
    }

    fn is_out_of_credit(&self, backend: &Backend) -> bool {
        // Qwen uses OpenAI's code for its limit on tokens a minute too.
        if backend.service.name == "qwen" && self.has_code(&["insufficient_quota"]) {
            return self.text.contains("free ");
        }
        let mut violations = self.details().flat_map(|detail| detail["violations"].as_array().into_iter().flatten());
        self.status() == 402
            || self.matches(&OUT_OF_CREDIT)
            || violations.any(|violation| violation["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")))
            || (self.has_code(&["FAILED_PRECONDITION"]) && self.text.contains("billing"))
    }

    fn is_too_long(&self) -> bool {
        // Groq and OpenAI say this of a single request that exceeds the limit on tokens per minute.
        self.text.starts_with("request too large")
            || self.has_code(TOO_LONG.codes)
            || (self.status() != 429 && self.matches(&TOO_LONG))
    }

    /// The reply that the error stands for, if it is a refusal or bad output.
    fn reply(&self) -> Option<Reply> {
        let generation = self.error["failed_generation"].as_str();
        if generation.is_some() || self.matches(&MALFORMED) {
            return Some(Reply::new(Stop::Malformed, arguments_of(generation.unwrap_or_default())));
        }
        // OpenRouter's moderation has a field of its own.
        let is_refused = self.matches(&REFUSED) || !self.error["metadata"]["flagged_input"].is_null();
        is_refused.then(|| Reply::new(Stop::Refused, message(&self.error)))
    }

    /// The fault, and our message for it.
    fn fault(&self, backend: &Backend) -> (Fault, String) {
        let service = backend.service;
        let bad_key =
            || (Fault::Credentials, format!("refused the credentials: check {}", service.key_variables.join(" or ")));
        let rate_limited = || (Fault::RateLimited, "is limiting the rate of requests".into());
        if self.is_out_of_credit(backend) {
            return (Fault::OutOfCredit, "is out of credit".into());
        }
        if self.is_too_long() {
            let advice = match service.hosting {
                Hosting::SelfHosted { context_setting, .. } => format!("shorten it, or raise {context_setting}"),
                _ => "shorten it".into(),
            };
            return (Fault::TooLong, format!("found the prompt too long for the model's context: {advice}"));
        }
        if self.matches(&BAD_KEY) {
            return bad_key();
        }
        if self.matches(&RATE_LIMITED) || self.has_code(&["insufficient_quota"]) {
            return rate_limited();
        }
        if self.matches(&OVERLOADED) {
            return (Fault::Unavailable, "is overloaded".into());
        }
        if self.matches(&UNCOMPILABLE) {
            return (Fault::BadRequest, "cannot enforce the schema".into());
        }
        match self.status() {
            401 | 403 => bad_key(),
            429 => rate_limited(),
            408 | 504 => (Fault::Timeout, "timed out".into()),
            // Groq's 498 says that its flex capacity is full.
            409 | 498 | 500.. => (Fault::Unavailable, "failed".into()),
            404 if !self.text.contains("no endpoints found that") => {
                let model = &backend.profile.model;
                let variable = service.url_variable;
                (Fault::BadRequest, format!("has no model {model:?} at this address: check the name and {variable}"))
            }
            400.. => (Fault::BadRequest, "refused the request".into()),
            _ => (Fault::BadResponse, format!("sent a redirect: set {} to the final address", service.url_variable)),
        }
    }

    fn refuses_mode(&self) -> bool {
        match self.status() {
            400 | 422 => MODE_WORDS.iter().any(|word| self.text.contains(word)),
            // OpenRouter has the model, but no route that takes the request's parameters.
            404 => self.text.contains("no endpoints found that"),
            // llama.cpp takes tools only with its template engine on.
            _ => self.text.contains("requires --jinja"),
        }
    }

    pub fn classify(&self, backend: &Backend, mode: Mode) -> Result<Reply, ProviderError> {
        if let Some(reply) = self.reply() {
            return Ok(reply);
        }
        let (mut fault, mut what) = self.fault(backend);
        let is_schema_too_complex = fault == Fault::BadRequest && self.matches(&UNCOMPILABLE);
        let is_mode_refused = matches!(fault, Fault::BadRequest | Fault::Unavailable)
            && !is_schema_too_complex
            && mode != Mode::Prompt
            && self.refuses_mode();
        if is_mode_refused {
            fault = Fault::BadRequest;
            what = format!("refused the request in {mode} mode");
        }

        let code = backend.quoted_code(self.codes().next().unwrap_or_default());
        let mut error = match self.status {
            Some(status) => backend.error(fault, format!("{what} [HTTP {}{code}]", status.as_u16())),
            None => backend.error(fault, format!("{what} [an error in its response{code}]")),
        };
        error.is_schema_too_complex = is_schema_too_complex;
        error.is_mode_refused = is_mode_refused;
        error.status = self.status.map(|status| status.as_u16());
        error.retry_after = self.retry_delay();
        Err(error.with_detail(message(&self.error)))
    }

    fn retry_delay(&self) -> Option<Duration> {
        self.details().find_map(|detail| parse_seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
    }
}

fn message(error: &Value) -> String {
    match (error.as_str().or(error["message"].as_str()), error["metadata"]["raw"].as_str()) {
        // OpenRouter puts the upstream provider's message here.
        (Some(message), Some(upstream)) => format!("{message}: {upstream}"),
        (Some(message), None) => message.to_owned(),
        (None, _) => error.to_string(),
    }
}

/// Groq quotes a failed tool call whole, as `{"name", "arguments"}`, and any other failed output as it was.
fn arguments_of(generation: &str) -> &str {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct ToolCall<'a> {
        #[serde(rename = "name")]
        _name: String,
        #[serde(borrow)]
        arguments: &'a RawValue,
    }
    serde_json::from_str::<ToolCall>(generation).map_or(generation, |call| call.arguments.get())
}
