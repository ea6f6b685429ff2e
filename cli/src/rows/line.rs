//! What the lines of the input and of the output have in common.

use crate::position::BYTE_ORDER_MARK;

/// A line without its byte order mark and the white space around it.
pub fn content(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii()
}
