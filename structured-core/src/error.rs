//! Why there is no value.

use std::fmt;
use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use crate::issue::{self, Defect, Issue};
use crate::provider::{Fault, ProviderError};
use crate::report::Report;

/// What ended a call or a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text broke the contract or a rule. See [`Error::issues`].
    Invalid,
    /// The model declined to answer.
    Refused,
    /// The model reached its token limit.
    Truncated,
    /// The prompt does not fit the model, or its repair was turned down. The issues are those to be repaired.
    TooLong,
    /// Authorization failed.
    Denied,
    /// The provider gave no reply. See [`Error::provider_error`].
    Provider,
    /// The deadline passed, or the provider kept timing out.
    Timeout,
    /// The ceiling on calls or tokens was reached.
    Budget,
    /// The call or its provider is set up wrongly.
    Configuration,
    /// The type or schema cannot be a contract.
    Contract,
    /// A field's confidence was under `min_confidence`. The issues name the fields, and the report has the
    /// [candidate](Report::candidate).
    Uncertain,
    /// One of your checks or tools failed with an error, which is this one's [`source`](std::error::Error::source).
    Check,
}

/// The error of a caller's check or tool.
pub(crate) type Source = Box<dyn std::error::Error + Send + Sync>;

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why a call or a check gave no value.
///
/// `Display` and `Debug` hold codes and masked paths, never the model's text, so they are safe for any
/// log. [`explain`](Self::explain) is the form to show a person. It serialises as `{kind, message, issues}`.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    issues: Vec<Issue>,
    offsets: Vec<Option<usize>>,
    provider: Option<ProviderError>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
    report: Report,
}

impl Error {
    /// What ended the call.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What was wrong with the last reply, at most 100 issues.
    pub fn issues(&self) -> &[Issue] {
        &self.0.issues
    }

    /// For each of the [`issues`](Self::issues), its byte offset in the text, where that is known.
    pub fn offsets(&self) -> &[Option<usize>] {
        &self.0.offsets
    }

    /// Every attempt that the call made. It is empty when no model was asked.
    pub fn report(&self) -> &Report {
        &self.0.report
    }

    /// The provider's failure, if one ended the call.
    pub fn provider_error(&self) -> Option<&ProviderError> {
        self.0.provider.as_ref()
    }

    /// Everything that went wrong, a line for each issue, for a person to read.
    ///
    /// It may hold the model's text and the provider's own message.
    pub fn explain(&self) -> String {
        let detail = self.provider_error().and_then(|error| error.detail.clone());
        let lines = self.issues().iter().map(Issue::to_string).chain(detail);
        lines.fold(self.0.message.clone(), |text, line| text + "\n  " + &line)
    }

    /// `message` must be safe for any log.
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let issues = Vec::new();
        let offsets = Vec::new();
        let report = Report::default();
        Self(Box::new(Details { kind, message: message.into(), issues, offsets, provider: None, source: None, report }))
    }

    pub(crate) fn contract(problem: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Contract, format!("the contract cannot be used: {problem}"))
    }

    /// The text of `source` may hold anything, so only `source()` gives it.
    pub(crate) fn check(what: &str, source: Source) -> Self {
        let mut error = Self::new(ErrorKind::Check, format!("{what} failed"));
        error.0.source = Some(source.into());
        error
    }

    pub(crate) fn invalid(defects: Vec<Defect>) -> Self {
        let message = match defects.first() {
            Some(defect) => format!("invalid at the {} stage", defect.issue.stage),
            None => "invalid".into(),
        };
        Self::new(ErrorKind::Invalid, message).with_defects(defects)
    }

    pub(crate) fn with_defects(mut self, defects: Vec<Defect>) -> Self {
        self.0.offsets = defects.iter().map(|defect| defect.offset).collect();
        self.0.issues = defects.into_iter().map(|defect| defect.issue).collect();
        self
    }

    /// An error of another `kind`, which keeps the issues or the provider error of this one as its cause.
    pub(crate) fn superseded_by(mut self, kind: ErrorKind, message: impl fmt::Display) -> Self {
        self.0.message = format!("{message}; before that: {}", self.0.message);
        self.0.kind = kind;
        self
    }

    /// Says where in some input it arose.
    #[cfg(any(feature = "examples", feature = "eval", feature = "parts"))]
    pub(crate) fn in_context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Says what to do about it.
    pub(crate) fn with_advice(mut self, advice: &str) -> Self {
        self.0.message = format!("{}; {advice}", self.0.message);
        self
    }

    pub(crate) fn with_report(mut self, report: Report) -> Self {
        self.0.report = report;
        self
    }

    /// Whether a fallback may stand in. It must not hide a denial, or a mistake that the caller has to fix.
    pub(crate) fn allows_fallback(&self) -> bool {
        let fault = self.provider_error().map(|error| error.fault);
        !matches!(self.kind(), ErrorKind::Denied | ErrorKind::Check | ErrorKind::Configuration | ErrorKind::Contract)
            && !matches!(fault, Some(Fault::Credentials | Fault::BadRequest))
    }
}

impl From<ProviderError> for Error {
    fn from(cause: ProviderError) -> Self {
        let kind = match cause.fault {
            Fault::Configuration => ErrorKind::Configuration,
            Fault::Timeout => ErrorKind::Timeout,
            Fault::TooLong => ErrorKind::TooLong,
            _ => ErrorKind::Provider,
        };
        let mut error = Self::new(kind, cause.message.clone());
        error.0.provider = Some(cause);
        error
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        if !self.issues().is_empty() {
            write!(f, ": {}", issue::summary(self.issues()))?;
        }
        match self.report().attempts().len() {
            0 | 1 => Ok(()),
            attempts => write!(f, " (after {attempts} attempts)"),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&**self.0.source.as_ref()?)
    }
}

// The source is only ever read, so a panic cannot leave it half changed.
impl std::panic::UnwindSafe for Error {}
impl std::panic::RefUnwindSafe for Error {}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut error = serializer.serialize_struct("Error", 3)?;
        error.serialize_field("kind", &self.kind())?;
        error.serialize_field("message", &self.to_string())?;
        error.serialize_field("issues", self.issues())?;
        error.end()
    }
}
