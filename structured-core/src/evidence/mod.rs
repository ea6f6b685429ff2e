//! What speaks for each value of an answer: its place in the user's text, and the model's confidence in it.

mod alignment;
mod confidence;
mod dates;
mod grounding;
mod numbers;
mod placement;
mod quotes;
mod search;
mod spelt;
mod tokens;

pub(crate) use confidence::confidence;
pub(crate) use grounding::ground;
pub(crate) use quotes::is_quoted;
#[cfg(feature = "parts")]
pub(crate) use search::{Occurrences, Wanted};
