//! A text that is already whole. Strict JSON needs no copy of it, and reuses its thread's buffers.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Pipeline;
use super::review::review;
use crate::error::Error;
use crate::json::View;
use crate::reader::{Limits, Machine, ReadOptions, ReplySource, deserialize, locate};
use crate::schema::{Finding, Graph, NodeId, Nodes, Schema};

/// Up to this size of text, a thread keeps its buffers for the next one.
const MAX_REUSED_BYTES: usize = 256 << 10;

thread_local! {
    static SPARE: Cell<Option<Box<Machine>>> = const { Cell::new(None) };
}

/// The syntax and schema stages on a whole, borrowed text.
#[inline]
pub(crate) fn from_json<T: DeserializeOwned + 'static>(schema: &Schema, text: &str) -> Result<T, Error> {
    let machine = check(schema, text)?;
    let root = machine.tape.root(text);
    let result = deserialize(root).map_err(|finding| invalid(schema, vec![*finding], root));
    keep(machine, text);
    result
}

/// The part of [`from_json`] that does not depend on the type, so that it is compiled once.
fn check(schema: &Schema, text: &str) -> Result<Box<Machine>, Error> {
    Limits::default().check_size(text.len()).map_err(|defect| Error::invalid(vec![defect]))?;
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let mut machine = spare.unwrap_or_else(|| Box::new(Machine::new(ReadOptions::default())));
    machine.start(schema.graph.root, 0);
    machine.read_alone(&schema.graph, text, true).map_err(|error| Error::invalid(vec![error.defect(text)]))?;
    if machine.needs_review || !schema.is_native() {
        let reviewed = review(schema, text, &mut machine.tape, machine.needs_review, &mut Vec::new());
        if let Err(findings) = reviewed {
            let error = invalid(schema, findings, machine.tape.root(text));
            keep(machine, text);
            return Err(error);
        }
    }
    Ok(machine)
}

#[inline]
fn keep(machine: Box<Machine>, text: &str) {
    if text.len() <= MAX_REUSED_BYTES {
        // This fails only while the thread is ending.
        let _ = SPARE.try_with(|spare| spare.set(Some(machine)));
    }
}

#[cold]
fn invalid(schema: &Schema, findings: Vec<Finding>, root: View<'_>) -> Error {
    Error::invalid(locate::defects(&schema.graph, findings, root, None))
}

/// [`from_json`], for JSON that has prose or reasoning around it.
pub(crate) fn from_reply<T: DeserializeOwned + 'static>(schema: &Arc<Schema>, text: &str) -> Result<T, Error> {
    let mut pipeline =
        Pipeline::new(Arc::clone(schema), None, ReadOptions { is_reply: true, ..ReadOptions::default() });
    pipeline.source = Some(ReplySource::Unknown);
    pipeline.append(text);
    pipeline.finish().map_err(Error::invalid)
}

/// Any strict JSON. Unlike `serde_json`, this refuses a repeated key and a number that would be rounded.
pub(crate) fn any_json(text: &str) -> Result<Value, Error> {
    static ANY: LazyLock<Result<Arc<Schema>, String>> =
        LazyLock::new(|| Graph::new(Nodes::default(), NodeId::ANY).map(|graph| Schema::of_type(graph, 1)));
    from_json(ANY.as_ref().map_err(Error::contract)?, text)
}
