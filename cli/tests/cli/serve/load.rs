//! Many calls at once.

use serde_json::json;
use tokio::task::JoinSet;

use super::gateway::{Ask, Gateway};
use super::{AN_HOUR, ask, eventually, slow};

#[tokio::test]
async fn overload_is_a_429_that_leaves_the_health_check_alone() {
    let mock = slow(AN_HOUR);
    let gateway = Gateway::start(&mock, "--max-concurrent 2");
    let calls = [false, true].map(|stream| gateway.call(ask(json!({ "stream": stream }))).answer());
    let _calls = JoinSet::from_iter(calls);
    eventually("both reach the model", async || mock.requests().len() == 2).await;

    let answer = gateway.call(ask(json!({}))).answer().await;
    answer.fails(429, "overloaded", "in flight");
    assert_eq!((answer.headers["retry-after"].to_str().unwrap(), mock.requests().len()), ("1", 2));
    gateway.get("/health").answer().await.ok();
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_thousand_slow_calls_fit_in_200_mb() {
    assert!(rlimit::increase_nofile_limit(u64::MAX).unwrap() > 3000, "the test needs more file descriptors");
    let mock = slow(std::time::Duration::from_secs(15));
    let gateway = Gateway::start(&mock, "");
    let request = |index: usize| gateway.call(ask(json!({ "stream": index.is_multiple_of(2) }))).answer();
    let calls: JoinSet<_> = (0..1000).map(request).collect();
    eventually("all are in flight at once", async || gateway.counts("structured_calls_in_flight 1000").await).await;

    assert!(calls.join_all().await.iter().all(|answer| answer.text.contains(r#""data":{"name":"Ada","age":36}"#)));
    let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")).unwrap();
    println!("peak memory: {peak} kB");
    assert!(peak.parse::<u64>().unwrap() * 1024 < 200_000_000, "{peak} kB");
}
