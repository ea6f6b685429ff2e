//! Writes each row's result as it ends, and tells the user what the run came to.

use std::io;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use structured_core::{Error, Summary};

use super::output::Output;
use super::plan::Plan;
use super::record::{self, Hashes, Status};
use crate::body::Body;
use crate::exit::Exit;
use crate::terminal;

/// What the asking came to.
pub struct Tally {
    summary: Summary,
    exit: Exit,
    /// Rows that ended in a way of their own.
    ended: u64,
    /// The rows whose earlier line has been replaced.
    pub replaced: Vec<Value>,
    /// Rows that the next run takes up again, and why the latest of them failed.
    unanswered: u64,
    cause: Option<Error>,
}

pub struct Writer<'a> {
    plan: &'a Plan,
    output: &'a mut Output,
    schema_hash: &'a str,
    bar: ProgressBar,
    tally: Tally,
}

impl<'a> Writer<'a> {
    pub fn new(plan: &'a Plan, output: &'a mut Output, schema_hash: &'a str) -> Self {
        let (summary, ended, replaced, unanswered, cause) = Default::default();
        let tally = Tally { summary, exit: Exit::Success, ended, replaced, unanswered, cause };
        Self { plan, output, schema_hash, bar: progress_bar(plan), tally }
    }

    /// `mistake` is what was wrong with the set-up, if that ended the run.
    pub fn finish(self, summary: Summary, mistake: Option<&Error>) -> Tally {
        self.bar.finish_and_clear();
        match mistake {
            Some(error) => Tally { summary, exit: Exit::Mistake, cause: Some(error.clone()), ..self.tally },
            None => Tally { summary, ..self.tally },
        }
    }

    pub fn write(&mut self, id: Value, hashes: Hashes, body: &Body) -> io::Result<()> {
        let (earlier, tally) = (self.plan.earlier(&id), &mut self.tally);
        let failure = body.error().filter(|error| record::is_unanswered(error));
        if let Some(error) = failure {
            tally.unanswered += 1;
            tally.cause = Some(error.clone());
        }
        tally.exit = tally.exit.max(Status::from(body).into());
        tally.ended += 1;
        self.bar.inc(1);

        // No reply at all does not take the place of what the model did say.
        let is_blank = failure.is_some() && body.report().usage().total_tokens() == 0;
        if let Some(earlier) = earlier.filter(|earlier| is_blank && !earlier.retry && !earlier.is_edited) {
            tally.exit = tally.exit.max(earlier.status.into());
            return Ok(());
        }
        let spent = earlier.map(|earlier| earlier.spent).unwrap_or_default();
        self.output.append(&record::result(&id, body, self.schema_hash, hashes, spent))?;
        tally.replaced.extend(earlier.map(|_| id));
        Ok(())
    }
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

pub fn conclude(plan: &Plan, tally: Tally) -> Exit {
    let Tally { summary, mut exit, ended, unanswered, cause, .. } = tally;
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
    let left = plan.usable - plan.kept - ended;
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
