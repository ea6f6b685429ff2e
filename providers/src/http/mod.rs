//! What every HTTP adapter shares: set-up, the connection, framing, errors and the masking of keys.

mod address;
mod api_error;
mod body;
mod builder;
mod exchange;
mod failure;
mod pool;
mod secrets;

use std::time::Duration;

use futures_lite::stream;
use reqwest::Client;
use reqwest::header::HeaderMap;
use serde_json::{Map, Value};
use structured_core::Provider;
use structured_core::provider::{Chunk, ChunkStream, Fault, Profile, ProviderError, ReplyFuture, Request};
use url::Url;

pub use builder::Builder;

use crate::wire::{Adapter, Service};
use exchange::{Exchange, Limitations};
use secrets::Secrets;

/// A model behind an HTTP API.
struct HttpProvider {
    profile: Profile,
    service: &'static Service,
    adapter: Box<dyn Adapter>,
    send_url: Url,
    stream_url: Url,
    headers: HeaderMap,
    extra_fields: Map<String, Value>,
    own_client: Option<Client>,
    timeout: Duration,
    max_response_bytes: usize,
    secrets: Secrets,
    limitations: Limitations,
}

impl Provider for HttpProvider {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        Box::pin(async move {
            let mut exchange = Exchange::new(self, request);
            let read = pool::drive(self.own_client.as_ref(), exchange.read_to_end()).await?;
            exchange.finish(read)
        })
    }

    fn stream(&self, request: Request) -> ChunkStream<'_> {
        Box::pin(stream::unfold(Some(Exchange::new(self, request)), move |exchange| async move {
            let mut exchange = exchange?;
            Some(match pool::drive(self.own_client.as_ref(), exchange.next_text()).await {
                Ok(Ok(Some(text))) => (Ok(Chunk::Text(text)), Some(exchange)),
                Ok(read) => (exchange.finish(read.map(drop)).map(Chunk::End), None),
                Err(error) => (Err(error), None),
            })
        }))
    }
}

impl HttpProvider {
    /// An error whose message opens with the provider's name.
    fn error(&self, fault: Fault, what: impl std::fmt::Display) -> ProviderError {
        ProviderError::new(fault, format!("{} {what}", self.service.name))
    }
}
