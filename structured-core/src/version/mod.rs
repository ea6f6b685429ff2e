//! Versions of a contract: its fingerprint, its stamp in a schema, and values that were stored under it.

pub(crate) mod fingerprint;
pub(crate) mod stored;

use serde_json::Value;

pub use stored::{Loaded, Versioned};

use crate::Contract;

/// How an exported JSON Schema names its version. It is a `$comment`, since strict validators refuse unknown keywords.
pub(crate) fn stamp(contract: &Contract) -> String {
    format!("{STAMP}{}, fingerprint {}", contract.version(), contract.fingerprint())
}

/// The version in the stamp of `schema`, or 1.
pub(crate) fn of_schema(schema: &Value) -> u32 {
    let stamp = schema.get("$comment").and_then(Value::as_str).and_then(|comment| comment.strip_prefix(STAMP));
    stamp.and_then(|rest| rest.split(',').next()?.parse().ok()).unwrap_or(1)
}

const STAMP: &str = "contract version ";
