//! The errors that several parts of the embedded model give.

use std::io;
use std::path::Path;

use structured_core::provider::{Fault, ProviderError};

use crate::error::misconfigured;

pub(super) type Result<T> = std::result::Result<T, ProviderError>;

pub(super) fn bad_request(message: impl Into<String>) -> ProviderError {
    ProviderError::new(Fault::BadRequest, message)
}

pub(super) fn file_error(verb: &str, path: &Path) -> impl Fn(io::Error) -> ProviderError {
    move |error| misconfigured(format!("cannot {verb} {}: {error}", path.display()))
}

pub(super) fn stopped() -> ProviderError {
    ProviderError::new(Fault::BadResponse, "the embedded model stopped without a reply")
}
