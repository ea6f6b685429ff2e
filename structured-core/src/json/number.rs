//! JSON numbers, and exact arithmetic on them.

use std::cmp::Ordering;
use std::fmt;

use serde_json::Value;

/// The longest number. An unfinished number is read again from its start, so this also bounds that work.
pub(super) const MAX_NUMBER_BYTES: usize = 512;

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

    /// Whether it is a float that has other digits than the `literal` that it was read from.
    pub(crate) fn is_rounded_from(self, literal: &str) -> bool {
        matches!(self, Self::Float(float) if compare_literals(literal, &format!("{float:e}")).is_ne())
    }

    /// Decides in decimal, where 0.3 is a multiple of 0.1.
    pub(crate) fn is_multiple_of(self, step: Self) -> bool {
        Decimal::of(self).zip(Decimal::of(step)).is_some_and(|(value, step)| value.is_multiple_of(step))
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
///
/// Its order is only for sorting: it is not the order of the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

    pub fn is_multiple_of(self, step: Self) -> bool {
        if self.digits == 0 || step.digits == 0 {
            return self.digits == 0;
        }
        // Neither has trailing zeros, so a value with finer digits than the step is no multiple of it.
        let shifted = |rest: i128, _| rest.saturating_mul(10) % step.digits;
        self.exponent >= step.exponent && (step.exponent..self.exponent).fold(self.digits % step.digits, shifted) == 0
    }

    /// `None` for a fraction. An integer past 128 bits saturates.
    pub fn to_integer(self) -> Option<i128> {
        Some(self.digits.saturating_mul(10_i128.saturating_pow(u32::try_from(self.exponent).ok()?)))
    }
}

/// The run of characters at `start` that can be part of a number.
pub(super) fn number_literal(text: &str, start: usize) -> &str {
    let rest = text.get(start..).unwrap_or_default();
    let is_numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
    &rest[..rest.bytes().take(MAX_NUMBER_BYTES + 1).take_while(is_numeric).count()]
}

/// Orders two JSON numbers by their exact values.
pub(crate) fn compare_literals(a: &str, b: &str) -> Ordering {
    let a = Exact::of(a);
    let b = Exact::of(b);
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
