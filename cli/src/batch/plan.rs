//! Which rows still have to be asked, given the input and what the output already holds.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::Path;

use serde_json::{Value, json};
use structured_core::Error;

use super::record::{self, Cost, Hashes, Record, Status};
use crate::call_options::CallFactory;
use crate::exit::Exit;
use crate::rows::input::Input;
use crate::rows::row::Row;

const MAX_UNUSED_FIELDS: usize = 20;

/// What is kept in memory for each row. The prompt is not, so that a large input needs little memory.
struct RowState {
    line: u64,
    /// `None` for a row that cannot be asked.
    input_hash: Option<u64>,
    /// `None` as well if its `system` or `attachments` cannot be used.
    extras_hash: Option<u64>,
    is_done: bool,
    /// Its latest line, if that holds no answer.
    earlier: Option<Box<EarlierFailure>>,
    /// How many of its output lines are obsolete, because a later line replaces them.
    replaced: u32,
}

/// An output line of an earlier run that holds no answer. It is removed only after its replacement is written.
#[derive(Clone)]
pub struct EarlierFailure {
    pub status: Status,
    /// The row got no reply.
    pub retry: bool,
    /// It is not to be asked again.
    is_final: bool,
    pub is_edited: bool,
    pub cost: Cost,
    message: Option<String>,
}

impl EarlierFailure {
    pub fn has_same_error(&self, error: &Error) -> bool {
        self.message.as_deref() == json!(error)["message"].as_str()
    }
}

#[derive(Default)]
pub struct Plan {
    /// By the id's JSON text, which tells `1` from `"1"`.
    ids: HashMap<String, RowState>,
    /// Rows that ask something, done or not.
    pub usable: u64,
    /// Rows that cannot be asked.
    pub rejected: u64,
    pub first_problem: Option<String>,
    /// Some row's `system` or `attachments` cannot be used. That counts only if the row is not done.
    pub has_bad_extras: bool,
    /// The first few fields of the input that are not sent.
    pub unused: BTreeSet<String>,
    /// Results that earlier runs left, and how many of them hold no answer.
    pub kept: u64,
    pub kept_unanswered: u64,
    /// Output lines of earlier runs for unusable rows without an id. Each run writes these again.
    stale: u32,
    /// The last line of the input that has an answer.
    last_answered: u64,
    /// Whether the output has obsolete lines to remove.
    pub has_obsolete_lines: bool,
    /// The worst of the kept results.
    pub exit: Option<Exit>,
}

impl Plan {
    pub fn new(input: &Input, factory: &CallFactory) -> io::Result<Self> {
        let mut plan = Self::default();
        for row in input.rows()? {
            let row = row?;
            if let Entry::Vacant(entry) = plan.ids.entry(row.id.to_string()) {
                let question = row.question.as_ref().ok();
                let input_hash = question.map(|question| record::input_hash(factory.system(), &question.turns));
                let extras = question.and_then(|question| question.extras(&input.folder).ok());
                plan.has_bad_extras |= question.is_some() && extras.is_none();
                let extras_hash = extras.as_ref().map(|extras| record::extras_hash(extras, factory.min_confidence()));
                entry.insert(RowState {
                    line: row.line,
                    input_hash,
                    extras_hash,
                    is_done: false,
                    earlier: None,
                    replaced: 0,
                });
            }
            let Row { line, question, .. } = plan.reject_duplicate(row);
            match question {
                Ok(question) => {
                    plan.usable += 1;
                    let free = MAX_UNUSED_FIELDS.saturating_sub(plan.unused.len());
                    plan.unused.extend(question.unused.into_iter().take(free));
                }
                Err(problem) => plan.reject(line, &problem),
            }
        }
        Ok(plan)
    }

    fn reject(&mut self, line: u64, problem: &str) {
        self.rejected += 1;
        self.first_problem.get_or_insert_with(|| format!("line {line}: {problem}"));
    }

    /// Why `row` cannot be asked, once the earlier results are known.
    pub fn problem(&mut self, row: &Row, folder: &Path) -> Option<String> {
        let question = match &row.question {
            Ok(question) => question,
            Err(problem) => return Some(problem.clone()),
        };
        self.ids.get(&row.id.to_string()).filter(|state| state.extras_hash.is_none() && !state.is_done)?;
        let problem = question.extras(folder).err().unwrap_or_else(|| "an attachment has changed meanwhile".into());
        self.usable -= 1;
        self.reject(row.line, &problem);
        Some(problem)
    }

    /// Rejects a row whose id an earlier row has, so that an id names one result.
    pub fn reject_duplicate(&self, row: Row) -> Row {
        match self.ids.get(&row.id.to_string()) {
            Some(first) if first.line != row.line && !row.id.is_null() => {
                let problem = format!("the id {} is already used on line {}", row.id, first.line);
                Row { line: row.line, id: Value::Null, question: Err(problem) }
            }
            _ => row,
        }
    }

    /// Reads an output line of an earlier run. A model's answer is never dropped: one that does not match the input is
    /// an error.
    pub fn add_earlier_record(&mut self, record: Record, schema_hash: &str, retry_failed: bool) -> Result<(), String> {
        if record.schema_hash != schema_hash {
            return Err("was made with another schema; name another output".into());
        }
        let Record { id, status, retry, input_hash, attempts, usage, .. } = record;
        let Some(state) = self.ids.get_mut(&id.to_string()).filter(|_| !id.is_null()) else {
            if input_hash.is_none() && attempts == 0 {
                self.stale += 1;
                self.has_obsolete_lines = true;
                return Ok(());
            }
            return Err(format!(
                "has the id {id}, which is not in the input; remove that line, or name another output"
            ));
        };
        // A line without the second hash is from a release that sent neither `system` nor `attachments`.
        let is_edited = state.input_hash.map(record::hex) != input_hash
            || record.extras_hash.is_some_and(|hash| state.extras_hash.map(record::hex) != Some(hash));
        if state.is_done {
            return Err(format!("repeats the id {id}; remove one of the two lines"));
        }
        if state.earlier.take().is_some() {
            state.replaced += 1;
            self.has_obsolete_lines = true;
        }
        if status != Status::Generated {
            let is_final = !(retry || retry_failed || is_edited);
            let cost = Cost { attempts, usage };
            let message = record.error.filter(|_| retry).map(|error| error.message);
            state.earlier = Some(Box::new(EarlierFailure { status, retry, is_final, is_edited, cost, message }));
            return Ok(());
        }
        if is_edited {
            return Err(format!(
                "answers the id {id}, but that row (line {} of the input), its attachments, --system or an option for confidence has changed since; \
                 remove that answer to ask again, or name another output",
                state.line
            ));
        }
        state.is_done = true;
        self.kept += 1;
        self.last_answered = self.last_answered.max(state.line);
        Ok(())
    }

    /// Marks the rows with a final failure as done. Call it after the whole output has been read.
    pub fn keep_final_failures(&mut self) {
        for state in self.ids.values_mut() {
            if let Some(earlier) = state.earlier.take_if(|earlier| earlier.is_final) {
                state.is_done = true;
                self.kept += 1;
                self.kept_unanswered += 1;
                self.exit = self.exit.max(Some(earlier.status.into()));
            }
        }
    }

    pub fn earlier(&self, id: &Value) -> Option<&EarlierFailure> {
        self.ids.get(&id.to_string())?.earlier.as_deref()
    }

    /// Whether an earlier run answered later rows, and left this one without a line.
    pub fn was_skipped(&self, id: &Value) -> bool {
        self.ids.get(&id.to_string()).is_some_and(|state| state.earlier.is_none() && state.line < self.last_answered)
    }

    /// Notes that `id` has been given a new line.
    pub fn replace(&mut self, id: &Value) {
        if let Some(state) = self.ids.get_mut(&id.to_string()).filter(|state| state.earlier.is_some()) {
            state.earlier = None;
            state.replaced += 1;
            self.has_obsolete_lines = true;
        }
    }

    /// Whether the next output line for `id` is current. Call it in file order, because obsolete lines come first.
    pub fn is_current(&mut self, id: &Value) -> bool {
        let obsolete = match self.ids.get_mut(&id.to_string()).filter(|_| !id.is_null()) {
            Some(state) => &mut state.replaced,
            None => &mut self.stale,
        };
        if *obsolete == 0 {
            return true;
        }
        *obsolete -= 1;
        false
    }

    /// The hashes of a row that has yet to be asked.
    pub fn pending(&self, row: &Row) -> Option<Hashes> {
        let state = self.ids.get(&row.id.to_string()).filter(|state| state.line == row.line && !state.is_done)?;
        Some(Hashes { input: state.input_hash?, extras: state.extras_hash? })
    }
}
