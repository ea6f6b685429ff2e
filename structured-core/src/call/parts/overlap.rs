//! Joins the lists of several parts, and drops the items that two of them read from the same words.
//!
//! Equal items are not enough to tell, since an item may really occur twice. So each item is looked for in the text
//! that two parts share.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::answer::Said;
use crate::evidence::{Occurrences, Wanted, beside};
use crate::json::{Identity, View};
use crate::work;

/// How many parts before it a part may share text with. It is more than one only where parts were split again.
const MAX_OVERLAPPING: usize = 64;

/// One part's list.
struct List<'a> {
    bytes: Range<usize>,
    items: Vec<Item<'a>>,
    occurrences: Occurrences<'a>,
}

struct Item<'a> {
    said: Said<'a>,
    /// Its strings and numbers that the part has for each item with them, unlike a heading. The longest is first.
    own: Vec<Wanted<'a>>,
    /// The part has the first of those no more often than the list does, so the item can be nowhere else.
    is_pinned: bool,
    is_repeat: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Start,
    End,
}

/// An item that may stand in the text which two parts share.
struct Claim {
    index: usize,
    /// Some of it is outside that text, so the other part saw only a piece of it.
    is_cut: bool,
}

/// The items of `lists`, which are in the order of their parts of `text`.
pub(super) fn joined_items<'a>(lists: &[Said<'a>], text: &str) -> Vec<Said<'a>> {
    let mut lists = Vec::from_iter(lists.iter().map(|list| List::new(*list, text)));
    for later in 1..lists.len() {
        let (earlier, rest) = lists.split_at_mut(later);
        for earlier in earlier.iter_mut().rev().take(MAX_OVERLAPPING) {
            let shared = rest[0].bytes.start..earlier.bytes.end.min(rest[0].bytes.end);
            if !shared.is_empty() {
                mark_repeats(earlier, &mut rest[0], &shared);
            }
        }
    }
    lists.into_iter().flat_map(|list| list.items).filter(|item| !item.is_repeat).map(|item| item.said).collect()
}

impl<'a> List<'a> {
    fn new(list: Said<'a>, text: &str) -> Self {
        let bytes = list.answer.part.as_ref().map_or(0..0, |part| part.bytes.clone());
        let mut uses = HashMap::<_, usize>::default();
        for wanted in scalars(list.view) {
            *uses.entry(wanted).or_default() += 1;
        }
        let occurrences = Occurrences::find(uses.keys().copied(), &text[bytes.clone()]);
        let item = |said: Said<'a>| {
            let mut own = Vec::from_iter(scalars(said.view).filter(|value| occurrences.of(value).len() >= uses[value]));
            own.sort_by_key(|value| Reverse(occurrences.of(value).first().map(Range::len)));
            let is_pinned = own.first().is_some_and(|value| occurrences.of(value).len() == uses[value]);
            Item { said, own, is_pinned, is_repeat: false }
        };
        Self { items: list.items().map(item).collect(), bytes, occurrences }
    }

    /// The items that may stand in `shared`, which is at that `edge` of this part. Each takes up one occurrence
    /// there, starting at the edge.
    fn claims(&self, shared: &Range<usize>, edge: Edge) -> Vec<Claim> {
        let shared = shared.start - self.bytes.start..shared.end - self.bytes.start;
        let is_shared = |place: &&Range<usize>| shared.start <= place.start && place.end <= shared.end;
        let mut free = HashMap::default();
        let claim = |index: usize| {
            let (anchor, others) = self.items[index].own.split_first()?;
            let places = free.entry(anchor).or_insert_with(|| self.occurrences.of(anchor).iter().filter(is_shared));
            let place = if edge == Edge::Start { places.next() } else { places.next_back() }?;
            let mut rest = others.iter().filter_map(|value| beside(self.occurrences.of(value), place));
            Some(Claim { index, is_cut: rest.any(|place| !is_shared(&place)) })
        };
        let indices = 0..self.items.len();
        match edge {
            Edge::Start => indices.filter_map(claim).collect(),
            Edge::End => indices.rev().filter_map(claim).collect(),
        }
    }
}

impl Item<'_> {
    /// Whether `other` has all that this has from the text.
    fn is_within(&self, other: &Self) -> bool {
        work::spend(self.own.len() * other.own.len()) && self.own.iter().all(|value| other.own.contains(value))
    }
}

/// The strings and numbers in `view`.
fn scalars(view: View<'_>) -> impl Iterator<Item = Wanted<'_>> {
    let mut stack = vec![view];
    std::iter::from_fn(move || {
        let view = stack.pop()?;
        stack.extend(view.items().chain(view.members().map(|(_, member)| member)));
        Some(Wanted::of(view))
    })
    .flatten()
}

fn mark_repeats<'a>(earlier: &mut List<'a>, later: &mut List<'a>, shared: &Range<usize>) {
    let mut unmatched = HashMap::<_, Vec<_>>::default();
    for claim in earlier.claims(shared, Edge::End).into_iter().rev() {
        unmatched.entry(Identity::of(earlier.items[claim.index].said.view)).or_default().push(claim);
    }
    let mut different = Vec::new();
    for second in later.claims(shared, Edge::Start) {
        let item = &mut later.items[second.index];
        // A part may have passed over the piece of a cut item. Its equal item is then another one, unless it is pinned.
        let is_same = |first: &mut Claim| {
            (!first.is_cut || item.is_pinned) && (!second.is_cut || earlier.items[first.index].is_pinned)
        };
        match unmatched.get_mut(&Identity::of(item.said.view)).and_then(|claims| claims.pop_if(is_same)) {
            Some(_) => item.is_repeat = true,
            None => different.push(second.index),
        }
    }

    // Two items from the same words can differ where a cut went through one, or in what the model added to them.
    let pinned =
        unmatched.into_values().flatten().map(|claim| claim.index).filter(|index| earlier.items[*index].is_pinned);
    let mut by_anchor = HashMap::from_iter(pinned.map(|index| (earlier.items[index].own[0], index)));
    for index in different {
        let second = &mut later.items[index];
        let Some(first) = by_anchor.remove(&second.own[0]).filter(|_| second.is_pinned) else { continue };
        let first = &mut earlier.items[first];
        if first.is_within(second) && first.own.len() < second.own.len() {
            first.is_repeat = true;
        } else {
            second.is_repeat |= second.is_within(first);
        }
    }

    // Of items that are not in the text, only a run that ends one list and starts the other is taken for a repeat.
    let is_same = |(first, second): (&Item<'_>, &Item<'_>)| {
        work::spend(first.said.view.weight()) && Identity::of(first.said.view) == Identity::of(second.said.view)
    };
    let share = (earlier.items.len() * shared.len()).div_ceil(earlier.bytes.len());
    let longest = (2 * share).min(earlier.items.len()).min(later.items.len());
    let is_run = |length: &usize| earlier.items[earlier.items.len() - length..].iter().zip(&later.items).all(is_same);
    let run = (1..=longest).rfind(is_run).unwrap_or(0);
    for item in later.items[..run].iter_mut().filter(|item| item.own.is_empty()) {
        item.is_repeat = true;
    }
}
