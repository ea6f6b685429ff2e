//! The changes between one partial value and the next.

use serde::Serialize;
use serde_json::Value;

use crate::json::{Tag, View};
use crate::path::{BorrowedSegment, Path, Segment};
use crate::reader::{Checkpoint, Partial};

/// One change to a value. It serialises as `{"op": "set", "path": [...], "value": ...}` or
/// `{"op": "append", "path": [...], "text": "..."}`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Delta {
    /// Put a value there: the root, a new field, or a list's next item.
    Set {
        /// Where.
        path: Path,
        /// What has arrived of it.
        value: Value,
    },
    /// Add to the string there.
    Append {
        /// Where.
        path: Path,
        /// What to add.
        text: String,
    },
}

/// Follows one stream and gives what changed, at a cost in proportion to the change.
///
/// Applied in order, the deltas rebuild [`Partial::to_value`]. After a restart they begin again by setting the root.
#[derive(Debug, Default)]
pub struct Deltas {
    seen: Checkpoint,
    /// The way down to the value that was still arriving: each one's token, and its position in its container.
    trail: Vec<(usize, usize)>,
}

impl Deltas {
    /// The changes since the last call. `partial` is the whole value of a [`Progress`](crate::Event::Progress) event.
    pub fn update<T>(&mut self, partial: &Partial<'_, T>) -> Vec<Delta> {
        let root = partial.view;
        let mut deltas = Vec::new();
        if partial.since.generation != self.seen.generation {
            *self = Self::default();
        }
        if root.is_visible() {
            self.follow(root, 0, 0, &mut Vec::new(), &mut deltas);
            self.seen = Checkpoint::of(root, partial.since.generation);
        }
        deltas
    }

    fn follow<'a>(
        &mut self,
        view: View<'a>,
        position: usize,
        depth: usize,
        steps: &mut Vec<BorrowedSegment<'a>>,
        deltas: &mut Vec<Delta>,
    ) {
        let path = |steps: &[BorrowedSegment<'_>]| {
            Path(
                steps
                    .iter()
                    .map(|step| match *step {
                        BorrowedSegment::Key(key) => Segment::Key(key.into()),
                        BorrowedSegment::Index(index) => Segment::Index(index),
                    })
                    .collect(),
            )
        };
        if self.trail.get(depth).is_none_or(|(known, _)| *known != view.index) {
            deltas.push(Delta::Set { path: path(steps), value: view.to_value() });
            self.trail.truncate(depth);
            return self.descend(view, position);
        }
        if let Some(text) = view.string() {
            let known = self.seen.open_string.filter(|_| view.index + 1 == self.seen.tokens);
            let added = known.and_then(|known| text.get(known..)).filter(|added| !added.is_empty());
            return deltas.extend(added.map(|added| Delta::Append { path: path(steps), text: added.into() }));
        }
        let is_object = view.token().tag == Tag::Object;
        let first = view.index + 1 + usize::from(is_object);
        let (mut next, mut position) = self.trail.get(depth + 1).copied().unwrap_or((first, 0));
        while view.token().is_container() && next < view.end() && view.to(next).is_visible() {
            let child = view.to(next);
            steps.push(if is_object {
                BorrowedSegment::Key(child.key().string().unwrap_or_default())
            } else {
                BorrowedSegment::Index(position)
            });
            self.follow(child, position, depth + 1, steps, deltas);
            steps.pop();
            next = child.end() + usize::from(is_object);
            position += 1;
        }
    }

    /// Extends the trail through the last visible value at each level of `view`.
    fn descend(&mut self, view: View<'_>, position: usize) {
        self.trail.push((view.index, position));
        let children = view.items().chain(view.members().map(|(_, value)| value));
        if let Some((position, last)) = children.enumerate().filter(|(_, child)| child.is_visible()).last() {
            self.descend(last, position);
        }
    }
}
