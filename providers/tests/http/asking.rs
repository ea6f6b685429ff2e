//! Asking a provider directly, with no call loop and no runtime.

use futures_lite::StreamExt;
use futures_lite::future::block_on;
use serde_json::json;
use structured_core::provider::{Chunk, Format, ProviderError, Reply, Request};
use structured_core::{Message, Mode, Provider};

pub type Asked = Result<Reply, ProviderError>;

pub fn request(mode: Mode) -> Request {
    let schema = json!({
        "type": "object",
        "properties": { "city": { "type": "string", "enum": ["Oslo", "Lima"] } },
        "required": ["city"],
        "additionalProperties": false,
    });
    let messages = vec![Message::system("Answer in JSON."), Message::user("What is the capital of Norway?")];
    Request::new(messages, Format::new(mode, "answer", schema))
}

pub fn send(provider: &dyn Provider, request: Request) -> Asked {
    block_on(provider.send(request))
}

/// The pieces of text, and how the stream ended. It must end exactly once.
pub fn stream(provider: &dyn Provider, request: Request) -> (Vec<String>, Asked) {
    let mut chunks: Vec<_> = block_on(provider.stream(request).collect());
    let end = chunks.pop().expect("an end").map(|chunk| match chunk {
        Chunk::End(reply) => reply,
        _ => panic!("the stream stopped without an end"),
    });
    let pieces = chunks.into_iter().map(|chunk| match chunk {
        Ok(Chunk::Text(text)) => text,
        early => panic!("the stream went on after {early:?}"),
    });
    (pieces.collect(), end)
}

/// The result whole, then streamed.
pub fn both_ways(provider: &dyn Provider, mode: Mode) -> [Asked; 2] {
    [send(provider, request(mode)), stream(provider, request(mode)).1]
}
