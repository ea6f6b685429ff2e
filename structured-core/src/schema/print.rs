//! Prints a graph as JSON Schema: in full for export, or within a provider's dialect.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{
    Constraint, Definitions, Dialect, Enum, Field, Graph, Kind, NodeId, Notes, Object, Presence, Union, words,
};
use crate::json::JsonType;
use crate::work;

type Keywords = Map<String, Value>;

/// Who a schema is for.
#[derive(Clone, Copy)]
pub(crate) enum Audience<'a> {
    /// Validators and code generators, which get every keyword.
    Export,
    /// A provider. What it will not enforce becomes words in the description.
    Provider(&'a Dialect),
}

impl Audience<'_> {
    /// Whether `constraint`, which is on `kind`, travels as a keyword.
    fn enforces(self, kind: &Kind, constraint: &Constraint) -> bool {
        match self {
            Self::Export => true,
            Self::Provider(dialect) => dialect.enforces(kind, constraint),
        }
    }

    fn takes_values(self, values: &[Value]) -> bool {
        match self {
            Self::Export => true,
            Self::Provider(dialect) => dialect.takes_values(values),
        }
    }

    fn takes(self, keyword: &str) -> bool {
        match self {
            Self::Export => keyword != "propertyOrdering",
            Self::Provider(dialect) => dialect.keywords.contains(&keyword),
        }
    }
}

pub(crate) struct Printer<'a> {
    graph: &'a Graph,
    audience: Audience<'a>,
    pub definitions: Definitions,
    /// What stands before a definition's name in a `$ref`.
    pub reference_prefix: String,
}

impl<'a> Printer<'a> {
    pub fn new(graph: &'a Graph, audience: Audience<'a>, definitions: Definitions) -> Self {
        Self { graph, audience, definitions, reference_prefix: "#/$defs/".into() }
    }

    /// The root, with its definitions.
    pub fn document(&self) -> Keywords {
        let mut schema = self.root();
        let definitions = self.bodies();
        if !definitions.is_empty() {
            schema.insert("$defs".into(), definitions.into());
        }
        schema
    }

    /// The root is always written out, even when it is a definition too: some providers refuse a `$ref` there.
    pub fn root(&self) -> Keywords {
        let (outer, root) = self.definitions.at_use(self.graph, self.graph.root);
        match self.definitions.name(root) {
            Some(_) => self.body(root),
            None => self.plain(root, outer),
        }
    }

    pub fn bodies(&self) -> Keywords {
        let order = self.definitions.order.iter().filter(|_| self.uses_references());
        order.filter_map(|id| Some((self.definitions.name(*id)?.into(), self.body(*id).into()))).collect()
    }

    fn uses_references(&self) -> bool {
        !matches!(self.audience, Audience::Provider(dialect) if !dialect.references)
    }

    fn body(&self, id: NodeId) -> Keywords {
        match self.definitions.at_definition(self.graph, id) {
            (notes, target) if target == id => self.plain(id, notes),
            (notes, target) => self.reference_or_plain(target, notes),
        }
    }

    fn schema(&self, id: NodeId) -> Value {
        let (notes, target) = self.definitions.at_use(self.graph, id);
        self.reference_or_plain(target, notes).into()
    }

    fn reference_or_plain(&self, id: NodeId, mut notes: Notes) -> Keywords {
        let Some(name) = self.definitions.name(id) else { return self.plain(id, notes) };
        if !self.uses_references() {
            work::spend(self.graph.kind(id).weight() + self.graph.notes(id).weight());
            notes.description.extend(&self.graph.notes(id).description);
            return self.plain(id, notes);
        }
        let reference = json!(format!("{}{name}", self.reference_prefix));
        let mut schema = Keywords::new();
        if let Audience::Provider(_) = self.audience {
            notes.default = None;
        }
        self.annotate(&mut schema, notes, &[]);
        match self.audience {
            // Providers allow nothing beside a `$ref`.
            Audience::Provider(_) if !schema.is_empty() => {
                schema.insert("anyOf".into(), json!([{ "$ref": reference }]))
            }
            _ => schema.insert("$ref".into(), reference),
        };
        schema
    }

    fn plain(&self, id: NodeId, mut notes: Notes) -> Keywords {
        let kind = self.graph.kind(id);
        let mut schema = Keywords::new();
        let mut set = |keyword: &str, value: Value| drop(schema.insert(keyword.into(), value));
        match kind {
            Kind::Any | Kind::Ref(_) => {}
            Kind::Never => set("not", json!({})),
            Kind::Null => set("type", "null".into()),
            Kind::Boolean => set("type", "boolean".into()),
            Kind::Number(number) => set("type", if number.is_integer() { "integer" } else { "number" }.into()),
            Kind::Text(_) => set("type", "string".into()),
            Kind::Enum(choices) => schema = self.choices(choices, &mut notes),
            Kind::Object(object) => schema = self.object(object, &mut notes),
            Kind::Union(union) => schema = self.union(union, &mut notes),
            Kind::Array(array) => {
                set("type", "array".into());
                if !array.prefix.is_empty() {
                    set("prefixItems", array.prefix.iter().map(|item| self.schema(*item)).collect());
                }
                match array.items {
                    NodeId::NEVER if array.length.max <= array.prefix.len() => {}
                    NodeId::NEVER => set("items", false.into()),
                    items => set("items", self.schema(items)),
                }
            }
        }

        let mut in_words = Vec::new();
        for constraint in kind.constraints() {
            let keyword = constraint.keyword;
            let is_repeat = schema.contains_key(constraint.keyword);
            match self.audience {
                Audience::Export if is_repeat => also(&mut schema, keyword, constraint.value),
                Audience::Provider(_) if constraint.is_type_limit() => {}
                audience if is_repeat || !audience.enforces(kind, &constraint) => in_words.push(constraint),
                _ => drop(schema.insert(keyword.into(), constraint.value)),
            }
        }
        // Other validators pass over a format that they do not know.
        if let (Audience::Export, Kind::Text(text)) = (self.audience, kind)
            && let Some(format) = text.format.filter(|format| !format.standard)
        {
            also(&mut schema, "pattern", format.pattern().into());
        }
        self.annotate(&mut schema, notes, &in_words);
        schema
    }

    fn annotate(&self, schema: &mut Keywords, mut notes: Notes, in_words: &[Constraint]) {
        notes.describe(&words(in_words));
        if let Audience::Provider(_) = self.audience {
            notes.describe(&notes.delegated_words());
        }
        if !notes.examples.is_empty() && self.audience.takes("examples") {
            schema.insert("examples".into(), notes.examples.drain(..).map(Arc::unwrap_or_clone).collect());
        }
        notes.describe(&notes.example_words());
        if let Some(default) = notes.default.filter(|_| self.audience.takes("default")) {
            schema.insert("default".into(), Arc::unwrap_or_clone(default));
        }
        if let Some(description) = notes.description.text() {
            schema.shift_insert(0, "description".into(), description.into());
        }
    }

    fn choices(&self, choices: &Enum, notes: &mut Notes) -> Keywords {
        let mut groups = Vec::new();
        for json in JsonType::ALL {
            let values: Vec<_> = choices.values.iter().filter(|value| JsonType::of(value) == json).collect();
            if values.is_empty() {
                continue;
            }
            let is_integers = values.iter().all(|value| value.is_i64() || value.is_u64());
            let mut group =
                Keywords::from_iter([("type".into(), if is_integers { "integer" } else { json.name() }.into())]);
            let takes_const = self.audience.takes("const");
            let can_list = match json {
                JsonType::String => self.audience.takes_values(&choices.values),
                JsonType::Number => true,
                // A dialect with no `const` has enums of strings and numbers only.
                _ => takes_const,
            };
            if json == JsonType::Null {
                // The type says it all.
            } else if !can_list {
                notes.describe(&format!("one of {}", json!(values)));
            } else if takes_const && let [value] = values[..] {
                group.insert("const".into(), value.clone());
            } else {
                group.insert("enum".into(), json!(values));
            }
            groups.push(group);
        }
        match <[Keywords; 1]>::try_from(groups) {
            Ok([group]) => group,
            Err(groups) => Keywords::from_iter([("anyOf".into(), groups.into())]),
        }
    }

    fn object(&self, object: &Object, notes: &mut Notes) -> Keywords {
        let dialect = match self.audience {
            Audience::Export => &Dialect::JSON_SCHEMA,
            Audience::Provider(dialect) => dialect,
        };
        let is_export = matches!(self.audience, Audience::Export);
        let fields = || object.fields.iter().filter(|field| is_export || field.node != NodeId::NEVER);
        let mut schema = Keywords::from_iter([("type".into(), "object".into())]);
        let mut set = |keyword: &str, value: Value| drop(schema.insert(keyword.into(), value));
        let is_closed = object.extra == NodeId::NEVER || !dialect.maps;
        if is_closed || fields().next().is_some() {
            set("properties", fields().map(|field| (&*field.name, self.property(field))).collect());
        }
        let is_required = |field: &&Field| field.is_required() || field.is_always_written || !dialect.optional_fields;
        let required: Vec<_> = fields().filter(is_required).map(|field| &*field.name).collect();
        if !required.is_empty() || !dialect.optional_fields {
            set("required", json!(required));
        }
        if fields().count() > 1 && self.audience.takes("propertyOrdering") {
            set("propertyOrdering", fields().map(|field| &*field.name).collect());
        }
        if !object.patterns.is_empty() {
            set(
                "patternProperties",
                object.patterns.iter().map(|(pattern, node)| (pattern.source(), self.schema(*node))).collect(),
            );
        }
        if is_closed {
            set("additionalProperties", false.into())
        } else {
            match object.extra {
                NodeId::ANY => {}
                extra => set("additionalProperties", self.schema(extra)),
            }
        }
        match object.keys {
            NodeId::ANY => {}
            keys if self.audience.takes("propertyNames") => set("propertyNames", self.schema(keys)),
            keys => notes.describe(&self.graph.key_words(keys)),
        }
        schema
    }

    fn property(&self, field: &Field) -> Value {
        let mut schema = self.schema(field.node);
        // It tells whoever compiles the schema again that absent and null are the same.
        if let (Audience::Export, Presence::Nullish, Some(keywords)) =
            (self.audience, field.presence, schema.as_object_mut())
        {
            keywords.insert("default".into(), Value::Null);
        }
        schema
    }

    fn union(&self, union: &Union, notes: &mut Notes) -> Keywords {
        let branches = if let Audience::Export = self.audience { &union.branches } else { union.offered() };
        let mut printed: Vec<Value> = branches.iter().map(|branch| self.schema(*branch)).collect();
        // A plain type or null reads best as `"type": [plain, "null"]`.
        if let [Value::Object(plain), null] = &mut printed[..]
            && *null == json!({ "type": "null" })
            && !plain.contains_key("enum")
            && !plain.contains_key("const")
            && let Some(json) = plain
                .get_mut("type")
                .filter(|json| json.as_str().is_some_and(|json| !matches!(json, "object" | "array" | "null")))
        {
            *json = json!([json.take(), "null"]);
            notes.describe(plain.get("description").and_then(Value::as_str).unwrap_or_default());
            plain.shift_remove("description");
            return std::mem::take(plain);
        }
        let keyword = if union.exclusive && self.audience.takes("oneOf") { "oneOf" } else { "anyOf" };
        Keywords::from_iter([(keyword.into(), printed.into())])
    }
}

/// Adds a keyword that the schema may have already.
fn also(schema: &mut Keywords, keyword: &str, value: Value) {
    if !schema.contains_key(keyword) {
        schema.insert(keyword.into(), value);
    } else if let Value::Array(others) = schema.entry("allOf").or_insert(json!([])) {
        others.push(json!({ keyword: value }));
    }
}
