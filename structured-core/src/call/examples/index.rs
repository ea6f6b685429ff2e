//! Ranks rows by BM25.
//!
//! A search reads the input's rarest terms first, and stops at a fixed amount of work. Its time therefore hardly
//! depends on the number of rows. The common terms that it leaves out are those that BM25 gives least weight.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use foldhash::HashMap;

use super::terms::{Term, each_term};
use crate::text::fold;

/// BM25's usual parameters: how soon a repeated term stops counting, and how much a long row is marked down.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// The most postings that a search reads, unless the rarest term alone has more.
const MAX_POSTINGS: usize = 200_000;

pub(super) struct Index {
    /// For each term, the rows that have it.
    postings: HashMap<Term, Vec<Posting>>,
    /// The rows by the hash of their folded text, in order.
    by_text: HashMap<u64, Vec<usize>>,
    rows: usize,
}

#[derive(Clone, Copy)]
struct Posting {
    row: u32,
    /// What the term adds to the row's score. While the index is built, how often the row has the term.
    weight: f32,
}

impl Index {
    pub fn new<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut postings = HashMap::<Term, Vec<Posting>>::default();
        let mut by_text = HashMap::<u64, Vec<usize>>::default();
        let mut lengths = Vec::new();
        for (row, text) in (0..).zip(texts) {
            let text = fold(text);
            let mut length = 0.0_f32;
            each_term(&text, |term| {
                length += 1.0;
                let list = postings.entry(term).or_default();
                match list.last_mut() {
                    Some(last) if last.row == row => last.weight += 1.0,
                    _ => list.push(Posting { row, weight: 1.0 }),
                }
            });
            lengths.push(length);
            let hash = by_text.hasher().hash_one(&text);
            by_text.entry(hash).or_default().push(row as usize);
        }

        let rows = lengths.len() as f32;
        let mean_length = (lengths.iter().copied().map(f64::from).sum::<f64>() / f64::from(rows)) as f32;
        for list in postings.values_mut() {
            let count = list.len() as f32;
            let rarity = ((rows - count + 0.5) / (count + 0.5)).ln_1p();
            for Posting { row, weight } in list.iter_mut() {
                let damping = K1 * (1.0 - B + B * lengths[*row as usize] / mean_length);
                *weight = rarity * *weight * (K1 + 1.0) / (*weight + damping);
            }
            list.shrink_to_fit();
        }
        Self { postings, by_text, rows: lengths.len() }
    }

    /// The rows whose folded text is `folded`, in order.
    pub fn rows_with_text(&self, folded: &str) -> &[usize] {
        self.by_text.get(&self.by_text.hasher().hash_one(folded)).map_or(&[], Vec::as_slice)
    }

    /// Up to `count` rows that share a term with `text`, the nearest first. Of two equal ones, the earlier is nearer.
    pub fn nearest(&self, text: &str, count: usize, excluded: &[usize]) -> Vec<usize> {
        let mut scores = self.scores(text);
        for &row in excluded {
            scores[row] = 0.0;
        }
        // The worst of the best so far is on top. Positive floats are ordered as their bits are.
        let mut best = BinaryHeap::new();
        let mut threshold = 0.0;
        for (row, score) in scores.into_iter().enumerate() {
            if score > threshold {
                best.push((Reverse(score.to_bits()), row));
                if best.len() > count {
                    threshold = best.pop().map_or(threshold, |(Reverse(bits), _)| f32::from_bits(bits));
                }
            }
        }
        best.into_sorted_vec().into_iter().map(|(_, row)| row).collect()
    }

    fn scores(&self, text: &str) -> Vec<f32> {
        let mut terms = Vec::new();
        each_term(&fold(text), |term| terms.push(term));
        terms.sort_unstable();
        terms.dedup();
        let mut lists: Vec<_> = terms.iter().filter_map(|term| self.postings.get(term)).collect();
        lists.sort_by_key(|list| list.len());

        let mut scores = vec![0.0; self.rows];
        let mut read = 0;
        for list in lists {
            if read > 0 && read + list.len() > MAX_POSTINGS {
                break;
            }
            read += list.len();
            for posting in list {
                scores[posting.row as usize] += posting.weight;
            }
        }
        scores
    }
}
