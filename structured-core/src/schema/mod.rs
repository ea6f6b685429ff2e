//! The nodes that a type or a run-time JSON Schema is compiled to, and their printed forms.

mod compiled;
mod constraint;
mod cost;
mod definitions;
mod dialect;
mod finding;
pub(crate) mod fingerprint;
mod format;
mod glance;
mod graph;
pub(crate) mod import;
mod node;
mod notes;
mod number;
mod object;
mod pattern;
mod print;
pub(crate) mod prompt;
pub(crate) mod stamp;

pub(crate) use compiled::{DRAFT_2020_12, Schema};
pub(crate) use constraint::{Constraint, words};
pub(crate) use cost::Cost;
pub(crate) use definitions::{Definitions, identifier};
pub use dialect::Dialect;
pub(crate) use finding::Finding;
pub(crate) use format::Format;
pub(crate) use graph::{Graph, Nodes};
pub use node::NodeId;
pub(crate) use node::{Array, Constants, Enum, Kind, Length, Node, Selector, StaysWhole, Text, Union};
pub(crate) use notes::{Condition, Description, Notes};
pub(crate) use number::{Bound, Number, Precision};
pub use object::Presence;
pub(crate) use object::{Field, Object};
pub(crate) use pattern::{Pattern, PatternError};
pub(crate) use print::{Audience, Printer};
