//! What `grounded` takes for a quote.

use structured_core::grounded;

#[test]
fn a_quote_cannot_start_or_end_inside_a_number_or_a_word() {
    for (quote, source) in [
        ("1200.00", "Widget  1  200.00"),
        ("20", "Widget  1  200.00"),
        ("200", "Widget  1  200.00"),
        ("$50", "pay $500"),
        ("500", "pay 1,500"),
        ("", "text"),
        (" \n", "some text"),
        ("valid", "invalid"),
        ("дел", "раздел"),
        ("λόγο", "λόγος"),
    ] {
        assert!(grounded(quote, source).is_err(), "{quote:?} in {source:?}");
    }
}

#[test]
fn a_quote_is_found_through_typography_and_in_scripts_without_word_spaces() {
    for (quote, source) in [
        ("5", "5kg"),
        ("서울", "서울에서"),
        ("无法登录", "我无法\n登录了"),
        ("$50", "pay $500, or $50."),
        ("1 200.00", "Widget  1  200.00"),
        ("Supplier's", "the Supplier’s duty"),
        ("final", "the ﬁnal word"),
        ("termination", "on termi-\nnation of"),
        ("well-known", "a well-\nknown one"),
        ("café", "a cafe\u{301} here"),
    ] {
        assert!(grounded(quote, source).is_ok(), "{quote:?} in {source:?}");
    }
}
