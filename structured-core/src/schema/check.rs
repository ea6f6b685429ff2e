//! Whether a string or a number keeps to its constraints. This is the only place that decides.
//!
//! The inspector words what is found here. The reader's fast path, the importer and the diff only ask for a yes or a no.
//! The constraints of a list or an object need verdicts on what is inside it, so the inspector applies those itself.

use std::cmp::Ordering;
use std::ops::ControlFlow::{self, Break, Continue};

use serde_json::Value;

use super::{Bound, Enum, Kind, Length, Number, Pattern, Precision, StringFormat, Text};
use crate::json::{Decimal, Num, Tag, Token, View, compare_literals};

/// How many significant digits survive a trip through a float.
const FLOAT_DIGITS: u32 = 15;

/// A constraint that a string breaks.
pub(crate) enum TextBreach<'a> {
    Length,
    Pattern(&'a Pattern),
    Format(&'a StringFormat),
    Number(&'a Number, NumberBreach),
}

/// A constraint that a number breaks.
pub(crate) enum NumberBreach {
    Range,
    Multiple(Num),
}

/// Why a number cannot be held at a node's [`Precision`].
pub(crate) enum PrecisionLoss {
    TooLarge,
    TooManyDigits,
    NotPlainDigits,
    Fraction,
}

impl Kind {
    /// Whether this node of one JSON type takes `value`, a scalar that a schema lists. Any other node takes none.
    pub fn accepts_scalar(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Null, Value::Null) | (Self::Boolean, Value::Bool(_)) => true,
            (Self::Text(text), Value::String(string)) => {
                text.check(text.normalise(string), |_| Break(())).is_continue()
            }
            (Self::Number(number), _) => Num::from_json(value).is_some_and(|value| {
                let is_whole = value.to_f64().fract() == 0.0;
                (is_whole || !number.is_integer()) && number.check(value, None, |_| Break(())).is_continue()
            }),
            _ => false,
        }
    }
}

/// White space is JavaScript's, so that a frontend trims alike.
#[inline]
fn trim(text: &str) -> &str {
    text.trim_matches(jsonschema_regex::is_ecma_whitespace)
}

impl Enum {
    /// `text` as it is compared with the values.
    pub fn normalise<'a>(&self, text: &'a str) -> &'a str {
        if self.trim { trim(text) } else { text }
    }
}

impl Text {
    /// `text` as the checks see it.
    #[inline]
    pub fn normalise<'a>(&self, text: &'a str) -> &'a str {
        if self.trim { trim(text) } else { text }
    }

    /// Calls `report` for each constraint that a normalised `text` breaks. Patterns are paid for on the work meter.
    #[inline]
    pub fn check(&self, text: &str, report: impl FnMut(TextBreach<'_>) -> ControlFlow<()>) -> ControlFlow<()> {
        self.check_with(text, Pattern::is_match, report)
    }

    /// Whether `text` passes just as it is. It says no where a yes would be slow to reach, since nothing is metered.
    #[inline]
    pub fn accepts_quickly(&self, text: &str) -> bool {
        const MAX_PATTERNS: usize = 4;
        let is_match = |pattern: &Pattern, text: &str| pattern.quick_match(text) == Some(true);
        self.patterns.len() <= MAX_PATTERNS
            && self.normalise(text).len() == text.len()
            && self.check_with(text, is_match, |_| Break(())).is_continue()
    }

    #[inline(always)]
    fn check_with(
        &self,
        text: &str,
        is_match: impl Fn(&Pattern, &str) -> bool,
        mut report: impl FnMut(TextBreach<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let Self { length, patterns, format, number, trim: _, is_grounded: _, is_checked_by_serde: _ } = self;
        if !has_length(text, *length) {
            report(TextBreach::Length)?;
        }
        for pattern in patterns {
            if !is_match(pattern, text) {
                report(TextBreach::Pattern(pattern))?;
            }
        }
        if let Some(format) = format
            && !format.is_match(text)
        {
            report(TextBreach::Format(format))?;
        }
        if let Some(number) = number {
            number.check_digits(text, &mut |breach| report(TextBreach::Number(number, breach)))?;
        }
        Continue(())
    }

    /// What an unfinished string breaks, whatever is added to it.
    pub fn breach_of_prefix(&self, prefix: &str) -> Option<TextBreach<'_>> {
        (!has_length(prefix, Length { min: 0, ..self.length })).then_some(TextBreach::Length)
    }
}

#[inline]
fn has_length(text: &str, length: Length) -> bool {
    // A character takes one to four bytes, so most strings need no counting.
    (text.len() <= length.max && text.len().div_ceil(4) >= length.min)
        || length.contains(bytecount::num_chars(text.as_bytes()))
}

impl Number {
    /// Whether the float at `view` can be held at this precision. For an integer, such as `1.0`, gives its own token.
    pub fn convert(&self, float: f64, view: View<'_>) -> Result<Option<Token>, PrecisionLoss> {
        if !float.is_finite() {
            return Err(PrecisionLoss::TooLarge);
        }
        let is_huge = view.token().tag == Tag::Huge;
        match self.precision {
            Precision::Json if is_huge => Err(PrecisionLoss::TooLarge),
            Precision::Json | Precision::Float => Ok(None),
            Precision::Decimal if Decimal::parse(view.literal()).is_some_and(is_exact_decimal) => Ok(None),
            Precision::Decimal => Err(PrecisionLoss::TooManyDigits),
            Precision::Integer if self.needs_plain_digits && !is_huge && view.literal() != "-0" => {
                Err(PrecisionLoss::NotPlainDigits)
            }
            Precision::Integer if float.abs() > 2e19 => Err(PrecisionLoss::TooLarge),
            Precision::Integer => {
                let whole =
                    Decimal::parse(view.literal()).and_then(Decimal::to_integer).ok_or(PrecisionLoss::Fraction)?;
                Token::integer(view.offset(), whole).map(Some).ok_or(PrecisionLoss::TooLarge)
            }
        }
    }

    /// Calls `report` for each constraint that `value` breaks. With `written`, the digits that a float was rounded from
    /// have to fit as well.
    #[inline]
    pub fn check(
        &self,
        value: Num,
        written: Option<&str>,
        mut report: impl FnMut(NumberBreach) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        // `convert` checks the first two.
        let Self {
            precision: _,
            needs_plain_digits: _,
            is_checked_by_serde: _,
            is_f32,
            is_grounded: _,
            min,
            max,
            multiples,
        } = self;
        let is_past = |bound: &Bound, outward: Ordering| {
            let rounds_onto_it = *is_f32 && bound.exclusive && bound.value.to_f64() as f32 == value.to_f64() as f32;
            let was_written_past_it = written.is_some_and(|digits| {
                bound.value.to_f64() == value.to_f64() && compare_literals(digits, &bound.value.to_string()) == outward
            });
            rounds_onto_it || was_written_past_it
        };
        let is_in_range = self.is_above_min(value)
            && self.is_below_max(value)
            && !min.as_ref().is_some_and(|min| is_past(min, Ordering::Less))
            && !max.as_ref().is_some_and(|max| is_past(max, Ordering::Greater));
        if !is_in_range {
            report(NumberBreach::Range)?;
        }
        for &step in multiples {
            if !value.is_multiple_of(step) || written.is_some_and(|digits| value.is_rounded_from(digits)) {
                report(NumberBreach::Multiple(step))?;
            }
        }
        Continue(())
    }

    /// The same for a decimal in a string, with every digit of it. Any other text breaks that string's pattern.
    #[cold]
    fn check_digits(&self, digits: &str, report: &mut dyn FnMut(NumberBreach) -> ControlFlow<()>) -> ControlFlow<()> {
        let Some(value) = Decimal::parse(digits).filter(|_| !digits.contains(['e', 'E'])) else { return Continue(()) };
        let is_past = |bound: Option<Bound>, outward: Ordering| {
            bound.is_some_and(|bound| {
                let order = compare_literals(digits, &bound.value.to_string());
                order == outward || (order.is_eq() && bound.exclusive)
            })
        };
        if is_past(self.min, Ordering::Less) || is_past(self.max, Ordering::Greater) {
            report(NumberBreach::Range)?;
        }
        for &step in &self.multiples {
            if !Decimal::of(step).is_some_and(|step| value.is_multiple_of(step)) {
                report(NumberBreach::Multiple(step))?;
            }
        }
        Continue(())
    }

    pub fn is_above_min(&self, value: Num) -> bool {
        self.min.is_none_or(|min| value > min.value || (value == min.value && !min.exclusive))
    }

    pub fn is_below_max(&self, value: Num) -> bool {
        self.max.is_none_or(|max| value < max.value || (value == max.value && !max.exclusive))
    }
}

/// Whether it reaches a 28-digit decimal unchanged.
fn is_exact_decimal(number: Decimal) -> bool {
    number.digits.unsigned_abs() < 10_u128.pow(FLOAT_DIGITS) && (-28..=13).contains(&number.exponent)
}
