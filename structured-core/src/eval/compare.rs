//! Pairs the facts of a label with those of an answer.

use std::cmp::Ordering;

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;

use super::facts::{Fact, Tree};
use crate::work;

/// The steps that one row may take: enough for two lists of about 2,000 objects, of which none are equal.
const MAX_STEPS: usize = 250_000_000;

/// A place in a value that has a fact in the label, in the answer, or in both.
#[derive(Clone, Copy)]
pub(super) enum Pair<'a> {
    Right { expected: &'a Fact },
    Wrong { expected: &'a Fact, answer: &'a Fact },
    Missing { expected: &'a Fact },
    Invented { answer: &'a Fact },
}

/// `None` if matching the lists would take too long.
pub(super) fn pairs<'a>(expected: &'a Tree, answer: &'a Tree) -> Option<Vec<Pair<'a>>> {
    let mut pairs = Vec::new();
    work::within(MAX_STEPS, || walk(expected, answer, &mut |pair| pairs.push(pair)))?;
    Some(pairs)
}

fn walk<'a>(expected: &'a Tree, answer: &'a Tree, visit: &mut dyn FnMut(Pair<'a>)) {
    if !work::spend(1) {
        return;
    }
    match (expected, answer) {
        (Tree::Empty, Tree::Empty) => {}
        (Tree::Fact(expected), Tree::Fact(answer)) if expected == answer => visit(Pair::Right { expected }),
        (Tree::Fact(expected), Tree::Fact(answer)) => visit(Pair::Wrong { expected, answer }),
        (Tree::Record(expected), Tree::Record(answer)) => {
            for (key, member) in expected {
                walk(member, answer.get(key).unwrap_or(&Tree::Empty), visit);
            }
            for (_, member) in answer.iter().filter(|(key, _)| !expected.contains_key(key)) {
                walk(&Tree::Empty, member, visit);
            }
        }
        (Tree::List(expected), Tree::List(answer)) => {
            for (expected, answer) in match_items(expected, answer) {
                walk(expected, answer, visit);
            }
        }
        _ => {
            each_fact(expected, &mut |expected| visit(Pair::Missing { expected }));
            each_fact(answer, &mut |answer| visit(Pair::Invented { answer }));
        }
    }
}

fn each_fact<'a>(tree: &'a Tree, visit: &mut dyn FnMut(&'a Fact)) {
    work::spend(1);
    match tree {
        Tree::Empty => {}
        Tree::Fact(fact) => visit(fact),
        Tree::Record(members) => {
            for member in members.values() {
                each_fact(member, visit);
            }
        }
        Tree::List(items) => {
            for item in items {
                each_fact(item, visit);
            }
        }
    }
}

/// The one-to-one match of two sorted lists that has the most right facts. An item that shares no fact with its
/// partner goes with [`Tree::Empty`] instead.
fn match_items<'a>(expected: &'a [Tree], answer: &'a [Tree]) -> Vec<(&'a Tree, &'a Tree)> {
    let Split { equal: mut matched, mut expected, mut answer } = Split::new(expected, answer);
    for (first, second, _) in best_partners(&expected, &answer) {
        let take = |item: &mut &'a Tree| std::mem::replace(item, &Tree::Empty);
        matched.push((take(&mut expected[first]), take(&mut answer[second])));
    }
    matched.extend(expected.into_iter().map(|item| (item, &Tree::Empty)));
    matched.extend(answer.into_iter().map(|item| (&Tree::Empty, item)));
    matched
}

/// How many facts [`walk`] would find right. It visits each pair of nested items once, where `walk` does so twice.
fn right_facts(expected: &Tree, answer: &Tree) -> i64 {
    if !work::spend(1) {
        return 0;
    }
    match (expected, answer) {
        (Tree::Fact(expected), Tree::Fact(answer)) => i64::from(expected == answer),
        (Tree::Record(expected), Tree::Record(answer)) => {
            work::spend(expected.len());
            expected.iter().filter_map(|(key, member)| Some(right_facts(member, answer.get(key)?))).sum()
        }
        (Tree::List(expected), Tree::List(answer)) => {
            let Split { equal, expected, answer } = Split::new(expected, answer);
            let in_equal: i64 = equal.into_iter().map(|(expected, answer)| right_facts(expected, answer)).sum();
            in_equal + best_partners(&expected, &answer).into_iter().map(|(.., right)| right).sum::<i64>()
        }
        _ => 0,
    }
}

/// Two sorted lists, with their equal items taken out. Those lose nothing by being matched first, and that leaves the
/// cubic search few items.
#[derive(Default)]
struct Split<'a> {
    equal: Vec<(&'a Tree, &'a Tree)>,
    expected: Vec<&'a Tree>,
    answer: Vec<&'a Tree>,
}

impl<'a> Split<'a> {
    fn new(mut expected: &'a [Tree], mut answer: &'a [Tree]) -> Self {
        work::spend(expected.len() + answer.len());
        let mut split = Self::default();
        while let (Some(first), Some(second)) = (expected.first(), answer.first()) {
            match first.cmp(second) {
                Ordering::Less => split.expected.extend(expected.split_off_first()),
                Ordering::Greater => split.answer.extend(answer.split_off_first()),
                Ordering::Equal => split.equal.extend(expected.split_off_first().zip(answer.split_off_first())),
            }
        }
        split.expected.extend(expected);
        split.answer.extend(answer);
        split
    }
}

/// The positions of the partners and the facts that they share, among items of which no two are equal.
fn best_partners(first: &[&Tree], second: &[&Tree]) -> Vec<(usize, usize, i64)> {
    if first.len() > second.len() {
        return best_partners(second, first).into_iter().map(|(second, first, right)| (first, second, right)).collect();
    }
    let cells = first.len().saturating_mul(second.len());
    let has_containers = first.iter().any(|item| !matches!(item, Tree::Fact(_)));
    if !has_containers || !work::spend(cells.saturating_mul(4 + first.len() / 64)) {
        return Vec::new();
    }
    let shared = Matrix::from_fn(first.len(), second.len(), |(row, column)| right_facts(first[row], second[column]));
    let (_, partners) = kuhn_munkres(&shared);
    let cells = partners.into_iter().enumerate().filter(|cell| shared[*cell] > 0);
    cells.map(|(row, column)| (row, column, shared[(row, column)])).collect()
}
