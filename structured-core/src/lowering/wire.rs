//! A schema in the form that one dialect takes.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::encode::Encoder;
use super::explain::explain;
use super::{Enforcement, Plan, capacity};
use crate::json::View;
use crate::schema::{Audience, Definitions, Dialect, Graph, Printer, Schema, prompt};
use crate::work;

/// The memory of a node's copy in the plan.
const BYTES_PER_NODE: usize = 400;

pub(crate) struct Wire {
    pub dialect: Dialect,
    pub plan: Arc<Plan>,
    /// A wire value is the contract's value just as it is, so there is nothing to raise.
    pub is_identity: bool,
    pub json_schema: Arc<Value>,
    prompt: OnceLock<String>,
    /// About how much memory all this takes.
    pub(super) bytes: usize,
}

impl Wire {
    /// Fails with the reason why `dialect` cannot carry `schema`.
    pub(super) fn new(schema: &Schema, dialect: &Dialect) -> Result<Self, String> {
        let wire = schema.within_budget(|| Self::lower(schema, dialect));
        wire.unwrap_or_else(|reason| Self::as_given(schema, dialect).ok_or(reason))
    }

    fn lower(schema: &Schema, dialect: &Dialect) -> Result<Self, String> {
        let smallest = Self::with_spare_unions(schema, dialect, None)?;
        if !dialect.skips_optional_fields || work::is_exhausted() {
            return smallest.within_limits();
        }
        // The unions that the dialect has left over make nullable the fields that its model could skip.
        let spare = capacity::spare_unions(&smallest.json_schema, dialect)?;
        let safer = Self::with_spare_unions(schema, dialect, Some(spare));
        safer.and_then(Self::within_limits).or_else(|_| smallest.within_limits())
    }

    /// A run-time schema as its author wrote it, if the dialect enforces nothing and so takes any.
    fn as_given(schema: &Schema, dialect: &Dialect) -> Option<Self> {
        let takes_it = *dialect == Dialect::JSON_SCHEMA || (*dialect == Dialect::LOOSE && schema.graph.is_object());
        let source = schema.source.as_ref().filter(|_| takes_it)?;
        Some(Self {
            dialect: *dialect,
            plan: Arc::new(Plan::identity(&schema.graph)),
            is_identity: true,
            json_schema: Arc::new(source.clone()),
            prompt: source.to_string().into(),
            bytes: schema.cost.bytes,
        })
    }

    fn within_limits(self) -> Result<Self, String> {
        capacity::check_size(&self.json_schema, &self.dialect).map(|()| self)
    }

    /// `spare_unions` is how many unions may be added for fields that the model could skip. `None` leaves them optional.
    fn with_spare_unions(schema: &Schema, dialect: &Dialect, spare_unions: Option<usize>) -> Result<Self, String> {
        let before = work::spent();
        let plan = Plan::new(schema, dialect, spare_unions)?;
        capacity::check_shape(&plan.graph, dialect)?;
        let document =
            Printer::new(&plan.graph, Audience::Provider(dialect), Definitions::shared(&plan.graph)).document();
        Ok(Self {
            dialect: *dialect,
            is_identity: plan.is_identity(),
            plan: Arc::new(plan),
            json_schema: Arc::new(document.into()),
            prompt: OnceLock::new(),
            bytes: (work::spent() - before) as usize * work::BYTES_PER_STEP + schema.graph.nodes.len() * BYTES_PER_NODE,
        })
    }

    /// The wire schema as compact text.
    pub fn prompt(&self) -> &str {
        self.prompt.get_or_init(|| prompt::render(&self.plan.graph, !self.dialect.optional_fields))
    }

    /// Who enforces each constraint of `contract`, the graph that this was lowered from.
    pub fn explain(&self, contract: &Graph) -> Vec<Enforcement> {
        explain(contract, &self.plan.graph, &self.dialect)
    }

    /// A valid `value` of `contract` in wire form. `None` if the wire schema has no way to say it.
    pub fn encode(&self, contract: &Graph, value: View<'_>) -> Option<Value> {
        let mut encoder = Encoder { contract, plan: &self.plan, dialect: &self.dialect, steps_used: 0 };
        encoder.value(self.plan.graph.root, value)
    }

    /// Every key that the wire schema declares.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        capacity::keys(&self.plan.graph)
    }
}
