//! The examples that a request brings.

use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use structured_core::{Contract, Examples, Labels, StructuredOutput};

use super::job_pool::{Cancelled, JobPool};
use super::rejection::Rejection;

/// The most memory that checking and indexing takes for each byte of the examples.
pub(super) const BYTES_PER_BYTE: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `prompt` and `expected`")]
struct Example<'a> {
    /// It is allowed, so that labelled rows can be sent as they are.
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
    prompt: String,
    #[serde(borrow)]
    expected: &'a RawValue,
}

/// Checks and indexes `list` on a thread that serves no connection, since the client decides what that costs.
pub(super) async fn prepare(
    list: Box<RawValue>,
    shots: Option<usize>,
    contract: Contract,
    pool: &JobPool,
) -> Result<Examples, Rejection> {
    let bytes = (80 << 20) + BYTES_PER_BYTE * list.get().len();
    let examples = pool.run(bytes, move |cancelled| read(&list, &contract, &cancelled)).await?;
    let examples = examples.map_err(Rejection::bad_request)?;
    Ok(match shots {
        Some(shots) => examples.shots(shots),
        None => examples,
    })
}

fn read(list: &RawValue, contract: &Contract, cancelled: &Cancelled) -> Result<Examples, String> {
    let examples: Vec<Example<'_>> =
        serde_json::from_str(list.get()).map_err(|error| format!("`examples`: {error}"))?;
    let mut labels = Labels::new(contract);
    for (index, example) in examples.into_iter().enumerate().take_while(|_| !cancelled.load(Ordering::Relaxed)) {
        let added =
            Value::from_json(example.expected.get()).and_then(|expected| labels.add(index, example.prompt, expected));
        added.map_err(|error| format!("`examples[{index}]`: {}", error.explain()))?;
    }
    Ok(Examples::new(&labels))
}
