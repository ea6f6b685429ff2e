//! The [`Provider`] for a model behind an HTTP API.

use futures_lite::stream;
use structured_core::Provider;
use structured_core::provider::{Chunk, ChunkStream, Profile, ReplyFuture, Request};

use super::backend::Backend;
use super::exchange::Exchange;
use super::pool;

pub(super) struct HttpProvider {
    pub backend: Backend,
}

impl Provider for HttpProvider {
    fn profile(&self) -> &Profile {
        &self.backend.profile
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        Box::pin(async move {
            let mut exchange = Exchange::new(&self.backend, request);
            let read = pool::drive(self.backend.own_client.as_ref(), exchange.read_to_end()).await?;
            exchange.finish(read)
        })
    }

    fn stream(&self, request: Request) -> ChunkStream<'_> {
        Box::pin(stream::unfold(Some(Exchange::new(&self.backend, request)), move |exchange| async move {
            let mut exchange = exchange?;
            Some(match pool::drive(self.backend.own_client.as_ref(), exchange.next_text()).await {
                Ok(Ok(Some(text))) => (Ok(Chunk::Text(text)), Some(exchange)),
                Ok(read) => (exchange.finish(read.map(drop)).map(Chunk::End), None),
                Err(error) => (Err(error), None),
            })
        }))
    }
}
