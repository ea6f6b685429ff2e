//! The HTTP adapters, tested through real connections on loopback.

mod apis;
mod asking;
mod server;

mod corpus;
mod errors;
mod faults;
mod keys;
mod live;
mod profiles;
mod replies;
mod requests;
mod runtimes;
mod variables;
