//! The back-off that the calls of a batch share.
//!
//! A pause alone is not enough: when it ends, every call would ask at once and be turned away again. So a rate
//! limit also opens a gap between requests, which doubles with each new limit and shrinks with each reply.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::provider::Profile;

const MAX_FIRST_GAP: Duration = Duration::from_millis(250);
const MAX_GAP: Duration = Duration::from_secs(10);
/// What is left of the gap after a reply.
const EASING: f64 = 0.9;

/// Limits apply to a model at a provider, so the others in a chain are not held up.
#[derive(Default)]
pub(crate) struct Throttle(Mutex<BTreeMap<(String, String), Pace>>);

#[derive(Default)]
struct Pace {
    /// No request is sent before this.
    next: Option<Instant>,
    gap: Duration,
    widened: Option<Instant>,
    replied: Option<Instant>,
}

impl Throttle {
    /// How long to wait before asking for a turn again, or `None` if a request may be sent now.
    pub fn take_turn(&self, profile: &Profile) -> Option<Duration> {
        self.with(profile, |pace, now| {
            let wait = pace.next.filter(|next| *next > now).map(|next| next - now);
            if wait.is_none() {
                pace.next = Some(now + pace.gap);
            }
            wait
        })
    }

    /// A request that was sent at `sent` met a rate limit. Everyone waits for `pause`.
    pub fn limited(&self, profile: &Profile, sent: Instant, pause: Duration) {
        self.with(profile, |pace, now| {
            pace.next = pace.next.max(Some(now + pause));
            // Requests that were already out say nothing about the new pace.
            if pace.widened < Some(sent) {
                pace.gap = (pace.gap * 2).clamp((pause / 8).min(MAX_FIRST_GAP), MAX_GAP);
                pace.widened = Some(now);
            }
        });
    }

    pub fn replied(&self, profile: &Profile) {
        self.with(profile, |pace, now| (pace.gap, pace.replied) = (pace.gap.mul_f64(EASING), Some(now)));
    }

    /// Whether any call has had a reply since `moment`.
    pub fn has_replied_since(&self, profile: &Profile, moment: Instant) -> bool {
        self.with(profile, |pace, _| pace.replied > Some(moment))
    }

    fn with<R>(&self, profile: &Profile, act: impl FnOnce(&mut Pace, Instant) -> R) -> R {
        let mut paces = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        act(paces.entry((profile.provider.clone(), profile.model.clone())).or_default(), Instant::now())
    }
}
