//! The state that all requests share.

use std::sync::Arc;

use structured_core::{Dialect, Provider, SchemaOptions};
use tokio::sync::Semaphore;

use super::ceilings::Ceilings;
use super::clients::Clients;
use super::contracts::Contracts;
use super::guard::Guard;
use super::job_pool::JobPool;
use super::memory::MemoryBudget;
use super::metrics::Metrics;
use super::model::PublicModel;

pub(super) struct Gateway {
    pub clients: Clients,
    pub ceilings: Ceilings,
    pub slots: Arc<Semaphore>,
    pub guard: Guard,
    pub memory: Arc<MemoryBudget>,
    pub job_pool: Arc<JobPool>,
    pub schemas: SchemaOptions,
    /// The contracts of calls.
    pub contracts: Contracts,
    /// The contracts of `/v1/validate`, which need no wire form.
    pub validators: Contracts,
    pub metrics: Arc<Metrics>,
}

impl Gateway {
    pub fn new(
        models: Vec<PublicModel>,
        ceilings: Ceilings,
        guard: Guard,
        schemas: SchemaOptions,
        job_pool: JobPool,
    ) -> Self {
        let memory = Arc::new(MemoryBudget::new(ceilings.memory_bytes()));
        let job_pool = Arc::new(job_pool);
        let mut dialects = vec![Dialect::JSON_SCHEMA];
        dialects.extend(models.iter().map(|model| model.profile().dialect));
        Self {
            contracts: Contracts::new(&dialects, schemas, Arc::clone(&memory), Arc::clone(&job_pool)),
            validators: Contracts::new(&[], schemas, Arc::clone(&memory), Arc::clone(&job_pool)),
            slots: Arc::new(Semaphore::new(ceilings.max_concurrent as usize)),
            metrics: Arc::new(Metrics::new()),
            clients: Clients::new(models, &ceilings),
            ceilings,
            guard,
            memory,
            job_pool,
            schemas,
        }
    }
}
