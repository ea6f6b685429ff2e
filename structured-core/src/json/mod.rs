//! JSON itself: its scalars, the tape that a value is read into, and when two values are the same.
//!
//! Nothing here knows about schemas.

mod as_written;
pub(crate) mod digest;
mod identity;
mod json_type;
pub(crate) mod lex;
mod number;
mod tape;

pub(crate) use as_written::AsWritten;
pub(crate) use identity::{Identity, repeated_items, repeated_keys};
pub(crate) use json_type::JsonType;
pub use number::Num;
pub(crate) use number::{Decimal, compare_literals};
pub(crate) use tape::{Progress, Tag, Tape, Token, View};
