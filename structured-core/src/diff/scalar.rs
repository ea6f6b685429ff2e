//! Changes to listed values, numbers and strings.

use foldhash::HashSet;
use serde_json::Value;

use super::differ::{Differ, PathId};
use super::{Breaks, Side};
use crate::json::{Identity, JsonType, Num};
use crate::schema::{Bound, Kind, Length, NodeId, Number, Precision, Text, words};
use crate::work;

static NULL: [Value; 1] = [Value::Null];
static BOOLEANS: [Value; 2] = [Value::Bool(true), Value::Bool(false)];

impl Differ<'_> {
    /// The values that one side lists and the other does not allow.
    pub(super) fn values(&mut self, nodes: &[Vec<NodeId>; 2], at: PathId) {
        let kinds = [0, 1].map(|side| nodes[side].iter().map(|id| self.graphs[side].kind(*id)).collect::<Vec<_>>());
        for side in Side::BOTH {
            let [own, other] = side.own_first(kinds.each_ref());
            let known: HashSet<_> = other.iter().flat_map(|kind| listed(kind)).map(Identity::of_value).collect();
            let mut lost = Vec::new();
            let mut is_certain = true;
            for value in own.iter().flat_map(|kind| listed(kind)) {
                work::spend(1 + value.as_str().map_or(0, |text| text.len() / 64));
                if known.contains(&Identity::of_value(value)) || self.is_exhausted() {
                    continue;
                }
                work::spend(other.len());
                if !other.iter().any(|kind| surely_allows(kind, value)) {
                    is_certain &= !other.iter().any(|kind| {
                        matches!(
                            (kind, JsonType::of(value)),
                            (Kind::Object(_), JsonType::Object) | (Kind::Array(_), JsonType::Array)
                        )
                    });
                    lost.push(value);
                }
            }
            if !lost.is_empty() {
                let shown: Vec<_> = lost.iter().take(10).map(ToString::to_string).collect();
                let more = if lost.len() > shown.len() {
                    format!(" and {} more", lost.len() - shown.len())
                } else {
                    String::new()
                };
                let breaks = Breaks { uncertain: !is_certain, ..Breaks::wider(side) };
                self.report(at, format!("{} {}{more}", side.allows(), shown.join(", ")), breaks);
            }
        }
    }

    pub(super) fn numbers(&mut self, [old, new]: [&Number; 2], at: PathId) {
        // `class` covers the first two. The next two are about the Rust type, which is no part of the JSON.
        let Number {
            precision: _,
            needs_plain_digits: _,
            is_checked_by_serde: _,
            is_f32: _,
            is_grounded,
            min: _,
            max: _,
            multiples,
        } = old;
        self.grounding([*is_grounded, new.is_grounded], at);
        let holds = |wide: &Number, narrow: &Number| {
            class(wide) == class(narrow)
                || class(wide) == "a number"
                || (class(wide) == "an integer" && narrow.is_integer())
        };
        self.changed(at, "", [old, new].map(|number| class(number).into()), !holds(new, old), !holds(old, new));

        let ranges = [old, new].map(|number| or_none(words(&Kind::Number(number.range()).constraints())));
        self.changed(at, "the range ", ranges, !spans(new, old), !spans(old, new));

        let steps = [old, new]
            .map(|number| or_none(number.multiples.iter().map(Num::to_string).collect::<Vec<_>>().join(" and ")));
        work::spend(multiples.len() * new.multiples.len());
        if !self.is_exhausted() {
            self.changed(at, "the step ", steps, !divides(new, old), !divides(old, new));
        }
    }

    pub(super) fn texts(&mut self, [old, new]: [&Text; 2], at: PathId) {
        let Text { length, patterns, format, number, trim, is_grounded, is_checked_by_serde: _ } = old;
        self.lengths("the length ", [*length, new.length], at);
        self.grounding([*is_grounded, new.is_grounded], at);
        if number.is_some() || new.number.is_some() {
            let any = Number::new(Precision::Json);
            self.numbers([number, &new.number].map(|number| number.as_deref().unwrap_or(&any)), at);
        }
        if *trim != new.trim {
            // Trimming moves values into a length, a pattern or a set of unique items, and out of them.
            self.report(at, if new.trim { "is now trimmed" } else { "is no longer trimmed" }, Breaks::UNKNOWN);
        }

        let formats = [*format, new.format].map(|format| format.map(|format| format.name));
        if formats[0] != formats[1] {
            self.changed(
                at,
                "the format ",
                formats.map(|name| name.unwrap_or("none").into()),
                new.format.is_some(),
                format.is_some(),
            );
        }

        let patterns = [patterns, &new.patterns];
        let [before, after] =
            patterns.map(|patterns| patterns.iter().map(|pattern| pattern.source()).collect::<HashSet<_>>());
        work::spend(before.iter().chain(&after).map(|source| 1 + source.len() / 64).sum::<usize>());
        if before != after {
            let breaks = Breaks::when(!after.is_subset(&before), !before.is_subset(&after));
            let [was, is] = patterns.map(|patterns| {
                or_none(patterns.iter().map(|pattern| format!("{pattern:?}")).collect::<Vec<_>>().join(" and "))
            });
            let uncertain = !before.is_empty() && !after.is_empty();
            self.report(at, format!("the pattern was {was}, and is now {is}"), Breaks { uncertain, ..breaks });
        }
    }

    /// Only a model's answer is held against a text, so no client and no stored value notices.
    fn grounding(&mut self, [old, new]: [bool; 2], at: PathId) {
        if old != new {
            self.report(at, if new { "is now grounded" } else { "is no longer grounded" }, Breaks::NOBODY);
        }
    }

    pub(super) fn lengths(&mut self, subject: &str, [old, new]: [Length; 2], at: PathId) {
        let shown = [old, new].map(|Length { min, max }| match (min, max) {
            (0, usize::MAX) => "unlimited".into(),
            (0, _) => format!("at most {max}"),
            (_, usize::MAX) => format!("at least {min}"),
            _ if min == max => min.to_string(),
            _ => format!("{min} to {max}"),
        });
        self.changed(at, subject, shown, old.and(new) != old, old.and(new) != new);
    }

    fn changed(&mut self, at: PathId, subject: &str, [old, new]: [String; 2], narrower: bool, wider: bool) {
        if narrower || wider {
            self.report(at, format!("{subject}was {old}, and is now {new}"), Breaks::when(narrower, wider));
        }
    }
}

/// Every value of `kind`, if it is a list of them.
fn listed(kind: &Kind) -> &[Value] {
    match kind {
        Kind::Enum(choices) => &choices.values,
        Kind::Null => &NULL,
        Kind::Boolean => &BOOLEANS,
        _ => &[],
    }
}

/// Whether `kind` takes `value` and keeps it just as it is.
fn surely_allows(kind: &Kind, value: &Value) -> bool {
    let is_kept = match kind {
        Kind::Text(text) => !text.trim,
        Kind::Number(number) if class(number) != "a number" => {
            value.as_f64().is_some_and(|value| value.fract() == 0.0 && value.abs() < 9e18)
        }
        _ => true,
    };
    is_kept && kind.accepts_scalar(value)
}

fn class(number: &Number) -> &'static str {
    match number.precision {
        Precision::Integer if number.needs_plain_digits => "an integer in plain digits",
        Precision::Integer => "an integer",
        Precision::Json | Precision::Float => "a number",
        Precision::Decimal => "a decimal",
    }
}

/// Whether the range of `wide` holds every value in that of `narrow`.
fn spans(wide: &Number, narrow: &Number) -> bool {
    // Among integers, "above 0" is "at least 1".
    let tight = |bound: Option<Bound>, round: fn(f64) -> f64, inward: i128| match bound? {
        Bound { value, exclusive } if narrow.is_integer() && value.to_f64().abs() < 9e15 => {
            let whole = Num::Int(round(value.to_f64()) as i128);
            let past = if exclusive && whole == value { inward } else { 0 };
            Some(Bound { value: Num::Int(whole.to_f64() as i128 + past), exclusive: false })
        }
        bound => Some(bound),
    };
    let holds = |limit: Option<Bound>, end: Option<Bound>, is_inside: fn(&Number, Num) -> bool| {
        limit.is_none() || limit == end || end.is_some_and(|end| is_inside(wide, end.value))
    };
    holds(wide.min, tight(narrow.min, f64::ceil, 1), Number::is_above_min)
        && holds(wide.max, tight(narrow.max, f64::floor, -1), Number::is_below_max)
}

/// Whether each value of `coarse` is a multiple of each step of `fine`.
fn divides(fine: &Number, coarse: &Number) -> bool {
    let units = || coarse.multiples.iter().copied().chain(coarse.is_integer().then_some(Num::Int(1)));
    fine.multiples.iter().all(|step| units().any(|unit| unit.is_multiple_of(*step)))
}

fn or_none(words: String) -> String {
    if words.is_empty() { "none".into() } else { words }
}
