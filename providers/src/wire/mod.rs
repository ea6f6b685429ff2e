//! One adapter per wire format. Each writes a request's body and reads a response into a [`ReplyBuilder`].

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
mod model_name;
#[cfg(feature = "ollama")]
mod ollama;
#[cfg(any(feature = "openai", feature = "openai-chat"))]
mod openai_models;
mod reply_builder;
mod response_json;
#[cfg(feature = "openai")]
mod responses;
mod stop;

use serde_json::{Map, Value};
use structured_core::provider::{Profile, ProviderError, Request};
use url::Url;

pub(crate) use conversation::fold_instructions;
use json::Json;
pub(crate) use reply_builder::{NoReply, ReplyBuilder};
pub(crate) use response_json::ResponseJson;
pub(crate) use stop::is_outage;

/// What a model is told about the tool in tool mode.
const TOOL_DESCRIPTION: &str = "Give your answer by calling this tool once.";

/// A wire format, set up for one model.
pub(crate) trait Adapter: Send + Sync {
    /// The path to append to the base URL.
    fn endpoint(&self, stream: bool) -> String;

    fn framing(&self) -> Framing {
        Framing::ServerSentEvents
    }

    /// A header that depends on the request.
    fn header(&self, _request: &Request) -> Option<(&'static str, &'static str)> {
        None
    }

    fn can_stream(&self, _request: &Request) -> bool {
        true
    }

    fn request<'a>(&'a self, request: &'a Request, stream: bool) -> Result<Json<'a>, ProviderError>;

    /// Reads a whole response. `json` is its text.
    fn read_reply(&self, response: &ResponseJson, json: &str, builder: &mut ReplyBuilder);

    /// Reads one event of a stream. By default it has the layout of a whole response.
    fn read_event(&self, event: &ResponseJson, json: &str, builder: &mut ReplyBuilder) {
        self.read_reply(event, json, builder);
    }
}

/// How a stream is divided into events.
pub(crate) enum Framing {
    ServerSentEvents,
    Lines,
}

/// The vendor or server that a prefix in a model's name selects.
pub(crate) struct Service {
    pub name: &'static str,
    pub hosting: Hosting,
    pub url_variable: &'static str,
    /// Added to a base URL that does not end with it.
    pub version_path: &'static str,
    /// The first of these that is set holds the key.
    pub key_variables: &'static [&'static str],
    pub auth: Auth,
    /// Sets the wire format up for a model, and says in the profile what that model can do.
    pub adapter: fn(&Target, &mut Profile) -> Box<dyn Adapter>,
}

/// Where a service is when no base URL is given.
pub(crate) enum Hosting {
    Vendor(&'static str),
    /// At the vendor, under an address for each customer.
    PerCustomer,
    /// On this machine.
    SelfHosted {
        port: u16,
        command: &'static str,
        context_setting: &'static str,
    },
}

/// The header that carries the key.
pub(crate) enum Auth {
    Bearer,
    Header(&'static str),
    /// The vendor documents this header, and also accepts a bearer token, which its SDK sends.
    HeaderOrBearer(&'static str),
}

/// The model that a wire format is set up for.
pub(crate) struct Target<'a> {
    pub model: &'a str,
    /// False for a compatible server, such as a local one that speaks the vendor's format.
    pub is_at_vendor: bool,
    pub extra_fields: &'a Map<String, Value>,
}

impl Service {
    pub fn is_at_vendor(&self, base: &Url) -> bool {
        match self.hosting {
            Hosting::Vendor(url) => Url::parse(url).is_ok_and(|url| url.host() == base.host()),
            Hosting::PerCustomer => true,
            Hosting::SelfHosted { .. } => false,
        }
    }
}

/// The service for a prefix, if its feature is on.
pub(crate) fn service(prefix: &str) -> Option<&'static Service> {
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
