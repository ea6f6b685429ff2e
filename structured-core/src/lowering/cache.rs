//! Lowers a schema once for each dialect.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::Wire;
use crate::schema::{Dialect, Schema};

/// The most memory that one schema's wire forms keep.
const MAX_KEPT_BYTES: usize = 32 << 20;

/// A schema, with the wire forms that it has been lowered to so far. It is all that a call needs of a contract.
pub(crate) struct Compiled {
    pub schema: Arc<Schema>,
    wires: Mutex<Vec<(Dialect, Cached)>>,
}

enum Cached {
    Strong(Arc<Wire>),
    /// Past [`MAX_KEPT_BYTES`], a wire form lasts only while it is in use.
    Weak(Weak<Wire>),
    /// Why the dialect cannot carry the schema.
    Refused(String),
}

impl Compiled {
    pub fn new(schema: Arc<Schema>) -> Self {
        Self { schema, wires: Mutex::default() }
    }

    pub fn memory_usage(&self) -> usize {
        let cache = self.wires.lock().unwrap_or_else(PoisonError::into_inner);
        let in_use = cache.iter().filter_map(|(_, cached)| match cached {
            Cached::Weak(wire) => wire.upgrade(),
            Cached::Strong(_) | Cached::Refused(_) => None,
        });
        self.schema.cost.bytes + kept_bytes(&cache) + in_use.map(|wire| wire.bytes).sum::<usize>()
    }

    /// The wire form for `dialect`, or why there is none.
    pub fn wire(&self, dialect: &Dialect) -> Result<Arc<Wire>, String> {
        let mut cache = self.wires.lock().unwrap_or_else(PoisonError::into_inner);
        match cache.iter().find(|(known, _)| known == dialect) {
            Some((_, Cached::Strong(wire))) => return Ok(Arc::clone(wire)),
            Some((_, Cached::Weak(wire))) if let Some(wire) = wire.upgrade() => return Ok(wire),
            Some((_, Cached::Refused(reason))) => return Err(reason.clone()),
            _ => cache.retain(|(known, _)| known != dialect),
        }
        let wire = Wire::new(&self.schema, dialect).map(Arc::new);
        let cached = match &wire {
            Ok(wire) if kept_bytes(&cache) + wire.bytes <= MAX_KEPT_BYTES => Cached::Strong(Arc::clone(wire)),
            Ok(wire) => Cached::Weak(Arc::downgrade(wire)),
            Err(reason) => Cached::Refused(reason.clone()),
        };
        cache.push((*dialect, cached));
        wire
    }
}

fn kept_bytes(cache: &[(Dialect, Cached)]) -> usize {
    cache.iter().map(|(_, cached)| if let Cached::Strong(wire) = cached { wire.bytes } else { 0 }).sum()
}
