//! The flat record of a value that the reader writes, and a cursor for looking at it.

use serde_json::{Map, Value};

use super::number::number_literal;
use super::{JsonType, Num};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    /// A value that has not begun, after a key that has been read.
    Pending,
    Null,
    False,
    True,
    Int,
    /// An integer above `i64::MAX`.
    UInt,
    Float,
    /// An integer past 64 bits, held as the nearest float.
    Huge,
    /// A string that stands in the text as it is.
    Text,
    /// A string that had escapes, held in the tape's own buffer.
    Decoded,
    Array,
    Object,
}

/// How much of a string or a container has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)] // Leaves no padding in a token, which would be copied with care.
pub(crate) enum Progress {
    Done,
    Open,
    /// An unfinished string that may be an enum value, so no part of it is shown.
    Held,
}

/// A value or a key. A container's contents follow it, an object's as key, value, key, value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub tag: Tag,
    pub progress: Progress,
    /// A container that the machine has found to fit its node just as it is.
    pub is_checked: bool,
    /// Where it starts in the text. Undoing lowering keeps this, so it also links the two forms of a value.
    pub at: u32,
    /// A number's bits, a string's start and end, or the index after a container and its count.
    pub data: u64,
}

impl Token {
    const PENDING: Self = Self { tag: Tag::Pending, progress: Progress::Held, is_checked: false, at: 0, data: 0 };

    #[inline]
    pub fn new(tag: Tag, at: usize, data: u64) -> Self {
        Self { tag, progress: Progress::Done, is_checked: false, at: at as u32, data }
    }

    #[inline]
    pub fn pair(tag: Tag, at: usize, low: usize, high: usize) -> Self {
        Self::new(tag, at, low as u64 | (high as u64) << 32)
    }

    #[inline]
    pub fn open(tag: Tag, at: usize) -> Self {
        Self { progress: Progress::Open, ..Self::new(tag, at, 0) }
    }

    /// `None` past 64 bits.
    pub fn integer(at: usize, int: i128) -> Option<Self> {
        let signed = i64::try_from(int).map(|int| Self::new(Tag::Int, at, int as u64));
        signed.or_else(|_| u64::try_from(int).map(|int| Self::new(Tag::UInt, at, int))).ok()
    }

    #[inline]
    pub fn low(self) -> usize {
        self.data as u32 as usize
    }

    #[inline]
    pub fn high(self) -> usize {
        (self.data >> 32) as usize
    }

    #[inline]
    pub fn number(self) -> Option<Num> {
        match self.tag {
            Tag::Int => Some((self.data as i64).into()),
            Tag::UInt => Some(self.data.into()),
            Tag::Float | Tag::Huge => Some(f64::from_bits(self.data).into()),
            _ => None,
        }
    }

    #[inline]
    pub fn is_container(self) -> bool {
        matches!(self.tag, Tag::Array | Tag::Object)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tape {
    pub tokens: Vec<Token>,
    pub decoded: String,
    /// The digits of each float that came from another text, in the order of its index.
    literals: Vec<(usize, Box<str>)>,
}

impl Tape {
    pub const EMPTY: Self = Self { tokens: Vec::new(), decoded: String::new(), literals: Vec::new() };

    pub fn clear(&mut self) {
        self.literals.clear();
        self.tokens.clear();
        self.decoded.clear();
    }

    /// `text` is what the tape was read from.
    #[inline]
    pub fn root<'a>(&'a self, text: &'a str) -> View<'a> {
        View { text, tape: self, index: 0 }
    }

    /// The string of a `Text` or `Decoded` token.
    #[inline]
    pub fn string<'a>(&'a self, text: &'a str, token: Token) -> &'a str {
        let source = if token.tag == Tag::Text { text } else { &self.decoded };
        source.get(token.low()..token.high()).unwrap_or_default()
    }

    #[inline]
    pub fn last_string<'a>(&'a self, text: &'a str) -> &'a str {
        self.tokens.last().map_or("", |token| self.string(text, *token))
    }

    /// Ends the container at `index`, which holds all that follows it.
    #[inline]
    pub fn close(&mut self, index: usize, count: usize) {
        let end = self.tokens.len();
        if let Some(token) = self.tokens.get_mut(index) {
            *token = Token::pair(token.tag, token.at as usize, end, count);
        }
    }

    /// Records how much an open container holds so far.
    #[inline]
    pub fn count(&mut self, index: usize, count: usize) {
        if let Some(token) = self.tokens.get_mut(index) {
            token.data = (count as u64) << 32;
        }
    }

    pub fn push_decoded(&mut self, at: usize, string: &str) {
        let start = self.decoded.len();
        self.decoded.push_str(string);
        self.tokens.push(Token::pair(Tag::Decoded, at, start, self.decoded.len()));
    }

    /// Appends a finished value of another tape. With `moved_to`, that tape was read from another
    /// text, and the whole value counts as standing at this offset of ours.
    pub fn copy(&mut self, value: View<'_>, moved_to: Option<usize>) {
        let first = self.tokens.len();
        for index in value.index..value.end().min(value.tape.tokens.len()) {
            let mut token = value.to(index).token();
            if matches!(token.tag, Tag::Float | Tag::Huge) && (moved_to.is_some() || !value.tape.literals.is_empty()) {
                self.literals.push((self.tokens.len(), value.to(index).literal().into()));
            }
            let at = moved_to.unwrap_or(token.at as usize);
            token.at = at as u32;
            if token.tag == Tag::Decoded || (token.tag == Tag::Text && moved_to.is_some()) {
                self.push_decoded(at, value.tape.string(value.text, token));
            } else if token.is_container() {
                self.tokens.push(Token::pair(token.tag, at, token.low() - value.index + first, token.high()));
            } else {
                self.tokens.push(token);
            }
        }
    }
}

/// One value on a tape.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub text: &'a str,
    pub tape: &'a Tape,
    pub index: usize,
}

impl<'a> View<'a> {
    #[inline]
    pub fn to(self, index: usize) -> Self {
        Self { index, ..self }
    }

    #[inline]
    pub fn token(self) -> Token {
        self.tape.tokens.get(self.index).copied().unwrap_or(Token::PENDING)
    }

    pub fn offset(self) -> usize {
        self.token().at as usize
    }

    #[inline]
    pub fn is_done(self) -> bool {
        self.token().progress == Progress::Done
    }

    /// `None` until the value has begun.
    #[inline]
    pub fn json_type(self) -> Option<JsonType> {
        Some(match self.token().tag {
            Tag::Pending => return None,
            Tag::Null => JsonType::Null,
            Tag::False | Tag::True => JsonType::Boolean,
            Tag::Int | Tag::UInt | Tag::Float | Tag::Huge => JsonType::Number,
            Tag::Text | Tag::Decoded => JsonType::String,
            Tag::Array => JsonType::Array,
            Tag::Object => JsonType::Object,
        })
    }

    /// The string, or as much of it as has arrived.
    #[inline]
    pub fn string(self) -> Option<&'a str> {
        let token = self.token();
        matches!(token.tag, Tag::Text | Tag::Decoded).then(|| self.tape.string(self.text, token))
    }

    #[inline]
    pub fn number(self) -> Option<Num> {
        self.token().number()
    }

    /// A float as it was written.
    pub fn literal(self) -> &'a str {
        match self.tape.literals.binary_search_by_key(&self.index, |(index, _)| *index) {
            Ok(position) => &self.tape.literals[position].1,
            Err(_) => number_literal(self.text, self.offset()),
        }
    }

    /// The index of whatever follows this value.
    #[inline]
    pub fn end(self) -> usize {
        match self.token() {
            token if !token.is_container() => self.index + 1,
            token if token.progress == Progress::Done => token.low(),
            _ => self.tape.tokens.len(),
        }
    }

    /// The steps that hashing or comparing the whole value takes.
    pub fn weight(self) -> usize {
        (self.index..self.end()).map(|index| 2 + self.to(index).string().map_or(0, crate::work::of_reading)).sum()
    }

    /// How many items or members a container has.
    pub fn count(self) -> usize {
        if self.token().is_container() { self.token().high() } else { 0 }
    }

    /// The items of an array. Nothing for any other value.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = View<'a>> {
        let mut next = self.index + 1;
        let end = if self.token().tag == Tag::Array { self.end() } else { 0 };
        std::iter::from_fn(move || {
            let item = (next < end).then(|| self.to(next))?;
            next = item.end();
            Some(item)
        })
    }

    /// The keys and values of an object. Nothing for any other value.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (&'a str, View<'a>)> {
        let mut next = self.index + 1;
        let end = if self.token().tag == Tag::Object { self.end() } else { 0 };
        std::iter::from_fn(move || {
            let (key, value) = (next < end).then(|| (self.to(next), self.to(next + 1)))?;
            next = value.end();
            Some((key.string()?, value))
        })
    }

    /// The key of a member's value.
    pub fn key(self) -> View<'a> {
        self.to(self.index.saturating_sub(1))
    }

    pub fn get(self, key: &str) -> Option<View<'a>> {
        self.members().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// Whether it may be shown: it has begun, and is not held back.
    pub fn is_visible(self) -> bool {
        self.token().progress != Progress::Held
    }

    /// What is visible of it.
    pub fn to_value(self) -> Value {
        match self.token().tag {
            Tag::Pending | Tag::Null => Value::Null,
            Tag::False => false.into(),
            Tag::True => true.into(),
            Tag::Int => (self.token().data as i64).into(),
            Tag::UInt => self.token().data.into(),
            Tag::Float | Tag::Huge => f64::from_bits(self.token().data).into(),
            Tag::Text | Tag::Decoded => self.string().into(),
            Tag::Array => {
                let mut items = Vec::with_capacity(self.count());
                items.extend(self.items().filter(|item| item.is_visible()).map(Self::to_value));
                Value::Array(items)
            }
            Tag::Object => {
                let mut members = Map::with_capacity(self.count());
                for (key, value) in self.members().filter(|(_, value)| value.is_visible()) {
                    members.insert(key.into(), value.to_value());
                }
                Value::Object(members)
            }
        }
    }
}
