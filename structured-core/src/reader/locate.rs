//! Turns offsets in the text into paths. Nothing keeps a path while all is well.

use crate::issue::{Defect, Issue, Stage};
use crate::json::{Tag, View};
use crate::path::{BorrowedSegment, MAX_KEPT_KEY_CHARS, Path, Segment};
use crate::schema::{Finding, Graph};
use crate::text::shorten;

/// Further issues are left out once their paths and messages take this much.
const MAX_ISSUE_BYTES: usize = 64 << 10;

/// Where an offset is in a value.
struct Location {
    path: Path,
    /// The kind of value that starts there, unless a key does.
    tag: Option<Tag>,
    /// The offsets of the containers around it, outermost first.
    ancestors: Vec<usize>,
}

/// The places of some offsets, found in one walk.
pub(crate) struct Locations<'a> {
    graph: &'a Graph,
    /// Sorted by offset.
    found: Vec<(usize, Option<Location>)>,
}

impl<'a> Locations<'a> {
    pub fn new(graph: &'a Graph, root: View<'_>, offsets: impl IntoIterator<Item = usize>) -> Self {
        let mut found: Vec<_> = offsets.into_iter().map(|offset| (offset, None)).collect();
        found.sort_unstable_by_key(|(offset, _)| *offset);
        found.dedup_by_key(|(offset, _)| *offset);
        let mut locations = Self { graph, found };
        locations.walk(root, &mut Vec::with_capacity(8));
        locations
    }

    pub fn path(&self, offset: usize) -> Option<Path> {
        Some(self.location(offset)?.path.clone())
    }

    fn location(&self, offset: usize) -> Option<&Location> {
        self.found.get(self.first_from(offset)).filter(|(found, _)| *found == offset)?.1.as_ref()
    }

    fn first_from(&self, offset: usize) -> usize {
        self.found.partition_point(|(found, _)| *found < offset)
    }

    /// Whether one of the offsets may be in `view`, or in the key that starts at `start`.
    #[inline]
    fn may_hold(&self, start: usize, view: View<'_>) -> bool {
        // Undoing lowering can put values out of order, and then what follows says nothing.
        let next = Some(view.to(view.end()).offset()).filter(|next| *next > view.offset());
        self.found.get(self.first_from(start)).is_some_and(|(offset, _)| next.is_none_or(|next| *offset < next))
    }

    /// `trail` holds each container on the way, with the step taken from it: an index or a key.
    fn walk<'v>(&mut self, view: View<'v>, trail: &mut Vec<(usize, BorrowedSegment<'v>)>) {
        if view.token().tag == Tag::Pending {
            return;
        }
        self.visit(view.offset(), Some(view.token().tag), trail);
        for (index, item) in view.items().enumerate() {
            if self.may_hold(item.offset(), item) {
                trail.push((view.offset(), BorrowedSegment::Index(index)));
                self.walk(item, trail);
                trail.pop();
            }
        }
        for (key, value) in view.members() {
            if self.may_hold(value.key().offset(), value) {
                trail.push((view.offset(), BorrowedSegment::Key(key)));
                self.walk(value, trail);
                self.visit(value.key().offset(), None, trail);
                trail.pop();
            }
        }
    }

    fn visit(&mut self, offset: usize, tag: Option<Tag>, trail: &[(usize, BorrowedSegment<'_>)]) {
        let position = self.first_from(offset);
        if let Some((_, slot @ None)) = self.found.get_mut(position).filter(|(found, _)| *found == offset) {
            let segments = trail.iter().map(|(_, step)| match *step {
                BorrowedSegment::Key(key) => segment(self.graph, key),
                BorrowedSegment::Index(index) => Segment::Index(index),
            });
            *slot = Some(Location {
                path: Path(segments.collect()),
                tag,
                ancestors: trail.iter().map(|(at, _)| *at).collect(),
            });
        }
    }

    /// The path of `finding`, if its value is on this tape.
    fn path_of(&self, finding: &Finding) -> Option<Path> {
        let location = self.location(finding.offset)?;
        let last = finding.key.as_deref().and_then(|key| match location.tag? {
            Tag::Object => Some(segment(self.graph, key)),
            // A tuple that travelled as an object with numbered keys.
            Tag::Array => key.parse().ok().map(Segment::Index),
            _ => None,
        });
        Some(Path(location.path.0.iter().cloned().chain(last).collect()))
    }
}

/// A step to the member `key`. Logs mask it, unless the contract declares it.
pub(crate) fn segment(graph: &Graph, key: &str) -> Segment {
    let kept = String::from(shorten(key, MAX_KEPT_KEY_CHARS));
    if graph.declares(key) { Segment::Field(kept.into()) } else { Segment::Key(kept) }
}

/// Gives each finding its path in `value`. If that was undone from `wire`, a finding may be about either form.
pub(crate) fn defects(graph: &Graph, findings: Vec<Finding>, value: View<'_>, wire: Option<View<'_>>) -> Vec<Defect> {
    let offsets = || findings.iter().map(|finding| finding.offset);
    let on_wire = wire.map(|wire| Locations::new(graph, wire, offsets()));
    let ancestors = |offset| {
        on_wire
            .as_ref()
            .and_then(|locations| locations.location(offset))
            .map_or(&[][..], |location| &location.ancestors)
    };
    let locations =
        Locations::new(graph, value, offsets().chain(offsets().flat_map(|offset| ancestors(offset).iter().copied())));
    let defect = |finding: Finding| {
        // What exists only on the wire, such as a wrapper, is reported on the nearest value around it.
        let nearest = || ancestors(finding.offset).iter().rev().find_map(|offset| locations.path(*offset));
        let path = locations.path_of(&finding).or_else(nearest).unwrap_or_default();
        let wire_path = on_wire.as_ref().and_then(|locations| locations.path_of(&finding));
        let issue = Issue { stage: Stage::Schema, code: finding.code, path, message: finding.message };
        Defect { issue, offset: Some(finding.caret), wire_path, repairable: true }
    };
    let mut bytes = 0;
    let has_room = |defect: &Defect| {
        let had_room = bytes < MAX_ISSUE_BYTES;
        bytes += defect.issue.message.len() + defect.issue.path.memory_usage();
        had_room
    };
    findings.into_iter().map(defect).take_while(has_room).collect()
}
