//! Whether a quote stands in a source text.

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use super::Violation;

/// A rule that a string is quoted from the source text in the context.
///
/// Small models return values that are valid but invented. A miss is a repairable `not_grounded` issue.
///
/// White space, ligatures, the style of quotes and dashes, and hyphens at a line's end make no difference. A quote
/// may not be blank, and may not start or end inside a number or inside a Latin, Greek or Cyrillic word.
///
/// ```
/// use structured_core::{StructuredOutput, grounded};
///
/// #[derive(Debug, serde::Deserialize, StructuredOutput)]
/// #[structured(context = str)]
/// struct Claim {
///     #[structured(rule = grounded)]
///     quote: String,
/// }
///
/// let source = "The parcel arrived\non Monday.";
/// assert!(Claim::from_json_with(r#"{"quote": "arrived on Monday"}"#, source).is_ok());
/// assert!(Claim::from_json_with(r#"{"quote": "arrived on Friday"}"#, source).is_err());
/// ```
///
/// # Errors
///
/// If the source does not hold the quote.
pub fn grounded<S: AsRef<str> + ?Sized>(quote: &str, source: &S) -> Result<(), Violation> {
    if is_quoted(quote.trim(), source.as_ref()) {
        return Ok(());
    }
    Err(Violation::new("not_grounded", "expected words copied exactly from the source text").repairable())
}

fn is_quoted(quote: &str, source: &str) -> bool {
    let wanted = letters(quote);
    if wanted.is_empty() {
        return false;
    }
    // Most quotes are exact, and need no copy of the source.
    if source.match_indices(quote).any(|(start, _)| can_cut(source, start) && can_cut(source, start + quote.len())) {
        return true;
    }
    let found = letters(source);
    // One character of the source can make several letters, and a quote takes all of them or none.
    let is_edge = |index: usize| match (index.checked_sub(1).map(|before| found[before]), found.get(index)) {
        (Some(before), Some(after)) => {
            before.offset != after.offset && (after.value == ' ' || can_cut(source, after.offset))
        }
        _ => true,
    };
    found.windows(wanted.len()).enumerate().any(|(start, window)| {
        window[0].value == wanted[0].value
            && is_edge(start)
            && is_edge(start + wanted.len())
            && window[1..].iter().zip(&wanted[1..]).all(|(found, wanted)| found.matches(*wanted))
    })
}

/// A character in the form that is compared.
#[derive(Clone, Copy)]
struct Letter {
    value: char,
    /// Where in the text it comes from.
    offset: usize,
    /// What joins it to the letter before it, within a word.
    hyphen: Hyphen,
}

#[derive(Clone, Copy, PartialEq)]
enum Hyphen {
    Absent,
    Present,
    /// At the end of a line, where it may be part of the word or only of the layout.
    Optional,
}

impl Letter {
    fn matches(self, other: Self) -> bool {
        self.value == other.value
            && (self.hyphen == other.hyphen || [self.hyphen, other.hyphen].contains(&Hyphen::Optional))
    }
}

/// White space is dropped rather than collapsed, since Chinese and Japanese lines break where there is no space. It
/// stays where dropping it would make two numbers one.
fn letters(text: &str) -> Vec<Letter> {
    let mut letters = Vec::<Letter>::new();
    let mut hyphen = Hyphen::Absent;
    for (offset, character) in text.char_indices().filter(|(_, character)| !is_invisible(*character)) {
        let before = &text[..offset];
        let after = &text[offset + character.len_utf8()..];
        if character.is_whitespace() {
            if !before.ends_with(char::is_whitespace) && is_inside_number(before, after.trim_start()) {
                letters.push(Letter { value: ' ', offset, hyphen: Hyphen::Absent });
            }
        } else if plain(character) == '-'
            && before.ends_with(is_spaced_letter)
            && after.trim_start().starts_with(is_spaced_letter)
        {
            let gap = &after[..after.len() - after.trim_start().len()];
            hyphen = if gap.contains(['\n', '\r']) { Hyphen::Optional } else { Hyphen::Present };
        } else {
            let mut push = |value| {
                letters.push(Letter { value: plain(value), offset, hyphen });
                hyphen = Hyphen::Absent;
            };
            // `²` and `½` would become digits of the number before them.
            let is_other_numeral = character.is_numeric() && !('０'..='９').contains(&character);
            if is_other_numeral { push(character) } else { decompose_compatible(character, push) }
        }
    }
    letters
}

/// The keyboard's form of a typographic quote or dash.
fn plain(character: char) -> char {
    match character {
        '‘' | '’' | '‚' | '‛' | 'ʼ' | '′' => '\'',
        '“' | '”' | '„' | '‟' | '«' | '»' => '"',
        '\u{2010}'..='\u{2015}' | '−' => '-',
        other => other,
    }
}

/// Soft hyphens, zero-width characters and marks of direction.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// A letter of a script that puts spaces between all its words: Latin, Greek or Cyrillic.
fn is_spaced_letter(character: char) -> bool {
    character.is_alphabetic() && matches!(character, 'A'..='\u{52f}' | '\u{1e00}'..='\u{1fff}' | 'ﬀ'..='ﬆ')
}

/// Whether a quote may start or end at `offset`.
fn can_cut(text: &str, offset: usize) -> bool {
    let before = text[..offset].trim_end_matches(is_invisible);
    let after = text[offset..].trim_start_matches(is_invisible);
    let is_inside_word =
        before.trim_end_matches(is_combining_mark).ends_with(is_spaced_letter) && after.starts_with(is_spaced_letter);
    !is_inside_word
        && !after.starts_with(is_combining_mark)
        && !is_inside_number(before, after)
        && !splits_sign(before, after)
}

/// Whether the end of `before` and the start of `after` make one number.
fn is_inside_number(before: &str, after: &str) -> bool {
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
