//! Each field's probability: the product of those of the tokens with which the model chose its value.
//!
//! Keys, punctuation and the rest of a word that is already decided are left out. The contract forces them, and a
//! server that scores tokens before it applies the grammar may give them any probability.

use std::ops::Range;

use foldhash::HashMap;

use super::alignment::Alignment;
use crate::field::Evidence;
use crate::json::{JsonType, Tag, View};
use crate::path::{Path, Segment};
use crate::pipeline::Pipeline;
use crate::provider::Token;
use crate::reader::locate;
use crate::schema::{Graph, Kind, NodeId};

/// For a finished `pipeline`. `None` if the tokens are not those of its answer.
pub(crate) fn confidence(pipeline: &Pipeline, tokens: &[Token]) -> Option<Vec<Evidence>> {
    let contract = &pipeline.schema().graph;
    let (graph, root) = pipeline.wire().unwrap_or((contract, pipeline.value()));
    let mut scorer = Scorer {
        contract,
        graph,
        alignment: Alignment::new(pipeline.text(), pipeline.answer()?, tokens)?,
        raised: HashMap::default(),
        fields: Vec::new(),
        known: HashMap::default(),
    };
    scorer.note_raised(pipeline.value(), Path::default());
    scorer.score(&[graph.root], root, Path::default(), 0.0);
    let evidence = |(path, logprob): (Path, f64)| Evidence { path, source: None, confidence: Some(logprob.exp()) };
    Some(scorer.fields.into_iter().map(evidence).collect())
}

/// Walks the reply as the model wrote it, which may be in a wire form.
struct Scorer<'a> {
    contract: &'a Graph,
    /// The graph of the reply.
    graph: &'a Graph,
    alignment: Alignment,
    /// What stands at each offset once lowering is undone: its path, and whether it is an object.
    raised: HashMap<usize, (Path, bool)>,
    /// Each field with its log probability.
    fields: Vec<(Path, f64)>,
    /// The position of each in `fields`.
    known: HashMap<Path, usize>,
}

impl Scorer<'_> {
    fn note_raised(&mut self, view: View<'_>, path: Path) {
        // JSON in a string stands at that string's offset as a whole, and is one field.
        if self.raised.contains_key(&view.offset()) {
            return;
        }
        self.raised.insert(view.offset(), (path.clone(), view.token().tag == Tag::Object));
        for (index, item) in view.items().enumerate() {
            self.note_raised(item, path.join(Segment::Index(index)));
        }
        for (key, member) in view.members() {
            let path = path.join(locate::segment(self.contract, key));
            self.note_raised(member, path.clone());
            // A raised key stands where the wrapper or the pair around its value did.
            self.raised.entry(member.key().offset()).or_insert((path, false));
        }
    }

    /// `path` is for a `view` that exists only on the wire. `inherited` is from the keys that the model chose above it.
    fn score(&mut self, nodes: &[NodeId], view: View<'_>, path: Path, inherited: f64) {
        let Some(json) = view.json_type() else { return };
        let raised = self.raised.get(&view.offset()).cloned();
        let is_wire_only = raised.is_none();
        let (path, is_object) = raised.unwrap_or((path, false));
        let has_other_types =
            |node: &NodeId| JsonType::ALL.iter().any(|other| *other != json && self.graph.allows(*node, *other));
        let chose_type = nodes.iter().any(has_other_types);
        let kinds = Vec::from_iter(self.graph.leaves(nodes.to_vec(), json).map(|node| self.graph.kind(node)));
        if view.count() == 0 {
            // An empty list of further members is no field.
            if !(is_wire_only && json == JsonType::Array) {
                self.add(path, inherited + self.alignment.logprob(self.chosen_bytes(view, &kinds, chose_type)));
            }
            return;
        }
        for (index, item) in view.items().enumerate() {
            let item_node = |kind: &&Kind| if let Kind::Array(array) = kind { array.item(index) } else { NodeId::ANY };
            self.score(&Vec::from_iter(kinds.iter().map(item_node)), item, path.clone(), inherited);
        }
        for (key, member) in view.members() {
            let declared = Vec::from_iter(kinds.iter().map(|kind| declared(kind, key)));
            // The model chose the key of a map, or one that names a variant.
            let chose_key = declared.iter().all(Option::is_none) || (kinds.len() > 1 && view.count() == 1);
            let key_bytes = if chose_key { content(member.key()) } else { 0..0 };
            let nodes = kinds.iter().zip(declared).filter_map(|(kind, node)| node.or_else(|| undeclared(kind, key)));
            // A member that raising removed is a field that the model chose to leave out.
            let path = if is_object { path.join(locate::segment(self.contract, key)) } else { path.clone() };
            self.score(&Vec::from_iter(nodes), member, path, inherited + self.alignment.logprob(key_bytes));
        }
    }

    fn add(&mut self, path: Path, logprob: f64) {
        let position = *self.known.entry(path.clone()).or_insert(self.fields.len());
        match self.fields.get_mut(position) {
            Some((_, sum)) => *sum += logprob,
            None => self.fields.push((path, logprob)),
        }
    }

    /// The bytes in which the model chose a scalar or an empty container, among what `kinds` allow.
    fn chosen_bytes(&self, view: View<'_>, kinds: &[&Kind], chose_type: bool) -> Range<usize> {
        let start = view.offset();
        let rest = &view.text[start..];
        let chosen = match view.token().tag {
            Tag::Text | Tag::Decoded => chosen_in_string(view, kinds),
            Tag::Array | Tag::Object => start..start + rest.find([']', '}']).map_or(1, |close| close + 1),
            Tag::Null if !chose_type => start..start,
            Tag::Null | Tag::True | Tag::False => start..start + 1,
            _ => {
                start
                    ..start
                        + rest
                            .find(|next: char| !next.is_ascii_hexdigit() && !"+-.".contains(next))
                            .unwrap_or(rest.len())
            }
        };
        if !chose_type {
            return chosen;
        }
        // With no space after the colon, a string would have begun in the same token. So `":` says that none does.
        let is_compact = view.text[..start].ends_with("\":") && self.alignment.ends_in_own_token(start - 2..start);
        start - usize::from(is_compact)..chosen.end.max(start + 1)
    }
}

/// All of free text, and of a listed value as much as it takes to tell it from the others.
fn chosen_in_string(view: View<'_>, kinds: &[&Kind]) -> Range<usize> {
    let content = content(view);
    let text = view.string().unwrap_or_default();
    let mut decided = 0;
    for kind in kinds {
        let Kind::Enum(choices) = kind else {
            // An empty string is chosen by its closing quote.
            return content.start..content.end.max(content.start + 1);
        };
        for other in choices.values.iter().filter_map(|value| value.as_str()).filter(|other| *other != text) {
            decided = decided.max(1 + other.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count());
        }
    }
    let escapes = if decided == 0 { 0 } else { content.len().saturating_sub(text.len()) };
    content.start..content.start + decided + escapes
}

/// The bytes between the quotes of a string.
fn content(string: View<'_>) -> Range<usize> {
    let start = string.offset() + 1;
    let mut is_escaped = false;
    let length = string.text.bytes().skip(start).position(|byte| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    });
    start..start + length.unwrap_or(0)
}

fn declared(kind: &Kind, key: &str) -> Option<NodeId> {
    if let Kind::Object(object) = kind { object.field(key).map(|field| field.node) } else { None }
}

fn undeclared(kind: &Kind, key: &str) -> Option<NodeId> {
    if let Kind::Object(object) = kind { object.undeclared(key).next() } else { Some(NodeId::ANY) }
}
