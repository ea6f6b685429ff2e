//! Finds many values in a text at once.

use std::ops::Range;

use foldhash::HashMap;

use super::dates::{Date, each_date};
use super::numbers::each_number;
use super::quotes;
use super::tokens::tokens;
use crate::json::{Decimal, Tag, View};

/// A value to look for. Numbers and dates are found by their value, however they are written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Wanted<'a> {
    Quote(&'a str),
    Number(Decimal),
    Date(Date),
}

impl<'a> Wanted<'a> {
    /// For a string or a number whose contract is not at hand.
    pub fn of(view: View<'a>) -> Option<Self> {
        if let Some(text) = view.string() {
            return Some(Date::parse(text).filter(|_| text.len() == 10).map_or(Self::Quote(text), Self::Date));
        }
        let is_float = matches!(view.token().tag, Tag::Float | Tag::Huge);
        if is_float { Decimal::parse(view.literal()) } else { Decimal::of(view.number()?) }.map(Self::Number)
    }
}

/// The places of some values in a text, in bytes.
pub(crate) struct Occurrences<'a>(HashMap<Wanted<'a>, Vec<Range<usize>>>);

impl<'a> Occurrences<'a> {
    /// The time is linear in the text, however many values there are.
    pub fn find(wanted: impl IntoIterator<Item = Wanted<'a>>, text: &str) -> Self {
        let mut places = HashMap::from_iter(wanted.into_iter().map(|wanted| (wanted, Vec::new())));
        let quote = |wanted: &Wanted<'a>| if let Wanted::Quote(quote) = wanted { Some(*quote) } else { None };
        let quotes = Vec::from_iter(places.keys().filter_map(quote));
        let has_numbers = places.keys().any(|wanted| matches!(wanted, Wanted::Number(_)));
        let has_dates = places.keys().any(|wanted| matches!(wanted, Wanted::Date(_)));
        let mut add = |wanted, place: Range<usize>| {
            // `3/3/2025` is one date in both of its readings.
            if let Some(known) = places.get_mut(&wanted).filter(|known| known.last() != Some(&place)) {
                known.push(place);
            }
        };
        if !quotes.is_empty() {
            for (index, place) in quotes::occurrences(&quotes, text) {
                add(Wanted::Quote(quotes[index]), place);
            }
        }
        let tokens = if has_numbers || has_dates { tokens(text) } else { Vec::new() };
        if has_numbers {
            each_number(&tokens, &mut |number, place| add(Wanted::Number(number), place));
        }
        if has_dates {
            each_date(&tokens, &mut |date, place| add(Wanted::Date(date), place));
        }
        Self(places)
    }

    /// In the text's order.
    pub fn of(&self, wanted: &Wanted<'a>) -> &[Range<usize>] {
        self.0.get(wanted).map_or(&[], Vec::as_slice)
    }
}
