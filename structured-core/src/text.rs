//! Text that a user or a model wrote: cutting it for a message, and comparing it.

use std::borrow::Cow;

/// Cuts `text` to `max` characters, and marks the cut.
pub(crate) fn shorten(text: &str, max: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// `text` without what tells two spellings of it apart: letter case, runs of white space, and Unicode's compatibility
/// forms, such as full-width letters.
#[cfg(any(feature = "examples", feature = "eval"))]
pub(crate) fn fold(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization;

    // Upper case first, so that `ß` meets `SS`.
    let lower = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        String::from_iter(text.nfkc()).to_uppercase().to_lowercase()
    };
    Vec::from_iter(lower.split_whitespace()).join(" ")
}
