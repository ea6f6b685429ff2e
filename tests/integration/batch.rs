//! A batch of calls: its concurrency, its summary, and the back-off that its calls share.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use structured_core::provider::{Fault, Profile, ProviderError, Reply, ReplyFuture, Request, Stop};
use structured_core::testing::Scripted;
use structured_core::{Batch, Provider, StructuredOutput};

fn rate_limited() -> ProviderError {
    ProviderError::new(Fault::RateLimited, "slow down")
}

/// Accepts one request every 20 ms, and refuses the others without saying how long to wait.
struct Throttled {
    profile: Profile,
    next_accepted: Mutex<Instant>,
}

impl Throttled {
    fn answer(&self) -> Result<Reply, ProviderError> {
        let mut next_accepted = self.next_accepted.lock().unwrap();
        if Instant::now() < *next_accepted {
            return Err(rate_limited());
        }
        *next_accepted = Instant::now() + Duration::from_millis(20);
        Ok(Reply::new(Stop::Complete, "1"))
    }
}

impl Provider for Throttled {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn send(&self, _: Request) -> ReplyFuture<'_> {
        Box::pin(async {
            let answer = self.answer();
            // As on a network, other requests go out before this answer is seen.
            tokio::time::sleep(Duration::from_millis(1)).await;
            answer
        })
    }
}

#[tokio::test]
async fn inputs_are_taken_only_as_there_is_room() {
    let provider = Scripted::new(["1"; 20]).delay(Duration::from_millis(1));
    let taken = AtomicUsize::new(0);
    let calls = (0..20).map(|_| (taken.fetch_add(1, Ordering::SeqCst), u8::complete(&provider, "?")));
    let mut batch = Batch::new(calls).concurrency(3);
    let mut ids = Vec::new();
    while let Some((id, _)) = batch.next().await {
        assert_eq!(taken.load(Ordering::SeqCst), (ids.len() + 3).min(20));
        ids.push(id);
    }
    ids.sort();
    assert_eq!(ids, Vec::from_iter(0..20));
}

#[tokio::test]
async fn the_summary_tells_endings_and_general_paths() {
    let provider = Scripted::new(["[1]", "[1, true, true]", "[]", "[true]", "nothing"]);
    let calls = (0..3).map(|id| (id, Vec::<u8>::complete(&provider, "?").max_attempts(2)));
    let mut batch = Batch::new(calls).concurrency(1);
    while batch.next().await.is_some() {}
    let summary = batch.summary();
    assert_eq!((summary.valid, summary.repaired, summary.failed["syntax"], summary.paths["[*]"]), (1, 1, 1, 2));
}

#[tokio::test]
async fn one_429_holds_back_the_other_calls() {
    let mut error = rate_limited();
    error.retry_after = Some(Duration::from_secs(1));
    let provider = Scripted::new([error.clone(), error]);
    let calls = (0..2).map(|id| (id, u8::complete(&provider, "?").max_retries(0)));
    let mut batch = Batch::new(calls).concurrency(1);
    let started = Instant::now();
    while batch.next().await.is_some() {}
    assert!(started.elapsed() >= Duration::from_secs(1));
    assert_eq!(provider.requests().len(), 2);
}

#[tokio::test]
async fn a_steady_rate_limit_fails_no_row() {
    let provider =
        Throttled { profile: Profile::new("throttled", "throttled"), next_accepted: Mutex::new(Instant::now()) };
    // On their own, the calls would use up their retries within 140 ms.
    let call = || u8::complete(&provider, "?").backoff(Duration::from_millis(20));
    let mut batch = Batch::new((0..60).map(|id| (id, call()))).concurrency(32);
    while batch.next().await.is_some() {}
    assert_eq!(batch.summary().valid, 60, "{}", batch.summary());
}
