//! The terms that texts are compared by: runs of three characters within a word.
//!
//! They match `refund` with `refunded` and with a misspelling, in any language, and need no dictionary.

/// Up to three characters, in 21 bits each.
pub(super) type Term = u64;

const BITS: u32 = 21;
const WORD_BOUNDARY: Term = ' ' as Term;

/// Calls `visit` for each term of a text that has been [folded](crate::text::fold).
pub(super) fn each_term(text: &str, mut visit: impl FnMut(Term)) {
    // The last three characters of the current word, or zero between words.
    let mut run: Term = 0;
    let mut previous_ideograph = None;
    for character in text.chars().chain([' ']) {
        let code = Term::from(character);
        let is_ideograph = is_ideographic(character);
        if !is_ideograph && is_in_word(character) {
            run = push(run.max(WORD_BOUNDARY), code);
            if run >> (2 * BITS) != 0 {
                visit(run);
            }
        } else if run != 0 {
            visit(push(run, WORD_BOUNDARY));
            run = 0;
        }
        // These scripts have no spaces, and most of their words have one or two characters.
        if is_ideograph {
            visit(code);
            if let Some(previous) = previous_ideograph {
                visit(push(previous, code));
            }
        }
        previous_ideograph = is_ideograph.then_some(code);
    }
}

fn push(run: Term, code: Term) -> Term {
    (run << BITS | code) & ((1 << (3 * BITS)) - 1)
}

/// Letters and digits, and the marks that scripts such as Thai and Devanagari put on them.
fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || (!character.is_ascii() && unicode_normalization::char::is_combining_mark(character))
}

/// Han, kana and Hangul.
fn is_ideographic(character: char) -> bool {
    matches!(character, '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}' | '\u{20000}'..='\u{3ffff}')
}
