//! The gateway's memory budget. Memory is reserved before anything whose size a client controls is made.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::rejection::Rejection;

const UNIT_BYTES: usize = 1 << 10;

/// The memory for a call's replies, their issues, and its connection to the provider.
pub(super) const CALL_BYTES: usize = 224 << 10;

pub(super) struct MemoryBudget {
    free: Arc<Semaphore>,
    bytes: usize,
}

/// Reserved memory. Dropping it releases the memory.
pub(super) struct Reservation(OwnedSemaphorePermit);

impl MemoryBudget {
    pub fn new(bytes: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(bytes / UNIT_BYTES)), bytes }
    }

    /// Reserves `bytes` at once, or fails with a 429.
    pub fn reserve(&self, bytes: usize) -> Result<Reservation, Rejection> {
        self.free
            .clone()
            .try_acquire_many_owned(self.units(bytes))
            .map(Reservation)
            .map_err(|_| Rejection::overloaded())
    }

    pub async fn wait_for(&self, bytes: usize) -> Result<Reservation, Rejection> {
        self.free
            .clone()
            .acquire_many_owned(self.units(bytes))
            .await
            .map(Reservation)
            .map_err(|_| Rejection::overloaded())
    }

    /// One reservation is capped at three fifths of the budget, so that an idle gateway can always grant it.
    fn units(&self, bytes: usize) -> u32 {
        bytes.min(self.bytes / 5 * 3).div_ceil(UNIT_BYTES).try_into().unwrap_or(u32::MAX)
    }
}

impl Reservation {
    pub fn add(&mut self, other: Self) {
        self.0.merge(other.0);
    }

    /// A response that keeps this reservation until all of `json` is written, or the connection closes.
    pub fn respond(self, status: StatusCode, json: Vec<u8>) -> Response {
        struct ReservedBytes {
            json: Vec<u8>,
            _reservation: Reservation,
        }
        impl AsRef<[u8]> for ReservedBytes {
            fn as_ref(&self) -> &[u8] {
                &self.json
            }
        }
        (
            status,
            [(header::CONTENT_TYPE, "application/json")],
            Bytes::from_owner(ReservedBytes { json, _reservation: self }),
        )
            .into_response()
    }
}
