//! Pairs the old alternatives at a place with the new ones, a JSON type at a time.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

use super::differ::{Differ, Pair, PathId};
use super::{Breaks, Side};
use crate::json::JsonType;
use crate::schema::{Graph, Kind, NodeId};
use crate::text::shorten;

impl Differ<'_> {
    /// `nodes` holds each side's alternatives, among the unions and references that lead to them.
    pub(super) fn variants(&mut self, nodes: [Vec<NodeId>; 2], at: PathId) {
        self.values(&nodes, at);
        for json in [JsonType::Object, JsonType::Array, JsonType::String, JsonType::Number] {
            let [allowed, leaves] = [false, true].map(|only_leaves| {
                [0, 1].map(|side| {
                    let graph = self.graphs[side];
                    let is_leaf = |id| !matches!(graph.kind(id), Kind::Union(_) | Kind::Ref(_) | Kind::Enum(_));
                    let is_kept = |id: &NodeId| graph.allows(*id, json) && (!only_leaves || is_leaf(*id));
                    nodes[side].iter().copied().filter(is_kept).collect::<Vec<_>>()
                })
            });
            let naming = Naming::new(self.graphs, &nodes).filter(|_| json == JsonType::Object);
            let name = |graph: &Graph, id| naming.as_ref()?.name(graph, id);
            let (pairs, unpaired) = self.pair(leaves.clone(), name);

            for pair in pairs {
                let name = name(self.graphs[1], pair[1])
                    .filter(|_| naming.as_ref().is_some_and(|naming| naming.tag.is_some()));
                let at = name.map_or(at, |name| self.step(at, format!("({name})")));
                self.leaves(pair, at);
            }
            for side in Side::BOTH {
                let [graph, _] = side.own_first(self.graphs);
                let [own, _] = side.own_first(unpaired.each_ref());
                let [_, allowed] = side.own_first(allowed.each_ref());
                let [_, others] = side.own_first(leaves.each_ref());
                let verb = side.allows();
                let breaks = Breaks::wider(side);
                let type_ = json.name();
                for id in own {
                    match name(graph, *id) {
                        Some(name) => self.report(at, format!("{verb} the variant {name}"), breaks),
                        None if allowed.is_empty() => self.report(at, format!("{verb} {type_}s"), breaks),
                        None if others.is_empty() => {
                            self.report(at, format!("{verb} {type_}s outside a list of values"), breaks)
                        }
                        // The remaining alternatives may cover it between them.
                        None => self.report_uncertain(at, format!("{verb} one of its kinds of {type_}"), breaks),
                    }
                }
            }
        }
    }

    /// Pairs by digest, then by tag, then by type name, and gives what is left of each side. A poor pairing only
    /// reports more changes, never fewer.
    fn pair(
        &self,
        mut leaves: [Vec<NodeId>; 2],
        name: impl Fn(&Graph, NodeId) -> Option<String>,
    ) -> (Vec<Pair>, [Vec<NodeId>; 2]) {
        if let [[old], [new]] = leaves.each_ref().map(Vec::as_slice) {
            return (vec![[*old, *new]], Default::default());
        }
        let mut pairs = pair_by(&mut leaves, |side, id| self.digests[side].get(&id));
        pairs.extend(pair_by(&mut leaves, |side, id| name(self.graphs[side], id)));
        pairs.extend(pair_by(&mut leaves, |side, id| self.graphs[side].notes(id).name.as_ref()));
        pairs.extend(pair_by(&mut leaves, |side, id| name(self.graphs[side], id).is_none().then_some(())));
        (pairs, leaves)
    }

    fn leaves(&mut self, pair: Pair, at: PathId) {
        match [0, 1].map(|side| self.graphs[side].kind(pair[side])) {
            [Kind::Number(old), Kind::Number(new)] => self.numbers([old, new], at),
            [Kind::Text(old), Kind::Text(new)] => self.texts([old, new], at),
            [Kind::Array(old), Kind::Array(new)] if self.compared.insert(pair) => self.arrays([old, new], at),
            [Kind::Object(old), Kind::Object(new)] if self.compared.insert(pair) => self.objects([old, new], at),
            _ => {}
        }
    }
}

/// Takes out of `leaves` the pairs that have the same `clue`.
fn pair_by<K: Eq + Hash>(leaves: &mut [Vec<NodeId>; 2], clue: impl Fn(usize, NodeId) -> Option<K>) -> Vec<Pair> {
    let mut waiting = HashMap::<K, VecDeque<NodeId>>::default();
    for (key, id) in leaves[1].iter().filter_map(|id| Some((clue(1, *id)?, *id))) {
        waiting.entry(key).or_default().push_back(id);
    }
    let pairs: Vec<Pair> =
        leaves[0].iter().filter_map(|old| Some([*old, waiting.get_mut(&clue(0, *old)?)?.pop_front()?])).collect();
    for (side, leaves) in leaves.iter_mut().enumerate() {
        let paired: foldhash::HashSet<_> = pairs.iter().map(|pair| pair[side]).collect();
        leaves.retain(|id| !paired.contains(id));
    }
    pairs
}

/// How the objects at a place are told apart: by the value of a tag, or else by their only key.
struct Naming<'a> {
    tag: Option<&'a str>,
}

impl<'a> Naming<'a> {
    fn new(graphs: [&'a Graph; 2], nodes: &[Vec<NodeId>; 2]) -> Option<Self> {
        let mut kinds = (0..2).flat_map(|side| nodes[side].iter().map(move |id| graphs[side].kind(*id)));
        kinds.find_map(|kind| match kind {
            Kind::Union(union) => Some(Self { tag: union.selector.as_ref()?.tag.as_deref() }),
            _ => None,
        })
    }

    fn name(&self, graph: &Graph, id: NodeId) -> Option<String> {
        let Kind::Object(object) = graph.kind(id) else { return None };
        let names = graph.names(object, self.tag)?;
        Some(names.iter().take(5).map(|name| format!("{:?}", shorten(name, 100))).collect::<Vec<_>>().join("|"))
    }
}
