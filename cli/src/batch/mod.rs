//! `structured batch`: the library's batch, with files around it so that a run can be resumed.

mod input;
mod output;
mod plan;
mod record;
mod row;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use structured_core::provider::Fault;
use structured_core::{Call, Ending, Error, Message, Summary};

use self::input::Input;
use self::output::Output;
use self::plan::Plan;
use self::record::Status;
use crate::body::Body;
use crate::calling::{self, Caller};
use crate::exit::{Exit, Stop};
use crate::json::Json;
use crate::{files, terminal};

/// After this many rows in a row with no reply, the provider counts as down.
const OUTAGE_ROWS: u64 = 50;

#[derive(clap::Args)]
pub struct Batch {
    #[command(flatten)]
    options: calling::Options,
    #[command(flatten)]
    job: Job,
}

#[derive(clap::Args)]
struct Job {
    /// The file to append results to. Rows that it already answers are not asked again
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The most rows in flight at once
    #[arg(short, long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(1..=1000))]
    concurrency: u16,
    /// Also ask again for the rows whose replies were invalid, refused or truncated in an earlier run
    #[arg(long)]
    retry_failed: bool,
    /// A line of JSON for each row, such as {"id": 1, "prompt": "..."}. `-` is standard input
    input: PathBuf,
}

/// What the asking came to.
struct Tally {
    summary: Summary,
    exit: Exit,
    written: u64,
    /// Rows that the next run takes up again, and why the latest of them failed.
    unanswered: u64,
    cause: Option<Error>,
}

impl Batch {
    pub fn run(self) -> Result<Exit, Stop> {
        let (caller, job) = (Caller::new(self.options)?, self.job);
        let schema_hash = record::schema_hash(&caller.contract);
        if files::is_standard(&job.output) || same_file::is_same_file(&job.input, &job.output).unwrap_or(false) {
            return Err(Stop::file(&job.output, "the output must be a file of its own, apart from the input"));
        }
        let input = Input::copy(&job.input)?;
        let mut plan = Plan::new(&input, caller.system()).map_err(|error| Stop::file(&job.input, error))?;
        if let Some(problem) = plan.first_problem.as_ref().filter(|_| plan.usable == 0) {
            return Err(Stop::file(&job.input, format_args!("no line is a usable row of JSON; {problem}")));
        }

        let in_output = |error| Stop::file(&job.output, error);
        let mut output = Output::open(&job.output).map_err(in_output)?;
        output.sift(|record| plan.keep(record, &schema_hash, job.retry_failed)).map_err(in_output)?;
        write_rejections(&input, &mut plan, &mut output, &schema_hash).map_err(in_output)?;
        if !plan.unused.is_empty() {
            let names = Vec::from_iter(plan.unused.iter().map(|name| format!("{name:.100}"))).join(", ");
            terminal::note(format_args!("note: these fields of the input are not sent: {}", terminal::plain(&names)));
        }
        // The summary counts any call that has a fallback as degraded when it fails, even if that is `None`.
        let asking = async {
            if caller.has_fallback() {
                job.ask(|messages| caller.call(messages), &input, &plan, &mut output, &schema_hash).await
            } else {
                let call = |messages| caller.without_fallback(messages).with_report();
                job.ask(call, &input, &plan, &mut output, &schema_hash).await
            }
        };
        let tally = calling::block_on(asking)?.map_err(in_output)?;
        output.close().map_err(in_output)?;
        Ok(conclude(&plan, tally))
    }
}

fn write_rejections(input: &Input, plan: &mut Plan, output: &mut Output, schema_hash: &str) -> io::Result<()> {
    if plan.rejected == 0 && !plan.has_bad_extras {
        return Ok(());
    }
    for row in input.rows()? {
        let row = plan.without_repeat(row?);
        if let Some(problem) = plan.problem(&row, &input.folder) {
            output.append(&record::rejection(&row.id, row.line, &problem, schema_hash))?;
        }
    }
    Ok(())
}

impl Job {
    async fn ask<'a, E: Ending<Json> + 'a>(
        &self,
        call: impl Fn(Vec<Message>) -> Call<'a, Json, E>,
        input: &Input,
        plan: &Plan,
        output: &mut Output,
        schema_hash: &str,
    ) -> io::Result<Tally>
    where
        Body: From<Result<E::Output, Error>>,
    {
        let mut reading = Ok(());
        let rows = input.rows()?.map_while(|row| row.map_err(|error| reading = Err(error)).ok());
        let calls = rows.take(if plan.kept < plan.usable { usize::MAX } else { 0 }).filter_map(|row| {
            let hashes = plan.pending(&row)?;
            Some(((row.id, hashes), call(row.question.ok()?.messages(&input.folder).ok()?)))
        });
        let mut batch = structured_core::Batch::new(calls).concurrency(self.concurrency.into());
        let bar = progress_bar(plan);
        let (mut exit, mut written, mut unanswered, mut streak, mut cause) = (Exit::Success, 0, 0, 0, None);
        while let Some(((id, hashes), result)) = batch.next().await {
            let body = Body::from(result);
            // A mistake in the set-up is not this row's result, and would be that of every other.
            if let Some(error) = body.error().filter(|error| Exit::from(*error) == Exit::Mistake) {
                (exit, cause) = (Exit::Mistake, Some(error.clone()));
                batch.stop();
                continue;
            }
            output.append(&record::result(&id, &body, schema_hash, hashes))?;
            (exit, written) = (exit.max(Status::from(&body).into()), written + 1);
            bar.inc(1);

            let failure = body.error().filter(|error| record::is_unanswered(error));
            if let Some(error) = failure.filter(|_| exit != Exit::Mistake) {
                (unanswered, cause) = (unanswered + 1, Some(error.clone()));
            }
            streak = if failure.is_some_and(is_outage) { streak + 1 } else { 0 };
            // Rows that failed before may fail for reasons of their own, and must not bar the way to the rest.
            if streak >= OUTAGE_ROWS + plan.retried {
                batch.stop();
            }
        }
        let summary = batch.summary().clone();
        drop(batch);
        bar.finish_and_clear();
        reading.map(|()| Tally { summary, exit, written, unanswered, cause })
    }
}

/// A request that is refused, such as a prompt that is too long, says nothing about the next.
fn is_outage(error: &Error) -> bool {
    error.provider_error().is_none_or(|cause| !matches!(cause.fault, Fault::BadRequest | Fault::TooLong))
}

/// It is drawn only on a terminal.
fn progress_bar(plan: &Plan) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} rows in {elapsed}, {eta} left");
    let bar = ProgressBar::new(plan.usable - plan.kept);
    bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    // A slow model's first reply can take minutes, and the terminal would be blank until then.
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}

fn conclude(plan: &Plan, tally: Tally) -> Exit {
    let Tally { summary, mut exit, written, unanswered, cause } = tally;
    terminal::note(summary);
    if plan.usable == 0 {
        terminal::note("warning: the input has no rows");
    }
    if plan.kept > 0 {
        terminal::note(format_args!(
            "kept from earlier runs  {} ({} failed or degraded)",
            plan.kept, plan.kept_unanswered
        ));
    }
    if let Some(problem) = &plan.first_problem {
        terminal::note(format_args!("unusable rows           {}, the first on {problem}", plan.rejected));
        exit = exit.max(Exit::Failure);
    }
    let left = plan.usable - plan.kept - written;
    if left > 0 {
        exit = exit.max(Exit::Failure);
    }
    if let Some(cause) = cause {
        let label = if exit == Exit::Degraded { "degraded" } else { "error" };
        terminal::note(format_args!("{label}: {}", cause.explain()));
        terminal::note(format_args!(
            "rows with no reply: {}. Run the same command again to ask them",
            unanswered + left
        ));
    }
    exit.max(plan.exit.unwrap_or(Exit::Success))
}
