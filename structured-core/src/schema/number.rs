//! The node for JSON numbers.

use crate::json::Num;

/// One end of a range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bound {
    pub value: Num,
    pub exclusive: bool,
}

/// What a number is read into, which decides what would be lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Precision {
    /// A whole number of at most 64 bits. `1.0` and `1e2` count.
    Integer,
    /// Any number, except an integer past 64 bits, which `serde_json::Value` would round.
    #[default]
    Json,
    /// A float, which is expected to round.
    Float,
    /// A decimal, which passes through a float on its way and so must survive that.
    #[cfg_attr(not(feature = "rust_decimal"), allow(dead_code))]
    Decimal,
}

#[derive(Clone, Debug)]
pub(crate) struct Number {
    pub precision: Precision,
    /// `1.0` is not an integer, as in draft 4.
    pub needs_plain_digits: bool,
    /// Its bounds are just those of its Rust type, such as `u8`.
    pub is_checked_by_serde: bool,
    /// It is rounded to an `f32`, which must keep to an exclusive bound as well.
    pub is_f32: bool,
    /// It must stand in the user's text. Only a call can check that.
    pub is_grounded: bool,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    pub multiples: Vec<Num>,
}

impl Number {
    pub fn new(precision: Precision) -> Self {
        Self {
            precision,
            needs_plain_digits: false,
            is_checked_by_serde: false,
            is_f32: false,
            is_grounded: false,
            min: None,
            max: None,
            multiples: Vec::new(),
        }
    }

    /// A Rust type with this range.
    pub fn between(precision: Precision, min: Num, max: Num) -> Self {
        let [min, max] = [min, max].map(|value| Some(Bound { value, exclusive: false }));
        Self { min, max, is_checked_by_serde: true, ..Self::new(precision) }
    }

    pub fn is_integer(&self) -> bool {
        self.precision == Precision::Integer
    }

    /// Whether its minimum is past its maximum.
    pub fn is_empty(&self) -> bool {
        self.min.is_some_and(|min| !self.is_below_max(min.value))
    }

    /// The same with only its range, for putting that into words.
    pub fn range(&self) -> Self {
        Self { min: self.min, max: self.max, ..Self::new(self.precision) }
    }

    /// Raises the minimum to `bound`, unless it is higher already.
    pub fn at_least(&mut self, bound: Bound) {
        if self.is_above_min(bound.value) {
            self.min = Some(bound);
        }
    }

    /// Lowers the maximum to `bound`, unless it is lower already.
    pub fn at_most(&mut self, bound: Bound) {
        if self.is_below_max(bound.value) {
            self.max = Some(bound);
        }
    }
}
