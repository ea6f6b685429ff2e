//! The node for JSON numbers, and exact arithmetic on them.

use std::cmp::Ordering;
use std::fmt;

use serde_json::Value;

/// A number that compares exactly, whether it is an integer or not.
#[derive(Clone, Copy, Debug)]
pub enum Num {
    /// An integer.
    Int(i128),
    /// Any other number.
    Float(f64),
}

impl Num {
    pub(crate) fn from_json(value: &Value) -> Option<Self> {
        let number = value.as_number()?;
        number.as_i128().map(Self::Int).or_else(|| number.as_f64().map(Self::Float))
    }

    pub(crate) fn to_json(self) -> Value {
        match self {
            Self::Int(int) => serde_json::Number::from_i128(int).map_or_else(|| self.to_f64().into(), Value::Number),
            Self::Float(float) if float.fract() == 0.0 && float.abs() < 1e15 => (float as i64).into(),
            Self::Float(float) => float.into(),
        }
    }

    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }

    /// Decides in decimal, where 0.3 is a multiple of 0.1.
    pub(crate) fn is_multiple_of(self, step: Self) -> bool {
        let (Some(value), Some(step)) = (Decimal::of(self), Decimal::of(step)) else { return false };
        if value.digits == 0 || step.digits == 0 {
            return value.digits == 0;
        }
        // Neither has trailing zeros, so a value with finer digits than the step is no multiple of it.
        value.exponent >= step.exponent
            && (step.exponent..value.exponent)
                .fold(value.digits % step.digits, |rest, _| rest.saturating_mul(10) % step.digits)
                == 0
    }
}

impl PartialEq for Num {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Num {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        // Rounding keeps order, so only a tie between the rounded values needs a closer look.
        match (*self, *other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(&b)),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b),
            (Self::Int(a), Self::Float(b)) => Some((a as f64).partial_cmp(&b)?.then(a.cmp(&(b as i128)))),
            (Self::Float(_), Self::Int(_)) => other.partial_cmp(self).map(Ordering::reverse),
        }
    }
}

impl fmt::Display for Num {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_json().fmt(f)
    }
}

macro_rules! num_from_integer {
    ($($int:ty)*) => {$(
        impl From<$int> for Num {
            fn from(int: $int) -> Self {
                Self::Int(i128::try_from(int).unwrap_or(i128::MAX))
            }
        }
    )*};
}

num_from_integer!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

impl From<f64> for Num {
    fn from(float: f64) -> Self {
        Self::Float(float)
    }
}

impl From<f32> for Num {
    /// Goes through decimal, so that `0.1_f32` is 0.1 and not 0.10000000149.
    fn from(float: f32) -> Self {
        Self::Float(float.to_string().parse().unwrap_or(f64::NAN))
    }
}

/// A number as it was written: `digits` times ten to the `exponent`, with no trailing zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Decimal {
    pub digits: i128,
    pub exponent: i32,
}

impl Decimal {
    /// Reads a JSON number. `None` if it has more significant digits than 128 bits hold.
    pub fn parse(literal: &str) -> Option<Self> {
        let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{whole}{fraction}");
        let significant = all.trim_end_matches('0');
        if matches!(significant, "" | "-") {
            return Some(Self { digits: 0, exponent: 0 });
        }
        let shift = i32::try_from(all.len() - significant.len()).ok()? - i32::try_from(fraction.len()).ok()?;
        Some(Self { digits: significant.parse().ok()?, exponent: exponent.parse::<i32>().ok()?.checked_add(shift)? })
    }

    pub fn of(number: Num) -> Option<Self> {
        match number {
            Num::Int(int) => Self::parse(&int.to_string()),
            Num::Float(float) => Self::parse(&format!("{float:e}")),
        }
    }

    /// `None` for a fraction. An integer past 128 bits saturates.
    pub fn to_integer(self) -> Option<i128> {
        Some(self.digits.saturating_mul(10_i128.saturating_pow(u32::try_from(self.exponent).ok()?)))
    }
}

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
    /// The bounds are just those of its Rust type, so serde checks them too.
    pub is_own_range: bool,
    /// It is rounded to an `f32`, which must keep to an exclusive bound as well.
    pub is_single: bool,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    pub multiples: Vec<Num>,
}

impl Number {
    pub fn new(precision: Precision) -> Self {
        Self {
            precision,
            needs_plain_digits: false,
            is_own_range: false,
            is_single: false,
            min: None,
            max: None,
            multiples: Vec::new(),
        }
    }

    /// A Rust type with this range.
    pub fn between(precision: Precision, min: Num, max: Num) -> Self {
        let [min, max] = [min, max].map(|value| Some(Bound { value, exclusive: false }));
        Self { min, max, is_own_range: true, ..Self::new(precision) }
    }

    pub fn is_integer(&self) -> bool {
        self.precision == Precision::Integer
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

    /// Whether `value` is in range, but lands on an exclusive bound once it is an `f32`.
    pub fn rounds_onto_bound(&self, value: Num) -> bool {
        let is_hit = |bound: &Bound| bound.exclusive && bound.value.to_f64() as f32 == value.to_f64() as f32;
        self.is_single && self.min.iter().chain(&self.max).any(is_hit)
    }

    pub fn is_above_min(&self, value: Num) -> bool {
        self.min.is_none_or(|min| value > min.value || (value == min.value && !min.exclusive))
    }

    pub fn is_below_max(&self, value: Num) -> bool {
        self.max.is_none_or(|max| value < max.value || (value == max.value && !max.exclusive))
    }
}
