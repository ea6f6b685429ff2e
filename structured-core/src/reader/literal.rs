//! Numbers with the digits that the text has, which a float may lose.

use std::cmp::Ordering;

use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Tag, View};

/// Orders two JSON numbers by their exact values.
pub(super) fn compare(a: &str, b: &str) -> Ordering {
    let (a, b) = (Exact::of(a), Exact::of(b));
    let magnitudes = (a.point, &a.digits).cmp(&(b.point, &b.digits));
    a.sign.cmp(&b.sign).then(if a.sign < 0 { magnitudes.reverse() } else { magnitudes })
}

/// `0.digits` times ten to the `point`, with no zero at either end of the digits.
struct Exact {
    sign: i8,
    point: i64,
    digits: String,
}

impl Exact {
    fn of(literal: &str) -> Self {
        let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = format!("{whole}{fraction}");
        let digits = all.trim_matches('0');
        if digits.is_empty() {
            return Self { sign: 0, point: 0, digits: String::new() };
        }
        let leading_zeros = all.len() - all.trim_start_matches('0').len();
        // A float takes an exponent of any length, and the cast saturates.
        let exponent = exponent.parse::<f64>().unwrap_or_default() as i64;
        let point = exponent.saturating_add(whole.len() as i64 - leading_zeros as i64);
        Self { sign: if mantissa.starts_with('-') { -1 } else { 1 }, point, digits: digits.into() }
    }
}

/// A finished value that serialises to JSON with each number as it was written.
pub(super) struct AsWritten<'a>(pub View<'a>);

impl Serialize for AsWritten<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let view = self.0;
        match (view.token().tag, view.string()) {
            (Tag::Array, _) => serializer.collect_seq(view.items().map(Self)),
            (Tag::Object, _) => serializer.collect_map(view.members().map(|(key, value)| (key, Self(value)))),
            (Tag::Float | Tag::Huge, _) => {
                serde_json::from_str::<&RawValue>(view.literal()).map_err(S::Error::custom)?.serialize(serializer)
            }
            (_, Some(text)) => serializer.serialize_str(text),
            _ => view.to_value().serialize(serializer),
        }
    }
}
