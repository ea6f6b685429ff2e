//! `structured batch`: the library's batch, with files around it so that a run can be resumed.

mod health;
mod input;
mod output;
mod plan;
mod record;
mod row;
mod tally;

use std::cell::Cell;
use std::io;
use std::path::PathBuf;

use clap::value_parser;
use structured_core::{Call, Ending, Error, Message};

use self::health::{Health, Sign};
use self::input::Input;
use self::output::Output;
use self::plan::Plan;
use self::tally::{Tally, Writer, conclude};
use crate::body::Body;
use crate::calling::{self, Caller};
use crate::exit::{Exit, Stop};
use crate::json::Json;
use crate::{files, terminal};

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

impl Batch {
    pub fn run(self) -> Result<Exit, Stop> {
        let caller = Caller::new(self.options)?;
        let job = self.job;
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
        output.sift(|record| plan.recall(record, &schema_hash, job.retry_failed).map(|()| true)).map_err(in_output)?;
        plan.settle();
        write_rejections(&input, &mut plan, &mut output, &schema_hash).map_err(in_output)?;
        note_unused_fields(&plan);
        // Two branches, because the summary counts a failed call as degraded if it has any fallback, even `None`.
        let asking = async {
            if caller.has_fallback() {
                job.ask(|messages| caller.call(messages), &input, &plan, &mut output, &schema_hash).await
            } else {
                let call = |messages| caller.without_fallback(messages).with_report();
                job.ask(call, &input, &plan, &mut output, &schema_hash).await
            }
        };
        let tally = calling::block_on(asking)?.map_err(in_output)?;
        for id in &tally.replaced {
            plan.replace(id);
        }
        if plan.has_leftovers {
            output.sift(|record| Ok(plan.keep(&record.id))).map_err(in_output)?;
        }
        output.close().map_err(in_output)?;
        Ok(conclude(&plan, tally))
    }
}

fn note_unused_fields(plan: &Plan) {
    if !plan.unused.is_empty() {
        let names = Vec::from_iter(plan.unused.iter().map(|name| format!("{name:.100}"))).join(", ");
        terminal::note(format_args!("note: these fields of the input are not sent: {}", terminal::plain(&names)));
    }
}

fn write_rejections(input: &Input, plan: &mut Plan, output: &mut Output, schema_hash: &str) -> io::Result<()> {
    if plan.rejected == 0 && !plan.has_bad_extras {
        return Ok(());
    }
    for row in input.rows()? {
        let row = plan.without_repeat(row?);
        if let Some(problem) = plan.problem(&row, &input.folder) {
            let spent = plan.earlier(&row.id).map(|earlier| earlier.spent).unwrap_or_default();
            output.append(&record::rejection(&row.id, row.line, &problem, schema_hash, spent))?;
            plan.replace(&row.id);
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
        let in_flight = Cell::new(0_usize);
        let mut batch = structured_core::Batch::new(calls.inspect(|_| in_flight.set(in_flight.get() + 1)))
            .concurrency(self.concurrency.into());
        let mut writer = Writer::new(plan, output, schema_hash);
        let mut health = Health::default();
        let mut is_stopped = false;
        while let Some(((id, hashes), result)) = batch.next().await {
            in_flight.set(in_flight.get() - 1);
            let body = Body::from(result);
            let earlier = plan.earlier(&id);
            let sign = Sign::of(body.error(), earlier);
            health.note(sign, earlier, plan.was_passed_over(&id));
            match sign {
                Sign::Forbidden | Sign::Mistake => writer.hold(id, hashes, body),
                _ => writer.write(id, hashes, &body)?,
            }
            is_stopped |= health.is_hopeless(in_flight.get() == 0);
            if is_stopped {
                batch.stop();
            } else if sign == Sign::Reply {
                writer.write_held()?;
            }
            batch = batch.concurrency(if health.is_in_doubt() { 1 } else { self.concurrency.into() });
        }
        if health.has_replied && !is_stopped {
            writer.write_held()?;
        }
        let tally = writer.finish(batch.summary().clone());
        drop(batch);
        reading.map(|()| tally)
    }
}
