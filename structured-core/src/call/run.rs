//! Drives the policy: does the waiting, and takes a reply through the four stages.
//!
//! Whatever is awaited lives in the run, so a stream loses nothing when its `next` is cancelled.

use std::time::{Duration, Instant};

use futures_lite::{StreamExt, future, stream};
use futures_timer::Delay;
use tracing::Instrument;

use super::Judge;
use super::decision::PendingViolations;
use super::policy::{AttemptEnd, Policy, Received};
use super::silence::Silence;
use crate::error::Error;
use crate::issue::{Defect, Stage};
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

pub(crate) struct Run<'a, T> {
    policy: Policy<'a>,
    judge: Judge<'a, T>,
    is_streaming: bool,
    deadline: Delay,
    ends_at: Instant,
    phase: Phase<'a, T>,
    /// The reply of the current attempt, or of the accepted one.
    pub pipeline: Option<Pipeline>,
    /// How much of it there was before the latest progress.
    pub checkpoint: Checkpoint,
    /// How many drafts in the reading the caller has been told to discard.
    discarded: usize,
    /// The reading shows something that the caller has not been told of.
    owes_progress: bool,
    received: Received,
}

enum Phase<'a, T> {
    /// Authorizing the call itself.
    Admitting,
    Waiting(Delay),
    Asking,
    Receiving(ChunkStream<'a>, Silence),
    /// The reply is whole.
    Reading(Stop),
    /// The value is at this step of the checks that follow the schema stage.
    Judging {
        value: T,
        step: usize,
        pending: Option<(Stage, PendingViolations<'a>)>,
    },
    Over,
}

impl<'a, T> Run<'a, T> {
    pub(super) fn new(policy: Policy<'a>, judge: Judge<'a, T>, is_streaming: bool) -> Self {
        let timeout = policy.settings.timeout.min(NEVER);
        Self {
            policy,
            judge,
            is_streaming,
            deadline: Delay::new(timeout),
            ends_at: Instant::now() + timeout,
            phase: Phase::Admitting,
            pipeline: None,
            checkpoint: Checkpoint::default(),
            discarded: 0,
            owes_progress: false,
            received: Received::default(),
        }
    }

    pub fn graph(&self) -> &Graph {
        &self.policy.contract.schema.graph
    }

    /// Whether an unchecked value may be shown. One that still has to be authorized may not.
    pub fn may_show(&self) -> bool {
        self.judge.authorizers.is_empty()
    }

    /// Goes on until there is something to tell. Not to be called after the end.
    pub async fn advance(&mut self) -> Signal<T> {
        loop {
            if let Some(signal) = self.news() {
                return signal;
            }
            let span = self.policy.attempt_span().clone();
            if let Some(signal) = self.step().instrument(span).await {
                return signal;
            }
        }
    }

    /// Tells of a draft that the end of the reasoning has discarded, and then of what the reading shows now.
    fn news(&mut self) -> Option<Signal<T>> {
        let pipeline = self.pipeline.as_ref()?;
        if pipeline.discarded() != self.discarded {
            self.discarded = pipeline.discarded();
            self.owes_progress = true;
            return self.restart();
        }
        (std::mem::take(&mut self.owes_progress) && pipeline.value().is_visible()).then_some(Signal::Progress)
    }

    async fn step(&mut self) -> Option<Signal<T>> {
        let deadline = &mut self.deadline;
        match &mut self.phase {
            Phase::Admitting => {
                let Some(gate) = self.judge.gates.first_mut() else { return self.enter(Phase::Asking) };
                match before(deadline, gate).await {
                    None => self.settle(undecided()),
                    Some(violations) if violations.is_empty() => {
                        drop(self.judge.gates.remove(0));
                        None
                    }
                    Some(violations) => {
                        self.settle(AttemptEnd::Denied(rules::defects(violations, Stage::Authorization)))
                    }
                }
            }
            Phase::Waiting(delay) => match before(deadline, delay).await {
                Some(()) => self.enter(Phase::Asking),
                None => self.settle(AttemptEnd::TimedOut),
            },
            Phase::Asking => match self.policy.take_turn() {
                Some(wait) => self.enter(Phase::Waiting(Delay::new(wait))),
                None => self.ask(),
            },
            Phase::Receiving(chunks, silence) => match before(deadline, next_chunk(chunks, silence)).await {
                None => self.settle(AttemptEnd::TimedOut),
                Some(Ok(Chunk::Text(text))) => self.take_text(&text),
                Some(Ok(Chunk::End(reply))) => self.take_reply(reply),
                Some(Err(error)) => self.settle(AttemptEnd::Failed(error)),
            },
            Phase::Reading(stop) => {
                let stop = *stop;
                self.read(stop)
            }
            Phase::Judging { pending: pending @ Some(_), .. } => {
                let (stage, future) = pending.as_mut()?;
                let Some(violations) = before(deadline, future).await else {
                    let end = if *stage == Stage::Authorization { undecided() } else { AttemptEnd::TimedOut };
                    return self.settle(end);
                };
                let defects = rules::defects(violations, *stage);
                *pending = None;
                self.object(defects)
            }
            Phase::Judging { .. } => self.judge(),
            Phase::Over => future::pending().await,
        }
    }

    fn enter(&mut self, phase: Phase<'a, T>) -> Option<Signal<T>> {
        self.phase = phase;
        None
    }

    fn ask(&mut self) -> Option<Signal<T>> {
        let (provider, request, pipeline) =
            match self.policy.begin(self.is_streaming && self.policy.settings.early_abort) {
                Ok(attempt) => attempt,
                Err(error) => return self.end(Err(error)),
            };
        self.pipeline = Some(pipeline);
        self.discarded = 0;
        let silence = Silence::new(request.heartbeat.clone(), self.ends_at);
        let chunks = self.policy.attempt_span().in_scope(|| {
            if self.is_streaming {
                provider.stream(request)
            } else {
                Box::pin(stream::once_future(provider.send(request)).map(|reply| reply.map(Chunk::End)))
            }
        });
        self.enter(Phase::Receiving(chunks, silence))
    }

    fn take_text(&mut self, text: &str) -> Option<Signal<T>> {
        let pipeline = self.pipeline.as_mut()?;
        self.checkpoint = Checkpoint::of(pipeline.value(), self.checkpoint.generation);
        pipeline.push(text);
        // A reply past the size limit is dropped even with early abort off.
        let may_abort = self.policy.settings.early_abort
            || pipeline.failure().is_some_and(|defect| defect.issue.code == "too_large");
        if may_abort && let Some(defects) = pipeline.certain_failure() {
            self.received.aborted = true;
            return self.settle(AttemptEnd::Invalid(defects));
        }
        self.owes_progress = Checkpoint::of(pipeline.value(), self.checkpoint.generation) != self.checkpoint;
        None
    }

    fn take_reply(&mut self, Reply { stop, text, usage, turn, metadata }: Reply) -> Option<Signal<T>> {
        self.received = Received { usage, turn, metadata, ..Received::default() };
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
                self.owes_progress = true;
                None
            }
            _ => None,
        }
    }

    /// The syntax and schema stages.
    fn read(&mut self, stop: Stop) -> Option<Signal<T>> {
        let value = match (stop, &mut self.pipeline) {
            (Stop::Refused, _) => return self.settle(AttemptEnd::Refused),
            (Stop::Truncated, _) | (_, None) => return self.settle(AttemptEnd::Truncated),
            (Stop::Malformed, Some(pipeline)) if !pipeline.text().contains(['{', '[']) => {
                return self.settle(malformed());
            }
            (_, Some(pipeline)) => {
                pipeline.interrupt.deadline = Some(self.ends_at);
                let value = (self.judge.read)(pipeline);
                if value.is_err() && pipeline.interrupt.is_triggered() {
                    return self.settle(AttemptEnd::TimedOut);
                }
                self.received.extracted = pipeline.was_extracted();
                self.received.trimmed = pipeline.trimmed();
                value
            }
        };
        match value {
            Ok(value) if stop == Stop::Complete => self.enter(Phase::Judging { value, step: 0, pending: None }),
            Ok(_) => self.settle(malformed()),
            Err(defects) => self.settle(AttemptEnd::Invalid(defects)),
        }
    }

    /// Takes the value one step on: authorization first, so that no rule speaks about data that is not the caller's.
    fn judge(&mut self) -> Option<Signal<T>> {
        let Phase::Judging { value, step, pending } = &mut self.phase else { return None };
        let Judge { authorizers, rules, checks, .. } = &self.judge;
        *step += 1;
        if let Some(authorize) = authorizers.get(*step - 1) {
            *pending = Some((Stage::Authorization, authorize(value)));
        } else if *step == authorizers.len() + 1 {
            let defects = rules(value);
            return self.object(defects);
        } else if let Some(check) = checks.get(*step - authorizers.len() - 2) {
            *pending = Some((Stage::Business, check(value)));
        } else {
            return self.settle(AttemptEnd::Accepted);
        }
        None
    }

    /// Ends the attempt if there is anything against its value.
    fn object(&mut self, mut defects: Vec<Defect>) -> Option<Signal<T>> {
        if defects.first()?.issue.stage == Stage::Authorization {
            return self.settle(AttemptEnd::Denied(defects));
        }
        if let Some(pipeline) = &self.pipeline {
            pipeline.locate(&mut defects);
        }
        self.settle(AttemptEnd::Invalid(defects))
    }

    fn settle(&mut self, end: AttemptEnd) -> Option<Signal<T>> {
        // Leaving the phase drops the provider's stream, and with it the connection.
        let phase = std::mem::replace(&mut self.phase, Phase::Over);
        let mut received = std::mem::take(&mut self.received);
        let is_accepted = matches!(end, AttemptEnd::Accepted);
        received.raw = match &self.pipeline {
            // A stream may still have items to deliver from it.
            Some(pipeline) if is_accepted && self.is_streaming => pipeline.text().into(),
            _ => self.pipeline.take().map(Pipeline::into_text).unwrap_or_default(),
        };
        match (self.policy.settle(end, received), phase) {
            (Ok(_), Phase::Judging { value, .. }) if is_accepted => self.end(Ok(value)),
            (Err(error), _) => self.end(Err(error)),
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

fn malformed() -> AttemptEnd {
    let message = "this output was malformed, or called a tool that was not offered";
    AttemptEnd::Invalid(vec![Defect::syntax("malformed_output", message, None)])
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
