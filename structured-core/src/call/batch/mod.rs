//! Many calls at once.

mod summary;

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_lite::{Stream, StreamExt};
use futures_util::stream::FuturesUnordered;

pub use summary::Summary;

use super::{Call, Ending, Plain, Throttle};
use crate::error::Error;
use crate::report::Report;

type RunningCall<'a, Id, T, E> = Pin<Box<dyn Future<Output = (Id, E, Result<(T, Report), Error>)> + Send + 'a>>;

/// Runs many calls, a few at a time, and gives each one's result with its id as it ends.
///
/// Each call has its own options, and one that fails does not affect the rest. When a provider says 429, all
/// calls to it wait, then go on at a pace that it accepts. Inputs are taken only as there is room for them.
///
/// It is a `futures` stream, and works under any async runtime. Dropping it cancels the calls in flight.
///
/// ```
/// use structured_core::testing::Scripted;
/// use structured_core::{Batch, StructuredOutput};
///
/// # futures_lite::future::block_on(async {
/// let provider = Scripted::new(["4", "4"]);
/// let animals = ["cat", "dog"];
/// let calls = animals.map(|animal| (animal, u8::complete(&provider, format!("How many legs has a {animal}?"))));
/// let mut batch = Batch::new(calls);
/// while let Some((animal, legs)) = batch.next().await {
///     assert_eq!(legs.unwrap(), 4, "{animal}");
/// }
/// assert_eq!(batch.summary().valid, 2);
/// # });
/// ```
#[must_use = "a batch does nothing until `next` is awaited"]
pub struct Batch<'a, I, Id, T, E = Plain> {
    /// Gone once they have run out, or the batch was stopped.
    calls: Option<I>,
    in_flight: FuturesUnordered<RunningCall<'a, Id, T, E>>,
    concurrency: usize,
    throttle: Arc<Throttle>,
    summary: Summary,
}

impl<'a, I, Id, T, E> Batch<'a, I, Id, T, E>
where
    I: Iterator<Item = (Id, Call<'a, T, E>)>,
    Id: Send + 'a,
    T: Send + 'a,
    E: Ending<T> + 'a,
{
    /// A batch of calls, each with an id of any type. A call's deadline runs from when the batch starts it.
    pub fn new(calls: impl IntoIterator<IntoIter = I>) -> Self {
        Self {
            calls: Some(calls.into_iter()),
            in_flight: FuturesUnordered::new(),
            concurrency: 8,
            throttle: Arc::default(),
            summary: Summary::default(),
        }
    }

    /// The most calls in flight at once: 8 by default, and at least 1.
    pub fn concurrency(mut self, calls: usize) -> Self {
        self.concurrency = calls.max(1);
        self
    }

    /// The next call to end, with what awaiting it alone would give, or `None` after the last.
    ///
    /// Calls go on only while this is awaited. Nothing is lost if this future is dropped, as in a `select!`.
    pub async fn next(&mut self) -> Option<(Id, Result<E::Output, Error>)> {
        StreamExt::next(self).await
    }

    /// Takes no more inputs. [`next`](Self::next) still gives the calls in flight, which are being paid for.
    pub fn stop(&mut self) {
        self.calls = None;
    }

    /// How the calls so far have ended.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }
}

impl<'a, I, Id, T, E> Stream for Batch<'a, I, Id, T, E>
where
    I: Iterator<Item = (Id, Call<'a, T, E>)>,
    Id: Send + 'a,
    T: Send + 'a,
    E: Ending<T> + 'a,
{
    type Item = (Id, Result<E::Output, Error>);

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        while self.in_flight.len() < self.concurrency {
            let Some((id, call)) = self.calls.as_mut().and_then(Iterator::next) else {
                self.stop();
                break;
            };
            let call = call.throttled(Arc::clone(&self.throttle));
            self.in_flight.push(Box::pin(async move {
                let (result, ending) = call.run().await;
                (id, ending, result)
            }));
        }
        let ended = ready!(self.in_flight.poll_next(context));
        Poll::Ready(ended.map(|(id, ending, result)| (id, self.summary.count(result, ending))))
    }
}

// The inputs are never pinned, and each call has a box of its own.
impl<I, Id, T, E> Unpin for Batch<'_, I, Id, T, E> {}

impl<I, Id, T, E> std::fmt::Debug for Batch<'_, I, Id, T, E> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batch").field("summary", &self.summary).finish_non_exhaustive()
    }
}
