use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// How a provider tells the call that a reply is on its way, while it has no text to show.
///
/// While another provider is left, a call gives up on one that stays silent for half of the time that remains.
#[derive(Clone, Debug, Default)]
pub struct Heartbeat(Option<Arc<Mutex<State>>>);

#[derive(Debug)]
struct State {
    last: Instant,
    has_expired: bool,
}

impl Heartbeat {
    /// One that the call listens to, starting now.
    pub(crate) fn monitored(now: Instant) -> Self {
        Self(Some(Arc::new(Mutex::new(State { last: now, has_expired: false }))))
    }

    /// Says that the model is at work: it has sent some reasoning, or another part of a whole reply.
    pub fn beat(&self) {
        if let Some(mut state) = self.state() {
            state.last = Instant::now();
        }
    }

    /// Whether the call has given up on the request because of its silence.
    pub fn has_expired(&self) -> bool {
        self.state().is_some_and(|state| state.has_expired)
    }

    pub(crate) fn last(&self) -> Option<Instant> {
        self.state().map(|state| state.last)
    }

    pub(crate) fn expire(&self) {
        if let Some(mut state) = self.state() {
            state.has_expired = true;
        }
    }

    fn state(&self) -> Option<MutexGuard<'_, State>> {
        Some(self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// It is no part of what a request asks.
impl PartialEq for Heartbeat {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
