//! For each node, the scalars that surely pass. The reader accepts these without looking at the node itself.

use super::{Graph, Kind, NodeId, Number, Precision, Text};
use crate::json::{JsonType, Num};

/// Inclusive ranges, each empty where the node itself always has to be checked.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct FastBounds {
    ints: (i64, i64),
    floats: (f64, f64),
    string_bytes: (usize, usize),
    pub null: bool,
    pub boolean: bool,
}

impl FastBounds {
    pub(super) fn new(graph: &Graph, id: NodeId) -> Self {
        let kind = |json| graph.kind(graph.route(id, json));
        let mut bounds = Self {
            ints: (1, 0),
            floats: (1.0, 0.0),
            string_bytes: (1, 0),
            null: matches!(kind(JsonType::Null), Kind::Null | Kind::Any),
            boolean: matches!(kind(JsonType::Boolean), Kind::Boolean | Kind::Any),
        };
        match kind(JsonType::String) {
            Kind::Any => bounds.string_bytes = (0, usize::MAX),
            Kind::Text(text) => bounds.admit_strings(text),
            _ => {}
        }
        match kind(JsonType::Number) {
            Kind::Any => {
                bounds.ints = (i64::MIN, i64::MAX);
                bounds.floats = (f64::MIN, f64::MAX);
            }
            Kind::Number(number) => bounds.admit_numbers(number),
            _ => {}
        }
        bounds
    }

    fn admit_strings(&mut self, text: &Text) {
        let Text { length, patterns, format, number, trim, is_grounded: _, is_checked_by_serde: _ } = text;
        if patterns.is_empty() && format.is_none() && number.is_none() && !trim {
            // A character takes one to four bytes.
            self.string_bytes = (length.min.saturating_mul(4).saturating_sub(3), length.max);
        }
    }

    fn admit_numbers(&mut self, number: &Number) {
        // No float is admitted for an integer, so its digits do not matter here.
        let Number {
            precision,
            needs_plain_digits: _,
            is_checked_by_serde: _,
            is_f32,
            is_grounded: _,
            min,
            max,
            multiples,
        } = number;
        let may_round_onto_bound = *is_f32 && min.iter().chain(max).any(|bound| bound.exclusive);
        if may_round_onto_bound || !multiples.is_empty() {
            return;
        }
        // Within this range every integer is a float too, so the conversions below are exact.
        const EXACT: f64 = 9e15;
        let low = min.map_or(-EXACT, |min| min.value.to_f64().max(-EXACT));
        let high = max.map_or(EXACT, |max| max.value.to_f64().min(EXACT));
        let low = if number.is_above_min(Num::Float(low)) { low } else { low.next_up() };
        let high = if number.is_below_max(Num::Float(high)) { high } else { high.next_down() };
        if low <= high {
            self.ints = (low.ceil() as i64, high.floor() as i64);
            match precision {
                Precision::Float => self.floats = (low, high),
                // A float on the bound may have been rounded onto it.
                Precision::Json => self.floats = (low.next_up(), high.next_down()),
                Precision::Integer | Precision::Decimal => {}
            }
        }
    }

    #[inline(always)]
    pub fn int(&self, int: i64) -> bool {
        self.ints.0 <= int && int <= self.ints.1
    }

    #[inline(always)]
    pub fn float(&self, float: f64) -> bool {
        self.floats.0 <= float && float <= self.floats.1
    }

    #[inline(always)]
    pub fn string(&self, bytes: usize) -> bool {
        self.string_bytes.0 <= bytes && bytes <= self.string_bytes.1
    }
}
