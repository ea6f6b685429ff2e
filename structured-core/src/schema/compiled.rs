//! A whole schema: its nodes, its name and version, and what the nodes leave out.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use super::import::Delegate;
use super::{Audience, Cost, Definitions, Graph, Printer, fingerprint, identifier, prompt, stamp};

pub(crate) const DRAFT_2020_12: &str = "https://json-schema.org/draft/2020-12/schema";

/// The compiled form of a type or of a run-time JSON Schema.
pub(crate) struct Schema {
    pub graph: Graph,
    pub name: String,
    pub version: u32,
    fingerprint: OnceLock<String>,
    /// It is a Rust type's.
    pub is_derived: bool,
    /// The run-time JSON Schema that it came from.
    pub source: Option<Value>,
    /// Checks the keywords that the graph leaves out.
    pub delegate: Option<Arc<Delegate>>,
    pub cost: Cost,
}

impl Schema {
    /// The schema of a Rust type.
    pub fn of_type(graph: Graph, version: u32) -> Arc<Self> {
        let cost = Cost::of_type(&graph);
        Self::new(graph, version, None, None, cost)
    }

    pub(super) fn new(
        graph: Graph,
        version: u32,
        source: Option<Value>,
        delegate: Option<Delegate>,
        cost: Cost,
    ) -> Arc<Self> {
        let name = graph.aliases(graph.root).find_map(|id| graph.notes(id).name.as_deref());
        let name = name.map_or("Output".into(), identifier);
        Arc::new(Self {
            graph,
            name,
            version,
            fingerprint: OnceLock::new(),
            is_derived: source.is_none(),
            source,
            delegate: delegate.map(Arc::new),
            cost,
        })
    }

    /// Other nodes under the same name. What the nodes leave out goes unchecked.
    pub fn with_graph(&self, graph: Graph) -> Self {
        // Lowering a run-time schema stays within that schema's budget.
        let cost = if self.source.is_some() {
            Cost { budget: 2 * self.cost.budget, ..self.cost }
        } else {
            Cost::of_type(&graph)
        };
        let name = self.name.clone();
        Self {
            graph,
            name,
            version: self.version,
            fingerprint: OnceLock::new(),
            is_derived: self.is_derived,
            source: None,
            delegate: None,
            cost,
        }
    }

    /// The same contract, with a `graph` that accepts less. Reports and traces go on naming the contract itself.
    pub fn narrowed(&self, graph: Graph) -> Self {
        let fingerprint = String::from(self.fingerprint()).into();
        let mut narrowed = Self { fingerprint, delegate: self.delegate.clone(), ..self.with_graph(graph) };
        narrowed.cost.budget = narrowed.cost.budget.max(Cost::of_type(&narrowed.graph).budget);
        narrowed
    }

    pub fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| fingerprint::fingerprint(self))
    }

    /// Whether the reader alone checks it, with no help from the `jsonschema` crate.
    #[inline]
    pub fn is_native(&self) -> bool {
        self.delegate.is_none()
    }

    /// Draft 2020-12 for a derived type, or the run-time schema as it was given.
    pub fn to_json_schema(&self) -> Value {
        if let Some(source) = &self.source {
            return source.clone();
        }
        let mut document = Map::from_iter([
            ("$schema".into(), DRAFT_2020_12.into()),
            ("$comment".into(), stamp::write(self).into()),
            ("title".into(), self.name.as_str().into()),
        ]);
        document.extend(Printer::new(&self.graph, Audience::Export, Definitions::named(&self.graph)).document());
        document.into()
    }

    /// Compact text for a model, or the JSON Schema if that text would be too large.
    pub fn to_prompt(&self) -> String {
        let text = self.within_budget(|| prompt::render(&self.graph, false));
        text.unwrap_or_else(|_| self.to_json_schema().to_string())
    }

    /// Runs a job that writes the contract out.
    pub fn within_budget<T>(&self, job: impl FnOnce() -> T) -> Result<T, String> {
        Cost::write([self.cost], job)
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schema({})", self.name)
    }
}
