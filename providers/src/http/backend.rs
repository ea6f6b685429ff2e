//! All that a request needs to know about the server and the model.

use std::time::Duration;

use reqwest::Client;
use reqwest::header::HeaderMap;
use serde_json::{Map, Value};
use structured_core::provider::{Fault, Profile, ProviderError};
use url::Url;

use super::limitations::Limitations;
use super::secrets::Secrets;
use crate::wire::{Adapter, Service};

pub(super) struct Backend {
    pub profile: Profile,
    pub service: &'static Service,
    pub adapter: Box<dyn Adapter>,
    pub send_url: Url,
    pub stream_url: Url,
    pub headers: HeaderMap,
    pub extra_fields: Map<String, Value>,
    pub own_client: Option<Client>,
    pub timeout: Duration,
    pub max_response_bytes: usize,
    pub secrets: Secrets,
    pub limitations: Limitations,
}

impl Backend {
    /// An error whose message opens with the provider's name.
    pub fn error(&self, fault: Fault, what: impl std::fmt::Display) -> ProviderError {
        ProviderError::new(fault, format!("{} {what}", self.service.name))
    }

    /// ` (code)`, to add to a message. It is empty unless `code` is a plain identifier, which cannot quote a prompt, a
    /// reply or a key.
    pub fn quoted_code(&self, code: &str) -> String {
        let plain =
            (1..=48).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        if plain && !self.secrets.appear_in(code) { format!(" ({code})") } else { String::new() }
    }
}
