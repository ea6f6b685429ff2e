//! The policy's waits, on a clock that the tests move themselves.

use futures_lite::future;

use super::backoff::MAX_WAIT;
use super::*;
use crate::issue::Defect;
use crate::provider::{Fault, Provider, ProviderError, ReplyFuture};
use crate::schema::import;

const SECOND: Duration = Duration::from_secs(1);

/// The policy never sends anything itself.
struct Idle(Profile);

impl Provider for Idle {
    fn profile(&self) -> &Profile {
        &self.0
    }

    fn send(&self, _: Request) -> ReplyFuture<'_> {
        Box::pin(future::pending())
    }
}

struct Simulation {
    policy: Policy<'static>,
    now: Instant,
}

impl Simulation {
    fn new(models: &[&str], seed: u64, configure: impl FnOnce(&mut Settings)) -> Self {
        let schema = import::schema(true.into(), true).unwrap();
        let provider = |model: &&str| Model::Shared(Arc::new(Idle(Profile::new("test", *model))));
        let mut settings = Settings::new(vec![Message::user("x")]);
        configure(&mut settings);
        let now = Instant::now();
        let providers = models.iter().map(provider).collect();
        let policy = Policy::new(
            Arc::new(Compiled::new(schema)),
            providers,
            settings,
            Scope::new(now, Span::none()),
            Rng::with_seed(seed),
        );
        Self { policy, now }
    }

    /// An attempt that takes a second, and the wait after it.
    fn attempt(&mut self, end: AttemptEnd) -> Result<Duration, Error> {
        self.policy.begin_attempt(false, self.now)?;
        self.now += SECOND;
        let wait = self.policy.end_attempt(end, Received::default(), self.now)?;
        self.now += wait;
        Ok(wait)
    }

    fn models_asked(&self) -> Vec<&str> {
        self.policy.report.attempts().iter().map(|attempt| &*attempt.model).collect()
    }
}

fn outage() -> AttemptEnd {
    AttemptEnd::Failed(ProviderError::new(Fault::Unavailable, "down"))
}

fn rate_limit(retry_after: Duration) -> AttemptEnd {
    let mut error = ProviderError::new(Fault::RateLimited, "slow down");
    error.retry_after = Some(retry_after);
    AttemptEnd::Failed(error)
}

#[test]
fn waits_double_up_to_a_limit_with_jitter_that_follows_the_seed() {
    let waits = |seed| {
        let mut call = Simulation::new(&["a"], seed, |settings| settings.max_retries = 8);
        (0..8).map(|_| call.attempt(outage()).unwrap().as_secs_f64()).collect::<Vec<_>>()
    };
    for seed in 0..50 {
        for (wait, most) in waits(seed).into_iter().zip([0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 16.0, 16.0]) {
            assert!((most / 2.0..=most).contains(&wait), "{wait} for {most}");
        }
    }
    assert_eq!(waits(1), waits(1));
    assert_ne!(waits(1), waits(2));
}

#[test]
fn a_retry_never_comes_sooner_than_the_provider_asked() {
    for seed in 0..50 {
        let wait = Simulation::new(&["a"], seed, |_| {}).attempt(rate_limit(30 * SECOND)).unwrap();
        assert!((30 * SECOND..=30 * SECOND + SECOND / 8).contains(&wait), "{wait:?}");
    }
}

#[test]
fn a_wait_that_is_too_long_or_would_pass_the_deadline_goes_to_the_next_provider() {
    for (asked, timeout) in [(MAX_WAIT + SECOND, 600 * SECOND), (9 * SECOND, 10 * SECOND)] {
        let mut call = Simulation::new(&["a", "b"], 0, |settings| settings.timeout = timeout);
        assert_eq!(call.attempt(rate_limit(asked)).unwrap(), Duration::ZERO);
        assert_eq!(call.attempt(rate_limit(asked)).unwrap_err().kind(), ErrorKind::Provider);
        assert_eq!(call.models_asked(), ["a", "b"]);
    }
}

#[test]
fn the_deadline_ends_repairs_and_keeps_the_last_issues() {
    let invalid = || AttemptEnd::Invalid(vec![Defect::syntax("invalid_json", "expected a value", None)]);
    let mut call = Simulation::new(&["a"], 0, |settings| settings.timeout = 2 * SECOND);
    call.attempt(invalid()).unwrap();
    let error = call.attempt(invalid()).unwrap_err();
    assert_eq!((error.kind(), error.issues()[0].code), (ErrorKind::Timeout, "invalid_json"));
    assert!(call.policy.report.attempts().iter().all(|attempt| attempt.elapsed == SECOND));
}

#[test]
fn a_rate_limit_holds_back_the_rest_of_a_batch_and_uses_up_no_retries_while_others_get_replies() {
    let throttle = Arc::new(Throttle::default());
    let in_batch = |model| Simulation::new(&[model], 0, |settings| settings.throttle = Some(Arc::clone(&throttle)));
    let mut call = in_batch("a");
    let mut other = in_batch("a");
    let wait = call.attempt(rate_limit(10 * SECOND)).unwrap();
    let limited_at = call.now - wait;
    assert_eq!(other.policy.take_turn(limited_at), Some(wait));
    assert_eq!(in_batch("b").policy.take_turn(limited_at), None);

    for _ in 0..6 {
        other.now = call.now;
        other.attempt(AttemptEnd::Accepted).unwrap();
        call.attempt(rate_limit(10 * SECOND)).unwrap();
    }
    assert_eq!((0..4).take_while(|_| call.attempt(rate_limit(10 * SECOND)).is_ok()).count(), 2);
}
