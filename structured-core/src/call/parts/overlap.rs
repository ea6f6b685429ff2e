//! Joins the lists of several parts, and drops the items that two of them read from the same words.
//!
//! Equal items are not enough to tell, since an item may really occur twice. So each item is looked for in the text
//! that two parts share. Where that leaves a doubt, the model's answer for the shared text alone decides.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::answer::Said;
use super::split::Part;
use crate::evidence::{Occurrences, Wanted};
use crate::json::{Identity, View};
use crate::work;

/// How many parts before it a part may share text with. It is more than one only where parts were split again.
const MAX_OVERLAPPING: usize = 64;

/// Gives the items that a model found in a shared text alone. `None` if it has not been asked.
pub(super) type SharedItems<'f, 'a> = &'f mut dyn FnMut(&Part) -> Option<Vec<Said<'a>>>;

/// One part's list.
struct List<'a> {
    part: &'a Part,
    items: Vec<Item<'a>>,
    occurrences: Occurrences<'a>,
}

struct Item<'a> {
    said: Said<'a>,
    /// Its strings and numbers that the part has for each item with them, unlike a heading. The longest is first.
    own: Vec<Wanted<'a>>,
    /// The part has the first of those no more often than the list does, so each place of it is an item's.
    is_pinned: bool,
    is_repeat: bool,
}

/// The items of `lists`, which are in the order of their parts of `text`.
pub(super) fn joined_items<'a>(lists: &[Said<'a>], text: &str, shared_items: SharedItems<'_, 'a>) -> Vec<Said<'a>> {
    let mut lists = Vec::from_iter(lists.iter().filter_map(|list| List::new(*list, text)));
    for later in 1..lists.len() {
        let (earlier, rest) = lists.split_at_mut(later);
        for earlier in earlier.iter_mut().rev().take(MAX_OVERLAPPING) {
            if let Some(shared) = rest[0].part.shared_with(earlier.part, text) {
                mark_equal_items(earlier, &mut rest[0], &shared, shared_items);
                mark_cut_items(earlier, &mut rest[0], &shared.bytes);
            }
        }
    }
    lists.into_iter().flat_map(|list| list.items).filter(|item| !item.is_repeat).map(|item| item.said).collect()
}

impl<'a> List<'a> {
    fn new(list: Said<'a>, text: &str) -> Option<Self> {
        let part = list.answer.part.as_ref()?;
        let mut uses = HashMap::<_, usize>::default();
        for wanted in scalars(list.view) {
            *uses.entry(wanted).or_default() += 1;
        }
        let occurrences = Occurrences::find(uses.keys().copied(), &text[part.bytes.clone()]);
        let item = |said: Said<'a>| {
            let mut own = Vec::from_iter(scalars(said.view).filter(|value| occurrences.of(value).len() >= uses[value]));
            own.sort_by_key(|value| Reverse(occurrences.of(value).first().map(Range::len)));
            let is_pinned = own.first().is_some_and(|value| occurrences.of(value).len() == uses[value]);
            Item { said, own, is_pinned, is_repeat: false }
        };
        Some(Self { items: list.items().map(item).collect(), part, occurrences })
    }

    /// How often `value` stands in these `bytes` of the whole text.
    fn count(&self, value: &Wanted<'a>, bytes: &Range<usize>) -> usize {
        let start = self.part.bytes.start;
        let is_inside = |place: &&Range<usize>| bytes.start <= start + place.start && start + place.end <= bytes.end;
        self.occurrences.of(value).iter().filter(is_inside).count()
    }

    /// The items that may stand in `shared`, by their value. Each takes up one occurrence there, so `order` starts at
    /// that end. An item that is not spelt in the text may be anywhere.
    fn items_in(&self, shared: &Range<usize>, order: impl Iterator<Item = usize>) -> HashMap<Identity<'a>, Vec<usize>> {
        let mut left = HashMap::default();
        let mut take = |value| {
            let left = left.entry(value).or_insert_with(|| self.count(value, shared));
            std::mem::replace(left, left.saturating_sub(1)) > 0
        };
        let mut items = HashMap::<_, Vec<_>>::default();
        for index in order.filter(|index| self.items[*index].own.first().is_none_or(&mut take)) {
            work::spend(self.items[index].said.view.weight());
            items.entry(Identity::of(self.items[index].said.view)).or_default().push(index);
        }
        items
    }

    /// Each value that the part has only once, in `shared`, with the index of its item.
    fn rare_values_in(&self, shared: &Range<usize>) -> Vec<(Wanted<'a>, usize)> {
        let is_rare = |value: &&Wanted<'a>| self.occurrences.of(value).len() == 1 && self.count(value, shared) == 1;
        let items = self.items.iter().enumerate().filter(|(_, item)| !item.is_repeat);
        items.flat_map(|(index, item)| item.own.iter().filter(is_rare).map(move |value| (*value, index))).collect()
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

fn mark_equal_items<'a>(earlier: &List<'a>, later: &mut List<'a>, shared: &Part, shared_items: SharedItems<'_, 'a>) {
    let firsts = earlier.items_in(&shared.bytes, (0..earlier.items.len()).rev());
    let mut shared_counts = None;
    for (value, seconds) in later.items_in(&shared.bytes, 0..later.items.len()) {
        let Some(firsts) = firsts.get(&value) else { continue };
        let mut repeats = firsts.len();
        // The shared text may only mention the value, or hold a piece of an item.
        if !(earlier.items[firsts[0]].is_pinned && later.items[seconds[0]].is_pinned)
            && let Some(counts) = shared_counts.get_or_insert_with(|| shared_items(shared).map(counts))
        {
            repeats = repeats.min(counts.get(&value).copied().unwrap_or(0));
        }
        for second in seconds.into_iter().take(repeats) {
            later.items[second].is_repeat = true;
        }
    }
}

fn counts(items: Vec<Said<'_>>) -> HashMap<Identity<'_>, usize> {
    let mut counts = HashMap::default();
    for item in items {
        *counts.entry(Identity::of(item.view)).or_default() += 1;
    }
    counts
}

/// Two items from the same words can differ where a cut went through one, or in what the model added to them.
fn mark_cut_items<'a>(earlier: &mut List<'a>, later: &mut List<'a>, shared: &Range<usize>) {
    let firsts = HashMap::from_iter(earlier.rare_values_in(shared));
    for (value, second) in later.rare_values_in(shared) {
        let Some(first) = firsts.get(&value).map(|first| &mut earlier.items[*first]) else { continue };
        let second = &mut later.items[second];
        if first.is_repeat || second.is_repeat {
            continue;
        }
        if first.is_within(second) && first.own.len() < second.own.len() {
            first.is_repeat = true;
        } else {
            second.is_repeat = second.is_within(first);
        }
    }
}
