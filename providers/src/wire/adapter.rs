//! What each wire format implements.

use structured_core::provider::{ProviderError, Request};

use super::json::Json;
use super::reply_builder::ReplyBuilder;
use super::response_json::ResponseJson;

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
