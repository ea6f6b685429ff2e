//! The response to a request that is refused before any model is called.

use std::fmt;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// A message may quote the request.
const MAX_MESSAGE_CHARS: usize = 2000;

/// It is sent as `{"error": {"kind", "message"}}`.
pub(super) struct Rejection {
    status: StatusCode,
    kind: Kind,
    message: String,
}

/// Attached to the response as an extension, so that the metrics can count it.
#[derive(Clone, Copy)]
pub(super) struct Kind(pub &'static str);

impl Rejection {
    pub fn new(status: StatusCode, kind: &'static str, message: impl fmt::Display) -> Self {
        Self { status, kind: Kind(kind), message: format!("{:.MAX_MESSAGE_CHARS$}", message.to_string()) }
    }

    pub fn bad_request(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub fn bad_schema(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "contract", message)
    }

    pub fn overloaded() -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "overloaded", "too many requests are in flight: try again soon")
    }

    pub fn forbidden(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let body = Json(json!({ "error": { "kind": self.kind.0, "message": self.message } }));
        let mut response = (self.status, body).into_response();
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, HeaderValue::from_static("1"))),
            _ => None,
        };
        response.headers_mut().extend(advice);
        response.extensions_mut().insert(self.kind);
        response
    }
}
