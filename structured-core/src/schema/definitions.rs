//! Which nodes are written once under a name, in any printed form of a graph.

use foldhash::{HashMap, HashSet};

use super::{Graph, Kind, NodeId, Notes};
use crate::work;

/// How deep definitions may be written inside each other, which bounds every printer's recursion.
const MAX_INLINE_DEPTH: usize = 48;

/// A node that takes more steps to write, about 1 KB of text, is written only once.
const MAX_REPEATED_WEIGHT: usize = 300;

/// The nodes that are printed as definitions, in a stable order, each with a name of its own.
pub(crate) struct Definitions {
    pub order: Vec<NodeId>,
    names: HashMap<NodeId, String>,
}

impl Definitions {
    /// Every named type, and whatever else is shared. For people and their tools.
    pub fn named(graph: &Graph) -> Self {
        Self::new(graph, true)
    }

    /// Only what is recursive or shared. For models, which read nested text best.
    pub fn shared(graph: &Graph) -> Self {
        Self::new(graph, false)
    }

    fn new(graph: &Graph, keep_names: bool) -> Self {
        let is_kept = |id: NodeId| keep_names && graph.notes(id).name.is_some();
        let target = |id: NodeId| graph.aliases(id).find(|id| is_kept(*id)).unwrap_or_else(|| graph.resolve(id));
        let root = target(graph.root);
        let mut uses = HashMap::from_iter([(root, 1_usize)]);
        let mut queue = vec![(root, 0_usize)];
        let mut next = 0;
        while let Some(&(id, depth)) = queue.get(next) {
            for child in graph.kind(id).children().into_iter().map(target) {
                let count = uses.entry(child).or_default();
                *count += 1;
                if *count == 1 {
                    queue.push((child, depth + 1));
                }
            }
            next += 1;
        }

        let mut definitions = Self { order: Vec::new(), names: HashMap::default() };
        let mut taken = HashMap::<String, usize>::default();
        for (id, depth) in queue {
            let shared = uses[&id] > 1;
            let is_definition = (is_kept(id) && (id != root || shared))
                || (shared && is_bulky(graph, id))
                || (depth > 0 && depth % MAX_INLINE_DEPTH == 0 && is_bulky(graph, id));
            if is_definition {
                let stem = identifier(graph.notes(id).name.as_deref().unwrap_or("Type"));
                let mut name = stem.clone();
                while taken.contains_key(&name) {
                    let count = taken.entry(stem.clone()).and_modify(|count| *count += 1).or_default();
                    name = format!("{stem}{count}");
                }
                taken.insert(name.clone(), 1);
                definitions.names.insert(id, name);
                definitions.order.push(id);
            }
        }
        definitions
    }

    pub fn name(&self, id: NodeId) -> Option<&str> {
        self.names.get(&id).map(String::as_str)
    }

    /// What to print at a use of `id`: the notes that belong there, and the definition or plain node that it comes to.
    pub fn at_use(&self, graph: &Graph, id: NodeId) -> (Notes, NodeId) {
        self.gather(graph, id, false)
    }

    /// The same for the body of the definition `id`, or of the root. The result is a reference only if
    /// it is a definition other than `id`.
    pub fn at_definition(&self, graph: &Graph, id: NodeId) -> (Notes, NodeId) {
        self.gather(graph, id, true)
    }

    /// Every printer comes through here for each node that it writes, so this is where the work is metered. Once the meter has
    /// run out, every node looks empty.
    fn gather(&self, graph: &Graph, start: NodeId, is_body: bool) -> (Notes, NodeId) {
        if work::is_exhausted() {
            return (Notes::default(), NodeId::NEVER);
        }
        let mut notes = Notes::default();
        let mut last = start;
        for id in graph.aliases(start) {
            last = id;
            if self.names.contains_key(&id) && !(is_body && id == start) {
                work::spend(work::WRITE_NODE);
                break;
            }
            let own = graph.notes(id);
            work::spend(graph.kind(id).weight() + own.weight());
            notes.description.extend(&own.description);
            notes.default = notes.default.or_else(|| own.default.clone());
            notes.examples.extend_from_slice(&own.examples);
            notes.inherit(own);
        }
        (notes, last)
    }
}

/// Whether writing the node twice would cost more than a reference to it.
fn is_bulky(graph: &Graph, id: NodeId) -> bool {
    let is_leaf = |id: &NodeId| graph.kind(graph.resolve(*id)).children().is_empty();
    match graph.kind(id) {
        Kind::Object(_) => true,
        kind if kind.weight() + graph.notes(id).weight() > MAX_REPEATED_WEIGHT => true,
        Kind::Enum(choices) => choices.values.len() > 4,
        kind => {
            let children: HashSet<_> = kind.children().into_iter().collect();
            children.len() > 4 || !children.iter().all(is_leaf)
        }
    }
}

/// `name` in letters, digits and underscores, which every provider, URL and language takes.
pub(crate) fn identifier(name: &str) -> String {
    let kept: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(56).collect();
    match kept.trim_matches('_') {
        "" => "Type".into(),
        kept if kept.starts_with(|c: char| c.is_ascii_digit()) => format!("Type{kept}"),
        kept => kept.into(),
    }
}
