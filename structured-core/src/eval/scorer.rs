//! Adds up the rows of a run.

use std::collections::BTreeMap;
use std::ops::Add;

use serde_json::Value;

use super::compare::Pair;
use super::fields::{FieldId, Fields};
use super::interval::{self, RowSums};
use super::{Confusion, Counts, FieldScore, Mismatch, Score, WrongRow};
use crate::labels::Label;
use crate::provider::Usage;

#[derive(Default)]
pub(super) struct Scorer {
    pub usage: Usage,
    valid: u64,
    fields: BTreeMap<FieldId, FieldTotals>,
    wrong_rows: Vec<WrongRow>,
    ids: Vec<Value>,
    sums: Vec<RowSums>,
}

#[derive(Default)]
struct FieldTotals {
    counts: Counts,
    /// By the JSON text of the two values.
    confusion: BTreeMap<(String, String), Confusion>,
}

impl Scorer {
    /// Gives whether the row is exact.
    pub fn add_row(
        &mut self,
        label: &Label,
        answer: Option<&Value>,
        problem: Option<String>,
        pairs: &[Pair<'_>],
        fields: &Fields<'_>,
    ) -> bool {
        let mut mismatches = Vec::new();
        for pair in pairs {
            let (fact, expected, answer) = match *pair {
                Pair::Right { expected } => (expected, &expected.value, &expected.value),
                Pair::Wrong { expected, answer } => (expected, &expected.value, &answer.value),
                Pair::Missing { expected } => (expected, &expected.value, &Value::Null),
                Pair::Invented { answer } => (answer, &Value::Null, &answer.value),
            };
            let totals = self.fields.entry(fact.field).or_default();
            totals.counts = totals.counts + Counts::of(&[*pair]);
            if fact.is_enum_value() {
                let cell = totals.confusion.entry((expected.to_string(), answer.to_string()));
                cell.or_insert_with(|| Confusion { expected: expected.clone(), answer: answer.clone(), count: 0 })
                    .count += 1;
            }
            if !matches!(pair, Pair::Right { .. }) {
                let field = fields.get(fact.field);
                let mismatch = Mismatch {
                    path: fact.path_in_map.as_deref().unwrap_or(field.name()).into(),
                    expected: expected.clone(),
                    answer: answer.clone(),
                };
                mismatches.push((&field.order, mismatch));
            }
        }
        let counts = Counts::of(pairs);
        self.ids.push(label.id.clone());
        self.sums
            .push(RowSums { right: 2.0 * counts.right as f64, all: (counts.in_answers() + counts.in_labels()) as f64 });
        self.valid += u64::from(problem.is_none());
        let is_exact = problem.is_none() && mismatches.is_empty();
        if !is_exact {
            mismatches.sort_by_key(|(order, _)| *order);
            let mismatches = mismatches.into_iter().map(|(_, mismatch)| mismatch).collect();
            self.wrong_rows.push(WrongRow { label: label.clone(), answer: answer.cloned(), problem, mismatches });
        }
        is_exact
    }

    pub fn finish(self, baseline: Counts, fields: &Fields<'_>) -> Score {
        let Self { usage, valid, fields: totals, wrong_rows, ids, sums } = self;
        let mut totals = Vec::from_iter(totals.into_iter().map(|(id, totals)| (fields.get(id), totals)));
        totals.sort_by_key(|(field, _)| &field.order);
        let fields = Vec::from_iter(totals.into_iter().map(|(field, FieldTotals { counts, confusion })| FieldScore {
            path: field.name().into(),
            counts,
            confusion: confusion.into_values().collect(),
        }));
        let total = fields.iter().map(|field| field.counts).fold(Counts::default(), Add::add);
        let (low, high) = interval::of_f1(&sums, total.f1());
        let rows = ids.len() as u64;
        let exact = rows - wrong_rows.len() as u64;
        Score { rows, valid, exact, total, low, high, baseline, usage, confidence: None, fields, wrong_rows, ids, sums }
    }
}
