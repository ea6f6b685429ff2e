//! What every request of a call counts towards, even when the call reads a text in parts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use tracing::Span;

#[derive(Clone)]
pub(crate) struct Scope {
    /// The deadline runs from here.
    pub started: Instant,
    pub span: Span,
    tokens: Arc<AtomicU64>,
}

impl Scope {
    pub fn new(started: Instant, span: Span) -> Self {
        Self { started, span, tokens: Arc::default() }
    }

    pub fn tokens(&self) -> u64 {
        self.tokens.load(Ordering::Relaxed)
    }

    pub fn spend(&self, tokens: u64) {
        // One task drives all the parts, so nothing comes between the two steps.
        self.tokens.store(self.tokens().saturating_add(tokens), Ordering::Relaxed);
    }
}
