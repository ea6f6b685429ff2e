//! The runtime that drives a request, and the connections that it may use.
//!
//! A connection is a task on the runtime that opened it, and hangs while that runtime is blocked. So
//! each runtime has a pool of its own, and callers without a runtime share one background thread.

use std::collections::HashMap;
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::{LazyLock, PoisonError, RwLock};
use std::time::Duration;
use std::{io, thread};

use reqwest::{Client, redirect};
use structured_core::provider::ProviderError;
use tokio::runtime::{self, Handle, RuntimeFlavor};
use url::{Host, Url};

use crate::error::misconfigured;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

static BACKGROUND: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().name("structured-http".into()).spawn(move || runtime.block_on(pending::<()>()))?;
    Ok(handle)
});

/// Polls `future` on the caller's thread, with its sockets and timers on the caller's runtime or the background one.
///
/// The choice is made at each poll, since a stream may move from one executor to another.
pub(super) async fn drive<F: Future>(own_client: Option<&Client>, future: F) -> Result<F::Output, ProviderError> {
    // A user's client has one pool for all runtimes. Its connections must avoid single-threaded runtimes, where one
    // blocked thread would stall them for every caller.
    let usable = |callers: Handle| own_client.is_none() || callers.runtime_flavor() == RuntimeFlavor::MultiThread;
    let unstarted = |error| misconfigured(format!("the thread for HTTP could not be started: {error}"));
    let mut future = pin!(future);
    poll_fn(|context| {
        let has_runtime = Handle::try_current().is_ok_and(usable);
        let _entered = if has_runtime { None } else { Some(BACKGROUND.as_ref().map_err(unstarted)?.enter()) };
        future.as_mut().poll(context).map(Ok)
    })
    .await
}

/// A runtime, and whether the server is on this machine.
type PoolKey = (runtime::Id, bool);

static POOLS: LazyLock<RwLock<HashMap<PoolKey, Client>>> = LazyLock::new(RwLock::default);

/// Removes a pool when its runtime shuts down and drops the task that holds this.
struct PoolGuard(PoolKey);

impl Drop for PoolGuard {
    fn drop(&mut self) {
        POOLS.write().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
    }
}

/// The current runtime's client for `url`. Call it within [`drive`].
pub(super) fn client(url: &Url) -> Result<Client, ProviderError> {
    let runtime = Handle::current();
    let loopback = is_loopback(url);
    let key = (runtime.id(), loopback);
    if let Some(client) = POOLS.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
        return Ok(client.clone());
    }
    let client = new_client(loopback)
        .map_err(|error| misconfigured("the HTTP client could not be set up").with_detail(error.to_string()))?;
    let client = POOLS.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(client).clone();
    let guard = PoolGuard(key);
    runtime.spawn(async move {
        let _guard = guard;
        pending::<()>().await;
    });
    Ok(client)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn new_client(loopback: bool) -> reqwest::Result<Client> {
    let builder = || {
        // reqwest would carry `x-api-key` and its like through a redirect to another host.
        let builder = Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
        // A proxy cannot reach this machine's loopback, and must not see what is sent there.
        if loopback { builder.no_proxy() } else { builder }
    };
    // Without root certificates the first build fails. The second trusts no certificate, but plain HTTP works.
    builder().build().or_else(|_| builder().tls_certs_only([]).build())
}
