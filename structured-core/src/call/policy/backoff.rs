use std::time::Duration;

use fastrand::Rng;

/// The longest wait between two requests. A provider that asks for more counts as down.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(120);

/// The wait before a request is sent again, after `retries` earlier tries. The provider may have `asked` for one.
pub(super) fn wait(first_wait: Duration, retries: u32, asked: Option<Duration>, rng: &mut Rng) -> Duration {
    let doubled = first_wait.saturating_mul(1 << retries.min(5)).min(MAX_WAIT);
    match asked {
        // Never sooner than asked, and not all callers at the same moment.
        Some(asked) => asked.saturating_add(doubled.min(asked).mul_f64(rng.f64() / 4.0)),
        None => doubled.mul_f64(0.5 + rng.f64() / 2.0),
    }
}
