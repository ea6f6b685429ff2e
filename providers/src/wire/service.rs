//! Describes a service: its address, its key and its adapter.

use serde_json::{Map, Value};
use structured_core::provider::Profile;
use url::Url;

use super::adapter::Adapter;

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
