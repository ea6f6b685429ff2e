//! Runs work whose cost a client chooses, away from the threads that serve connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, panic, thread};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;

use super::STACK_BYTES;
use super::memory::Memory;
use super::rejection::Rejection;

/// A request that finds no free core in this time is told to come back.
const QUEUE_TIME: Duration = Duration::from_secs(10);

/// The allocator keeps for each thread much of what its largest job took, so jobs stay on a few threads of their own.
const MAX_THREADS: usize = 3;

/// One job for each thread runs at a time, and no more than there is memory for.
pub(super) struct Workshop {
    threads: Handle,
    cores: Arc<Semaphore>,
    memory: Memory,
}

/// Set once nobody waits for a job's result.
pub(super) type Cancelled = Arc<AtomicBool>;

impl Workshop {
    /// The runtime holds its threads, and has to outlive it.
    pub fn new(memory: Memory) -> io::Result<(Self, Runtime)> {
        let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let runtime =
            Builder::new_current_thread().max_blocking_threads(count).thread_stack_size(STACK_BYTES).build()?;
        Ok((Self { threads: runtime.handle().clone(), cores: Arc::new(Semaphore::new(count)), memory }, runtime))
    }

    /// `job` takes `bytes` at most.
    pub async fn run<T: Send + 'static>(
        &self,
        bytes: usize,
        job: impl FnOnce(Cancelled) -> T + Send + 'static,
    ) -> Result<T, Rejection> {
        struct Waiting(Cancelled);
        impl Drop for Waiting {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }

        let turn = async {
            let reservation = self.memory.wait_for(bytes).await?;
            let permit = self.cores.clone().acquire_owned().await;
            Ok::<_, Rejection>((reservation, permit))
        };
        let turn = tokio::time::timeout(QUEUE_TIME, turn).await.map_err(|_| Rejection::overloaded())??;
        let waiting = Waiting(Cancelled::default());
        let cancelled = Arc::clone(&waiting.0);
        let job = self.threads.spawn_blocking(move || {
            // The job holds it, since a job runs on for a moment after its client hangs up.
            let _turn = turn;
            job(cancelled)
        });
        Ok(job.await.unwrap_or_else(|error| panic::resume_unwind(Box::new(error))))
    }
}
