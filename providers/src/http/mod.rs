//! What every HTTP adapter shares: set-up, the connection, framing, errors and the masking of keys.

mod address;
mod body;
mod builder;
mod failure;
mod pool;
mod secrets;

use std::time::Duration;

use futures_lite::stream;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, Response};
use serde_json::{Map, Value};
use structured_core::Provider;
use structured_core::provider::{Chunk, ChunkStream, Fault, Profile, ProviderError, Reply, ReplyFuture, Request};
use url::Url;

pub use builder::Builder;

use crate::wire::{Draft, Service, Wire};
use body::{Body, Events};
use failure::Failure;
use secrets::Secrets;

/// A model behind an HTTP API.
struct HttpProvider {
    profile: Profile,
    service: &'static Service,
    wire: Box<dyn Wire>,
    send_url: Url,
    stream_url: Url,
    headers: HeaderMap,
    extra_fields: Map<String, Value>,
    own_client: Option<Client>,
    timeout: Duration,
    max_response_bytes: usize,
    secrets: Secrets,
}

/// Where a streamed request stands.
enum Progress {
    Unsent(Request),
    Reading(Reading),
}

struct Reading {
    events: Events,
    draft: Draft,
    /// How much of the draft's answer has been yielded.
    shown: usize,
}

impl Provider for HttpProvider {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn send(&self, request: Request) -> ReplyFuture<'_> {
        Box::pin(async move {
            let mut draft = Draft::new(&request);
            let exchange = async { self.read_whole(self.post(&request, false).await?, &mut draft).await };
            let read = pool::drive(self.own_client.as_ref(), exchange).await?;
            self.conclude(read, draft)
        })
    }

    fn stream(&self, request: Request) -> ChunkStream<'_> {
        Box::pin(stream::unfold(Some(Progress::Unsent(request)), move |progress| async move {
            let step = pool::drive(self.own_client.as_ref(), self.advance(progress?)).await;
            Some(step.unwrap_or_else(|error| (Err(error), None)))
        }))
    }
}

impl HttpProvider {
    /// Sends the request and waits for the response's head.
    async fn post(&self, request: &Request, stream: bool) -> Result<Response, Failure> {
        let url = if stream { &self.stream_url } else { &self.send_url };
        let mut http = reqwest::Request::new(Method::POST, url.clone());
        *http.headers_mut() = self.headers.clone();
        if let Some((name, value)) = self.wire.header(request) {
            http.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
        }
        *http.body_mut() = Some(self.wire.request(request, stream)?.encode(&self.extra_fields)?.into());
        let client = match &self.own_client {
            Some(client) => client.clone(),
            None => pool::client(url)?,
        };
        Ok(tokio::time::timeout(self.timeout, client.execute(http)).await??)
    }

    fn body(&self, response: Response) -> Body {
        Body::new(response, self.timeout, self.max_response_bytes)
    }

    async fn read_whole(&self, mut response: Response, draft: &mut Draft) -> Result<(), Failure> {
        let status = response.status();
        if status.is_success() {
            let bytes = self.body(response).whole().await?;
            let text = str::from_utf8(&bytes).map_err(|_| Failure::NotText)?;
            return self.wire.read_reply(text, draft).map_err(|error| Failure::unreadable(text, error));
        }
        let headers = Box::new(std::mem::take(response.headers_mut()));
        // The status says enough, even when its body is lost.
        let body = self.body(response).whole().await.unwrap_or_default();
        Err(Failure::Status { status, headers, body: String::from_utf8_lossy(&body).into_owned() })
    }

    /// The next chunk of a stream, and the state to go on from unless it was the last.
    async fn advance(&self, progress: Progress) -> (Result<Chunk, ProviderError>, Option<Progress>) {
        let end = |read, draft| (self.conclude(read, draft).map(Chunk::End), None);
        let mut reading = match progress {
            Progress::Reading(reading) => reading,
            Progress::Unsent(request) => {
                let mut draft = Draft::new(&request);
                match self.post(&request, true).await {
                    Ok(response) if is_stream(&response) => {
                        Reading { events: self.body(response).events(self.wire.framing()), draft, shown: 0 }
                    }
                    Ok(response) => return end(self.read_whole(response, &mut draft).await, draft),
                    Err(failure) => return end(Err(failure), draft),
                }
            }
        };
        match self.next_text(&mut reading).await {
            Ok(Some(text)) => (Ok(Chunk::Text(text)), Some(Progress::Reading(reading))),
            Ok(None) if reading.draft.is_unfinished() => end(Err(Failure::Unfinished), reading.draft),
            read => end(read.map(drop), reading.draft),
        }
    }

    /// Reads events until the answer has grown, or there are no more.
    async fn next_text(&self, Reading { events, draft, shown }: &mut Reading) -> Result<Option<String>, Failure> {
        while let Some(event) = events.next().await? {
            self.wire.read_event(&event, draft).map_err(|error| Failure::unreadable(&event, error))?;
            if draft.closed || draft.error.is_some() {
                break;
            }
            let unshown = draft.answer_so_far().get(*shown..).unwrap_or_default();
            let ready = &unshown[..self.secrets.safe_length(unshown)];
            if !ready.is_empty() {
                *shown += ready.len();
                return Ok(Some(self.secrets.mask_reply(ready.to_owned())));
            }
        }
        Ok(None)
    }

    /// The one way out for replies and errors, so that none of them carries a key.
    fn conclude(&self, read: Result<(), Failure>, draft: Draft) -> Result<Reply, ProviderError> {
        let usage = draft.usage;
        match read.and_then(|()| Ok(draft.into_reply()?)).or_else(|failure| failure.classify(self)) {
            Ok(mut reply) => {
                reply.usage = usage;
                reply.text = self.secrets.mask_reply(reply.text);
                if let Some(turn) = &mut reply.turn {
                    self.secrets.mask_turn(turn);
                }
                Ok(reply)
            }
            Err(mut error) => {
                error.usage = usage;
                Err(self.secrets.mask_error(error))
            }
        }
    }

    /// An error whose message opens with the provider's name.
    fn error(&self, fault: Fault, what: impl std::fmt::Display) -> ProviderError {
        ProviderError::new(fault, format!("{} {what}", self.service.name))
    }
}

/// Errors, proxies' pages and servers that do not stream all answer a streamed request with one document.
fn is_stream(response: &Response) -> bool {
    let media_type = response.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    response.status().is_success()
        && !media_type.starts_with(b"application/json")
        && !media_type.starts_with(b"text/html")
}
