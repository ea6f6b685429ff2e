//! Compiles clients' schemas, and caches the most used ones.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use serde_json::value::RawValue;
use structured_core::{Contract, Dialect, Lowered, SchemaOptions};

use super::blocking::BlockingPolicy;
use super::job_pool::JobPool;
use super::memory::{MemoryBudget, Reservation};
use super::rejection::Rejection;

const MAX_CONTRACTS: u64 = 256;
const MAX_CACHE_BYTES: u64 = 48 << 20;

pub(super) struct CompiledSchema {
    pub contract: Contract,
    pub blocking: BlockingPolicy,
    /// The length of its longest wire schema, which each call copies.
    pub wire_bytes: usize,
    bytes: usize,
    /// Kept alive, so that a call reuses them and need not lower the contract again.
    _wires: Vec<Lowered>,
    _reservation: Reservation,
}

/// By the schema's exact text, so that a known schema is not even parsed.
type ContractCache = Cache<Box<str>, Arc<CompiledSchema>, ByMemory>;

struct ByMemory;

impl Weighter<Box<str>, Arc<CompiledSchema>> for ByMemory {
    fn weight(&self, _: &Box<str>, compiled: &Arc<CompiledSchema>) -> u64 {
        (compiled.bytes as u64).max(MAX_CACHE_BYTES / MAX_CONTRACTS)
    }
}

pub(super) struct Contracts {
    /// Each contract is lowered to these when it is compiled, so that its full memory use is known.
    dialects: Arc<[Dialect]>,
    options: SchemaOptions,
    memory: Arc<MemoryBudget>,
    job_pool: Arc<JobPool>,
    cache: Mutex<ContractCache>,
}

impl Contracts {
    pub fn new(
        dialects: &[Dialect],
        options: SchemaOptions,
        memory: Arc<MemoryBudget>,
        job_pool: Arc<JobPool>,
    ) -> Self {
        Self {
            dialects: dialects.into(),
            options,
            memory,
            job_pool,
            cache: Mutex::new(Cache::with_weighter(MAX_CACHE_BYTES, ByMemory)),
        }
    }

    pub async fn get(&self, schema: Box<RawValue>) -> Result<Arc<CompiledSchema>, Rejection> {
        if let Some(compiled) = self.cache().get(schema.get()) {
            return Ok(Arc::clone(compiled));
        }
        let options = self.options;
        let dialects = Arc::clone(&self.dialects);
        let memory = Arc::clone(&self.memory);
        let job = self.job_pool.run(peak_bytes(&schema), move |_| {
            let contract = compile(&schema, options)?;
            let wires = lower(&contract, &dialects)?;
            let wire_bytes = wires.iter().map(|wire| wire.schema().to_string().len()).max().unwrap_or(0);
            // Doubled, because a call in another mode makes further wire forms.
            let bytes = schema.get().len() + contract.memory_usage() * if wires.is_empty() { 1 } else { 2 };
            let _reservation = memory.reserve(bytes)?;
            let blocking = BlockingPolicy::default();
            let compiled = CompiledSchema { contract, blocking, wire_bytes, bytes, _wires: wires, _reservation };
            Ok((schema, Arc::new(compiled)))
        });
        let (schema, compiled) = job.await.flatten()?;
        self.cache().insert(schema.into(), Arc::clone(&compiled));
        Ok(compiled)
    }

    fn cache(&self) -> MutexGuard<'_, ContractCache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A dialect that cannot express the contract is skipped, as a call would skip it. Only a failure for plain JSON Schema
/// is an error, because then no mode can work.
fn lower(contract: &Contract, dialects: &[Dialect]) -> Result<Vec<Lowered>, Rejection> {
    let wire = |dialect: &Dialect| match contract.lower(dialect) {
        Err(error) if *dialect == Dialect::JSON_SCHEMA => Some(Err(Rejection::bad_schema(error))),
        wire => wire.ok().map(Ok),
    };
    dialects.iter().filter_map(wire).collect()
}

/// The most memory that compiling `schema` and writing it out takes. Nested unions multiply, so even a short schema can
/// need much.
pub(super) fn peak_bytes(schema: &RawValue) -> usize {
    (150 << 20) + 100 * schema.get().len()
}

pub(super) fn compile(schema: &RawValue, options: SchemaOptions) -> Result<Contract, Rejection> {
    options.parse(schema.get()).map_err(|error| Rejection::bad_schema(error.explain()))
}
