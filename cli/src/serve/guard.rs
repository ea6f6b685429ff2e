//! Who may use the gateway. It spends the operator's money, so by default only programs on this machine may, and
//! no page of another site.

use std::env;
use std::net::{IpAddr, SocketAddr};

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use subtle::ConstantTimeEq;
use tower_http::cors::CorsLayer;
use url::Url;

use super::playground;
use super::rejection::Rejection;
use crate::exit::CommandError;

/// An environment variable, because other users of the machine can read a process's arguments.
const TOKEN_VARIABLE: &str = "STRUCTURED_GATEWAY_TOKEN";

#[derive(clap::Args)]
pub(super) struct Access {
    /// Lets the pages of this origin call the gateway, such as `http://localhost:5173`. Repeat it for more
    #[arg(long = "allow-origin", value_name = "ORIGIN", value_parser = origin)]
    origins: Vec<HeaderValue>,
    /// On loopback, also answers to this name in the Host header, such as a reverse proxy's. Repeat it for more
    #[arg(long = "allow-host", value_name = "NAME")]
    hosts: Vec<Authority>,
}

/// An origin as a browser writes it.
fn origin(text: &str) -> Result<HeaderValue, &'static str> {
    let origin = Url::parse(text).ok().filter(|url| url.path() == "/" && !text.contains('*')).map(|url| url.origin());
    let value = origin.filter(url::Origin::is_tuple).and_then(|origin| origin.ascii_serialization().parse().ok());
    value.ok_or("write one scheme and host, with no path or wildcard, such as https://app.example.com")
}

pub(super) struct Guard {
    access: Access,
    token: Option<String>,
    is_loopback: bool,
}

impl Guard {
    pub fn new(access: Access, address: SocketAddr) -> Result<Self, CommandError> {
        let token = env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().trim().to_owned());
        let is_loopback = address.ip().to_canonical().is_loopback();
        match &token {
            // A secret that failed to load must not leave the gateway open.
            Some(token) if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(CommandError::mistake(format_args!(
                    "{TOKEN_VARIABLE} is set, so it must be a token: visible ASCII characters, with no space"
                )))
            }
            None if !is_loopback => Err(CommandError::mistake(format_args!(
                "other machines could reach {address}: set {TOKEN_VARIABLE} to a long random token for clients to send"
            ))),
            _ => Ok(Self { access, token, is_loopback }),
        }
    }

    pub fn cors(&self) -> Option<CorsLayer> {
        let layer = CorsLayer::new()
            .allow_origin(self.access.origins.clone())
            .allow_methods([Method::GET, Method::POST])
            .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE])
            .expose_headers([header::RETRY_AFTER]);
        (!self.access.origins.is_empty()).then_some(layer)
    }

    pub fn check(&self, request: &Request) -> Result<(), Rejection> {
        let text = |name: HeaderName| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or_default();
        let path = request.uri().path();
        // Guards against DNS rebinding: another site can point its own name at 127.0.0.1, and its pages then count as
        // the same origin.
        if self.is_loopback && !self.allows_host(host) {
            return Err(Rejection::forbidden("the Host header is not localhost, or a name given to --allow-host"));
        }
        if path == "/health" || playground::serves(path) {
            return Ok(());
        }
        match (&self.token, text(header::ORIGIN)) {
            (Some(token), _) if !is_bearer(text(header::AUTHORIZATION).unwrap_or_default(), token) => {
                let message = "send the gateway's token as `Authorization: Bearer TOKEN`";
                Err(Rejection::new(StatusCode::UNAUTHORIZED, "unauthorized", message))
            }
            (None, Some(origin)) if !self.allows_origin(origin, host) => {
                Err(Rejection::forbidden("the page's origin is not one given to --allow-origin"))
            }
            _ => Ok(()),
        }
    }

    fn allows_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        let mut names = self.access.hosts.iter().map(Authority::host).chain(["localhost"]);
        name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
            || names.any(|known| known.eq_ignore_ascii_case(name))
    }

    fn allows_origin(&self, origin: &str, host: &str) -> bool {
        origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host))
            || self.access.origins.iter().any(|allowed| allowed == origin)
    }
}

fn is_bearer(authorization: &str, token: &str) -> bool {
    authorization.split_once(' ').is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    })
}
