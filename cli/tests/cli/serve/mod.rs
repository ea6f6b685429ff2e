//! `structured serve`. The playground's own tests need a browser, and are in `.ci/playground`.

mod access;
mod calls;
mod gateway;
mod lifecycle;
mod load;
mod requests;
mod schemas;
mod streams;

use std::time::Duration;

use serde_json::{Value, json};

use crate::mock::{Mock, Reply};

const ADA: &str = r#"{"name":"Ada","age":36}"#;
const AGELESS: &str = r#"{"name":"Ada"}"#;

fn person() -> Value {
    json!({
        "title": "Person",
        "type": "object",
        "properties": { "name": { "type": "string" }, "age": { "type": "integer" } },
        "required": ["name", "age"],
        "additionalProperties": false,
    })
}

/// A request for a person, with `fields` added or replaced.
fn ask(fields: Value) -> Value {
    let mut request = json!({ "messages": [{ "role": "user", "content": "Ada is 36." }], "json_schema": person() });
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    request
}

/// A model that answers [`ADA`] after `delay`.
fn slow(delay: Duration) -> Mock {
    Mock::new(move |_| Reply { delay, ..Reply::text(ADA) })
}

/// Longer than any test lasts.
const AN_HOUR: Duration = Duration::from_secs(3600);

async fn eventually(what: &str, mut is_so: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !is_so().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait)
        .await
        .unwrap_or_else(|_| panic!("it never came true that {what}"));
}
