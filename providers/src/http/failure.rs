//! Every way that a request can fail, and what each means for the call.

use std::error::Error;

use reqwest::header::HeaderMap;
use structured_core::Mode;
use structured_core::provider::{Fault, ProviderError, Reply};
use tokio::time::error::Elapsed;

use super::api_error::ApiError;
use super::backend::Backend;
use super::retry::apply_retry_headers;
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
    pub fn classify(self, backend: &Backend, mode: Mode) -> Result<Reply, ProviderError> {
        let check_address = format!("check {}", backend.service.url_variable);
        Err(match self {
            Self::Unsendable(error) => error,
            Self::Transport(error) => transport(backend, error),
            Self::Timeout(_) => backend.error(Fault::Timeout, format!("sent nothing for {:?}", backend.timeout)),
            Self::TooLarge => {
                let what = format!("sent over {} bytes, the `max_response_bytes` limit", backend.max_response_bytes);
                backend.error(Fault::BadResponse, what)
            }
            Self::NotText => backend.error(Fault::BadResponse, "sent a response that is not UTF-8 text"),
            Self::Unreadable { error, .. } if error.is_eof() => {
                backend.error(Fault::Unavailable, "sent a response that was cut short")
            }
            Self::Unreadable { text, .. } if text.trim_start().starts_with('<') => backend
                .error(Fault::BadResponse, format!("sent a web page, not an API response: {check_address}"))
                .with_detail(text),
            Self::Unreadable { text, error } => backend
                .error(Fault::BadResponse, format!("sent a response that is not in its API's format: {check_address}"))
                .with_detail(format!("{error}: {text}")),
            Self::NoReply(NoReply::NoStopReason) => {
                backend.error(Fault::Unavailable, "ended its response without a stop reason")
            }
            Self::NoReply(NoReply::UnknownFormat) => {
                backend.error(Fault::BadResponse, format!("sent no answer and no stop reason: {check_address}"))
            }
            Self::NoReply(NoReply::UnknownStop(reason)) => {
                let fault = if is_outage(&reason) { Fault::Unavailable } else { Fault::BadResponse };
                let what = format!("stopped before it finished{}", backend.quoted_code(&reason));
                backend.error(fault, what).with_detail(reason)
            }
            Self::NoReply(NoReply::AnswerInReasoning) => {
                let mut error = backend.error(Fault::BadResponse, format!("sent only reasoning in {mode} mode"));
                error.is_mode_refused = true;
                error
            }
            Self::NoReply(NoReply::Error(error)) => return ApiError::new(error, None).classify(backend, mode),
            Self::Status { api_error, headers } => {
                return api_error.classify(backend, mode).map_err(|error| apply_retry_headers(error, &headers));
            }
        })
    }
}

fn transport(backend: &Backend, error: reqwest::Error) -> ProviderError {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    let detail = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    let (fault, what) = if error.is_connect() {
        let advice = if detail.contains("certificate") {
            "check its certificate and this machine's root certificates".into()
        } else if let Hosting::SelfHosted { command, .. } = backend.service.hosting {
            format!("start it with `{command}`")
        } else {
            "check the network and that the server is running".into()
        };
        let origin = backend.send_url.origin().ascii_serialization();
        let variable = backend.service.url_variable;
        (Fault::Unavailable, format!("cannot be reached at {origin}: {advice}, or set {variable} to its address"))
    } else if error.is_timeout() {
        (Fault::Timeout, "did not answer within the HTTP client's timeout".into())
    } else {
        (Fault::Unavailable, "broke the connection before its response was complete".into())
    };
    backend.error(fault, what).with_detail(detail)
}
