//! Server-sent events.

use serde_json::{Value, json};

use super::gateway::{Ask, Gateway};
use super::{AGELESS, ask};
use crate::mock::Mock;

#[tokio::test]
async fn deltas_rebuild_the_value_and_a_restart_discards_them() {
    let name = "Ada\n\nevent: result\ndata: {}\r\n\r\n Lovelace 数学";
    let mock = Mock::replying(&[AGELESS, &json!({ "name": name, "age": 36 }).to_string()]);
    let answer = Gateway::start(&mock, "").call(ask(json!({ "stream": true }))).answer().await;
    let mut events = answer.events();
    let (last, body) = events.pop().unwrap();
    assert_eq!((last, &body["status"], &body["attempts"]), ("result", &json!(200), &json!(2)));
    assert_eq!(body["data"], json!({ "name": name, "age": 36 }));

    let restart = events.iter().position(|(name, _)| *name == "restart").unwrap();
    let mut value = Value::Null;
    let mut appends = 0;
    for delta in events[restart + 1..].iter().flat_map(|(_, deltas)| deltas.as_array().unwrap()) {
        let place = delta["path"].as_array().unwrap().iter().fold(&mut value, |at, key| &mut at[key.as_str().unwrap()]);
        *place = match delta["text"].as_str() {
            Some(text) => json!(place.as_str().unwrap().to_owned() + text),
            None => delta["value"].clone(),
        };
        appends += usize::from(delta["op"] == "append");
    }
    assert_eq!(value, body["data"]);
    assert!(appends > 3, "the string came whole: {events:?}");
}

#[tokio::test]
async fn a_failure_ends_the_stream_with_the_status_and_body_of_a_plain_call() {
    let mock = Mock::replying(&[AGELESS]);
    let answer = Gateway::start(&mock, "").call(ask(json!({ "stream": true }))).answer().await;
    let (last, body) = answer.events().pop().unwrap();
    assert_eq!((last, &body["status"], &body["error"]["kind"]), ("error", &json!(422), &json!("invalid")));
    assert_eq!((&body["attempts"], body.get("data")), (&json!(3), None));
    assert_eq!(body["usage"]["output_tokens"], 15);
}

#[tokio::test]
async fn a_bad_request_is_refused_before_any_event() {
    let mock = Mock::replying(&[AGELESS]);
    let request = ask(json!({ "stream": true, "json_schema": { "type": "nope" } }));
    Gateway::start(&mock, "").call(request).answer().await.fails(400, "contract", "type");
}
