//! Helpers for testing code that calls a model.

mod checked_in;
mod scripted;

pub use checked_in::{assert_exported, assert_versioned};
pub use scripted::{Scripted, Step};
