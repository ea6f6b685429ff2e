//! Runs jobs whose cost a client controls (compiling, validating and inspecting) on threads that serve no connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, panic, thread};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;

use super::memory::MemoryBudget;
use super::rejection::Rejection;

/// Schemas and values are walked by recursion, so threads get as much stack as the main one.
pub(super) const STACK_BYTES: usize = 8 << 20;

/// A job that gets no thread or no memory within this time is rejected with a 429.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(10);

/// The most jobs that run at once. A small limit bounds the processor time and the stacks that clients' schemas can
/// take. The memory of the jobs has a budget of its own.
const MAX_THREADS: usize = 3;

/// Runs one job per thread, within a memory budget. The threads belong to a separate runtime, so jobs and calls never
/// wait for each other's blocking threads.
pub(super) struct JobPool {
    runtime: Handle,
    free_threads: Arc<Semaphore>,
    memory: MemoryBudget,
}

/// Set once nobody waits for a job's result.
pub(super) type Cancelled = Arc<AtomicBool>;

impl JobPool {
    /// The returned runtime owns the threads, and must outlive the pool.
    pub fn new(memory: MemoryBudget) -> io::Result<(Self, Runtime)> {
        let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let runtime =
            Builder::new_current_thread().max_blocking_threads(count).thread_stack_size(STACK_BYTES).build()?;
        Ok((Self { runtime: runtime.handle().clone(), free_threads: Arc::new(Semaphore::new(count)), memory }, runtime))
    }

    /// Runs `job` once a thread is free and `bytes`, its peak memory, can be reserved.
    pub async fn run<T: Send + 'static>(
        &self,
        bytes: usize,
        job: impl FnOnce(Cancelled) -> T + Send + 'static,
    ) -> Result<T, Rejection> {
        struct CancelOnDrop(Cancelled);
        impl Drop for CancelOnDrop {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }

        let permits = async {
            let reservation = self.memory.wait_for(bytes).await?;
            let permit = self.free_threads.clone().acquire_owned().await;
            Ok::<_, Rejection>((reservation, permit))
        };
        let permits = tokio::time::timeout(QUEUE_TIMEOUT, permits).await.map_err(|_| Rejection::overloaded())??;
        let cancel_on_drop = CancelOnDrop(Cancelled::default());
        let cancelled = Arc::clone(&cancel_on_drop.0);
        let job = self.runtime.spawn_blocking(move || {
            // The job owns its permits, because it may still run for a moment after its client disconnects.
            let _permits = permits;
            job(cancelled)
        });
        Ok(job.await.unwrap_or_else(|error| panic::resume_unwind(Box::new(error))))
    }
}
