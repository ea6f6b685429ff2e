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
    pub fn take_turn(&self, profile: &Profile, now: Instant) -> Option<Duration> {
        self.with(profile, |pace| pace.take_turn(now))
    }

    /// A request that was sent at `sent` met a rate limit. Everyone waits for `pause`.
    pub fn limited(&self, profile: &Profile, now: Instant, sent: Instant, pause: Duration) {
        self.with(profile, |pace| pace.limited(now, sent, pause));
    }

    pub fn replied(&self, profile: &Profile, now: Instant) {
        self.with(profile, |pace| pace.reply(now));
    }

    /// Whether any call has had a reply since `moment`.
    pub fn has_replied_since(&self, profile: &Profile, moment: Instant) -> bool {
        self.with(profile, |pace| pace.replied > Some(moment))
    }

    fn with<R>(&self, profile: &Profile, act: impl FnOnce(&mut Pace) -> R) -> R {
        let mut paces = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        act(paces.entry((profile.provider.clone(), profile.model.clone())).or_default())
    }
}
