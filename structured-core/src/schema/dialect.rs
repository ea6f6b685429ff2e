//! What each provider's structured output can take, as data.

use serde_json::Value;

use super::{Constraint, GROUNDED, Kind, NodeId};

/// The part of JSON Schema that a provider accepts and enforces.
///
/// For another provider, start from the nearest constant: `Dialect { tuples: false, ..Dialect::GEMINI }`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// Its name in messages.
    pub name: &'static str,
    /// The root may be something other than a plain object.
    pub any_root: bool,
    /// A property may be left out of `required`.
    pub optional_fields: bool,
    /// The model may skip an optional property that comes before a required one. Such a property is then required and
    /// nullable while `max_unions` allows, and otherwise goes after the required ones.
    pub skips_optional_fields: bool,
    /// Where every property is required, an optional one whose default is null is plainly nullable. Otherwise it can
    /// also say that it is absent.
    pub null_defaults: bool,
    /// A key or an enum's value may hold no quote, backslash or control character. Such an enum is described in words.
    pub plain_literals: bool,
    /// A key in a tool's schema, strict or not, is 1 to 64 letters, digits, `_`, `.` and `-`.
    pub plain_tool_keys: bool,
    /// An object may have keys that it does not declare.
    pub maps: bool,
    /// `prefixItems` works.
    pub tuples: bool,
    /// `{}`, which stands for any JSON value, works.
    pub any_value: bool,
    /// `$ref` works. Without it, definitions are written out in place.
    pub references: bool,
    /// A definition may refer to itself through required properties.
    pub required_recursion: bool,
    /// A definition may refer to itself through an optional property.
    pub optional_recursion: bool,
    /// The keywords that it takes, beyond `type`, `properties`, `required`, `items`, `enum`, `anyOf`
    /// and `description`.
    pub keywords: &'static [&'static str],
    /// The values of `format` that it enforces.
    pub formats: &'static [&'static str],
    /// Numeric bounds work on fractions as well as on integers.
    pub fraction_bounds: bool,
    /// Only plain patterns work: anchored at both ends, with no `\b`, no class such as `\d` and no large count.
    pub plain_patterns: bool,
    /// A pattern may have `\b`, or an anchor that is not at its start or end.
    pub pattern_assertions: bool,
    /// Upper bounds, and minimum lengths above 100, are sent as keywords. Off in every built-in dialect: a
    /// provider that masks tokens would cut a sentence, a list or a number into validity, or pad it.
    pub upper_bounds: bool,
    /// The largest `minItems`.
    pub max_min_items: usize,
    /// The most properties in the whole schema.
    pub max_properties: usize,
    /// The most optional properties in the whole schema.
    pub max_optional: usize,
    /// The most unions in the whole schema, nullable types included.
    pub max_unions: usize,
    /// The deepest nesting of objects.
    pub max_depth: usize,
    /// The most enum values in the whole schema.
    pub max_enum_values: usize,
    /// The most characters in one enum that has over 250 values.
    pub max_large_enum_chars: usize,
    /// The most characters of property names, definition names and literals together.
    pub max_chars: usize,
}

impl Dialect {
    /// All of JSON Schema 2020-12: nothing needs lowering.
    pub const JSON_SCHEMA: Self = Self {
        name: "json-schema",
        any_root: true,
        optional_fields: true,
        skips_optional_fields: false,
        null_defaults: true,
        plain_literals: false,
        plain_tool_keys: false,
        maps: true,
        tuples: true,
        any_value: true,
        references: true,
        required_recursion: true,
        optional_recursion: true,
        keywords: &[
            "const",
            "oneOf",
            "default",
            "examples",
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "multipleOf",
            "minLength",
            "maxLength",
            "pattern",
            "minItems",
            "maxItems",
            "uniqueItems",
            "minProperties",
            "maxProperties",
            "patternProperties",
            "propertyNames",
            "dependentRequired",
        ],
        formats: &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"],
        fraction_bounds: true,
        plain_patterns: false,
        pattern_assertions: true,
        upper_bounds: false,
        max_min_items: usize::MAX,
        max_properties: usize::MAX,
        max_optional: usize::MAX,
        max_unions: usize::MAX,
        max_depth: usize::MAX,
        max_enum_values: usize::MAX,
        max_large_enum_chars: usize::MAX,
        max_chars: usize::MAX,
    };

    /// OpenAI's strict mode.
    pub const OPENAI: Self = Self {
        name: "openai",
        any_root: false,
        optional_fields: false,
        plain_literals: true,
        maps: false,
        tuples: false,
        any_value: false,
        keywords: &[
            "const",
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "multipleOf",
            "minLength",
            "maxLength",
            "pattern",
            "minItems",
            "maxItems",
        ],
        formats: &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"],
        max_properties: 5000,
        max_depth: 10,
        max_enum_values: 1000,
        max_large_enum_chars: 15_000,
        max_chars: 120_000,
        ..Self::JSON_SCHEMA
    };

    /// OpenAI's strict shapes with no constraints: its fine-tuned models, Azure, and compatible servers
    /// whose subset is not documented.
    pub const OPENAI_BASIC: Self = Self { name: "openai-basic", keywords: &[], formats: &[], ..Self::OPENAI };

    /// Anthropic's structured outputs and strict tools, up to Claude 5.5. Later models take all of this, and more.
    pub const ANTHROPIC: Self = Self {
        name: "anthropic",
        skips_optional_fields: true,
        plain_tool_keys: true,
        any_root: false,
        maps: false,
        tuples: false,
        any_value: false,
        required_recursion: false,
        optional_recursion: false,
        keywords: &["const", "default", "pattern", "minItems"],
        plain_patterns: true,
        max_min_items: 1,
        max_optional: 24,
        max_unions: 16,
        ..Self::JSON_SCHEMA
    };

    /// Gemini's `responseJsonSchema`.
    pub const GEMINI: Self = Self {
        name: "gemini",
        any_root: false,
        required_recursion: false,
        keywords: &["minimum", "maximum", "minItems", "maxItems", "propertyOrdering"],
        formats: &[],
        ..Self::JSON_SCHEMA
    };

    /// The grammars of llama.cpp, which Ollama uses too.
    pub const LLAMA_CPP: Self = Self {
        name: "llamacpp",
        any_root: false,
        tuples: false,
        any_value: false,
        keywords: &[
            "const",
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "minLength",
            "maxLength",
            "pattern",
            "minItems",
            "maxItems",
        ],
        formats: &["date-time", "time", "date", "uuid"],
        fraction_bounds: false,
        plain_patterns: true,
        ..Self::JSON_SCHEMA
    };

    /// The built-in dialects.
    pub const ALL: &[Self] =
        &[Self::OPENAI, Self::OPENAI_BASIC, Self::ANTHROPIC, Self::GEMINI, Self::LLAMA_CPP, Self::JSON_SCHEMA];
}

impl Dialect {
    /// For a tool that is not strict and for JSON mode, where nothing is enforced but the root is an object.
    pub(crate) const LOOSE: Self = Self { name: "loose", any_root: false, upper_bounds: true, ..Self::JSON_SCHEMA };

    /// Whether `text` may be a key or an enum's value.
    pub(crate) fn takes_literal(&self, text: &str) -> bool {
        !self.plain_literals
            || !text.contains(|character: char| matches!(character, '"' | '\\') || character.is_control())
    }

    /// Whether all of `values` may stand in an enum.
    pub(crate) fn takes_values(&self, values: &[Value]) -> bool {
        values.iter().filter_map(Value::as_str).all(|text| self.takes_literal(text))
    }

    /// Whether `constraint`, which is on `kind`, is sent as a keyword.
    pub(crate) fn enforces(&self, kind: &Kind, constraint: &Constraint) -> bool {
        let Constraint { keyword, value } = constraint;
        let count = value.as_u64().unwrap_or(0);
        if *keyword == "format" {
            return self.formats.iter().any(|format| value == format);
        }
        self.keywords.contains(keyword)
            && !matches!(kind, Kind::Number(number) if !number.is_integer() && !self.fraction_bounds)
            && match *keyword {
                "maxItems" if matches!(kind, Kind::Array(array) if array.items == NodeId::NEVER) => true,
                "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => self.upper_bounds,
                "minItems" if count > self.max_min_items as u64 => false,
                "minLength" | "minItems" | "minProperties" => count <= 100 || self.upper_bounds,
                // A number or a date need not be written as the text has it.
                GROUNDED => matches!(kind, Kind::Text(text) if text.format.is_none() && text.patterns.is_empty()),
                "pattern" => value.as_str().is_some_and(|pattern| {
                    (!self.plain_patterns || is_plain_pattern(pattern))
                        && (self.pattern_assertions || !has_inner_assertion(pattern))
                }),
                _ => true,
            }
    }
}

fn has_inner_assertion(pattern: &str) -> bool {
    let mut in_class = false;
    let mut letters = pattern.char_indices();
    while let Some((index, letter)) = letters.next() {
        match letter {
            '\\' if matches!(letters.next(), Some((_, 'b' | 'B'))) => return true,
            '[' | ']' => in_class = letter == '[',
            '^' if !in_class && index > 0 => return true,
            '$' if !in_class && index + 1 < pattern.len() => return true,
            _ => {}
        }
    }
    false
}

/// Whether a simple grammar compiler reads the pattern as we do. A wildcard is out too: it would let a quote through.
fn is_plain_pattern(pattern: &str) -> bool {
    let Some(body) = pattern.strip_prefix('^').and_then(|rest| rest.strip_suffix('$')) else { return false };
    let mut depth = 0_i32;
    let mut in_class = false;
    let mut rest = body;
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        match next {
            '\\' if !in_class && rest.starts_with(['.', '(', ')', '[', ']', '{', '}', '|', '+', '*', '?']) => {
                rest = &rest[1..]
            }
            '\\' | '"' | '^' | '$' => return false,
            '[' | ']' => in_class = next == '[',
            _ if in_class => {}
            '(' if rest.starts_with('?') => return false,
            '(' => depth += 1,
            ')' => depth -= 1,
            '|' if depth == 0 => return false,
            '.' => return false,
            '{' if rest.split('}').next().is_some_and(|counts| counts.split(',').any(|count| count.len() > 2)) => {
                return false;
            }
            _ => {}
        }
    }
    true
}
