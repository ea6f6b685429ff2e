//! The thread that owns the model and answers one request after another.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use structured_core::provider::{Chunk, ChunkStream, Fault, Heartbeat, ProviderError, Reply, Request};

use super::model::Model;
use super::{Result, Settings};
use crate::connect::misconfigured;

/// A handle to the thread, which ends when the handle is dropped.
pub(super) struct Worker(mpsc::Sender<(Request, Caller)>);

/// Whoever waits for a reply.
pub(super) struct Caller {
    chunks: async_channel::Sender<Result<Chunk>>,
    heartbeat: Heartbeat,
}

impl Worker {
    pub fn start(settings: Settings) -> Result<Self> {
        let (sender, jobs) = mpsc::channel::<(Request, Caller)>();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(settings.threads)
            .thread_name(|index| format!("structured-local-{index}"))
            .build()
            .map_err(|error| {
                misconfigured("the embedded model's threads cannot start").with_detail(error.to_string())
            })?;
        // The loop occupies one thread of the pool. The others help with its parallel work.
        pool.spawn(move || {
            let mut model = None;
            for (request, caller) in jobs {
                // The model is out of its slot while it runs, so a panic in a dependency leaves no broken state.
                let reply = catch_unwind(AssertUnwindSafe(|| answer(&mut model, &settings, &request, &caller)));
                caller.send(reply.unwrap_or_else(|_| Err(stopped())).map(Chunk::End));
            }
        });
        Ok(Self(sender))
    }

    pub fn submit(&self, request: Request) -> Result<ChunkStream<'static>> {
        let (sender, chunks) = async_channel::unbounded();
        let caller = Caller { chunks: sender, heartbeat: request.heartbeat.clone() };
        self.0.send((request, caller)).map_err(|_| stopped())?;
        Ok(Box::pin(chunks))
    }
}

fn answer(slot: &mut Option<Model>, settings: &Settings, request: &Request, caller: &Caller) -> Result<Reply> {
    caller.check_cancelled()?;
    let mut model = match slot.take() {
        Some(model) => model,
        None => Model::load(&settings.source.open(&settings.hub, caller)?)?,
    };
    let reply = model.answer(request, settings.skip_forced_tokens, caller);
    *slot = Some(model);
    reply
}

impl Caller {
    /// Fails if the call has been dropped, so that `?` abandons the work. It also sends a heartbeat, so that slow work
    /// does not time out.
    pub fn check_cancelled(&self) -> Result<()> {
        self.heartbeat.beat();
        if self.chunks.is_closed() {
            Err(ProviderError::new(Fault::Unavailable, "the call was dropped"))
        } else {
            Ok(())
        }
    }

    pub fn send(&self, chunk: Result<Chunk>) {
        // It fails only when nobody listens any more.
        let _ = self.chunks.try_send(chunk);
    }
}

pub(super) fn stopped() -> ProviderError {
    ProviderError::new(Fault::BadResponse, "the embedded model stopped without a reply")
}
