//! One adapter per wire format. Each writes a request's body and reads a response into a [`ReplyBuilder`].

mod adapter;
#[cfg(feature = "anthropic")]
mod anthropic;
#[cfg(feature = "openai-chat")]
mod chat;
#[cfg(feature = "openai-chat")]
mod chat_presets;
mod conversation;
#[cfg(feature = "gemini")]
mod gemini;
mod json;
mod logprobs;
mod model_name;
#[cfg(feature = "ollama")]
mod ollama;
#[cfg(any(feature = "openai", feature = "openai-chat"))]
mod openai_models;
mod reply_builder;
mod response_json;
#[cfg(feature = "openai")]
mod responses;
mod service;
mod stop;
mod tool_call;
mod usage;

pub(crate) use conversation::fold_instructions;

pub(crate) use adapter::{Adapter, Framing};
pub(crate) use reply_builder::{NoReply, ReplyBuilder};
pub(crate) use response_json::ResponseJson;
pub(crate) use service::{Auth, Hosting, Service, Target};
pub(crate) use stop::is_outage;

/// The service for a prefix, if its feature is on.
pub(crate) fn find_service(prefix: &str) -> Option<&'static Service> {
    const SERVICES: &[&[Service]] = &[
        #[cfg(feature = "openai")]
        &[responses::SERVICE],
        #[cfg(feature = "openai-chat")]
        chat_presets::SERVICES,
        #[cfg(feature = "anthropic")]
        &[anthropic::SERVICE],
        #[cfg(feature = "gemini")]
        &[gemini::SERVICE],
        #[cfg(feature = "ollama")]
        &[ollama::SERVICE],
    ];
    SERVICES.iter().copied().flatten().find(|service| service.name == prefix)
}
