//! For each node, the scalars that surely pass. The reader accepts these without looking at the node itself.

use super::{Graph, Kind, NodeId, Number, Precision};
use crate::json::{JsonType, Num};

/// Inclusive ranges, each empty where a closer look is always needed.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Glance {
    ints: (i64, i64),
    floats: (f64, f64),
    string_bytes: (usize, usize),
    pub null: bool,
    pub boolean: bool,
}

impl Glance {
    pub(super) fn new(graph: &Graph, id: NodeId) -> Self {
        let kind = |json| graph.kind(graph.route(id, json));
        let mut glance = Self {
            ints: (1, 0),
            floats: (1.0, 0.0),
            string_bytes: (1, 0),
            null: matches!(kind(JsonType::Null), Kind::Null | Kind::Any),
            boolean: matches!(kind(JsonType::Boolean), Kind::Boolean | Kind::Any),
        };
        match kind(JsonType::String) {
            Kind::Any => glance.string_bytes = (0, usize::MAX),
            // A character takes one to four bytes.
            Kind::Text(text) if text.patterns.is_empty() && text.format.is_none() && !text.trim => {
                glance.string_bytes = (text.length.min.saturating_mul(4).saturating_sub(3), text.length.max);
            }
            _ => {}
        }
        match kind(JsonType::Number) {
            Kind::Any => (glance.ints, glance.floats) = ((i64::MIN, i64::MAX), (f64::MIN, f64::MAX)),
            Kind::Number(number)
                if number.is_single && number.min.iter().chain(&number.max).any(|bound| bound.exclusive) => {}
            Kind::Number(number) if number.multiples.is_empty() => glance.admit(number),
            _ => {}
        }
        glance
    }

    fn admit(&mut self, number: &Number) {
        // Within this range every integer is a float too, so the conversions below are exact.
        const EXACT: f64 = 9e15;
        let low = number.min.map_or(-EXACT, |min| min.value.to_f64().max(-EXACT));
        let high = number.max.map_or(EXACT, |max| max.value.to_f64().min(EXACT));
        let low = if number.is_above_min(Num::Float(low)) { low } else { low.next_up() };
        let high = if number.is_below_max(Num::Float(high)) { high } else { high.next_down() };
        if low <= high {
            self.ints = (low.ceil() as i64, high.floor() as i64);
            match number.precision {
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
