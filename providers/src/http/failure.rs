//! Every way that a request can fail, and what each means for the call.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use structured_core::provider::{Fault, ProviderError, Reply, Stop};
use tokio::time::error::Elapsed;

use super::HttpProvider;
use crate::wire::{Home, NoReply};

/// A failure before it is worded and masked. It never leaves this module's parent.
#[derive(Debug, thiserror::Error)]
#[error("the request failed")]
pub(super) enum Failure {
    /// The request could not be made.
    Unsendable(#[from] ProviderError),
    Transport(#[from] reqwest::Error),
    Silence(#[from] Elapsed),
    TooLarge,
    NotText,
    Unreadable {
        text: String,
        error: serde_json::Error,
    },
    /// A stream ended before its stop reason.
    Unfinished,
    Status {
        status: StatusCode,
        headers: Box<HeaderMap>,
        body: String,
    },
    NoReply(NoReply),
}

impl From<NoReply> for Failure {
    fn from(reason: NoReply) -> Self {
        Self::NoReply(reason)
    }
}

impl Failure {
    pub fn unreadable(text: &str, error: serde_json::Error) -> Self {
        Self::Unreadable { text: text.to_owned(), error }
    }

    /// The error for the call, or a reply where the provider reports a refusal or bad output as an error.
    pub fn classify(self, provider: &HttpProvider) -> Result<Reply, ProviderError> {
        let check_address = format!("check {}", provider.service.url_variable);
        Err(match self {
            Self::Unsendable(error) => error,
            Self::Transport(error) => transport(provider, error),
            Self::Silence(_) => provider.error(Fault::Timeout, format!("sent nothing for {:?}", provider.timeout)),
            Self::TooLarge => {
                let what = format!("sent over {} bytes, the `max_response_bytes` limit", provider.max_response_bytes);
                provider.error(Fault::BadResponse, what)
            }
            Self::NotText => provider.error(Fault::BadResponse, "sent a response that is not UTF-8 text"),
            Self::Unreadable { error, .. } if error.is_eof() => {
                provider.error(Fault::Unavailable, "sent a response that was cut short")
            }
            Self::Unreadable { text, .. } if text.trim_start().starts_with('<') => provider
                .error(Fault::BadResponse, format!("sent a web page, not an API response: {check_address}"))
                .with_detail(text),
            Self::Unreadable { text, error } => provider
                .error(Fault::BadResponse, format!("sent a response that is not in its API's format: {check_address}"))
                .with_detail(format!("{error}: {text}")),
            Self::Unfinished => provider.error(Fault::Unavailable, "ended its stream without a stop reason"),
            Self::NoReply(NoReply::NoStopReason) => provider.error(Fault::BadResponse, "sent no stop reason"),
            Self::NoReply(NoReply::UnknownStop(reason)) => {
                let what = format!("stopped before it finished{}", quoted_code(provider, &reason));
                provider.error(Fault::BadResponse, what).with_detail(reason)
            }
            Self::NoReply(NoReply::Error(error)) => return Complaint(error).classify(provider, None),
            Self::Status { status, headers, body } => {
                return Complaint::from_body(body)
                    .classify(provider, Some(status))
                    .map_err(|error| hint(error, &headers));
            }
        })
    }
}

fn transport(provider: &HttpProvider, error: reqwest::Error) -> ProviderError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    let detail = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    let (fault, what) = if error.is_connect() {
        let advice = match provider.service.home {
            _ if detail.contains("certificate") => "check its certificate and this machine's root certificates".into(),
            Home::SelfHosted { command, .. } => format!("start it with `{command}`"),
            _ => "check the network and that the server is running".into(),
        };
        let origin = provider.send_url.origin().ascii_serialization();
        let variable = provider.service.url_variable;
        (Fault::Unavailable, format!("cannot be reached at {origin}: {advice}, or set {variable} to its address"))
    } else if error.is_timeout() {
        (Fault::Timeout, "did not answer within the HTTP client's timeout".into())
    } else {
        (Fault::Unavailable, "broke the connection before its response was complete".into())
    };
    provider.error(fault, what).with_detail(detail)
}

/// Applies what a response's headers say about retrying.
fn hint(mut error: ProviderError, headers: &HeaderMap) -> ProviderError {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let until =
        |date| Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    error.retry_after = header("retry-after-ms")
        .and_then(|milliseconds| Some(seconds(milliseconds)? / 1000))
        .or_else(|| header("retry-after").and_then(|value| seconds(value).or_else(|| until(value))))
        .or(error.retry_after);
    error.fault = match (header("x-should-retry"), error.fault) {
        (Some("false"), Fault::Unavailable | Fault::RateLimited | Fault::Timeout) => Fault::BadResponse,
        (Some("true"), Fault::BadRequest | Fault::BadResponse) => Fault::Unavailable,
        (_, fault) => fault,
    };
    error
}

fn seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse().ok()?).ok()
}

/// A server's code for a message, if it is plainly an identifier and so quotes no prompt, reply or key.
fn quoted_code(provider: &HttpProvider, code: &str) -> String {
    let plain = (1..=48).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    if plain && !provider.secrets.appear_in(code) { format!(" ({code})") } else { String::new() }
}

/// What a server said was wrong: an error object in any vendor's layout, or a string.
struct Complaint(Value);

impl Complaint {
    fn from_body(body: String) -> Self {
        Self(match serde_json::from_str::<Value>(&body) {
            Ok(json) => json.pointer("/error").or(json.pointer("/0/error")).cloned().unwrap_or(json),
            Err(_) => Value::String(body),
        })
    }

    fn message(&self) -> String {
        let message = self.0.as_str().or(self.0["message"].as_str());
        match (message, self.0["metadata"]["raw"].as_str()) {
            // OpenRouter puts the words of the provider behind it here.
            (Some(message), Some(upstream)) => format!("{message}: {upstream}"),
            (Some(message), None) => message.to_owned(),
            (None, _) => self.0.to_string(),
        }
    }

    /// Google's list of typed details.
    fn details(&self) -> impl Iterator<Item = &Value> {
        self.0["details"].as_array().into_iter().flatten()
    }

    /// The names that it goes by, most specific first.
    fn codes(&self) -> impl Iterator<Item = &str> {
        let fields = [&self.0["details"]["error_code"], &self.0["code"], &self.0["type"], &self.0["status"]];
        self.details().map(|detail| &detail["reason"]).chain(fields).filter_map(Value::as_str)
    }

    fn has_code(&self, wanted: &[&str]) -> bool {
        self.codes().any(|code| wanted.contains(&code))
    }

    /// The status that an error inside a 200 response stands for.
    fn implied_status(&self) -> u16 {
        let stated = ["code", "status_code"].iter().find_map(|field| u16::try_from(self.0[field].as_u64()?).ok());
        stated.filter(|status| (400..600).contains(status)).unwrap_or_else(|| {
            let by_code = self.codes().find_map(|code| match code {
                "invalid_request_error" | "invalid_prompt" | "request_too_large" => Some(400),
                "authentication_error" | "invalid_api_key" | "permission_error" => Some(401),
                "not_found_error" | "model_not_found" => Some(404),
                "timeout_error" => Some(408),
                "rate_limit_error" | "rate_limit_exceeded" => Some(429),
                _ => None,
            });
            by_code.unwrap_or(500)
        })
    }

    fn is_out_of_credit(&self, message: &str) -> bool {
        let daily_quota = self
            .details()
            .flat_map(|detail| detail["violations"].as_array().into_iter().flatten())
            .any(|violation| violation["quotaId"].as_str().is_some_and(|id| id.contains("PerDay")));
        daily_quota
            || self.has_code(&["insufficient_quota", "credit_balance_exhausted", "billing_error", "Arrearage"])
            || self.has_code(&["enforced_spend_limit_reached"])
            || message.starts_with("Your credit balance is too low")
    }

    fn is_too_long(&self, message: &str) -> bool {
        let phrases =
            ["exceeds the context length", "maximum context length", "prompt is too long", "input token count"];
        self.has_code(&["context_length_exceeded", "exceed_context_size_error"])
            || phrases.iter().any(|phrase| message.contains(phrase))
    }

    fn classify(&self, provider: &HttpProvider, http_status: Option<StatusCode>) -> Result<Reply, ProviderError> {
        let message = self.message();
        if let Some(generation) = self.0["failed_generation"].as_str() {
            return Ok(Reply::new(Stop::Malformed, arguments_of(generation)));
        }
        // Azure's filter and OpenRouter's moderation turn a prompt away with an error.
        if self.has_code(&["content_filter"]) || !self.0["metadata"]["flagged_input"].is_null() {
            return Ok(Reply::new(Stop::Refused, message));
        }

        let service = provider.service;
        let key_variable = service.key_variables.join(" or ");
        let status = http_status.map_or_else(|| self.implied_status(), |status| status.as_u16());
        let (fault, what) = match status {
            _ if status == 402 || self.is_out_of_credit(&message) => (Fault::OutOfCredit, "is out of credit".into()),
            _ if matches!(status, 401 | 403) || self.has_code(&["API_KEY_INVALID"]) => {
                (Fault::Credentials, format!("refused the credentials: check {key_variable}"))
            }
            429 => (Fault::RateLimited, "is limiting the rate of requests".into()),
            _ if self.is_too_long(&message) => {
                let advice = match service.home {
                    Home::SelfHosted { context_setting, .. } => format!("shorten it, or raise {context_setting}"),
                    _ => "shorten it".into(),
                };
                (Fault::BadRequest, format!("found the prompt too long for the model's context: {advice}"))
            }
            // Ollama reports this mistake of the caller's as its own failure.
            _ if message == "invalid JSON schema in format" => (Fault::BadRequest, "cannot enforce the schema".into()),
            408 | 504 => (Fault::Timeout, "timed out".into()),
            409 | 500.. => (Fault::Unavailable, "failed".into()),
            404 => {
                let (model, variable) = (&provider.profile.model, service.url_variable);
                (Fault::BadRequest, format!("has no model {model:?} at this address: check the name and {variable}"))
            }
            400.. => (Fault::BadRequest, "refused the request".into()),
            _ => (Fault::BadResponse, format!("sent a redirect: set {} to the final address", service.url_variable)),
        };

        let code = quoted_code(provider, self.codes().next().unwrap_or_default());
        let mut error = match http_status {
            Some(_) => provider.error(fault, format!("{what} [HTTP {status}{code}]")),
            None => provider.error(fault, format!("{what} [an error in its response{code}]")),
        };
        error.is_schema_too_complex = status == 400 && message.starts_with("Schema is too complex");
        error.status = http_status.map(|status| status.as_u16());
        error.retry_after =
            self.details().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?));
        Err(error.with_detail(message))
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
