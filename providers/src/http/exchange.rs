//! One request and its reply.
//!
//! The reply is streamed on the wire even when the caller waits for all of it. A model that writes for many minutes
//! then never looks silent, to us or to a proxy on the way.

use reqwest::header::{HeaderValue, SERVER};
use reqwest::{Method, Response};
use serde_json::{Deserializer, Map, Value};
use structured_core::provider::{Fault, ProviderError, Reply, Request, Stop};

use super::api_error::ApiError;
use super::backend::Backend;
use super::body::{Body, Events};
use super::failure::Failure;
use super::limitations::Limitation;
use super::{pool, secrets};
use crate::wire::{ReplyBuilder, ResponseJson, fold_instructions};

/// How many responses one reply may span. Gemini's whole context is 32 of its smallest.
const MAX_RESPONSES: usize = 40;

pub(super) struct Exchange<'a> {
    backend: &'a Backend,
    request: Request,
    builder: ReplyBuilder,
    /// The stream that is being read, if one is open.
    events: Option<Events>,
    /// What the next request adds to the first, in order to go on with the reply.
    continuation: Map<String, Value>,
    responses: usize,
    /// How many bytes of the answer have been streamed to the caller.
    streamed_bytes: usize,
    /// The credentials that the reply may not hold.
    guarded: Vec<&'a str>,
}

impl<'a> Exchange<'a> {
    pub fn new(backend: &'a Backend, request: Request) -> Self {
        Self {
            backend,
            builder: ReplyBuilder::new(&request),
            events: None,
            continuation: Map::new(),
            responses: 0,
            streamed_bytes: 0,
            guarded: backend.secrets.guarded(&request),
            request,
        }
    }

    /// Reads until the answer has grown, and returns the new text. `None` at the end of the reply.
    pub async fn next_text(&mut self) -> Result<Option<String>, Failure> {
        while self.advance().await? {
            let unsent = self.builder.answer_so_far().get(self.streamed_bytes..).unwrap_or_default();
            let ready = &unsent[..secrets::safe_length(&self.guarded, unsent)];
            if !ready.is_empty() {
                self.streamed_bytes += ready.len();
                return Ok(Some(ready.to_owned()));
            }
        }
        Ok(None)
    }

    pub async fn read_to_end(&mut self) -> Result<(), Failure> {
        while self.advance().await? {}
        Ok(())
    }

    /// Takes one step: sends a request, or reads an event. False at the end of the reply.
    async fn advance(&mut self) -> Result<bool, Failure> {
        match &mut self.events {
            None => self.open().await?,
            Some(events) => match events.next().await? {
                None => self.events = None,
                Some(data) => self.read_event(&data).await?,
            },
        }
        if self.events.is_some() {
            return Ok(true);
        }
        if self.responses >= MAX_RESPONSES {
            return Ok(false);
        }
        let Some(fields) = self.builder.resume() else { return Ok(false) };
        self.continuation = fields;
        Ok(true)
    }

    async fn read_event(&mut self, data: &str) -> Result<(), Failure> {
        self.request.heartbeat.beat();
        self.builder.is_recognised = true;
        self.builder.is_closed = data.trim() == "[DONE]";
        if !self.builder.is_closed {
            let event = serde_json::from_str(data).map_err(|error| Failure::unreadable(data, error))?;
            self.backend.adapter.read_event(&event, data, &mut self.builder);
        }
        if let Some(events) = self.events.take_if(|_| self.builder.is_closed || self.builder.error.is_some()) {
            events.finish().await;
        }
        Ok(())
    }

    /// Sends the request. Either it opens the stream, or it reads the whole response.
    async fn open(&mut self) -> Result<(), Failure> {
        self.responses += 1;
        let mut body = self.accepted_response().await?;
        // Proxies' pages and servers that do not stream answer a streamed request with one document.
        if body.is_stream(self.backend.adapter.framing()).await? {
            self.builder.is_recognised = true;
            self.events = Some(body.events(self.backend.adapter.framing()));
            return Ok(());
        }
        let bytes = body.read_all(&self.request.heartbeat).await?;
        let text = str::from_utf8(&bytes).map_err(|_| Failure::NotText)?.trim_start_matches('\u{feff}');
        self.builder.is_closed = true;
        self.builder.is_recognised |= text.trim().is_empty();
        // A proxy that buffers a stream sends several documents, or a list of them.
        for document in Deserializer::from_str(text).into_iter::<ResponseJson>() {
            for response in document.map_err(|error| Failure::unreadable(text, error))?.items() {
                self.backend.adapter.read_reply(response, text, &mut self.builder);
            }
        }
        Ok(())
    }

    /// Sends the request. It is sent again at once if the server refuses only streaming or the system message.
    async fn accepted_response(&mut self) -> Result<Body, Failure> {
        let Backend { adapter, limitations, .. } = self.backend;
        let no_streaming = Limitation::NoStreaming(self.request.format.mode);
        let mut is_streamed = adapter.can_stream(&self.request) && !limitations.has(no_streaming);
        if limitations.has(Limitation::NoSystemMessage) {
            fold_instructions(&mut self.request);
        }
        loop {
            let mut response = match self.post(is_streamed).await {
                // The request was sent on a reused connection just as the server closed it.
                Err(Failure::Transport(_)) if limitations.has(Limitation::ClosesConnections) => {
                    self.post(is_streamed).await
                }
                sent => sent,
            }?;
            if response.headers().get(SERVER).is_some_and(|name| name == "llama.cpp") {
                limitations.add(Limitation::ClosesConnections);
            }
            let status = response.status();
            if status.is_success() {
                return Ok(self.body(response));
            }
            let headers = Box::new(std::mem::take(response.headers_mut()));
            // The status says enough, even when its body is lost.
            let body = self.body(response).read_all(&self.request.heartbeat).await.unwrap_or_default();
            let api_error = ApiError::from_body(String::from_utf8_lossy(&body).into_owned(), status);
            if is_streamed && api_error.refuses_streaming() {
                limitations.add(no_streaming);
                is_streamed = false;
            } else if api_error.refuses_instructions() && fold_instructions(&mut self.request) {
                limitations.add(Limitation::NoSystemMessage);
            } else {
                return Err(Failure::Status { api_error, headers });
            }
        }
    }

    /// Sends the request and waits for the response's head.
    async fn post(&mut self, is_streamed: bool) -> Result<Response, Failure> {
        let backend = self.backend;
        let url = if is_streamed { &backend.stream_url } else { &backend.send_url };
        let mut http = reqwest::Request::new(Method::POST, url.clone());
        *http.headers_mut() = backend.headers.clone();
        if let Some((name, value)) = backend.adapter.header(&self.request) {
            http.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
        }
        let body = backend
            .adapter
            .request(&self.request, is_streamed)?
            .encode(&[&backend.extra_fields, &self.continuation])?;
        *http.body_mut() = Some(body.into());
        let client = match &backend.own_client {
            Some(client) => client.clone(),
            None => pool::client(url)?,
        };
        Ok(tokio::time::timeout(backend.timeout, client.execute(http)).await??)
    }

    fn body(&self, response: Response) -> Body {
        Body::new(response, self.backend.timeout, self.backend.max_response_bytes)
    }

    /// Every reply and error leaves through here, so that none of them carries a key.
    pub fn finish(self, read: Result<(), Failure>) -> Result<Reply, ProviderError> {
        let Self { backend, request, builder, guarded, .. } = self;
        let usage = builder.total_usage();
        let reply = read
            .and_then(|()| Ok(builder.into_reply()?))
            .or_else(|failure| failure.classify(backend, request.format.mode));
        let mut error = match reply {
            // Masking the key would turn the reply into an answer that the model never gave.
            Ok(reply) if reply.stop == Stop::Complete && secrets::is_in_answer(&guarded, &reply) => {
                backend.error(Fault::BadResponse, "sent a reply that holds the key or another credential")
            }
            Ok(mut reply) => {
                reply.usage = usage;
                return Ok(secrets::mask_reply(&guarded, reply));
            }
            Err(error) => backend.secrets.mask_error(error),
        };
        error.usage = usage;
        Err(error)
    }
}
