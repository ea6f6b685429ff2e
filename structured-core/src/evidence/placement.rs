//! Chooses among the places of a value that occurs more than once.
//!
//! A value outside any list takes its first place. A list is assumed to follow the text: each item takes the next
//! place of its rarest value, and its other values take their places nearest to that.

use std::ops::Range;

use foldhash::HashMap;

/// The most bytes between two values of one item.
const MAX_GAP: usize = 200;

/// The item that a value is in, of the outermost list around it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Position {
    /// Any number that tells the list from others.
    pub list: usize,
    pub item: usize,
}

/// A value's places in the text's order, and its position in the answer.
type Candidates<'a> = (&'a [Range<usize>], Option<Position>);

/// One place for each of the `values` that has any. They are in the answer's order.
pub(super) fn place(values: &[Candidates<'_>]) -> Vec<Option<Range<usize>>> {
    let mut chosen = Vec::with_capacity(values.len());
    // For each list, where its latest item ended.
    let mut cursors = HashMap::default();
    for item in values.chunk_by(|(_, first), (_, second)| first.is_some() && first == second) {
        let rarest =
            item.iter().map(|(places, _)| *places).filter(|places| !places.is_empty()).min_by_key(|all| all.len());
        let list = item[0].1.map(|position| position.list);
        let cursor = list.and_then(|list| cursors.get(&list)).copied().unwrap_or(0);
        let anchor = rarest.and_then(|places| from(places, cursor).first().or(places.first()));
        let places = item.iter().map(|(places, _)| nearest(places, anchor?, cursor));
        let first = chosen.len();
        chosen.extend(places);
        // A value from a heading or a footer says nothing about where the next item is.
        let near = chosen[first..].iter().flatten().filter(|place| anchor.is_some_and(|at| gap(place, at) < MAX_GAP));
        cursors.extend(list.zip(near.map(|place| place.end).max()));
    }
    chosen
}

fn from(places: &[Range<usize>], offset: usize) -> &[Range<usize>] {
    &places[places.partition_point(|place| place.start < offset)..]
}

/// The place nearest to `anchor`, if possible one that the items before `cursor` have not passed.
fn nearest(places: &[Range<usize>], anchor: &Range<usize>, cursor: usize) -> Option<Range<usize>> {
    let (before, after) = places.split_at(places.len() - from(places, anchor.start).len());
    let is_passed = |place: &Range<usize>| place.start < cursor && cursor <= anchor.start;
    let neighbours = before.last().into_iter().chain(after.first());
    neighbours.min_by_key(|place| (is_passed(place), gap(place, anchor))).cloned()
}

fn gap(first: &Range<usize>, second: &Range<usize>) -> usize {
    first.start.max(second.start).saturating_sub(first.end.min(second.end))
}
