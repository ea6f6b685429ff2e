//! From text to a checked value.
//!
//! The [`machine`] reads the text once, accepts what plainly fits and writes a [`tape`]. The
//! [`inspect`]or goes over whatever is left in doubt, and [`de`] builds the Rust value from the tape.

mod de;
mod extract;
mod identity;
mod incremental;
mod inspect;
mod lex;
mod limits;
mod literal;
mod locate;
mod machine;
mod reading;
mod reasoning;
mod reply;
mod tape;

use std::cell::Cell;

use serde::de::DeserializeOwned;

pub(crate) use de::deserialize;
pub(crate) use identity::Identity;
pub use incremental::Reader;
pub(crate) use inspect::{Finding, Fit, Inspector, allowance};
pub use limits::Limits;
pub(crate) use machine::{Machine, Options};
pub(crate) use reading::{Reading, settle};
pub(crate) use reply::Origin;
pub(crate) use tape::{Progress, Tag, Tape, Token, View};

use crate::{Contract, Error};

/// Up to this size of text, a thread keeps its buffers for the next one.
const MAX_REUSED_BYTES: usize = 256 << 10;

thread_local! {
    static SPARE: Cell<Option<Box<Machine>>> = const { Cell::new(None) };
}

/// The syntax and schema stages on a whole, borrowed text.
#[inline]
pub(crate) fn from_json<T: DeserializeOwned + 'static>(contract: &Contract, text: &str) -> Result<T, Error> {
    let machine = check(contract, text)?;
    let root = machine.tape.root(text);
    let result = deserialize(root).map_err(|finding| invalid(contract, vec![*finding], root));
    keep(machine, text);
    result
}

/// All of that which does not depend on the type.
fn check(contract: &Contract, text: &str) -> Result<Box<Machine>, Error> {
    Limits::default().check_size(text.len()).map_err(|defect| Error::invalid(vec![defect]))?;
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let mut machine = spare.unwrap_or_else(|| Box::new(Machine::new(Options::default())));
    machine.start(contract.graph().root, 0);
    machine.read_alone(contract.graph(), text, true).map_err(|broken| Error::invalid(vec![broken.defect(text)]))?;
    if machine.needs_review || !contract.is_native() {
        let reviewed = reading::review(contract, text, &mut machine.tape, machine.needs_review, &mut Vec::new());
        if let Err(findings) = reviewed {
            let error = invalid(contract, findings, machine.tape.root(text));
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
fn invalid(contract: &Contract, findings: Vec<Finding>, root: View<'_>) -> Error {
    Error::invalid(locate::defects(contract.graph(), findings, root, None))
}

/// The same after extraction.
pub(crate) fn from_reply<T: DeserializeOwned + 'static>(contract: &Contract, text: &str) -> Result<T, Error> {
    let mut reading = Reading::new(contract.clone(), None, Options { is_reply: true, ..Options::default() });
    reading.origin = Some(Origin::Unknown);
    reading.append(text);
    reading.finish().map_err(Error::invalid)
}
