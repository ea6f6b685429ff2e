//! `structured serve`: the gateway and its playground.
//!
//! A request passes the [`guard`], gets a slot and its body in [`admission`], and goes to [`call`] or [`schema`].

mod admission;
mod blocking;
mod call;
mod contracts;
mod guard;
mod job_pool;
mod memory;
mod metrics;
mod model;
mod playground;
mod rejection;
mod schema;
mod server;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use clap::value_parser;
use serde_json::{Value, json};
use structured_core::{Dialect, Provider, SchemaOptions};
use tokio::sync::Semaphore;

use self::contracts::Contracts;
use self::guard::{Access, Guard};
use self::job_pool::JobPool;
use self::memory::MemoryBudget;
use self::metrics::Metrics;
use self::model::PublicModel;
use self::rejection::Rejection;
use crate::exit::{CommandError, Exit};
use crate::models::Models;

/// Schemas and values are walked by recursion, so threads get as much stack as the main one.
const STACK_BYTES: usize = 8 << 20;
/// Threads for the slow steps of calls, beyond one for each core. A burst would otherwise start 512.
const MAX_BLOCKING_THREADS: usize = 64;

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    models: Models,
    /// Where to listen. Any address but loopback needs a bearer token in STRUCTURED_GATEWAY_TOKEN
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    #[command(flatten)]
    schemas: crate::schema::Options,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    ceilings: Ceilings,
}

/// Host names are not resolved, because whether a token is needed must not depend on DNS.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.strip_prefix("localhost:").map_or_else(|| text.into(), |port| format!("127.0.0.1:{port}"));
    text.parse().map_err(|_| "write an IP address and a port, such as 127.0.0.1:8080")
}

#[derive(clap::Args)]
#[command(next_help_heading = "Ceilings")]
struct Ceilings {
    /// Requests in flight. One more is answered with 429
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u32).range(1..=1_000_000))]
    max_concurrent: u32,
    /// The size of a request. A larger one is answered with 413
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 20, value_parser = value_parser!(u32).range(1..))]
    max_body_bytes: u32,
    /// The most attempts that a client may ask for
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..=12))]
    max_attempts: u32,
    /// Tokens in each reply
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = value_parser!(u32).range(1..))]
    max_output_tokens: u32,
    /// A call makes no further attempt once it has spent this many tokens
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = value_parser!(u64).range(1..))]
    max_total_tokens: u64,
    /// The deadline of each call
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
}

impl Ceilings {
    fn deadline(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }

    /// The memory for requests, responses and compiled schemas. It grows with the ceilings, from 384 MiB at their defaults.
    fn memory_bytes(&self) -> usize {
        let calls = (self.max_concurrent as usize).saturating_mul(call::CALL_BYTES);
        calls.saturating_add((self.max_body_bytes as usize).saturating_mul(160)).max(384 << 20)
    }

    /// The memory for compiling, validating and inspecting.
    fn job_memory_bytes(&self) -> usize {
        (self.max_body_bytes as usize).saturating_mul(320).max(320 << 20)
    }

    /// The time after which a request is dropped, even if its client has stopped reading the response.
    fn hard_deadline(&self) -> Duration {
        self.deadline() + Duration::from_secs(5)
    }
}

/// What all requests share.
struct Gateway {
    models: Vec<PublicModel>,
    ceilings: Ceilings,
    slots: Arc<Semaphore>,
    guard: Guard,
    memory: Arc<MemoryBudget>,
    job_pool: JobPool,
    schemas: SchemaOptions,
    /// The contracts of calls, and of values that are only validated.
    contracts: Contracts,
    validators: Contracts,
    metrics: Metrics,
}

impl Serve {
    pub fn run(self) -> Result<Exit, CommandError> {
        let grace_period = self.ceilings.hard_deadline();
        // Idle connections count towards this limit too.
        let connections = 1024 + 2 * self.ceilings.max_concurrent as usize;
        let guard = Guard::new(self.access, self.listen)?;
        let models: Vec<_> = self.models.connect()?.into_iter().map(PublicModel::new).collect();
        let dialects = models.iter().map(|model| model.profile().dialect);
        let cannot_serve =
            |error| CommandError::mistake(format_args!("cannot serve on {} (--listen): {error}", self.listen));
        let (job_pool, job_runtime) =
            JobPool::new(MemoryBudget::new(self.ceilings.job_memory_bytes())).map_err(cannot_serve)?;
        let gateway = Gateway {
            guard,
            contracts: Contracts::new([Dialect::JSON_SCHEMA].into_iter().chain(dialects)),
            validators: Contracts::new([]),
            models,
            memory: Arc::new(MemoryBudget::new(self.ceilings.memory_bytes())),
            job_pool,
            slots: Arc::new(Semaphore::new(self.ceilings.max_concurrent as usize)),
            ceilings: self.ceilings,
            schemas: self.schemas.into(),
            metrics: Metrics::new(),
        };
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .thread_stack_size(STACK_BYTES)
            .max_blocking_threads(MAX_BLOCKING_THREADS)
            .enable_all()
            .build()
            .map_err(cannot_serve)?;
        let result = runtime.block_on(server::serve(self.listen, routes(Arc::new(gateway)), connections, grace_period));
        runtime.shutdown_background();
        job_runtime.shutdown_background();
        result.map_err(cannot_serve)
    }
}

fn routes(gateway: Arc<Gateway>) -> Router {
    let routes = Router::new()
        .route("/v1/structured", post(call::complete))
        .route("/v1/validate", post(schema::validate))
        .route("/v1/inspect", post(schema::inspect))
        .route("/v1/models", get(models))
        .route("/metrics", get(metrics::report))
        .route("/health", get(async || Json(json!({ "status": "ok" }))))
        .merge(playground::routes())
        .fallback(async || Rejection::new(StatusCode::NOT_FOUND, "not_found", "calls go to POST /v1/structured"))
        .method_not_allowed_fallback(async || {
            Rejection::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "see the Allow header")
        })
        .layer(middleware::from_fn_with_state(gateway.clone(), guard::protect));
    gateway.guard.cors().into_iter().fold(routes, Router::layer).with_state(gateway)
}

/// `GET /v1/models`: what a client may ask for.
async fn models(State(gateway): State<Arc<Gateway>>) -> Json<Value> {
    let names: Vec<_> = gateway.models.iter().map(PublicModel::name).collect();
    Json(json!({ "models": names, "max_attempts": gateway.ceilings.max_attempts }))
}
