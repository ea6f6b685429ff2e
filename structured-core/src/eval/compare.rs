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
fn match_items<'a>(mut expected: &'a [Tree], mut answer: &'a [Tree]) -> Vec<(&'a Tree, &'a Tree)> {
    // Equal items lose nothing by being matched first, and that leaves the cubic search few items.
    let mut matched = Vec::new();
    let mut expected_left = Vec::new();
    let mut answer_left = Vec::new();
    while let (Some(first), Some(second)) = (expected.first(), answer.first()) {
        match first.cmp(second) {
            Ordering::Less => expected_left.extend(expected.split_off_first()),
            Ordering::Greater => answer_left.extend(answer.split_off_first()),
            Ordering::Equal => matched.extend(expected.split_off_first().zip(answer.split_off_first())),
        }
    }
    expected_left.extend(expected);
    answer_left.extend(answer);

    for (first, second) in best_partners(&expected_left, &answer_left) {
        let take = |item: &mut &'a Tree| std::mem::replace(item, &Tree::Empty);
        matched.push((take(&mut expected_left[first]), take(&mut answer_left[second])));
    }
    matched.extend(expected_left.into_iter().map(|item| (item, &Tree::Empty)));
    matched.extend(answer_left.into_iter().map(|item| (&Tree::Empty, item)));
    matched
}

/// The positions of the partners, among items of which no two are equal.
fn best_partners(first: &[&Tree], second: &[&Tree]) -> Vec<(usize, usize)> {
    if first.len() > second.len() {
        return best_partners(second, first).into_iter().map(|(second, first)| (first, second)).collect();
    }
    let cells = first.len().saturating_mul(second.len());
    let has_containers = first.iter().any(|item| !matches!(item, Tree::Fact(_)));
    if !has_containers || !work::spend(cells.saturating_mul(4 + first.len() / 64)) {
        return Vec::new();
    }
    let shared = Matrix::from_fn(first.len(), second.len(), |(row, column)| {
        let mut right = 0_i64;
        walk(first[row], second[column], &mut |pair| right += i64::from(matches!(pair, Pair::Right { .. })));
        right
    });
    let (_, partners) = kuhn_munkres(&shared);
    partners.into_iter().enumerate().filter(|cell| shared[*cell] > 0).collect()
}
