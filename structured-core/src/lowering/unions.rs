//! Keeps the branches of a union apart on the wire.
//!
//! Lowering can make two different values look alike: an empty map and an empty list both become `[]`, and `"1"`
//! may be a string or the JSON text of a number. A branch that could pass for another gets a key of its own.

use foldhash::{HashMap, HashSet};

use super::plan::{Form, Planner};
use crate::json::JsonType;
use crate::schema::{Graph, Kind, NodeId, Object, Union};

/// The most leaves that are compared, over all unions.
const MAX_COMPARED: usize = 200_000;

impl Planner<'_> {
    /// `graph` is the wire graph so far.
    pub(super) fn separate_branches(&mut self, graph: &Graph) -> Result<(), String> {
        let order = graph.nodes.reachable(graph.root);
        let rewritten = self.rewritten(graph, &order);
        let mut compared = 0;
        for id in order {
            let Kind::Union(union) = graph.kind(id) else { continue };
            self.put_tag_first(union);
            if !rewritten.contains(&id) || self.form(id) == Form::Edit {
                continue;
            }
            let mut lowered = union.clone();
            for position in self.confusable(graph, id, union, &rewritten, &mut compared)? {
                lowered.branches[position] =
                    self.wrap(union.branches[position], &format!("option{}", position + 1), Vec::new());
            }
            self.nodes[id].kind = Kind::Union(lowered);
        }
        Ok(())
    }

    /// So that a reader knows the branch before it sees the rest.
    fn put_tag_first(&mut self, union: &Union) {
        let Some(selector) = &union.selector else { return };
        for &branch in selector.branches.values().flatten() {
            // The order of a tuple's numbered keys is its meaning.
            if self.form(branch) == Form::Same
                && let Kind::Object(object) = &mut self.nodes[branch].kind
            {
                object.fields.sort_by_key(|field| Some(&field.name) != selector.tag.as_ref());
            }
        }
    }

    /// The nodes that have something to undo in them.
    fn rewritten(&self, graph: &Graph, order: &[NodeId]) -> HashSet<NodeId> {
        let mut parents = HashMap::<NodeId, Vec<NodeId>>::default();
        for &id in order {
            for child in graph.kind(id).children() {
                parents.entry(child).or_default().push(id);
            }
        }
        let mut queue: Vec<_> = order.iter().copied().filter(|id| self.form(*id) != Form::Same).collect();
        let mut rewritten = HashSet::default();
        while let Some(id) = queue.pop() {
            if rewritten.insert(id) {
                queue.extend(parents.remove(&id).unwrap_or_default());
            }
        }
        rewritten
    }

    /// The positions of the branches that could pass for an earlier one, or be taken for it.
    fn confusable(
        &self,
        graph: &Graph,
        id: NodeId,
        union: &Union,
        rewritten: &HashSet<NodeId>,
        compared: &mut usize,
    ) -> Result<Vec<usize>, String> {
        let is_tagged = union
            .selector
            .as_ref()
            .is_some_and(|selector| selector.branches.values().all(|branches| branches.len() == 1));
        let is_contested = |json: &JsonType| graph.route(id, *json) == id && !(is_tagged && *json == JsonType::Object);
        let contested: Vec<_> =
            [JsonType::Object, JsonType::Array, JsonType::String].into_iter().filter(is_contested).collect();
        let mut earlier = HashMap::<(usize, Vec<&str>), Vec<NodeId>>::default();
        let mut positions = Vec::new();
        for (position, &branch) in union.branches.iter().enumerate() {
            let leaves = contested.iter().flat_map(|json| {
                graph.leaves(vec![branch], *json).map(|leaf| ((*json as usize, self.keys(graph, leaf)), leaf))
            });
            let leaves: Vec<_> = leaves.collect();
            let mut rivals = leaves
                .iter()
                .flat_map(|(look, leaf)| earlier.get(look).into_iter().flatten().map(move |rival| (*leaf, *rival)));
            let is_confusable = rivals.any(|(leaf, rival)| {
                *compared += 1;
                self.are_undone_differently(graph, leaf, rival, rewritten)
            });
            *compared += leaves.len();
            if *compared > MAX_COMPARED {
                return Err("its unions have too many branches that look alike".into());
            } else if is_confusable {
                positions.push(position);
            } else {
                for (look, leaf) in leaves {
                    earlier.entry(look).or_default().push(leaf);
                }
            }
        }
        Ok(positions)
    }

    /// The keys that tell a wire object from others. Where keys may be left out, none does.
    fn keys<'g>(&self, graph: &'g Graph, leaf: NodeId) -> Vec<&'g str> {
        let Kind::Object(object) = graph.kind(leaf) else { return Vec::new() };
        let fields = object.fields.iter().filter(|field| field.node != NodeId::NEVER && !self.dialect.optional_fields);
        let mut keys: Vec<_> = fields.map(|field| &*field.name).collect();
        keys.sort_unstable();
        keys
    }

    fn are_undone_differently(&self, graph: &Graph, a: NodeId, b: NodeId, rewritten: &HashSet<NodeId>) -> bool {
        let differ = |a: NodeId, b: NodeId| {
            self.origin(a) != self.origin(b) && (rewritten.contains(&a) || rewritten.contains(&b))
        };
        let (Kind::Object(first), Kind::Object(second)) = (graph.kind(a), graph.kind(b)) else { return differ(a, b) };
        let lacks_required = |first: &Object, second: &Object| {
            second.is_closed()
                && first.fields.iter().any(|field| field.is_required() && second.field(&field.name).is_none())
        };
        let node = |object: &Object, key| object.field(key).map_or(object.extra, |field| field.node);
        let mut keys = first.fields.iter().chain(&second.fields).map(|field| &*field.name);
        !lacks_required(first, second)
            && !lacks_required(second, first)
            && (self.form(a) != self.form(b)
                || differ(first.extra, second.extra)
                || keys.any(|key| differ(node(first, key), node(second, key))))
    }
}
