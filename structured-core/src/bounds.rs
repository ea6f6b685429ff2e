//! The traits that generic code may need to name. Only the derive implements them.
//!
//! `T: StructuredOutput` is enough for most functions. It implies [`Shape`] and [`Rules`].
//!
//! ```
//! use serde::Serialize;
//! use structured_core::bounds::Versioned;
//! use structured_core::{Error, StructuredOutput};
//!
//! fn migrate<T: StructuredOutput + Versioned + Serialize>(stored: &str) -> Result<String, Error> {
//!     T::from_stored(stored)?.value.to_stored()
//! }
//! ```

pub use crate::rules::{NoContext, Rules};
pub use crate::shape::Shape;
pub use crate::version::Versioned;
