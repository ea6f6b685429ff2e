//! The result of an evaluation.

use std::ops::Add;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Separation;
use super::compare::Pair;
use super::interval::{self, RowSums};
use crate::error::{Error, ErrorKind};
use crate::labels::Label;
use crate::provider::Usage;

/// Facts, by what became of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// In both the label and the answer, and the same.
    pub right: u64,
    /// In both, and different.
    pub wrong: u64,
    /// Only in the label.
    pub missing: u64,
    /// Only in the answer.
    pub invented: u64,
}

impl Counts {
    /// The share of the answers' facts that are right.
    pub fn precision(&self) -> f64 {
        self.share(self.right, self.in_answers())
    }

    /// The share of the labels' facts that the answers have.
    pub fn recall(&self) -> f64 {
        self.share(self.right, self.in_labels())
    }

    /// The harmonic mean of precision and recall. For a single field that is always filled, it is the share of rows
    /// that are right.
    pub fn f1(&self) -> f64 {
        self.share(2 * self.right, self.in_answers() + self.in_labels())
    }

    pub(super) fn in_answers(&self) -> u64 {
        self.right + self.wrong + self.invented
    }

    pub(super) fn in_labels(&self) -> u64 {
        self.right + self.wrong + self.missing
    }

    /// A share of nothing is 0, unless neither side has any fact, and so nothing is amiss.
    fn share(&self, part: u64, whole: u64) -> f64 {
        if *self == Self::default() { 1.0 } else { part as f64 / whole.max(1) as f64 }
    }

    pub(super) fn of(pairs: &[Pair<'_>]) -> Self {
        let mut counts = Self::default();
        for pair in pairs {
            match pair {
                Pair::Right { .. } => counts.right += 1,
                Pair::Wrong { .. } => counts.wrong += 1,
                Pair::Missing { .. } => counts.missing += 1,
                Pair::Invented { .. } => counts.invented += 1,
            }
        }
        counts
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            right: self.right + other.right,
            wrong: self.wrong + other.wrong,
            missing: self.missing + other.missing,
            invented: self.invented + other.invented,
        }
    }
}

/// How a run did. It prints as a table, and serialises as `structured eval --json` does.
///
/// Every form of it holds prompts and answers, so it is not for a log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Score {
    /// The labelled rows.
    pub rows: u64,
    /// Those with an answer that fits the contract.
    pub valid: u64,
    /// The valid ones with no fact wrong, missing or invented.
    pub exact: u64,
    /// All the facts, whose [`f1`](Counts::f1) is the run's headline.
    pub total: Counts,
    /// The low end of a 95% interval for that F1.
    pub low: f64,
    /// Its high end.
    pub high: f64,
    /// What always giving each field's commonest value would score.
    pub baseline: Counts,
    /// The tokens that the labelled rows used.
    pub usage: Usage,
    /// Present if the answers have confidences.
    pub confidence: Option<Separation>,
    /// Each field that has a fact in some label or answer, in the contract's order.
    pub fields: Vec<FieldScore>,
    /// The rows that are not exact, in the labels' order.
    pub wrong_rows: Vec<WrongRow>,
    pub(super) ids: Vec<Value>,
    pub(super) sums: Vec<RowSums>,
}

/// How one field did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldScore {
    /// Such as `lines[].amount`. The root is `$`, and `*` stands for any key of a map.
    pub path: String,
    /// Its facts.
    pub counts: Counts,
    /// For an enum, each pair of a label's value and an answer's that occurs.
    pub confusion: Vec<Confusion>,
}

/// A cell of a confusion table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Confusion {
    /// The label's value, or null if it has none.
    pub expected: Value,
    /// The answer's value, or null if it has none.
    pub answer: Value,
    /// How often the two met.
    pub count: u64,
}

/// A row that is not exact.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WrongRow {
    /// Its id, its prompt and the right answer.
    #[serde(flatten)]
    pub label: Label,
    /// The model's answer, if it gave one.
    pub answer: Option<Value>,
    /// Why the row has no valid answer, if it has none.
    pub problem: Option<String>,
    /// Each fact that is not right.
    pub mismatches: Vec<Mismatch>,
}

/// A fact that is wrong, missing or invented.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// The path of its [field](FieldScore::path), with a map's own key in place of `*`.
    pub path: String,
    /// Null if the fact is invented.
    pub expected: Value,
    /// Null if the fact is missing.
    pub answer: Value,
}

/// How much better one run is than another. If the interval holds 0, the rows cannot tell them apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The later run's F1, less the earlier one's.
    pub f1: f64,
    /// The low end of a 95% interval for it.
    pub low: f64,
    /// Its high end.
    pub high: f64,
}

impl Score {
    /// All the tokens, divided by the right facts. `None` if nothing is right, or no tokens were reported.
    pub fn tokens_per_right_value(&self) -> Option<f64> {
        let tokens = self.usage.total_tokens();
        (tokens > 0 && self.total.right > 0).then(|| tokens as f64 / self.total.right as f64)
    }

    /// How much better `later` is. Each row is compared with itself, which shows far smaller differences than the two
    /// runs' own intervals do.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Configuration`] if the two were not scored on the same rows.
    pub fn difference(&self, later: &Self) -> Result<Difference, Error> {
        if self.ids != later.ids {
            return Err(Error::new(ErrorKind::Configuration, "two runs can be compared only on the same labels"));
        }
        let (low, high) = interval::of_difference((&self.sums, self.total.f1()), (&later.sums, later.total.f1()));
        Ok(Difference { f1: later.total.f1() - self.total.f1(), low, high })
    }
}

impl Serialize for Score {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = self.fields.iter().map(|field| (&field.path, serde_json::json!(field.counts)));
        let enums = self.fields.iter().filter(|field| !field.confusion.is_empty());
        let confusion = enums.map(|field| (&field.path, serde_json::json!(field.confusion)));
        let mut score = serializer.serialize_map(None)?;
        score.serialize_entry("rows", &self.rows)?;
        score.serialize_entry("valid", &self.valid)?;
        score.serialize_entry("exact", &self.exact)?;
        score.serialize_entry("precision", &self.total.precision())?;
        score.serialize_entry("recall", &self.total.recall())?;
        score.serialize_entry("f1", &self.total.f1())?;
        score.serialize_entry("low", &self.low)?;
        score.serialize_entry("high", &self.high)?;
        score.serialize_entry("baseline_f1", &self.baseline.f1())?;
        score.serialize_entry("tokens_per_right_value", &self.tokens_per_right_value())?;
        if let Some(confidence) = &self.confidence {
            score.serialize_entry("confidence", confidence)?;
        }
        score.serialize_entry("fields", &Value::from_iter(fields))?;
        score.serialize_entry("confusion", &Value::from_iter(confusion))?;
        score.serialize_entry("wrong_rows", &self.wrong_rows)?;
        score.end()
    }
}
