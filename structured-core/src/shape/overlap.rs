//! Finds untagged variants that serde would confuse.
//!
//! serde takes the first variant that deserialises. It knows nothing of constraints, and passes over unknown
//! keys. So a value that is valid only as a later variant could come back as an earlier one.

use foldhash::{HashMap, HashSet};

use super::hazards::{Quirk, Untagged};
use crate::json::JsonType;
use crate::schema::{Array, Graph, Kind, NodeId, Object, Presence};

pub(super) fn problem(graph: &Graph, quirks: &HashMap<NodeId, Quirk>, untagged: &Untagged) -> Option<String> {
    let Untagged { name, node, variants } = untagged;
    let mut pairs = variants
        .iter()
        .enumerate()
        .flat_map(|(at, earlier)| variants[at + 1..].iter().map(move |later| (earlier, later)));
    pairs.find_map(|((first, earlier), (second, later))| {
        if (Comparison { graph, quirks, visiting: HashSet::default() }).of(*earlier, *later) == Overlap::Harmful {
            return Some(format!(
                "serde could read a `{second}` of the untagged enum `{name}` as the earlier `{first}`; add #[serde(tag = \"...\")], or put first the variant that requires a field which the other lacks"
            ));
        }
        let [earlier, later] = [earlier, later].map(|variant| recursive_keys(graph, *variant, *node));
        (!earlier.is_disjoint(&later)).then(|| {
            format!("`{first}` and `{second}` hold the untagged enum `{name}` in the same place, so serde would take exponential time; add #[serde(tag = \"...\")]")
        })
    })
}

/// The keys under which `variant` holds the enum itself. `None` stands for the items of a list.
fn recursive_keys(graph: &Graph, variant: NodeId, this: NodeId) -> HashSet<Option<&str>> {
    let recurs = |id: NodeId| graph.nodes.reachable(id).contains(&this);
    let leaves = [JsonType::Object, JsonType::Array].into_iter().flat_map(|json| graph.leaves(vec![variant], json));
    let keys = leaves.flat_map(|leaf| match graph.kind(leaf) {
        Kind::Object(object) => {
            object.fields.iter().filter(|field| recurs(field.node)).map(|field| Some(&*field.name)).collect()
        }
        _ => Vec::from_iter(recurs(leaf).then_some(None)),
    });
    keys.collect()
}

/// What serde, reading as an earlier type, does with the valid values of a later one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Overlap {
    /// It refuses them all.
    None,
    /// Any that it takes is valid as the earlier type too, and nothing of it is lost.
    Harmless,
    Harmful,
}

struct Comparison<'a> {
    graph: &'a Graph,
    quirks: &'a HashMap<NodeId, Quirk>,
    visiting: HashSet<(NodeId, NodeId)>,
}

impl Comparison<'_> {
    fn of(&mut self, earlier: NodeId, later: NodeId) -> Overlap {
        let earlier = self.graph.resolve(earlier);
        let later = self.graph.resolve(later);
        // The same type reads its own values rightly, and a cycle adds nothing new.
        if earlier == later || !self.visiting.insert((earlier, later)) {
            return if earlier == NodeId::NEVER { Overlap::None } else { Overlap::Harmless };
        }
        let overlap = self.kinds(earlier, later);
        self.visiting.remove(&(earlier, later));
        overlap
    }

    fn kinds(&mut self, earlier: NodeId, later: NodeId) -> Overlap {
        let graph = self.graph;
        let harmless_if = |harmless| if harmless { Overlap::Harmless } else { Overlap::Harmful };
        let is_plain = graph.kind(earlier).constraints().is_empty();
        match (graph.kind(earlier), graph.kind(later)) {
            (Kind::Never, _) | (_, Kind::Never) => Overlap::None,
            (Kind::Union(union), _) => {
                union.branches.iter().map(|branch| self.of(*branch, later)).max().unwrap_or(Overlap::None)
            }
            (_, Kind::Union(union)) => {
                union.branches.iter().map(|branch| self.of(earlier, *branch)).max().unwrap_or(Overlap::None)
            }
            (Kind::Any, _) => Overlap::Harmful,
            (Kind::Null, Kind::Null | Kind::Any) | (Kind::Boolean, Kind::Boolean | Kind::Any) => Overlap::Harmless,
            (Kind::Number(first), Kind::Number(second)) if first.is_integer() || !second.is_integer() => harmless_if(
                first.is_checked_by_serde || graph.kind(earlier).constraints() == graph.kind(later).constraints(),
            ),
            (Kind::Number(first), Kind::Any) => harmless_if(first.is_checked_by_serde),
            // A float would take the integer, and round a large one.
            (Kind::Number(_), Kind::Number(_)) => Overlap::Harmful,
            (Kind::Text(first), Kind::Text(_) | Kind::Any) if first.is_checked_by_serde => Overlap::Harmless,
            (Kind::Text(first), Kind::Text(second)) => harmless_if(
                !first.trim && !second.trim && graph.kind(earlier).constraints() == graph.kind(later).constraints(),
            ),
            (Kind::Text(first), Kind::Any) => harmless_if(is_plain && !first.trim),
            (Kind::Text(_), Kind::Enum(choices)) if choices.values.iter().any(|value| value.is_string()) => {
                Overlap::Harmful
            }
            (Kind::Enum(_), Kind::Enum(_) | Kind::Text(_) | Kind::Any)
                if self.quirks.get(&earlier) == Some(&Quirk::Loose) =>
            {
                Overlap::Harmful
            }
            // A tag may also be the index of its variant.
            (Kind::Enum(tag), Kind::Number(_)) if tag.values.len() == 1 && graph.notes(earlier).name.is_none() => {
                Overlap::Harmful
            }
            (Kind::Enum(first), Kind::Enum(second))
                if !first.values.iter().any(|value| second.values.contains(value)) =>
            {
                Overlap::None
            }
            (Kind::Enum(_), Kind::Enum(_) | Kind::Text(_) | Kind::Any) => Overlap::Harmless,
            // serde also reads `{"name": null}` as a unit variant.
            (Kind::Enum(choices), Kind::Object(object)) => match &object.fields[..] {
                [only] if choices.has_string(&only.name) && graph.allows(only.node, JsonType::Null) => Overlap::Harmful,
                [] if graph.allows(object.extra, JsonType::Null) => Overlap::Harmful,
                _ => Overlap::None,
            },
            (Kind::Array(first), Kind::Array(second)) => {
                let is_tuple = |array: &Array| !array.prefix.is_empty();
                let Array { prefix: _, items: _, length, unique, distinct: _ } = *first;
                let shared = length.and(second.length);
                if is_tuple(first) && shared.min > shared.max {
                    return Overlap::None;
                }
                let count = first.prefix.len().max(second.prefix.len());
                let items: Vec<_> = (0..=count).map(|index| self.of(first.item(index), second.item(index))).collect();
                let needed = if is_tuple(first) { first.prefix.len() } else { second.length.min.min(items.len()) };
                if items[..needed].contains(&Overlap::None) {
                    return Overlap::None;
                }
                let keeps_limits = is_tuple(first) || (shared == second.length && unique <= second.unique);
                harmless_if(keeps_limits && !items.contains(&Overlap::Harmful))
            }
            (Kind::Array(first), Kind::Any) => {
                let items = first.prefix.iter().chain([&first.items]).map(|item| self.of(*item, later)).max();
                harmless_if((is_plain || !first.prefix.is_empty()) && items != Some(Overlap::Harmful))
            }
            (Kind::Object(first), Kind::Object(second)) => self.objects(first, second, is_plain),
            (Kind::Object(map), Kind::Any) if map.fields.is_empty() && map.extra != NodeId::NEVER => {
                harmless_if(is_plain && map.keys == NodeId::ANY && self.of(map.extra, later) != Overlap::Harmful)
            }
            (Kind::Object(_), Kind::Any) => Overlap::Harmful,
            // serde also reads a named struct or a tagged variant from an array, field by field.
            (Kind::Object(object), Kind::Array(array))
                if !object.fields.is_empty()
                    && (graph.notes(earlier).name.is_some()
                        || matches!(graph.kind(object.fields[0].node), Kind::Enum(_))) =>
            {
                let fields = object.fields.iter().enumerate().filter(|(_, field)| field.presence != Presence::Optional);
                let mut needed = fields.map(|(index, field)| {
                    (field.node, if index < array.length.max { array.item(index) } else { NodeId::NEVER })
                });
                let is_refused = array.length.min > object.fields.len()
                    || needed.any(|(field, item)| self.of(field, item) == Overlap::None);
                if is_refused { Overlap::None } else { Overlap::Harmful }
            }
            _ => Overlap::None,
        }
    }

    fn objects(&mut self, first: &Object, second: &Object, is_plain: bool) -> Overlap {
        for field in &first.fields {
            let other = [&*field.name].iter().chain(field.aliases).find_map(|name| second.field(name));
            let is_read = field.presence == Presence::Required || other.is_some_and(|other| other.is_required());
            if is_read && self.of(field.node, other.map_or(second.extra, |other| other.node)) == Overlap::None {
                return Overlap::None;
            }
        }
        if !first.fields.is_empty() || first.extra == NodeId::NEVER {
            return Overlap::Harmful;
        }
        // The earlier type is a map.
        let fields: Vec<_> =
            second.fields.iter().map(|field| (field.is_required(), self.of(first.extra, field.node))).collect();
        if fields.contains(&(true, Overlap::None)) {
            return Overlap::None;
        }
        let is_harmless = fields.is_empty()
            && is_plain
            && first.keys == NodeId::ANY
            && self.of(first.extra, second.extra) != Overlap::Harmful;
        if is_harmless { Overlap::Harmless } else { Overlap::Harmful }
    }
}
