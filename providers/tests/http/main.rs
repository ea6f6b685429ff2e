//! The HTTP adapters, tested through real connections on loopback.

mod apis;
mod asking;
mod server;

mod calls;
mod chaos;
mod corpus;
mod envelopes;
mod errors;
mod faults;
mod keys;
mod live;
mod logprobs;
mod modes;
mod profiles;
mod recordings;
mod replies;
mod requests;
mod runtimes;
mod tools;
mod variables;
