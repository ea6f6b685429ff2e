//! A response's body, whole or as events, within a size and a time limit.

use std::pin::Pin;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_lite::{Stream, StreamExt, stream};
use reqwest::Response;
use sse_stream::SseByteStream;
use tokio_util::codec::{Decoder, LinesCodec};

use super::failure::Failure;
use crate::wire::Framing;

pub(super) struct Body {
    response: Response,
    timeout: Duration,
    room: usize,
}

impl Body {
    pub fn new(response: Response, timeout: Duration, max_bytes: usize) -> Self {
        Self { response, timeout, room: max_bytes }
    }

    async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        let Some(bytes) = tokio::time::timeout(self.timeout, self.response.chunk()).await?? else {
            return Ok(None);
        };
        self.room = self.room.checked_sub(bytes.len()).ok_or(Failure::TooLarge)?;
        Ok(Some(bytes))
    }

    pub async fn whole(mut self) -> Result<Vec<u8>, Failure> {
        let announced = usize::try_from(self.response.content_length().unwrap_or(0)).unwrap_or(usize::MAX);
        if announced > self.room {
            return Err(Failure::TooLarge);
        }
        let mut whole = Vec::new();
        while let Some(bytes) = self.next().await? {
            whole.extend_from_slice(&bytes);
        }
        Ok(whole)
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
