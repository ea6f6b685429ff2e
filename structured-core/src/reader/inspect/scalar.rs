//! Strings, numbers and enum values.

use std::cmp::Ordering;

use super::{Fit, Inspector, wording};
use crate::json::{Decimal, Identity, Num, Tag, Token, View, compare_literals};
use crate::schema::{Bound, Enum, Kind, Number, Precision, Text};
use crate::work;

/// How many significant digits survive a trip through a float.
const FLOAT_DIGITS: u32 = 15;

impl Inspector<'_> {
    pub(super) fn text(&mut self, rule: &Text, view: View<'_>) -> Fit {
        let written = view.string().unwrap_or_default();
        let text = rule.normalise(written);
        let mut fit = Fit::Yes;
        work::spend(written.len() / 256);
        if !rule.has_length(text) && (view.is_done() || text.chars().count() > rule.length.max) {
            let message = || wording::wrong_length(&Kind::Text(rule.clone()), text.chars().count(), view.is_done());
            fit = self.fail(view, "invalid_length", message);
        }
        if !view.is_done() {
            return fit;
        }
        for pattern in &rule.patterns {
            if self.is_settled(fit) || pattern.is_match(text) {
                continue;
            }
            fit = self.fail(view, "invalid_pattern", || format!("expected a string that matches {}", pattern.source()));
        }
        if let Some(format) = rule.format.filter(|format| !format.is_match(text)) {
            fit = self.fail(view, "invalid_format", || {
                format!("expected a valid {}, such as {}", format.name, format.example)
            });
        }
        if text.len() < written.len() {
            let token = view.token();
            let start = token.low() + written.find(text).unwrap_or(0);
            fit = fit.min(self.edit(view, Token::pair(token.tag, view.offset(), start, start + text.len())));
        }
        fit
    }

    pub(super) fn any_scalar(&mut self, view: View<'_>) -> Fit {
        match view.token().tag {
            Tag::Float | Tag::Huge => self.number(&Number::new(Precision::Json), view),
            _ => Fit::Yes,
        }
    }

    pub(super) fn number(&mut self, rule: &Number, view: View<'_>) -> Fit {
        let Some(mut number) = view.number() else { return Fit::Yes };
        let mut fit = Fit::Yes;
        if let Num::Float(float) = number {
            let is_huge = view.token().tag == Tag::Huge;
            let too_large = |inspector: &mut Self| inspector.fail(view, "out_of_range", || wording::too_large(rule));
            match rule.precision {
                _ if !float.is_finite() => return too_large(self),
                Precision::Json if is_huge => return too_large(self),
                Precision::Json | Precision::Float => {}
                Precision::Decimal if Decimal::parse(view.literal()).is_some_and(is_exact_decimal) => {}
                Precision::Decimal => {
                    return self.fail(view, "out_of_range", || "write a decimal this long as a string".into());
                }
                Precision::Integer if rule.needs_plain_digits && !is_huge && view.literal() != "-0" => {
                    return self.fail(view, "invalid_type", || "expected an integer, with no point or exponent".into());
                }
                Precision::Integer => {
                    let whole = if float.abs() > 2e19 {
                        Some(i128::MAX)
                    } else {
                        Decimal::parse(view.literal()).and_then(Decimal::to_integer)
                    };
                    let Some(whole) = whole else {
                        return self.fail(view, "invalid_type", || "expected an integer, found a fraction".into());
                    };
                    let Some(token) = Token::integer(view.offset(), whole) else { return too_large(self) };
                    (number, fit) = (Num::Int(whole), self.edit(view, token));
                }
            }
        }
        // An untyped number may be passed on as it was written, so its own digits have to fit as well.
        let written = (rule.precision == Precision::Json && matches!(number, Num::Float(_))).then(|| view.literal());
        let is_past = |bound: Option<Bound>, side: Ordering| match (bound, written) {
            (Some(bound), Some(written)) if bound.value.to_f64() == number.to_f64() => {
                compare_literals(written, &bound.value.to_string()) == side
            }
            _ => false,
        };
        let is_in_range = rule.is_above_min(number) && rule.is_below_max(number) && !rule.rounds_onto_bound(number);
        if !is_in_range || is_past(rule.min, Ordering::Less) || is_past(rule.max, Ordering::Greater) {
            fit = self.fail(view, "out_of_range", || wording::wrong_range(rule, number));
        }
        work::spend(rule.multiples.len());
        let is_multiple = |step: Num| number.is_multiple_of(step) && written.is_none_or(|_| !is_rounded(view));
        for step in rule.multiples.iter().filter(|step| !is_multiple(**step)) {
            fit = self.fail(view, "not_multiple", || format!("expected a multiple of {step}"));
        }
        fit
    }

    pub(super) fn choice(&mut self, choices: &Enum, view: View<'_>) -> Fit {
        let fits = match view.string() {
            Some(text) if view.is_done() => work::spend(work::of_reading(text)) && choices.has_string(text),
            Some(prefix) => {
                choices.values.iter().filter_map(|value| value.as_str()).any(|value| value.starts_with(prefix))
            }
            None if !view.is_done() => true,
            None => {
                work::spend(view.weight());
                choices.has(&Identity::of(view)) && !(view.index..view.end()).any(|index| is_rounded(view.to(index)))
            }
        };
        if !fits {
            return self.fail(view, "invalid_enum", || format!("expected {}", wording::one_of(&choices.values)));
        }
        // An enum of integers is an integer type, so `1.0` has to reach serde as `1`.
        match view.token().tag {
            Tag::Float if choices.is_whole => self.number(&Number::new(Precision::Integer), view),
            _ => self.any(view),
        }
    }
}

/// Whether it is a number whose float has other digits than the text.
fn is_rounded(view: View<'_>) -> bool {
    matches!(view.number(), Some(Num::Float(float)) if compare_literals(view.literal(), &format!("{float:e}")).is_ne())
}

/// Whether it reaches a 28-digit decimal unchanged.
fn is_exact_decimal(number: Decimal) -> bool {
    number.digits.unsigned_abs() < 10_u128.pow(FLOAT_DIGITS) && (-28..=13).contains(&number.exponent)
}
