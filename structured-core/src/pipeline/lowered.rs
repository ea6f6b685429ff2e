//! The public face of a wire form.

use std::fmt;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::Pipeline;
use crate::error::{Error, ErrorKind};
use crate::lowering::{Compiled, Enforcement, Wire};
use crate::reader::ReadOptions;
use crate::schema::{Dialect, Schema};
use crate::text::shorten;

/// A contract as one dialect carries it. Made by [`Contract::lower`](crate::Contract::lower); a call makes its own.
///
/// ```
/// use std::collections::BTreeMap;
/// use serde_json::json;
/// use structured_core::{Dialect, StructuredOutput};
///
/// let lowered = BTreeMap::<String, u8>::contract()?.lower(&Dialect::OPENAI)?;
/// let wire = lowered.encode(&json!({ "tea": 2 }))?;
/// assert_eq!(wire, json!({ "value": [{ "key": "tea", "value": 2 }] }));
/// assert_eq!(lowered.decode(&wire.to_string())?, json!({ "tea": 2 }));
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Lowered {
    schema: Arc<Schema>,
    wire: Arc<Wire>,
}

impl Lowered {
    pub(crate) fn new(compiled: &Compiled, dialect: &Dialect) -> Result<Self, Error> {
        let wire = compiled.wire(dialect).map_err(|reason| {
            Error::new(
                ErrorKind::Contract,
                format!("the {} dialect cannot carry this contract: {reason}", dialect.name),
            )
        })?;
        Ok(Self { schema: Arc::clone(&compiled.schema), wire })
    }

    /// The schema that the provider is sent.
    pub fn schema(&self) -> &Value {
        &self.wire.json_schema
    }

    /// The same as compact text, for a model that is not shown the schema.
    pub fn prompt(&self) -> &str {
        self.wire.prompt()
    }

    /// Each constraint of the contract, and who enforces it: the provider, only we, or nobody.
    pub fn explain(&self) -> Vec<Enforcement> {
        self.wire.explain(&self.schema.graph)
    }

    /// Writes a value of the contract in wire form.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`] if the value breaks the contract, and [`ErrorKind::Contract`] if the wire schema has
    /// no way to say it, as with an undeclared key of an object that lowering closed.
    pub fn encode(&self, value: &Value) -> Result<Value, Error> {
        let mut pipeline = Pipeline::new(Arc::clone(&self.schema), None, ReadOptions::default());
        pipeline.append(&value.to_string());
        pipeline.finish::<IgnoredAny>().map_err(Error::invalid)?;
        self.wire.encode(&self.schema.graph, pipeline.value()).ok_or_else(|| {
            let dialect = self.wire.dialect.name;
            Error::new(ErrorKind::Contract, format!("the {dialect} wire schema has no way to say this value"))
        })
    }

    /// Reads a reply in wire form, and checks it against the contract. It gives back whatever [`encode`](Self::encode)
    /// wrote, so it takes the control characters and the unnamed keys that a call would have repaired.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`], with every issue at its path in the contract's own form.
    pub fn decode(&self, reply: &str) -> Result<Value, Error> {
        let mut pipeline = self.pipeline(ReadOptions { is_reply: true, ..ReadOptions::default() });
        pipeline.append(reply);
        pipeline.finish().map_err(Error::invalid)
    }

    pub(crate) fn pipeline(&self, options: ReadOptions) -> Pipeline {
        let plan = (!self.wire.is_identity).then(|| Arc::clone(&self.wire.plan));
        Pipeline::new(Arc::clone(&self.schema), plan, options)
    }

    /// Fails if `provider` would refuse one of the keys in a tool's schema.
    pub(crate) fn check_tool_keys(&self, provider: &Dialect) -> Result<(), Error> {
        let is_plain = |key: &str| {
            (1..=64).contains(&key.len())
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
        };
        if provider.plain_tool_keys
            && let Some(key) = self.wire.keys().find(|key| !is_plain(key))
        {
            let problem = format!("{} refuses the key {:?} in a tool", provider.name, shorten(key, 100));
            return Err(Error::new(ErrorKind::Contract, problem));
        }
        Ok(())
    }

    pub(crate) fn shared_schema(&self) -> Arc<Value> {
        Arc::clone(&self.wire.json_schema)
    }

    /// Whether the model is only ever asked for an object.
    pub(crate) fn is_object(&self) -> bool {
        self.wire.plan.graph.is_object()
    }
}

impl fmt::Debug for Lowered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lowered({}, {})", self.schema.name, self.wire.dialect.name)
    }
}
