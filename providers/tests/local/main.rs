//! The embedded model. Only `live` and `corpus` download anything; the rest run on tiny models with random weights.

mod architectures;
mod bad_models;
mod corpus;
mod downloads;
mod evidence;
mod generation;
mod live;
// Its unit test runs from here, which spares a second release build of the crate.
#[allow(dead_code)]
#[path = "../../src/local/network/matrix.rs"]
mod matrix;
#[path = "../../../tests/src/corpus.rs"]
mod shared_corpus;
mod tiny;

use futures_lite::future::block_on;
use serde_json::Value;
use structured_core::provider::{Fault, Format, Reply, Request};
use structured_core::{Message, Mode, Provider};

fn request(mode: Mode, prompt: &str, schema: Value, limit: u32) -> Request {
    let mut request = Request::new(vec![Message::user(prompt)], Format::new(mode, "answer", schema));
    request.max_output_tokens = Some(limit);
    request
}

fn free(prompt: &str, limit: u32) -> Request {
    request(Mode::Prompt, prompt, Value::Null, limit)
}

#[track_caller]
fn reply(provider: &impl Provider, request: Request) -> Reply {
    block_on(provider.send(request)).unwrap()
}

#[track_caller]
fn assert_fails(provider: &impl Provider, request: Request, fault: Fault, words: &str) {
    let error = block_on(provider.send(request)).unwrap_err();
    assert!(error.fault == fault && error.message.contains(words), "{error:?} should be {fault:?} and say {words:?}");
}
