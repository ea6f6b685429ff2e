//! Setting up a provider in code.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::Client;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use serde_json::{Map, Value};
use structured_core::provider::{Profile, ProviderError};
use structured_core::{Dialect, Mode, Provider};
use url::Url;

use super::address;
use super::backend::Backend;
use super::limitations::Limitations;
use super::provider::HttpProvider;
use super::secrets::Secrets;
use crate::environment::variable;
use crate::error::misconfigured;
use crate::prefix::{not_built_in, split};
use crate::wire::{Auth, Hosting, Service, Target, find_service};

/// Sets up an HTTP provider in code. What is left unset comes from the vendor's usual variables.
///
/// ```
/// use std::time::Duration;
/// use serde_json::json;
///
/// let provider = structured_providers::Builder::new("openai:gpt-6-luna")
///     .key("sk-example")
///     .timeout(Duration::from_secs(60))
///     .body_field("reasoning", json!({ "effort": "low" }))
///     .connect()?;
/// # Ok::<(), structured_core::provider::ProviderError>(())
/// ```
#[derive(Clone)]
#[must_use = "a builder does nothing until `connect` is called"]
pub struct Builder {
    name: String,
    key: Option<String>,
    base_url: Option<String>,
    client: Option<Client>,
    timeout: Duration,
    max_response_bytes: usize,
    headers: Vec<(String, String)>,
    extra_fields: Map<String, Value>,
    modes: Option<Vec<Mode>>,
    dialect: Option<Dialect>,
    shows_schema: Option<bool>,
}

impl Builder {
    /// Starts from a name as [`connect`](crate::connect) takes it, such as `openai:gpt-6-luna`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            key: None,
            base_url: None,
            client: None,
            timeout: Duration::from_secs(300),
            max_response_bytes: 64 << 20,
            headers: Vec::new(),
            extra_fields: Map::new(),
            modes: None,
            dialect: None,
            shows_schema: None,
        }
    }

    /// The API key. An empty one means no key, even if the vendor's variable holds one.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into().trim().to_owned()), ..self }
    }

    /// Where the server is, as the vendor's variable would give it.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into().trim().to_owned()), ..self }
    }

    /// Your own client, for a proxy, a private certificate authority or a shared pool.
    ///
    /// Build it with `redirect(Policy::none())`. On a redirect to another host reqwest drops only the standard
    /// credential headers, so Gemini's key and your own [headers](Self::header) would go along.
    pub fn client(self, client: Client) -> Self {
        Self { client: Some(client), ..self }
    }

    /// How long the server may stay silent, before it answers or in mid-reply. Five minutes by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The largest response, a stream's framing included. 64 MiB by default.
    pub fn max_response_bytes(self, max_response_bytes: usize) -> Self {
        Self { max_response_bytes, ..self }
    }

    /// Sends a header with every request, in place of any of the same name.
    ///
    /// Its value is guarded like the key if its name holds `auth`, `key`, `token`, `secret` or `cookie`.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a top-level field to every request's body. An object is merged into the one that the adapter
    /// writes, null removes the field, and any other value replaces it.
    pub fn body_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extra_fields.insert(name.into(), value.into());
        self
    }

    /// Replaces [`Profile::modes`]: the modes to offer, best first.
    pub fn modes(self, modes: impl Into<Vec<Mode>>) -> Self {
        Self { modes: Some(modes.into()), ..self }
    }

    /// Replaces [`Profile::dialect`]: the schemas that the server enforces.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect: Some(dialect), ..self }
    }

    /// Replaces [`Profile::shows_schema`]: whether the model sees the schema in native mode.
    pub fn shows_schema(self, shows_schema: bool) -> Self {
        Self { shows_schema: Some(shows_schema), ..self }
    }

    /// Makes the provider. Nothing is sent until the first call.
    ///
    /// # Errors
    ///
    /// [`Fault::Configuration`](structured_core::provider::Fault::Configuration), with a message that says what
    /// to set, if the name is not known, or the key, the address or a header is missing or malformed.
    pub fn connect(self) -> Result<Arc<dyn Provider>, ProviderError> {
        let (prefix, model) = split(&self.name)?;
        let service = find_service(prefix).ok_or_else(|| match prefix {
            "local" => misconfigured("`local:` runs in this process and takes no HTTP settings: use `connect`"),
            _ => not_built_in(prefix),
        })?;
        let mut base = self.base(service)?;
        let mut secrets = Secrets::default();
        let headers = self.headers(service, &mut base, &mut secrets)?;

        let mut profile = Profile::new(prefix, model);
        let target = Target { model, is_at_vendor: service.is_at_vendor(&base), extra_fields: &self.extra_fields };
        let adapter = (service.adapter)(&target, &mut profile);
        profile.modes = self.modes.unwrap_or(profile.modes);
        profile.dialect = self.dialect.unwrap_or(profile.dialect);
        profile.shows_schema = self.shows_schema.unwrap_or(profile.shows_schema);
        if profile.modes.is_empty() {
            return Err(misconfigured("`modes` is empty: name at least one mode"));
        }

        let backend = Backend {
            send_url: address::join(&base, &adapter.endpoint(false)),
            stream_url: address::join(&base, &adapter.endpoint(true)),
            profile,
            service,
            adapter,
            headers,
            extra_fields: self.extra_fields,
            own_client: self.client,
            timeout: self.timeout,
            max_response_bytes: self.max_response_bytes,
            secrets,
            limitations: Limitations::default(),
        };
        Ok(Arc::new(HttpProvider { backend }))
    }

    fn base(&self, service: &Service) -> Result<Url, ProviderError> {
        let Service { name, url_variable, .. } = service;
        let text = match (self.base_url.clone().or_else(|| variable(url_variable)), &service.hosting) {
            (Some(text), _) => text,
            (None, Hosting::Vendor(url)) => (*url).to_owned(),
            (None, Hosting::SelfHosted { .. }) => "127.0.0.1".to_owned(),
            (None, Hosting::PerCustomer) => {
                return Err(misconfigured(format!("{name} needs an address: set {url_variable}")));
            }
        };
        address::base(service, &text).ok_or_else(|| {
            let source = if self.base_url.is_some() { "`base_url`" } else { url_variable };
            misconfigured(format!("{source} is not a URL: write it as https://host/path or http://host:port"))
        })
    }

    /// The headers of every request. A user and password in `base` move into them.
    fn headers(&self, service: &Service, base: &mut Url, secrets: &mut Secrets) -> Result<HeaderMap, ProviderError> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(USER_AGENT, HeaderValue::from_static(concat!("structured/", env!("CARGO_PKG_VERSION"))));
        let mut set = |name: &str, value: &str| {
            let name = HeaderName::try_from(name).ok()?;
            let mut header = HeaderValue::try_from(value).ok().filter(|_| value.is_ascii())?;
            if ["auth", "key", "token", "secret", "cookie"].iter().any(|word| name.as_str().contains(word)) {
                header.set_sensitive(true);
                // The last word, so that the token is found without its `Bearer`.
                secrets.add(value.split_whitespace().last().unwrap_or_default());
            }
            headers.insert(name, header);
            Some(())
        };

        let key_variable = service.key_variables.join(" or ");
        let key = self.key.clone().or_else(|| service.key_variables.iter().find_map(|name| variable(name)));
        if let Some(key) = key.filter(|key| !key.is_empty()) {
            match service.auth {
                Auth::Header(name) => set(name, &key),
                Auth::HeaderOrBearer(name) if self.client.is_none() => set(name, &key),
                // A user's client may follow redirects, and then drops only this header.
                Auth::HeaderOrBearer(_) | Auth::Bearer => set(AUTHORIZATION.as_str(), &format!("Bearer {key}")),
            }
            .ok_or_else(|| misconfigured(format!("the key holds a character that no key has: check {key_variable}")))?;
        }
        if !base.username().is_empty() || base.password().is_some() {
            let login = format!("{}:{}", base.username(), base.password().unwrap_or_default());
            let login = BASE64_STANDARD.encode(percent_decode_str(&login).collect::<Vec<u8>>());
            set(AUTHORIZATION.as_str(), &format!("Basic {login}"));
        }
        for (position, (name, value)) in (1..).zip(&self.headers) {
            set(name, value.trim())
                .ok_or_else(|| misconfigured(format!("extra header {position} has a character that HTTP forbids")))?;
        }

        secrets.add(&percent_decode_str(base.password().unwrap_or_default()).decode_utf8_lossy());
        // These fail only on a URL without a host.
        let _ = base.set_username("");
        let _ = base.set_password(None);
        // A compatible server, such as llama.cpp behind OPENAI_BASE_URL, may need no key.
        if service.is_at_vendor(base) && !headers.values().any(HeaderValue::is_sensitive) {
            return Err(misconfigured(format!("{} needs a key: set {key_variable}", service.name)));
        }
        Ok(headers)
    }
}

/// Shows the name alone: the key, the URL and the headers may all hold credentials.
impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("name", &self.name).finish_non_exhaustive()
    }
}
