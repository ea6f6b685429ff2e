//! Takes in a request's JSON body, within the ceilings on concurrency, size and time.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::gateway::Gateway;
use super::memory::Reservation;
use super::rejection::Rejection;

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(30);
const LINGER_TIME: Duration = Duration::from_millis(500);

/// How many copies of a body's text can be in memory at once, as when a prompt is being sent to a provider.
const BODY_COPIES: usize = 6;

/// A request's body, and its slot among the requests in flight.
pub(super) struct Admitted<T>(pub T, pub Slot);

/// A request's share of the concurrency and memory limits. Dropping it releases both.
pub(super) struct Slot {
    _permit: OwnedSemaphorePermit,
    pub reservation: Reservation,
}

impl<T: DeserializeOwned> FromRequest<Arc<Gateway>> for Admitted<T> {
    type Rejection = Rejection;

    async fn from_request(request: Request, gateway: &Arc<Gateway>) -> Result<Self, Rejection> {
        let acquire = |()| gateway.slots.clone().try_acquire_owned().map_err(|_| Rejection::overloaded());
        let permit = require_json(&request).and_then(acquire);
        let mut body = request.into_body();
        let received = async {
            let mut slot = Slot { _permit: permit?, reservation: gateway.memory.reserve(0)? };
            let timed_out = |_| Rejection::bad_request(format!("the body did not arrive within {UPLOAD_TIMEOUT:?}"));
            let bytes = timeout(UPLOAD_TIMEOUT, receive(&mut body, gateway, &mut slot.reservation))
                .await
                .map_err(timed_out)??;
            Ok((slot, bytes))
        };
        match received.await {
            Ok((slot, bytes)) => Ok(Self(parse(&bytes)?, slot)),
            Err(rejection) => Err(drain_and_reject(body, rejection).await),
        }
    }
}

/// Reads and discards the rest of a body for a short time, then returns `rejection`. Many clients read the response
/// only after sending the whole body, and would otherwise see a broken connection in place of the reason.
pub(super) async fn drain_and_reject(mut body: Body, rejection: Rejection) -> Rejection {
    let _ = timeout(LINGER_TIME, async { while let Some(Ok(_)) = body.frame().await {} }).await;
    rejection
}

/// Guards against cross-site requests: a browser sends this content type to another site only after a CORS preflight.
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

/// Memory is reserved as the body arrives, so that a client cannot reserve any by only announcing a size.
async fn receive(body: &mut Body, gateway: &Gateway, reservation: &mut Reservation) -> Result<Vec<u8>, Rejection> {
    let max_bytes = gateway.ceilings.max_body_bytes as usize;
    let mut bytes = Vec::new();
    let mut reserved = 0;
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Rejection::bad_request("the body was cut short"))?;
        let Some(piece) = frame.data_ref() else { continue };
        if bytes.len() + piece.len() > max_bytes {
            return Err(Rejection::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "too_large",
                format!("the body is over {max_bytes} bytes"),
            ));
        }
        bytes.extend_from_slice(piece);
        if bytes.len() > reserved {
            let more = (bytes.len() - reserved).next_multiple_of(4096);
            reservation.add(gateway.memory.reserve(BODY_COPIES * more)?);
            reserved += more;
        }
    }
    Ok(bytes)
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Rejection> {
    let Ok(text) = str::from_utf8(bytes) else { return Err(Rejection::bad_request("the body is not UTF-8 text")) };
    match Json::from_bytes(text.trim_start_matches('\u{feff}').as_bytes()) {
        Ok(Json(body)) => Ok(body),
        Err(rejection) => Err(Rejection::bad_request(rejection.body_text())),
    }
}
