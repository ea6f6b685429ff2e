//! Where in a file an issue is.

use std::path::Path;

use serde::Serialize;
use structured_core::{Error, Issue};

use crate::terminal;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Both count from 1, and a column counts characters.
#[derive(Clone, Copy, Serialize)]
struct Position {
    line: usize,
    column: usize,
}

#[derive(Serialize)]
pub struct LocatedIssue<'a> {
    #[serde(flatten)]
    issue: &'a Issue,
    #[serde(flatten)]
    position: Option<Position>,
}

impl LocatedIssue<'_> {
    /// The form that editors link to: `file:line:column: path: message [code]`.
    pub fn in_file(&self, file: &Path) -> String {
        let suffix = self.position.map(|Position { line, column }| format!(":{line}:{column}")).unwrap_or_default();
        let file = terminal::path(file);
        let issue = self.issue.to_string();
        format!("{file}{suffix}: {} [{}]", terminal::escape(&issue), self.issue.code)
    }
}

/// The issues of `error` with their positions, in the order of `text`. The text is scanned once.
pub fn locate<'a>(text: &[u8], error: &'a Error) -> Vec<LocatedIssue<'a>> {
    let mut issues = Vec::from_iter(error.issues().iter().zip(error.offsets()));
    issues.sort_by_key(|(_, offset)| **offset);
    let mut position = Position { line: 1, column: 1 };
    let mut reached = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let mut advance = |offset: usize| {
        for &byte in text.get(reached..offset).unwrap_or_default() {
            match byte {
                b'\n' => position = Position { line: position.line + 1, column: 1 },
                // UTF-8 continuation bytes.
                0x80..0xc0 => {}
                _ => position.column += 1,
            }
        }
        reached = reached.max(offset);
        position
    };
    issues.into_iter().map(|(issue, offset)| LocatedIssue { issue, position: offset.map(&mut advance) }).collect()
}
