//! Parses one line into its fields.

use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use structured_core::{Issue, Limits, Segment, Stage, StructuredOutput};

use super::line::content;

/// The fields of a row. Those that are not `used` may hold what strict JSON forbids, such as `NaN`, and are then read as null.
pub fn parse(text: &[u8], used: &[&str]) -> Result<Map<String, Value>, String> {
    strict_fields(text).or_else(|problem| lenient_fields(text, used).ok_or(problem))
}

fn strict_fields(text: &[u8]) -> Result<Map<String, Value>, String> {
    const FORM: &str = r#"each line must be a whole object, such as {"id": 1, "prompt": "..."}"#;

    if content(text).starts_with(b"[") {
        return Err(format!("found an array, but {FORM}; `jq -c '.[]'` converts one"));
    }
    let mut reader = Value::reader();
    match reader.push(text.strip_suffix(b"\n").unwrap_or(text)).and_then(|()| reader.finish()) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(_) => Err(FORM.into()),
        Err(error) => Err(match error.issues().first() {
            // The reader sees only this line, so its line number is always 1.
            Some(issue) if issue.stage == Stage::Syntax => {
                format!("{}; {FORM}", issue.message.replace("line 1, column", "column"))
            }
            Some(issue) => issue.to_string(),
            None => error.to_string(),
        }),
    }
}

fn lenient_fields(text: &[u8], used: &[&str]) -> Option<Map<String, Value>> {
    let is_used = |key: &str| used.iter().any(|name| key.trim().eq_ignore_ascii_case(name));
    let text =
        without_non_finite(str::from_utf8(content(text)).ok().filter(|_| text.len() <= Limits::default().max_bytes)?);
    let repeats = |issue: &Issue| matches!(issue.path.segments(), [Segment::Key(key)] if is_used(key));
    if Value::from_json(&text).is_err_and(|error| error.issues().iter().any(repeats)) {
        return None;
    }
    let fields: IndexMap<String, &RawValue> = serde_json::from_str(&text).ok()?;
    let read = |(key, json): (String, &RawValue)| {
        let value = if is_used(&key) { Value::from_json(json.get()).ok()? } else { Value::Null };
        Some((key, value))
    };
    fields.into_iter().map(read).collect()
}

/// Replaces `NaN` and `Infinity` with null. Python writes them, although they are not JSON.
fn without_non_finite(text: &str) -> String {
    let mut plain = String::new();
    let mut in_string = false;
    for piece in text.split_inclusive('"') {
        if in_string {
            plain.push_str(piece);
            let backslashes = piece.bytes().rev().skip(1).take_while(|byte| *byte == b'\\').count();
            in_string = backslashes % 2 == 1;
        } else {
            plain.push_str(&piece.replace("-Infinity", "null").replace("Infinity", "null").replace("NaN", "null"));
            in_string = true;
        }
    }
    plain
}

/// Takes a field in any letter case, so that `ID` is not passed over as one of the user's own.
pub fn take_nullable(fields: &mut Map<String, Value>, name: &str) -> Option<Value> {
    fields.shift_remove(name).or_else(|| {
        let key = fields.keys().find(|key| key.trim().eq_ignore_ascii_case(name))?.clone();
        fields.shift_remove(&key)
    })
}

/// The same, where null counts as absent.
pub fn take(fields: &mut Map<String, Value>, name: &str) -> Option<Value> {
    take_nullable(fields, name).filter(|value| !value.is_null())
}
