//! Prints TypeScript types. What a type cannot say, such as a length, goes in its comment.

use foldhash::HashSet;

use super::emitter::{Emitter, HEADER, Target};
use super::{Bundle, Exported, regex, syntax};
use crate::error::Error;
use crate::json::JsonType;
use crate::schema::{Array, Kind, NodeId, Object, Union, words};

pub(super) fn module(bundle: &Bundle) -> Result<Exported, Error> {
    let mut types = TypeScript::new(bundle);
    let mut paragraphs = vec![HEADER.into()];
    paragraphs.extend(bundle.order.iter().map(|id| types.declaration(*id)));
    paragraphs.push(types.emitter.stamps().collect::<Vec<_>>().join("\n"));
    types.emitter.finish(&paragraphs)
}

pub(super) struct TypeScript<'a> {
    pub emitter: Emitter<'a>,
    /// What follows an optional type. Zod's own types allow `undefined` there, so those that annotate it must too.
    pub or_undefined: &'static str,
    /// How many pairs of braces are around the current type.
    depth: usize,
}

/// The alternatives of a type, each with its comment. With none it is `never`.
pub(super) struct Type(Vec<(Vec<String>, String)>);

impl<T: Into<String>> From<T> for Type {
    fn from(text: T) -> Self {
        Self(vec![(Vec::new(), text.into())])
    }
}

impl Type {
    /// On one line if it fits. Otherwise it starts with a line break, and has a line for each alternative.
    fn text(self) -> String {
        let is_bare = self.0.iter().all(|(comment, _)| comment.is_empty());
        let texts: Vec<_> = self.0.iter().map(|(_, text)| text.clone()).collect();
        let is_one_block = matches!(&texts[..], [_]) || matches!(&texts[..], [_, null] if null == "null");
        if texts.is_empty() {
            return "never".into();
        }
        if is_bare && (is_one_block || syntax::fits_a_line(&texts)) {
            return texts.join(" | ");
        }
        let line = |(comment, text): &(Vec<String>, String)| {
            let alternative = syntax::documented(comment, &format!("| {}", text.replace('\n', "\n  ")));
            format!("\n{}", syntax::indent(&alternative))
        };
        self.0.iter().map(line).collect()
    }

    /// `prefix` and then the type.
    fn after(self, prefix: &str) -> String {
        let text = self.text();
        format!("{prefix}{}{text}", if text.starts_with('\n') { "" } else { " " })
    }

    /// The type between other tokens, or before a suffix such as `[]`.
    fn operand(self, has_suffix: bool) -> String {
        let is_union = self.0.len() > 1;
        match self.text() {
            text if text.starts_with('\n') => format!("({text}\n)"),
            text if is_union && has_suffix => format!("({text})"),
            text => text,
        }
    }
}

impl<'a> Target<'a> for TypeScript<'a> {
    type Code = Type;

    fn emitter(&mut self) -> &mut Emitter<'a> {
        &mut self.emitter
    }

    fn reference(&mut self, id: NodeId) -> Type {
        self.emitter.bundle.name(id).into()
    }

    fn plain(&mut self, id: NodeId) -> Type {
        let kind = self.emitter.bundle.graph.kind(id);
        self.describe(kind);
        match kind {
            Kind::Any | Kind::Ref(_) => "unknown".into(),
            Kind::Never => Type(Vec::new()),
            Kind::Null => "null".into(),
            Kind::Boolean => "boolean".into(),
            Kind::Number(number) => {
                self.emitter.omit_wide_integers(number);
                "number".into()
            }
            Kind::Text(_) => "string".into(),
            Kind::Enum(choices) => {
                // A JSON value is spelt like the type that has only that value.
                let literals: Vec<_> = choices.values.iter().map(|value| (Vec::new(), syntax::json(value))).collect();
                for (_, literal) in &literals {
                    self.emitter.spend(literal.len());
                }
                Type(literals)
            }
            Kind::Array(array) => self.array(array).into(),
            Kind::Object(object) => self.object(object).into(),
            Kind::Union(union) => self.union(union),
        }
    }
}

impl<'a> TypeScript<'a> {
    pub fn new(bundle: &'a Bundle) -> Self {
        Self { emitter: Emitter::new(bundle), or_undefined: "", depth: 0 }
    }

    /// `export interface …` or `export type …`.
    pub fn declaration(&mut self, id: NodeId) -> String {
        let bundle = self.emitter.bundle;
        let (comment, body) = self.definition(id);
        let name = bundle.name(id);
        let target = bundle.definitions.at_definition(&bundle.graph, id).1;
        let is_interface = (target == id || !bundle.is_definition(target))
            && matches!(bundle.graph.kind(target), Kind::Object(object) if !object.fields.is_empty());
        let code = if is_interface {
            body.after(&format!("export interface {name}"))
        } else {
            body.after(&format!("export type {name} =")) + ";"
        };
        syntax::documented(&comment, &code)
    }

    fn describe(&mut self, kind: &Kind) {
        let mut constraints = kind.constraints();
        constraints.retain(|constraint| !constraint.is_type_limit());
        let lead = match kind {
            Kind::Array(array) if array.items == NodeId::NEVER && array.length.min == array.prefix.len() => return,
            Kind::Number(number) if number.is_integer() => "an integer",
            Kind::Text(text) if text.trim => "trimmed",
            _ => "",
        };
        let mut phrases = vec![lead.to_owned(), words(&constraints)];
        phrases.retain(|phrase| !phrase.is_empty());
        self.emitter.remark_on_value(&phrases.join(", "));
    }

    fn array(&mut self, array: &Array) -> String {
        // The compiler finds a cycle through an optional item or a rest circular, unless the items have labels.
        let is_fixed = array.items == NodeId::NEVER && array.length.min >= array.prefix.len();
        let has_labels = self.may_be_circular() && !is_fixed;
        let mut items = Vec::new();
        for (index, id) in array.prefix.iter().enumerate() {
            let item = self.child(&format!("[{index}]"), *id);
            items.push(match (index < array.length.min, has_labels) {
                (true, false) => item.operand(false),
                (true, true) => item.after(&format!("item{index}:")),
                (false, false) => self.optional(item).operand(true) + "?",
                (false, true) => self.optional(item).after(&format!("item{index}?:")),
            });
        }
        if array.items != NodeId::NEVER || items.is_empty() {
            let rest = self.child("[]", array.items);
            // With a rest that names a type outright, it is the other way round.
            let is_name = |text: &str| syntax::is_identifier(text) && !syntax::is_reserved(text);
            let label = if has_labels && !rest.0.iter().any(|(_, text)| is_name(text)) { "rest: " } else { "" };
            let rest = rest.operand(true) + "[]";
            if items.is_empty() {
                return rest;
            }
            items.push(format!("...{label}{rest}"));
        }
        syntax::list(&items)
    }

    /// Whether the current type may lead back to its own alias with no braces in between.
    fn may_be_circular(&self) -> bool {
        self.depth == 0 && !self.emitter.bundle.recursive.is_empty()
    }

    fn optional(&self, mut type_: Type) -> Type {
        type_.0.extend((!self.or_undefined.is_empty()).then(|| (Vec::new(), self.or_undefined.into())));
        type_
    }

    fn object(&mut self, object: &Object) -> String {
        if object.fields.is_empty() {
            return self.map(object);
        }
        self.depth += 1;
        let mut members = Vec::new();
        for field in &object.fields {
            let (comment, type_) = self.field(&field.name, field.node);
            let key = syntax::key(&field.name);
            let member = if field.is_required() {
                type_.after(&format!("{key}:"))
            } else {
                self.optional(type_).after(&format!("{key}?:"))
            };
            members.push(syntax::documented(&comment, &member));
        }
        if !object.is_closed() {
            // An index signature must cover the fields as well, so it cannot be the type of the other keys alone.
            let (comment, _) = self.commented(|types| types.others(object));
            members.push(syntax::documented(&comment, "[key: string]: unknown"));
        }
        self.depth -= 1;
        if self.emitter.is_at_definition() { syntax::block(&members, ';') } else { syntax::braces(&members, ';') }
    }

    fn map(&mut self, object: &Object) -> String {
        let bundle = self.emitter.bundle;
        // `type Tree = Record<string, Tree>` is circular to the compiler, but the same in braces is not.
        let needs_braces = self.may_be_circular();
        let values = self.others(object).operand(false);
        let keys = self.keys(object.keys).operand(false);
        let keys = bundle.has_listed_keys(object).then_some(keys);
        if keys.is_none() {
            self.emitter.remark_on_value(&bundle.graph.key_words(bundle.graph.route(object.keys, JsonType::String)));
        }
        match (keys, needs_braces) {
            (Some(keys), true) => format!("{{ [key in {keys}]?: {values} }}"),
            (Some(keys), false) => format!("Partial<Record<{keys}, {values}>>"),
            (None, true) => format!("{{ [key: string]: {values} }}"),
            (None, false) => format!("Record<string, {values}>"),
        }
    }

    /// What the keys that are not declared hold.
    fn others(&mut self, object: &Object) -> Type {
        // Under a pattern that Zod leaves out, any value passes, and the type must hold what Zod gives.

        for (pattern, _) in &object.patterns {
            self.emitter.spend(pattern.source().len());
        }
        let is_lenient = !self.or_undefined.is_empty()
            && object.patterns.iter().any(|(pattern, _)| regex::literal(pattern.source()).is_none());
        let nodes =
            object.patterns.iter().map(|(_, node)| *node).chain([if is_lenient { NodeId::ANY } else { object.extra }]);
        either(nodes.flat_map(|id| self.child(".*", id).0).collect())
    }

    fn union(&mut self, union: &Union) -> Type {
        let mut alternatives = Vec::new();
        for branch in &union.branches {
            let (comment, Type(mut inner)) = self.branch(union, *branch);
            if let Some((first, _)) = inner.first_mut() {
                first.splice(..0, comment);
            }
            alternatives.append(&mut inner);
        }
        either(alternatives)
    }
}

fn either(mut alternatives: Vec<(Vec<String>, String)>) -> Type {
    let mut seen = HashSet::default();
    alternatives.retain(|(comment, text)| seen.insert(text.clone()) || !comment.is_empty());
    Type(alternatives)
}
