//! The JSON form of a call's result. The gateway sends it, and `run --json` prints it.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use structured_core::{Error, Outcome, Report};

use crate::json::Json;

/// What a call gives when it is made with `.fallback(fallback)`, where `fallback` is an `Option<Json>`.
/// One type then serves calls with and without a fallback.
pub type CallResult = Result<Outcome<Json, Option<Json>>, Error>;

/// How a call ended.
pub enum ResultBody {
    /// `{"data", "raw", "attempts", "degraded": false, "usage", "report"}`, and any `"fields"`.
    Generated { data: Json, report: Report },
    /// The same with `"degraded": true` and `"error"`. `raw` is the model's last text.
    Degraded { data: Json, error: Error },
    /// `{"error", "attempts", "usage", "report"}`, or only `{"error"}` if no model was asked.
    Failed(Error),
}

impl ResultBody {
    pub fn report(&self) -> &Report {
        match self {
            Self::Generated { report, .. } => report,
            Self::Degraded { error, .. } | Self::Failed(error) => error.report(),
        }
    }

    /// The answer, or the fallback that stands in for it.
    pub fn data(&self) -> Option<&Json> {
        match self {
            Self::Generated { data, .. } | Self::Degraded { data, .. } => Some(data),
            Self::Failed(_) => None,
        }
    }

    /// Why there is no answer.
    pub fn error(&self) -> Option<&Error> {
        match self {
            Self::Generated { .. } => None,
            Self::Degraded { error, .. } | Self::Failed(error) => Some(error),
        }
    }
}

impl From<CallResult> for ResultBody {
    fn from(result: CallResult) -> Self {
        match result {
            Ok(Outcome::Generated { value, report, .. }) => Self::Generated { data: value, report },
            Ok(Outcome::Degraded { fallback: Some(data), cause, .. }) => Self::Degraded { data, error: cause },
            Ok(Outcome::Degraded { fallback: None, cause: error, .. }) | Err(error) => Self::Failed(error),
        }
    }
}

impl From<Result<(Json, Report), Error>> for ResultBody {
    fn from(result: Result<(Json, Report), Error>) -> Self {
        result.map_or_else(Self::Failed, |(data, report)| Self::Generated { data, report })
    }
}

impl Serialize for ResultBody {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let report = self.report();
        let mut body = serializer.serialize_map(None)?;
        if let Some(data) = self.data() {
            body.serialize_entry("data", data)?;
            body.serialize_entry("raw", report.attempts().last().map_or("", |attempt| &attempt.raw))?;
            body.serialize_entry("degraded", &self.error().is_some())?;
        }
        if let Some(error) = self.error() {
            body.serialize_entry("error", error)?;
        } else if !report.fields().is_empty() {
            body.serialize_entry("fields", report.fields())?;
        }
        if self.data().is_some() || !report.attempts().is_empty() {
            body.serialize_entry("attempts", &report.attempts().len())?;
            body.serialize_entry("usage", &report.usage())?;
            body.serialize_entry("report", report)?;
        }
        body.end()
    }
}
