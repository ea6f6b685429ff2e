//! The parts that take text to a checked value.
//!
//! The [`machine`] reads the text once, accepts what clearly fits and writes a tape. The
//! [`inspect`]or goes over whatever is left, and [`de`] builds the Rust value from the tape.

mod applicable;
mod de;
mod extract;
mod inspect;
mod limits;
pub(crate) mod locate;
mod machine;
mod partial;
mod reasoning;
pub(crate) mod reply;

pub(crate) use applicable::{Applicable, Resolver};
pub(crate) use de::deserialize;
pub(crate) use extract::Extractor;
pub(crate) use inspect::{Fit, Inspector, allowance, inspect_and_normalise, metered};
pub use limits::Limits;
pub(crate) use machine::{Machine, ReadOptions};
pub(crate) use partial::Checkpoint;
pub use partial::Partial;
pub(crate) use reply::ReplySource;
