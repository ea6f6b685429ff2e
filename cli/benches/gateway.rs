//! Compares an invoice call through the gateway with the same request sent straight to the mock behind it.
//!
//! `cargo bench -p structured-cli --bench gateway [-- SCHEMA REPLY]`

#![expect(dead_code, reason = "the harness belongs to the tests, which use all of it")]

#[path = "../tests/cli/serve/gateway.rs"]
mod gateway;
#[path = "../tests/cli/mock.rs"]
mod mock;
#[path = "../tests/cli/sandbox.rs"]
mod sandbox;

use std::time::{Duration, Instant};
use std::{env, fs};

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::gateway::{Ask, Gateway};
use crate::mock::Mock;

const PAIRS: usize = 3000;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let files: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let read = |path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let (schema, reply) = if let [schema, reply] = &files[..] { (read(schema), read(reply)) } else { invoice() };
    let reply = reply.to_string();
    let mock = Mock::replying(&[&reply]);
    let gateway = Gateway::start(&mock, "");

    let messages = json!([{ "role": "user", "content": "Extract the invoice." }]);
    let through = gateway.call(json!({ "messages": messages, "json_schema": schema }));
    assert_eq!(through.try_clone().unwrap().answer().await.ok()["attempts"], 1);
    let direct = gateway.client.post(format!("{}/v1/chat/completions", mock.url));
    let direct = direct.header("content-type", "application/json").body(mock.requests()[0].0.to_string());

    // In turns, so that other work on the machine slows both alike.
    let mut direct_times = Vec::new();
    let mut through_times = Vec::new();
    for _ in 0..PAIRS {
        direct_times.push(time(&direct).await);
        through_times.push(time(&through).await);
    }
    let direct = median(direct_times);
    let through = median(through_times);
    println!("medians of {PAIRS} calls, with a reply of {} bytes", reply.len());
    println!("direct {direct:.0?}, through the gateway {through:.0?}: {:.2} times", through.div_duration_f64(direct));
}

async fn time(request: &RequestBuilder) -> Duration {
    let request = request.try_clone().unwrap();
    let start = Instant::now();
    request.send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap();
    start.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// A schema, and an invoice of 30 lines that fits it.
fn invoice() -> (Value, Value) {
    let record = |properties: Value| {
        let required: Vec<_> = properties.as_object().unwrap().keys().collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    };
    let line = record(json!({
        "sku": { "type": "string", "pattern": "^[A-Z]{3}-[0-9]{4}$" },
        "description": { "type": "string", "minLength": 1, "maxLength": 200 },
        "quantity": { "type": "integer", "minimum": 1, "maximum": 10_000 },
        "unitCents": { "type": "integer", "minimum": 0 },
        "tax": { "enum": ["none", "reduced", "standard"] },
    }));
    let schema = record(json!({
        "number": { "type": "string", "maxLength": 40 },
        "issued": { "type": "string", "format": "date" },
        "lines": { "type": "array", "items": line, "minItems": 1 },
    }));
    let line = |index: u32| {
        json!({
            "sku": format!("BLT-{index:04}"),
            "description": format!("Steel bolts, zinc plated, {index} mm, box of fifty"),
            "quantity": index,
            "unitCents": 125 * index,
            "tax": "standard",
        })
    };
    (schema, json!({ "number": "2026-0417", "issued": "2026-04-17", "lines": (1..=30).map(line).collect::<Value>() }))
}
