//! The thread that owns the model and answers one request after another.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use structured_core::provider::{Chunk, ChunkStream, Reply, Request};

use super::caller::Caller;
use super::error::{Result, stopped};
use super::model::Model;
use super::source::{Hub, Source};
use crate::error::misconfigured;

#[derive(Clone)]
pub(super) struct Settings {
    pub source: Source,
    pub hub: Hub,
    /// Zero means one per core.
    pub threads: usize,
    pub skip_forced_tokens: bool,
}

/// A handle to the thread, which ends when the handle is dropped.
pub(super) struct Worker(mpsc::Sender<(Request, Caller)>);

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
        let (caller, chunks) = Caller::new(request.heartbeat.clone());
        self.0.send((request, caller)).map_err(|_| stopped())?;
        Ok(chunks)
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
