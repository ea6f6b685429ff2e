//! Merges the type-specific keywords of a conjunction into one node for each JSON type.

use std::sync::LazyLock;

use foldhash::HashSet;
use serde_json::{Map, Value, json};

use super::Importer;
use super::index::Address;
use super::keywords::{Draft, FORMATS};
use crate::json::{Identity, JsonType, Num};
use crate::schema::{
    Array, Bound, Enum, Field, GROUNDED, Kind, Length, NodeId, Notes, Number, Object, Pattern, Precision, Presence,
    StringFormat, Text, Union,
};
use crate::work;

/// The memory of a field, in steps.
const FIELD_STEPS: usize = 10;

impl<'a> Importer<'a, '_> {
    pub(super) fn leaves(&mut self, schemas: &[&'a Value], notes: &mut Notes) -> Kind {
        let names = |list: &'a Value| list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice);
        let lists: Vec<&[Value]> = self.all(schemas, "type").into_iter().map(names).collect();
        let all_allow = |wanted: &[&str]| {
            lists.iter().all(|list| list.iter().any(|name| wanted.iter().any(|wanted| name == wanted)))
        };

        let mut kinds = Vec::new();
        for json in JsonType::ALL.into_iter().filter(|json| {
            all_allow(&[json.name()]) || (*json == JsonType::Number && all_allow(&["number", "integer"]))
        }) {
            kinds.push(match json {
                JsonType::Object => Kind::Object(self.object(schemas, notes)),
                JsonType::Array => Kind::Array(self.array(schemas)),
                JsonType::String => Kind::Text(self.text(schemas, notes)),
                JsonType::Number => Kind::Number(self.number(schemas, !all_allow(&["number"]))),
                JsonType::Boolean => Kind::Boolean,
                JsonType::Null => Kind::Null,
            });
        }
        if let Some(values) = self.values(schemas) {
            return self.choices(values, &kinds, notes);
        }

        // With no `type`, a keyword hints at the type that was meant, though all the others are allowed too.
        let (mut kinds, others): (Vec<_>, Vec<_>) =
            kinds.into_iter().partition(|kind| !lists.is_empty() || is_constrained(kind));
        match (kinds.len(), others.len()) {
            (0, 0) => Kind::Never,
            (0, _) => Kind::Any,
            (1, 0) => kinds.remove(0),
            (_, tolerated) => {
                let branches = kinds.into_iter().chain(others).map(|kind| self.nodes.add(kind)).collect::<Vec<_>>();
                work::spend(branches.len() * super::NODE_STEPS);
                Kind::Union(Box::new(Union { branches, tolerated, ..Union::default() }))
            }
        }
    }

    /// The values of `keyword` in each schema that has it.
    fn all(&self, schemas: &[&'a Value], keyword: &str) -> Vec<&'a Value> {
        schemas.iter().filter_map(|schema| self.index.keyword(schema, keyword)).collect()
    }

    fn entries(&self, schema: &'a Value, keyword: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.index.keyword(schema, keyword).and_then(Value::as_object).into_iter().flat_map(Map::iter)
    }

    fn is_grounded(&self, schemas: &[&'a Value]) -> bool {
        let marks = self.all(schemas, GROUNDED);
        !marks.is_empty() && marks.iter().all(|mark| **mark == true)
    }

    /// The node of an item or a member, which is grounded if its container is.
    fn child(&mut self, mut schemas: Vec<&'a Value>, is_grounded: bool) -> NodeId {
        static MARK: LazyLock<Value> = LazyLock::new(|| json!({ GROUNDED: true }));
        if is_grounded && schemas.iter().any(|schema| **schema != true) {
            schemas.push(&MARK);
        }
        self.node(schemas)
    }

    fn length(&self, schemas: &[&'a Value], min: &str, max: &str) -> Length {
        let counts =
            |keyword| self.all(schemas, keyword).into_iter().filter_map(Value::as_f64).map(|count| count as usize);
        Length { min: counts(min).max().unwrap_or(0), max: counts(max).min().unwrap_or(usize::MAX) }
    }

    /// Leaves `keyword` to the `jsonschema` crate, where merging it would not be exact.
    fn delegate(&mut self, keyword: &str, value: &Value, notes: &mut Notes) {
        self.unsupported.get_or_insert_with(|| format!("this combination of `{keyword}` with other keywords"));
        notes.delegated.push(self.shared.keyword(keyword, value));
    }

    /// The values that every `enum` and `const` has in common, if there is one.
    fn values(&mut self, schemas: &[&'a Value]) -> Option<Vec<&'a Value>> {
        let enums = self.all(schemas, "enum").into_iter().filter_map(Value::as_array).map(Vec::as_slice);
        let mut lists = enums.chain(self.all(schemas, "const").into_iter().map(std::slice::from_ref));
        let mut seen = HashSet::default();
        let mut values: Vec<_> = lists.next()?.iter().filter(|value| seen.insert(Identity::of_value(value))).collect();
        work::spend(values.iter().map(|value| 3 + work::of_value(value)).sum());
        for list in lists {
            let allowed: HashSet<_> = list.iter().map(Identity::of_value).collect();
            values.retain(|value| allowed.contains(&Identity::of_value(value)));
            work::spend(list.iter().map(work::of_value).sum::<usize>() / 4);
        }
        Some(values)
    }

    /// Keeps the `values` that the other keywords allow too.
    fn choices(&mut self, mut values: Vec<&Value>, kinds: &[Kind], notes: &mut Notes) -> Kind {
        values.retain(|value| {
            kinds.iter().any(|kind| match (kind, value) {
                (Kind::Object(_), Value::Object(_)) | (Kind::Array(_), Value::Array(_)) => {
                    if is_constrained(kind) {
                        self.delegate("enum", value, notes);
                    }
                    true
                }
                _ => kind.accepts_scalar(value),
            })
        });
        if values.is_empty() { Kind::Never } else { Kind::Enum(Enum::new(values.into_iter().cloned().collect())) }
    }

    fn number(&self, schemas: &[&'a Value], is_integer: bool) -> Number {
        let mut number = Number::new(if is_integer { Precision::Integer } else { Precision::Json });
        number.needs_plain_digits = is_integer && self.index.draft == Draft::Four;
        number.is_grounded = self.is_grounded(schemas);
        for schema in schemas {
            let get = |keyword| self.index.keyword(schema, keyword);
            let bounds = |inclusive, exclusive| {
                // In draft 4 the exclusive keyword is a flag on the inclusive one.
                let is_flagged = get(exclusive) == Some(&Value::Bool(true));
                [(inclusive, is_flagged), (exclusive, true)].into_iter().filter_map(move |(keyword, exclusive)| {
                    Some(Bound { value: Num::from_json(get(keyword)?)?, exclusive })
                })
            };
            for bound in bounds("minimum", "exclusiveMinimum") {
                number.at_least(bound);
            }
            for bound in bounds("maximum", "exclusiveMaximum") {
                number.at_most(bound);
            }
            number.multiples.extend(get("multipleOf").and_then(Num::from_json));
            let limits: Option<(Num, Num)> = match get("format").and_then(Value::as_str).filter(|_| self.is_rust_type) {
                Some("int32") => Some((i32::MIN.into(), i32::MAX.into())),
                Some("int64" | "int") => Some((i64::MIN.into(), i64::MAX.into())),
                Some("uint32") => Some((0.into(), u32::MAX.into())),
                Some("float") => Some((f32::MIN.into(), f32::MAX.into())),
                _ => None,
            };
            if let Some((min, max)) = limits {
                number.at_least(Bound { value: min, exclusive: false });
                number.at_most(Bound { value: max, exclusive: false });
            }
        }
        number
    }

    fn text(&mut self, schemas: &[&'a Value], notes: &mut Notes) -> Text {
        let mut text = Text { length: self.length(schemas, "minLength", "maxLength"), ..Text::default() };
        text.is_grounded = self.is_grounded(schemas);
        let sources = self.all(schemas, "pattern").into_iter().filter_map(Value::as_str);
        text.patterns.extend(sources.filter_map(|source| self.index.patterns.get(source)).cloned());
        text.patterns.dedup();
        for name in self.all(schemas, "format") {
            let written = name.as_str().unwrap_or_default();
            let version = StringFormat::uuid_version(written);
            text.patterns.extend(version.and_then(|version| self.uuid_pattern(version)));
            let format = StringFormat::named(version.map_or(written, |_| "uuid"));
            match (format.filter(|format| format.standard || self.is_rust_type), text.format) {
                (None, _) if FORMATS.iter().any(|(delegated, _)| *delegated == written) => {}
                (None, _) => notes.unchecked.push(self.shared.keyword("format", name)),
                (Some(format), Some(first)) if first.name != format.name => self.delegate("format", name, notes),
                (format, _) => text.format = format,
            }
        }
        text
    }

    /// The pattern that checks the version digit of a UUID.
    fn uuid_pattern(&mut self, version: &'a str) -> Option<Pattern> {
        if !self.uuid_patterns.contains_key(version) {
            let pattern = Pattern::new(&format!("^[0-9A-Fa-f-]{{14}}{version}[0-9A-Fa-f-]{{21}}$")).ok()?;
            self.uuid_patterns.insert(version, pattern);
        }
        self.uuid_patterns.get(version).cloned()
    }

    fn array(&mut self, schemas: &[&'a Value]) -> Array {
        let shape = |schema: &&'a Value| {
            let get = |keyword| self.index.keyword(schema, keyword);
            match get("items") {
                Some(Value::Array(prefix)) => (&prefix[..], get("additionalItems")),
                items => (get("prefixItems").and_then(Value::as_array).map_or(&[][..], Vec::as_slice), items),
            }
        };
        let shapes: Vec<(&[Value], Option<&Value>)> = schemas.iter().map(shape).collect();
        let count = shapes.iter().map(|(prefix, _)| prefix.len()).max().unwrap_or(0);
        let count = if work::spend(count.saturating_mul(shapes.len())) { count } else { 0 };
        let is_grounded = self.is_grounded(schemas);
        let mut item = |index: usize| {
            self.child(shapes.iter().filter_map(|(prefix, rest)| prefix.get(index).or(*rest)).collect(), is_grounded)
        };
        let prefix = (0..count).map(&mut item).collect();
        let items = item(count);
        let mut length = self.length(schemas, "minItems", "maxItems");
        if items == NodeId::NEVER {
            length.max = length.max.min(count);
        }
        Array {
            prefix,
            length,
            unique: self.all(schemas, "uniqueItems").contains(&&Value::Bool(true)),
            ..Array::of(items)
        }
    }

    fn object(&mut self, schemas: &[&'a Value], notes: &mut Notes) -> Object {
        let keys_of = |list: &'a Value| list.as_array().into_iter().flatten().filter_map(Value::as_str);
        let required: Vec<&str> = self.all(schemas, "required").into_iter().flat_map(keys_of).collect();
        let declared = schemas.iter().flat_map(|schema| self.entries(schema, "properties")).map(|(key, _)| &**key);
        let mut seen = HashSet::default();
        let names: Vec<&str> = declared.chain(required.iter().copied()).filter(|name| seen.insert(*name)).collect();
        let required: HashSet<&str> = required.into_iter().collect();
        // These keywords may ask whether a key is there, and then null is not the same as absent.
        let tells_null_from_absent = schemas.iter().any(|schema| {
            self.index.keyword(schema, "oneOf").is_some() || self.index.delegated.contains_key(&(*schema as Address))
        });
        let listing = self.all(schemas, "properties").len();
        let is_grounded = self.is_grounded(schemas);
        let mut fields = Vec::new();
        for name in names {
            let parts: Vec<_> = schemas.iter().flat_map(|schema| self.member(schema, name)).collect();
            let defaults_to_null = parts.iter().any(|part| part.get("default") == Some(&Value::Null));
            let presence = if required.contains(name) {
                Presence::Required
            } else if defaults_to_null && !tells_null_from_absent && !self.is_rust_type {
                Presence::Nullish
            } else {
                Presence::Optional
            };
            fields.push(Field::new(self.shared.text(name), self.child(parts, is_grounded), presence));
            if !work::spend(FIELD_STEPS + schemas.len() + (3 + listing) * work::of_reading(name)) {
                break;
            }
        }

        // An undeclared key must suit each schema's own patterns, or else its own `additionalProperties`.
        let mut object = Object::new(fields, NodeId::ANY);
        let patterned: Vec<&Value> = schemas
            .iter()
            .copied()
            .filter(|schema| self.entries(schema, "patternProperties").next().is_some())
            .collect();
        let mut for_every_key = Vec::new();
        let mut for_unmatched_keys = Vec::new();
        for schema in schemas {
            let Some(additional) = self.index.keyword(schema, "additionalProperties") else { continue };
            if !patterned.iter().any(|other| std::ptr::eq(*other, *schema)) {
                for_every_key.push(additional);
            } else if patterned.len() == 1 && self.knows_patterns(schema) {
                for_unmatched_keys.push(additional);
            } else {
                self.delegate("additionalProperties", additional, notes);
            }
        }
        for (source, schema) in
            patterned.iter().flat_map(|schema| self.entries(schema, "patternProperties")).collect::<Vec<_>>()
        {
            let Some(pattern) = self.index.patterns.get(&**source).cloned() else { continue };
            let node = self.child([schema].into_iter().chain(for_every_key.iter().copied()).collect(), is_grounded);
            object.patterns.push((pattern, node));
        }
        object.extra = self.child([for_every_key, for_unmatched_keys].concat(), is_grounded);
        if object.extra == NodeId::NEVER && object.patterns.iter().all(|(_, node)| *node == NodeId::NEVER) {
            object.patterns.clear();
        }
        object.keys = self.node(self.all(schemas, "propertyNames"));
        object.size = self.length(schemas, "minProperties", "maxProperties");
        for schema in schemas {
            let dependencies = self.entries(schema, "dependencies").chain(self.entries(schema, "dependentRequired"));
            for (key, needs) in dependencies.filter(|(_, needs)| needs.is_array()) {
                let at = object.dependencies.iter().position(|(known, _)| **known == **key).unwrap_or_else(|| {
                    object.dependencies.push((self.shared.text(key), Vec::new()));
                    object.dependencies.len() - 1
                });
                object.dependencies[at].1.extend(keys_of(needs).map(|needed| self.shared.text(needed)));
                if !work::spend(at / 16 + work::of_value(needs)) {
                    break;
                }
            }
        }
        object.is_implicitly_closed = schemas.iter().any(|schema| self.entries(schema, "properties").next().is_some())
            && self.all(schemas, "additionalProperties").is_empty()
            && object.keys == NodeId::ANY
            && object.size.min <= object.fields.len();
        object
    }

    fn knows_patterns(&self, schema: &'a Value) -> bool {
        self.entries(schema, "patternProperties").all(|(source, _)| self.index.patterns.contains_key(&**source))
    }

    /// What `schema` asks of the value of `key`.
    fn member(&self, schema: &'a Value, key: &str) -> Vec<&'a Value> {
        let is_match = |source: &str| self.index.patterns.get(source).is_some_and(|pattern| pattern.is_match(key));
        let matching =
            self.entries(schema, "patternProperties").filter(|(source, _)| is_match(source)).map(|(_, part)| part);
        let declared = self.index.keyword(schema, "properties").and_then(|properties| properties.get(key));
        let mut parts: Vec<_> = declared.into_iter().chain(matching).collect();
        if parts.is_empty() && self.knows_patterns(schema) {
            parts.extend(self.index.keyword(schema, "additionalProperties"));
        }
        parts
    }
}

/// Whether it says more than its JSON type.
fn is_constrained(kind: &Kind) -> bool {
    let has_fields = matches!(kind, Kind::Object(object) if !object.fields.is_empty());
    has_fields || !kind.constraints().is_empty() || kind.children().iter().any(|child| *child != NodeId::ANY)
}
