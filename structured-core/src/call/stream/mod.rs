//! A call that shows its value as it arrives.

mod delta;
mod items;
mod owned;

use std::convert::Infallible;

use serde::de::DeserializeOwned;

pub use delta::{Delta, Deltas};
use items::ItemFeed;
pub use owned::OwnedEvent;

use super::{Ending, Plain, Run, Signal};
use crate::error::{Error, ErrorKind};
use crate::reader::Partial;
use crate::report::Report;
use crate::rules::Rules;

/// What a [`Stream`] tells. `O` is what the plain call gives, and `I` the type of its [`items`](Stream::items).
#[derive(Debug)]
pub enum Event<'s, T, O = T, I = Infallible> {
    /// More of the value has arrived. It has not been checked.
    Progress(Partial<'s, T>),
    /// An item of the list has closed, and has passed its own schema and rules.
    ///
    /// It stands only if the stream ends in a generated value with no restart before that.
    Item {
        /// Its position in the list.
        index: usize,
        /// The item.
        value: I,
    },
    /// The attempt failed, or turned into a call of tools, and another begins. Discard all progress and items so far.
    Restart,
    /// The same result as the plain call gives. It is always the last event.
    End(Result<O, Error>),
}

/// A call in progress, made by [`Call::stream`](crate::Call::stream). Dropping it closes the connection.
///
/// ```
/// use structured_core::testing::Scripted;
/// use structured_core::{Event, StructuredOutput};
///
/// # futures_lite::future::block_on(async {
/// let provider = Scripted::new([r#"["tea", "coffee"]"#]);
/// let mut stream = Vec::<String>::complete(&provider, "Name two drinks.").stream();
/// while let Some(event) = stream.next().await {
///     match event {
///         Event::Progress(partial) => print!("{}", partial.added_text()),
///         Event::End(result) => assert_eq!(result.unwrap(), ["tea", "coffee"]),
///         _ => {}
///     }
/// }
/// # });
/// ```
#[must_use = "a stream does nothing until `next` is awaited"]
pub struct Stream<'a, T, E = Plain, I = Infallible> {
    run: Option<Run<'a, T>>,
    /// The call's result, held until the last items are out.
    result: Option<Result<(T, Report), Error>>,
    /// `None` once the last event has been given.
    ending: Option<E>,
    feed: Option<ItemFeed<'a, I>>,
}

impl<'a, T, E> Stream<'a, T, E> {
    pub(super) fn new(run: Result<Run<'a, T>, Error>, ending: E) -> Self {
        let (run, result) = run.map_or_else(|error| (None, Some(Err(error))), |run| (Some(run), None));
        Self { run, result, ending: Some(ending), feed: None }
    }

    /// Also delivers each item of a list as an [`Event::Item`].
    ///
    /// `keys` are the JSON names that lead to the list: `&[]` for the root, `&["lines"]` for a field.
    pub fn items<I: DeserializeOwned + Rules + 'static>(self, keys: &[&str]) -> Stream<'a, T, E, I> {
        self.items_with(keys, &())
    }

    /// [`items`](Self::items), for a type whose rules need a context.
    pub fn items_with<I: DeserializeOwned + Rules<C> + 'static, C: Sync + ?Sized>(
        mut self,
        keys: &[&str],
        context: &'a C,
    ) -> Stream<'a, T, E, I> {
        let feed = ItemFeed::new(keys, context);
        if self.run.as_ref().is_some_and(|run| !feed.is_possible(run.graph())) {
            self.result = Some(Err(Error::new(ErrorKind::Configuration, format!("the keys {keys:?} lead to no list"))));
        }
        Stream { run: self.run, result: self.result, ending: self.ending, feed: Some(feed) }
    }
}

impl<T, E: Ending<T>, I> Stream<'_, T, E, I> {
    /// The next event, or `None` after the end. Nothing is lost if this future is dropped, as in a `select!`.
    pub async fn next(&mut self) -> Option<Event<'_, T, E::Output, I>> {
        self.ending.as_ref()?;
        loop {
            if let Some((index, value)) = self.next_item() {
                return Some(Event::Item { index, value });
            }
            if let Some(result) = self.result.take() {
                self.run = None;
                return Some(Event::End(self.ending.take()?.end(self.with_items_checked(result))));
            }
            let run = self.run.as_mut()?;
            match run.advance().await {
                Signal::Progress if run.may_show() => break,
                Signal::Progress => {}
                Signal::End(result) => self.result = Some(result),
                Signal::Restart => {
                    if let Some(feed) = &mut self.feed {
                        feed.restart();
                    }
                    return Some(Event::Restart);
                }
            }
        }
        let run = self.run.as_ref()?;
        Some(Event::Progress(Partial::new(run.pipeline.as_ref()?.value(), run.checkpoint)))
    }

    fn next_item(&mut self) -> Option<(usize, I)> {
        let feed = self.feed.as_mut()?;
        let run = self.run.as_ref()?;
        let is_accepted = matches!(self.result, Some(Ok(_)));
        let pipeline = run.pipeline.as_ref().filter(|_| is_accepted || (self.result.is_none() && run.may_show()))?;
        Some((feed.delivered, feed.next(pipeline, is_accepted)?))
    }

    /// A caller that follows the items must not be left with a short list and no error.
    fn with_items_checked(&self, result: Result<(T, Report), Error>) -> Result<(T, Report), Error> {
        match result {
            Ok((_, report)) if self.feed.as_ref().is_some_and(ItemFeed::is_stuck) => {
                Err(Error::new(ErrorKind::Configuration, "the list's items are not of the type given to `items`")
                    .with_report(report))
            }
            result => result,
        }
    }
}
