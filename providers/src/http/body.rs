//! A response's body, whole or as events, within a size and a time limit.

use std::pin::Pin;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_lite::{Stream, StreamExt, stream};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use sse_stream::SseByteStream;
use structured_core::provider::Heartbeat;
use tokio_util::codec::{Decoder, LinesCodec};

use super::failure::Failure;
use crate::wire::Framing;

/// How long to wait for the end of a body once its last event has come. A connection is reused only after that end.
const LINGER: Duration = Duration::from_millis(20);

pub(super) struct Body {
    response: Response,
    /// The first chunk, if [`Self::is_stream`] has already read it.
    first: Option<Bytes>,
    timeout: Duration,
    bytes_left: usize,
}

impl Body {
    pub fn new(response: Response, timeout: Duration, max_bytes: usize) -> Self {
        Self { response, first: None, timeout, bytes_left: max_bytes }
    }

    /// Whether it is a stream of events rather than one document. Servers send wrong content types, so the first byte
    /// decides.
    pub async fn is_stream(&mut self, framing: Framing) -> Result<bool, Failure> {
        let media_type = self.response.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        let is_labelled =
            media_type.starts_with(b"text/event-stream") || media_type.starts_with(b"application/x-ndjson");
        if matches!(framing, Framing::Lines) {
            return Ok(is_labelled);
        }
        while let Some(bytes) = self.next().await? {
            if let Some(&byte) = bytes.trim_ascii_start().first() {
                self.first = Some(bytes);
                // `data:`, `event:` or a comment.
                return Ok(matches!(byte, b'd' | b'e' | b':') || (is_labelled && !matches!(byte, b'{' | b'[')));
            }
        }
        Ok(is_labelled)
    }

    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        if let Some(first) = self.first.take() {
            return Ok(Some(first));
        }
        let Some(bytes) = tokio::time::timeout(self.timeout, self.response.chunk()).await?? else {
            return Ok(None);
        };
        self.bytes_left = self.bytes_left.checked_sub(bytes.len()).ok_or(Failure::TooLarge)?;
        Ok(Some(bytes))
    }

    pub async fn read_all(mut self, heartbeat: &Heartbeat) -> Result<Vec<u8>, Failure> {
        let announced = usize::try_from(self.response.content_length().unwrap_or(0)).unwrap_or(usize::MAX);
        if announced > self.bytes_left {
            return Err(Failure::TooLarge);
        }
        let mut body = Vec::new();
        while let Some(bytes) = self.next().await? {
            heartbeat.beat();
            body.extend_from_slice(&bytes);
        }
        Ok(body)
    }

    pub fn events(self, framing: Framing) -> Events {
        let bytes = stream::try_unfold(self, |mut body| async { Ok(body.next().await?.map(|bytes| (bytes, body))) });
        // The blank line closes a last event that the server left open, which may be an error.
        let bytes: ByteStream = Box::pin(bytes.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])));
        match framing {
            Framing::ServerSentEvents => Events::ServerSent(Box::new(SseByteStream::new(bytes))),
            Framing::Lines => Events::Lines { bytes, buffer: BytesMut::new(), codec: LinesCodec::new() },
        }
    }
}

type ByteStream = Pin<Box<dyn Stream<Item = Result<Bytes, Failure>> + Send>>;

pub(super) enum Events {
    ServerSent(Box<SseByteStream<ByteStream>>),
    Lines { bytes: ByteStream, buffer: BytesMut, codec: LinesCodec },
}

impl Events {
    /// Reads what little is left, so that the connection can serve the next request.
    pub async fn finish(mut self) {
        let _ = tokio::time::timeout(LINGER, async { while let Ok(Some(_)) = self.next().await {} }).await;
    }

    /// The next event's data. Comments and blank events are passed over.
    pub async fn next(&mut self) -> Result<Option<String>, Failure> {
        loop {
            let data = match self {
                Self::ServerSent(events) => match events.next().await {
                    Some(Ok(event)) => event.data,
                    Some(Err(sse_stream::Error::Body(cause))) => {
                        return Err(cause.downcast().map_or(Failure::NotText, |failure| *failure));
                    }
                    Some(Err(_)) => return Err(Failure::NotText),
                    None => return Ok(None),
                },
                Self::Lines { bytes, buffer, codec } => {
                    let line = codec.decode(buffer).map_err(|_| Failure::NotText)?;
                    if line.is_none() {
                        let Some(more) = bytes.try_next().await? else { return Ok(None) };
                        buffer.extend_from_slice(&more);
                    }
                    line
                }
            };
            if let Some(data) = data.filter(|data| !data.trim_ascii_start().is_empty()) {
                return Ok(Some(data));
            }
        }
    }
}
