use crate::issue::{Defect, Issue, Stage};
use crate::path::{Path, Segment};

/// A broken business rule, or a denial.
///
/// ```
/// # use structured_core::Violation;
/// Violation::new("exceeds_order", "the amount is more than was paid").at("amountCents");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    code: &'static str,
    message: String,
    pub(super) path: Vec<Segment>,
    repairable: bool,
}

impl Violation {
    /// The code goes into logs and metrics. The message is for people, and no model sees it unless it is
    /// marked [`repairable`](Self::repairable).
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), path: Vec::new(), repairable: false }
    }

    /// Goes one step into the value that the rule was given: a field's name, an index, or a map's key as a `String`.
    #[must_use]
    pub fn at(mut self, step: impl Into<Segment>) -> Self {
        self.path.push(step.into());
        self
    }

    /// Shows the message to the model and lets it try again. The message must hold no trusted context.
    #[must_use]
    pub fn repairable(mut self) -> Self {
        self.repairable = true;
        self
    }

    pub(crate) fn into_defect(self, stage: Stage) -> Defect {
        let issue = Issue { stage, code: self.code, path: Path(self.path), message: self.message };
        Defect { issue, offset: None, wire_path: None, repairable: self.repairable }
    }
}

/// What a rule or a check may return: `Result<(), Violation>`, `Result<(), Vec<Violation>>` or `bool`.
#[diagnostic::on_unimplemented(
    message = "a rule returns `Result<(), Violation>`, `Result<(), Vec<Violation>>` or `bool`"
)]
pub trait Verdict {
    /// The violations. A plain `false` becomes one with this `code`.
    fn violations(self, code: &'static str) -> Vec<Violation>;
}

impl Verdict for Result<(), Violation> {
    fn violations(self, _: &'static str) -> Vec<Violation> {
        self.err().into_iter().collect()
    }
}

impl Verdict for Result<(), Vec<Violation>> {
    fn violations(self, code: &'static str) -> Vec<Violation> {
        match self {
            // An error is a failure even when it names no reason.
            Err(violations) if violations.is_empty() => false.violations(code),
            result => result.err().unwrap_or_default(),
        }
    }
}

impl Verdict for bool {
    fn violations(self, code: &'static str) -> Vec<Violation> {
        if self { Vec::new() } else { vec![Violation::new(code, "this is not allowed")] }
    }
}
