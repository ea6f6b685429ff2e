//! A provider as a call holds it: borrowed from the caller, or shared with a client.

use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;

use futures_lite::{FutureExt, StreamExt, future, stream};

use crate::provider::{Chunk, ChunkStream, Profile, Provider, Request};

#[derive(Clone)]
pub(super) enum Model<'a> {
    Borrowed(&'a dyn Provider),
    Shared(Arc<dyn Provider>),
}

impl<'a> Model<'a> {
    pub fn profile(&self) -> &Profile {
        match self {
            Self::Borrowed(provider) => provider.profile(),
            Self::Shared(provider) => provider.profile(),
        }
    }

    /// Makes one request. Unless it `is_streamed`, the whole reply is the only chunk.
    pub fn ask(self, request: Request, is_streamed: bool) -> ChunkStream<'a> {
        match self {
            Self::Borrowed(provider) => chunks(provider, request, is_streamed),
            Self::Shared(provider) => owned_chunks(provider, request, is_streamed),
        }
    }
}

fn chunks(provider: &dyn Provider, request: Request, is_streamed: bool) -> ChunkStream<'_> {
    if is_streamed {
        return provider.stream(request);
    }
    Box::pin(stream::once_future(provider.send(request)).map(|reply| reply.map(Chunk::End)))
}

/// Only an async block can hold both a provider and a stream that borrows it. It hands each chunk out through a slot.
fn owned_chunks(provider: Arc<dyn Provider>, request: Request, is_streamed: bool) -> ChunkStream<'static> {
    let slot = Arc::new(Mutex::new(None));
    let inlet = Arc::clone(&slot);
    let mut owner = Box::pin(async move {
        let mut chunks = chunks(&*provider, request, is_streamed);
        // It never ends, and is dropped with the stream.
        future::poll_fn(|context| {
            *inlet.lock().unwrap_or_else(PoisonError::into_inner) = Some(chunks.poll_next(context));
            Poll::<()>::Pending
        })
        .await;
    });
    Box::pin(stream::poll_fn(move |context| {
        let _ = owner.poll(context);
        slot.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or(Poll::Pending)
    }))
}
