//! A call to a model: its options, and the loop that runs it.

mod batch;
mod checks;
mod choices;
mod client;
mod decision;
mod ending;
#[cfg(feature = "examples")]
mod examples;
mod fields;
mod model;
mod options;
#[cfg(feature = "parts")]
mod parts;
mod policy;
mod route;
mod run;
mod settings;
mod silence;
mod stream;
mod throttle;
mod tools;
mod trace;
mod wording;

use std::borrow::Borrow;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

pub use batch::{Batch, Summary};
use checks::{Checks, ValueCheck};
use client::Start;
pub use client::{Client, Models};
pub use decision::Decision;
pub use ending::{Ending, Outcome, Plain, WithFallback, WithReport};
#[cfg(feature = "examples")]
pub use examples::Examples;
use model::Model;
use policy::{Policy, Scope};
use run::{Run, Signal};
use settings::Settings;
pub use stream::{Delta, Deltas, Event, OwnedEvent, Stream};
use throttle::Throttle;

use crate::error::{Error, ErrorKind};
use crate::lowering::Compiled;
use crate::message::Messages;
use crate::report::Report;
use crate::rules::Rules;

/// A request for a `T`, made by [`complete`](crate::StructuredOutput::complete). Set options, then await it.
///
/// It works under any async runtime. Dropping the future cancels the request.
#[must_use = "a call does nothing until it is awaited, streamed or run with `blocking`"]
pub struct Call<'a, T, E = Plain> {
    contract: Result<Arc<Compiled>, Error>,
    providers: Vec<Model<'a>>,
    settings: Settings,
    checks: Checks<'a, T>,
    ending: E,
}

impl<'a, T> Call<'a, T> {
    pub(crate) fn new<C>(
        contract: Result<Arc<Compiled>, Error>,
        models: impl Models<'a>,
        messages: Messages,
        context: impl Borrow<C> + Send + 'a,
    ) -> Self
    where
        T: DeserializeOwned + 'static + Rules<C>,
        C: ?Sized,
    {
        let Start { providers, mut settings } = models.into_start();
        Arc::make_mut(&mut settings.messages).extend(messages.0);
        Self { contract, providers, settings, checks: Checks::new::<C>(context), ending: Plain }
    }

    /// Gives the [`Report`] along with the value.
    pub fn with_report(self) -> Call<'a, T, WithReport> {
        self.ending(WithReport)
    }

    /// Gives an [`Outcome`], which is degraded and holds `fallback` if the call fails.
    ///
    /// A denial, a check or a tool that fails, bad credentials, a bad request and a bad contract are still errors.
    pub fn fallback<F: Send + 'a>(self, fallback: F) -> Call<'a, T, WithFallback<'a, F>> {
        self.fallback_with(|_| fallback)
    }

    /// Like [`fallback`](Self::fallback), made from the cause and only when it is needed.
    pub fn fallback_with<F>(self, fallback: impl FnOnce(&Error) -> F + Send + 'a) -> Call<'a, T, WithFallback<'a, F>> {
        self.ending(WithFallback(Box::new(fallback)))
    }

    fn ending<E>(self, ending: E) -> Call<'a, T, E> {
        Call {
            contract: self.contract,
            providers: self.providers,
            settings: self.settings,
            checks: self.checks,
            ending,
        }
    }
}

impl<'a> Call<'a, Value> {
    /// Gives the value as compact JSON, with each number as the model wrote it. A `Value` holds the nearest float.
    pub fn raw(self) -> Call<'a, Box<RawValue>> {
        let checks = self.checks.raw();
        Call { contract: self.contract, providers: self.providers, settings: self.settings, checks, ending: Plain }
    }
}

impl<'a, T, E> Call<'a, T, E> {
    /// Shows the model an example of an input and its answer, in whatever form the provider is asked for.
    pub fn example(mut self, input: impl Into<String>, output: &T) -> Self
    where
        T: Serialize,
    {
        match serde_json::to_value(output) {
            Ok(output) => Arc::make_mut(&mut self.settings.examples).push((input.into(), output)),
            Err(error) => self.refuse(format!("an example cannot be serialised: {error}")),
        }
        self
    }

    /// Decides, before any request, whether the call may be made.
    ///
    /// `decision` is a `bool`, a `Result<(), Violation>` or a `Result<bool, E>`, or a future of one. An error of your own
    /// ends the call as [`ErrorKind::Check`].
    pub fn authorize<M>(mut self, decision: impl Decision<'a, M>) -> Self {
        self.checks.before_request.push(decision.pending("denied"));
        self
    }

    /// Decides whether the caller may have the value, before its business rules run.
    ///
    /// A denial erases the model's text from the report, and a stream shows nothing until the value has passed.
    pub fn authorize_value<M, D: Decision<'a, M>>(mut self, decide: impl Fn(&T) -> D + Send + 'a) -> Self {
        self.checks.add_authorization(Box::new(move |value| decide(value).pending("denied")));
        self
    }

    /// Adds a business check, which may be async, after the type's own rules.
    ///
    /// Copy what the future needs out of the value: `|order| { let id = order.id; async move { db.exists(id).await } }`.
    pub fn check<M, D: Decision<'a, M>>(mut self, check: impl Fn(&T) -> D + Send + 'a) -> Self {
        self.checks.on_value.push(ValueCheck::Business(Box::new(move |value| check(value).pending("rejected"))));
        self
    }

    /// Makes the call end before any request, unless an earlier mistake does.
    fn refuse(&mut self, problem: String) {
        if self.contract.is_ok() {
            self.contract = Err(Error::new(ErrorKind::Configuration, problem));
        }
    }

    fn throttled(mut self, throttle: Arc<Throttle>) -> Self {
        self.settings.throttle = Some(throttle);
        self
    }

    /// Runs the call, and leaves its ending to be applied.
    async fn run(self) -> (Result<(T, Report), Error>, E) {
        match self.start(false) {
            (Ok(mut run), ending) => (run.finish().await, ending),
            (Err(error), ending) => (Err(error), ending),
        }
    }

    fn start(self, is_streaming: bool) -> (Result<Run<'a, T>, Error>, E) {
        let Self { contract, providers, settings, checks, ending } = self;
        let run = contract.and_then(|contract| {
            settings.check(&contract.schema, &providers)?;
            let scope = Scope::new(Instant::now(), trace::call(&contract.schema, &settings));
            #[cfg(feature = "parts")]
            let parts = parts::reading(&contract, &providers, &settings, &scope);
            #[cfg(not(feature = "parts"))]
            let parts = None;
            let policy = Policy::new(contract, providers, settings, scope, fastrand::Rng::new());
            Ok(Run::new(policy, checks, parts, is_streaming))
        });
        (run, ending)
    }
}

impl<'a, T: Send + 'a, E: Ending<T> + 'a> Call<'a, T, E> {
    /// Runs the call and shows the value as it arrives.
    pub fn stream(self) -> Stream<'a, T, E> {
        let (run, ending) = self.start(true);
        Stream::new(run, ending)
    }

    /// Runs the call and blocks until it ends. It is safe with or without an async runtime around it.
    ///
    /// The call runs on a thread of its own, outside any runtime. A check that uses a runtime's timers or sockets needs
    /// the call to be awaited.
    ///
    /// # Errors
    ///
    /// The same as awaiting the call.
    pub fn blocking(self) -> Result<E::Output, Error>
    where
        E::Output: Send,
    {
        let subscriber = tracing::dispatcher::get_default(Clone::clone);
        let span = tracing::Span::current();
        let run = move || {
            tracing::dispatcher::with_default(&subscriber, || {
                span.in_scope(|| futures_lite::future::block_on(self.into_future()))
            })
        };
        // On a thread of its own, the provider cannot mistake the runtime that we are blocking for one that it can use.
        std::thread::scope(|scope| match std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, run) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => {
                Err(Error::new(ErrorKind::Configuration, format!("no thread could be started for the call: {error}")))
            }
        })
    }
}

impl<'a, T: Send + 'a, E: Ending<T> + 'a> IntoFuture for Call<'a, T, E> {
    type Output = Result<E::Output, Error>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let (result, ending) = self.run().await;
            ending.end(result)
        })
    }
}
