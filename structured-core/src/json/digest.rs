//! Hashes that are the same in every build.
//!
//! Users store them, so nothing here may depend on the platform, on a hash map's order, or on how a library prints
//! numbers.

use std::hash::Hasher;

use fnv::FnvHasher;
use serde_json::Value;

use super::Identity;

pub(crate) fn data(value: &Value) -> u64 {
    fn digest(identity: &Identity<'_>) -> u64 {
        match identity {
            Identity::Null => 0,
            Identity::Boolean(boolean) => list([1, u64::from(*boolean)]),
            Identity::Integer(integer) => list([2, text(&integer.to_string())]),
            Identity::Fraction(bits) => list([3, *bits]),
            Identity::String(string) => list([4, text(string)]),
            Identity::Array(items) => list([5, list(items.iter().map(digest))]),
            Identity::Object(members) => {
                list([6, set(members.iter().map(|(key, value)| list([text(key), digest(value)])))])
            }
        }
    }
    digest(&Identity::of_value(value))
}

pub(crate) fn text(text: &str) -> u64 {
    bytes(text.as_bytes())
}

pub(crate) fn bytes(bytes: &[u8]) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

pub(crate) fn list(parts: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = FnvHasher::default();
    for part in parts {
        hasher.write(&part.to_le_bytes());
    }
    hasher.finish()
}

pub(crate) fn set(parts: impl IntoIterator<Item = u64>) -> u64 {
    let mut parts: Vec<_> = parts.into_iter().collect();
    parts.sort_unstable();
    list(parts)
}
