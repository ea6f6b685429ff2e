//! Helpers for testing code that calls a model.

mod scripted;

pub use scripted::{Scripted, Step};
