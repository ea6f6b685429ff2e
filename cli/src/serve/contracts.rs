//! Compiles clients' schemas away from the threads that serve connections, and remembers the busiest ones.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{panic, thread};

use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use serde_json::value::RawValue;
use structured_core::{Contract, SchemaOptions};
use tokio::sync::Semaphore;

use super::pace::Pace;
use super::rejection::Rejection;

const MAX_CONTRACTS: u64 = 256;
const MAX_SCHEMA_BYTES: u64 = 4 << 20;
/// A request that finds no free core in this time is told to come back.
const QUEUE_TIME: Duration = Duration::from_secs(10);

/// By the schema's exact text, so that a known schema is not even parsed.
type Known = Cache<Box<str>, (Contract, Pace), ByLength>;

struct ByLength;

impl Weighter<Box<str>, (Contract, Pace)> for ByLength {
    fn weight(&self, schema: &Box<str>, _: &(Contract, Pace)) -> u64 {
        (schema.len() as u64).max(MAX_SCHEMA_BYTES / MAX_CONTRACTS)
    }
}

pub(super) struct Contracts {
    pub options: SchemaOptions,
    known: Mutex<Known>,
    cores: Arc<Semaphore>,
}

impl Contracts {
    pub fn new(options: SchemaOptions) -> Self {
        let cores = Semaphore::new(thread::available_parallelism().map_or(1, usize::from));
        Self { options, known: Mutex::new(Cache::with_weighter(MAX_SCHEMA_BYTES, ByLength)), cores: Arc::new(cores) }
    }

    pub async fn get(&self, schema: Box<RawValue>) -> Result<(Contract, Pace), Rejection> {
        if let Some(known) = self.known().get(schema.get()) {
            return Ok(known.clone());
        }
        let options = self.options;
        let (contract, schema) = self.compute(move || (compile(&schema, options), schema)).await?;
        let new = (contract?, Pace::default());
        self.known().insert(schema.into(), new.clone());
        Ok(new)
    }

    /// Runs work whose cost a client chooses. One job a core runs at a time, which bounds the memory that they take.
    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Rejection> {
        let core = tokio::time::timeout(QUEUE_TIME, self.cores.clone().acquire_owned()).await;
        let core = core.map_err(|_| Rejection::overloaded())?;
        let job = tokio::task::spawn_blocking(move || {
            // The job holds it, since a job runs on after its client hangs up.
            let _core = core;
            work()
        });
        Ok(job.await.unwrap_or_else(|error| panic::resume_unwind(Box::new(error))))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn compile(schema: &RawValue, options: SchemaOptions) -> Result<Contract, Rejection> {
    options.parse(schema.get()).map_err(|error| Rejection::bad_schema(error.explain()))
}
