//! The public face of reading a text piece by piece.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::error::Error;
use crate::issue::Defect;
use crate::pipeline::Reading;
use crate::reader::{Limits, Mark, Options, Origin, Partial};
use crate::rules::{self, NoContext, Rules};
use crate::schema::Schema;

/// Checks JSON that arrives in pieces, in time linear in its length. `C` is the context that `T`'s rules need.
///
/// Set options before the first [`push`](Self::push). However the text is split, the result is the same.
///
/// ```
/// use structured_core::StructuredOutput;
///
/// let mut reader = Vec::<String>::reader();
/// reader.push(br#"["tea", "cof"#)?;
/// assert_eq!(reader.partial().to_value(), serde_json::json!(["tea", "cof"]));
/// reader.push(br#"fee"]"#)?;
/// assert_eq!(reader.finish()?, ["tea", "coffee"]);
/// # Ok::<(), structured_core::Error>(())
/// ```
pub struct Reader<T, C: ?Sized = ()> {
    reading: Result<Reading, Error>,
    options: Options,
    /// The start of a character whose other bytes have not arrived.
    carry: Vec<u8>,
    mark: Mark,
    types: PhantomData<fn(&C) -> T>,
}

impl<T, C: ?Sized> Reader<T, C> {
    pub(crate) fn new(schema: Result<Arc<Schema>, Error>) -> Self {
        let options = Options::default();
        let reading = schema.map(|schema| Reading::new(schema, None, options));
        Self { reading, options, carry: Vec::new(), mark: Mark::default(), types: PhantomData }
    }

    /// Changes the limits on size and nesting.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        let options = Options { limits, ..self.options };
        self.with(options)
    }

    /// Reads a model's reply, which may have fences, prose or reasoning around the JSON. Off by default.
    #[must_use]
    pub fn extract(self, extract: bool) -> Self {
        let options = Options { is_reply: extract, ..self.options };
        self.with(options)
    }

    /// Makes [`push`](Self::push) fail as soon as the value is sure to break the contract. Off by default.
    #[must_use]
    pub fn early_abort(self, abort: bool) -> Self {
        let options = Options { watch: abort, ..self.options };
        self.with(options)
    }

    /// Gives up a check that is under way once another thread sets `flag`. The verdict is then `too_complex`.
    #[must_use]
    pub fn cancel_on(mut self, flag: Arc<AtomicBool>) -> Self {
        if let Ok(reading) = &mut self.reading {
            reading.interrupt.is_cancelled = Some(flag);
        }
        self
    }

    fn with(self, options: Options) -> Self {
        let reading = self.reading.map(|old| {
            let mut reading = Reading::new(Arc::clone(old.schema()), None, options);
            reading.origin = options.is_reply.then_some(Origin::Unknown);
            reading.interrupt = old.interrupt.clone();
            reading.push(old.text());
            old.failure().into_iter().for_each(|defect| reading.fail(defect.clone()));
            reading
        });
        Self { reading, options, ..self }
    }

    /// Takes the next bytes, which may end anywhere, even inside a character.
    ///
    /// # Errors
    ///
    /// As soon as the text cannot be JSON, or passes a limit. [`finish`](Self::finish) then fails too. With
    /// [`extract`](Self::extract), broken JSON may yet turn out to be part of the reasoning, so only `finish` refuses it.
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let reading = self.reading.as_mut().map_err(|error| error.clone())?;
        self.mark = Mark::of(reading.value(), reading.drafts());
        match std::str::from_utf8(bytes) {
            Ok(text) if self.carry.is_empty() => reading.push(text),
            _ => push_split(reading, &mut self.carry, bytes),
        }
        if reading.drafts() != self.mark.generation {
            self.mark = Mark { generation: reading.drafts(), ..Mark::default() };
        }
        let doom =
            if self.options.watch { reading.doom() } else { reading.failure().map(|defect| vec![defect.clone()]) };
        doom.map_or(Ok(()), |defects| Err(Error::invalid(defects)))
    }

    fn end(self) -> Result<Reading, Error> {
        let mut reading = self.reading?;
        if !self.carry.is_empty() {
            reading.fail(not_utf8(&reading));
        }
        Ok(reading)
    }

    /// The value so far. It has not been checked.
    pub fn partial(&self) -> Partial<'_, T> {
        self.reading.as_ref().map_or_else(|_| Partial::nothing(), |reading| Partial::new(reading.value(), self.mark))
    }
}

impl<T: DeserializeOwned + 'static + Rules<C>, C: ?Sized> Reader<T, C> {
    /// Ends the text and gives the checked value.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid), with every issue.
    pub fn finish(self) -> Result<T, Error>
    where
        C: NoContext,
    {
        self.finish_with(C::none())
    }

    /// [`finish`](Self::finish), for a type whose rules need a context.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid), with every issue.
    pub fn finish_with(self, context: &C) -> Result<T, Error> {
        rules::apply(self.end()?.finish().map_err(Error::invalid), Some(context))
    }
}

impl Reader<serde_json::Value> {
    /// Ends the text and gives only the verdict, which saves the time and memory that the value would take.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid), with every issue.
    pub fn verdict(self) -> Result<(), Error> {
        self.end()?.finish::<IgnoredAny>().map(drop).map_err(Error::invalid)
    }
}

fn push_split(reading: &mut Reading, carry: &mut Vec<u8>, bytes: &[u8]) {
    if reading.failure().is_some() {
        return;
    }
    carry.extend_from_slice(bytes);
    let Some(chunk) = carry.utf8_chunks().next() else { return };
    let (valid, rest) = (chunk.valid(), chunk.valid().len());
    reading.push(valid);
    carry.drain(..rest);
    if std::str::from_utf8(carry).is_err_and(|error| error.error_len().is_some()) {
        reading.fail(not_utf8(reading));
    }
}

fn not_utf8(reading: &Reading) -> Defect {
    Defect::syntax("invalid_json", "the text is not valid UTF-8", Some(reading.text().len()))
}

impl<T, C: ?Sized> std::fmt::Debug for Reader<T, C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}
