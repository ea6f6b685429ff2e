//! The error that every provider gives for a wrong set-up.

use structured_core::provider::{Fault, ProviderError};

pub(crate) fn misconfigured(message: impl Into<String>) -> ProviderError {
    ProviderError::new(Fault::Configuration, message)
}
