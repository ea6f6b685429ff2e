//! What a response says about trying again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use structured_core::provider::{Fault, ProviderError};

/// Applies what a response's headers say about retrying.
pub(super) fn apply_retry_headers(mut error: ProviderError, headers: &HeaderMap) -> ProviderError {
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
