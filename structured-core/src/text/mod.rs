//! Text that a user or a model wrote: cutting it for a message, and comparing it.

pub(crate) mod boundary;

use std::borrow::Cow;

/// Cuts `text` to `max` characters, and marks the cut.
pub(crate) fn shorten(text: &str, max: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// `text` without what tells two spellings of it apart: letter case, runs of white space, how accents are encoded, and
/// full-width or half-width forms.
#[cfg(any(feature = "examples", feature = "eval"))]
pub(crate) fn fold(text: &str) -> String {
    use unicode_normalization::UnicodeNormalization;
    use unicode_normalization::char::decompose_compatible;

    let lower = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        let mut plain = String::new();
        for character in text.chars() {
            // Not every compatibility form, or `10²` would be `102`.
            if matches!(character, '\u{ff00}'..='\u{ffef}') {
                decompose_compatible(character, |part| plain.push(part));
            } else {
                plain.push(character);
            }
        }
        // Upper case first, so that `ß` meets `SS`.
        plain.to_uppercase().to_lowercase().nfc().collect()
    };
    Vec::from_iter(lower.split_whitespace()).join(" ")
}
