//! Typed, checked values from language models.
//!
//! Derive [`StructuredOutput`] on a type, and [`complete`](StructuredOutput::complete) asks a model for one. The
//! reply is checked in four stages (syntax, schema, business rules, authorization) and repaired within
//! limits. The call ends in a value, a fallback that is marked as degraded, or a precise [`Error`].
//!
//! ```
//! use structured_core::StructuredOutput;
//! use structured_core::testing::Scripted;
//!
//! #[derive(Debug, serde::Deserialize, StructuredOutput)]
//! struct Review {
//!     #[structured(range(min = 1, max = 5))]
//!     stars: u8,
//! }
//!
//! // A real one comes from `structured_providers::connect("ollama:smollm2")`.
//! let provider = Scripted::new([r#"{"stars": 10}"#, r#"{"stars": 5}"#]);
//! let review = Review::complete(&provider, "Ten out of ten!").blocking()?;
//! assert_eq!(review.stars, 5);
//! # Ok::<(), structured_core::Error>(())
//! ```

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
pub mod bounds;
mod builtin;
mod call;
mod contract;
mod diff;
mod error;
#[cfg(feature = "eval")]
pub mod eval;
mod evidence;
mod export;
mod field;
mod incremental;
mod issue;
mod json;
#[cfg(any(feature = "examples", feature = "eval"))]
mod labels;
mod lowering;
mod message;
mod output;
mod patch;
mod path;
mod pipeline;
pub mod provider;
mod reader;
mod report;
mod rules;
mod schema;
mod shape;
pub mod testing;
mod text;
mod tool;
mod version;
mod work;

#[cfg(feature = "garde")]
pub use builtin::garde;
#[cfg(feature = "validator")]
pub use builtin::validator;
pub use builtin::{Items, Opaque};
#[cfg(feature = "examples")]
pub use call::Examples;
pub use call::{
    Batch, Call, Client, Decision, Delta, Deltas, Ending, Event, Models, Outcome, OwnedEvent, Plain, Stream, Summary,
    WithFallback, WithReport,
};
pub use contract::{Contract, SchemaOptions};
pub use diff::Change;
pub use error::{Error, ErrorKind};
#[cfg(feature = "eval")]
pub use eval::Evaluation;
pub use export::{Export, Exported, Omission};
pub use field::{Evidence, Span};
pub use incremental::Reader;
pub use issue::{Issue, Stage};
#[cfg(any(feature = "examples", feature = "eval"))]
pub use labels::{Label, Labels};
pub use lowering::Enforcement;
pub use message::{Attachment, Message, Messages, Role};
pub use output::StructuredOutput;
pub use patch::Patch;
pub use path::{Path, Segment};
pub use pipeline::Lowered;
pub use provider::{Chain, Mode, Provider, Usage};
pub use reader::{Limits, Partial};
pub use report::{Attempt, AttemptOutcome, Report};
pub use rules::{Verdict, Violation, grounded};
pub use schema::Dialect;
pub use shape::Snapshot;
pub use structured_derive::StructuredOutput;
pub use version::Loaded;
