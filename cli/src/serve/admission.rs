//! Takes in a request's JSON body, within the ceilings on concurrency, size and time.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::Gateway;
use super::rejection::Rejection;

const UPLOAD_TIME: Duration = Duration::from_secs(30);
const LINGER_TIME: Duration = Duration::from_millis(500);

/// A request's body, and its slot among the requests in flight. The slot is free again once it is dropped.
pub(super) struct Admitted<T>(pub T, pub OwnedSemaphorePermit);

impl<T: DeserializeOwned> FromRequest<Arc<Gateway>> for Admitted<T> {
    type Rejection = Rejection;

    async fn from_request(request: Request, gateway: &Arc<Gateway>) -> Result<Self, Rejection> {
        // The slot comes first, so that the ceiling also bounds the memory that bodies take.
        let take_slot = |()| gateway.slots.clone().try_acquire_owned().map_err(|_| Rejection::overloaded());
        let slot = require_json(&request).and_then(take_slot);
        let mut body = request.into_body();
        let received = async { Ok((slot?, receive(&mut body, gateway.ceilings.max_body_bytes).await?)) };
        match received.await {
            Ok((slot, bytes)) => Ok(Self(parse(&bytes)?, slot)),
            Err(rejection) => Err(turn_away(body, rejection).await),
        }
    }
}

/// Discards what is left of a body, for a moment. Many clients look for a response only once they have sent it all,
/// and would see a broken connection in place of the reason.
pub(super) async fn turn_away(mut body: Body, rejection: Rejection) -> Rejection {
    let _ = timeout(LINGER_TIME, async { while let Some(Ok(_)) = body.frame().await {} }).await;
    rejection
}

/// A browser sends this type to another site only if that site agrees first.
fn require_json(request: &Request) -> Result<(), Rejection> {
    let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    match content_type.and_then(|value| value.split(';').next()) {
        Some(media_type) if media_type.trim().eq_ignore_ascii_case("application/json") => Ok(()),
        _ => Err(Rejection::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "unsupported_media_type",
            "send the body with `Content-Type: application/json`",
        )),
    }
}

async fn receive(body: &mut Body, max_bytes: u32) -> Result<Bytes, Rejection> {
    match timeout(UPLOAD_TIME, Limited::new(body, max_bytes as usize).collect()).await {
        Ok(Ok(received)) => Ok(received.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            format!("the body is over {max_bytes} bytes"),
        )),
        Ok(Err(_)) => Err(Rejection::bad_request("the body was cut short")),
        Err(_) => Err(Rejection::bad_request(format!("the body did not arrive within {UPLOAD_TIME:?}"))),
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Rejection> {
    let Ok(text) = str::from_utf8(bytes) else { return Err(Rejection::bad_request("the body is not UTF-8 text")) };
    match Json::from_bytes(text.trim_start_matches('\u{feff}').as_bytes()) {
        Ok(Json(body)) => Ok(body),
        Err(rejection) => Err(Rejection::bad_request(rejection.body_text())),
    }
}
