//! 95% intervals for F1, with rows as the sample. The facts of one row are not independent: they often fail together.
//!
//! F1 is a ratio of two sums over rows, so its variance comes from the delta method. No random numbers are drawn.

/// One row's part of the two sums: twice its right facts, and its facts in the label and the answer together.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowSums {
    pub right: f64,
    pub all: f64,
}

/// Wilson's interval, for as many independent trials as would have the variance of `rows`.
pub(super) fn of_f1(rows: &[RowSums], f1: f64) -> (f64, f64) {
    let with_facts = rows.iter().filter(|row| row.all > 0.0).count();
    if with_facts < 2 {
        return (0.0, 1.0);
    }
    let variance = variance(influences(rows, f1), rows.len());
    // Rows that all score alike, as when all are right, show no variance, but are still only so many trials.
    let trials = if variance > 1e-20 { f1 * (1.0 - f1) / variance } else { with_facts as f64 };
    let spread = quantile(with_facts).powi(2) / trials;
    let centre = (f1 + spread / 2.0) / (1.0 + spread);
    let margin = (spread * f1 * (1.0 - f1) + spread * spread / 4.0).sqrt() / (1.0 + spread);
    ((centre - margin).clamp(0.0, f1), (centre + margin).clamp(f1, 1.0))
}

/// The interval of the second F1 less the first, from runs on the same rows.
pub(super) fn of_difference(first: (&[RowSums], f64), second: (&[RowSums], f64)) -> (f64, f64) {
    let rows = first.0.len();
    if rows < 2 {
        return (-1.0, 1.0);
    }
    let paired = influences(first.0, first.1).zip(influences(second.0, second.1)).map(|(first, second)| second - first);
    // As if one more row had differed, half in each direction. A few rows that all agree then prove nothing.
    let variance = variance(paired, rows) + (rows as f64).powi(-2);
    let margin = quantile(rows) * variance.sqrt();
    let difference = second.1 - first.1;
    ((difference - margin).max(-1.0), (difference + margin).min(1.0))
}

/// How far each row moves F1.
fn influences(rows: &[RowSums], f1: f64) -> impl Iterator<Item = f64> {
    let all = rows.iter().map(|row| row.all).sum::<f64>().max(1.0);
    rows.iter().map(move |row| (row.right - f1 * row.all) / all)
}

fn variance(influences: impl Iterator<Item = f64>, rows: usize) -> f64 {
    influences.map(|influence| influence * influence).sum::<f64>() * rows as f64 / (rows - 1) as f64
}

/// The 97.5% quantile of Student's t for a sample of `rows`, by its series. It is within 2% from 3 rows on.
fn quantile(rows: usize) -> f64 {
    let inverse = 1.0 / (rows - 1) as f64;
    [1.590, 2.556, 2.823, 2.372, 1.960].into_iter().fold(0.0, |sum, coefficient| sum * inverse + coefficient)
}
