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
struct Example {
    /// It is allowed, so that labelled rows can be sent as they are.
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
    prompt: String,
    expected: Value,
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
    let examples: Vec<&RawValue> = serde_json::from_str(list.get()).map_err(|_| "`examples` must be a list")?;
    let mut labels = Labels::new(contract);
    for (index, example) in examples.into_iter().enumerate().take_while(|_| !cancelled.load(Ordering::Relaxed)) {
        add(&mut labels, index, example).map_err(|problem| format!("`examples[{index}]`: {problem}"))?;
    }
    Ok(Examples::new(&labels))
}

fn add(labels: &mut Labels, index: usize, example: &RawValue) -> Result<(), String> {
    let example = Value::from_json(example.get()).map_err(|error| error.explain())?;
    let Example { prompt, expected, .. } = serde_json::from_value(example).map_err(|error| error.to_string())?;
    labels.add(index, prompt, expected).map_err(|error| error.explain())
}
