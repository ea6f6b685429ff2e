//! Reads a batch's output as answers.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use structured_core::eval::Answer;
use structured_core::{Evidence, Labels, Message, StructuredOutput, Usage};

use crate::batch::record::{self, Record, Status};
use crate::exit::CommandError;
use crate::json::Json;
use crate::rows::input::Input;
use crate::rows::line::content;
use crate::terminal;

#[derive(Deserialize)]
struct Stored {
    id: Value,
    status: Status,
    data: Option<Json>,
    #[serde(default)]
    usage: Usage,
    #[serde(default)]
    fields: Vec<Evidence>,
    input_hash: Option<String>,
}

pub fn answers(path: &Path, labels: &Labels) -> Result<Vec<Answer>, CommandError> {
    let in_file = |error| CommandError::file(path, error);
    let input = Input::copy(path)?;
    let mut answers = Vec::new();
    let mut ids = HashSet::new();
    let labelled = HashSet::<&Value>::from_iter(labels.rows().iter().map(|label| &label.id));
    let ids_by_hash = ids_by_hash(labels);
    for line in input.lines().map_err(in_file)? {
        let line = line.map_err(in_file)?;
        // The batch was killed, or is still running.
        if !line.text.ends_with(b"\n") && Record::is_half_written(content(&line.text)) {
            break;
        }
        let on_line = |problem: &str| CommandError::file(path, format_args!("line {} {problem}", line.number));
        let Stored { id, status, data, usage, fields, input_hash } =
            record::parse(content(&line.text)).map_err(on_line)?;
        if let Some(owners) = input_hash.and_then(|hash| ids_by_hash.get(&hash))
            && !owners.contains(&id)
            && let Some(owner) = owners.iter().next()
            && labelled.contains(&id)
        {
            return Err(on_line(&format!(
                "has the id {id}, but answers the prompt of the label {owner}; the rows were reordered or renumbered since the run"
            )));
        }
        // A fallback is not the model's answer, even where it equals the label.
        let json = (status == Status::Generated).then(|| data.as_ref().map_or("null", |data| data.get()));
        let value = json.map(Value::from_json).transpose();
        let value = value.map_err(|error| on_line(&format!("cannot be read: {}", error.explain())))?;
        // A line with no id is about a row that could not be read.
        if !id.is_null() {
            ids.insert(id.clone());
            answers.push(Answer::new(id, value, usage).with_fields(fields));
        }
    }
    note_gaps(path, &ids, labels);
    Ok(answers)
}

/// The labels by the hash that a batch gives their prompt. A run with `--system` has other hashes, and matches none.
fn ids_by_hash(labels: &Labels) -> HashMap<String, HashSet<&Value>> {
    let mut ids = HashMap::<_, HashSet<_>>::new();
    for label in labels.rows() {
        let hash = record::hex(record::input_hash(None, &[Message::user(&label.prompt)]));
        ids.entry(hash).or_default().insert(&label.id);
    }
    ids
}

/// A run of other rows would otherwise pass for a poor one.
fn note_gaps(path: &Path, ids: &HashSet<Value>, labels: &Labels) {
    let shared = labels.rows().iter().filter(|label| ids.contains(&label.id)).count();
    let path = terminal::path(path);
    if shared < labels.rows().len() {
        let count = labels.rows().len() - shared;
        terminal::note(format_args!(
            "note: labelled rows that are not in {path}, and so miss all their facts: {count}"
        ));
    }
    if shared < ids.len() {
        terminal::note(format_args!(
            "note: rows of {path} that have no label, and are not scored: {}",
            ids.len() - shared
        ));
    }
}
