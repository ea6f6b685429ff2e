//! Lists, objects and unions in Zod.

use std::sync::Arc;

use super::{Helper, Zod, scalar};
use crate::export::emitter::Target;
use crate::export::syntax;
use crate::json::JsonType;
use crate::schema::{Array, Kind, Length, NodeId, Object, Union};

/// What every JavaScript object inherits, and Zod therefore takes for present.
const INHERITED: &str = "__defineGetter__ __defineSetter__ __lookupGetter__ __lookupSetter__ __proto__ constructor \
    hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf";

impl Zod<'_> {
    pub(super) fn array(&mut self, array: &Array) -> String {
        let Array { prefix, items, length, unique, distinct: _ } = array;
        let mut code = if prefix.is_empty() {
            format!("z.array({}){}", self.child("[]", *items), scalar::length(*length))
        } else {
            self.tuple(array)
        };
        if *unique {
            code += &format!(".check({}())", self.helper(Helper::Unique));
        }
        code
    }

    fn tuple(&mut self, array: &Array) -> String {
        let Length { min, max } = array.length;
        let count = array.prefix.len();
        let has_rest = array.items != NodeId::NEVER;
        let item = |(index, id): (usize, &NodeId)| {
            self.child(&format!("[{index}]"), *id) + if index < min { "" } else { ".optional()" }
        };
        let items: Vec<_> = array.prefix.iter().enumerate().map(item).collect();
        let mut code = format!("z.tuple({})", syntax::list(&items));
        if has_rest {
            code += &format!(".rest({})", self.child("[]", array.items));
        }
        // With a rest, Zod fills a missing item with `undefined`, which `z.unknown()` takes.
        let is_any =
            |id: &NodeId| matches!(self.emitter.bundle.graph.kind(self.emitter.bundle.graph.resolve(*id)), Kind::Any);
        if has_rest && array.prefix.iter().take(min).any(is_any) {
            code = format!("z.array(z.unknown()).min({min}).pipe({code})");
        } else if min > count {
            code += &format!(".check(z.minLength({min}))");
        }
        if max < if has_rest { usize::MAX } else { count } {
            code += &format!(".check(z.maxLength({max}))");
        }
        code
    }

    pub(super) fn object(&mut self, object: &Object) -> String {
        let mut fields = Vec::new();
        for field in &object.fields {
            let (comment, mut code) = self.field(&field.name, field.node);
            if !field.is_required() {
                code = code
                    .strip_suffix(".nullable()")
                    .map_or_else(|| format!("{code}.optional()"), |code| format!("{code}.nullish()"));
            }
            fields.push(syntax::documented(&comment, &format!("{}: {code}", syntax::key(&field.name))));
        }
        let shape =
            if self.emitter.is_at_definition() { syntax::block(&fields, ',') } else { syntax::braces(&fields, ',') };

        let mut rules = self.key_rules(object);
        let code = if object.is_closed() {
            format!("z.strictObject({shape})")
        } else if !object.patterns.is_empty() {
            let (patterns, others) = self.patterns(object);
            if fields.is_empty() {
                let rules = (!rules.is_empty()).then(|| syntax::braces(&rules, ','));
                let arguments: Vec<_> = [patterns, others].into_iter().chain(rules).collect();
                return syntax::call(self.helper(Helper::Patterned), &arguments);
            }
            rules.extend([format!("patterns: {patterns}"), format!("others: {others}")]);
            format!("z.looseObject({shape})")
        } else if self.emitter.bundle.has_listed_keys(object) {
            format!("z.partialRecord({}, {})", self.keys(object.keys), self.child(".*", object.extra))
        } else if fields.is_empty() {
            format!("z.record(z.string(), {})", self.child(".*", object.extra))
        } else if object.extra == NodeId::ANY {
            format!("z.looseObject({shape})")
        } else {
            format!("z.object({shape}).catchall({})", self.child(".*", object.extra))
        };
        if is_plain(object) {
            code
        } else if rules.is_empty() {
            format!("{}({code})", self.helper(Helper::Exact))
        } else {
            syntax::call(self.helper(Helper::Exact), &[code, syntax::braces(&rules, ',')])
        }
    }

    /// The list of patterns with their values, and what a key holds that matches none.
    fn patterns(&mut self, object: &Object) -> (String, String) {
        let mut patterns = Vec::new();
        for (pattern, id) in &object.patterns {
            if let Some(literal) = self.pattern(pattern) {
                patterns.push(syntax::list(&[literal, self.child(".*", *id)]));
            }
        }
        // A key that matches an omitted pattern must not be held against the rule for the others.
        let others = if patterns.len() == object.patterns.len() { object.extra } else { NodeId::ANY };
        (syntax::list(&patterns), self.child(".*", others))
    }

    fn key_rules(&mut self, object: &Object) -> Vec<String> {
        let mut rules = Vec::new();
        let graph = &self.emitter.bundle.graph;
        let keys = match graph.kind(object.keys) {
            // A schema with no `type` allows every other type too, which means nothing for a key.
            Kind::Union(union) if union.tolerated > 0 && graph.notes(object.keys).delegated.is_empty() => {
                graph.route(object.keys, JsonType::String)
            }
            _ => object.keys,
        };
        if keys != NodeId::ANY && !self.emitter.bundle.has_listed_keys(object) {
            rules.push(format!("keys: {}", self.keys(keys)));
        }
        rules.extend((object.size.min > 0).then(|| format!("min: {}", object.size.min)));
        rules.extend((object.size.max < usize::MAX).then(|| format!("max: {}", object.size.max)));
        if !object.dependencies.is_empty() {
            let need = |(key, needs): &(Arc<str>, Vec<Arc<str>>)| {
                let needs: Vec<_> = needs.iter().map(|needed| syntax::string(needed)).collect();
                for needed in &needs {
                    self.emitter.spend(needed.len());
                }
                format!("{}: {}", syntax::key(key), syntax::list(&needs))
            };
            let needs: Vec<_> = object.dependencies.iter().map(need).collect();
            rules.push(format!("needs: {}", syntax::braces(&needs, ',')));
        }
        rules
    }

    pub(super) fn union(&mut self, union: &Union) -> String {
        let graph = &self.emitter.bundle.graph;
        let is_xor = union.exclusive && !graph.is_disjoint(union);
        let tag = self.tag(union).filter(|_| !is_xor);
        let mut tagged = Vec::new();
        let mut others = Vec::new();
        let mut is_nullable = false;
        for &branch in &union.branches {
            let (comment, code) = self.branch(union, branch);
            if code == "z.null()" && comment.is_empty() && !is_xor {
                is_nullable = true;
            } else if tag.is_some() && graph.allows(branch, JsonType::Object) {
                tagged.push(syntax::documented(&comment, &code));
            } else {
                others.push(syntax::documented(&comment, &code));
            }
        }
        if let Some(tag) = tag {
            others.insert(0, format!("z.discriminatedUnion({}, {})", syntax::string(tag), syntax::list(&tagged)));
        }
        let code = match &others[..] {
            [] if is_nullable => return "z.null()".into(),
            [only] if !only.starts_with("/**") => others.remove(0),
            _ => format!("z.{}({})", if is_xor { "xor" } else { "union" }, syntax::list(&others)),
        };
        if is_nullable { code + ".nullable()" } else { code }
    }

    /// The key by which Zod can pick a branch. It must be able to look into each object.
    fn tag<'u>(&self, union: &'u Union) -> Option<&'u str> {
        let bundle = self.emitter.bundle;
        let selector = union.selector.as_ref()?;
        let is_visible = |branch: &NodeId| {
            bundle.graph.aliases(*branch).all(|id| !bundle.recursive.contains(&id))
                && matches!(bundle.graph.kind(bundle.graph.resolve(*branch)), Kind::Object(object) if is_plain(object))
        };
        let mut objects = union.branches.iter().filter(|branch| bundle.graph.allows(**branch, JsonType::Object));
        let is_usable = objects.all(is_visible) && selector.branches.values().all(|branches| branches.len() == 1);
        selector.tag.as_deref().filter(|_| is_usable)
    }
}

/// Whether Zod's own object is exact. Among the keys that it does not declare, it passes over `__proto__`.
fn is_plain(object: &Object) -> bool {
    let Object { fields, patterns, extra, is_implicitly_closed: _, keys, size, dependencies, distinct: _, lookup: _ } =
        object;
    matches!(*extra, NodeId::ANY | NodeId::NEVER)
        && patterns.is_empty()
        && *keys == NodeId::ANY
        && *size == Length::ANY
        && dependencies.is_empty()
        && !fields.iter().any(|field| INHERITED.split(' ').any(|name| *name == *field.name))
}
