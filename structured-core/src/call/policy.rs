//! What happens when: the call loop as a state machine with no I/O.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tracing::Span;

use super::route::{Refusals, Route};
use super::settings::Settings;
use super::{Throttle, trace, wording};
use crate::error::{Error, ErrorKind};
use crate::issue::Defect;
use crate::lowering::Compiled;
use crate::message::Message;
use crate::path::Path;
use crate::pipeline::Pipeline;
use crate::provider::{
    CallInput, Fault, Heartbeat, Metadata, Profile, Provider, ProviderError, Replay, Request, Usage,
};
use crate::reader::{ReadOptions, ReplySource};
use crate::report::{Attempt, AttemptOutcome, Report};
use crate::text::shorten;

/// The longest wait between two requests. A provider that asks for more counts as down.
const MAX_WAIT: Duration = Duration::from_secs(120);
/// For the token ceiling, where a provider has not said. Low, so that the guess errs towards stopping.
const BYTES_PER_TOKEN: usize = 3;

/// How an attempt ended.
pub(super) enum AttemptEnd {
    Accepted,
    Invalid(Vec<Defect>),
    Denied(Vec<Defect>),
    Refused,
    Truncated,
    Failed(ProviderError),
    TimedOut,
}

/// What an attempt brought in.
#[derive(Default)]
pub(super) struct Received {
    pub raw: String,
    pub turn: Option<Value>,
    pub usage: Option<Usage>,
    pub metadata: Metadata,
    pub extracted: bool,
    pub trimmed: Vec<Path>,
    pub aborted: bool,
}

pub(super) struct Policy<'a> {
    pub settings: Settings,
    pub span: Span,
    pub contract: Arc<Compiled>,
    /// The providers that are left, the current one last.
    providers: Vec<&'a dyn Provider>,
    provider_state: ProviderState,
    input: Arc<CallInput>,
    max_calls: usize,
    tokens: u64,
    started: Instant,
    report: Report,
    /// Why the latest attempt failed.
    failure: Option<Error>,
    under_way: Option<UnderWay>,
}

/// The call's dealings with its current provider.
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
}

struct Repair {
    output: String,
    turn: Option<Value>,
    feedback: String,
    /// The feedback describes the contract, since a server may have dropped the schema.
    has_contract: bool,
    /// The issues, in case the repair is turned down.
    cause: Error,
}

struct UnderWay {
    attempt: Attempt,
    started: Instant,
    prompt_bytes: usize,
    span: Span,
}

impl<'a> Policy<'a> {
    pub fn new(contract: Arc<Compiled>, mut providers: Vec<&'a dyn Provider>, settings: Settings) -> Self {
        providers.reverse();
        let report = Report::new(&contract.schema);
        Self {
            span: trace::call(&report, &settings),
            input: Arc::new(settings.input(&contract.schema)),
            max_calls: settings.call_ceiling(providers.len()),
            settings,
            contract,
            providers,
            provider_state: ProviderState::default(),
            tokens: 0,
            started: Instant::now(),
            report,
            failure: None,
            under_way: None,
        }
    }

    /// How long the rest of the batch holds the next attempt back, if it does.
    pub fn take_turn(&self) -> Option<Duration> {
        self.throttle().and_then(|(throttle, profile)| throttle.take_turn(profile))
    }

    fn throttle(&self) -> Option<(&Throttle, &Profile)> {
        Some((self.settings.throttle.as_ref()?, self.providers.last()?.profile()))
    }

    /// Starts an attempt: whom to ask, what to send, and how to read the reply.
    pub fn begin(&mut self, early_abort: bool) -> Result<(&'a dyn Provider, Request, Pipeline), Error> {
        self.check_ceilings()?;
        let provider = self.route()?;
        let Some(route) = &self.provider_state.route else { return Err(no_provider()) };
        let mut request = Request::new(route.messages.clone(), route.format.clone());
        request.input = Some(Arc::clone(&self.input));
        request.max_output_tokens = self.provider_state.raised_limit.or(self.settings.max_output_tokens);
        request.temperature = self.settings.temperature;
        if self.providers.len() > 1 {
            request.heartbeat = Heartbeat::monitored();
        }
        if let Some(Repair { output, turn, feedback, .. }) = &self.provider_state.repair {
            let history = request.messages.len();
            request.replay = turn.clone().map(|turn| Replay { history, turn, feedback: feedback.clone() });
            request.messages.extend((!output.is_empty()).then(|| Message::assistant(output)));
            request.messages.push(Message::user(feedback));
        }

        let attempt = Attempt::new(provider.profile(), route.format.mode, route.reason.clone());
        let span = trace::attempt(&self.span, &attempt, self.report.attempts.len() + 1, &request, &self.settings);
        let prompt_bytes = request.messages.iter().map(|message| message.content.len()).sum();
        self.under_way = Some(UnderWay { attempt, started: Instant::now(), prompt_bytes, span });
        Ok((provider, request, self.pipeline(early_abort).ok_or_else(no_provider)?))
    }

    /// A reading for the attempt that is under way.
    pub fn pipeline(&self, early_abort: bool) -> Option<Pipeline> {
        let options = ReadOptions { limits: self.settings.limits, is_reply: true, early_abort };
        let mut pipeline = self.provider_state.route.as_ref()?.lowered.pipeline(options);
        pipeline.source = Some(ReplySource::Call(Arc::clone(&self.settings.messages)));
        Some(pipeline)
    }

    pub fn attempt_span(&self) -> &Span {
        self.under_way.as_ref().map_or(&self.span, |under_way| &under_way.span)
    }

    /// The first provider left that can carry the contract.
    fn route(&mut self) -> Result<&'a dyn Provider, Error> {
        loop {
            let provider = *self.providers.last().ok_or_else(no_provider)?;
            if self.provider_state.route.is_some() {
                return Ok(provider);
            }
            match Route::new(&self.contract, provider.profile(), &self.settings, &self.provider_state.refusals) {
                Ok(route) => self.provider_state.route = Some(route),
                Err(error) if error.kind() == ErrorKind::Contract && self.providers.len() > 1 => {
                    self.providers.truncate(self.providers.len() - 1)
                }
                Err(error) if error.kind() == ErrorKind::Contract => return Err(self.failure.take().unwrap_or(error)),
                Err(error) => return Err(error),
            }
        }
    }

    fn check_ceilings(&mut self) -> Result<(), Error> {
        let Settings { max_total_tokens, timeout, .. } = self.settings;
        let max_calls = self.max_calls;
        match max_total_tokens {
            _ if self.report.attempts.len() >= max_calls => {
                Err(self.overtake(ErrorKind::Budget, format!("the ceiling of {max_calls} calls was reached")))
            }
            _ if self.started.elapsed() >= timeout => Err(self.timed_out()),
            Some(max) if self.tokens >= max => {
                Err(self.overtake(ErrorKind::Budget, format!("the ceiling of {max} tokens was reached")))
            }
            _ => Ok(()),
        }
    }

    fn timed_out(&mut self) -> Error {
        self.overtake(ErrorKind::Timeout, format!("the deadline of {:?} passed", self.settings.timeout))
    }

    fn overtake(&mut self, kind: ErrorKind, message: String) -> Error {
        match self.failure.take() {
            Some(failure) => failure.superseded_by(kind, message),
            None => Error::new(kind, message),
        }
    }

    /// Ends the attempt. Gives the wait before the next one, or the error that ends the call.
    pub fn settle(&mut self, end: AttemptEnd, mut received: Received) -> Result<Duration, Error> {
        let repair_turn = received.turn.take();
        let output = if matches!(end, AttemptEnd::Invalid(_)) {
            shorten(received.raw.trim(), wording::MAX_RESENT_CHARS).into()
        } else {
            String::new()
        };
        let sent = self.under_way.as_ref().map(|under_way| under_way.started);
        self.record(&end, received);
        if !matches!(end, AttemptEnd::Failed(_)) {
            self.provider_state.retries = 0;
        }
        if sent.is_some() && !matches!(end, AttemptEnd::Failed(_) | AttemptEnd::TimedOut) {
            if let Some((throttle, profile)) = self.throttle() {
                throttle.replied(profile);
            }
        }
        let wait = match end {
            AttemptEnd::Accepted => return Ok(Duration::ZERO),
            AttemptEnd::Denied(defects) => {
                return Err(Error::new(ErrorKind::Denied, "authorization was denied").with_defects(defects));
            }
            AttemptEnd::Refused => return Err(Error::new(ErrorKind::Refused, "the model refused to answer")),
            AttemptEnd::TimedOut => return Err(self.timed_out()),
            AttemptEnd::Truncated => self.after_truncation()?,
            AttemptEnd::Invalid(defects) => self.after_issues(defects, output, repair_turn)?,
            AttemptEnd::Failed(error) => self.after_fault(error, sent.unwrap_or(self.started))?,
        };
        self.check_ceilings().map(|()| wait)
    }

    fn after_truncation(&mut self) -> Result<Duration, Error> {
        let error =
            Error::new(ErrorKind::Truncated, "the reply was cut off at the token limit; raise `max_output_tokens`");
        let Some(larger) =
            self.settings.max_output_tokens_on_truncation.filter(|limit| u64::from(*limit) > self.limit_hit())
        else {
            return Err(error);
        };
        self.provider_state.raised_limit = Some(larger);
        self.failure = Some(error);
        Ok(Duration::ZERO)
    }

    /// The limit that the latest reply ran into. Where none was sent, the reply's length shows the provider's own.
    fn limit_hit(&self) -> u64 {
        if let Some(sent) = self.provider_state.raised_limit.or(self.settings.max_output_tokens) {
            return sent.into();
        }
        let default = self.providers.last().and_then(|provider| provider.profile().default_output_tokens);
        let written = self.report.attempts.last().map_or(0, |attempt| match attempt.usage.output_tokens {
            0 => (attempt.raw.len() / BYTES_PER_TOKEN) as u64,
            counted => counted,
        });
        written.max(default.unwrap_or(0).into())
    }

    fn after_issues(&mut self, defects: Vec<Defect>, output: String, turn: Option<Value>) -> Result<Duration, Error> {
        // Guessing until a rule passes is not truth.
        if !defects.iter().all(|defect| defect.repairable) {
            return Err(Error::invalid(defects));
        }
        self.provider_state.attempts += 1;
        let earlier = self.provider_state.repair.take();
        // A model that called the tool has seen its schema.
        let has_contract = earlier.as_ref().is_some_and(|repair| repair.has_contract)
            || (turn.is_none() && wording::ignores_contract(&defects));
        let unshown = self.provider_state.route.as_ref().filter(|route| has_contract && !route.has_contract);
        let feedback = wording::feedback(&defects, unshown.map(|route| route.lowered.prompt()));
        // Signed reasoning is tied to all the turns before it, and the earlier repair is not sent again.
        let turn = turn.filter(|_| earlier.is_none());
        let error = Error::invalid(defects);
        self.provider_state.repair = Some(Repair { output, turn, feedback, has_contract, cause: error.clone() });
        if self.provider_state.attempts >= self.settings.max_attempts {
            return self.move_on(error);
        }
        self.failure = Some(error);
        Ok(Duration::ZERO)
    }

    fn after_fault(&mut self, error: ProviderError, sent: Instant) -> Result<Duration, Error> {
        if matches!(error.fault, Fault::BadRequest | Fault::TooLong)
            && let Some(repair) = self.provider_state.repair.take()
        {
            // The first request was fine, so it is what the repair added. Servers word that in many ways.
            let message = format!("the repair was turned down: {}", error.message);
            return self.move_on(repair.cause.superseded_by(ErrorKind::TooLong, message));
        }
        if self
            .provider_state
            .route
            .as_ref()
            .is_some_and(|route| self.provider_state.refusals.add(&route.format, &error))
        {
            return self.step_down(error);
        }
        match error.fault {
            Fault::Credentials | Fault::BadRequest | Fault::Configuration => return Err(error.into()),
            Fault::OutOfCredit | Fault::BadResponse | Fault::TooLong => return self.move_on(error.into()),
            Fault::Timeout if self.providers.len() > 1 => return self.move_on(error.into()),
            Fault::Unavailable | Fault::RateLimited | Fault::Timeout => {}
        }
        let step = self.settings.backoff.saturating_mul(1 << self.provider_state.retries.min(5)).min(MAX_WAIT);
        let wait = match error.retry_after {
            // Never sooner than asked, and not all callers at the same moment.
            Some(asked) => asked.saturating_add(step.min(asked).mul_f64(fastrand::f64() / 4.0)),
            None => step.mul_f64(0.5 + fastrand::f64() / 2.0),
        };
        if error.fault == Fault::RateLimited && error.retry_after <= Some(MAX_WAIT) {
            self.share_limit(sent, wait);
        }
        let is_too_long =
            error.retry_after > Some(MAX_WAIT) || self.started.elapsed().saturating_add(wait) >= self.settings.timeout;
        if self.provider_state.retries >= self.settings.max_retries || is_too_long {
            return self.move_on(error.into());
        }
        self.provider_state.retries += 1;
        self.failure = Some(error.into());
        Ok(wait)
    }

    /// Takes the provider's next mode, or else the next provider.
    fn step_down(&mut self, refusal: ProviderError) -> Result<Duration, Error> {
        let profile = self.providers.last().ok_or_else(no_provider)?.profile();
        let Ok(route) = Route::new(&self.contract, profile, &self.settings, &self.provider_state.refusals) else {
            return self.move_on(refusal.into());
        };
        self.provider_state.route = Some(route);
        self.provider_state.repair = None;
        self.failure = Some(refusal.into());
        Ok(Duration::ZERO)
    }

    /// Slows the whole batch down. While others get replies the provider is busy, not down, so retries start afresh.
    fn share_limit(&mut self, sent: Instant, pause: Duration) {
        let Some((throttle, profile)) = self.throttle() else { return };
        throttle.limited(profile, sent, pause);
        if self.provider_state.limited.is_some_and(|earlier| throttle.has_replied_since(profile, earlier)) {
            self.provider_state.retries = 0;
        }
        self.provider_state.limited = Some(Instant::now());
    }

    fn move_on(&mut self, error: Error) -> Result<Duration, Error> {
        if self.providers.len() <= 1 {
            return Err(error);
        }
        self.providers.pop();
        self.provider_state = ProviderState::default();
        self.failure = Some(error);
        Ok(Duration::ZERO)
    }

    fn record(&mut self, end: &AttemptEnd, received: Received) {
        let Some(UnderWay { mut attempt, started, prompt_bytes, span }) = self.under_way.take() else { return };
        let Received { raw, mut usage, metadata, extracted, trimmed, aborted, .. } = received;
        let issues = |defects: &[Defect]| defects.iter().map(|defect| defect.issue.clone()).collect();
        (attempt.outcome, attempt.issues) = match end {
            AttemptEnd::Accepted => (AttemptOutcome::Accepted, Vec::new()),
            AttemptEnd::Invalid(defects) => (AttemptOutcome::Invalid, issues(defects)),
            AttemptEnd::Denied(defects) => (AttemptOutcome::Denied, issues(defects)),
            AttemptEnd::Refused => (AttemptOutcome::Refused, Vec::new()),
            AttemptEnd::Truncated => (AttemptOutcome::Truncated, Vec::new()),
            AttemptEnd::TimedOut => (AttemptOutcome::TimedOut, Vec::new()),
            AttemptEnd::Failed(error) => {
                attempt.error = Some(error.clone());
                usage = error.usage;
                (AttemptOutcome::Failed, Vec::new())
            }
        };
        let was_turned_away = attempt.error.is_some() && raw.is_empty();
        let estimate = if was_turned_away { 0 } else { (prompt_bytes + raw.len()).div_ceil(BYTES_PER_TOKEN) as u64 };
        self.tokens = self.tokens.saturating_add(usage.map_or(estimate, |usage| usage.total_tokens()));
        attempt.stage = attempt.issues.first().map(|issue| issue.stage);
        attempt.usage = usage.unwrap_or_default();
        attempt.usage_complete = usage.is_some();
        attempt.elapsed = started.elapsed();
        attempt.extracted = extracted;
        attempt.aborted = aborted;
        if attempt.outcome == AttemptOutcome::Denied {
            // The earlier attempts are about the same data, so they may not be seen either.
            for earlier in &mut self.report.attempts {
                (earlier.raw, earlier.issues) = Default::default();
                earlier.trimmed.clear();
                if let Some(error) = &mut earlier.error {
                    error.detail = None;
                }
            }
        } else {
            attempt.raw = raw;
            attempt.trimmed = trimmed;
        }
        trace::end_attempt(&span, &attempt, &metadata, &self.settings);
        self.report.attempts.push(attempt);
    }

    /// Puts the report on the call's result.
    pub fn finish<T>(&mut self, result: Result<T, Error>) -> Result<(T, Report), Error> {
        let report = std::mem::take(&mut self.report);
        trace::end_call(&self.span, &report, result.as_ref().err());
        match result {
            Ok(value) => Ok((value, report)),
            Err(error) => Err(error.with_report(report)),
        }
    }
}

fn no_provider() -> Error {
    Error::new(ErrorKind::Configuration, "the list of providers is empty")
}
