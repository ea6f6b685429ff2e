//! Asks about the parts side by side, and then about the fields on which they disagree.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_lite::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::answer::Answer;
use super::dispute::{self, Question};
use super::join::{self, Joined, Rulings};
use super::relaxed;
use super::split::{self, Part};
use crate::call::checks::Checks;
use crate::call::model::Model;
use crate::call::policy::{Policy, Scope};
use crate::call::run::Run;
use crate::call::settings::{Settings, Step};
use crate::error::{Error, ErrorKind};
use crate::lowering::Compiled;
use crate::message::Message;
use crate::pipeline::Pipeline;
use crate::reader::ReadOptions;
use crate::report::Report;
use crate::work;

/// The most requests in flight for one call.
const CONCURRENCY: usize = 8;
/// What joining may take for each byte of the text, beyond the base allowance.
const STEPS_PER_BYTE: usize = 256;

pub(super) struct PartsReader<'a> {
    pub contract: Arc<Compiled>,
    pub providers: Vec<Model<'a>>,
    pub settings: Settings,
    pub scope: Scope,
    /// The index of the message that is split.
    pub message: usize,
}

/// How the reading has gone so far.
#[derive(Default)]
struct Progress {
    report: Report,
    /// The first, unless a later one must not be hidden by a fallback.
    failure: Option<Error>,
    done: usize,
}

impl Progress {
    /// Notes the attempts of a step.
    fn add(&mut self, result: Result<(Answer, Report), Error>) -> Result<Answer, Error> {
        let report = result.as_ref().map_or_else(Error::report, |(_, report)| report);
        self.report.attempts.extend_from_slice(report.attempts());
        result.map(|(answer, _)| answer)
    }

    /// Whether the other steps are still worth asking. They are if the failure was the model's answer to this one.
    fn fail(&mut self, error: Error) -> bool {
        let is_local = matches!(
            error.kind(),
            ErrorKind::Invalid | ErrorKind::Refused | ErrorKind::Uncertain | ErrorKind::Truncated
        );
        self.failure.take_if(|earlier| earlier.allows_fallback() && !error.allows_fallback());
        self.failure.get_or_insert(error);
        is_local
    }
}

impl PartsReader<'_> {
    /// The report's candidate is what was found. It is all that there is unless there is an error.
    pub async fn read(self, size: usize) -> (Report, Result<(), Error>) {
        let mut progress = Progress::default();
        let result = self.read_into(size, &mut progress).await;
        (progress.report, progress.failure.map_or(result, Err))
    }

    async fn read_into(&self, size: usize, progress: &mut Progress) -> Result<(), Error> {
        let contract = relaxed::for_part(&self.contract.schema)?;
        let parts = Part::whole(self.text()).split(self.text(), size);
        let answers = self.ask_parts(&contract, parts, true, progress).await;
        let (disputes, doubts) = self.join(&answers, &Rulings::default(), &mut progress.report)?;
        if (disputes.is_empty() && doubts.is_empty()) || progress.failure.is_some() {
            return Ok(());
        }
        let overlaps = self.ask_parts(&contract, doubts, false, progress).await;
        let longest = answers.iter().filter_map(|answer| Some(answer.part.as_ref()?.bytes.len())).max().unwrap_or(0);
        let questions = self.metered(|| dispute::questions(disputes, self.text(), 2 * longest))?;
        let settled = self.ask_questions(&questions, progress).await;
        let fields = settled.iter().flat_map(|(question, answer)| {
            question.disputes.iter().filter_map(|dispute| {
                Some((dispute.keys.clone(), dispute.keys.iter().try_fold(answer.root(), |said, key| said.get(key))?))
            })
        });
        let overlaps = overlaps.iter().filter_map(|answer| Some((answer.part.as_ref()?.bytes.clone(), answer.root())));
        let rulings = Rulings { fields: fields.collect(), overlaps: overlaps.collect() };
        self.join(&answers, &rulings, &mut progress.report).map(drop)
    }

    fn text(&self) -> &str {
        &self.settings.messages[self.message].content
    }

    /// The answers, in the text's order.
    async fn ask_parts(
        &self,
        contract: &Arc<Compiled>,
        parts: Vec<Part>,
        may_split: bool,
        progress: &mut Progress,
    ) -> Vec<Answer> {
        let text = self.text();
        let mut waiting = VecDeque::from(parts);
        let mut in_flight = FuturesUnordered::new();
        let mut answers = Vec::new();
        loop {
            self.show(progress.done, waiting.len() + in_flight.len());
            while in_flight.len() < CONCURRENCY
                && let Some(part) = waiting.pop_front()
            {
                let asking = self.ask(
                    Arc::clone(contract),
                    text[part.bytes.clone()].into(),
                    Step::Part(part.span),
                    Some(part.clone()),
                );
                in_flight.push(async move { (asking.await, part) });
            }
            let Some((result, part)) = in_flight.next().await else { break };
            match progress.add(result) {
                Ok(answer) => answers.push(answer),
                Err(error) => {
                    let is_too_much = may_split && matches!(error.kind(), ErrorKind::Truncated | ErrorKind::TooLong);
                    if let Some(size) =
                        split::smaller(part.characters()).filter(|_| is_too_much && progress.failure.is_none())
                    {
                        // They go first, so that a model which never stops fails the call soon.
                        for smaller in part.split(text, size).into_iter().rev() {
                            waiting.push_front(smaller);
                        }
                        continue;
                    }
                    let context = format!("the part from character {} to {}", part.span.start, part.span.end);
                    if !progress.fail(error.in_context(context)) {
                        waiting.clear();
                    }
                }
            }
            progress.done += 1;
        }
        answers.sort_by_key(|answer| answer.part.as_ref().map(|part| part.bytes.start));
        answers
    }

    async fn ask_questions<'q, 'v>(
        &self,
        questions: &'q [Question<'v>],
        progress: &mut Progress,
    ) -> Vec<(&'q Question<'v>, Answer)> {
        let mut waiting = questions.iter();
        let mut in_flight = FuturesUnordered::new();
        let mut settled = Vec::new();
        loop {
            self.show(progress.done, waiting.len() + in_flight.len());
            while in_flight.len() < CONCURRENCY
                && progress.failure.is_none()
                && let Some(question) = waiting.next()
            {
                in_flight.push(async move { (self.ask_question(question).await, question) });
            }
            let Some((result, question)) = in_flight.next().await else { return settled };
            match progress.add(result) {
                Ok(answer) => settled.push((question, answer)),
                Err(error) => {
                    let path = join::path(&self.contract.schema.graph, &question.disputes[0].keys);
                    progress.fail(error.in_context(format_args!("the parts disagree on {}", path.masked())));
                }
            }
            progress.done += 1;
        }
    }

    async fn ask_question(&self, question: &Question<'_>) -> Result<(Answer, Report), Error> {
        let schema = &self.contract.schema;
        let fields = Vec::from_iter(question.disputes.iter().map(|dispute| (&dispute.keys[..], dispute.node)));
        let answers = question.disputes.iter().map(|dispute| {
            (join::path(&schema.graph, &dispute.keys), dispute.answers.iter().map(|parts| parts[0].json()).collect())
        });
        let step = Step::Dispute(answers.collect());
        self.ask(relaxed::for_dispute(schema, &fields)?, question.text(self.text()), step, None).await
    }

    /// One call with the same options, about `text` in place of the whole message.
    async fn ask(
        &self,
        contract: Arc<Compiled>,
        text: String,
        step: Step,
        part: Option<Part>,
    ) -> Result<(Answer, Report), Error> {
        let (before, rest) = self.settings.messages.split_at(self.message);
        let messages = before.iter().cloned().chain([Message::user(text)]).chain(rest[1..].iter().cloned());
        let mut settings =
            Settings { messages: Arc::new(messages.collect()), step: Some(step), ..self.settings.clone() };
        if part.is_none() {
            // They show whole values.
            settings.examples = Arc::default();
            settings.nearest_examples = 0..0;
        }
        let options = ReadOptions { limits: settings.limits, ..ReadOptions::default() };
        let mut pipeline = Pipeline::new(Arc::clone(&contract.schema), None, options);
        let policy = Policy::new(contract, self.providers.clone(), settings, self.scope.clone(), fastrand::Rng::new());
        let (json, mut report) = Run::new(policy, Checks::new::<()>(()).raw(), None, false).finish().await?;
        pipeline.append(json.get());
        pipeline.finish::<IgnoredAny>().map_err(|defects| Error::invalid(defects).with_report(report.clone()))?;
        Ok((Answer::new(part, pipeline, std::mem::take(&mut report.fields)), report))
    }

    /// Puts the joined value into `report`, and gives what is still to be asked about.
    fn join<'v>(
        &'v self,
        answers: &'v [Answer],
        rulings: &Rulings<'v>,
        report: &mut Report,
    ) -> Result<(Vec<join::Dispute<'v>>, Vec<Part>), Error> {
        let graph = &self.contract.schema.graph;
        let Joined { json, fields, disputes, doubts } =
            self.metered(|| join::join(graph, self.text(), answers, rulings))?;
        report.candidate = json.filter(|_| !answers.is_empty()).and_then(|json| RawValue::from_string(json).ok());
        report.fields = fields;
        Ok((disputes, doubts))
    }

    fn metered<T>(&self, job: impl FnOnce() -> T) -> Result<T, Error> {
        work::within(work::BASE + STEPS_PER_BYTE * self.text().len(), job)
            .ok_or_else(|| Error::new(ErrorKind::Invalid, "the parts' answers take too long to join"))
    }

    fn show(&self, done: usize, left: usize) {
        if let Some(show) = &self.settings.on_progress {
            show(done, done + left);
        }
    }
}
