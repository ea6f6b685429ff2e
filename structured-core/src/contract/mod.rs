//! The one compiled form of a type or a run-time schema.

mod constraint;
mod definitions;
mod format;
mod glance;
mod graph;
pub(crate) mod import;
mod node;
mod notes;
mod number;
mod object;
mod options;
mod pattern;
mod print;
pub(crate) mod prompt;

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

pub(crate) use constraint::{Constraint, words};
pub(crate) use definitions::{Definitions, identifier};
pub(crate) use format::Format;
pub(crate) use graph::{Graph, Nodes};
pub use node::NodeId;
pub(crate) use node::{Array, Constants, Enum, JsonType, Kind, Length, Node, Selector, StaysWhole, Text, Union};
pub(crate) use notes::{Condition, Description, Notes};
pub use number::Num;
pub(crate) use number::{Bound, Decimal, Number, Precision};
pub use object::Presence;
pub(crate) use object::{Field, Object};
pub use options::SchemaOptions;
pub(crate) use pattern::{Pattern, PatternError};
pub(crate) use print::{Audience, Printer};

use crate::lowering::WireCache;
use crate::{Call, Chain, Error, Messages, Reader, reader, version, work};

pub(crate) const DRAFT_2020_12: &str = "https://json-schema.org/draft/2020-12/schema";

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

pub(crate) struct Compiled {
    pub graph: Graph,
    pub name: String,
    version: u32,
    fingerprint: OnceLock<String>,
    /// The run-time schema that it came from.
    pub source: Option<Value>,
    /// Checks the keywords that the graph leaves out.
    pub delegate: Option<import::Delegate>,
    pub wires: WireCache,
    pub cost: Cost,
}

/// What a contract has cost, and may cost.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// The steps that compiling it, or writing it out in any one form, may take.
    pub budget: usize,
    /// False if its nodes have multiplied so far that writing them out need not even be tried.
    pub is_writable: bool,
    /// The memory that it holds, apart from its wire forms.
    pub bytes: usize,
}

impl Cost {
    pub const OVER_BUDGET: &str = "the schema is too large once its unions, `allOf`s and references are multiplied out";

    /// The cost of a derived type, whose size is in the hands of the program's author.
    pub fn of_type(graph: &Graph) -> Self {
        let nodes = graph.nodes.reachable(graph.root).into_iter();
        let size = nodes.map(|id| graph.kind(id).weight() + graph.notes(id).weight()).sum();
        Self { budget: Self::budget(size), is_writable: true, bytes: size * work::BYTES_PER_STEP }
    }

    /// Linear in the `size` of what the author wrote, in steps.
    pub fn budget(size: usize) -> usize {
        work::BASE + 2 * size
    }
}

impl Contract {
    pub(crate) fn new(
        graph: Graph,
        version: u32,
        source: Option<Value>,
        delegate: Option<import::Delegate>,
        cost: Cost,
    ) -> Self {
        let name = graph
            .aliases(graph.root)
            .find_map(|id| graph.notes(id).name.as_deref())
            .map_or("Output".into(), identifier);
        let (fingerprint, wires) = Default::default();
        Self(Arc::new(Compiled { graph, name, version, fingerprint, source, delegate, wires, cost }))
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
        &self.0.name
    }

    /// The type's `version`, or the one that an exported schema names. Otherwise 1.
    pub fn version(&self) -> u32 {
        self.0.version
    }

    /// 16 hexadecimal digits that change when the JSON that it accepts does, and are the same in every build.
    ///
    /// Descriptions, the names of types, the order of fields, defaults and business rules are no part of it.
    pub fn fingerprint(&self) -> &str {
        self.0.fingerprint.get_or_init(|| version::fingerprint::fingerprint(self))
    }

    /// The JSON Schema: draft 2020-12 for a derived type, or the run-time schema as it was given.
    pub fn schema(&self) -> Value {
        if let Some(source) = &self.0.source {
            return source.clone();
        }
        let mut schema = Map::from_iter([
            ("$schema".into(), DRAFT_2020_12.into()),
            ("$comment".into(), version::stamp(self).into()),
            ("title".into(), self.name().into()),
        ]);
        schema.extend(Printer::new(self.graph(), Audience::Export, Definitions::named(self.graph())).document());
        schema.into()
    }

    /// The contract as compact, TypeScript-like text, as a model sees it in prompt mode.
    ///
    /// A schema that is too large to be written out in that way is given as it is.
    pub fn prompt(&self) -> String {
        self.within_budget(|| prompt::render(self.graph(), false)).unwrap_or_else(|_| self.schema().to_string())
    }

    /// About how many bytes it holds, with the wire forms that it has been lowered to. This is for weighing a cache.
    pub fn memory_usage(&self) -> usize {
        self.0.cost.bytes + self.0.wires.memory_usage()
    }

    /// Runs a job that writes the contract out.
    pub(crate) fn within_budget<T>(&self, job: impl FnOnce() -> T) -> Result<T, String> {
        let Cost { budget, is_writable, .. } = self.0.cost;
        is_writable.then(|| work::within(budget, job)).flatten().ok_or_else(|| Cost::OVER_BUDGET.into())
    }

    /// Whether the reader alone checks it, with no help from the `jsonschema` crate.
    pub fn is_native(&self) -> bool {
        self.0.delegate.is_none()
    }

    /// Checks strict JSON.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid), with every issue.
    pub fn from_json(&self, text: &str) -> Result<Value, Error> {
        reader::from_json(self, text)
    }

    /// Checks a model's reply, which may have fences, prose or reasoning around the JSON.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid), with every issue.
    pub fn from_reply(&self, text: &str) -> Result<Value, Error> {
        reader::from_reply(self, text)
    }

    /// Checks JSON that arrives in pieces.
    pub fn reader(&self) -> Reader<Value> {
        Reader::new(Ok(self.clone()))
    }

    /// Asks a model for a value that fits.
    pub fn complete<'a>(&self, provider: &'a (impl Chain + ?Sized), messages: impl Into<Messages>) -> Call<'a, Value> {
        Call::new(Ok(self.clone()), provider.providers(), messages.into(), &())
    }

    #[inline]
    pub(crate) fn graph(&self) -> &Graph {
        &self.0.graph
    }
}

impl fmt::Debug for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Contract({})", self.name())
    }
}
