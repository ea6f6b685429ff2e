//! When two JSON values are the same, and which repeat.

use foldhash::{HashSet, HashSetExt};
use serde_json::Value;

use super::{Num, Tag, View};

/// A value under JSON Schema's equality: `1.0` is `1`, and the order of keys does not count.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Identity<'a> {
    Null,
    Boolean(bool),
    Integer(i128),
    Fraction(u64),
    String(&'a str),
    Array(Vec<Self>),
    Object(Vec<(&'a str, Self)>),
}

impl<'a> Identity<'a> {
    pub fn of(view: View<'a>) -> Self {
        match view.token().tag {
            Tag::False => Self::Boolean(false),
            Tag::True => Self::Boolean(true),
            Tag::Array => Self::Array(view.items().map(Self::of).collect()),
            Tag::Object => Self::object(view.members().map(|(key, value)| (key, Self::of(value))).collect()),
            _ => Self::scalar(view.string(), view.number()),
        }
    }

    pub fn of_value(value: &'a Value) -> Self {
        match value {
            Value::Bool(boolean) => Self::Boolean(*boolean),
            Value::Array(items) => Self::Array(items.iter().map(Self::of_value).collect()),
            Value::Object(members) => {
                Self::object(members.iter().map(|(key, value)| (&**key, Self::of_value(value))).collect())
            }
            _ => Self::scalar(value.as_str(), Num::from_json(value)),
        }
    }

    fn scalar(string: Option<&'a str>, number: Option<Num>) -> Self {
        match number {
            Some(Num::Int(int)) => Self::Integer(int),
            Some(Num::Float(float)) if float.fract() == 0.0 && float.abs() < 1e38 => Self::Integer(float as i128),
            Some(Num::Float(float)) => Self::Fraction(float.to_bits()),
            None => string.map_or(Self::Null, Self::String),
        }
    }

    fn object(mut members: Vec<(&'a str, Self)>) -> Self {
        members.sort_by_key(|(key, _)| *key);
        Self::Object(members)
    }
}

/// The finished items of `array` that equal an earlier one.
pub(crate) fn repeated_items(array: View<'_>) -> impl Iterator<Item = View<'_>> {
    let mut seen = HashSet::with_capacity(array.count());
    array.items().filter(move |item| item.is_done() && !seen.insert(Identity::of(*item)))
}

/// The values in `object` whose key came earlier too.
pub(crate) fn repeated_keys(object: View<'_>) -> impl Iterator<Item = View<'_>> {
    // Most objects are small, and comparing a few keys beats allocating a set.
    let mut few = [""; 12];
    let mut many = HashSet::with_capacity(object.count().saturating_sub(few.len()) * 2);
    let is_few = object.count() <= few.len();
    object.members().enumerate().filter_map(move |(position, (key, value))| {
        let is_repeat = match few.get_mut(..=position).filter(|_| is_few).and_then(<[_]>::split_last_mut) {
            Some((slot, earlier)) => {
                *slot = key;
                earlier.contains(&key)
            }
            None => !many.insert(key),
        };
        is_repeat.then_some(value)
    })
}
