//! A first walk over a run-time schema: is it well formed, and where do its references lead?

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::keywords::{Draft, FORMATS, KEYWORDS, check_kind, subschemas};
use super::mistakes;
use crate::schema::{GROUNDED, Pattern, PatternError, StringFormat};
use crate::text::shorten;
use crate::work;

/// The deepest nesting of a schema document.
const MAX_DEPTH: usize = 256;
/// The most memory that all of a schema's patterns may take.
const MAX_PATTERN_BYTES: usize = 32 << 20;

/// The room for the states of a schema's first pattern. The nth gets an nth of it, which keeps their sum small.
const FIRST_CACHE_BYTES: usize = 256 << 10;
/// The most bytes of a place that a message shows.
const MAX_PLACE_BYTES: usize = 300;

/// A subschema's identity: its address in the document.
pub(super) type Address = *const Value;

#[cfg_attr(not(feature = "jsonschema"), allow(dead_code))]
pub(super) struct SchemaIndex<'a> {
    pub root: &'a Value,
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
    /// The subschemas that have `nullable: true`.
    pub nullable: HashSet<Address>,
    /// Every pattern of a `patternProperties`.
    pub key_patterns: HashSet<&'a str>,
    /// The weight of the largest keyword that a validator's error would quote.
    pub quoted_steps: usize,
    refuses_mistakes: bool,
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

impl<'a> SchemaIndex<'a> {
    pub fn new(root: &'a Value, refuses_mistakes: bool) -> Result<Self, String> {
        if is_deeper_than(root, MAX_DEPTH) {
            return Err(format!("the schema is nested over {MAX_DEPTH} deep"));
        }
        let mut index = Self {
            root,
            draft: draft(root)?,
            targets: HashMap::default(),
            names: HashMap::default(),
            patterns: HashMap::default(),
            delegated: HashMap::default(),
            outward: None,
            nullable: HashSet::default(),
            key_patterns: HashSet::default(),
            quoted_steps: 0,
            refuses_mistakes,
            pattern_bytes: 0,
            seen: HashSet::default(),
            queue: vec![Visit { schema: root, pointer: "#".into(), rebased: false }],
        };
        // First in, first out, and references last: a subschema is met where it stands before it is met as a target.
        let mut referenced = Vec::new();
        while !index.queue.is_empty() {
            for visit in std::mem::take(&mut index.queue) {
                if index.seen.insert(visit.schema) {
                    index.visit(visit, &mut referenced)?;
                }
            }
            if index.queue.is_empty() {
                index.queue.append(&mut referenced);
            }
        }
        Ok(index)
    }

    /// The value of `keyword`, if it has any effect there under this draft.
    pub fn keyword(&self, schema: &'a Value, keyword: &str) -> Option<&'a Value> {
        let value = schema.get(keyword)?;
        let is_known = KEYWORDS.iter().any(|(name, _, since, _)| *name == keyword && *since <= self.draft);
        let is_later_format =
            keyword == "format" && FORMATS.iter().any(|(name, since)| value == name && *since > self.draft);
        (is_known && !is_later_format && (matches!(keyword, "$ref" | GROUNDED) || !self.hides_siblings(schema)))
            .then_some(value)
    }

    /// The keywords of `schema` that assert something in some draft, but not in this one or not beside a `$ref`.
    pub fn ignored(&self, schema: &'a Value) -> impl Iterator<Item = (&'a String, &'a Value)> {
        let asserts = |keyword: &str| {
            !matches!(keyword, "$defs" | "definitions") && KEYWORDS.iter().any(|(name, ..)| *name == keyword)
        };
        let keywords = schema.as_object().into_iter().flatten();
        keywords.filter(move |(keyword, _)| asserts(keyword) && self.keyword(schema, keyword).is_none())
    }

    /// Whether `schema` has no reference, no `oneOf` and no delegated keyword, at any depth.
    pub fn is_plain(&self, schema: &Value) -> bool {
        match schema {
            Value::Object(members) => {
                !self.delegated.contains_key(&(schema as Address))
                    && members.iter().all(|(key, member)| !matches!(&**key, "$ref" | "oneOf") && self.is_plain(member))
            }
            Value::Array(items) => items.iter().all(|item| self.is_plain(item)),
            _ => true,
        }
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
        if self.refuses_mistakes {
            mistakes::check_subschema(keywords, &pointer)?;
        }
        if keywords.get("nullable") == Some(&Value::Bool(true)) {
            self.nullable.insert(schema);
        }
        let rebased = rebased || (!std::ptr::eq(schema, self.root) && self.starts_resource(schema));
        for (keyword, value) in keywords {
            let Some(&(_, kind, since, native)) = KEYWORDS.iter().find(|(name, ..)| name == keyword) else { continue };
            if since > self.draft {
                continue;
            }
            let place = format!("{pointer}/{keyword}");
            check_kind(kind, value).map_err(|expected| format!("at {place}: expected {expected}"))?;
            for (step, schema) in subschemas(kind, value) {
                self.queue.push(Visit { schema, pointer: shortened(format!("{place}{step}")), rebased });
            }
            if matches!(&**keyword, "enum" | "const" | "not" | "required") {
                self.quoted_steps = self.quoted_steps.max(work::of_value(value));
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
                    self.key_patterns.extend(sources.clone().map(String::as_str));
                    sources.try_fold(true, |all, source| Ok::<_, String>(self.pattern(source, &place)? && all))?
                }
                "format" => StringFormat::named(text).is_some() || !FORMATS.iter().any(|(name, _)| *name == text),
                "dependencies" => subschemas(kind, value).is_empty(),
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
            self.names.entry(target).or_insert_with(|| shorten(name, 200).into());
        }
        referenced.push(Visit { schema: target, pointer: shortened(format!("#{pointer}")), rebased: false });
        Ok(true)
    }

    /// Compiles a pattern. Says whether it runs in linear time.
    fn pattern(&mut self, source: &'a str, place: &str) -> Result<bool, String> {
        if self.patterns.contains_key(source) {
            return Ok(true);
        }
        match Pattern::with_cache(source, FIRST_CACHE_BYTES / (1 + self.patterns.len())) {
            Ok(pattern) => {
                self.pattern_bytes += pattern.compiled_bytes();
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

/// The end of a long pointer, which says the most.
fn shortened(pointer: String) -> String {
    match pointer.len().checked_sub(MAX_PLACE_BYTES) {
        Some(excess @ 1..) => format!("#/…{}", &pointer[pointer.ceil_char_boundary(excess)..]),
        _ => pointer,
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
