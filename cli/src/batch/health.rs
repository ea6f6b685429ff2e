//! Decides whether failures belong to single rows, or whether every row will fail and the run should stop.

use structured_core::Error;
use structured_core::provider::Fault;

use super::plan::EarlierFailure;
use super::record::is_unanswered;
use crate::exit::Exit;

/// After this many consecutive rows with no reply, the provider counts as down.
const OUTAGE_ROWS: u32 = 50;
/// After this many with a 403 or 404, and no reply at all, the key or the model is taken to be wrong.
const FORBIDDEN_ROWS: u32 = 8;

/// What a row's result says about the run.
#[derive(Clone, Copy, PartialEq)]
pub enum RowOutcome {
    Reply,
    Outage,
    /// The request was refused, perhaps for what is in this row.
    Refusal,
    /// A 403 or 404. A proxy sends these for single rows, and a provider for a wrong key or model.
    Forbidden,
    /// A mistake in the set-up, which would fail every row.
    Mistake,
}

impl RowOutcome {
    pub fn of(error: Option<&Error>, earlier: Option<&EarlierFailure>) -> Self {
        let Some(error) = error else { return Self::Reply };
        let cause = error.provider_error();
        if Exit::from(error) == Exit::Mistake {
            if !matches!(cause.and_then(|cause| cause.status), Some(403 | 404)) {
                return Self::Mistake;
            }
            // If an earlier run stored the same error for this row, the row is the cause.
            let is_repeated = earlier.is_some_and(|earlier| earlier.has_same_error(error));
            return if is_repeated { Self::Refusal } else { Self::Forbidden };
        }
        if !is_unanswered(error) {
            return Self::Reply;
        }
        let is_rejected = cause.is_some_and(|cause| matches!(cause.fault, Fault::BadRequest | Fault::TooLong));
        if is_rejected { Self::Refusal } else { Self::Outage }
    }
}

#[derive(Default)]
pub struct Health {
    pub has_replied: bool,
    /// The rows since the latest reply whose failure suggests that every row will fail.
    consecutive_failures: u32,
    forbidden: u32,
    is_refused: bool,
    has_mistake: bool,
}

impl Health {
    pub fn record(&mut self, outcome: RowOutcome, earlier: Option<&EarlierFailure>, was_skipped: bool) {
        // A row that also got no reply in an earlier run may be the cause itself. It is not counted, or it would stop
        // every run before the remaining rows.
        let is_new_failure = earlier.map_or(!was_skipped, |earlier| !earlier.retry);
        match outcome {
            RowOutcome::Reply => *self = Self { has_replied: true, has_mistake: self.has_mistake, ..Self::default() },
            RowOutcome::Outage => self.consecutive_failures += u32::from(is_new_failure),
            RowOutcome::Refusal => self.consecutive_failures += u32::from(is_new_failure && !self.has_replied),
            RowOutcome::Forbidden => self.forbidden += u32::from(!was_skipped),
            RowOutcome::Mistake => self.has_mistake = true,
        }
        self.is_refused |= is_new_failure && matches!(outcome, RowOutcome::Refusal | RowOutcome::Forbidden);
    }

    /// Whether to send one row at a time. Refusals arrive faster than replies, so they prove nothing until the rows in
    /// flight have ended.
    pub fn needs_probing(&self) -> bool {
        self.is_refused && (!self.has_replied || self.forbidden >= FORBIDDEN_ROWS)
    }

    /// Whether no further row should be sent. `is_idle` says that none is in flight.
    pub fn should_stop(&self, is_idle: bool) -> bool {
        let is_forbidden = self.forbidden >= if self.has_replied { OUTAGE_ROWS } else { FORBIDDEN_ROWS };
        self.has_mistake
            || ((is_forbidden || self.consecutive_failures >= OUTAGE_ROWS) && (is_idle || !self.needs_probing()))
    }
}
