//! How often answers are right, measured against labels. It needs the `eval` feature.
//!
//! A *fact* is a leaf of a value that is not null. Each fact of an answer is right, wrong or invented, and each fact
//! of a label that the answer lacks is missing.

mod baseline;
mod compare;
mod facts;
mod fields;
mod interval;
mod score;
mod scorer;
mod separation;
mod table;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::Value;

use compare::Pair;
use facts::{Facts, Tree};
pub use score::{Confusion, Counts, Difference, FieldScore, Mismatch, Score, WrongRow};
use scorer::Scorer;
pub use separation::{Separation, Threshold};

use crate::error::{Error, ErrorKind};
use crate::field::Evidence;
use crate::labels::{Label, Labels};
use crate::provider::Usage;
use crate::report::Report;
use crate::text::shorten;

/// What a model gave for one labelled row.
#[derive(Clone, Debug)]
pub struct Answer {
    id: Value,
    value: Option<Value>,
    usage: Usage,
    fields: Vec<Evidence>,
}

impl Answer {
    /// `value` is `None` if the call failed or a fallback stood in. `usage` counts all of the row's attempts.
    pub fn new(id: impl Into<Value>, value: Option<Value>, usage: Usage) -> Self {
        Self { id: id.into(), value, usage, fields: Vec::new() }
    }

    /// Adds the value's [`fields`](Report::fields), so that their confidence is scored too.
    #[must_use]
    pub fn with_fields(mut self, fields: Vec<Evidence>) -> Self {
        self.fields = fields;
        self
    }
}

/// From an id and the result of a call [`with_report`](crate::Call::with_report), as a [`Batch`](crate::Batch) gives.
impl<I: Into<Value>, T: Serialize> From<(I, Result<(T, Report), Error>)> for Answer {
    fn from((id, result): (I, Result<(T, Report), Error>)) -> Self {
        match result {
            Ok((value, report)) => {
                Self::new(id, serde_json::to_value(value).ok(), report.usage()).with_fields(report.fields)
            }
            Err(error) => Self::new(id, None, error.report().usage()),
        }
    }
}

/// Scores runs against labels. The labels' contract decides how values are compared.
///
/// ```
/// use structured_core::testing::Scripted;
/// use structured_core::{Evaluation, Labels, StructuredOutput};
///
/// let mut labels = Labels::new(Vec::<String>::contract()?);
/// labels.add(1, "Tea and a scone, please.", ["tea", "scone"])?;
///
/// let provider = Scripted::new([r#"["Scone", "coffee"]"#]);
/// let ask = |prompt| Vec::<String>::complete(&provider, prompt).with_report().blocking();
/// let answers = labels.rows().iter().map(|label| (label.id.clone(), ask(&label.prompt)));
/// assert_eq!(Evaluation::new(&labels).score(answers)?.total.f1(), 0.5);
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Evaluation<'a> {
    labels: &'a Labels,
    ignored: Vec<String>,
    precision: f64,
}

impl<'a> Evaluation<'a> {
    /// An evaluation of every field.
    pub fn new(labels: &'a Labels) -> Self {
        Self { labels, ignored: Vec::new(), precision: 0.95 }
    }

    /// Leaves out a field that has many right answers, such as `summary` or `lines[].note`, with all that is in it.
    #[must_use]
    pub fn ignore(mut self, path: impl Into<String>) -> Self {
        self.ignored.push(path.into());
        self
    }

    /// The share of exact rows that a [`Threshold`] is to reach, from 0 to 1. The default is 0.95.
    #[must_use]
    pub fn precision(mut self, precision: f64) -> Self {
        self.precision = precision;
        self
    }

    /// Scores one run. A row with no answer, or with one that breaks the contract, misses all of its facts.
    ///
    /// Of two answers with one id, the later counts. An answer whose id has no label is passed over.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Configuration`] if there are no labels or no facts, no answer has a label's id, an ignored
    /// path is not in the contract, the precision is not from 0 to 1, or a row's lists are too long to match.
    pub fn score(&self, answers: impl IntoIterator<Item = impl Into<Answer>>) -> Result<Score, Error> {
        if !(0.0..=1.0).contains(&self.precision) {
            return Err(misuse("the wanted precision must be from 0 to 1"));
        }
        let labels = self.labels.rows();
        let mut facts = Facts::new(self.labels.contract.graph(), &self.ignored).map_err(misuse)?;
        let mut answers = by_label(labels, answers.into_iter().map(Into::into))?;
        let mut scorer = Scorer::default();
        let mut expected = Vec::with_capacity(labels.len());
        let mut confidences = Vec::new();
        for label in labels {
            let Answer { value, usage, fields, .. } =
                answers.remove(&label.id).unwrap_or_else(|| Answer::new(Value::Null, None, Usage::default()));
            let problem = self.problem(value.as_ref());
            let label_tree = facts.of(&label.expected);
            let answer_tree = value.as_ref().filter(|_| problem.is_none()).map_or(Tree::Empty, |value| facts.of(value));
            let pairs = pairs(label, &label_tree, &answer_tree)?;
            let scored = fields.iter().filter(|field| problem.is_none() && !facts.is_ignored(&field.path));
            let confidence = scored.filter_map(|field| field.confidence).reduce(f64::min);
            let is_exact = scorer.add_row(label, value.as_ref(), problem, &pairs, facts.fields());
            confidences.extend(confidence.map(|confidence| (confidence, is_exact)));
            scorer.usage = scorer.usage + usage;
            expected.push(label_tree);
        }

        let commonest = baseline::commonest(&expected);
        let mut baseline = Counts::default();
        for tree in &expected {
            // Lists that are too long to match are no reason to refuse the run, so they count as not given.
            let pairs = compare::pairs(tree, &commonest).or_else(|| compare::pairs(tree, &Tree::Empty));
            baseline = baseline + Counts::of(&pairs.unwrap_or_default());
        }
        let mut score = scorer.finish(baseline, facts.fields());
        score.confidence = Separation::of(confidences, score.rows, self.precision);
        if score.fields.is_empty() {
            return Err(misuse(
                "there is nothing to score: every field of the labels and the answers is null, empty or ignored",
            ));
        }
        Ok(score)
    }

    /// Why `value` is no valid answer, if it is none.
    fn problem(&self, value: Option<&Value>) -> Option<String> {
        let Some(value) = value else { return Some("no answer".into()) };
        let error = self.labels.contract.from_json(&value.to_string()).err()?;
        Some(format!("the answer does not fit the contract: {}", error.issues().first()?))
    }
}

fn by_label(labels: &[Label], answers: impl Iterator<Item = Answer>) -> Result<HashMap<Value, Answer>, Error> {
    let Some(first) = labels.first() else { return Err(misuse("there are no labels to score against")) };
    let mut answers = answers.peekable();
    let first_id = answers.peek().map(|answer| answer.id.to_string());
    let answers: HashMap<_, _> = answers.map(|answer| (answer.id.clone(), answer)).collect();
    match first_id {
        Some(id) if !labels.iter().any(|label| answers.contains_key(&label.id)) => Err(misuse(format!(
            "no answer has the id of a label: the first answer has {}, and the first label {}",
            shorten(&id, 100),
            shorten(&first.id.to_string(), 100)
        ))),
        _ => Ok(answers),
    }
}

fn pairs<'t>(label: &Label, expected: &'t Tree, answer: &'t Tree) -> Result<Vec<Pair<'t>>, Error> {
    compare::pairs(expected, answer).ok_or_else(|| {
        let id = label.id.to_string();
        misuse(format!(
            "the row {} has too many list items that differ to match them; ignore that list",
            shorten(&id, 100)
        ))
    })
}

fn misuse(problem: impl Into<String>) -> Error {
    Error::new(ErrorKind::Configuration, problem)
}
