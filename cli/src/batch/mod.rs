//! `structured batch`: the library's batch, with files around it so that a run can be resumed.

mod health;
mod output;
mod plan;
pub mod record;
mod writer;

use std::cell::Cell;
use std::io;
use std::path::PathBuf;

use clap::value_parser;
use structured_core::{Call, Ending, Error, Message};

use self::health::{Health, RowOutcome};
use self::output::Output;
use self::plan::Plan;
use self::writer::{Totals, Writer, print_summary};
use crate::call_options::{self, CallFactory};
use crate::exit::{CommandError, Exit};
use crate::json::Json;
use crate::result_body::ResultBody;
use crate::rows::input::Input;
use crate::{files, runtime, terminal};

#[derive(clap::Args)]
pub struct Batch {
    #[command(flatten)]
    options: call_options::Options,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
struct Settings {
    /// The file to append results to. Rows that it already answers are not asked again
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The most rows in flight at once
    #[arg(short, long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(1..=1000))]
    concurrency: u16,
    /// Also ask again for the rows whose replies were invalid, refused, truncated or uncertain in an earlier run
    #[arg(long)]
    retry_failed: bool,
    /// A line of JSON for each row, such as {"id": 1, "prompt": "..."}. `-` is standard input
    input: PathBuf,
}

impl Batch {
    pub fn run(self) -> Result<Exit, CommandError> {
        let factory = CallFactory::new(self.options)?;
        let settings = self.settings;
        let schema_hash = record::schema_hash(&factory.contract);
        let (input, mut plan) = settings.read_input(&factory)?;

        let in_output = |error| CommandError::file(&settings.output, error);
        let mut output = Output::open(&settings.output).map_err(in_output)?;
        output
            .retain(|record| plan.add_earlier_record(record, &schema_hash, settings.retry_failed).map(|()| true))
            .map_err(in_output)?;
        plan.keep_final_failures();
        write_rejections(&input, &mut plan, &mut output, &schema_hash).map_err(in_output)?;
        note_unused_fields(&plan);
        // Two branches, because the summary counts a failed call as degraded if it has any fallback, even `None`.
        let work = async {
            if factory.has_fallback() {
                settings.run_rows(|messages| factory.call(messages), &input, &plan, &mut output, &schema_hash).await
            } else {
                let call = |messages| factory.without_fallback(messages).with_report();
                settings.run_rows(call, &input, &plan, &mut output, &schema_hash).await
            }
        };
        let totals = runtime::block_on(work)?.map_err(in_output)?;
        for id in &totals.replaced {
            plan.replace(id);
        }
        if plan.has_obsolete_lines {
            output.retain(|record| Ok(plan.is_current(&record.id))).map_err(in_output)?;
        }
        output.close().map_err(in_output)?;
        Ok(print_summary(&plan, totals))
    }
}

fn note_unused_fields(plan: &Plan) {
    if !plan.unused.is_empty() {
        let names = Vec::from_iter(plan.unused.iter().map(|name| format!("{name:.100}"))).join(", ");
        terminal::note(format_args!("note: these fields of the input are not sent: {}", terminal::escape(&names)));
    }
}

fn write_rejections(input: &Input, plan: &mut Plan, output: &mut Output, schema_hash: &str) -> io::Result<()> {
    if plan.rejected == 0 && !plan.has_bad_extras {
        return Ok(());
    }
    for row in input.rows()? {
        let row = plan.reject_duplicate(row?);
        if let Some(problem) = plan.problem(&row, &input.folder) {
            let cost = plan.earlier(&row.id).map(|earlier| earlier.cost).unwrap_or_default();
            output.append(&record::rejection(&row.id, row.line, &problem, schema_hash, cost))?;
            plan.replace(&row.id);
        }
    }
    Ok(())
}

impl Settings {
    fn read_input(&self, factory: &CallFactory) -> Result<(Input, Plan), CommandError> {
        if files::is_dash(&self.output) || same_file::is_same_file(&self.input, &self.output).unwrap_or(false) {
            return Err(CommandError::file(&self.output, "the output must be a file of its own, apart from the input"));
        }
        let input = Input::copy(&self.input)?;
        let plan = Plan::new(&input, factory).map_err(|error| CommandError::file(&self.input, error))?;
        if let Some(problem) = plan.first_problem.as_ref().filter(|_| plan.usable == 0) {
            return Err(CommandError::file(&self.input, format_args!("no line is a usable row of JSON; {problem}")));
        }
        Ok((input, plan))
    }

    async fn run_rows<'a, E: Ending<Json> + 'a>(
        &self,
        call: impl Fn(Vec<Message>) -> Call<'a, Json, E>,
        input: &Input,
        plan: &Plan,
        output: &mut Output,
        schema_hash: &str,
    ) -> io::Result<Totals>
    where
        ResultBody: From<Result<E::Output, Error>>,
    {
        let mut read_result = Ok(());
        let rows = input.rows()?.map_while(|row| row.map_err(|error| read_result = Err(error)).ok());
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
            let body = ResultBody::from(result);
            let earlier = plan.earlier(&id);
            let outcome = RowOutcome::of(body.error(), earlier);
            health.record(outcome, earlier, plan.was_skipped(&id));
            match outcome {
                RowOutcome::Forbidden | RowOutcome::Mistake => writer.hold(id, hashes, body),
                _ => writer.write(id, hashes, &body)?,
            }
            is_stopped |= health.should_stop(in_flight.get() == 0);
            if is_stopped {
                batch.stop();
            } else if outcome == RowOutcome::Reply {
                writer.write_held()?;
            }
            batch = batch.concurrency(if health.needs_probing() { 1 } else { self.concurrency.into() });
        }
        if health.has_replied && !is_stopped {
            writer.write_held()?;
        }
        let totals = writer.finish(batch.summary().clone());
        drop(batch);
        read_result.map(|()| totals)
    }
}
