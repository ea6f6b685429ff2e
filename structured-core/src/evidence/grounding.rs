//! Checks that each grounded value of an answer stands in the user's messages, and says where.

use foldhash::HashMap;

use super::dates::Date;
use super::placement::{Position, place};
use super::search::{Occurrences, Wanted};
use crate::field::{Evidence, Span};
use crate::issue::{Defect, Issue, MAX_ISSUES, Stage};
use crate::json::{Decimal, JsonType, View};
use crate::message::{Message, Role};
use crate::path::{Path, Segment};
use crate::reader::{Applicable, Resolver, allowance, locate};
use crate::schema::{Graph, Kind, NodeId, Schema};
use crate::work;

/// What searching may take. Only a text that repeats itself at length, with quotes to match, needs more.
const STEPS_PER_BYTE: usize = 64;

/// A grounded string or number of an answer.
struct Leaf<'a> {
    path: Path,
    /// `None` for a number with more digits than can be compared.
    wanted: Option<Wanted<'a>>,
    is_nullable: bool,
    position: Option<Position>,
}

/// The place of each grounded value in `root`, or an issue for each that has none.
pub(crate) fn ground(schema: &Schema, root: View<'_>, messages: &[Message]) -> Result<Vec<Evidence>, Vec<Defect>> {
    let bytes: usize = messages.iter().map(|message| message.content.len()).sum();
    let found = work::within(allowance(root) + STEPS_PER_BYTE * bytes, || {
        let mut collector = Collector { resolver: Resolver::new(schema), path: Vec::new(), leaves: Vec::new() };
        collector.collect(&collector.resolver.root(), root, None);
        let spans = spans(&collector.leaves, messages);
        collector.leaves.into_iter().zip(spans)
    });
    let Some(found) = found else {
        let message = "the grounded values take too long to find in the text; quote less";
        return Err(vec![defect("too_complex", Path::default(), message.into(), true)]);
    };
    let has_attachments = messages.iter().any(|message| !message.attachments.is_empty());
    let mut evidence = Vec::new();
    let mut misses = Vec::new();
    for (leaf, span) in found {
        match span {
            Some(_) => evidence.push(Evidence { path: leaf.path, source: span, confidence: None }),
            None if misses.len() < MAX_ISSUES => misses.push(miss(leaf, has_attachments)),
            None => {}
        }
    }
    if misses.is_empty() { Ok(evidence) } else { Err(misses) }
}

/// Searches the user's last message first, and each earlier one for what is still missing.
fn spans(leaves: &[Leaf<'_>], messages: &[Message]) -> Vec<Option<Span>> {
    let mut spans = vec![None; leaves.len()];
    let sources = messages.iter().enumerate().rev().filter(|(_, message)| message.role == Role::User);
    for (age, (index, message)) in sources.enumerate() {
        let missing = leaves.iter().enumerate().filter(|(leaf, _)| spans[*leaf].is_none());
        let missing = Vec::from_iter(missing.filter_map(|(index, leaf)| Some((index, leaf.wanted?, leaf.position))));
        if missing.is_empty() || !work::spend(leaves.len()) {
            break;
        }
        let text = &message.content;
        let occurrences = Occurrences::find(missing.iter().map(|(_, wanted, _)| *wanted), text);
        let candidates =
            Vec::from_iter(missing.iter().map(|(_, wanted, position)| (occurrences.of(wanted), *position)));
        let places = place(&candidates);
        let characters = character_offsets(text, places.iter().flatten().flat_map(|place| [place.start, place.end]));
        for ((leaf, ..), place) in missing.iter().zip(places) {
            let message = (age > 0).then_some(index);
            spans[*leaf] =
                place.map(|place| Span { start: characters[&place.start], end: characters[&place.end], message });
        }
    }
    spans
}

/// How many characters come before each of the byte `offsets`.
fn character_offsets(text: &str, offsets: impl Iterator<Item = usize>) -> HashMap<usize, usize> {
    let mut offsets = Vec::from_iter(offsets);
    offsets.sort_unstable();
    let counts = offsets.into_iter().scan((0, 0), |(previous, count), offset| {
        *count += text[*previous..offset].chars().count();
        *previous = offset;
        Some((offset, *count))
    });
    counts.collect()
}

fn miss(leaf: Leaf<'_>, has_attachments: bool) -> Defect {
    // The value may be right, and a repair would turn it into null.
    if has_attachments {
        let message = "this is not in the user's text, and an attachment cannot be searched; send its text instead";
        return defect("not_grounded", leaf.path, message.into(), false);
    }
    let expected = match leaf.wanted {
        Some(Wanted::Quote(_)) => "words copied exactly from the user's text",
        Some(Wanted::Date(_)) => "a date that the user's text gives in full",
        Some(Wanted::Number(_)) | None => "a number that the user's text gives",
    };
    let or_null = if leaf.is_nullable { ", or null" } else { "" };
    defect("not_grounded", leaf.path, format!("expected {expected}{or_null}"), true)
}

fn defect(code: &'static str, path: Path, message: String, repairable: bool) -> Defect {
    Defect { issue: Issue { stage: Stage::Business, code, path, message }, offset: None, wire_path: None, repairable }
}

struct Collector<'s, 'v> {
    resolver: Resolver<'s>,
    path: Vec<Segment>,
    leaves: Vec<Leaf<'v>>,
}

impl<'v> Collector<'_, 'v> {
    fn collect(&mut self, declared: &Applicable, view: View<'v>, position: Option<Position>) {
        let graph = self.resolver.graph;
        let Some(json) = view.json_type().filter(|_| work::spend(1)) else { return };
        let schemas = self.resolver.applying(declared, view, json);
        let is_grounded = |id: &NodeId| graph.kind(*id).is_grounded();
        // A value that also fits a branch which is not grounded, such as the constant "unknown", is free.
        let is_demanded = !schemas.alternatives.is_empty() && schemas.alternatives.iter().all(is_grounded);
        if is_demanded || schemas.conditional.iter().any(is_grounded) {
            let is_nullable = declared.alternatives.iter().any(|id| graph.allows(*id, JsonType::Null));
            let wanted = wanted(graph, declared, &schemas, view);
            work::spend(self.path.len());
            self.leaves.push(Leaf { path: Path(self.path.clone()), wanted, is_nullable, position });
        }
        for (index, item) in view.items().enumerate() {
            self.path.push(Segment::Index(index));
            let position = position.unwrap_or(Position { list: view.index, item: index });
            self.collect(&self.resolver.item(&schemas, index), item, Some(position));
            self.path.pop();
        }
        for (key, member) in view.members() {
            self.path.push(locate::segment(graph, key));
            self.collect(&self.resolver.member(&schemas, key), member, position);
            self.path.pop();
        }
    }
}

fn wanted<'v>(graph: &Graph, declared: &Applicable, schemas: &Applicable, view: View<'v>) -> Option<Wanted<'v>> {
    let Some(text) = view.string() else { return Wanted::of(view) };
    let is_date = |id: &NodeId| matches!(graph.kind(*id), Kind::Text(text) if text.format.is_some_and(|format| format.name == "date"));
    let date = Date::parse(text).filter(|_| schemas.alternatives.iter().chain(&schemas.conditional).any(is_date));
    // A decimal may travel as a string.
    let takes_numbers = declared.alternatives.iter().any(|id| graph.allows(*id, JsonType::Number));
    let is_numeral = text.starts_with(|first: char| first.is_ascii_digit() || first == '-') && text != "-";
    let number = (takes_numbers && is_numeral).then_some(text).and_then(Decimal::parse);
    Some(date.map(Wanted::Date).or(number.map(Wanted::Number)).unwrap_or(Wanted::Quote(text)))
}
