//! Lowers a schema once for each dialect.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde_json::Value;

use super::Wire;
use crate::schema::{Dialect, Schema, with_choices};

/// The most memory that one schema's wire forms keep.
const MAX_KEPT_BYTES: usize = 32 << 20;
/// How many sets of choices a schema keeps the narrowed form of.
const MAX_KEPT_CHOICES: usize = 32;

/// A schema, with the wire forms that it has been lowered to so far. It is all that a call needs of a contract.
pub(crate) struct Compiled {
    pub schema: Arc<Schema>,
    wires: Mutex<Vec<(Dialect, Cached)>>,
    /// The one that was used last is first.
    narrowed: Mutex<VecDeque<Narrowed>>,
}

struct Narrowed {
    path: String,
    /// The values, as the JSON of their list.
    choices: Vec<u8>,
    compiled: Arc<Compiled>,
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
        Self { schema, wires: Mutex::default(), narrowed: Mutex::default() }
    }

    /// The schema with the field at `path` limited to `choices`, the JSON of a list. Fails with the reason why it cannot
    /// be.
    pub fn with_choices(&self, path: &str, choices: Vec<u8>) -> Result<Arc<Self>, String> {
        let cache = || self.narrowed.lock().unwrap_or_else(PoisonError::into_inner);
        {
            let mut cache = cache();
            let position = cache.iter().position(|known| known.choices == choices && known.path == path);
            if let Some(known) = position.and_then(|position| cache.remove(position)) {
                let compiled = Arc::clone(&known.compiled);
                cache.push_front(known);
                return Ok(compiled);
            }
        }
        let values: Vec<Value> = serde_json::from_slice(&choices).map_err(|error| error.to_string())?;
        let graph = with_choices(&self.schema, path, &values)?;
        let compiled = Arc::new(Self::new(Arc::new(self.schema.narrowed(graph))));
        let mut cache = cache();
        cache.truncate(MAX_KEPT_CHOICES - 1);
        cache.push_front(Narrowed { path: path.into(), choices, compiled: Arc::clone(&compiled) });
        Ok(compiled)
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
