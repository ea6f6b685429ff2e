//! How well confidence tells the exact rows from the others.

use serde::Serialize;

/// How well confidence tells the exact rows from the others. A row's confidence is that of its least sure field.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Separation {
    /// The valid rows that have a confidence.
    pub rows: u64,
    /// The chance that an exact row is surer than one that is not: 1 at best, and 0.5 for a coin. `None` unless there
    /// are rows of both kinds.
    pub auroc: Option<f64>,
    /// What the evaluation was [asked for](super::Evaluation::precision).
    pub wanted_precision: f64,
    /// The lowest threshold that reaches it, if any does.
    pub threshold: Option<Threshold>,
}

/// What taking only the rows with at least some confidence gives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Threshold {
    /// The value for [`min_confidence`](crate::Call::min_confidence).
    pub min_confidence: f64,
    /// The share of all the labelled rows that it keeps.
    pub kept: f64,
    /// The share of those that are exact.
    pub precision: f64,
}

impl Separation {
    /// `rows` has the confidence of each, and whether it is exact. `None` if it is empty.
    pub(super) fn of(mut rows: Vec<(f64, bool)>, labelled: u64, wanted_precision: f64) -> Option<Self> {
        rows.sort_by(|(first, _), (second, _)| second.total_cmp(first));
        let mut exact = 0.0;
        let mut others = 0.0;
        // Pairs of an exact row and another, in which the exact one is surer. A tie counts as half.
        let mut ordered_pairs = 0.0;
        let mut threshold = None;
        let mut seen = 0;
        for tied in rows.chunk_by(|(first, _), (second, _)| first == second) {
            let tied_exact = tied.iter().filter(|(_, is_exact)| *is_exact).count() as f64;
            let tied_others = tied.len() as f64 - tied_exact;
            ordered_pairs += tied_others * (exact + tied_exact / 2.0);
            exact += tied_exact;
            others += tied_others;
            seen += tied.len();
            let precision = exact / seen as f64;
            if precision >= wanted_precision {
                let min_confidence = shortest_between(rows.get(seen).map(|(next, _)| *next), tied[0].0);
                threshold = Some(Threshold { min_confidence, kept: seen as f64 / labelled as f64, precision });
            }
        }
        let auroc = (exact * others > 0.0).then(|| ordered_pairs / (exact * others));
        (seen > 0).then_some(Self { rows: seen as u64, auroc, wanted_precision, threshold })
    }
}

/// A number with few digits, which is over `dropped` and at most `kept`.
fn shortest_between(dropped: Option<f64>, kept: f64) -> f64 {
    let mut rounded = (2..15).map(|digits| 10_f64.powi(digits)).map(|scale| (kept * scale).floor() / scale);
    rounded.find(|number| dropped < Some(*number) && *number <= kept).unwrap_or(kept)
}
