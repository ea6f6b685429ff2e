//! Helpers for testing code that calls a model.

mod checked_in;
mod scripted;

pub use checked_in::{assert_exported, assert_versioned};
pub use scripted::{Scripted, Step};

/// All the steps of checking, compiling and printing that this thread has taken. The library's own tests hold their
/// growth to the size of the input.
#[doc(hidden)]
pub fn steps_taken() -> u64 {
    crate::work::spent()
}
