//! Reads environment variables.

use std::env;

/// A variable's value. A blank one counts as unset, and the line end left by a CRLF file is dropped.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}
