//! A chain of providers with default options.

use std::fmt;
use std::sync::Arc;

use super::model::Model;
use super::settings::Settings;
use crate::provider::{Chain, Provider};

/// Providers to fail over through, with defaults for every call's options. It is cheap to clone.
///
/// A call made from it borrows nothing, so it can be spawned, or streamed from a handler.
///
/// ```
/// use structured_core::testing::Scripted;
/// use structured_core::{Client, StructuredOutput};
///
/// let client = Client::new([Scripted::new(["4"])]).max_attempts(2).system("Be exact.");
/// let call = u8::complete(&client, "How many legs has a cat?");
/// let legs = std::thread::spawn(move || call.blocking()).join().unwrap()?;
/// assert_eq!(legs, 4);
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Client {
    providers: Arc<[Arc<dyn Provider>]>,
    pub(super) settings: Settings,
}

impl Client {
    /// A client for these providers, first choice first.
    pub fn new(providers: impl IntoIterator<Item = impl Provider + 'static>) -> Self {
        let shared = providers.into_iter().map(|provider| Arc::new(provider) as Arc<dyn Provider>);
        Self { providers: shared.collect(), settings: Settings::new(Vec::new()) }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client").field(&self.providers).finish()
    }
}

/// Whom `complete` can ask: a [`Client`], or a reference to a client, a provider or a list of providers. It is sealed.
#[diagnostic::on_unimplemented(message = "expected a `Client`, or a reference to a provider or to a list of providers")]
pub trait Models<'a> {
    #[doc(hidden)]
    fn into_start(self) -> Start<'a>;
}

/// What a call starts from. Nothing outside this module can make one, which seals [`Models`].
pub struct Start<'a> {
    pub(super) providers: Vec<Model<'a>>,
    pub(super) settings: Settings,
}

impl<'a, C: Chain + ?Sized> Models<'a> for &'a C {
    fn into_start(self) -> Start<'a> {
        let providers = self.providers().into_iter().map(Model::Borrowed).collect();
        Start { providers, settings: Settings::new(Vec::new()) }
    }
}

impl<'a> Models<'a> for Client {
    fn into_start(self) -> Start<'a> {
        Start { providers: self.providers.iter().cloned().map(Model::Shared).collect(), settings: self.settings }
    }
}

impl<'a> Models<'a> for &Client {
    fn into_start(self) -> Start<'a> {
        self.clone().into_start()
    }
}
