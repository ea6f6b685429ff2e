//! What awaiting a call gives: the value alone, with its report, or with a fallback.

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::error::{Error, ErrorKind};
use crate::issue::Issue;
use crate::report::Report;

/// The result of a call that has a fallback.
///
/// There is no neutral way to take the value out, so degraded data cannot pass for an answer.
///
/// It serialises for a browser, as `{"degraded": false, "value"}`, with any [`"fields"`](Report::fields), or
/// `{"degraded": true, "fallback", "cause": {"kind", "issues"}}`. The report and the error's message stay on the
/// server, since they hold rejected replies and say which providers there are.
#[derive(Debug)]
#[must_use]
pub enum Outcome<T, F = T> {
    /// The model's answer, which passed every stage.
    #[non_exhaustive]
    Generated {
        /// The checked value.
        value: T,
        /// Every attempt.
        report: Report,
    },
    /// The call failed, and this is the caller's own fallback. It has not been checked.
    #[non_exhaustive]
    Degraded {
        /// The caller's data.
        fallback: F,
        /// Why there is no answer.
        cause: Error,
    },
}

impl<T, F> Outcome<T, F> {
    /// Every attempt, whichever way the call ended.
    pub fn report(&self) -> &Report {
        match self {
            Self::Generated { report, .. } => report,
            Self::Degraded { cause, .. } => cause.report(),
        }
    }
}

/// As much of an error as a browser may see.
#[derive(Serialize)]
pub(super) struct Cause<'a> {
    kind: ErrorKind,
    issues: &'a [Issue],
}

impl<'a> Cause<'a> {
    pub fn of(error: &'a Error) -> Self {
        Self { kind: error.kind(), issues: error.issues() }
    }
}

impl<T: Serialize, F: Serialize> Serialize for Outcome<T, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_degraded = matches!(self, Self::Degraded { .. });
        let has_third_key = is_degraded || !self.report().fields().is_empty();
        let mut outcome = serializer.serialize_struct("Outcome", 2 + usize::from(has_third_key))?;
        outcome.serialize_field("degraded", &is_degraded)?;
        match self {
            Self::Generated { value, report } => {
                outcome.serialize_field("value", value)?;
                if !report.fields().is_empty() {
                    outcome.serialize_field("fields", report.fields())?;
                }
            }
            Self::Degraded { fallback, cause } => {
                outcome.serialize_field("fallback", fallback)?;
                outcome.serialize_field("cause", &Cause::of(cause))?;
            }
        }
        outcome.end()
    }
}

/// The last type parameter of a [`Call`](crate::Call), which decides what it gives. It is sealed.
pub trait Ending<T>: Send + sealed::Sealed {
    /// What the call gives when it does not fail.
    type Output;

    /// The type of its fallback. It is `T` for a call that has none.
    type Fallback;

    #[doc(hidden)]
    fn end(self, result: Result<(T, Report), Error>) -> Result<Self::Output, Error>;

    #[doc(hidden)]
    fn outcome(self, result: Result<(T, Report), Error>) -> Result<Outcome<T, Self::Fallback>, Error>
    where
        Self: Sized,
    {
        result.map(|(value, report)| Outcome::Generated { value, report })
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::Plain {}
    impl Sealed for super::WithReport {}
    impl<F> Sealed for super::WithFallback<'_, F> {}
}

/// The call gives the value.
#[derive(Debug)]
pub struct Plain;

impl<T> Ending<T> for Plain {
    type Output = T;
    type Fallback = T;

    fn end(self, result: Result<(T, Report), Error>) -> Result<T, Error> {
        result.map(|(value, _)| value)
    }
}

/// The call gives the value and its [`Report`].
#[derive(Debug)]
pub struct WithReport;

impl<T> Ending<T> for WithReport {
    type Output = (T, Report);
    type Fallback = T;

    fn end(self, result: Result<(T, Report), Error>) -> Result<(T, Report), Error> {
        result
    }
}

/// The call gives an [`Outcome`].
pub struct WithFallback<'a, F>(pub(super) Box<dyn FnOnce(&Error) -> F + Send + 'a>);

impl<T, F> Ending<T> for WithFallback<'_, F> {
    type Output = Outcome<T, F>;
    type Fallback = F;

    fn outcome(self, result: Result<(T, Report), Error>) -> Result<Outcome<T, F>, Error> {
        self.end(result)
    }

    fn end(self, result: Result<(T, Report), Error>) -> Result<Outcome<T, F>, Error> {
        match result {
            Ok((value, report)) => Ok(Outcome::Generated { value, report }),
            Err(cause) if cause.allows_fallback() => Ok(Outcome::Degraded { fallback: self.0(&cause), cause }),
            Err(error) => Err(error),
        }
    }
}
