//! Drives the policy: does the waiting, and hands each reply to the `stages`.
//!
//! Whatever is awaited lives in the run, so a stream loses nothing when its `next` is cancelled.

mod stages;

use std::ops::Range;
use std::pin::Pin;
use std::time::{Duration, Instant};

use futures_lite::{StreamExt, future};
use futures_timer::Delay;
use tracing::Instrument;

use super::checks::Checks;
use super::decision::PendingViolations;
use super::policy::{AttemptEnd, Policy, Received};
use super::silence::Silence;
use super::tools::PendingResults;
use crate::error::{Error, ErrorKind, Source};
use crate::issue::Stage;
use crate::pipeline::Pipeline;
use crate::provider::{Chunk, ChunkStream, Fault, ProviderError, Reply, Stop};
use crate::reader::Checkpoint;
use crate::report::Report;
use crate::rules::{self, Violation};
use crate::schema::Graph;

/// Further off than any call lasts. A timer cannot be set for `Duration::MAX`.
const NEVER: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

pub(crate) enum Signal<T> {
    /// More of the reply has been read.
    Progress,
    /// What has been read so far no longer counts.
    Restart,
    End(Result<(T, Report), Error>),
}

/// A long text that is being read in parts. It starts when it is first awaited.
#[cfg_attr(not(feature = "parts"), allow(dead_code))]
pub(super) struct PartsReading<'a> {
    /// The text fits one part, so it is split only if that turns out to be too much for the model.
    pub is_last_resort: bool,
    /// Gives a report whose candidate is what the parts found, and whether that is all of them.
    pub result: PendingParts<'a>,
}

type PendingParts<'a> = Pin<Box<dyn Future<Output = (Report, Result<(), Error>)> + Send + 'a>>;

pub(crate) struct Run<'a, T> {
    policy: Policy<'a>,
    checks: Checks<'a, T>,
    parts: Option<PartsReading<'a>>,
    is_streaming: bool,
    deadline: Delay,
    ends_at: Instant,
    phase: Phase<'a, T>,
    /// The reply of the current attempt, or of the accepted one.
    pub pipeline: Option<Pipeline>,
    /// How much of it there was before the latest progress.
    pub checkpoint: Checkpoint,
    /// How many values that turned out to be reasoning the caller has been told to discard.
    discarded: usize,
    /// More has arrived than the caller has been shown.
    has_new_progress: bool,
    received: Received,
}

enum Phase<'a, T> {
    /// Authorizing the call itself.
    Authorizing,
    Waiting(Delay),
    Asking,
    Receiving(ChunkStream<'a>, Silence),
    InParts(PartsReading<'a>),
    CallingTools(PendingResults<'a>),
    /// The reply is whole.
    Reading(Stop),
    /// The value has passed the schema stage, and is going through the later checks.
    Checking {
        value: T,
        /// The checks that have not started.
        remaining: Range<usize>,
        pending: Option<(Stage, PendingViolations<'a>)>,
    },
    Over,
}

impl<'a, T> Run<'a, T> {
    pub(super) fn new(
        policy: Policy<'a>,
        checks: Checks<'a, T>,
        parts: Option<PartsReading<'a>>,
        is_streaming: bool,
    ) -> Self {
        let ends_at = policy.scope.started + policy.settings.timeout.min(NEVER);
        Self {
            policy,
            checks,
            parts,
            is_streaming,
            deadline: Delay::new(ends_at.saturating_duration_since(Instant::now())),
            ends_at,
            phase: Phase::Authorizing,
            pipeline: None,
            checkpoint: Checkpoint::default(),
            discarded: 0,
            has_new_progress: false,
            received: Received::default(),
        }
    }

    pub fn graph(&self) -> &Graph {
        &self.policy.contract.schema.graph
    }

    /// Whether an unchecked value may be shown. One that still has to be authorized may not.
    pub fn may_show(&self) -> bool {
        self.checks.authorizations() == 0
    }

    /// Goes on until there is a signal. Not to be called after the end.
    pub async fn advance(&mut self) -> Signal<T> {
        loop {
            if let Some(signal) = self.pending_signal() {
                return signal;
            }
            let span = self.policy.attempt_span().clone();
            if let Some(signal) = self.step().instrument(span).await {
                return signal;
            }
        }
    }

    /// Goes on to the end.
    pub async fn finish(&mut self) -> Result<(T, Report), Error> {
        loop {
            if let Signal::End(result) = self.advance().await {
                return result;
            }
        }
    }

    /// A restart if the value so far turned out to be reasoning, and then the progress that has not been shown.
    fn pending_signal(&mut self) -> Option<Signal<T>> {
        let pipeline = self.pipeline.as_ref()?;
        if pipeline.discarded() != self.discarded {
            self.discarded = pipeline.discarded();
            self.has_new_progress = true;
            return self.restart();
        }
        (std::mem::take(&mut self.has_new_progress) && pipeline.value().is_visible()).then_some(Signal::Progress)
    }

    async fn step(&mut self) -> Option<Signal<T>> {
        let deadline = &mut self.deadline;
        match &mut self.phase {
            Phase::Authorizing => {
                let Some(decision) = self.checks.before_request.first_mut() else {
                    let parts = self.parts.take_if(|parts| !parts.is_last_resort);
                    return self.enter(parts.map_or(Phase::Asking, Phase::InParts));
                };
                match before(deadline, decision).await {
                    None => self.end_attempt(undecided()),
                    Some(Err(source)) => self.end_attempt(check_failed(Stage::Authorization, source)),
                    Some(Ok(violations)) if violations.is_empty() => {
                        drop(self.checks.before_request.remove(0));
                        None
                    }
                    Some(Ok(violations)) => {
                        self.end_attempt(AttemptEnd::Denied(rules::defects(violations, Stage::Authorization)))
                    }
                }
            }
            Phase::Waiting(delay) => match before(deadline, delay).await {
                Some(()) => self.enter(Phase::Asking),
                None => self.end_attempt(AttemptEnd::TimedOut),
            },
            Phase::Asking => match self.policy.take_turn(Instant::now()) {
                Some(wait) => self.enter(Phase::Waiting(Delay::new(wait))),
                None => self.ask(),
            },
            Phase::Receiving(chunks, silence) => match before(deadline, next_chunk(chunks, silence)).await {
                None => self.end_attempt(AttemptEnd::TimedOut),
                Some(Ok(Chunk::Text(text))) => self.take_text(&text),
                Some(Ok(Chunk::End(reply))) => self.take_reply(reply),
                Some(Err(error)) => self.end_attempt(AttemptEnd::Failed(error)),
            },
            // Each part keeps the deadline itself.
            Phase::InParts(parts) => {
                let (report, result) = (&mut parts.result).await;
                self.take_joined(report, result)
            }
            Phase::CallingTools(results) => match before(deadline, results).await {
                None => self.end_attempt(AttemptEnd::TimedOut),
                Some(Err(error)) => self.end_attempt(AttemptEnd::CheckFailed { error, is_authorization: false }),
                Some(Ok(results)) => {
                    self.policy.add_results(results);
                    self.enter(Phase::Asking)
                }
            },
            Phase::Reading(stop) => {
                let stop = *stop;
                self.read(stop)
            }
            Phase::Checking { pending: pending @ Some(_), .. } => {
                let (stage, future) = pending.as_mut()?;
                let stage = *stage;
                match before(deadline, future).await {
                    None if stage == Stage::Authorization => self.end_attempt(undecided()),
                    None => self.end_attempt(AttemptEnd::TimedOut),
                    Some(Err(source)) => self.end_attempt(check_failed(stage, source)),
                    Some(Ok(violations)) => {
                        *pending = None;
                        self.reject_if_any(rules::defects(violations, stage))
                    }
                }
            }
            Phase::Checking { .. } => self.next_check(),
            Phase::Over => future::pending().await,
        }
    }

    fn enter(&mut self, phase: Phase<'a, T>) -> Option<Signal<T>> {
        self.phase = phase;
        None
    }

    fn ask(&mut self) -> Option<Signal<T>> {
        let (provider, request, pipeline) =
            match self.policy.begin_attempt(self.is_streaming && self.policy.settings.early_abort, Instant::now()) {
                Ok(attempt) => attempt,
                Err(error) => return self.end(Err(error)),
            };
        self.pipeline = Some(pipeline);
        self.discarded = 0;
        let silence = Silence::new(request.heartbeat.clone(), self.ends_at);
        let is_streamed = self.is_streaming && !self.policy.is_looking_up();
        let chunks = self.policy.attempt_span().in_scope(|| provider.ask(request, is_streamed));
        self.enter(Phase::Receiving(chunks, silence))
    }

    fn take_text(&mut self, text: &str) -> Option<Signal<T>> {
        let pipeline = self.pipeline.as_mut()?;
        self.checkpoint = Checkpoint::of(pipeline.value(), self.checkpoint.generation);
        pipeline.push(text);
        // A reply past the size limit is dropped even with early abort off.
        // While tools are offered, any text may turn out to be a preamble to a call.
        let may_abort = (self.policy.settings.early_abort && !self.policy.offers_tools())
            || pipeline.failure().is_some_and(|defect| defect.issue.code == "too_large");
        if may_abort && let Some(defects) = pipeline.certain_failure() {
            self.received.aborted = true;
            return self.end_attempt(AttemptEnd::Invalid(defects));
        }
        self.has_new_progress = Checkpoint::of(pipeline.value(), self.checkpoint.generation) != self.checkpoint;
        None
    }

    fn take_reply(&mut self, reply: Reply) -> Option<Signal<T>> {
        let Reply { stop, text, usage, turn, metadata, tokens, tool_calls } = reply;
        self.received = Received { usage, turn, metadata, tokens, tool_calls, ..Received::default() };
        if stop == Stop::Complete && self.policy.is_step(&self.received.tool_calls) {
            return self.take_step(text);
        }
        self.phase = Phase::Reading(stop);
        let pipeline = self.pipeline.as_mut()?;
        let is_continued = text.starts_with(pipeline.text());
        let has_more = text.len() > pipeline.text().len();
        if !is_continued {
            self.pipeline = self.policy.pipeline(false);
            self.discarded = 0;
        }
        let pipeline = self.pipeline.as_mut()?;
        self.checkpoint = Checkpoint::of(pipeline.value(), self.checkpoint.generation);
        pipeline.complete(text);
        match stop {
            Stop::Complete if !is_continued => self.restart(),
            Stop::Complete if self.is_streaming && has_more => {
                pipeline.read_on();
                self.has_new_progress = true;
                None
            }
            _ => None,
        }
    }

    fn end_attempt(&mut self, end: AttemptEnd) -> Option<Signal<T>> {
        // Leaving the phase drops the provider's stream, and with it the connection.
        let phase = std::mem::replace(&mut self.phase, Phase::Over);
        let mut received = std::mem::take(&mut self.received);
        let is_accepted = matches!(end, AttemptEnd::Accepted);
        received.raw = match &self.pipeline {
            // A stream may still have items to deliver from it.
            Some(pipeline) if is_accepted && self.is_streaming => pipeline.text().into(),
            _ => self.pipeline.take().map_or(received.raw, Pipeline::into_text),
        };
        match (self.policy.end_attempt(end, received, Instant::now()), phase) {
            (Ok(_), Phase::Checking { value, .. }) if is_accepted => self.end(Ok(value)),
            (Err(error), _) => {
                let is_too_much = matches!(error.kind(), ErrorKind::Truncated | ErrorKind::TooLong);
                let Some(parts) = self.parts.take_if(|_| is_too_much) else { return self.end(Err(error)) };
                self.phase = Phase::InParts(parts);
                self.restart()
            }
            (Ok(wait), _) => {
                self.phase = if wait.is_zero() { Phase::Asking } else { Phase::Waiting(Delay::new(wait)) };
                self.restart()
            }
        }
    }

    fn restart(&mut self) -> Option<Signal<T>> {
        self.checkpoint = Checkpoint { generation: self.checkpoint.generation + 1, ..Checkpoint::default() };
        Some(Signal::Restart)
    }

    fn end(&mut self, result: Result<T, Error>) -> Option<Signal<T>> {
        self.phase = Phase::Over;
        Some(Signal::End(self.policy.finish(result)))
    }
}

/// The next chunk, or why there is none.
async fn next_chunk(chunks: &mut ChunkStream<'_>, silence: &mut Silence) -> Result<Chunk, ProviderError> {
    let unfinished = || Err(ProviderError::new(Fault::Unavailable, "the stream ended without a stop reason"));
    let silent = async {
        let length = silence.expired().await;
        Err(ProviderError::new(Fault::Timeout, format!("the provider sent nothing for {length:.1?}")))
    };
    let chunk = future::or(async { chunks.next().await.unwrap_or_else(unfinished) }, silent).await;
    silence.end();
    chunk
}

fn check_failed(stage: Stage, source: Source) -> AttemptEnd {
    let is_authorization = stage == Stage::Authorization;
    let error = Error::check(if is_authorization { "an authorization" } else { "a check" }, source);
    AttemptEnd::CheckFailed { error, is_authorization }
}

/// An authorization that has not said yes by the deadline is a no.
fn undecided() -> AttemptEnd {
    AttemptEnd::Denied(vec![
        Violation::new("undecided", "the deadline passed before this was authorized").into_defect(Stage::Authorization),
    ])
}

/// `None` if the deadline passes first. It is looked at first, so that work which is always ready cannot outrun it.
async fn before<T>(deadline: &mut Delay, work: impl Future<Output = T>) -> Option<T> {
    let expiry = async {
        deadline.await;
        None
    };
    future::or(expiry, async { Some(work.await) }).await
}
