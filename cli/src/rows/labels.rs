//! Reads labelled rows. Each is also a batch's row, and gets the same id.

use std::path::Path;

use serde_json::Value;
use structured_core::{Contract, Labels, Role};

use super::fields;
use super::input::{Input, Line};
use super::row::{self, Question};
use crate::exit::CommandError;
use crate::terminal;

/// How many unusable rows are named before the rest of the file is left unread.
const MAX_PROBLEMS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Examples,
    Evaluation,
}

/// Fails with the line and the cause of each row that is unusable or does not fit `contract`.
pub fn read(path: &Path, contract: &Contract, purpose: Purpose) -> Result<Labels, CommandError> {
    let in_file = |error| CommandError::file(path, error);
    let input = Input::copy(path)?;
    let mut labels = Labels::new(contract);
    let mut problems = Vec::new();
    for line in input.lines().map_err(in_file)? {
        let line = line.map_err(in_file)?;
        if let Err(problem) = add(&mut labels, &line, purpose) {
            problems.push(format!("{}:{}: {problem}", terminal::path(path), line.number));
        }
        if problems.len() == MAX_PROBLEMS {
            break;
        }
    }
    if !problems.is_empty() {
        return Err(CommandError::mistake(problems.join("\n")));
    }
    if labels.rows().is_empty() {
        return Err(CommandError::file(path, "the file has no labelled rows"));
    }
    Ok(labels)
}

fn add(labels: &mut Labels, line: &Line, purpose: Purpose) -> Result<(), String> {
    let mut fields = fields::parse(&line.text, &[&row::FIELDS[..], &["expected"]].concat())?;
    let id = row::id(&mut fields, line.row)?;
    let expected: Value =
        fields::take_nullable(&mut fields, "expected").ok_or("the row has no `expected`, which is its right answer")?;
    let question = Question::new(fields)?;
    let mut turns = question.turns.iter().filter(|turn| turn.role != Role::System);
    if purpose == Purpose::Examples && (turns.clone().count() > 1 || question.has_attachments()) {
        return Err("an example is one prompt, with no earlier turns and no attachments".into());
    }
    let prompt = turns.rfind(|turn| turn.role == Role::User).map_or("", |turn| &turn.content);
    labels.add(id, prompt, expected).map_err(|error| error.explain())
}
