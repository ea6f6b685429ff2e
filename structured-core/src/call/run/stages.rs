//! Takes a whole reply through the stages, or its calls through their checks.

use std::sync::Arc;

use super::{Phase, Run, Signal};
use crate::call::checks::ValueCheck;
use crate::call::policy::AttemptEnd;
use crate::call::{fields, tools};
use crate::error::Error;
use crate::issue::{Defect, Stage};
use crate::pipeline::Pipeline;
use crate::provider::Stop;
use crate::reader::ReadOptions;
use crate::report::Report;

impl<T> Run<'_, T> {
    /// Checks the reply's calls of tools. The policy then says whether they run.
    pub(super) fn take_step(&mut self, text: String) -> Option<Signal<T>> {
        let was_shown = self.pipeline.as_ref().is_some_and(|pipeline| pipeline.value().is_visible());
        self.pipeline = None;
        self.received.raw = text;
        let (defects, results) = tools::prepare(&self.received.tool_calls, &self.checks.tools, &self.policy);
        let signal = self.end_attempt(AttemptEnd::ToolStep(defects));
        if self.policy.awaits_results() && !matches!(self.phase, Phase::Over) {
            self.phase = Phase::CallingTools(results);
        }
        signal.filter(|signal| was_shown || !matches!(signal, Signal::Restart))
    }

    /// What the parts found goes through the same stages as a reply.
    pub(super) fn take_joined(&mut self, mut report: Report, result: Result<(), Error>) -> Option<Signal<T>> {
        let own = &mut self.policy.report;
        own.attempts.append(&mut report.attempts);
        own.fields = report.fields;
        own.candidate = report.candidate;
        if let Err(error) = result {
            return self.end(Err(error));
        }
        let options = ReadOptions { limits: self.policy.settings.limits, ..ReadOptions::default() };
        let mut pipeline = Pipeline::new(Arc::clone(&self.policy.contract.schema), None, options);
        pipeline.append(self.policy.report.candidate().unwrap_or("null"));
        self.pipeline = Some(pipeline);
        self.discarded = 0;
        self.received.fields = self.policy.report.fields.clone();
        self.enter(Phase::Reading(Stop::Complete))
    }

    /// The syntax and schema stages.
    pub(super) fn read(&mut self, stop: Stop) -> Option<Signal<T>> {
        let value = match (stop, &mut self.pipeline) {
            (Stop::Refused, _) => return self.end_attempt(AttemptEnd::Refused),
            (Stop::Truncated, _) | (_, None) => return self.end_attempt(AttemptEnd::Truncated),
            (Stop::Malformed, Some(pipeline)) if !pipeline.text().contains(['{', '[']) => {
                return self.end_attempt(malformed());
            }
            (_, Some(pipeline)) => {
                pipeline.interrupt.deadline = Some(self.ends_at);
                let value = (self.checks.read)(pipeline);
                if value.is_err() && pipeline.interrupt.is_triggered() {
                    return self.end_attempt(AttemptEnd::TimedOut);
                }
                self.received.extracted = pipeline.was_extracted();
                self.received.trimmed = pipeline.trimmed();
                value
            }
        };
        match value {
            Ok(value) if stop == Stop::Complete => {
                self.enter(Phase::Checking { value, remaining: 0..self.checks.on_value.len(), pending: None })
            }
            Ok(_) => self.end_attempt(malformed()),
            Err(defects) => self.end_attempt(AttemptEnd::Invalid(defects)),
        }
    }

    /// Starts the next check on the value, or accepts the value after the last.
    pub(super) fn next_check(&mut self) -> Option<Signal<T>> {
        let Phase::Checking { value, remaining, pending } = &mut self.phase else { return None };
        match remaining.next().and_then(|index| self.checks.on_value.get(index)) {
            Some(ValueCheck::Authorization(check)) => *pending = Some((Stage::Authorization, check(value))),
            Some(ValueCheck::Grounding) => {
                let defects = fields::ground(self.pipeline.as_ref()?, &self.policy.settings, &mut self.received.fields);
                return self.reject_if_any(defects);
            }
            Some(ValueCheck::Rules(check)) => {
                let defects = check(value);
                return self.reject_if_any(defects);
            }
            Some(ValueCheck::Business(check)) => *pending = Some((Stage::Business, check(value))),
            // A value that was joined from parts has been weighed part by part.
            None if self.policy.settings.needs_logprobs() && self.policy.is_attempting() => {
                let end = fields::weigh(self.pipeline.as_ref()?, &self.policy.settings, &mut self.received);
                return self.end_attempt(end);
            }
            None => return self.end_attempt(AttemptEnd::Accepted),
        }
        None
    }

    pub(super) fn reject_if_any(&mut self, mut defects: Vec<Defect>) -> Option<Signal<T>> {
        if defects.first()?.issue.stage == Stage::Authorization {
            return self.end_attempt(AttemptEnd::Denied(defects));
        }
        if let Some(pipeline) = &self.pipeline {
            pipeline.locate(&mut defects);
        }
        self.end_attempt(AttemptEnd::Invalid(defects))
    }
}

fn malformed() -> AttemptEnd {
    let message = "this output was malformed, or called a tool that was not offered";
    AttemptEnd::Invalid(vec![Defect::syntax("malformed_output", message, None)])
}
