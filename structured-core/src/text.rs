//! Cutting text that a user or a model wrote, before it goes into a message.

use std::borrow::Cow;

/// Cuts `text` to `max` characters, and marks the cut.
pub(crate) fn shorten(text: &str, max: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
