//! A node's constraints as JSON Schema keywords, and as words for a model or a person.

use serde_json::Value;

use super::{Array, Graph, Kind, Length, NodeId, Notes, Number, Object, StringFormat, Text};
use crate::json::Num;
use crate::text::shorten;
use crate::work;

/// Our own keyword, for a value that must stand in the user's text.
pub(crate) const GROUNDED: &str = "x-grounded";
/// Our own keyword, which says in words what the value of a decimal in a string keeps to.
const DECIMAL: &str = "x-decimal";

/// A keyword that narrows a type.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Constraint {
    pub keyword: &'static str,
    pub value: Value,
}

impl Constraint {
    /// Whether it only states the size of a Rust number, which no model needs to be told.
    pub fn is_type_limit(&self) -> bool {
        let limits =
            [i32::MIN.into(), i32::MAX.into(), u32::MAX.into(), i64::MIN.into(), i64::MAX.into(), u64::MAX.into()];
        let is_limit = |number: Num| limits.contains(&number) || number.to_f64().abs() > 1e38;
        matches!(self.keyword, "minimum" | "maximum") && Num::from_json(&self.value).is_some_and(is_limit)
    }
}

impl Kind {
    /// Its constraints, apart from those that hold other nodes. Schemas, prompts, comments and fingerprints all use this.
    pub fn constraints(&self) -> Vec<Constraint> {
        let mut all = Vec::new();
        let mut add = |keyword, value| all.push(Constraint { keyword, value });
        let mut count = |length: Length, min, max| {
            if length.min > 0 {
                add(min, length.min.into());
            }
            if length.max < usize::MAX {
                add(max, length.max.into());
            }
        };
        match self {
            // The printer writes the precision as the type.
            Self::Number(Number {
                precision: _,
                needs_plain_digits: _,
                is_checked_by_serde: _,
                is_f32: _,
                is_grounded,
                min,
                max,
                multiples,
            }) => {
                if let Some(min) = min {
                    add(if min.exclusive { "exclusiveMinimum" } else { "minimum" }, min.value.to_json());
                }
                if let Some(max) = max {
                    add(if max.exclusive { "exclusiveMaximum" } else { "maximum" }, max.value.to_json());
                }
                for step in multiples {
                    add("multipleOf", step.to_json());
                }
                if *is_grounded {
                    add(GROUNDED, true.into());
                }
            }
            // JSON Schema has no keyword for `trim`.
            Self::Text(Text { length, patterns, format, number, trim: _, is_grounded, is_checked_by_serde: _ }) => {
                count(*length, "minLength", "maxLength");
                if let Some(format) = format {
                    add("format", format.name.into());
                }
                for pattern in patterns {
                    add("pattern", pattern.source().into());
                }
                if let Some(number) = number {
                    add(DECIMAL, words(&Self::Number((**number).clone()).constraints()).into());
                }
                if *is_grounded {
                    add(GROUNDED, true.into());
                }
            }
            Self::Array(Array { prefix: _, items: _, length, unique, distinct: _ }) => {
                count(*length, "minItems", "maxItems");
                if *unique {
                    add("uniqueItems", true.into());
                }
            }
            Self::Object(Object {
                fields: _,
                patterns: _,
                extra: _,
                is_implicitly_closed: _,
                keys: _,
                size,
                dependencies,
                distinct: _,
                lookup: _,
            }) => {
                count(*size, "minProperties", "maxProperties");
                if !dependencies.is_empty() {
                    let needs = dependencies
                        .iter()
                        .map(|(key, needs)| (&**key, needs.iter().map(|needed| &**needed).collect::<Value>()));
                    add("dependentRequired", needs.collect());
                }
            }
            Self::Any | Self::Never | Self::Null | Self::Boolean | Self::Enum(_) | Self::Union(_) | Self::Ref(_) => {}
        }
        all
    }
}

/// Constraints in words, such as `1 to 120 characters, matches ^[a-z]+$`.
pub(crate) fn words(constraints: &[Constraint]) -> String {
    let mut phrases = Vec::new();
    let mut rest = constraints.iter().peekable();
    while let Some(Constraint { keyword, value }) = rest.next() {
        let unit = |count: &Value| match (keyword.get(3..), count == 1) {
            (Some("Length"), true) => " character",
            (Some("Length"), false) => " characters",
            (Some("Items"), true) => " item",
            (Some("Items"), false) => " items",
            (Some("Properties"), true) => " key",
            (Some("Properties"), false) => " keys",
            _ => "",
        };
        let text = value.as_str().unwrap_or_default();
        phrases.push(match *keyword {
            "minimum" | "minLength" | "minItems" | "minProperties" => {
                match rest.next_if(|next| next.keyword.starts_with("max")) {
                    Some(max) if max.value == *value => format!("exactly {value}{}", unit(value)),
                    Some(max) => format!("{value} to {}{}", max.value, unit(&max.value)),
                    None => format!("at least {value}{}", unit(value)),
                }
            }
            "maximum" | "maxLength" | "maxItems" | "maxProperties" => format!("at most {value}{}", unit(value)),
            "exclusiveMinimum" => format!("above {value}"),
            "exclusiveMaximum" => format!("below {value}"),
            "multipleOf" => format!("a multiple of {value}"),
            "pattern" => format!("matches {text}"),
            "format" => match StringFormat::named(text) {
                Some(_) if text == "date" => "YYYY-MM-DD".into(),
                Some(format) if text.contains("time") || text == "duration" => {
                    format!("{text} like {}", format.example)
                }
                _ => text.into(),
            },
            DECIMAL => text.into(),
            GROUNDED => "copied from the user's text".into(),
            "uniqueItems" => "no repeats".into(),
            "dependentRequired" => format!("keys that need others: {value}"),
            _ => format!("{keyword}: {value}"),
        });
    }
    phrases.join(", ")
}

impl Notes {
    /// The first few examples, for a model to read.
    pub fn example_words(&self) -> String {
        let examples: Vec<_> = self.examples.iter().take(3).map(|example| example.to_string()).collect();
        if examples.is_empty() { String::new() } else { format!("e.g. {}", shorten(&examples.join(", "), 500)) }
    }

    /// The delegated keywords, and the formats that nothing checks, for a model to read.
    pub fn delegated_words(&self) -> String {
        let formats = self.unchecked.iter().filter(|(keyword, _)| keyword == "format");
        let keywords: Vec<_> =
            self.delegated.iter().chain(formats).map(|(keyword, value)| format!("{keyword:?}:{value}")).collect();
        if keywords.is_empty() {
            return String::new();
        }
        format!("also fits the JSON Schema {{{}}}", shorten(&keywords.join(","), 2000))
    }
}

impl Graph {
    /// What the keys of a map must be, in words.
    pub fn key_words(&self, keys: NodeId) -> String {
        match self.kind(self.resolve(keys)) {
            kind if !work::spend(kind.weight()) => String::new(),
            Kind::Enum(choices) => format!("keys: {}", Value::from(&choices.values[..])),
            kind => match words(&kind.constraints()) {
                words if words.is_empty() => words,
                words => format!("each key: {words}"),
            },
        }
    }
}
