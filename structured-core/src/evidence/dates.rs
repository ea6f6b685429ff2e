//! The dates that a text states in full: a day, a month and a year.

use std::ops::Range;

use super::spelt;
use super::tokens::{Token, TokenKind, extent};

/// In English, German, French, Spanish, Italian, Portuguese and Dutch. The first three letters or more will do.
const MONTHS: [&[&str]; 12] = [
    &["january", "jänner", "janvier", "enero", "gennaio", "janeiro", "januari"],
    &["february", "février", "febrero", "febbraio", "fevereiro", "februari"],
    &["march", "märz", "mars", "marzo", "março", "maart", "mrt"],
    &["april", "avril", "abril", "aprile"],
    &["may", "mayo", "maggio", "maio", "mei"],
    &["june", "juin", "junio", "giugno", "junho"],
    &["july", "juillet", "julio", "luglio", "julho"],
    &["august", "août", "aout", "agosto", "augustus"],
    &["september", "septembre", "septiembre", "settembre", "setembro"],
    &["october", "oktober", "octobre", "octubre", "ottobre", "outubro"],
    &["november", "novembre", "noviembre", "novembro"],
    &["december", "dezember", "décembre", "diciembre", "dicembre", "dezembro"],
];

/// What may stand inside a date and means nothing. Text from a PDF can have a space inside `th`.
const FILLERS: &[&str] = &["of", "the", "day", "de", "del", "st", "nd", "rd", "th", "t", "h", "er", "º", "°", ","];
const RANGE_WORDS: &[&str] = &["to", "and", "or", "until", "till", "through", "bis", "au"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Date {
    year: u32,
    month: u32,
    day: u32,
}

impl Date {
    /// Reads `YYYY-MM-DD`.
    pub fn parse(text: &str) -> Option<Self> {
        let [year, month, day] = Vec::from_iter(text.splitn(4, '-'))[..] else { return None };
        Some(Self { year: year.parse().ok()?, month: month.parse().ok()?, day: day.parse().ok()? })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    /// One or two digits, or a number in words.
    Small(u32),
    Year(u32),
    /// Eight digits.
    Compact(u32),
    Month(u32),
    /// A mark between the pieces. A word such as "to" counts as a dash.
    Link(char),
    Other,
}

/// Visits each date that the text may mean, with its place. `3/4/2025` is visited twice.
pub(super) fn each_date(tokens: &[Token<'_>], visit: &mut impl FnMut(Date, Range<usize>)) {
    let (pieces, places) = pieces(tokens);
    let mut start = 0;
    while start < pieces.len() {
        let (dates, length) = read(&pieces[start..]).unwrap_or((Vec::new(), 1));
        for [year, month, day] in dates {
            visit(Date { year, month, day }, places[start].start..places[start + length - 1].end);
        }
        start += length;
    }
}

/// The dates that `pieces` start with, as year, month and day, and how many pieces they take.
fn read(pieces: &[Piece]) -> Option<(Vec<[u32; 3]>, usize)> {
    use Piece::{Compact, Link, Month, Small, Year};
    Some(match *pieces {
        [Compact(digits), ..] => (vec![[digits / 10_000, digits / 100 % 100, digits % 100]], 1),
        [Small(day), Month(month), Year(year), ..] | [Month(month), Small(day), Year(year), ..] => {
            (vec![[year, month, day]], 3)
        }
        [Year(_), Month(_), Small(_), Year(_), ..] => return None,
        [Year(year), Month(month), Small(day), ..] => (vec![[year, month, day]], 3),
        [Year(year), Link('年'), Small(month), Link('月'), Small(day), Link('日'), ..] => {
            (vec![[year, month, day]], 6)
        }
        [Year(year), Link(link), Small(month) | Month(month), Link(other), Small(day), ..] if link == other => {
            (vec![[year, month, day]], 5)
        }
        [Small(first), Link(link), second, Link(other), Small(year) | Year(year), ..] if link == other => {
            let years = if year < 100 { vec![2000 + year, 1900 + year] } else { vec![year] };
            let days = match second {
                // With slashes or dashes, the United States put the month first.
                Small(second) if link != '.' => vec![(second, first), (first, second)],
                Small(month) | Month(month) => vec![(month, first)],
                _ => return None,
            };
            (years.iter().flat_map(|year| days.iter().map(|(month, day)| [*year, *month, *day])).collect(), 5)
        }
        // A range may name its year, or its month too, only once.
        [Small(first), Link('-'), Small(last), Month(month), Year(year), ..]
        | [Month(month), Small(first), Link('-'), Small(last), Year(year), ..] => {
            (vec![[year, month, first], [year, month, last]], 5)
        }
        [Small(first), Month(from), Link('-'), Small(last), Month(to), Year(year), ..]
        | [Month(from), Small(first), Link('-'), Month(to), Small(last), Year(year), ..]
            if from <= to =>
        {
            (vec![[year, from, first], [year, to, last]], 6)
        }
        _ => return None,
    })
}

/// The pieces of a text, and the place of each.
fn pieces(mut tokens: &[Token<'_>]) -> (Vec<Piece>, Vec<Range<usize>>) {
    let mut pieces = Vec::new();
    let mut places = Vec::new();
    while let Some(token) = tokens.first() {
        let (piece, length) = match spelt::number(tokens) {
            Some((day @ 1..=31, length)) => (Piece::Small(day as u32), length),
            Some((_, length)) => (Piece::Other, length),
            None => (piece(token), 1),
        };
        let place = extent(&tokens[..length]);
        tokens = &tokens[length..];
        // A point beside a month's name ends an abbreviation or an ordinal, as in "3. März".
        if let (Piece::Month(_), Some(Piece::Link('.'))) = (piece, pieces.last()) {
            pieces.pop();
            places.pop();
        }
        let is_needless = matches!((pieces.last(), piece), (Some(Piece::Month(_)), Piece::Link('.')))
            || (piece == Piece::Other
                && (pieces.last() == Some(&piece) || token.is_blank() || token.is_one_of(FILLERS)));
        if !is_needless {
            pieces.push(piece);
            places.push(place);
        }
    }
    (pieces, places)
}

fn piece(token: &Token<'_>) -> Piece {
    match token.kind {
        TokenKind::Digits => {
            let digits = token.digits();
            match (digits.len(), digits.parse()) {
                (1 | 2, Ok(value)) => Piece::Small(value),
                (4, Ok(value)) => Piece::Year(value),
                (8, Ok(value)) => Piece::Compact(value),
                _ => Piece::Other,
            }
        }
        TokenKind::Word if token.is_one_of(RANGE_WORDS) => Piece::Link('-'),
        TokenKind::Word if !token.is_one_of(FILLERS) => month(token.text).map_or(Piece::Other, Piece::Month),
        TokenKind::Mark(link @ ('-' | '/' | '.' | '年' | '月' | '日')) => Piece::Link(link),
        TokenKind::Mark('년') => Piece::Link('年'),
        TokenKind::Mark('월') => Piece::Link('月'),
        TokenKind::Mark('일' | '号') => Piece::Link('日'),
        _ => Piece::Other,
    }
}

fn month(word: &str) -> Option<u32> {
    let word = Some(word).filter(|word| (3..=10).contains(&word.len()))?.to_lowercase();
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| names.iter().any(|name| name.starts_with(&word)));
    months.next().filter(|_| months.next().is_none()).map(|(month, _)| month)
}
