//! A text as digits, words and marks, from which numbers and dates are read.

use std::ops::Range;

use crate::text::boundary::is_spaced_letter;

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TokenKind {
    Digits,
    Word,
    /// A run of white space, apart from the kinds that group digits.
    Space,
    /// Any other character, in its keyboard form.
    Mark(char),
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn mark(&self) -> Option<char> {
        if let TokenKind::Mark(mark) = self.kind { Some(mark) } else { None }
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.kind, TokenKind::Space | TokenKind::Mark(' '))
    }

    /// Whether it is one of these words, in any letter case.
    pub fn is_one_of(&self, words: &[&str]) -> bool {
        words.iter().any(|word| word.eq_ignore_ascii_case(self.text))
    }

    /// Its digits in ASCII.
    pub fn digits(&self) -> String {
        self.text.chars().filter_map(ascii_digit).collect()
    }
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::<Token>::new();
    for (start, character) in text.char_indices() {
        let kind = kind(character);
        let end = start + character.len_utf8();
        match tokens.last_mut() {
            Some(last) if last.kind == kind && last.mark().is_none() => last.text = &text[last.start..end],
            _ => tokens.push(Token { kind, text: &text[start..end], start }),
        }
    }
    tokens
}

/// The bytes that `tokens` cover.
pub(super) fn extent(tokens: &[Token<'_>]) -> Range<usize> {
    tokens.first().map_or(0, |first| first.start)..tokens.last().map_or(0, Token::end)
}

fn kind(character: char) -> TokenKind {
    match character {
        '\u{a0}' | '\u{2009}' | '\u{202f}' => TokenKind::Mark(' '),
        '\u{2010}'..='\u{2015}' | '−' | '－' => TokenKind::Mark('-'),
        '’' => TokenKind::Mark('\''),
        '．' | '٫' => TokenKind::Mark('.'),
        '，' | '٬' => TokenKind::Mark(','),
        '／' => TokenKind::Mark('/'),
        letter if is_spaced_letter(letter) => TokenKind::Word,
        space if space.is_whitespace() => TokenKind::Space,
        digit if ascii_digit(digit).is_some() => TokenKind::Digits,
        mark => TokenKind::Mark(mark),
    }
}

/// For ASCII, full-width, Arabic, Persian and Devanagari digits.
fn ascii_digit(character: char) -> Option<char> {
    let value = |zero: char| char::from_digit((character as u32).checked_sub(zero as u32)?, 10);
    ['0', '０', '٠', '۰', '०'].into_iter().find_map(value)
}
