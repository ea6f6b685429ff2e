//! Finds the pace that a rate limit allows, and stays just under it.
//!
//! A pause alone is not enough: when it ends, every call would ask at once and be turned away again. So a limit also
//! opens a gap between requests. Each limit costs a whole pause, so once the limit is known the gap closes slowly.

use std::time::{Duration, Instant};

const MAX_FIRST_GAP: Duration = Duration::from_millis(250);
const MAX_GAP: Duration = Duration::from_secs(10);
/// What is left of the gap after a reply, while the limit is far off.
const EASING: f64 = 0.9;
/// With fewer replies than this between two limits, the pace was far too fast.
const FEW_REPLIES: u32 = 40;
/// With fewer than this, the limit may have become stricter than it was.
const VERY_FEW_REPLIES: u32 = 12;

#[derive(Default)]
pub(super) struct Pace {
    /// No request is sent before this.
    next: Option<Instant>,
    gap: Duration,
    /// When the latest request since the latest limit was sent, and the mean time between the last few.
    sent: Option<Instant>,
    spacing: Duration,
    limit: Option<Limit>,
    /// The replies since then.
    replies: u32,
    /// The most replies a second that there have been from one limit to the next, with the pause.
    best_rate: f64,
    pub replied: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Limit {
    at: Instant,
    pause: Duration,
    /// The gap that is taken to be safe, or zero if none is known.
    safe: Duration,
}

impl Pace {
    /// How long to wait before asking for a turn again, or `None` if a request may be sent now.
    pub fn take_turn(&mut self, now: Instant) -> Option<Duration> {
        if let Some(next) = self.next.filter(|next| *next > now) {
            return Some(next - now);
        }
        let interval = self.sent.map_or(self.gap, |sent| now - sent).min(MAX_GAP);
        self.spacing = if self.sent.is_some() { (self.spacing * 4 + interval) / 5 } else { interval };
        self.sent = Some(now);
        self.next = Some(now + self.gap);
        None
    }

    /// A request that was sent at `sent` met a rate limit. Everyone waits for `pause`.
    pub fn limited(&mut self, now: Instant, sent: Instant, pause: Duration) {
        self.next = self.next.max(Some(now + pause));
        // Requests that were already out say nothing about the new pace.
        if self.limit.is_some_and(|limit| limit.at >= sent) {
            return;
        }
        // One limit may be a passing one, and without a single reply the provider is busy whatever the pace.
        let safe = self.limit.filter(|_| self.replies > 0).map(|earlier| self.safe_gap(now - earlier.at));
        self.gap = safe.unwrap_or_else(|| (self.gap * 2).clamp((pause / 8).min(MAX_FIRST_GAP), MAX_GAP));
        self.limit = Some(Limit { at: now, pause, safe: safe.unwrap_or_default() });
        self.sent = None;
        self.replies = 0;
    }

    /// The gap that should meet no limit. `stretch` is the time since the limit before this one.
    fn safe_gap(&mut self, stretch: Duration) -> Duration {
        let trust = if self.replies < VERY_FEW_REPLIES { 0.7 } else { 1.0 };
        self.best_rate = (self.best_rate * trust).max(f64::from(self.replies) / stretch.as_secs_f64());
        // Slow replies can keep requests much further apart than the gap does.
        let spacing = if self.spacing < self.gap * 3 { self.gap } else { self.spacing };
        let widened = spacing.mul_f64(if self.replies < FEW_REPLIES { 1.5 } else { 1.15 });
        // Limits that come at random would otherwise slow the batch down without end.
        widened.min(Duration::try_from_secs_f64(1.0 / self.best_rate).unwrap_or(MAX_GAP)).min(MAX_GAP)
    }

    pub fn reply(&mut self, now: Instant) {
        let least = self.limit.map_or(Duration::ZERO, |Limit { at, pause, safe, .. }| {
            // Slowly at first, and ever faster while no limit comes.
            let pauses = (now - at).div_duration_f64(pause.max(Duration::from_millis(100)));
            safe.mul_f64((-0.004 * pauses - 0.001 * pauses * pauses).exp())
        });
        self.gap = self.gap.mul_f64(if self.gap > MAX_FIRST_GAP { 0.5 } else { EASING }).max(least);
        self.replies = self.replies.saturating_add(1);
        self.replied = Some(now);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    /// The replies that 8 callers get in a simulated minute. `admits` is asked about each request, at its second.
    fn replies_in_a_minute(latency_ms: u64, mut admits: impl FnMut(f64) -> bool) -> f64 {
        let start = Instant::now();
        let mut pace = Pace::default();
        let mut in_flight = VecDeque::new();
        let mut replies = 0;
        for now in (0..120_000).map(|tick| start + Duration::from_micros(500 * tick)) {
            while let Some((sent, is_admitted)) =
                in_flight.pop_front_if(|(sent, _)| now - *sent >= Duration::from_millis(latency_ms))
            {
                // A call waits up to an eighth longer than it is asked to.
                if is_admitted {
                    pace.reply(now)
                } else {
                    pace.limited(now, sent, Duration::from_millis(1125))
                }
                replies += u32::from(is_admitted);
            }
            while in_flight.len() < 8 && pace.take_turn(now).is_none() {
                in_flight.push_back((now, admits((now - start).as_secs_f64())));
            }
        }
        replies.into()
    }

    #[test]
    fn most_of_a_rate_limits_allowance_is_used() {
        for (rate, burst, latency_ms) in
            [(50.0, 5.0, 1), (50.0, 5.0, 50), (50.0, 1.0, 5), (10.0, 5.0, 20), (200.0, 20.0, 5), (20.0, 20.0, 100)]
        {
            let mut tokens = burst;
            let mut then = 0.0;
            let replies = replies_in_a_minute(latency_ms, |now| {
                tokens = f64::min(burst, tokens + (now - then) * rate);
                then = now;
                let is_admitted = tokens >= 1.0;
                tokens -= f64::from(is_admitted);
                is_admitted
            });
            let share = if burst == 5.0 { 0.75 } else { 0.65 };
            assert!(replies >= share * rate * 60.0, "{replies} at {rate} a second, with a burst of {burst}");
        }
    }

    #[test]
    fn limits_that_pass_or_come_at_random_do_not_slow_a_batch_for_good() {
        let unlimited = replies_in_a_minute(50, |_| true);
        assert!(replies_in_a_minute(50, |now| !(5.0..10.0).contains(&now)) > 0.6 * unlimited);
        let mut rng = fastrand::Rng::with_seed(1);
        let replies: f64 = (0..10).map(|_| replies_in_a_minute(50, |_| rng.f64() > 0.01)).sum();
        // A pause for each hundred replies allows 3,400 a minute at most.
        assert!(replies > 10.0 * 1400.0, "{replies}");
    }
}
