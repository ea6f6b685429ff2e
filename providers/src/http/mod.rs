//! What every HTTP adapter shares: set-up, the connection, framing, errors and the masking of keys.

mod address;
mod api_error;
mod backend;
mod body;
mod builder;
mod error_patterns;
mod exchange;
mod failure;
mod limitations;
mod pool;
mod provider;
mod retry;
mod secrets;

pub use builder::Builder;
