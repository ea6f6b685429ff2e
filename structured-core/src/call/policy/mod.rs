//! What happens when: the call loop as a state machine with no I/O.
//!
//! It reads no clock and has no randomness of its own. Its driver passes the time in, and does the waiting.

mod attempt;
mod backoff;
mod recovery;
mod scope;
mod steps;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use tracing::Span;

use attempt::OpenAttempt;
pub(super) use attempt::{AttemptEnd, Received};
pub(super) use scope::Scope;
pub(super) use steps::LookUp;
use steps::Turn;

use super::model::Model;
use super::route::{Refusals, Route, ToolProgress};
use super::settings::{Settings, Step};
use super::{Throttle, trace, wording};
use crate::error::{Error, ErrorKind};
use crate::lowering::Compiled;
use crate::message::Message;
use crate::pipeline::{Lowered, Pipeline};
use crate::provider::{CallInput, Heartbeat, Profile, Replay, Request};
use crate::reader::{ReadOptions, ReplySource};
use crate::report::{Attempt, Report};
use crate::text::shorten;

pub(super) struct Policy<'a> {
    pub settings: Settings,
    pub scope: Scope,
    pub contract: Arc<Compiled>,
    /// The providers that are left, the current one last.
    providers: Vec<Model<'a>>,
    current: ProviderState,
    input: Arc<CallInput>,
    max_calls: usize,
    /// The time that the driver passed in last.
    now: Instant,
    /// For the jitter in waits.
    rng: Rng,
    pub report: Report,
    /// Why the latest attempt failed.
    failure: Option<Error>,
    open_attempt: Option<OpenAttempt>,
    /// How many times a model has called tools.
    steps: u32,
    look_ups: Vec<LookUp>,
}

/// What the call has tried with its current provider.
#[derive(Default)]
struct ProviderState {
    route: Option<Route>,
    refusals: Refusals,
    repair: Option<Repair>,
    /// The limit on a reply, once a truncation has raised it.
    raised_limit: Option<u32>,
    attempts: u32,
    /// Transport failures in a row.
    retries: u32,
    /// When it last met a rate limit, in a batch.
    limited: Option<Instant>,
    /// The step whose tools are running.
    open_step: Option<Turn>,
    /// The first of two phases is over.
    is_done_looking_up: bool,
}

struct Repair {
    output: String,
    turn: Turn,
    feedback: String,
    /// The feedback describes the contract, since a server may have dropped the schema.
    has_contract: bool,
    /// The issues, in case the repair is turned down.
    cause: Error,
}

impl<'a> Policy<'a> {
    pub fn new(
        contract: Arc<Compiled>,
        mut providers: Vec<Model<'a>>,
        settings: Settings,
        scope: Scope,
        rng: Rng,
    ) -> Self {
        providers.reverse();
        Self {
            report: Report::new(&contract.schema),
            input: Arc::new(settings.input(&contract.schema)),
            max_calls: settings.call_ceiling(providers.len()),
            settings,
            contract,
            providers,
            current: ProviderState::default(),
            now: scope.started,
            scope,
            rng,
            failure: None,
            open_attempt: None,
            steps: 0,
            look_ups: Vec::new(),
        }
    }

    /// How long the rest of the batch holds the next attempt back, if it does.
    pub fn take_turn(&self, now: Instant) -> Option<Duration> {
        self.throttle().and_then(|(throttle, profile)| throttle.take_turn(profile, now))
    }

    fn throttle(&self) -> Option<(&Throttle, &Profile)> {
        Some((self.settings.throttle.as_ref()?, self.providers.last()?.profile()))
    }

    /// Starts an attempt: whom to ask, what to send, and how to read the reply.
    pub fn begin_attempt(&mut self, early_abort: bool, now: Instant) -> Result<(Model<'a>, Request, Pipeline), Error> {
        self.now = now;
        self.check_ceilings()?;
        let provider = self.route()?;
        let Some(route) = &self.current.route else { return Err(no_provider()) };
        let mut request = Request::new(route.messages.clone(), route.format.clone());
        request.input = Some(Arc::clone(&self.input));
        request.max_output_tokens = self.current.raised_limit.or(self.settings.max_output_tokens);
        request.temperature = self.settings.temperature;
        request.logprobs = self.settings.needs_logprobs();
        request.nearest_answers = route.nearest_answers.clone();
        request.tools = route.tools.iter().map(|(tool, _)| tool.clone()).collect();
        request.steps = route.steps.clone();
        if self.providers.len() > 1 {
            request.heartbeat = Heartbeat::monitored(now);
        }
        if let Some(Repair { output, turn, feedback, .. }) = &self.current.repair {
            let history = request.messages.len();
            request.replay = turn.native.clone().map(|turn| Replay { history, turn, feedback: feedback.clone() });
            request.messages.extend((!output.is_empty()).then(|| Message::assistant(output)));
            request.messages.push(Message::user(feedback));
        }

        let mut attempt = Attempt::new(provider.profile(), route.format.mode, route.reason.clone());
        if let Some(Step::Part(span)) = self.settings.step {
            attempt.part = Some(span);
        }
        let span = trace::attempt(&self.scope.span, &attempt, self.report.attempts.len() + 1, &request, &self.settings);
        let results = request.steps.iter().flat_map(|step| &step.calls).map(|(_, result)| &result.content);
        let prompt_bytes =
            request.messages.iter().map(|message| &message.content).chain(results).map(String::len).sum();
        self.open_attempt = Some(OpenAttempt { attempt, started: self.now, prompt_bytes, span });
        Ok((provider, request, self.pipeline(early_abort).ok_or_else(no_provider)?))
    }

    /// A pipeline for the attempt that is under way.
    pub fn pipeline(&self, early_abort: bool) -> Option<Pipeline> {
        Some(self.pipeline_for(&self.current.route.as_ref()?.lowered, early_abort))
    }

    fn pipeline_for(&self, lowered: &Lowered, early_abort: bool) -> Pipeline {
        let mut pipeline = lowered.pipeline(ReadOptions { limits: self.settings.limits, is_reply: true, early_abort });
        pipeline.source = Some(ReplySource::Call(Arc::clone(&self.settings.messages)));
        pipeline
    }

    pub fn is_attempting(&self) -> bool {
        self.open_attempt.is_some()
    }

    pub fn attempt_span(&self) -> &Span {
        self.open_attempt.as_ref().map_or(&self.scope.span, |open| &open.span)
    }

    /// The first provider left that can carry the contract.
    fn route(&mut self) -> Result<Model<'a>, Error> {
        loop {
            let provider = self.providers.last().ok_or_else(no_provider)?;
            if self.current.route.is_some() {
                return Ok(provider.clone());
            }
            match self.best_route(provider.profile()) {
                Ok(route) => self.current.route = Some(route),
                Err(error) if error.kind() == ErrorKind::Contract && self.providers.len() > 1 => {
                    self.providers.pop();
                    self.current = ProviderState::default();
                }
                Err(error) if error.kind() == ErrorKind::Contract => return Err(self.failure.take().unwrap_or(error)),
                Err(error) => return Err(error),
            }
        }
    }

    fn best_route(&self, profile: &Profile) -> Result<Route, Error> {
        let progress = ToolProgress { look_ups: &self.look_ups, is_done: self.current.is_done_looking_up };
        Route::new(&self.contract, profile, &self.settings, &self.current.refusals, progress)
    }

    fn check_ceilings(&mut self) -> Result<(), Error> {
        let Settings { max_total_tokens, timeout, .. } = self.settings;
        let max_calls = self.max_calls;
        if self.report.attempts.len() >= max_calls {
            return Err(self.supersede(ErrorKind::Budget, format!("the ceiling of {max_calls} calls was reached")));
        }
        if self.elapsed() >= timeout {
            return Err(self.timed_out());
        }
        if let Some(max) = max_total_tokens.filter(|max| self.scope.tokens() >= *max) {
            return Err(self.supersede(ErrorKind::Budget, format!("the ceiling of {max} tokens was reached")));
        }
        Ok(())
    }

    fn elapsed(&self) -> Duration {
        self.now - self.scope.started
    }

    fn timed_out(&mut self) -> Error {
        self.supersede(ErrorKind::Timeout, format!("the deadline of {:?} passed", self.settings.timeout))
    }

    /// An error of `kind` that keeps the latest failure as its cause.
    fn supersede(&mut self, kind: ErrorKind, message: String) -> Error {
        match self.failure.take() {
            Some(failure) => failure.superseded_by(kind, message),
            None => Error::new(kind, message),
        }
    }

    /// Ends the attempt. Gives the wait before the next one, or the error that ends the call.
    pub fn end_attempt(&mut self, end: AttemptEnd, mut received: Received, now: Instant) -> Result<Duration, Error> {
        self.now = now;
        let turn = Turn { native: received.turn.take(), calls: received.tool_calls.clone() };
        let output = if matches!(end, AttemptEnd::Invalid(_)) {
            shorten(received.raw.trim(), wording::MAX_RESENT_CHARS).into()
        } else {
            String::new()
        };
        let sent = self.open_attempt.as_ref().map(|open| open.started);
        self.record(&end, received);
        if !matches!(end, AttemptEnd::Failed(_)) {
            self.current.retries = 0;
        }
        if sent.is_some()
            && !matches!(end, AttemptEnd::Failed(_) | AttemptEnd::TimedOut)
            && let Some((throttle, profile)) = self.throttle()
        {
            throttle.replied(profile, now);
        }
        let wait = match end {
            AttemptEnd::Accepted => return Ok(Duration::ZERO),
            AttemptEnd::Denied(defects) => {
                return Err(Error::new(ErrorKind::Denied, "authorization was denied").with_defects(defects));
            }
            AttemptEnd::CheckFailed { error, .. } => return Err(error),
            AttemptEnd::Refused => return Err(Error::new(ErrorKind::Refused, "the model refused to answer")),
            AttemptEnd::TimedOut => return Err(self.timed_out()),
            AttemptEnd::Truncated => self.after_truncation()?,
            // No model was asked about a value that was joined from parts, so none can repair it.
            AttemptEnd::Invalid(defects) if sent.is_none() => return Err(Error::invalid(defects)),
            AttemptEnd::Uncertain(defects) => self.next_provider(
                Error::new(ErrorKind::Uncertain, "the model was not sure enough").with_defects(defects),
            )?,
            AttemptEnd::Invalid(defects) => self.after_issues(defects, output, turn)?,
            AttemptEnd::ToolStep(defects) => self.after_step(turn, defects)?,
            AttemptEnd::Failed(error) => self.after_fault(error, sent.unwrap_or(self.scope.started))?,
        };
        self.check_ceilings().map(|()| wait)
    }

    fn next_provider(&mut self, error: Error) -> Result<Duration, Error> {
        if self.providers.len() <= 1 {
            return Err(error);
        }
        self.providers.pop();
        self.current = ProviderState::default();
        self.failure = Some(error);
        Ok(Duration::ZERO)
    }

    fn record(&mut self, end: &AttemptEnd, mut received: Received) {
        match end {
            AttemptEnd::Accepted | AttemptEnd::Uncertain(_) => {
                self.report.fields = std::mem::take(&mut received.fields);
                self.report.candidate = received.candidate.take();
            }
            // The earlier attempts are about the same data, so they may not be seen either.
            _ if end.hides_text() => self.report.erase_text(),
            _ => {}
        }
        let Some(open) = self.open_attempt.take() else { return };
        let (attempt, tokens) = open.close(end, received, self.now, &self.settings);
        self.scope.spend(tokens);
        self.report.attempts.push(attempt);
    }

    /// Puts the report on the call's result.
    pub fn finish<T>(&mut self, result: Result<T, Error>) -> Result<(T, Report), Error> {
        let report = std::mem::take(&mut self.report);
        if self.settings.step.is_none() {
            trace::end_call(&self.scope.span, &report, result.as_ref().err());
        }
        match result {
            Ok(value) => Ok((value, report)),
            Err(error) => Err(error.with_report(report)),
        }
    }
}

fn no_provider() -> Error {
    Error::new(ErrorKind::Configuration, "the list of providers is empty")
}
