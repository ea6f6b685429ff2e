//! Model providers for `structured-core`.
//!
//! [`connect`] turns a name such as `openai:gpt-6-luna` or `ollama:smollm2` into a provider, with the key and
//! the address from the vendor's usual variables. `Builder` sets those and more in code.
//!
//! ```
//! let provider = structured_providers::connect("ollama:smollm2")?;
//! assert_eq!(provider.profile().model, "smollm2");
//! # Ok::<(), structured_core::provider::ProviderError>(())
//! ```

// The adapters share their parts, and no single one uses them all.
#![cfg_attr(
    not(all(
        feature = "openai",
        feature = "openai-chat",
        feature = "anthropic",
        feature = "gemini",
        feature = "ollama"
    )),
    allow(dead_code, unused_imports, unused_macros, unused_variables)
)]

mod connect;
mod environment;
mod error;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "local")]
mod local;
mod prefix;
mod recording;
#[cfg(feature = "http")]
mod wire;

pub use connect::{connect, connect_default};
#[cfg(feature = "http")]
pub use http::Builder;
#[cfg(feature = "local")]
pub use local::Local;
pub use recording::{Recorder, Replayer};
