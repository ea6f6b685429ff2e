//! A score as text for a terminal or a failed assertion.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use serde_json::Value;

use super::{Difference, FieldScore, Score, Separation, Threshold, WrongRow};
use crate::text::shorten;

/// How many confusions of a field, wrong rows, and mismatches of a row are shown.
const SHOWN: usize = 10;
const MAX_VALUE_CHARS: usize = 80;

impl Display for Score {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [f1, low, high] = [self.total.f1(), self.low, self.high].map(percent);
        writeln!(f, "F1                      {f1} (95% interval {low} to {high})")?;
        writeln!(f, "precision, recall       {}, {}", percent(self.total.precision()), percent(self.total.recall()))?;
        writeln!(f, "the commonest answer    {} F1", percent(self.baseline.f1()))?;
        writeln!(f, "rows                    {}: {} valid, {} exact", self.rows, self.valid, self.exact)?;
        if let Some(tokens) = self.tokens_per_right_value() {
            writeln!(f, "tokens per right value  {tokens:.0}")?;
        }
        if let Some(separation) = &self.confidence {
            write_separation(f, separation)?;
        }

        let width = self.fields.iter().map(|field| field.path.chars().count()).max().unwrap_or(0).clamp(5, 60);
        write!(f, "\n{:width$}  right  wrong  missing  invented  precision  recall      F1", "field")?;
        for FieldScore { path, counts, .. } in &self.fields {
            let [precision, recall, f1] = [counts.precision(), counts.recall(), counts.f1()].map(percent);
            write!(
                f,
                "\n{path:width$}  {:5}  {:5}  {:7}  {:8}",
                counts.right, counts.wrong, counts.missing, counts.invented
            )?;
            write!(f, "  {precision:>9}  {recall:>6}  {f1:>6}")?;
        }
        for field in &self.fields {
            write_confusions(f, field)?;
        }
        if !self.wrong_rows.is_empty() {
            write!(f, "\n\nwrong rows (label -> answer)")?;
        }
        for row in self.wrong_rows.iter().take(SHOWN) {
            write_row(f, row)?;
        }
        write_rest(f, "", self.wrong_rows.len())
    }
}

fn write_separation(f: &mut Formatter<'_>, separation: &Separation) -> fmt::Result {
    let auroc = separation.auroc.map_or("none, as all or none are exact".into(), |auroc| format!("{auroc:.3}"));
    writeln!(f, "AUROC of confidence     {auroc} ({} rows)", separation.rows)?;
    let goal = format!("for {} exact", percent(separation.wanted_precision));
    let Some(Threshold { min_confidence, kept, precision }) = separation.threshold else {
        return writeln!(f, "{goal:23} no threshold reaches it");
    };
    let [kept, precision] = [kept, precision].map(percent);
    writeln!(f, "{goal:23} a confidence of {min_confidence} keeps {kept} of the rows, of which {precision} are exact")
}

fn write_confusions(f: &mut Formatter<'_>, field: &FieldScore) -> fmt::Result {
    let mut cells = Vec::from_iter(field.confusion.iter().filter(|cell| cell.expected != cell.answer));
    cells.sort_by_key(|cell| Reverse(cell.count));
    if !cells.is_empty() {
        write!(f, "\n\nconfusions in {} (label -> answer)", field.path)?;
    }
    for cell in cells.iter().take(SHOWN) {
        write!(f, "\n{:5}  {} -> {}", cell.count, shown(&cell.expected), shown(&cell.answer))?;
    }
    write_rest(f, "       ", cells.len())
}

fn write_row(f: &mut Formatter<'_>, row: &WrongRow) -> fmt::Result {
    write!(f, "\n{}  {:?}", shown(&row.label.id), shorten(&row.label.prompt, MAX_VALUE_CHARS))?;
    if let Some(problem) = &row.problem {
        return write!(f, "\n    {problem}");
    }
    for mismatch in row.mismatches.iter().take(SHOWN) {
        write!(f, "\n    {}: {} -> {}", mismatch.path, shown(&mismatch.expected), shown(&mismatch.answer))?;
    }
    write_rest(f, "    ", row.mismatches.len())
}

fn write_rest(f: &mut Formatter<'_>, indent: &str, count: usize) -> fmt::Result {
    if count > SHOWN { write!(f, "\n{indent}and {} more", count - SHOWN) } else { Ok(()) }
}

impl Display for Difference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let verdict = if self.low > 0.0 {
            "the second run is better"
        } else if self.high < 0.0 {
            "the second run is worse"
        } else {
            "these rows cannot tell the runs apart"
        };
        let [f1, low, high] = [self.f1, self.low, self.high].map(|share| 100.0 * share);
        write!(f, "F1 differs by {f1:+.1} points (95% interval {low:+.1} to {high:+.1}): {verdict}")
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn shown(value: &Value) -> String {
    shorten(&value.to_string(), MAX_VALUE_CHARS).into()
}
