//! The back-off that the calls of a batch share.

mod pace;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pace::Pace;

use crate::provider::Profile;

/// Limits apply to a model at a provider, so the others in a chain are not held up.
#[derive(Default)]
pub(crate) struct Throttle(Mutex<BTreeMap<(String, String), Pace>>);

impl Throttle {
    /// How long to wait before asking for a turn again, or `None` if a request may be sent now.
    pub fn take_turn(&self, profile: &Profile) -> Option<Duration> {
        self.with(profile, Pace::take_turn)
    }

    /// A request that was sent at `sent` met a rate limit. Everyone waits for `pause`.
    pub fn limited(&self, profile: &Profile, sent: Instant, pause: Duration) {
        self.with(profile, |pace, now| pace.limited(now, sent, pause));
    }

    pub fn replied(&self, profile: &Profile) {
        self.with(profile, Pace::reply);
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
