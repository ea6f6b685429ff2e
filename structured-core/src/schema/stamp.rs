//! How an exported JSON Schema names its version. It is a `$comment`, since strict validators refuse unknown keywords.

use serde_json::Value;

use super::Schema;

const PREFIX: &str = "contract version ";

pub(crate) fn write(schema: &Schema) -> String {
    format!("{PREFIX}{}, fingerprint {}", schema.version, schema.fingerprint())
}

/// The version in the stamp of `document`, or 1.
pub(super) fn read_version(document: &Value) -> u32 {
    let stamp = document.get("$comment").and_then(Value::as_str).and_then(|comment| comment.strip_prefix(PREFIX));
    stamp.and_then(|rest| rest.split(',').next()?.parse().ok()).unwrap_or(1)
}
