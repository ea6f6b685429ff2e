//! Where a quote from a text may start and end: not inside a word or a number.

use unicode_normalization::char::is_combining_mark;

/// `text`, cut wherever a quote may start or end.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let cuts = text.char_indices().skip(1).map(|(offset, _)| offset).filter(|offset| can_cut(text, *offset));
    cuts.chain([text.len()]).scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]))
}

/// Soft hyphens, zero-width characters and marks of direction.
pub(crate) fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// A letter of a script that puts spaces between all its words: Latin, Greek or Cyrillic.
pub(crate) fn is_spaced_letter(character: char) -> bool {
    character.is_alphabetic() && matches!(character, 'A'..='\u{52f}' | '\u{1e00}'..='\u{1fff}' | 'ﬀ'..='ﬆ')
}

/// Whether a quote may start or end at `offset`.
pub(crate) fn can_cut(text: &str, offset: usize) -> bool {
    let after = &text[offset..];
    // An invisible character goes with what is before it, so a long run of them is passed over only once.
    if after.starts_with(is_combining_mark) || (offset > 0 && after.starts_with(is_invisible)) {
        return false;
    }
    let before = text[..offset].trim_end_matches(is_invisible);
    let is_inside_word =
        before.trim_end_matches(is_combining_mark).ends_with(is_spaced_letter) && after.starts_with(is_spaced_letter);
    !is_inside_word && !is_inside_number(before, after) && !splits_sign(before, after)
}

/// Whether the end of `before` and the start of `after` make one number.
pub(crate) fn is_inside_number(before: &str, after: &str) -> bool {
    // The last two are the narrow spaces that group thousands.
    const SEPARATORS: [char; 6] = ['.', ',', '\'', '’', '\u{2009}', '\u{202f}'];
    let is_digit = |character: char| {
        character.is_ascii_digit() || ('０'..='９').contains(&character) || ('٠'..='٩').contains(&character)
    };
    let joins = |before: &str, after: &str| before.ends_with(is_digit) && after.starts_with(is_digit);
    joins(before.strip_suffix(SEPARATORS).unwrap_or(before), after)
        || joins(before, after.strip_prefix(SEPARATORS).unwrap_or(after))
}

/// Whether this is between the sign or the leading point of a number and its digits, as in `-5` and `.5`.
fn splits_sign(before: &str, after: &str) -> bool {
    let lead = before.strip_suffix(['-', '−', '.']).filter(|_| after.starts_with(|first: char| first.is_ascii_digit()));
    lead.is_some_and(|lead| {
        lead.is_empty() || lead.ends_with(|last: char| last.is_whitespace() || "($€£".contains(last))
    })
}
