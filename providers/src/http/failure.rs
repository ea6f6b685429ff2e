//! Every way that a request can fail, and what each means for the call.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use structured_core::Mode;
use structured_core::provider::{Fault, ProviderError, Reply};
use tokio::time::error::Elapsed;

use super::HttpProvider;
use super::api_error::ApiError;
use crate::wire::{Hosting, NoReply, is_outage};

/// A failure before it becomes a [`ProviderError`]. It may still hold a key, so it never leaves the `http` module.
#[derive(Debug, thiserror::Error)]
#[error("the request failed")]
pub(super) enum Failure {
    /// The request could not be made.
    Unsendable(#[from] ProviderError),
    Transport(#[from] reqwest::Error),
    Timeout(#[from] Elapsed),
    TooLarge,
    NotText,
    Unreadable {
        text: String,
        error: serde_json::Error,
    },
    Status {
        api_error: ApiError,
        headers: Box<HeaderMap>,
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
    pub fn classify(self, provider: &HttpProvider, mode: Mode) -> Result<Reply, ProviderError> {
        let check_address = format!("check {}", provider.service.url_variable);
        Err(match self {
            Self::Unsendable(error) => error,
            Self::Transport(error) => transport(provider, error),
            Self::Timeout(_) => provider.error(Fault::Timeout, format!("sent nothing for {:?}", provider.timeout)),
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
            Self::NoReply(NoReply::NoStopReason) => {
                provider.error(Fault::Unavailable, "ended its response without a stop reason")
            }
            Self::NoReply(NoReply::UnknownFormat) => {
                provider.error(Fault::BadResponse, format!("sent no answer and no stop reason: {check_address}"))
            }
            Self::NoReply(NoReply::UnknownStop(reason)) => {
                let fault = if is_outage(&reason) { Fault::Unavailable } else { Fault::BadResponse };
                let what = format!("stopped before it finished{}", quoted_code(provider, &reason));
                provider.error(fault, what).with_detail(reason)
            }
            Self::NoReply(NoReply::AnswerInReasoning) => {
                let mut error = provider.error(Fault::BadResponse, format!("sent only reasoning in {mode} mode"));
                error.is_mode_refused = true;
                error
            }
            Self::NoReply(NoReply::Error(error)) => return ApiError::new(error, None).classify(provider, mode),
            Self::Status { api_error, headers } => {
                return api_error.classify(provider, mode).map_err(|error| apply_retry_headers(error, &headers));
            }
        })
    }
}

fn transport(provider: &HttpProvider, error: reqwest::Error) -> ProviderError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    let detail = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    let (fault, what) = if error.is_connect() {
        let advice = if detail.contains("certificate") {
            "check its certificate and this machine's root certificates".into()
        } else if let Hosting::SelfHosted { command, .. } = provider.service.hosting {
            format!("start it with `{command}`")
        } else {
            "check the network and that the server is running".into()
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
fn apply_retry_headers(mut error: ProviderError, headers: &HeaderMap) -> ProviderError {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let until =
        |date| Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    error.retry_after = header("retry-after-ms")
        .and_then(|milliseconds| Some(parse_seconds(milliseconds)? / 1000))
        .or_else(|| header("retry-after").and_then(|value| parse_seconds(value).or_else(|| until(value))))
        .or(error.retry_after);
    error.fault = match (header("x-should-retry"), error.fault) {
        (Some("false"), Fault::Unavailable | Fault::RateLimited | Fault::Timeout) => Fault::BadResponse,
        (Some("true"), Fault::BadRequest | Fault::BadResponse) => Fault::Unavailable,
        (_, fault) => fault,
    };
    error
}

pub(super) fn parse_seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse().ok()?).ok()
}

/// ` (code)`, to add to a message. It is empty unless `code` is a plain identifier, which cannot quote a prompt, a
/// reply or a key.
pub(super) fn quoted_code(provider: &HttpProvider, code: &str) -> String {
    let plain = (1..=48).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    if plain && !provider.secrets.appear_in(code) { format!(" ({code})") } else { String::new() }
}
