//! Turns offsets in the text into paths. Nothing keeps a path while all is well.

use foldhash::HashMap;

use super::{Finding, Tag, View};
use crate::contract::Graph;
use crate::issue::Defect;
use crate::{Issue, Path, Segment, Stage};

/// Where an offset is in a value.
struct Place {
    path: Path,
    /// The kind of value that starts there, unless a key does.
    tag: Option<Tag>,
    /// The offsets of the containers around it, outermost first.
    ancestors: Vec<usize>,
}

/// The places of some offsets, found in one walk.
pub(super) struct Places<'a> {
    graph: &'a Graph,
    found: HashMap<usize, Option<Place>>,
    missing: usize,
}

impl<'a> Places<'a> {
    pub fn new(graph: &'a Graph, root: View<'_>, offsets: impl IntoIterator<Item = usize>) -> Self {
        let found: HashMap<_, _> = offsets.into_iter().map(|offset| (offset, None)).collect();
        let mut places = Self { graph, missing: found.len(), found };
        places.walk(root, &mut Vec::new());
        places
    }

    pub fn path(&self, offset: usize) -> Option<Path> {
        Some(self.place(offset)?.path.clone())
    }

    fn place(&self, offset: usize) -> Option<&Place> {
        self.found.get(&offset)?.as_ref()
    }

    /// `trail` holds each container on the way, with the step taken from it: an index or a key.
    fn walk<'v>(&mut self, view: View<'v>, trail: &mut Vec<(usize, Result<usize, &'v str>)>) {
        if view.token().tag == Tag::Pending {
            return;
        }
        self.visit(view.offset(), Some(view.token().tag), trail);
        let items = view.items().enumerate().map(|(index, item)| (Ok(index), item));
        for (step, child) in items.chain(view.members().map(|(key, value)| (Err(key), value))) {
            if self.missing == 0 {
                return;
            }
            trail.push((view.offset(), step));
            if child.token().is_container() {
                self.walk(child, trail);
            } else if child.token().tag != Tag::Pending {
                self.visit(child.offset(), Some(child.token().tag), trail);
            }
            if step.is_err() {
                self.visit(child.key().offset(), None, trail);
            }
            trail.pop();
        }
    }

    #[inline]
    fn visit(&mut self, offset: usize, tag: Option<Tag>, trail: &[(usize, Result<usize, &str>)]) {
        if let Some(slot @ None) = self.found.get_mut(&offset) {
            let segments =
                trail.iter().map(|(_, step)| step.map_or_else(|key| segment(self.graph, key), Segment::Index));
            *slot = Some(Place {
                path: Path(segments.collect()),
                tag,
                ancestors: trail.iter().map(|(at, _)| *at).collect(),
            });
            self.missing -= 1;
        }
    }

    /// The path of `finding`, if its value is on this tape.
    fn path_of(&self, finding: &Finding) -> Option<Path> {
        let place = self.place(finding.offset)?;
        let last = finding.key.as_deref().and_then(|key| match place.tag? {
            Tag::Object => Some(segment(self.graph, key)),
            // A tuple that travelled as an object with numbered keys.
            Tag::Array => key.parse().ok().map(Segment::Index),
            _ => None,
        });
        Some(Path(place.path.0.iter().cloned().chain(last).collect()))
    }
}

fn segment(graph: &Graph, key: &str) -> Segment {
    if graph.declares(key) { Segment::Field(key.to_owned().into()) } else { Segment::Key(key.into()) }
}

/// Gives each finding its path in `value`. If that was undone from `wire`, a finding may be about either form.
pub(super) fn defects(graph: &Graph, findings: Vec<Finding>, value: View<'_>, wire: Option<View<'_>>) -> Vec<Defect> {
    let offsets = || findings.iter().map(|finding| finding.offset);
    let on_wire = wire.map(|wire| Places::new(graph, wire, offsets()));
    let ancestors =
        |offset| on_wire.as_ref().and_then(|places| places.place(offset)).map_or(&[][..], |place| &place.ancestors);
    let places =
        Places::new(graph, value, offsets().chain(offsets().flat_map(|offset| ancestors(offset).iter().copied())));
    let defect = |finding: Finding| {
        // What exists only on the wire, such as a wrapper, is reported on the nearest value around it.
        let nearest = || ancestors(finding.offset).iter().rev().find_map(|offset| places.path(*offset));
        let path = places.path_of(&finding).or_else(nearest).unwrap_or_default();
        let wire_path = on_wire.as_ref().and_then(|places| places.path_of(&finding));
        let issue = Issue { stage: Stage::Schema, code: finding.code, path, message: finding.message };
        Defect { issue, offset: Some(finding.caret), wire_path, repairable: true }
    };
    findings.into_iter().map(defect).collect()
}
