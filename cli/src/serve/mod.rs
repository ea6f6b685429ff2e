//! `structured serve`: the gateway and its playground.
//!
//! A request passes the [`guard`], gets a slot and its body in [`admission`], and goes to [`call`] or [`schema`].

mod admission;
mod blocking;
mod call;
mod ceilings;
mod clients;
mod contracts;
mod evidence;
mod examples;
mod gateway;
mod guard;
mod job_pool;
mod memory;
mod metrics;
mod model;
mod playground;
mod rejection;
mod routes;
mod schema;
mod server;

use std::net::SocketAddr;
use std::sync::Arc;

use self::ceilings::Ceilings;
use self::gateway::Gateway;
use self::guard::{Access, Guard};
use self::job_pool::{JobPool, STACK_BYTES};
use self::memory::MemoryBudget;
use self::model::PublicModel;
use crate::exit::{CommandError, Exit};
use crate::models::Models;
use crate::schema::CompileOptions;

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
    schemas: CompileOptions,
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

impl Serve {
    pub fn run(self) -> Result<Exit, CommandError> {
        let grace_period = self.ceilings.grace_period();
        // Idle connections count towards this limit too.
        let connections = 1024 + 2 * self.ceilings.max_concurrent as usize;
        let guard = Guard::new(self.access, self.listen)?;
        let models: Vec<_> = self.models.connect()?.into_iter().map(PublicModel::new).collect();

        let cannot_serve =
            |error| CommandError::mistake(format_args!("cannot serve on {} (--listen): {error}", self.listen));
        let (job_pool, job_runtime) =
            JobPool::new(MemoryBudget::new(self.ceilings.job_memory_bytes())).map_err(cannot_serve)?;
        let gateway = Gateway::new(models, self.ceilings, guard, self.schemas.into(), job_pool);
        let router = routes::router(Arc::new(gateway));
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .thread_stack_size(STACK_BYTES)
            .max_blocking_threads(MAX_BLOCKING_THREADS)
            .enable_all()
            .build()
            .map_err(cannot_serve)?;
        let result = runtime.block_on(server::serve(self.listen, router, connections, grace_period));
        runtime.shutdown_background();
        job_runtime.shutdown_background();
        result.map_err(cannot_serve)
    }
}
