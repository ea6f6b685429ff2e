//! From a base URL as people write it to the URL of a request.

use std::net::{Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use crate::wire::{Hosting, Service};

/// The base URL, or `None` if `written` is not one.
pub(super) fn base(service: &Service, text: &str) -> Option<Url> {
    let mut url = match service.hosting {
        // A self-hosted server's variable often holds its listening address: `0.0.0.0`, `host:8000` or `:11434`.
        Hosting::SelfHosted { port, .. } if !text.contains("://") => {
            let host = if text.starts_with(':') { "127.0.0.1" } else { "" };
            // `Url` drops a default port. A scheme that has none keeps `host` and `host:80` apart.
            let mut url = Url::parse(&format!("any://{host}{text}")).ok()?;
            url.set_port(url.port().or(Some(port))).ok()?;
            Url::parse(&url.as_str().replacen("any", "http", 1)).ok()?
        }
        _ => Url::parse(text).ok()?,
    };
    match url.host()? {
        Host::Ipv4(Ipv4Addr::UNSPECIFIED) => url.set_ip_host(Ipv4Addr::LOCALHOST.into()).ok()?,
        Host::Ipv6(Ipv6Addr::UNSPECIFIED) => url.set_ip_host(Ipv6Addr::LOCALHOST.into()).ok()?,
        _ => {}
    }
    let path = url.path().trim_end_matches('/');
    let has_version = path.ends_with(service.version_path) || path.ends_with("/v1");
    url.set_path(&format!("{path}{}", if has_version { "" } else { service.version_path }));
    matches!(url.scheme(), "http" | "https").then_some(url)
}

/// Appends a path, with its query if it has one. The base keeps its own, such as Azure's `api-version`.
pub(super) fn join(base: &Url, endpoint: &str) -> Url {
    let (path, query) = endpoint.split_once('?').unwrap_or((endpoint, ""));
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(url::form_urlencoded::parse(query.as_bytes()));
    }
    url
}
