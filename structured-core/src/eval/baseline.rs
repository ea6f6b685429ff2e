//! The answer that needs no model, which a run has to beat.

use std::collections::BTreeMap;

use super::facts::{Key, Tree};

/// The commonest of `trees`. Where that is an object, each of its keys gets its own commonest value.
pub(super) fn commonest(trees: &[&Tree]) -> Tree {
    commonest_among(trees, trees.len())
}

/// `trees` are the values of some of the `rows`. The other rows have none here.
fn commonest_among(trees: &[&Tree], rows: usize) -> Tree {
    let mut counts = BTreeMap::from([(&Tree::Empty, rows - trees.len())]);
    let mut records = 0;
    let mut members = BTreeMap::<&Key, Vec<&Tree>>::new();
    for tree in trees {
        if let Tree::Record(record) = tree {
            records += 1;
            for (key, member) in record {
                members.entry(key).or_default().push(member);
            }
        } else {
            *counts.entry(tree).or_default() += 1;
        }
    }
    match counts.into_iter().max_by_key(|(_, count)| *count) {
        Some((tree, count)) if count > records => tree.clone(),
        _ => Tree::Record(
            members.into_iter().map(|(key, values)| (key.clone(), commonest_among(&values, rows))).collect(),
        ),
    }
}
