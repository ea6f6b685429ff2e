//! Inputs with their right answers, checked against a contract.

use std::fmt;
use std::sync::Arc;

use foldhash::HashSet;
use serde::Serialize;
use serde_json::Value;

#[cfg(feature = "examples")]
use crate::call::Examples;
use crate::contract::Contract;
use crate::error::{Error, ErrorKind};
use crate::message::Message;
use crate::path::Segment;
use crate::pipeline::{self, Pipeline};
use crate::reader::{ReadOptions, ReplySource};
use crate::text::shorten;
use crate::work;

/// The steps that checking may take for each byte of the labels.
const STEPS_PER_BYTE: usize = 200;

/// An input, and the answer that is right for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Label {
    /// A string or an integer that no other label has.
    pub id: Value,
    /// The input.
    pub prompt: String,
    /// The right answer.
    pub expected: Value,
}

/// Labelled rows, each checked against one contract. They serve as examples, and as the truth for an evaluation.
///
/// It needs the `examples` or the `eval` feature.
///
/// ```
/// use structured_core::{Labels, StructuredOutput};
///
/// let file = r#"{"id": 1, "prompt": "How many legs has a cat?", "expected": 4}
///               {"id": 2, "prompt": "And a snake?", "expected": "none"}"#;
/// let error = Labels::parse(u8::contract()?, file).unwrap_err();
/// assert_eq!(error.to_string(), "line 2: the label does not fit the contract: invalid_type at expected");
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Labels {
    pub(crate) contract: Contract,
    rows: Vec<Label>,
    ids: HashSet<Value>,
    /// All the rows share one allowance of steps, so that many small ones cannot each take a whole one.
    steps_allowed: usize,
    steps_used: usize,
}

impl Labels {
    /// No labels yet.
    pub fn new(contract: &Contract) -> Self {
        let contract = contract.clone();
        Self { contract, rows: Vec::new(), ids: HashSet::default(), steps_allowed: work::BASE, steps_used: 0 }
    }

    /// Reads JSON Lines of `{"id", "prompt", "expected"}`. A row with no id is named by its place, such as `row-3`.
    ///
    /// # Errors
    ///
    /// As for [`add`](Self::add), with the line. Also if a line is not such an object.
    pub fn parse(contract: &Contract, text: &str) -> Result<Self, Error> {
        let mut labels = Self::new(contract);
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
        for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
            labels.add_line(line).map_err(|error| error.in_context(format_args!("line {number}")))?;
        }
        Ok(labels)
    }

    fn add_line(&mut self, line: &str) -> Result<(), Error> {
        let mut row = pipeline::any_json(line)?;
        let mut take = |name| row.as_object_mut()?.shift_remove(name);
        let id = take("id").filter(|id| !id.is_null()).unwrap_or_else(|| format!("row-{}", self.rows.len() + 1).into());
        let (Some(Value::String(prompt)), Some(expected)) = (take("prompt"), take("expected")) else {
            return Err(unusable("a label is an object with a `prompt`, which is a string, and an `expected`"));
        };
        self.add(id, prompt, expected)
    }

    /// Adds a row. `expected` is checked as a model's answer is, apart from the business rules.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`] if `expected` does not fit the contract, the prompt is blank, or the id is neither a
    /// string nor an integer, or is used already.
    pub fn add(
        &mut self,
        id: impl Into<Value>,
        prompt: impl Into<String>,
        expected: impl Serialize,
    ) -> Result<(), Error> {
        let id = id.into();
        let prompt = prompt.into();
        if !(id.is_string() || id.is_i64() || id.is_u64()) {
            return Err(unusable("a label's id must be a string or an integer"));
        }
        if self.ids.contains(&id) {
            return Err(unusable(format!("the id {} is used twice", shorten(&id.to_string(), 100))));
        }
        if prompt.trim().is_empty() {
            return Err(unusable("a label's prompt must not be blank"));
        }
        let json = serde_json::to_string(&expected)
            .map_err(|error| unusable(format!("the label cannot be serialised: {error}")))?;
        let expected = self.check(&json, &prompt)?;
        self.ids.insert(id.clone());
        self.rows.push(Label { id, prompt, expected });
        Ok(())
    }

    /// A key that the contract does not name is refused, as in a call. No answer could have it, so it is a mistake.
    fn check(&mut self, json: &str, prompt: &str) -> Result<Value, Error> {
        let mut pipeline = Pipeline::new(Arc::clone(&self.contract.0.schema), None, ReadOptions::default());
        pipeline.source = Some(ReplySource::Call(Arc::new(vec![Message::user(prompt)])));
        pipeline.append(json);
        self.steps_allowed = self.steps_allowed.saturating_add(STEPS_PER_BYTE * (json.len() + prompt.len()));
        let checked = work::within_shared(self.steps_allowed, &mut self.steps_used, || pipeline.finish());
        checked.ok_or_else(|| unusable("checking the labels against this schema would take too long"))?.map_err(
            |mut defects| {
                for defect in &mut defects {
                    defect.issue.path.0.insert(0, Segment::from("expected"));
                    defect.offset = None;
                }
                unusable("the label does not fit the contract").with_defects(defects)
            },
        )
    }

    /// The rows, in the order in which they were added.
    pub fn rows(&self) -> &[Label] {
        &self.rows
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Labels({}, {} rows)", self.contract.name(), self.rows.len())
    }
}

#[cfg(feature = "examples")]
impl Examples {
    /// Indexes the prompts of `labels`.
    pub fn new(labels: &Labels) -> Self {
        Self::from_rows(labels.rows.iter().map(|label| (label.prompt.clone(), label.expected.clone())).collect())
    }
}

fn unusable(problem: impl Into<String>) -> Error {
    Error::new(ErrorKind::Invalid, problem)
}
