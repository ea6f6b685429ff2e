//! The numbers that a text states, however they are grouped and whichever decimal mark they have.

use std::ops::Range;

use super::spelt;
use super::tokens::{Token, TokenKind, extent};
use crate::json::Decimal;

/// The currencies whose amounts have a decimal point.
const POINT_CURRENCIES: [char; 2] = ['$', '£'];
const CURRENCIES: [char; 5] = ['$', '£', '€', '¥', '₹'];
/// More groups of digits than any number has.
const MAX_GROUPS: usize = 14;

/// Visits each value that the text may mean, with its place. An ambiguous one, such as `1.200`, is visited twice.
pub(super) fn each_number(tokens: &[Token<'_>], visit: &mut impl FnMut(Decimal, Range<usize>)) {
    let mut start = 0;
    while let Some(token) = tokens.get(start) {
        let mut length = 1;
        if token.kind == TokenKind::Digits {
            length = run_length(&tokens[start..], false);
            read_run(tokens, start..start + length, visit);
        } else if let Some((value, words)) = spelt::number(&tokens[start..]) {
            length = words;
            if let Some(value) = Decimal::parse(&value.to_string()) {
                visit(value, extent(&tokens[start..start + length]));
            }
        }
        start += length;
    }
}

/// How many of the first `tokens` are groups of digits and the separators between them.
fn run_length(tokens: &[Token<'_>], takes_spaces: bool) -> usize {
    let continues = |[separator, digits]: &&[Token<'_>; 2]| {
        let is_space = takes_spaces && separator.text == " " && digits.text.chars().count() == 3;
        digits.kind == TokenKind::Digits && (is_space || matches!(separator.mark(), Some('.' | ',' | '\'' | ' ')))
    };
    1 + 2 * tokens[1..].as_chunks().0.iter().take_while(continues).count()
}

fn read_run(tokens: &[Token<'_>], run: Range<usize>, visit: &mut impl FnMut(Decimal, Range<usize>)) {
    // A plain space may group thousands, or stand between two numbers.
    let spaced = run_length(&tokens[run.start..tokens.len().min(run.start + 2 * MAX_GROUPS)], true);
    if spaced > run.len() {
        Numeral::new(tokens, run.start..run.start + spaced).read(visit);
    }
    let numeral = Numeral::new(tokens, run.clone());
    if numeral.read(visit) && !numeral.is_among_cells() {
        return;
    }
    // It may be several numbers, as in a row of a CSV file.
    let mut start = run.start;
    for piece in tokens[run].split(|token| matches!(token.mark(), Some(',' | ' '))) {
        Numeral::new(tokens, start..start + piece.len()).read(visit);
        start += piece.len() + 1;
    }
}

/// Groups of digits with separators between them, and what stands around them.
struct Numeral<'a> {
    before: &'a [Token<'a>],
    own: &'a [Token<'a>],
    after: &'a [Token<'a>],
}

impl<'a> Numeral<'a> {
    fn new(tokens: &'a [Token<'a>], own: Range<usize>) -> Self {
        Self { before: &tokens[..own.start], after: &tokens[own.end..], own: &tokens[own] }
    }

    /// False if it is no number.
    fn read(&self, visit: &mut impl FnMut(Decimal, Range<usize>)) -> bool {
        let literals = if self.own.len() < 2 * MAX_GROUPS { self.literals() } else { Vec::new() };
        let Range { start, end } = extent(self.own);
        for literal in &literals {
            for (sign, start) in self.signs(if self.has_leading_point() { start - 1 } else { start }) {
                for (power, end) in [(0, end)].into_iter().chain(self.scale()) {
                    if let Some(value) = Decimal::parse(&format!("{sign}{literal}e{power}")) {
                        visit(value, start..end);
                    }
                }
            }
        }
        !literals.is_empty()
    }

    /// Its readings as JSON numbers with no sign.
    fn literals(&self) -> Vec<String> {
        let digits = |tokens: &[Token<'_>]| String::from_iter(tokens.iter().map(Token::digits));
        let [whole @ .., last_mark, fraction] = self.own else {
            return vec![if self.has_leading_point() { format!("0.{}", digits(self.own)) } else { digits(self.own) }];
        };
        let mut is_whole = is_grouped(self.own);
        let mut has_fraction = matches!(last_mark.mark(), Some('.' | ','))
            && is_grouped(whole)
            && whole.iter().all(|token| token.kind != last_mark.kind);
        // Three digits after a comma are thousands. After a point they may be either, unless the currency tells.
        if is_whole && has_fraction {
            has_fraction = last_mark.mark() == Some('.') && !self.has_currency(&['€']);
            is_whole = !has_fraction || !self.has_currency(&POINT_CURRENCIES);
        }
        let with_fraction = has_fraction.then(|| format!("{}.{}", digits(whole), fraction.digits()));
        is_whole.then(|| digits(self.own)).into_iter().chain(with_fraction).collect()
    }

    fn has_currency(&self, signs: &[char]) -> bool {
        let before = self.before.iter().rev().take(2).find(|token| !token.is_blank());
        let after = self.after.iter().take(2).find(|token| !token.is_blank());
        before.into_iter().chain(after).filter_map(Token::mark).any(|mark| signs.contains(&mark))
    }

    /// Whether commas in it may part cells, since a comma with no space after it or a square bracket stands beside it.
    fn is_among_cells(&self) -> bool {
        let is_before_cell = matches!(self.after, [comma, next, ..] if comma.text == "," && !next.is_blank());
        let is_after_cell = self.before.last().is_some_and(|token| matches!(token.text, "," | "["));
        self.own.iter().any(|token| token.text == ",") && (is_before_cell || is_after_cell)
    }

    fn has_leading_point(&self) -> bool {
        self.own.len() == 1 && lead(self.before, '.').is_some_and(|point| point.text == ".")
    }

    /// Its possible signs, each with where the number then starts.
    fn signs(&self, start: usize) -> Vec<(&'static str, usize)> {
        let before = without_currency(&self.before[..self.before.len() - usize::from(self.has_leading_point())]);
        if let Some(minus) = lead(before, '-') {
            // A script without spaces does not show whether it is a sign, or the dash of a range as in `3月-5月`.
            let is_unclear = before.iter().nth_back(1).and_then(Token::mark).is_some_and(char::is_alphabetic);
            return [("-", minus.start)].into_iter().chain(is_unclear.then_some(("", start))).collect();
        }
        // Accounts put a negative amount in brackets.
        let brackets = [before.last(), self.after.first()].map(|token| token.and_then(Token::mark));
        let is_bracketed = brackets == [Some('('), Some(')')];
        [("", start)].into_iter().chain(is_bracketed.then_some(("-", start))).collect()
    }

    /// The power of ten that follows it, as in `1.2 million`, `5k` and `15%`, and where that ends.
    fn scale(&self) -> Option<(i32, usize)> {
        if let [e, rest @ ..] = self.after
            && e.is_one_of(&["e"])
        {
            let exponent = rest.get(..1 + usize::from(matches!(rest.first()?.mark(), Some('-' | '+'))))?;
            return Some((
                String::from_iter(exponent.iter().map(|token| token.text)).parse().ok()?,
                extent(exponent).end,
            ));
        }
        let word = self.after.iter().take(2).find(|token| !token.is_blank())?;
        let power = match word.text {
            "%" | "％" | "percent" => -2,
            "k" | "K" | "千" => 3,
            "万" | "萬" | "만" => 4,
            "m" | "M" | "mn" if self.has_currency(&CURRENCIES) => 6,
            "億" | "亿" | "억" => 8,
            "B" | "bn" if self.has_currency(&CURRENCIES) => 9,
            _ => spelt::scale(word)?.cast_signed(),
        };
        Some((power, word.end()))
    }
}

/// The last token, if it is `mark` and belongs to the number after it. In `10-20` and `No.5` it does not.
fn lead<'a>(before: &'a [Token<'a>], mark: char) -> Option<&'a Token<'a>> {
    let (last, rest) = before.split_last()?;
    let is_joined = rest.last().is_some_and(|token| match token.kind {
        TokenKind::Digits | TokenKind::Word => true,
        TokenKind::Space => false,
        TokenKind::Mark(other) => other == mark || ")%".contains(other) || (mark == '.' && other.is_alphabetic()),
    });
    (last.mark() == Some(mark) && !is_joined).then_some(last)
}

/// `before` without a currency at its end, as in `$`, `€ ` and `US$`.
fn without_currency<'a>(before: &'a [Token<'a>]) -> &'a [Token<'a>] {
    let unspaced = before.split_last().filter(|(last, _)| last.is_blank()).map_or(before, |(_, rest)| rest);
    let is_currency = |token: &Token<'_>| token.mark().is_some_and(|mark| CURRENCIES.contains(&mark));
    let is_country =
        |token: &Token<'_>| token.text.len() <= 3 && token.text.bytes().all(|byte| byte.is_ascii_uppercase());
    match unspaced {
        [rest @ .., country, sign] if is_currency(sign) && is_country(country) => rest,
        [rest @ .., sign] if is_currency(sign) => rest,
        _ => before,
    }
}

/// Whether the groups make a whole number: one group, or thousands with one separator. India groups by two as well.
fn is_grouped(tokens: &[Token<'_>]) -> bool {
    let [first, separator, ..] = tokens else { return true };
    let sizes = Vec::from_iter(tokens.iter().step_by(2).map(|group| group.text.chars().count()));
    let middle = &sizes[1..sizes.len() - 1];
    let is_indian = separator.mark() == Some(',') && sizes[0] <= 2 && middle.iter().all(|size| *size == 2);
    sizes[0] <= 3
        && !first.digits().starts_with('0')
        && sizes.last() == Some(&3)
        && (is_indian || middle.iter().all(|size| *size == 3))
        && tokens.iter().skip(1).step_by(2).all(|token| token.kind == separator.kind)
}
