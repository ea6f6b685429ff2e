use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Why a provider gave no reply. It decides what the call does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// A server error, or a connection that failed or was cut. Retried.
    Unavailable,
    /// Too many requests. Retried.
    RateLimited,
    /// No answer in time. The next provider is tried; the last one is retried.
    Timeout,
    /// The account's credit or quota is used up. The next provider is tried.
    OutOfCredit,
    /// An answer that cannot be used, such as an unknown stop reason. The next provider is tried.
    BadResponse,
    /// The prompt does not fit the model. The next provider is tried.
    TooLong,
    /// The key was refused. Ends the call, with no fallback.
    Credentials,
    /// The request was refused. Ends the call, with no fallback.
    BadRequest,
    /// The provider is not set up, such as a missing key. Ends the call, with no fallback.
    Configuration,
}

/// A provider's failure to reply.
///
/// `Display` and `Debug` show the message and never the detail, which may quote a prompt or a reply.
#[derive(Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ProviderError {
    /// What went wrong.
    pub fault: Fault,
    /// The adapter's own words, safe for any log: what happened, and what to set or start.
    pub message: String,
    /// What the server or another crate said, with credentials removed.
    pub detail: Option<String>,
    /// The HTTP status, if there was one.
    pub status: Option<u16>,
    /// The provider could not compile the schema. The call then takes a mode in which the provider does not enforce it.
    pub is_schema_too_complex: bool,
    /// The request's mode does not work on this model. The call then takes the next one.
    pub is_mode_refused: bool,
    /// How long the server asked the caller to wait.
    pub retry_after: Option<Duration>,
    /// Tokens that the failed request used, if the server said.
    pub usage: Option<super::Usage>,
}

impl ProviderError {
    /// A failure with a message that is safe for any log. Set the other fields where they are known.
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self {
            fault,
            message: message.into(),
            detail: None,
            status: None,
            is_schema_too_complex: false,
            is_mode_refused: false,
            retry_after: None,
            usage: None,
        }
    }

    /// Adds what the server or another crate said.
    #[must_use]
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }
}

impl fmt::Debug for ProviderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.fault, self.message)
    }
}
