//! Rewrites a contract into what a provider can take, and a reply back into the contract's own form.

mod capacity;
mod dialect;
mod encode;
mod explain;
mod plan;
mod raise;
mod unions;

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use serde_json::Value;

pub use dialect::Dialect;
pub use explain::Enforcement;
pub(crate) use plan::Plan;
pub(crate) use raise::Raiser;

use crate::contract::{Audience, Definitions, Printer, prompt};
use crate::issue::shorten;
use crate::reader::{Options, Reading};
use crate::{Contract, Error, ErrorKind, work};

/// A contract as one dialect carries it. Made by [`Contract::lower`]; a call makes its own.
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
    contract: Contract,
    wire: Arc<Wire>,
}

struct Wire {
    dialect: Dialect,
    plan: Arc<Plan>,
    is_identity: bool,
    schema: Arc<Value>,
    prompt: OnceLock<String>,
    /// About how much memory all this takes.
    bytes: usize,
}

/// What a contract has been lowered to so far, or why it could not be.
#[derive(Default)]
pub(crate) struct WireCache(Mutex<Vec<(Dialect, Cached)>>);

enum Cached {
    Kept(Arc<Wire>),
    /// Past [`MAX_KEPT_BYTES`], a wire form lasts only while it is in use.
    Lent(Weak<Wire>),
    Refused(String),
}

/// The most memory that one contract's wire forms keep.
const MAX_KEPT_BYTES: usize = 32 << 20;

impl WireCache {
    pub fn memory_usage(&self) -> usize {
        let cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let lent =
            |(_, cached): &(Dialect, Cached)| if let Cached::Lent(wire) = cached { wire.upgrade() } else { None };
        kept_bytes(&cache) + cache.iter().filter_map(lent).map(|wire| wire.bytes).sum::<usize>()
    }

    fn get(&self, contract: &Contract, dialect: &Dialect) -> Result<Arc<Wire>, String> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match cache.iter().find(|(known, _)| known == dialect) {
            Some((_, Cached::Kept(wire))) => return Ok(Arc::clone(wire)),
            Some((_, Cached::Lent(wire))) if let Some(wire) = wire.upgrade() => return Ok(wire),
            Some((_, Cached::Refused(reason))) => return Err(reason.clone()),
            _ => cache.retain(|(known, _)| known != dialect),
        }
        let wire = contract.within_budget(|| Wire::new(contract, dialect));
        let wire = wire.unwrap_or_else(|reason| Wire::as_given(contract, dialect).ok_or(reason)).map(Arc::new);
        let cached = match &wire {
            Ok(wire) if kept_bytes(&cache) + wire.bytes <= MAX_KEPT_BYTES => Cached::Kept(Arc::clone(wire)),
            Ok(wire) => Cached::Lent(Arc::downgrade(wire)),
            Err(reason) => Cached::Refused(reason.clone()),
        };
        cache.push((*dialect, cached));
        wire
    }
}

fn kept_bytes(cache: &[(Dialect, Cached)]) -> usize {
    cache.iter().map(|(_, cached)| if let Cached::Kept(wire) = cached { wire.bytes } else { 0 }).sum()
}

impl Contract {
    /// The wire schema for `dialect`, with the way back.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Contract`], with the reason, if the contract is too large or recursive for the dialect.
    /// A call then takes the provider's next mode.
    pub fn lower(&self, dialect: &Dialect) -> Result<Lowered, Error> {
        match self.0.wires.get(self, dialect) {
            Ok(wire) => Ok(Lowered { contract: self.clone(), wire }),
            Err(reason) => Err(Error::new(
                ErrorKind::Contract,
                format!("the {} dialect cannot carry this contract: {reason}", dialect.name),
            )),
        }
    }

    /// What looks like a check in a run-time schema and is none: a format that we do not know, or a keyword that the
    /// schema's draft ignores.
    pub fn unchecked(&self) -> Vec<Enforcement> {
        let graph = self.graph();
        if graph.nodes.reachable(graph.root).iter().all(|id| graph.notes(*id).unchecked.is_empty()) {
            return Vec::new();
        }
        let all = explain::explain(graph, graph, &Dialect::JSON_SCHEMA);
        all.into_iter().filter(|constraint| !constraint.is_checked).collect()
    }
}

impl Wire {
    fn new(contract: &Contract, dialect: &Dialect) -> Result<Self, String> {
        let least = Self::with_room(contract, dialect, None)?;
        if !dialect.skips_optional_fields || work::is_exhausted() {
            return least.within_limits();
        }
        // Past the limit on unions, there is no room to share out.
        capacity::check_unions(&least.schema, dialect)?;
        let roomy = Self::with_room(contract, dialect, Some(capacity::spare_unions(&least.schema, dialect)));
        roomy.and_then(Self::within_limits).or_else(|_| least.within_limits())
    }

    /// A run-time schema as its author wrote it, if the dialect enforces nothing and so takes any.
    fn as_given(contract: &Contract, dialect: &Dialect) -> Option<Self> {
        let takes_it = *dialect == Dialect::JSON_SCHEMA || (*dialect == Dialect::LOOSE && contract.graph().is_object());
        let source = contract.0.source.as_ref().filter(|_| takes_it)?;
        Some(Self {
            dialect: *dialect,
            plan: Arc::new(Plan::identity(contract.graph())),
            is_identity: true,
            schema: Arc::new(source.clone()),
            prompt: source.to_string().into(),
            bytes: contract.0.cost.bytes,
        })
    }

    fn within_limits(self) -> Result<Self, String> {
        capacity::check_size(&self.schema, &self.dialect).map(|()| self)
    }

    /// `spare_unions` is how many unions may be added for fields that the model could skip. `None` leaves them optional.
    fn with_room(contract: &Contract, dialect: &Dialect, spare_unions: Option<usize>) -> Result<Self, String> {
        let before = work::spent();
        let plan = Plan::new(contract, dialect, spare_unions)?;
        capacity::check_shape(&plan.graph, dialect)?;
        let schema =
            Printer::new(&plan.graph, Audience::Provider(dialect), Definitions::shared(&plan.graph)).document().into();
        Ok(Self {
            dialect: *dialect,
            is_identity: plan.is_identity(),
            plan: Arc::new(plan),
            schema: Arc::new(schema),
            prompt: OnceLock::new(),
            bytes: (work::spent() - before) as usize * work::BYTES_PER_STEP + contract.graph().nodes.len() * 400,
        })
    }
}

impl Lowered {
    /// The schema that the provider is sent.
    pub fn schema(&self) -> &Value {
        &self.wire.schema
    }

    /// The same as compact text, for a model that is not shown the schema.
    pub fn prompt(&self) -> &str {
        self.wire.prompt.get_or_init(|| prompt::render(&self.wire.plan.graph, !self.wire.dialect.optional_fields))
    }

    /// Each constraint of the contract, and whether the provider enforces it only we do, or nobody does.
    pub fn explain(&self) -> Vec<Enforcement> {
        explain::explain(self.contract.graph(), &self.wire.plan.graph, &self.wire.dialect)
    }

    /// Writes a value of the contract in wire form.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`] if the value breaks the contract, and [`ErrorKind::Contract`] if the wire schema has
    /// no way to say it, as with an undeclared key of an object that lowering closed.
    pub fn encode(&self, value: &Value) -> Result<Value, Error> {
        let mut reading = Reading::new(self.contract.clone(), None, Options::default());
        reading.append(&value.to_string());
        reading.finish::<serde::de::IgnoredAny>().map_err(Error::invalid)?;
        let Wire { plan, dialect, .. } = &*self.wire;
        let mut encoder = encode::Encoder { contract: self.contract.graph(), plan, dialect, effort: 0 };
        let inexpressible = || {
            Error::new(ErrorKind::Contract, format!("the {} wire schema has no way to say this value", dialect.name))
        };
        encoder.value(plan.graph.root, reading.value()).ok_or_else(inexpressible)
    }

    /// Reads a reply in wire form, and checks it against the contract. It gives back whatever [`encode`](Self::encode)
    /// wrote, so it takes the control characters and the unnamed keys that a call would have repaired.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`], with every issue at its path in the contract's own form.
    pub fn decode(&self, reply: &str) -> Result<Value, Error> {
        let mut reading = self.reading(Options { is_reply: true, ..Options::default() });
        reading.append(reply);
        reading.finish().map_err(Error::invalid)
    }

    pub(crate) fn reading(&self, options: Options) -> Reading {
        Reading::new(self.contract.clone(), (!self.wire.is_identity).then(|| Arc::clone(&self.wire.plan)), options)
    }

    /// Fails if `provider` would refuse one of the keys in a tool's schema.
    pub(crate) fn check_tool_keys(&self, provider: &Dialect) -> Result<(), Error> {
        let is_plain = |key: &str| {
            (1..=64).contains(&key.len())
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
        };
        let refused =
            provider.plain_tool_keys.then(|| capacity::keys(&self.wire.plan.graph).find(|key| !is_plain(key)));
        let Some(Some(key)) = refused else { return Ok(()) };
        let problem = format!("{} refuses the key {:?} in a tool", provider.name, shorten(key, 100));
        Err(Error::new(ErrorKind::Contract, problem))
    }

    pub(crate) fn shared_schema(&self) -> Arc<Value> {
        Arc::clone(&self.wire.schema)
    }

    /// Whether the model is only ever asked for an object.
    pub(crate) fn is_object(&self) -> bool {
        self.wire.plan.graph.is_object()
    }
}

impl fmt::Debug for Lowered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lowered({}, {})", self.contract.name(), self.wire.dialect.name)
    }
}
