//! Delivers the items of a list one by one, each checked as soon as it closes.

use serde::de::DeserializeOwned;

use crate::json::{JsonType, Tag, Tape, View};
use crate::pipeline::Pipeline;
use crate::reader::{deserialize, inspect_and_normalise};
use crate::rules::{self, Rules};
use crate::schema::{Graph, Kind, NodeId};

type Build<'a, I> = Box<dyn Fn(View<'_>) -> Option<I> + Send + 'a>;

pub(super) struct ItemFeed<'a, I> {
    keys: Vec<String>,
    /// Deserialises an item and runs its rules.
    build: Build<'a, I>,
    /// The list's token, and the token of its next item.
    cursor: Option<(usize, usize)>,
    /// The list's node, if the contract pins it down before the reply ends.
    node: Option<NodeId>,
    search_again_at: usize,
    pub delivered: usize,
    /// The next item is invalid, so the attempt is going to fail.
    is_stuck: bool,
}

impl<'a, I> ItemFeed<'a, I> {
    pub fn new<C: Sync + ?Sized>(keys: &[&str], context: &'a C) -> Self
    where
        I: DeserializeOwned + 'static + Rules<C>,
    {
        let build = Box::new(move |view: View<'_>| {
            deserialize(view).ok().filter(|item| rules::check(item, Some(context)).is_empty())
        });
        Self {
            keys: keys.iter().map(|key| (*key).into()).collect(),
            build,
            cursor: None,
            node: None,
            search_again_at: 0,
            delivered: 0,
            is_stuck: false,
        }
    }

    pub fn restart(&mut self) {
        self.cursor = None;
        self.node = None;
        self.delivered = 0;
        self.is_stuck = false;
        self.search_again_at = 0;
    }

    /// Whether the keys can lead to a list at all.
    pub fn is_possible(&self, graph: &Graph) -> bool {
        let mut nodes = vec![graph.root];
        for key in &self.keys {
            nodes = graph.leaves(nodes, JsonType::Object).filter_map(|node| member(graph, node, key)).collect();
        }
        graph.leaves(nodes, JsonType::Array).next().is_some()
    }

    /// The next item, if it is ready. Once the whole value `is_accepted`, all are.
    pub fn next(&mut self, pipeline: &Pipeline, is_accepted: bool) -> Option<I> {
        let root = pipeline.value();
        let graph = &pipeline.schema().graph;
        if self.cursor.is_none() {
            // A search costs the number of keys before the list, so searches get rarer as the value grows.
            let size = root.tape.tokens.len();
            if size < self.search_again_at && !is_accepted {
                return None;
            }
            self.search_again_at = size + size / 32;
            let list = self
                .keys
                .iter()
                .try_fold(root, |view, key| view.get(key))
                .filter(|list| list.token().tag == Tag::Array)?;
            self.cursor = Some((list.index, list.index + 1));
            self.node = self.list_node(graph, root).filter(|_| pipeline.schema().is_native());
        }
        let (list, next) = self.cursor?;
        let item = root.to(next);
        if !root.is_visible() || next >= root.to(list).end() || !item.is_done() || (self.is_stuck && !is_accepted) {
            return None;
        }
        let value = if is_accepted { (self.build)(item) } else { self.check(graph, self.node?, item) };
        self.is_stuck = value.is_none();
        if value.is_some() {
            self.cursor = Some((list, item.end()));
            self.delivered += 1;
        }
        value
    }

    /// Whether an item of an accepted value could not be built, which means that `I` is the wrong type.
    pub fn is_stuck(&self) -> bool {
        self.is_stuck
    }

    fn check(&self, graph: &Graph, list: NodeId, item: View<'_>) -> Option<I> {
        let node = match graph.kind(list) {
            Kind::Array(array) if self.delivered >= array.length.max => return None,
            Kind::Array(array) => array.item(self.delivered),
            _ => NodeId::ANY,
        };
        // A copy, since normalising edits the tape and the reader is still writing this one.
        let mut tape = Tape::default();
        tape.copy(item, None);
        inspect_and_normalise(graph, node, item.text, &mut tape, &mut Vec::new())
            .is_empty()
            .then(|| (self.build)(tape.root(item.text)))?
    }

    fn list_node(&self, graph: &Graph, root: View<'_>) -> Option<NodeId> {
        let mut node = graph.root;
        let mut view = root;
        for key in &self.keys {
            let object = match graph.kind(graph.route(node, JsonType::Object)) {
                Kind::Union(union) => {
                    *union.selector.as_ref()?.select(view).filter(|branches| branches.len() == 1)?.first()?
                }
                _ => graph.route(node, JsonType::Object),
            };
            node = member(graph, object, key)?;
            view = view.get(key)?;
        }
        // A rule on the list's field may be about each item, and runs only on the whole value.
        let has_rules = graph.aliases(node).any(|id| !graph.notes(id).rules.is_empty());
        Some(graph.route(node, JsonType::Array))
            .filter(|list| !has_rules && matches!(graph.kind(*list), Kind::Array(_) | Kind::Any))
    }
}

fn member(graph: &Graph, object: NodeId, key: &str) -> Option<NodeId> {
    match graph.kind(object) {
        Kind::Object(object) => object.field(key).map(|field| field.node).or_else(|| object.undeclared(key).next()),
        Kind::Any => Some(NodeId::ANY),
        _ => None,
    }
}
