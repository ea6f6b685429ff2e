//! Joins the parts' answers: objects key by key, lists end to end, and any other value where the parts agree.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::answer::{Answer, Said};
use super::overlap;
use super::split::Part;
use crate::field::Evidence;
use crate::json::{Identity, JsonType, Tag};
use crate::path::{Path, Segment};
use crate::reader::locate;
use crate::schema::{Graph, Kind, NodeId, Object, Presence};
use crate::work;

/// How deep required objects are filled in that no part mentions. A schema can require itself without end.
const MAX_FILLED_DEPTH: usize = 32;

/// A field on which the parts disagree.
pub(super) struct Dispute<'a> {
    pub keys: Vec<&'a str>,
    pub node: NodeId,
    /// Each different answer, with every part that gave it.
    pub answers: Vec<Vec<Said<'a>>>,
}

/// What a model said when it was asked once more.
#[derive(Default)]
pub(super) struct Rulings<'a> {
    /// For each field that was in dispute, by its keys.
    pub fields: HashMap<Vec<&'a str>, Said<'a>>,
    /// For each text that two parts share and that was in doubt, by its bytes.
    pub overlaps: HashMap<Range<usize>, Said<'a>>,
}

pub(super) struct Joined<'a> {
    /// Without the fields that are in dispute.
    pub json: Option<String>,
    pub fields: Vec<Evidence>,
    pub disputes: Vec<Dispute<'a>>,
    /// The shared texts that have to be asked about, to tell which items are repeats.
    pub doubts: Vec<Part>,
}

/// `answers` are in the order of their parts of `text`.
pub(super) fn join<'a>(graph: &'a Graph, text: &str, answers: &'a [Answer], rulings: &Rulings<'a>) -> Joined<'a> {
    let joined = Joined { json: None, fields: Vec::new(), disputes: Vec::new(), doubts: Vec::new() };
    let mut joiner = Joiner { graph, text, rulings, keys: Vec::new(), joined };
    let json = joiner.value(graph.root, Presence::Required, &Vec::from_iter(answers.iter().map(Answer::root)));
    joiner.joined.doubts.sort_by_key(|shared| (shared.bytes.start, shared.bytes.end));
    joiner.joined.doubts.dedup_by_key(|shared| shared.bytes.clone());
    Joined { json, ..joiner.joined }
}

pub(super) fn path(graph: &Graph, keys: &[&str]) -> Path {
    Path(keys.iter().map(|key| locate::segment(graph, key)).collect())
}

struct Joiner<'a, 'r> {
    graph: &'a Graph,
    text: &'r str,
    rulings: &'r Rulings<'a>,
    /// Those that lead to the value that is being joined.
    keys: Vec<&'a str>,
    joined: Joined<'a>,
}

impl<'a> Joiner<'a, '_> {
    /// The JSON for what the parts have `said` at `node`, or `None` to leave it out.
    fn value(&mut self, node: NodeId, presence: Presence, said: &[Said<'a>]) -> Option<String> {
        work::spend(1 + said.len()).then_some(())?;
        let is_given = |said: &&Said<'a>| presence == Presence::Patch || !self.is_blank(node, **said);
        let given = Vec::from_iter(said.iter().filter(is_given).copied());
        let Some(first) = given.first() else { return self.missing(node, presence, said) };
        let container = self.container(node, *first).filter(|id| {
            given
                .iter()
                .all(|said| said.view.token().tag == first.view.token().tag && self.container(node, *said) == Some(*id))
        });
        match container.map(|id| self.graph.kind(id)) {
            Some(Kind::Object(object)) => Some(self.object(Some(object), said)),
            Some(Kind::Array(array)) => Some(self.list(array.unique, &given)),
            Some(_) if first.view.token().tag == Tag::Object => Some(self.object(None, said)),
            Some(_) => Some(self.list(false, &given)),
            None => self.agreed(node, &given),
        }
    }

    /// Whether it is a part's way to say that the value is not there.
    fn is_blank(&self, node: NodeId, said: Said<'_>) -> bool {
        match (said.view.token().tag, self.graph.kind(self.graph.route(node, JsonType::Object))) {
            (Tag::Null, _) => true,
            (Tag::Array, _) => said.view.count() == 0,
            (Tag::Object, Kind::Object(object)) => said.members().all(|(key, member)| {
                object
                    .field(key)
                    .is_some_and(|field| field.presence != Presence::Patch && self.is_blank(field.node, member))
            }),
            _ => false,
        }
    }

    /// The node of an object or a list that can be joined with others of that node.
    fn container(&self, node: NodeId, said: Said<'_>) -> Option<NodeId> {
        let json = said.view.json_type().filter(|_| said.view.token().is_container())?;
        let id = self.graph.route(node, json);
        match self.graph.kind(id) {
            Kind::Any | Kind::Object(_) => Some(id),
            Kind::Array(array) if array.prefix.is_empty() => Some(id),
            Kind::Union(union) => match union.selector.as_ref()?.select(said.view)? {
                [variant] => Some(*variant),
                _ => None,
            },
            _ => None,
        }
    }

    /// The value of a field that no part gives.
    fn missing(&mut self, node: NodeId, presence: Presence, said: &[Said<'a>]) -> Option<String> {
        let allows = |json| self.graph.allows(node, json);
        let is_required = matches!(presence, Presence::Required | Presence::Demanded);
        let json = if said.iter().any(|said| said.view.token().tag == Tag::Array) {
            "[]"
        } else if allows(JsonType::Null) && (is_required || presence == Presence::Nullish) {
            "null"
        } else if !is_required || self.keys.len() > MAX_FILLED_DEPTH {
            return None;
        } else if let Kind::Enum(choices) = self.graph.kind(self.graph.resolve(node))
            && let [only] = &choices.values[..]
        {
            return Some(only.to_string());
        } else if let Kind::Object(object) = self.graph.kind(self.graph.route(node, JsonType::Object)) {
            return Some(self.object(Some(object), said));
        } else if allows(JsonType::Array) {
            "[]"
        } else if allows(JsonType::Boolean) {
            "false"
        } else {
            return None;
        };
        // It is missing only if every part is right about that, so it is as doubtful as the least sure of them.
        let confidences =
            said.iter().flat_map(|said| said.evidence(Path::default())).filter_map(|field| field.confidence);
        let evidence = |least| Evidence { path: path(self.graph, &self.keys), source: None, confidence: Some(least) };
        self.joined.fields.extend(confidences.reduce(f64::min).map(evidence));
        Some(json.into())
    }

    /// `object` is `None` where the contract allows any value.
    fn object(&mut self, object: Option<&'a Object>, said: &[Said<'a>]) -> String {
        let mut keys = Vec::from_iter(object.iter().flat_map(|object| &object.fields).map(|field| &*field.name));
        let mut members = HashMap::<_, Vec<_>>::from_iter(keys.iter().map(|key| (*key, Vec::new())));
        for (key, member) in said.iter().flat_map(|said| said.members()) {
            keys.extend((!members.contains_key(key)).then_some(key));
            members.entry(key).or_default().push(member);
        }
        let mut written = Vec::new();
        for key in keys {
            let (node, presence) = match object.and_then(|object| object.field(key)) {
                Some(field) => (field.node, field.presence),
                None => {
                    (object.and_then(|object| object.undeclared(key).next()).unwrap_or(NodeId::ANY), Presence::Nullish)
                }
            };
            self.keys.push(key);
            written
                .extend(self.value(node, presence, &members[key]).map(|json| format!("{}:{json}", Value::from(key))));
            self.keys.pop();
        }
        format!("{{{}}}", written.join(","))
    }

    fn list(&mut self, is_set: bool, lists: &[Said<'a>]) -> String {
        let mut items = overlap::joined_items(lists, self.text, &mut |shared| {
            let Some(root) = self.rulings.overlaps.get(&shared.bytes) else {
                self.joined.doubts.extend((!is_set).then(|| shared.clone()));
                return None;
            };
            Some(
                self.keys.iter().try_fold(*root, |said, key| said.get(key)).into_iter().flat_map(Said::items).collect(),
            )
        });
        let mut seen = HashSet::default();
        items.retain(|item| !is_set || seen.insert(Identity::of(item.view)));
        let list = path(self.graph, &self.keys);
        for (index, item) in items.iter().enumerate() {
            self.joined.fields.extend(item.evidence(list.join(Segment::Index(index))));
        }
        format!("[{}]", Vec::from_iter(items.into_iter().map(Said::json)).join(","))
    }

    fn agreed(&mut self, node: NodeId, given: &[Said<'a>]) -> Option<String> {
        let mut positions = HashMap::default();
        let mut answers = Vec::<Vec<_>>::new();
        for said in given {
            let position = *positions.entry(Identity::of(said.view)).or_insert(answers.len());
            answers.resize_with(positions.len(), Vec::new);
            answers[position].push(*said);
        }
        let Some(&chosen) = self.rulings.fields.get(&self.keys).or(given.first().filter(|_| answers.len() == 1)) else {
            self.joined.disputes.push(Dispute { keys: self.keys.clone(), node, answers });
            return None;
        };
        let path = path(self.graph, &self.keys);
        let mut fields = chosen.evidence(path.clone());
        // A ruling has its place from the part that it agrees with.
        if let Some(position) = positions.get(&Identity::of(chosen.view)) {
            let from_part = answers[*position][0].evidence(path);
            for (field, same) in fields.iter_mut().zip(from_part).filter(|(field, same)| field.path == same.path) {
                field.source = same.source;
            }
        }
        self.joined.fields.extend(fields);
        Some(chosen.json())
    }
}
