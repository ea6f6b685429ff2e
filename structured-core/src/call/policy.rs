//! What happens when: the call loop as a state machine with no I/O.

use std::time::{Duration, Instant};

use serde_json::Value;
use tracing::Span;

use super::route::Route;
use super::settings::Settings;
use super::{Attempt, AttemptOutcome, Report, trace, wording};
use crate::batch::Throttle;
use crate::issue::{Defect, shorten};
use crate::provider::{Fault, Profile, ProviderError, Replay, Request};
use crate::reader::{Options, Reading};
use crate::{Contract, Error, ErrorKind, Message, Path, Provider, Usage};

/// The longest wait between two requests. A provider that asks for more counts as down.
const MAX_WAIT: Duration = Duration::from_secs(120);
/// For the token ceiling, where a provider has not said. Low, so that the guess errs towards stopping.
const BYTES_PER_TOKEN: usize = 3;

/// How an attempt ended.
pub(super) enum Verdict {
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
    pub extracted: bool,
    pub trimmed: Vec<Path>,
    pub aborted: bool,
}

pub(super) struct Policy<'a> {
    pub settings: Settings,
    pub span: Span,
    pub contract: Contract,
    /// The providers that are left, the current one last.
    providers: Vec<&'a dyn Provider>,
    stint: Stint,
    max_output_tokens: Option<u32>,
    tokens: u64,
    started: Instant,
    report: Report,
    /// Why the latest attempt failed.
    failure: Option<Error>,
    under_way: Option<UnderWay>,
}

/// The call's dealings with its current provider.
#[derive(Default)]
struct Stint {
    route: Option<Route>,
    repair: Option<Repair>,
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
}

struct UnderWay {
    attempt: Attempt,
    started: Instant,
    prompt_bytes: usize,
    span: Span,
}

impl<'a> Policy<'a> {
    pub fn new(contract: Contract, mut providers: Vec<&'a dyn Provider>, settings: Settings) -> Self {
        providers.reverse();
        let report = Report::new(&contract);
        let (span, max_output_tokens) = (trace::call(&report, &settings), settings.max_output_tokens);
        let (stint, failure, under_way) = Default::default();
        Self {
            settings,
            span,
            contract,
            providers,
            stint,
            max_output_tokens,
            tokens: 0,
            started: Instant::now(),
            report,
            failure,
            under_way,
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
    pub fn begin(&mut self, watch: bool) -> Result<(&'a dyn Provider, Request, Reading), Error> {
        self.check_ceilings()?;
        let provider = self.route()?;
        let Some(route) = &self.stint.route else { return Err(no_provider()) };
        let mut request = Request::new(route.messages.clone(), route.format.clone());
        request.original = Some(self.settings.messages.clone());
        (request.max_output_tokens, request.temperature) = (self.max_output_tokens, self.settings.temperature);
        if let Some(Repair { output, turn, feedback }) = &self.stint.repair {
            let history = request.messages.len();
            request.replay = turn.clone().map(|turn| Replay { history, turn, feedback: feedback.clone() });
            request.messages.extend((!output.is_empty()).then(|| Message::assistant(output)));
            request.messages.push(Message::user(feedback));
        }

        let attempt = Attempt::new(provider.profile(), route.format.mode, route.reason.clone());
        let span = trace::attempt(&self.span, &attempt, self.report.attempts.len() + 1, &request, &self.settings);
        let prompt_bytes = request.messages.iter().map(|message| message.content.len()).sum();
        self.under_way = Some(UnderWay { attempt, started: Instant::now(), prompt_bytes, span });
        Ok((provider, request, route.lowered.reading(self.options(watch))))
    }

    /// Another reading for the attempt that is under way.
    pub fn reading(&self) -> Option<Reading> {
        Some(self.stint.route.as_ref()?.lowered.reading(self.options(false)))
    }

    fn options(&self, watch: bool) -> Options {
        Options { limits: self.settings.limits, is_reply: true, watch }
    }

    pub fn attempt_span(&self) -> &Span {
        self.under_way.as_ref().map_or(&self.span, |under_way| &under_way.span)
    }

    /// The first provider left that can carry the contract.
    fn route(&mut self) -> Result<&'a dyn Provider, Error> {
        loop {
            let provider = *self.providers.last().ok_or_else(no_provider)?;
            if self.stint.route.is_some() {
                return Ok(provider);
            }
            match Route::new(&self.contract, provider.profile(), &self.settings, None) {
                Ok(route) => self.stint.route = Some(route),
                Err(error) if error.kind() == ErrorKind::Contract && self.providers.len() > 1 => {
                    self.providers.truncate(self.providers.len() - 1)
                }
                Err(error) if error.kind() == ErrorKind::Contract => return Err(self.failure.take().unwrap_or(error)),
                Err(error) => return Err(error),
            }
        }
    }

    fn check_ceilings(&mut self) -> Result<(), Error> {
        let Settings { max_calls, max_total_tokens, timeout, .. } = self.settings;
        match max_total_tokens {
            _ if self.report.attempts.len() >= max_calls as usize => {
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
            Some(failure) => failure.overtaken_by(kind, message),
            None => Error::new(kind, message),
        }
    }

    /// Ends the attempt. Gives the wait before the next one, or the error that ends the call.
    pub fn settle(&mut self, verdict: Verdict, mut received: Received) -> Result<Duration, Error> {
        let repair_turn = received.turn.take();
        let output = if matches!(verdict, Verdict::Invalid(_)) {
            shorten(received.raw.trim(), wording::MAX_RESENT_CHARS).into()
        } else {
            String::new()
        };
        let sent = self.under_way.as_ref().map(|under_way| under_way.started);
        self.record(&verdict, received);
        if !matches!(verdict, Verdict::Failed(_)) {
            self.stint.retries = 0;
        }
        if sent.is_some() && !matches!(verdict, Verdict::Failed(_) | Verdict::TimedOut) {
            self.throttle().into_iter().for_each(|(throttle, profile)| throttle.replied(profile));
        }
        let wait = match verdict {
            Verdict::Accepted => return Ok(Duration::ZERO),
            Verdict::Denied(defects) => {
                return Err(Error::new(ErrorKind::Denied, "authorization was denied").with_defects(defects));
            }
            Verdict::Refused => return Err(Error::new(ErrorKind::Refused, "the model refused to answer")),
            Verdict::TimedOut => return Err(self.timed_out()),
            Verdict::Truncated => self.after_truncation()?,
            Verdict::Invalid(defects) => self.after_issues(defects, output, repair_turn)?,
            Verdict::Failed(error) => self.after_fault(error, sent.unwrap_or(self.started))?,
        };
        self.check_ceilings().map(|()| wait)
    }

    fn after_truncation(&mut self) -> Result<Duration, Error> {
        let error =
            Error::new(ErrorKind::Truncated, "the reply was cut off at the token limit; raise `max_output_tokens`");
        let larger = self.settings.max_output_tokens_on_truncation;
        if larger.is_none() || larger <= self.max_output_tokens {
            return Err(error);
        }
        (self.max_output_tokens, self.failure) = (larger, Some(error));
        Ok(Duration::ZERO)
    }

    fn after_issues(&mut self, defects: Vec<Defect>, output: String, turn: Option<Value>) -> Result<Duration, Error> {
        // Guessing until a rule passes is not truth.
        if !defects.iter().all(|defect| defect.repairable) {
            return Err(Error::invalid(defects));
        }
        self.stint.attempts += 1;
        self.stint.repair = Some(Repair { output, turn, feedback: wording::feedback(&defects) });
        let error = Error::invalid(defects);
        if self.stint.attempts >= self.settings.max_attempts {
            return self.move_on(error);
        }
        self.failure = Some(error);
        Ok(Duration::ZERO)
    }

    fn after_fault(&mut self, error: ProviderError, sent: Instant) -> Result<Duration, Error> {
        if error.is_schema_too_complex
            && let Some(route) = self.unenforced_route(&error)
        {
            (self.stint.route, self.stint.repair, self.failure) = (Some(route), None, Some(error.into()));
            return Ok(Duration::ZERO);
        }
        match error.fault {
            Fault::Credentials | Fault::BadRequest | Fault::Configuration => return Err(error.into()),
            Fault::OutOfCredit | Fault::BadResponse => return self.move_on(error.into()),
            Fault::Unavailable | Fault::RateLimited | Fault::Timeout => {}
        }
        let step = self.settings.backoff.saturating_mul(1 << self.stint.retries.min(5)).min(MAX_WAIT);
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
        if self.stint.retries >= self.settings.max_retries || is_too_long {
            return self.move_on(error.into());
        }
        self.stint.retries += 1;
        self.failure = Some(error.into());
        Ok(wait)
    }

    /// Providers have limits on a strict schema that they do not publish.
    fn unenforced_route(&self, refusal: &ProviderError) -> Option<Route> {
        self.stint.route.as_ref().filter(|route| route.format.strict)?;
        Route::new(&self.contract, self.providers.last()?.profile(), &self.settings, Some(&refusal.clone().into())).ok()
    }

    /// Slows the whole batch down. While others get replies the provider is busy, not down, so retries start afresh.
    fn share_limit(&mut self, sent: Instant, pause: Duration) {
        let Some((throttle, profile)) = self.throttle() else { return };
        throttle.limited(profile, sent, pause);
        if self.stint.limited.is_some_and(|earlier| throttle.has_replied_since(profile, earlier)) {
            self.stint.retries = 0;
        }
        self.stint.limited = Some(Instant::now());
    }

    fn move_on(&mut self, error: Error) -> Result<Duration, Error> {
        if self.providers.len() <= 1 {
            return Err(error);
        }
        self.providers.pop();
        (self.stint, self.failure) = (Stint::default(), Some(error));
        Ok(Duration::ZERO)
    }

    fn record(&mut self, verdict: &Verdict, received: Received) {
        let Some(UnderWay { mut attempt, started, prompt_bytes, span }) = self.under_way.take() else { return };
        let Received { raw, mut usage, extracted, trimmed, aborted, .. } = received;
        let issues = |defects: &[Defect]| defects.iter().map(|defect| defect.issue.clone()).collect();
        (attempt.outcome, attempt.issues) = match verdict {
            Verdict::Accepted => (AttemptOutcome::Accepted, Vec::new()),
            Verdict::Invalid(defects) => (AttemptOutcome::Invalid, issues(defects)),
            Verdict::Denied(defects) => (AttemptOutcome::Denied, issues(defects)),
            Verdict::Refused => (AttemptOutcome::Refused, Vec::new()),
            Verdict::Truncated => (AttemptOutcome::Truncated, Vec::new()),
            Verdict::TimedOut => (AttemptOutcome::TimedOut, Vec::new()),
            Verdict::Failed(error) => {
                (attempt.error, usage) = (Some(error.clone()), error.usage);
                (AttemptOutcome::Failed, Vec::new())
            }
        };
        let was_turned_away = attempt.error.is_some() && raw.is_empty();
        let estimate = if was_turned_away { 0 } else { (prompt_bytes + raw.len()).div_ceil(BYTES_PER_TOKEN) as u64 };
        self.tokens = self.tokens.saturating_add(usage.map_or(estimate, |usage| usage.total_tokens()));
        attempt.stage = attempt.issues.first().map(|issue| issue.stage);
        (attempt.usage, attempt.usage_complete, attempt.elapsed) =
            (usage.unwrap_or_default(), usage.is_some(), started.elapsed());
        (attempt.extracted, attempt.aborted) = (extracted, aborted);
        if attempt.outcome == AttemptOutcome::Denied {
            // The earlier attempts are about the same data, so they may not be seen either.
            for earlier in &mut self.report.attempts {
                (earlier.raw, earlier.issues) = Default::default();
                earlier.trimmed.clear();
                earlier.error.iter_mut().for_each(|error| error.detail = None);
            }
        } else {
            (attempt.raw, attempt.trimmed) = (raw, trimmed);
        }
        trace::end_attempt(&span, &attempt, &self.settings);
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
