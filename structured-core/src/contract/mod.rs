//! The public face of a compiled type or run-time schema.

mod options;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use options::SchemaOptions;

use crate::call::{Call, Models};
use crate::error::Error;
use crate::incremental::Reader;
use crate::lowering::{self, Compiled, Enforcement};
use crate::message::Messages;
use crate::pipeline::{self, Lowered};
use crate::schema::{Dialect, Graph, Schema};

/// What a value must be. Clones share one compiled form.
///
/// A derived type has one ([`StructuredOutput::contract`](crate::StructuredOutput::contract)). One built from a
/// JSON Schema offers the same calls, and gives `serde_json::Value`:
///
/// ```
/// use serde_json::json;
/// use structured_core::Contract;
///
/// let contract = Contract::from_schema(json!({ "type": "array", "items": { "type": "integer" } }))?;
/// assert_eq!(contract.from_json("[1, 2]")?, json!([1, 2]));
/// assert_eq!(contract.from_json("[1, true]").unwrap_err().issues()[0].path.to_string(), "[1]");
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Contract(pub(crate) Arc<Compiled>);

impl Contract {
    pub(crate) fn new(schema: Arc<Schema>) -> Self {
        Self(Arc::new(Compiled::new(schema)))
    }

    /// Compiles a JSON Schema of draft 4, 6, 7, 2019-09 or 2020-12. Formats are asserted, and nothing is fetched.
    ///
    /// For a schema that is still text, use [`str::parse`], which also refuses a repeated key.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Contract`](crate::ErrorKind::Contract), with the place in the schema, if the schema is
    /// invalid, refers to another document, is too large, or uses a keyword that needs the `jsonschema`
    /// feature while that is off. Also for what would check less than it seems to, such as a misspelt keyword or a
    /// vendor's wrapper; see [`SchemaOptions`].
    pub fn from_schema(schema: Value) -> Result<Self, Error> {
        SchemaOptions::default().compile(schema)
    }

    /// The type's name or the schema's title, in letters, digits and underscores.
    pub fn name(&self) -> &str {
        &self.0.schema.name
    }

    /// The type's `version`, or the one that an exported schema names. Otherwise 1.
    pub fn version(&self) -> u32 {
        self.0.schema.version
    }

    /// 16 hexadecimal digits that change when the JSON that it accepts does, and are the same in every build.
    ///
    /// Descriptions, the names of types, the order of fields, defaults and business rules are no part of it.
    pub fn fingerprint(&self) -> &str {
        self.0.schema.fingerprint()
    }

    /// The JSON Schema: draft 2020-12 for a derived type, or the run-time schema as it was given.
    pub fn schema(&self) -> Value {
        self.0.schema.to_json_schema()
    }

    /// The contract as compact, TypeScript-like text, as a model sees it in prompt mode.
    ///
    /// A schema that is too large to be written out in that way is given as it is.
    pub fn prompt(&self) -> String {
        self.0.schema.to_prompt()
    }

    /// About how many bytes it holds, with the wire forms that it has been lowered to. This is for weighing a cache.
    pub fn memory_usage(&self) -> usize {
        self.0.memory_usage()
    }

    /// Whether the reader alone checks it, with no help from the `jsonschema` crate.
    pub fn is_native(&self) -> bool {
        self.0.schema.is_native()
    }

    /// The wire schema for `dialect`, with the way back.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Contract`](crate::ErrorKind::Contract), with the reason, if the contract is too large or recursive
    /// for the dialect. A call then takes the provider's next mode.
    pub fn lower(&self, dialect: &Dialect) -> Result<Lowered, Error> {
        Lowered::new(&self.0, dialect)
    }

    /// What looks like a check in a run-time schema and is none: a format that we do not know, or a keyword that the
    /// schema's draft ignores.
    pub fn unchecked(&self) -> Vec<Enforcement> {
        lowering::unchecked(self.graph())
    }

    /// Checks strict JSON.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid), with every issue.
    pub fn from_json(&self, text: &str) -> Result<Value, Error> {
        pipeline::from_json(&self.0.schema, text)
    }

    /// Checks a model's reply, which may have fences, prose or reasoning around the JSON.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid), with every issue.
    pub fn from_reply(&self, text: &str) -> Result<Value, Error> {
        pipeline::from_reply(&self.0.schema, text)
    }

    /// Checks JSON that arrives in pieces.
    pub fn reader(&self) -> Reader<Value> {
        Reader::new(Ok(Arc::clone(&self.0.schema)))
    }

    /// Asks a model for a value that fits.
    pub fn complete<'a>(&self, provider: impl Models<'a>, messages: impl Into<Messages>) -> Call<'a, Value> {
        Call::new::<()>(Ok(Arc::clone(&self.0)), provider, messages.into(), ())
    }

    #[inline]
    pub(crate) fn graph(&self) -> &Graph {
        &self.0.schema.graph
    }
}

impl fmt::Debug for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Contract({})", self.name())
    }
}
