//! The library's typed batch, over real HTTP.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use structured_core::testing::Scripted;
use structured_core::{Batch, StructuredOutput};
use structured_providers::Builder;

use crate::mock::{MODEL, Mock, Reply};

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
    let mock = Mock::new(|_| Reply { headers: vec![("retry-after", "1")], ..Reply::error(429, "slow down") });
    let provider = Builder::new(MODEL).base_url(&mock.url).connect().unwrap();
    let calls = (0..2).map(|id| (id, u8::complete(&provider, "?").max_retries(0)));
    let mut batch = Batch::new(calls).concurrency(1);
    let started = Instant::now();
    while batch.next().await.is_some() {}
    assert!(started.elapsed() >= Duration::from_secs(1));
    assert_eq!(mock.requests().len(), 2);
}

#[tokio::test]
async fn a_steady_rate_limit_fails_no_row() {
    let next = Mutex::new(Instant::now());
    let mock = Mock::new(move |_| match next.lock().unwrap() {
        next if Instant::now() < *next => Reply::error(429, "slow down"),
        mut next => {
            *next = Instant::now() + Duration::from_millis(20);
            Reply::text(r#"{"value": 1}"#)
        }
    });
    let provider = Builder::new(MODEL).base_url(&mock.url).connect().unwrap();
    let mut batch = Batch::new((0..60).map(|id| (id, u8::complete(&provider, "?")))).concurrency(32);
    while batch.next().await.is_some() {}
    assert_eq!(batch.summary().valid, 60, "{}", batch.summary());
}
