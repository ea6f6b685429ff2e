//! `structured eval`: scores a batch's output against labels, with no model.

mod page;
mod run;

use std::path::{Path, PathBuf};

use serde_json::json;
use structured_core::Evaluation;
use structured_core::eval::{Difference, Score};

use crate::call_options::share;
use crate::exit::{CommandError, Exit};
use crate::rows::labels::{self, Purpose};
use crate::{files, stdout, terminal};

#[derive(clap::Args)]
pub struct Eval {
    #[command(flatten)]
    schema: files::Schema,
    /// The right answers: a line of JSON for each row, such as {"id": 1, "prompt": "...", "expected": {...}}
    #[arg(short, long, value_name = "FILE")]
    expected: PathBuf,
    /// A field to leave out, such as `summary` or `lines[].note`. May be repeated
    #[arg(long, value_name = "PATH")]
    ignore: Vec<String>,
    /// Print the scores as JSON, with every wrong row
    #[arg(long)]
    json: bool,
    /// Also write a page with bars, confusion tables and every wrong row
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Exit with 1 if the last run's F1 is under this, from 0 to 1
    #[arg(long, value_name = "X", value_parser = share)]
    min_f1: Option<f64>,
    /// For a run with --confidence, find the threshold at which this share of the rows kept is exact
    #[arg(long, value_name = "X", default_value_t = 0.95, value_parser = share)]
    precision: f64,
    /// The output of `structured batch`
    run: PathBuf,
    /// A second output for the same rows, to compare with the first
    other_run: Option<PathBuf>,
}

impl Eval {
    pub fn run(self) -> Result<Exit, CommandError> {
        let contract = self.schema.contract()?;
        let labels = labels::read(&self.expected, &contract, Purpose::Evaluation)?;
        let evaluation =
            self.ignore.iter().fold(Evaluation::new(&labels), Evaluation::ignore).precision(self.precision);
        let mut runs = Vec::new();
        for path in self.runs() {
            runs.push((terminal::path(path), evaluation.score(run::answers(path, &labels)?)?));
        }
        let difference = match &runs[..] {
            [(_, first), (_, second)] => Some(first.difference(second)?),
            _ => None,
        };
        if let Some(path) = &self.html {
            write_page(path, &page::render(contract.name(), &runs, difference))?;
        }
        self.print(&runs, difference)?;

        let f1 = runs.last().map_or(0.0, |(_, score)| score.total.f1());
        match self.min_f1 {
            Some(least) if f1 < least => {
                Err(CommandError::failure(format_args!("F1 is {f1:.4}, under --min-f1 {least}")))
            }
            _ => Ok(Exit::Success),
        }
    }

    fn runs(&self) -> impl Iterator<Item = &Path> {
        [&*self.run].into_iter().chain(self.other_run.as_deref())
    }

    fn print(&self, runs: &[(String, Score)], difference: Option<Difference>) -> Result<(), CommandError> {
        match (runs, difference) {
            ([(_, first), (_, second)], Some(difference)) if self.json => {
                stdout::print(json!({ "runs": [first, second], "difference": difference }))
            }
            ([(first_name, first), (second_name, second)], Some(difference)) => {
                stdout::print(format_args!("{first_name}\n\n{first}\n\n{second_name}\n\n{second}\n\n{difference}"))
            }
            ([(_, score), ..], _) if self.json => stdout::print(json!(score)),
            ([(_, score), ..], _) => stdout::print(score),
            ([], _) => Ok(()),
        }
    }
}

/// `--html run.jsonl` is an easy mistake, since the runs follow the options. So only a page is ever overwritten.
fn write_page(path: &Path, page: &str) -> Result<(), CommandError> {
    let is_page = |bytes: &[u8]| bytes.is_empty() || bytes.trim_ascii_start().starts_with(b"<");
    if path.is_file() && !is_page(&std::fs::read(path).map_err(|error| CommandError::file(path, error))?) {
        return Err(CommandError::file(
            path,
            "this file is not a page, so it is left alone; give --html a name such as report.html",
        ));
    }
    std::fs::write(path, page).map_err(|error| CommandError::file(path, error))
}
