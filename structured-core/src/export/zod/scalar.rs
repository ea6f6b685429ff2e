//! Numbers, strings and enums in Zod.

use serde_json::Value;

use super::{Helper, Zod};
use crate::export::emitter::MAX_SAFE;
use crate::export::{regex, syntax};
use crate::json::Num;
use crate::schema::{Bound, Enum, Length, Number, Pattern, Precision, StringFormat, Text};
use crate::text::shorten;

/// Up to here, the tolerance in Zod's own `multipleOf` cannot hide a whole remainder.
const MAX_PLAIN_MULTIPLE: f64 = 1e12;

impl Zod<'_> {
    pub(super) fn number(&mut self, number: &Number) -> String {
        self.emitter.omit_wide_integers(number);
        // JavaScript cannot tell `1.0` from `1`, and has no `f32`.
        let Number {
            precision,
            needs_plain_digits: _,
            is_checked_by_serde: _,
            is_f32: _,
            is_grounded,
            mut min,
            mut max,
            ref multiples,
        } = *number;
        self.omit_grounding(is_grounded);
        let is_at = |bound: Option<Bound>, limit: Num| bound == Some(Bound { value: limit, exclusive: false });
        let mut code = String::from(if number.is_integer() { "z.int()" } else { "z.number()" });
        if number.is_integer() {
            for (name, low, high) in
                [("int32", i32::MIN.into(), i32::MAX.into()), ("uint32", 0.into(), u32::MAX.into())]
            {
                if is_at(min, low) && is_at(max, high) {
                    code = format!("z.{name}()");
                    min = None;
                    max = None;
                }
            }
            // `z.int()` refuses whatever lies beyond.
            min.take_if(|min| min.value.to_f64() < -MAX_SAFE);
            max.take_if(|max| max.value.to_f64() > MAX_SAFE);
        }
        for (bound, inclusive, exclusive) in [(min, "min", "gt"), (max, "max", "lt")] {
            if let Some(bound) = bound {
                code += &format!(".{}({})", if bound.exclusive { exclusive } else { inclusive }, bound.value);
            }
        }
        let is_small =
            |bound: Option<Bound>| bound.is_some_and(|bound| bound.value.to_f64().abs() <= MAX_PLAIN_MULTIPLE);
        let is_plain = number.is_integer() && is_small(number.min) && is_small(number.max);
        for step in multiples {
            code += &match step {
                Num::Int(_) if is_plain && step.to_f64() <= MAX_PLAIN_MULTIPLE => format!(".multipleOf({step})"),
                _ => format!(".check({}({step}))", self.helper(Helper::MultipleOf)),
            };
        }
        if precision == Precision::Decimal {
            code += &format!(".check({}())", self.helper(Helper::ShortDecimal));
        }
        code
    }

    fn omit_grounding(&mut self, is_grounded: bool) {
        if is_grounded {
            self.emitter.omit("that it stands in the user's text".into());
        }
    }

    pub(super) fn text(&mut self, text: &Text) -> String {
        let Text { length: limits, patterns, format, number, trim, is_grounded, is_checked_by_serde: _ } = text;
        self.omit_grounding(*is_grounded);
        // Zod 4.5 throws on such limits.
        if limits.min > limits.max {
            return "z.never()".into();
        }
        let mut code = match (trim, format.map(|format| self.format(format))) {
            (false, None) => "z.string()".into(),
            (true, None) => "z.string().trim()".into(),
            (false, Some(format)) => format,
            (true, Some(format)) => format!("z.string().trim().check({format})"),
        };
        code += &length(*limits);
        for pattern in patterns {
            code.extend(self.pattern(pattern).map(|literal| format!(".regex({literal})")));
        }
        if let Some(number) = number {
            let bounds = [(number.min, ">", ">="), (number.max, "<", "<=")].into_iter();
            let bounds = bounds
                .filter_map(|(bound, open, closed)| Some((if bound?.exclusive { open } else { closed }, bound?.value)));
            for (test, limit) in bounds.chain(number.multiples.iter().map(|step| ("a multiple of", *step))) {
                code += &format!(".check({}({test:?}, {limit}))", self.helper(Helper::DecimalIs));
            }
        }
        code
    }

    /// The literal. Without one, the pattern is named as an omission.
    pub(super) fn pattern(&mut self, pattern: &Pattern) -> Option<String> {
        self.emitter.spend(pattern.source().len());
        let literal = regex::literal(pattern.source());
        if literal.is_none() {
            self.emitter.omit(format!("the pattern {}", syntax::string(&shorten(pattern.source(), 100))));
        }
        literal
    }

    fn format(&mut self, format: &StringFormat) -> String {
        let mut key = syntax::type_name(format.name);
        key[..1].make_ascii_lowercase();
        self.formats.entry(key.clone()).or_insert_with(|| {
            let limit = if format.max_length < usize::MAX {
                format!("^(?!.{{{}}})", format.max_length + 1)
            } else {
                "^".into()
            };
            let literal = regex::literal(&format.pattern().replacen('^', &limit, 1)).unwrap_or_default();
            format!("z.stringFormat({}, {literal})", syntax::string(format.name))
        });
        format!("formats.{key}")
    }

    pub(super) fn choices(&mut self, choices: &Enum) -> String {
        // JavaScript could not tell such a value from its neighbours.
        let values: Vec<_> = choices.values.iter().filter(|value| !has_unsafe_integer(value)).collect();
        let literals: Vec<_> = values.iter().map(|value| syntax::json(value)).collect();
        if literals.is_empty() {
            "z.never()".into()
        } else if values.iter().any(|value| value.is_object() || value.is_array()) {
            let texts: Vec<_> = values.iter().map(|value| syntax::string(&value.to_string())).collect();
            format!("{}<{}>({})", self.helper(Helper::Constant), literals.join(" | "), syntax::list(&texts))
        } else if let [literal] = &literals[..] {
            format!("z.literal({literal})")
        } else if values.iter().all(|value| value.is_string()) {
            format!("z.enum({})", syntax::list(&literals))
        } else {
            format!("z.literal({})", syntax::list(&literals))
        }
    }
}

/// The calls that limit a string's or a list's length.
pub(super) fn length(Length { min, max }: Length) -> String {
    match (min, max) {
        (0, usize::MAX) => String::new(),
        (0, _) => format!(".max({max})"),
        (_, usize::MAX) => format!(".min({min})"),
        _ if min == max => format!(".length({min})"),
        _ => format!(".min({min}).max({max})"),
    }
}

fn has_unsafe_integer(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unsafe_integer),
        Value::Object(members) => members.values().any(has_unsafe_integer),
        _ => matches!(Num::from_json(value), Some(int @ Num::Int(_)) if int.to_f64().abs() > MAX_SAFE),
    }
}
