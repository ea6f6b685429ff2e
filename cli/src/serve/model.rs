//! A provider as clients may see it.

use std::path::Path;
use std::sync::Arc;

use futures_lite::StreamExt;
use structured_core::Provider;
use structured_core::provider::{ChunkStream, Fault, Profile, ProviderError, ReplyFuture, Request};

use crate::terminal;

/// Replaces the messages of a provider's errors before the call sees them, so that no response can quote the operator's
/// addresses and variables, or the provider's own error body.
pub(super) struct PublicModel {
    provider: Arc<dyn Provider>,
    profile: Profile,
}

impl PublicModel {
    pub fn new(provider: Arc<dyn Provider>) -> Self {
        let mut profile = provider.profile().clone();
        // A model's name may be a path on the operator's disk. Clients see only its last segment.
        let path = Path::new(&profile.model);
        if let Some(name) = path.file_name().filter(|_| path.has_root() || profile.model.starts_with(['.', '~'])) {
            profile.model = name.to_string_lossy().into_owned();
        }
        Self { provider, profile }
    }

    pub fn name(&self) -> String {
        format!("{}:{}", self.profile.provider, self.profile.model)
    }

    fn redact(&self, mut error: ProviderError) -> ProviderError {
        terminal::note(format_args!("warning: {}", terminal::escape(&error.message)));
        let what = match error.fault {
            Fault::Unavailable => "is unavailable",
            Fault::RateLimited => "is limiting the rate of requests",
            Fault::Timeout => "did not answer in time",
            Fault::TooLong => "found the prompt too long",
            Fault::BadRequest if error.is_schema_too_complex => "cannot enforce the schema",
            Fault::BadRequest if error.is_mode_refused => "refused the mode of the request",
            Fault::BadRequest => "refused the request",
            Fault::BadResponse => "sent a response that cannot be used",
            _ => "cannot be used as the gateway has it set up",
        };
        error.message = format!("{} {what}; the gateway's log has the cause", self.name());
        error.detail = None;
        error
    }
}

impl Provider for PublicModel {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        Box::pin(async { self.provider.send(request).await.map_err(|error| self.redact(error)) })
    }

    fn stream(&self, request: Request) -> ChunkStream<'_> {
        Box::pin(self.provider.stream(request).map(|chunk| chunk.map_err(|error| self.redact(error))))
    }
}
