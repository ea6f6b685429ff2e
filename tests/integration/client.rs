//! A client's calls borrow nothing, and start from its defaults.

use std::sync::Arc;

use futures_lite::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use structured_core::provider::{Fault, ProviderError};
use structured_core::testing::Scripted;
use structured_core::{Batch, Client, ErrorKind, Message, StructuredOutput, grounded};

#[derive(Debug, Serialize, Deserialize, StructuredOutput)]
#[structured(context = str)]
struct Quote {
    #[structured(rule = grounded)]
    words: String,
}

#[test]
fn a_call_starts_from_the_clients_options_and_can_change_them() {
    let provider = Arc::new(Scripted::new(["x", "x", "1"]));
    let client = Client::new([Arc::clone(&provider)]).max_attempts(1).temperature(0.5).system("First.");
    assert_eq!(u8::complete(&client, "A").blocking().unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(u8::complete(client, "B").system("Second.").max_attempts(2).blocking().unwrap(), 1);
    let request = &provider.requests()[1];
    assert_eq!(
        request.original_messages(),
        [Message::system("First."), Message::system("Second."), Message::user("B")]
    );
    assert_eq!(request.temperature, Some(0.5));
}

#[tokio::test]
async fn a_call_with_an_owned_context_can_be_spawned_and_fails_over() {
    let down = Scripted::new([ProviderError::new(Fault::OutOfCredit, "no credit")]);
    let client = Client::new([down, Scripted::new([r#"{"words": "rum"}"#, r#"{"words": "tea"}"#])]);
    let call = Quote::complete_with_owned(&client, "Quote it.", String::from("tea and milk"));
    drop(client);
    assert_eq!(tokio::spawn(call.into_future()).await.unwrap().unwrap().words, "tea");
}

async fn events(replies: [&str; 2], fallback: Option<u8>) -> Vec<(&'static str, Value)> {
    let call = Vec::<u8>::complete(Client::new([Scripted::new(replies).chunk_bytes(3)]), "Count.").max_attempts(2);
    let events = match fallback {
        Some(fallback) => call.fallback(vec![fallback]).stream().events(),
        None => call.stream().events(),
    };
    tokio::spawn(events.map(|event| (event.name(), json!(event))).collect()).await.unwrap()
}

#[tokio::test]
async fn events_are_owned_and_serialise_as_the_gateways() {
    let set = |path: Value, value: Value| ("delta", json!([{ "op": "set", "path": path, "value": value }]));
    let expected = [
        set(json!([]), json!([1])),
        ("restart", json!({})),
        set(json!([]), json!([2])),
        set(json!([1]), json!(3)),
        ("result", json!({ "data": [2, 3], "degraded": false })),
    ];
    assert_eq!(events(["[1,-1]", "[2,3]"], None).await, expected);

    let issue = json!({ "stage": "schema", "code": "out_of_range", "path": [0], "message": "expected 0 to 255" });
    let error = json!({ "kind": "invalid", "issues": [issue] });
    assert_eq!(events(["[-1]"; 2], None).await.pop().unwrap(), ("error", json!({ "error": error })));
    let degraded = json!({ "data": [9], "degraded": true, "error": error });
    assert_eq!(events(["[-1]"; 2], Some(9)).await.pop().unwrap(), ("result", degraded));
}

#[tokio::test]
async fn a_batch_is_a_stream() {
    let client = Client::new([Scripted::new(["1", "2", "3"])]);
    let batch = Batch::new((0..3).map(move |id| (id, u8::complete(&client, "Count.")))).concurrency(2);
    let total = batch.map(|(_, result)| result.unwrap()).fold(0, |sum, count| sum + count);
    assert_eq!(tokio::spawn(total).await.unwrap(), 6);
}
