//! The totals of a batch.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use crate::call::Ending;
use crate::error::{Error, ErrorKind};
use crate::provider::Usage;
use crate::report::{AttemptOutcome, Report};

/// A recursive contract has no end of paths, and a batch must not grow with its length.
const MAX_PATHS: usize = 1000;
const PATHS_SHOWN: usize = 5;

/// How the calls of a [`Batch`](crate::Batch) ended. It prints as a short table, and holds no model text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Calls whose first reply was accepted.
    pub valid: u64,
    /// Calls with a later reply accepted.
    pub repaired: u64,
    /// Calls whose fallback stood in.
    pub degraded: u64,
    /// Calls that failed: by [`Stage`](crate::Stage) if the reply was invalid, else by [`ErrorKind`].
    pub failed: BTreeMap<String, u64>,
    /// How many calls had an issue at each path in any attempt, such as `items[*].quantity`.
    pub paths: BTreeMap<String, u64>,
    /// The requests that were sent.
    pub requests: u64,
    /// Their tokens, as far as the providers reported them.
    pub usage: Usage,
}

impl Summary {
    /// Ends a call, and counts it.
    pub(super) fn count<T, E: Ending<T>>(
        &mut self,
        result: Result<(T, Report), Error>,
        ending: E,
    ) -> Result<E::Output, Error> {
        let report = result.as_ref().map_or_else(Error::report, |(_, report)| report);
        self.count_attempts(report);
        let was_repaired = report.failures().any(|attempt| attempt.outcome != AttemptOutcome::Failed);
        let has_value = result.is_ok();
        let output = ending.end(result);
        let count = match &output {
            Ok(_) if !has_value => &mut self.degraded,
            Ok(_) if was_repaired => &mut self.repaired,
            Ok(_) => &mut self.valid,
            Err(error) => self.failed.entry(cause(error)).or_default(),
        };
        *count += 1;
        output
    }

    fn count_attempts(&mut self, report: &Report) {
        self.requests += report.attempts().len() as u64;
        self.usage = self.usage + report.usage();
        let issues = report.attempts().iter().flat_map(|attempt| &attempt.issues);
        for path in issues.map(|issue| issue.path.general().to_string()).collect::<BTreeSet<_>>() {
            if self.paths.len() < MAX_PATHS || self.paths.contains_key(&path) {
                *self.paths.entry(path).or_default() += 1;
            }
        }
    }
}

fn cause(error: &Error) -> String {
    match (error.kind(), error.issues()) {
        (ErrorKind::Invalid, [issue, ..]) => issue.stage.to_string(),
        (kind, _) => kind.to_string(),
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "valid at first attempt  {}", self.valid)?;
        writeln!(f, "repaired                {}", self.repaired)?;
        writeln!(f, "degraded                {}", self.degraded)?;
        write!(f, "failed                  {}", self.failed.values().sum::<u64>())?;
        if !self.failed.is_empty() {
            write!(f, ": {}", commonest(&self.failed, usize::MAX))?;
        }
        if !self.paths.is_empty() {
            write!(f, "\ncommonest issues at     {}", commonest(&self.paths, PATHS_SHOWN))?;
        }
        let Usage { input_tokens, output_tokens, .. } = self.usage;
        write!(f, "\nrequests                {}", self.requests)?;
        write!(f, "\ntokens                  {input_tokens} in, {output_tokens} out")
    }
}

fn commonest(counts: &BTreeMap<String, u64>, most: usize) -> String {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(**count));
    Vec::from_iter(counts.iter().take(most).map(|(name, count)| format!("{name} ({count})"))).join(", ")
}
