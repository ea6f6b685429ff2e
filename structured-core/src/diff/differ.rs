//! Goes through the pairs of nodes that stand for the same place in a value.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Breaks, Change, Side};
use crate::contract::Contract;
use crate::json::JsonType;
use crate::path::{Path, Segment};
use crate::schema::fingerprint::{Detail, digest, digests};
use crate::schema::{Graph, Kind, NodeId, Notes};
use crate::text::shorten;
use crate::work;

const MAX_CHANGES: usize = 1000;
/// The most steps of a path that are shown.
const MAX_PATH: usize = 40;

/// An old node and a new one.
pub(super) type Pair = [NodeId; 2];

/// A path, as the index of its last step in `Differ::steps`.
pub(super) type PathId = usize;

pub(super) struct Differ<'a> {
    pub graphs: [&'a Graph; 2],
    /// Each node's digest, which is a hint at what to pair it with.
    pub digests: [HashMap<NodeId, u64>; 2],
    /// The fingerprints are equal, so no change is uncertain.
    is_same: bool,
    /// Each step of a path, with the path that it continues.
    steps: Vec<(PathId, String)>,
    queue: VecDeque<(Pair, PathId)>,
    /// The containers that have been compared, or are being so. That is what ends a recursion.
    pub compared: HashSet<Pair>,
    changes: Vec<Change>,
}

impl<'a> Differ<'a> {
    pub fn new(old: &'a Contract, new: &'a Contract) -> Self {
        let graphs = [old.graph(), new.graph()];
        Self {
            graphs,
            digests: graphs.map(|graph| digests(graph, graph.root, Detail::Shape)),
            is_same: old.fingerprint() == new.fingerprint(),
            steps: vec![(0, String::new())],
            queue: VecDeque::from([(graphs.map(|graph| graph.root), 0)]),
            compared: HashSet::default(),
            changes: Vec::new(),
        }
    }

    /// It takes at most `budget` steps. Two recursive contracts can pair each node of one with each node of the other.
    pub fn run(mut self, budget: usize) -> Vec<Change> {
        let finished = work::within(budget, || {
            while let Some((pair, at)) = self.queue.pop_front().filter(|_| !self.is_exhausted()) {
                self.compare(pair, at);
            }
        });
        let is_cut = (finished.is_none() || self.is_exhausted()) && !self.is_same;
        let mut seen = HashSet::default();
        self.changes.retain(|change| seen.insert(change.to_string()));
        if is_cut {
            self.changes.push(self.change(0, "there is too much to compare it all".into(), Breaks::UNKNOWN));
        }
        self.changes
    }

    pub fn is_exhausted(&self) -> bool {
        work::is_exhausted() || self.changes.len() >= MAX_CHANGES
    }

    /// The path `at`, with one more `step`.
    pub fn step(&mut self, at: PathId, step: impl Into<String>) -> PathId {
        work::spend(10);
        self.steps.push((at, step.into()));
        self.steps.len() - 1
    }

    pub fn key(&mut self, at: PathId, key: &str) -> PathId {
        let key = Path(vec![Segment::Key(shorten(key, 200).into())]).to_string();
        self.step(at, if key.starts_with('[') { key } else { format!(".{key}") })
    }

    /// Queues `pair` to be compared.
    pub fn visit(&mut self, pair: Pair, at: PathId) {
        work::spend(10);
        self.queue.push_back((pair, at));
    }

    pub fn report(&mut self, at: PathId, message: impl Into<String>, breaks: Breaks) {
        // A comparison that was cut short may have come to the wrong answer.
        if !self.is_exhausted() {
            self.changes.push(self.change(at, message.into(), breaks));
        }
    }

    /// Reports what may or may not differ.
    pub fn report_uncertain(&mut self, at: PathId, message: impl Into<String>, breaks: Breaks) {
        if !self.is_same {
            self.report(at, message, breaks.uncertain());
        }
    }

    fn change(&self, at: PathId, message: String, breaks: Breaks) -> Change {
        let places = std::iter::successors(Some(at), |at| Some(self.steps[*at].0)).take_while(|at| *at > 0);
        let mut steps: Vec<&str> = places.take(MAX_PATH + 1).map(|at| &*self.steps[at].1).collect();
        for step in steps.iter_mut().skip(MAX_PATH) {
            *step = "…";
        }
        let path: String = steps.into_iter().rev().collect();
        let path = match path.strip_prefix('.') {
            Some(path) => path.into(),
            None if path.starts_with('[') || path.starts_with('…') => path,
            None => format!("${path}"),
        };
        // A pattern or a rule's name may hold anything, and this goes to a terminal.
        let message = shorten(&message, 400)
            .chars()
            .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() })
            .collect();
        let Breaks { stored_data, old_clients, uncertain } = breaks;
        Change { path, message, breaks_stored_data: stored_data, breaks_old_clients: old_clients, uncertain }
    }

    fn compare(&mut self, pair: Pair, at: PathId) {
        let alternatives = [0, 1].map(|side| Alternatives::new(self.graphs[side], pair[side]));
        work::spend(alternatives.iter().map(|each| each.nodes.len()).sum::<usize>());
        self.annotations(pair, at);
        self.outside_checks(&alternatives, at);
        self.exclusivity(pair, &alternatives, at);

        let is_any = [0, 1]
            .map(|side| alternatives[side].nodes.iter().any(|id| matches!(self.graphs[side].kind(*id), Kind::Any)));
        let is_never = [0, 1].map(|side| JsonType::ALL.iter().all(|json| !self.graphs[side].allows(pair[side], *json)));
        match (is_any, is_never) {
            ([true, true], _) | (_, [true, true]) => {}
            ([true, _], _) => self.report(at, "no longer allows any value", Breaks::wider(Side::Old)),
            ([_, true], _) => self.report(at, "now allows any value", Breaks::wider(Side::New)),
            (_, [_, true]) => self.report(at, "is no longer allowed", Breaks::wider(Side::Old)),
            (_, [true, _]) => self.report(at, "is now allowed", Breaks::wider(Side::New)),
            _ => self.variants(alternatives.map(|each| each.nodes), at),
        }
    }

    fn annotations(&mut self, pair: Pair, at: PathId) {
        let notes = [0, 1].map(|side| {
            let graph = self.graphs[side];
            graph.aliases(pair[side]).map(|id| graph.notes(id)).collect::<Vec<_>>()
        });
        let [old, new] = notes
            .each_ref()
            .map(|all| all.iter().map(|notes| &notes.description).filter(|text| !text.is_empty()).collect::<Vec<_>>());
        work::spend(notes.iter().flatten().map(|notes| notes.weight() / 16).sum());
        if old != new {
            self.report(at, "the description changed", Breaks::NOBODY);
        }
        let [old, new] = notes.each_ref().map(|all| all.iter().find_map(|notes| notes.default.as_ref()));
        if old != new {
            let [old, new] = [old, new].map(|default| default.map_or("none".into(), |value| value.to_string()));
            self.report(at, format!("the default was {old}, and is now {new}"), Breaks::NOBODY);
        }
    }

    /// Business rules and delegated keywords. Each can only refuse values, but we cannot tell which.
    fn outside_checks(&mut self, alternatives: &[Alternatives<'a>; 2], at: PathId) {
        for side in Side::BOTH {
            let [own, other] = side.own_first(alternatives.each_ref());
            let verb = if side == Side::Old { "was removed" } else { "was added" };
            let known: HashSet<_> = other.notes().flat_map(|notes| &notes.rules).collect();
            for rule in own.notes().flat_map(|notes| &notes.rules).filter(|rule| !known.contains(rule)) {
                // No client runs a rule.
                let breaks = if side == Side::New { Breaks::narrower(side).uncertain() } else { Breaks::NOBODY };
                self.report(at, format!("the rule `{rule}` {verb}"), breaks);
            }

            work::spend(own.keywords().map(|(_, value)| 1 + value.to_string().len() / 4).sum::<usize>());
            let is_kept =
                own.keywords_are_certain() && other.keywords_are_certain() && own.keywords().eq(other.keywords());
            let known: HashSet<_> = other.keywords().map(|(keyword, _)| keyword).collect();
            for (keyword, _) in own.keywords() {
                if is_kept || self.is_exhausted() {
                    break;
                }
                if known.contains(keyword) {
                    self.report_uncertain(at, format!("what `{keyword}` allows may have changed"), Breaks::UNKNOWN);
                } else {
                    self.report_uncertain(at, format!("`{keyword}` {verb}"), Breaks::narrower(side));
                }
            }
        }
    }

    /// Where exactly one branch must fit, even a branch that allows more can make a value invalid.
    fn exclusivity(&mut self, pair: Pair, alternatives: &[Alternatives<'a>; 2], at: PathId) {
        let [old, new] = alternatives.each_ref().map(Alternatives::may_be_ambiguous);
        if (old || new) && !self.is_same {
            work::spend((0..2).map(|side| self.graphs[side].nodes.reachable(pair[side]).len()).sum::<usize>());
            let [before, after] = [0, 1].map(|side| digest(self.graphs[side], pair[side], Detail::Shape));
            if before != after {
                self.report_uncertain(at, "a `oneOf` whose branches may overlap changed", Breaks::when(new, old));
            }
        }
    }
}

/// A node, with the branches and targets that it leads to without going deeper into the value.
struct Alternatives<'a> {
    graph: &'a Graph,
    nodes: Vec<NodeId>,
}

impl<'a> Alternatives<'a> {
    fn new(graph: &'a Graph, id: NodeId) -> Self {
        let mut nodes = Vec::new();
        let mut seen = HashSet::default();
        let mut stack = vec![id];
        while let Some(id) = stack.pop() {
            if seen.insert(id) {
                nodes.push(id);
                if let kind @ (Kind::Union(_) | Kind::Ref(_)) = graph.kind(id) {
                    stack.extend(kind.children().into_iter().rev());
                }
            }
        }
        Self { graph, nodes }
    }

    fn notes(&self) -> impl Iterator<Item = &'a Notes> {
        self.nodes.iter().map(|id| self.graph.notes(*id))
    }

    /// The delegated keywords, apart from `oneOf`, which the branches themselves tell more about.
    fn keywords(&self) -> impl Iterator<Item = &'a (String, Arc<Value>)> {
        self.notes().flat_map(|notes| &notes.delegated).filter(|(keyword, _)| keyword != "oneOf")
    }

    /// Whether the text of the delegated keywords is all that they depend on, and they apply to every branch.
    fn keywords_are_certain(&self) -> bool {
        let is_local = |(keyword, value): &(String, Arc<Value>)| {
            let local = [
                "not",
                "if",
                "then",
                "else",
                "contains",
                "minContains",
                "maxContains",
                "format",
                "pattern",
                "dependentSchemas",
            ];
            let text = value.to_string();
            local.contains(&&**keyword) && !text.contains("$ref\"") && !text.contains("Ref\"")
        };
        let outer = self.graph.aliases(self.nodes[0]).count();
        self.keywords().all(is_local)
            && self.notes().skip(outer).flat_map(|notes| &notes.delegated).all(|(keyword, _)| keyword == "oneOf")
    }

    fn may_be_ambiguous(&self) -> bool {
        self.nodes.iter().any(|id| match self.graph.kind(*id) {
            Kind::Union(union) => {
                let is_delegated = self.graph.notes(*id).delegated.iter().any(|(keyword, _)| keyword == "oneOf");
                (union.exclusive || is_delegated) && !self.graph.is_disjoint(union)
            }
            _ => false,
        })
    }
}
