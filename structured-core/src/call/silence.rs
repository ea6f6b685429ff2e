//! Notices a provider that says nothing, in time for the next one to answer.

use std::time::{Duration, Instant};

use futures_timer::Delay;

use crate::provider::Heartbeat;

pub(super) struct Silence {
    heartbeat: Heartbeat,
    deadline: Instant,
    timer: Option<Delay>,
}

impl Silence {
    pub fn new(heartbeat: Heartbeat, deadline: Instant) -> Self {
        Self { heartbeat, deadline, timer: None }
    }

    pub fn end(&self) {
        self.heartbeat.beat();
    }

    /// Ends once a silence has lasted half of the time that remained when it began, and gives its length. Never, if
    /// the heartbeat is not monitored.
    pub async fn expired(&mut self) -> Duration {
        loop {
            let Some(began) = self.heartbeat.last() else { return std::future::pending().await };
            let allowed = self.deadline.saturating_duration_since(began) / 2;
            let left = allowed.saturating_sub(began.elapsed());
            if left.is_zero() {
                self.heartbeat.expire();
                return allowed;
            }
            // A beat only puts the end off, so the timer is not set again until it has run out.
            self.timer.get_or_insert_with(|| Delay::new(left)).await;
            self.timer = None;
        }
    }
}
