//! Writes each row's result as it ends, and tells the user what the run came to.

use std::io;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use structured_core::{Error, Summary};

use super::output::Output;
use super::plan::Plan;
use super::record::{self, Hashes, Status};
use crate::exit::Exit;
use crate::result_body::ResultBody;
use crate::terminal;

/// The totals of this run.
pub struct Totals {
    summary: Summary,
    exit: Exit,
    /// Rows that have a result of their own. A failure of the set-up does not count.
    ended: u64,
    /// The rows whose earlier line has been replaced.
    pub replaced: Vec<Value>,
    /// Rows that the next run sends again, and why the latest of them failed.
    unanswered: u64,
    cause: Option<Error>,
}

pub struct Writer<'a> {
    plan: &'a Plan,
    output: &'a mut Output,
    schema_hash: &'a str,
    bar: ProgressBar,
    totals: Totals,
    /// Rows that may have failed because of the set-up. Such a failure must not be stored as the row's result.
    held: Vec<(Value, Hashes, ResultBody)>,
}

impl<'a> Writer<'a> {
    pub fn new(plan: &'a Plan, output: &'a mut Output, schema_hash: &'a str) -> Self {
        let totals = Totals {
            summary: Summary::default(),
            exit: Exit::Success,
            ended: 0,
            replaced: Vec::new(),
            unanswered: 0,
            cause: None,
        };
        Self { plan, output, schema_hash, bar: progress_bar(plan), totals, held: Vec::new() }
    }

    pub fn hold(&mut self, id: Value, hashes: Hashes, body: ResultBody) {
        self.held.push((id, hashes, body));
    }

    /// Call it once a reply has shown that the set-up works.
    pub fn write_held(&mut self) -> io::Result<()> {
        for (id, hashes, body) in std::mem::take(&mut self.held) {
            self.write(id, hashes, &body)?;
        }
        Ok(())
    }

    /// If rows are still held, the set-up is wrong, and the last of them says how.
    pub fn finish(self, summary: Summary) -> Totals {
        self.bar.finish_and_clear();
        match self.held.last().and_then(|(.., body)| body.error()) {
            Some(error) => Totals { summary, exit: Exit::Mistake, cause: Some(error.clone()), ..self.totals },
            None => Totals { summary, ..self.totals },
        }
    }

    pub fn write(&mut self, id: Value, hashes: Hashes, body: &ResultBody) -> io::Result<()> {
        let earlier = self.plan.earlier(&id);
        let totals = &mut self.totals;
        let failure = body.error().filter(|error| record::is_unanswered(error));
        if let Some(error) = failure {
            totals.unanswered += 1;
            totals.cause = Some(error.clone());
        }
        totals.exit = totals.exit.max(Status::from(body).into());
        totals.ended += 1;
        self.bar.inc(1);

        // A failure without any reply must not replace an earlier line that records a reply.
        let has_no_reply = failure.is_some() && body.report().usage().total_tokens() == 0;
        if let Some(earlier) = earlier.filter(|earlier| has_no_reply && !earlier.retry && !earlier.is_edited) {
            totals.exit = totals.exit.max(earlier.status.into());
            return Ok(());
        }
        let cost = earlier.map(|earlier| earlier.cost).unwrap_or_default();
        self.output.append(&record::result(&id, body, self.schema_hash, hashes, cost))?;
        totals.replaced.extend(earlier.map(|_| id));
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

pub fn print_summary(plan: &Plan, totals: Totals) -> Exit {
    let Totals { summary, mut exit, ended, unanswered, cause, .. } = totals;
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
