//! The answer that needs no model, which a run has to beat.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Key, Tree, list, record};

/// The commonest of `trees`. Each key of an object gets its own commonest value, and a list the items that most have.
pub(super) fn commonest(trees: &[Tree]) -> Tree {
    commonest_among(&Vec::from_iter(trees), trees.len())
}

/// `trees` are the values of some of the `rows`. The other rows have none here.
fn commonest_among(trees: &[&Tree], rows: usize) -> Tree {
    let mut wholes = BTreeMap::from([(&Tree::Empty, rows - trees.len())]);
    let mut items = BTreeMap::<&Tree, usize>::new();
    let mut members = BTreeMap::<&Key, Vec<&Tree>>::new();
    let mut records = 0;
    for tree in trees {
        if let Tree::Record(record) = tree {
            records += 1;
            for (key, member) in record {
                members.entry(key).or_default().push(member);
            }
            continue;
        }
        *wholes.entry(tree).or_default() += 1;
        if let Tree::List(list) = tree {
            for item in BTreeSet::from_iter(list) {
                *items.entry(item).or_default() += 1;
            }
        }
    }
    items.retain(|_, count| 2 * *count > rows);
    if !items.is_empty() {
        return list(items.into_keys().cloned());
    }
    match wholes.into_iter().max_by_key(|(_, count)| *count) {
        Some((tree, count)) if count > records => tree.clone(),
        _ => record(members.into_iter().map(|(key, values)| (key.clone(), commonest_among(&values, rows)))),
    }
}
