//! A contract's nodes, with the tables that let the reader find the right one at once.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::fast_bounds::FastBounds;
use super::{Constants, Cost, Enum, Kind, Node, NodeId, Notes, Object, Selector, Text, Union};
use crate::json::{Identity, JsonType};
use crate::work;

/// The longest chain of unions and references between one value and the next.
const MAX_INDIRECTION: usize = 32;

/// A longer key is masked in logs, even if it is declared.
const MAX_DECLARED_BYTES: usize = 1000;
/// A union with fewer constants tries each.
const MIN_CONSTANTS: usize = 5;
/// The largest enum, in steps, that counts as a constant. A larger one has a look-up of its own.
const MAX_CONSTANT_WEIGHT: usize = 200;

/// Nodes under construction.
#[derive(Clone, Debug)]
pub(crate) struct Nodes(Vec<Node>);

impl Default for Nodes {
    fn default() -> Self {
        let mut nodes = Self(Vec::new());
        for kind in [Kind::Any, Kind::Never, Kind::Null] {
            nodes.add(kind);
        }
        nodes
    }
}

impl Nodes {
    pub fn add(&mut self, kind: Kind) -> NodeId {
        self.0.push(Node { kind, notes: Default::default() });
        NodeId(self.0.len() as u32 - 1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Each node that `root` leads to, nearest first.
    pub fn reachable(&self, root: NodeId) -> Vec<NodeId> {
        let mut order = vec![root];
        let mut seen = HashSet::from_iter([root]);
        let mut next = 0;
        while let Some(&id) = order.get(next) {
            order.extend(self[id].kind.children().into_iter().filter(|child| seen.insert(*child)));
            next += 1;
        }
        order
    }
}

impl Index<NodeId> for Nodes {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.0[id.index()]
    }
}

impl IndexMut<NodeId> for Nodes {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.0[id.index()]
    }
}

/// Finished nodes and their root.
#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub nodes: Nodes,
    pub root: NodeId,
    /// Whether any object in it [is implicitly closed](Object::is_implicitly_closed).
    pub has_implicitly_closed_object: bool,
    /// Whether any string or number in it must stand in the user's text.
    pub has_grounded_value: bool,
    routes: Vec<[NodeId; 6]>,
    fast_bounds: Vec<FastBounds>,
    /// Every declared key. Any other key in a path is the model's text.
    declared: HashSet<Arc<str>>,
}

impl Graph {
    pub fn new(mut nodes: Nodes, root: NodeId) -> Result<Self, String> {
        let mut router = Router { nodes: &nodes, done: vec![None; nodes.len()] };
        let ids = || (0..nodes.len() as u32).map(NodeId);
        let routes = ids().map(|id| Ok(router.routes(id, 0)?.0)).collect::<Result<_, String>>()?;
        let mut declared = HashSet::default();
        let mut has_implicitly_closed_object = false;
        for node in &mut nodes.0 {
            if let Kind::Object(object) = &mut node.kind {
                object.index();
                has_implicitly_closed_object |= object.is_implicitly_closed;
                let short = object.fields.iter().filter(|field| field.name.len() <= MAX_DECLARED_BYTES);
                declared.extend(short.map(|field| field.name.clone()));
            }
        }
        let has_grounded_value = nodes.0.iter().any(|node| node.kind.is_grounded());
        let mut graph = Self {
            nodes,
            root,
            has_implicitly_closed_object,
            has_grounded_value,
            routes,
            fast_bounds: Vec::new(),
            declared,
        };
        if has_grounded_value {
            graph.check_grounding()?;
        }
        for id in (0..graph.nodes.len() as u32).map(NodeId) {
            graph.fast_bounds.push(FastBounds::new(&graph, id));
            let Kind::Union(union) = graph.kind(id) else { continue };
            let selector = graph.selector(union);
            let constants = graph.constants(union);
            if let Kind::Union(union) = &mut graph.nodes[id].kind {
                union.selector = selector;
                union.constants = constants;
            }
            if work::is_exhausted() {
                return Err(Cost::OVER_BUDGET.into());
            }
        }
        Ok(graph)
    }

    /// Refuses what is marked as grounded and could not be found in a text.
    fn check_grounding(&self) -> Result<(), String> {
        for node in &self.nodes.0 {
            match &node.kind {
                Kind::Text(Text { is_grounded: true, format: Some(format), .. })
                    if format.name.contains("time") || format.name == "duration" =>
                {
                    let name = format.name;
                    return Err(format!(
                        "a {name} cannot be grounded; ground a date, or a string with the words that give it"
                    ));
                }
                Kind::Object(object) if self.kind(self.route(object.keys, JsonType::String)).is_grounded() => {
                    return Err("a map's key cannot be grounded; use a list of objects".into());
                }
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    pub fn kind(&self, id: NodeId) -> &Kind {
        &self.nodes[id].kind
    }

    pub fn notes(&self, id: NodeId) -> &Notes {
        &self.nodes[id].notes
    }

    /// The node that decides about a value of type `json` at `id`, past any references and any union
    /// that the type alone settles. `NEVER` if that type is not allowed.
    #[inline]
    pub fn route(&self, id: NodeId, json: JsonType) -> NodeId {
        self.routes[id.index()][json as usize]
    }

    #[inline(always)]
    pub fn fast_bounds(&self, id: NodeId) -> &FastBounds {
        &self.fast_bounds[id.index()]
    }

    #[inline]
    pub fn allows(&self, id: NodeId, json: JsonType) -> bool {
        self.route(id, json) != NodeId::NEVER
    }

    /// Whether the root allows objects and nothing else.
    pub fn is_object(&self) -> bool {
        JsonType::ALL.iter().all(|json| self.allows(self.root, *json) == (*json == JsonType::Object))
    }

    /// The nodes that a value of type `json` can come to from `nodes`, through any unions, in order.
    pub fn leaves(&self, mut nodes: Vec<NodeId>, json: JsonType) -> impl Iterator<Item = NodeId> {
        nodes.reverse();
        let mut seen = HashSet::default();
        std::iter::from_fn(move || {
            loop {
                let node = self.route(nodes.pop()?, json);
                if !seen.insert(node) {
                    continue;
                }
                match self.kind(node) {
                    Kind::Union(union) => nodes.extend(union.branches.iter().rev()),
                    Kind::Never => {}
                    _ => return Some(node),
                }
            }
        })
    }

    /// `id`, then each node that its references lead through.
    pub fn aliases(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |id| match self.kind(*id) {
            Kind::Ref(target) => Some(*target),
            _ => None,
        })
    }

    /// The node behind any references.
    pub fn resolve(&self, id: NodeId) -> NodeId {
        self.aliases(id).last().unwrap_or(id)
    }

    /// The steps that copying the nodes and going over them a few times takes, as lowering and exporting do.
    pub fn rewriting_steps(&self) -> usize {
        let fields = |node: &Node| if let Kind::Object(object) = &node.kind { object.fields.len() } else { 0 };
        self.nodes.0.iter().map(|node| work::REWRITE_NODE + work::REWRITE_FIELD * fields(node)).sum()
    }

    pub fn declares(&self, key: &str) -> bool {
        key.len() <= MAX_DECLARED_BYTES && self.declared.contains(key)
    }

    /// Whether it is plain to see that no value fits two branches of `union`.
    pub fn is_disjoint(&self, union: &Union) -> bool {
        JsonType::ALL.into_iter().all(|json| {
            let routed = union.branches.iter().map(|branch| self.route(*branch, json));
            let leaves: Vec<_> = routed.filter(|id| *id != NodeId::NEVER).collect();
            let mut seen = HashSet::default();
            if leaves.len() <= 1 {
                return true;
            }
            match &union.selector {
                Some(selector) if json == JsonType::Object => selector.branches.values().all(|named| named.len() == 1),
                _ => leaves.iter().all(|leaf| match self.kind(*leaf) {
                    // Very many unions can share one long list.
                    Kind::Enum(choices) if choices.values.len() <= 256 => {
                        let mut values = choices.values.iter().filter(|value| JsonType::of(value) == json);
                        values.all(|value| seen.insert(Identity::of_value(value)))
                    }
                    _ => false,
                }),
            }
        })
    }

    fn constants(&self, union: &Union) -> Option<Constants> {
        if union.branches.len() < MIN_CONSTANTS {
            return None;
        }
        let mut values = Vec::new();
        let mut others = Vec::new();
        for &branch in &union.branches {
            match self.kind(self.resolve(branch)) {
                kind @ Kind::Enum(choices) if choices.values.len() <= 20 && kind.weight() <= MAX_CONSTANT_WEIGHT => {
                    work::spend(kind.weight() - 20);
                    values.extend_from_slice(&choices.values);
                }
                _ => others.push(branch),
            }
        }
        let mut seen = HashSet::default();
        let is_ambiguous = union.exclusive && !values.iter().all(|value| seen.insert(Identity::of_value(value)));
        drop(seen);
        (values.len() >= MIN_CONSTANTS && !is_ambiguous).then(|| Constants { values: Enum::new(values), others })
    }

    fn selector(&self, union: &Union) -> Option<Selector> {
        let routed = union.branches.iter().map(|branch| self.route(*branch, JsonType::Object));
        let objects = routed.filter(|id| *id != NodeId::NEVER).map(|id| match self.kind(id) {
            Kind::Object(object) => Some((id, object)),
            _ => None,
        });
        let objects: Vec<(NodeId, &Object)> = objects.collect::<Option<_>>()?;
        let select = |tag: Option<&str>| {
            let mut selector = Selector { tag: tag.map(Arc::from), branches: HashMap::default(), names: Vec::new() };
            for (id, object) in &objects {
                work::spend(1 + tag.map_or(0, work::of_reading)).then_some(())?;
                for name in self.names(object, tag)? {
                    work::spend(10 + work::of_text(name));
                    let branches = selector.branches.entry(name.into()).or_default();
                    if branches.is_empty() {
                        selector.names.push(name.into());
                    }
                    branches.push(*id);
                }
            }
            (selector.names.len() > 1).then_some(selector)
        };
        let tags = objects.get(1).map(|(_, object)| &object.fields)?.iter().map(|field| Some(&*field.name));
        tags.chain([None]).find_map(select)
    }

    /// The names that `object` goes by in a union with this `tag`.
    pub fn names<'a>(&'a self, object: &'a Object, tag: Option<&str>) -> Option<Vec<&'a str>> {
        let Some(tag) = tag else {
            let [only] = &object.fields[..] else { return None };
            return (only.is_required() && object.is_closed()).then(|| vec![&*only.name]);
        };
        let field = object.field(tag).filter(|field| field.is_required())?;
        let Kind::Enum(choices) = self.kind(self.resolve(field.node)) else { return None };
        let mut names: Vec<&str> = choices.values.iter().map(|value| value.as_str()).collect::<Option<_>>()?;
        let mut seen = HashSet::default();
        names.retain(|name| seen.insert(*name));
        Some(names)
    }
}

struct Router<'a> {
    nodes: &'a Nodes,
    done: Vec<Option<([NodeId; 6], usize)>>,
}

impl Router<'_> {
    /// The routes of `id`, and the longest chain of unions and references below it.
    fn routes(&mut self, id: NodeId, depth: usize) -> Result<([NodeId; 6], usize), String> {
        let known = self.done[id.index()];
        if depth + known.map_or(0, |(_, height)| height) > MAX_INDIRECTION {
            return Err(format!("a union or reference leads back to itself, or through over {MAX_INDIRECTION} others"));
        }
        if let Some(known) = known {
            return Ok(known);
        }
        let only = |allowed: &dyn Fn(JsonType) -> bool| {
            JsonType::ALL.map(|json| if allowed(json) { id } else { NodeId::NEVER })
        };
        let mut height = 0;
        let routes = match &self.nodes[id].kind {
            Kind::Any => [NodeId::ANY; 6],
            Kind::Never => [NodeId::NEVER; 6],
            Kind::Null => only(&|json| json == JsonType::Null),
            Kind::Boolean => only(&|json| json == JsonType::Boolean),
            Kind::Number(_) => only(&|json| json == JsonType::Number),
            Kind::Text(_) => only(&|json| json == JsonType::String),
            Kind::Array(_) => only(&|json| json == JsonType::Array),
            Kind::Object(_) => only(&|json| json == JsonType::Object),
            Kind::Enum(choices) => only(&|json| choices.values.iter().any(|value| JsonType::of(value) == json)),
            kind @ (Kind::Union(_) | Kind::Ref(_)) => {
                let mut routes = [NodeId::NEVER; 6];
                for branch in kind.children() {
                    let (branch, below) = self.routes(branch, depth + 1)?;
                    height = height.max(below + 1);
                    for (route, branch) in routes.iter_mut().zip(branch).filter(|(_, to)| *to != NodeId::NEVER) {
                        *route = if *route == NodeId::NEVER { branch } else { id };
                    }
                }
                routes
            }
        };
        self.done[id.index()] = Some((routes, height));
        Ok((routes, height))
    }
}
