//! Which rows still have to be asked, given the input and what the output already holds.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;

use serde_json::Value;

use super::input::{Input, Row};
use super::record::{self, Record, Status};
use crate::exit::Exit;

/// All that a batch holds for each row.
struct Known {
    line: u64,
    /// `None` for a row that cannot be asked.
    input_hash: Option<u64>,
    is_done: bool,
}

#[derive(Default)]
pub struct Plan {
    /// By the id's JSON text, which tells `1` from `"1"`.
    ids: HashMap<String, Known>,
    /// Rows that can be asked, done or not.
    pub usable: u64,
    /// Rows that cannot.
    pub rejected: u64,
    pub first_problem: Option<String>,
    /// Results that earlier runs left, and how many of them hold no answer.
    pub kept: u64,
    pub kept_unanswered: u64,
    /// Rows that are taken up again after an earlier failure.
    pub retried: u64,
    /// The worst of the kept results.
    pub exit: Option<Exit>,
}

impl Plan {
    pub fn new(input: &mut Input, system: Option<&str>) -> io::Result<Self> {
        let mut plan = Self::default();
        for row in input.rows()? {
            let row = row?;
            if let Entry::Vacant(entry) = plan.ids.entry(row.id.to_string()) {
                let input_hash = row.messages.as_ref().ok().map(|messages| record::input_hash(system, messages));
                entry.insert(Known { line: row.line, input_hash, is_done: false });
            }
            let Row { line, messages, .. } = plan.without_repeat(row);
            match messages {
                Ok(_) => plan.usable += 1,
                Err(problem) => {
                    plan.rejected += 1;
                    plan.first_problem.get_or_insert_with(|| format!("line {line}: {problem}"));
                }
            }
        }
        Ok(plan)
    }

    /// Rejects a row whose id an earlier row has, so that an id names one result.
    pub fn without_repeat(&self, row: Row) -> Row {
        match self.ids.get(&row.id.to_string()) {
            Some(first) if first.line != row.line && !row.id.is_null() => {
                let problem = format!("the id {} is already used on line {}", row.id, first.line);
                Row { line: row.line, id: Value::Null, messages: Err(problem) }
            }
            _ => row,
        }
    }

    /// Whether an earlier result stands. A model's answer is never dropped: if it does not belong, that is an error.
    pub fn keep(&mut self, record: Record, schema_hash: &str, retry_failed: bool) -> Result<bool, String> {
        let Record { id, status, retry, .. } = record;
        if record.schema_hash != schema_hash {
            return Err("was made with another schema; name another output".into());
        }
        let Some(input_hash) = record.input_hash else { return Ok(false) };
        let Some(known) = self.ids.get_mut(&id.to_string()) else {
            return Err(format!(
                "has the id {id}, which is not in the input; remove that line, or name another output"
            ));
        };
        let is_edited = known.input_hash.map(record::hex) != Some(input_hash);
        if known.is_done {
            return Err(format!("repeats the id {id}; remove one of the two lines"));
        }
        if status != Status::Generated && (retry || retry_failed || is_edited) {
            self.retried += 1;
            return Ok(false);
        }
        if is_edited {
            return Err(format!(
                "answers the id {id}, but that row (line {} of the input) or --system has changed since; \
                 remove that answer to ask again, or name another output",
                known.line
            ));
        }
        known.is_done = true;
        self.kept += 1;
        self.kept_unanswered += u64::from(status != Status::Generated);
        self.exit = self.exit.max(Some(status.into()));
        Ok(true)
    }

    /// The hash of a row that has yet to be asked.
    pub fn pending(&self, row: &Row) -> Option<u64> {
        self.ids.get(&row.id.to_string()).filter(|known| known.line == row.line && !known.is_done)?.input_hash
    }
}
