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
fn peak_bytes(gateway: &Gateway) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")).unwrap();
    println!("peak memory: {peak} kB");
    peak.parse::<u64>().unwrap() * 1024
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn large_prompts_are_turned_away_once_their_memory_is_taken() {
    let mock = slow(AN_HOUR);
    let gateway = Gateway::start(&mock, "");
    let body = ask(json!({ "messages": [{ "role": "user", "content": "a".repeat(1_000_000) }] })).to_string();
    let mut calls: JoinSet<_> = (0..150).map(|_| gateway.call(&body).answer()).collect();
    calls.join_next().await.unwrap().unwrap().fails(429, "overloaded", "");
    eventually("many reach the model", async || mock.requests().len() >= 30).await;
    assert!(peak_bytes(&gateway) < 600 << 20);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_cache_is_bounded_by_what_its_contracts_hold() {
    let gateway = Gateway::start(&slow(AN_HOUR), "");
    for index in 0..40 {
        let schema = json!({ "allOf": ([200, 201, 202].map(|most| json!({ "pattern": format!(r"^\p{{L}}{{{index},{most}}}$") }))) });
        gateway.post("/v1/validate", json!({ "json_schema": schema, "data": 1 })).answer().await.ok();
    }
    assert!(peak_bytes(&gateway) < 200 << 20);
}

#[tokio::test]
#[ignore = "waits for the 30 seconds that a client has to read"]
async fn a_client_that_does_not_read_is_hung_up_on() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let gateway = Gateway::start(&slow(AN_HOUR), "");
    let body = json!({ "json_schema": { "type": "string", "description": "a".repeat(1_000_000) } }).to_string();
    let head = format!(
        "POST /v1/inspect HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut client = socket.connect(gateway.url["http://".len()..].parse().unwrap()).await.unwrap();
    client.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
    tokio::time::sleep(std::time::Duration::from_secs(40)).await;
    let mut response = Vec::new();
    let _ = client.read_to_end(&mut response).await;
    assert!(response.starts_with(b"HTTP/1.1 200") && !response.ends_with(b"}}"));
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
    assert!(peak_bytes(&gateway) < 200_000_000);
}
