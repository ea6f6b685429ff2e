//! A first walk over a run-time schema: is it well formed, and where do its references lead?

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::contract::{Format, Pattern, PatternError};

/// The deepest nesting of a schema document.
const MAX_DEPTH: usize = 256;
/// The most memory that all of a schema's patterns may take.
const MAX_PATTERN_BYTES: usize = 32 << 20;

/// Formats that only the `jsonschema` crate checks, or that came with a later draft, each with its first draft.
const FORMATS: &[(&str, Draft)] = &[
    ("regex", Draft::Four),
    ("idn-email", Draft::Four),
    ("json-pointer", Draft::Six),
    ("uri-reference", Draft::Six),
    ("uri-template", Draft::Six),
    ("idn-hostname", Draft::Seven),
    ("iri", Draft::Seven),
    ("iri-reference", Draft::Seven),
    ("relative-json-pointer", Draft::Seven),
    ("duration", Draft::Of2019),
    ("uuid", Draft::Of2019),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Draft {
    Four,
    Six,
    Seven,
    Of2019,
    Of2020,
}

/// What a keyword's value must be.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Schema,
    Schemas,
    SchemaOrSchemas,
    SchemaMap,
    /// Each entry is a schema or a list of keys.
    Dependencies,
    KeyLists,
    Keys,
    Types,
    List,
    Count,
    Number,
    /// A number, or draft 4's boolean.
    Exclusive,
    Step,
    Boolean,
    Text,
    Anything,
}

/// Each keyword that asserts or holds schemas: its form, its first draft, and whether the reader implements it.
const KEYWORDS: &[(&str, Form, Draft, bool)] = &[
    ("$ref", Form::Text, Draft::Four, true),
    ("$defs", Form::SchemaMap, Draft::Four, true),
    ("definitions", Form::SchemaMap, Draft::Four, true),
    ("type", Form::Types, Draft::Four, true),
    ("enum", Form::List, Draft::Four, true),
    ("const", Form::Anything, Draft::Six, true),
    ("allOf", Form::Schemas, Draft::Four, true),
    ("anyOf", Form::Schemas, Draft::Four, true),
    ("oneOf", Form::Schemas, Draft::Four, true),
    ("minimum", Form::Number, Draft::Four, true),
    ("maximum", Form::Number, Draft::Four, true),
    ("exclusiveMinimum", Form::Exclusive, Draft::Four, true),
    ("exclusiveMaximum", Form::Exclusive, Draft::Four, true),
    ("multipleOf", Form::Step, Draft::Four, true),
    ("minLength", Form::Count, Draft::Four, true),
    ("maxLength", Form::Count, Draft::Four, true),
    ("pattern", Form::Text, Draft::Four, true),
    ("format", Form::Text, Draft::Four, true),
    ("items", Form::SchemaOrSchemas, Draft::Four, true),
    ("additionalItems", Form::Schema, Draft::Four, true),
    ("prefixItems", Form::Schemas, Draft::Of2020, true),
    ("minItems", Form::Count, Draft::Four, true),
    ("maxItems", Form::Count, Draft::Four, true),
    ("uniqueItems", Form::Boolean, Draft::Four, true),
    ("properties", Form::SchemaMap, Draft::Four, true),
    ("patternProperties", Form::SchemaMap, Draft::Four, true),
    ("additionalProperties", Form::Schema, Draft::Four, true),
    ("propertyNames", Form::Schema, Draft::Six, true),
    ("required", Form::Keys, Draft::Four, true),
    ("minProperties", Form::Count, Draft::Four, true),
    ("maxProperties", Form::Count, Draft::Four, true),
    ("dependencies", Form::Dependencies, Draft::Four, true),
    ("dependentRequired", Form::KeyLists, Draft::Of2019, true),
    ("dependentSchemas", Form::SchemaMap, Draft::Of2019, false),
    ("not", Form::Schema, Draft::Four, false),
    ("if", Form::Schema, Draft::Seven, false),
    ("then", Form::Schema, Draft::Seven, false),
    ("else", Form::Schema, Draft::Seven, false),
    ("contains", Form::Schema, Draft::Six, false),
    ("minContains", Form::Count, Draft::Of2019, false),
    ("maxContains", Form::Count, Draft::Of2019, false),
    ("unevaluatedItems", Form::Schema, Draft::Of2019, false),
    ("unevaluatedProperties", Form::Schema, Draft::Of2019, false),
    ("$recursiveRef", Form::Text, Draft::Of2019, false),
    ("$dynamicRef", Form::Text, Draft::Of2020, false),
];

/// A subschema's identity: its address in the document.
pub(super) type Address = *const Value;

pub(super) struct Survey<'a> {
    root: &'a Value,
    pub draft: Draft,
    /// The target of each `$ref` that is a plain pointer into this document.
    pub targets: HashMap<Address, &'a Value>,
    /// The name of each subschema that a `$ref` points to.
    pub names: HashMap<Address, String>,
    /// Every pattern that can be matched in linear time.
    pub patterns: HashMap<&'a str, Pattern>,
    /// The keywords of each subschema that the reader does not implement, and where each is.
    pub delegated: HashMap<Address, Vec<(&'a str, String)>>,
    /// Where the first reference is that may lead to another document.
    pub outward: Option<String>,
    pattern_bytes: usize,
    seen: HashSet<Address>,
    queue: Vec<Visit<'a>>,
}

struct Visit<'a> {
    schema: &'a Value,
    pointer: String,
    /// Whether an `$id` around it changes what `#` means.
    rebased: bool,
}

impl<'a> Survey<'a> {
    pub fn new(root: &'a Value) -> Result<Self, String> {
        if is_deeper_than(root, MAX_DEPTH) {
            return Err(format!("the schema is nested over {MAX_DEPTH} deep"));
        }
        let (targets, names, patterns, delegated, seen) = Default::default();
        let queue = vec![Visit { schema: root, pointer: "#".into(), rebased: false }];
        let draft = draft(root)?;
        let mut survey =
            Self { root, draft, targets, names, patterns, delegated, outward: None, pattern_bytes: 0, seen, queue };
        // First in, first out, and references last: a subschema is met where it stands before it is met as a target.
        let mut referenced = Vec::new();
        while !survey.queue.is_empty() {
            for visit in std::mem::take(&mut survey.queue) {
                if survey.seen.insert(visit.schema) {
                    survey.visit(visit, &mut referenced)?;
                }
            }
            if survey.queue.is_empty() {
                survey.queue.append(&mut referenced);
            }
        }
        Ok(survey)
    }

    /// The value of `keyword`, if it has any effect there under this draft.
    pub fn keyword(&self, schema: &'a Value, keyword: &str) -> Option<&'a Value> {
        let value = schema.get(keyword)?;
        let is_known = KEYWORDS.iter().any(|(name, _, since, _)| *name == keyword && *since <= self.draft);
        let is_later_format =
            keyword == "format" && FORMATS.iter().any(|(name, since)| value == name && *since > self.draft);
        (is_known && !is_later_format && (keyword == "$ref" || !self.hides_siblings(schema))).then_some(value)
    }

    fn hides_siblings(&self, schema: &Value) -> bool {
        self.draft <= Draft::Seven && schema.get("$ref").is_some()
    }

    fn visit(&mut self, visit: Visit<'a>, referenced: &mut Vec<Visit<'a>>) -> Result<(), String> {
        let Visit { schema, pointer, rebased } = visit;
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Bool(_) => return Ok(()),
            _ => return Err(format!("at {pointer}: expected a schema, which is an object or a boolean")),
        };
        let rebased = rebased || (!std::ptr::eq(schema, self.root) && self.starts_resource(schema));
        for (keyword, value) in keywords {
            let Some(&(_, form, since, native)) = KEYWORDS.iter().find(|(name, ..)| name == keyword) else { continue };
            if since > self.draft {
                continue;
            }
            let place = format!("{pointer}/{keyword}");
            check_form(form, value).map_err(|expected| format!("at {place}: expected {expected}"))?;
            for (step, schema) in subschemas(form, value) {
                self.queue.push(Visit { schema, pointer: format!("{place}{step}"), rebased });
            }
            if self.keyword(schema, keyword).is_none() {
                continue;
            }
            let text = value.as_str().unwrap_or_default();
            let native = match &**keyword {
                "$ref" => self.reference(schema, text, &place, rebased, referenced)?,
                "pattern" => self.pattern(text, &place)?,
                "patternProperties" => {
                    let mut sources = value.as_object().into_iter().flat_map(Map::keys);
                    sources.try_fold(true, |all, source| Ok::<_, String>(self.pattern(source, &place)? && all))?
                }
                "format" => Format::named(text).is_some() || !FORMATS.iter().any(|(name, _)| *name == text),
                "dependencies" => subschemas(form, value).is_empty(),
                _ => native,
            };
            if !native {
                self.delegated.entry(schema).or_default().push((keyword, place));
            }
        }
        Ok(())
    }

    fn starts_resource(&self, schema: &Value) -> bool {
        let id = schema.get(if self.draft == Draft::Four { "id" } else { "$id" }).and_then(Value::as_str);
        id.is_some_and(|id| !id.is_empty() && !id.starts_with('#')) && !self.hides_siblings(schema)
    }

    /// Follows a reference that is a plain pointer. Says whether it is one.
    fn reference(
        &mut self,
        schema: &'a Value,
        uri: &str,
        place: &str,
        rebased: bool,
        referenced: &mut Vec<Visit<'a>>,
    ) -> Result<bool, String> {
        if !uri.starts_with('#') {
            self.outward.get_or_insert_with(|| place.into());
        }
        let Some(pointer) = uri.strip_prefix('#').filter(|rest| !rebased && (rest.is_empty() || rest.starts_with('/')))
        else {
            return Ok(false);
        };
        let pointer = percent_decode_str(pointer).decode_utf8_lossy();
        let target = self.root.pointer(&pointer).ok_or_else(|| format!("at {place}: {uri:?} points to nothing"))?;
        self.targets.insert(schema, target);
        if let Some((_, name)) = pointer.rsplit_once('/') {
            self.names.entry(target).or_insert_with(|| name.into());
        }
        referenced.push(Visit { schema: target, pointer: format!("#{pointer}"), rebased: false });
        Ok(true)
    }

    /// Compiles a pattern. Says whether it runs in linear time.
    fn pattern(&mut self, source: &'a str, place: &str) -> Result<bool, String> {
        if self.patterns.contains_key(source) {
            return Ok(true);
        }
        match Pattern::new(source) {
            Ok(pattern) => {
                self.pattern_bytes += pattern.memory_usage();
                if self.pattern_bytes > MAX_PATTERN_BYTES {
                    return Err(format!("at {place}: the schema's patterns are too large together"));
                }
                self.patterns.insert(source, pattern);
                Ok(true)
            }
            Err(PatternError::Backtracks) => Ok(false),
            Err(error) => Err(format!("at {place}: {error}")),
        }
    }
}

fn draft(root: &Value) -> Result<Draft, String> {
    let Some(uri) = root.get("$schema") else { return Ok(Draft::Of2020) };
    let name =
        uri.as_str().and_then(|uri| uri.split_once("://json-schema.org/")).map(|(_, name)| name.trim_end_matches('#'));
    match name {
        Some("draft-04/schema") => Ok(Draft::Four),
        Some("draft-06/schema") => Ok(Draft::Six),
        Some("draft-07/schema") => Ok(Draft::Seven),
        Some("draft/2019-09/schema") => Ok(Draft::Of2019),
        Some("draft/2020-12/schema" | "schema") => Ok(Draft::Of2020),
        _ => Err("at #/$schema: expected the address of draft 4, 6, 7, 2019-09 or 2020-12".into()),
    }
}

fn is_deeper_than(value: &Value, limit: usize) -> bool {
    let is_deeper = |child| limit == 0 || is_deeper_than(child, limit - 1);
    match value {
        Value::Array(items) => items.iter().any(is_deeper),
        Value::Object(members) => members.values().any(is_deeper),
        _ => false,
    }
}

/// Fails with what was expected.
fn check_form(form: Form, value: &Value) -> Result<(), &'static str> {
    const TYPES: &[&str] = &["object", "array", "string", "number", "integer", "boolean", "null"];
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    let is_keys = |keys: &Value| keys.as_array().is_some_and(|keys| keys.iter().all(Value::is_string));
    let each_entry =
        |check: &dyn Fn(&Value) -> bool| value.as_object().is_some_and(|entries| entries.values().all(check));
    let (is_valid, expected) = match form {
        Form::Schema | Form::SchemaOrSchemas | Form::Anything => (true, ""),
        Form::Schemas => (value.as_array().is_some_and(|list| !list.is_empty()), "a list of one or more schemas"),
        Form::SchemaMap => (value.is_object(), "an object of schemas"),
        Form::Dependencies => {
            (each_entry(&|entry| !entry.is_array() || is_keys(entry)), "an object of schemas or lists of keys")
        }
        Form::KeyLists => (each_entry(&is_keys), "an object of lists of keys"),
        Form::Keys => (is_keys(value), "a list of keys"),
        Form::Types => (
            is_type(value) || value.as_array().is_some_and(|names| !names.is_empty() && names.iter().all(is_type)),
            "object, array, string, number, integer, boolean or null, or a list of them",
        ),
        Form::List => (value.is_array(), "a list"),
        Form::Count => {
            (value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0), "an integer of 0 or more")
        }
        Form::Number => (value.is_number(), "a number"),
        Form::Exclusive => (value.is_number() || value.is_boolean(), "a number"),
        Form::Step => (value.as_f64().is_some_and(|step| step > 0.0), "a number above 0"),
        Form::Boolean => (value.is_boolean(), "true or false"),
        Form::Text => (value.is_string(), "a string"),
    };
    if is_valid { Ok(()) } else { Err(expected) }
}

/// The schemas in a keyword's value, each with the pointer from the keyword to it.
fn subschemas(form: Form, value: &Value) -> Vec<(String, &Value)> {
    match (form, value) {
        (Form::Schemas | Form::SchemaOrSchemas, Value::Array(list)) => {
            list.iter().enumerate().map(|(index, schema)| (format!("/{index}"), schema)).collect()
        }
        (Form::Schema | Form::SchemaOrSchemas, _) => vec![(String::new(), value)],
        (Form::SchemaMap | Form::Dependencies, Value::Object(entries)) => entries
            .iter()
            .filter(|(_, entry)| form == Form::SchemaMap || !entry.is_array())
            .map(|(key, schema)| (format!("/{}", crate::issue::shorten(key, 100).escape_debug()), schema))
            .collect(),
        _ => Vec::new(),
    }
}
