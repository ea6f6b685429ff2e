//! What a report says about one field of an answer.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::path::Path;

/// Where a value stands in the user's text, and how sure the model was of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The value's place in the answer.
    pub path: Path,
    /// Present for a grounded value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Span>,
    /// Its probability from 0 to 1, if the call asked for [`confidence`](crate::Call::confidence).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
}

/// A piece of a user's message. It counts characters (Unicode scalar values), not bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Span {
    /// How many characters come before it.
    pub start: usize,
    /// How many come before its end.
    pub end: usize,
    /// Its message's index among those that the call was made with. `None` stands for the user's last one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<usize>,
}

impl Span {
    /// Its bytes in `text`, which is its message. They are always fit to slice that text with.
    pub fn bytes(&self, text: &str) -> Range<usize> {
        let offset = |text: &str, count| text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset);
        let start = offset(text, self.start);
        start..start + offset(&text[start..], self.end.saturating_sub(self.start))
    }
}
