//! A value as a tree of facts, in which two facts are equal if the contract says that they mean the same.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde_json::Value;

use super::fields::{FieldId, Fields};
use crate::json::{Decimal, Num};
use crate::schema::{Graph, Kind, Precision};
use crate::text::fold;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tree {
    /// Null, an ignored field, or a container with no facts.
    Empty,
    Fact(Fact),
    /// An object or a tuple.
    Record(BTreeMap<Key, Tree>),
    /// Sorted, since the order of a list does not count.
    List(Vec<Tree>),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Name(String),
    Position(usize),
    /// The items that follow a tuple's own.
    Rest,
}

#[derive(Clone)]
pub(super) struct Fact {
    pub field: FieldId,
    meaning: Meaning,
    /// As it was written.
    pub value: Value,
}

impl Fact {
    pub fn is_enum_value(&self) -> bool {
        matches!(self.meaning, Meaning::EnumValue(_))
    }
}

impl Ord for Fact {
    fn cmp(&self, other: &Self) -> Ordering {
        self.meaning.cmp(&other.meaning)
    }
}

impl PartialOrd for Fact {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Fact {
    fn eq(&self, other: &Self) -> bool {
        self.meaning == other.meaning
    }
}

impl Eq for Fact {}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Meaning {
    Boolean(bool),
    Number {
        digits: i128,
        exponent: i32,
    },
    /// Compared exactly, since `a` and `A` may be two values of one enum.
    EnumValue(String),
    Text(String),
    /// In nanoseconds.
    Instant(i128),
    Duration {
        months: i64,
        nanoseconds: i128,
    },
}

/// Makes the trees of one contract's values.
pub(super) struct Facts<'a>(Fields<'a>);

impl<'a> Facts<'a> {
    pub fn new(graph: &'a Graph, ignored: &[String]) -> Result<Self, String> {
        let mut fields = Fields::new(graph);
        for path in ignored {
            fields.ignore(path)?;
        }
        Ok(Self(fields))
    }

    pub fn fields(&self) -> &Fields<'a> {
        &self.0
    }

    pub fn of(&mut self, value: &Value) -> Tree {
        self.tree(Fields::ROOT, value)
    }

    fn tree(&mut self, field: FieldId, value: &Value) -> Tree {
        if self.0.get(field).is_ignored {
            return Tree::Empty;
        }
        match value {
            Value::Null => Tree::Empty,
            Value::Object(members) => record(members.iter().map(|(key, member)| {
                let child = self.0.member(field, key);
                (Key::Name(key.clone()), self.tree(child, member))
            })),
            Value::Array(items) => self.items(field, items),
            scalar => Tree::Fact(Fact { field, meaning: self.meaning(field, scalar), value: scalar.clone() }),
        }
    }

    fn items(&mut self, field: FieldId, items: &[Value]) -> Tree {
        let tuple_length = self.0.get(field).tuple_length;
        let mut trees = items.iter().enumerate().map(|(index, item)| {
            let child = self.0.item(field, index);
            self.tree(child, item)
        });
        let positional = Vec::from_iter((0..tuple_length).map(Key::Position).zip(&mut trees));
        let mut rest = Vec::from_iter(trees.filter(|tree| *tree != Tree::Empty));
        rest.sort();
        let rest = if rest.is_empty() { Tree::Empty } else { Tree::List(rest) };
        if tuple_length == 0 { rest } else { record(positional.into_iter().chain([(Key::Rest, rest)])) }
    }

    fn meaning(&self, field: FieldId, scalar: &Value) -> Meaning {
        let kinds = || self.0.kinds(field);
        let Some(text) = scalar.as_str() else {
            let number = Num::from_json(scalar).and_then(Decimal::of);
            return match number {
                Some(number) if kinds().any(|kind| matches!(kind, Kind::Enum(_))) => {
                    Meaning::EnumValue(format!("\0{}e{}", number.digits, number.exponent))
                }
                Some(number) => number.into(),
                None => Meaning::Boolean(scalar == true),
            };
        };
        let by_value = kinds().find_map(|kind| match kind {
            Kind::Enum(choices) if choices.has_string(text) => Some(Meaning::EnumValue(text.into())),
            Kind::Text(rule) => by_format(rule.format?.name, text.trim()),
            // A decimal may be written as a string.
            Kind::Number(number) if number.precision == Precision::Decimal => Decimal::parse(text).map(Into::into),
            _ => None,
        });
        by_value.unwrap_or_else(|| Meaning::Text(fold(text)))
    }
}

impl From<Decimal> for Meaning {
    fn from(Decimal { digits, exponent }: Decimal) -> Self {
        Self::Number { digits, exponent }
    }
}

fn record(members: impl Iterator<Item = (Key, Tree)>) -> Tree {
    let members = BTreeMap::from_iter(members.filter(|(_, tree)| *tree != Tree::Empty));
    if members.is_empty() { Tree::Empty } else { Tree::Record(members) }
}

/// For the formats that can spell one value in several ways. A `date` cannot.
fn by_format(format: &str, text: &str) -> Option<Meaning> {
    const DAY: i128 = 24 * 3600 * 1_000_000_000;
    let instant = |text: &str| text.parse().ok().map(Timestamp::as_nanosecond);
    match format {
        "date-time" => instant(text).map(Meaning::Instant),
        "partial-date-time" => instant(&format!("{text}Z")).map(Meaning::Instant),
        "time" => instant(&format!("1970-01-01T{text}")).map(|time| Meaning::Instant(time.rem_euclid(DAY))),
        "partial-time" => instant(&format!("1970-01-01T{text}Z")).map(Meaning::Instant),
        "duration" => {
            let span: Span = text.parse().ok()?;
            let rest = span.years(0).months(0).to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            let months = 12 * i64::from(span.get_years()) + i64::from(span.get_months());
            Some(Meaning::Duration { months, nanoseconds: rest.as_nanos() })
        }
        _ => None,
    }
}
