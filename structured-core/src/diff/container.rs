//! Changes to lists and objects.

use foldhash::HashSet;

use super::differ::{Differ, PathId};
use super::{Breaks, Side};
use crate::schema::{Array, Field, Kind, NodeId, Object};
use crate::work;

impl Differ<'_> {
    pub(super) fn arrays(&mut self, [old, new]: [&Array; 2], at: PathId) {
        // `item` gives the `items`.
        let Array { prefix, items: _, length, unique, distinct: _ } = old;
        self.lengths("the number of items ", [*length, new.length], at);
        match (unique, new.unique) {
            (false, true) => self.report(at, "no longer allows repeated items", Breaks::wider(Side::Old)),
            (true, false) => self.report(at, "now allows repeated items", Breaks::wider(Side::New)),
            _ => {}
        }
        // An item past either side's length is part of the change in length.
        let rest = prefix.len().max(new.prefix.len());
        for index in (0..=rest).take(length.max.min(new.length.max)) {
            let at = self.step(at, if index < rest { format!("[{index}]") } else { "[]".into() });
            self.visit([old.item(index), new.item(index)], at);
        }
    }

    pub(super) fn objects(&mut self, objects @ [old, new]: [&Object; 2], at: PathId) {
        // `other_keys` and `dependencies` compare the rest.
        let Object {
            fields,
            patterns: _,
            extra: _,
            is_implicitly_closed: _,
            keys: _,
            size,
            dependencies: _,
            distinct: _,
            lookup: _,
        } = old;
        for field in &new.fields {
            let at = self.key(at, &field.name);
            let Some(before) = old.field(&field.name) else {
                self.unmatched_field(Side::New, field, old, at);
                continue;
            };
            match (before.is_required(), field.is_required()) {
                (false, true) => self.report(at, "is now required", Breaks::narrower(Side::New)),
                (true, false) => self.report(at, "is no longer required", Breaks::narrower(Side::Old)),
                _ => {}
            }
            self.visit([before.node, field.node], at);
        }
        for field in fields.iter().filter(|field| new.field(&field.name).is_none()) {
            let at = self.key(at, &field.name);
            self.unmatched_field(Side::Old, field, new, at);
        }
        self.other_keys(objects, at);
        self.lengths("the number of keys ", [*size, new.size], at);
        self.dependencies(objects, at);
    }

    /// A field that only `side` declares. To the `other` object it is one of the undeclared keys.
    fn unmatched_field(&mut self, side: Side, field: &Field, other: &Object, at: PathId) {
        if self.is_exhausted() {
            return;
        }
        work::spend(other.patterns.len());
        let verb = if side == Side::New { "added" } else { "removed" };
        let mut message = format!("{verb} {} field", if field.is_required() { "a required" } else { "an optional" });
        let undeclared: Vec<_> = other.undeclared(&field.name).collect();
        let [graph, _] = side.own_first(self.graphs);
        let mut narrower = field.is_required();
        let mut wider = false;
        match undeclared[..] {
            [NodeId::NEVER] => wider = field.node != NodeId::NEVER,
            [NodeId::ANY] if !matches!(graph.kind(graph.resolve(field.node)), Kind::Any) => {
                if !field.is_required() {
                    message += if side == Side::New {
                        ", whose key could hold any value before"
                    } else {
                        ", whose key can now hold any value"
                    };
                }
                narrower = true;
            }
            _ => {
                for node in undeclared {
                    self.visit(side.own_first([field.node, node]), at);
                }
            }
        }
        let [stored_data, old_clients] = side.own_first([wider, narrower]);
        self.report(at, message, Breaks::when(stored_data, old_clients));
    }

    fn other_keys(&mut self, objects @ [old, new]: [&Object; 2], at: PathId) {
        let any_key = self.step(at, ".*");
        let [before, after] = objects.map(|object| {
            let mut patterns: Vec<_> =
                object.patterns.iter().map(|(pattern, node)| (pattern.source(), *node)).collect();
            patterns.sort_by_key(|(source, _)| *source);
            patterns
        });
        if before.iter().map(|(source, _)| source).eq(after.iter().map(|(source, _)| source)) {
            for ((_, old), (_, new)) in before.iter().zip(&after) {
                self.visit([*old, *new], any_key);
            }
        } else {
            self.report(at, "the patterns of its keys changed", Breaks::UNKNOWN);
        }
        match [old.extra, new.extra] {
            [NodeId::ANY, NodeId::NEVER] => {
                self.report(at, "no longer allows undeclared keys", Breaks::wider(Side::Old))
            }
            [NodeId::NEVER, NodeId::ANY] => self.report(at, "now allows undeclared keys", Breaks::wider(Side::New)),
            pair => self.visit(pair, any_key),
        }
        if [old.keys, new.keys] != [NodeId::ANY; 2] {
            let keys = self.step(at, "{key}");
            self.visit([old.keys, new.keys], keys);
        }
    }

    fn dependencies(&mut self, objects: [&Object; 2], at: PathId) {
        fn needs(object: &Object) -> impl Iterator<Item = (&str, &str)> {
            object.dependencies.iter().flat_map(|(key, needs)| needs.iter().map(move |needed| (&**key, &**needed)))
        }
        for side in Side::BOTH {
            let [own, other] = side.own_first(objects);
            let known: HashSet<_> = needs(other).collect();
            work::spend(known.len());
            for (key, needed) in needs(own).filter(|need| !known.contains(need)) {
                if !other.field(needed).is_some_and(Field::is_required) {
                    let when = if side == Side::New { "now" } else { "no longer" };
                    let at = self.key(at, needed);
                    self.report(at, format!("is {when} required beside {key:?}"), Breaks::narrower(side));
                }
            }
        }
    }
}
