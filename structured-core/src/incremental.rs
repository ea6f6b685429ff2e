//! The public face of reading a text piece by piece.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::error::Error;
use crate::issue::Defect;
use crate::pipeline::Pipeline;
use crate::reader::{Checkpoint, Limits, Partial, ReadOptions, ReplySource};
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
    pipeline: Result<Pipeline, Error>,
    options: ReadOptions,
    /// The start of a character whose other bytes have not arrived.
    carry: Vec<u8>,
    checkpoint: Checkpoint,
    types: PhantomData<fn(&C) -> T>,
}

impl<T, C: ?Sized> Reader<T, C> {
    pub(crate) fn new(schema: Result<Arc<Schema>, Error>) -> Self {
        let options = ReadOptions::default();
        let pipeline = schema.map(|schema| Pipeline::new(schema, None, options));
        Self { pipeline, options, carry: Vec::new(), checkpoint: Checkpoint::default(), types: PhantomData }
    }

    /// Changes the limits on size and nesting.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        let options = ReadOptions { limits, ..self.options };
        self.with(options)
    }

    /// Reads a model's reply, which may have fences, prose or reasoning around the JSON. Off by default.
    #[must_use]
    pub fn extract(self, extract: bool) -> Self {
        let options = ReadOptions { is_reply: extract, ..self.options };
        self.with(options)
    }

    /// Makes [`push`](Self::push) fail as soon as the value is sure to break the contract. Off by default.
    #[must_use]
    pub fn early_abort(self, abort: bool) -> Self {
        let options = ReadOptions { early_abort: abort, ..self.options };
        self.with(options)
    }

    /// Gives up a check that is under way once another thread sets `flag`. The verdict is then `too_complex`.
    #[must_use]
    pub fn cancel_on(mut self, flag: Arc<AtomicBool>) -> Self {
        if let Ok(pipeline) = &mut self.pipeline {
            pipeline.interrupt.is_cancelled = Some(flag);
        }
        self
    }

    fn with(self, options: ReadOptions) -> Self {
        let pipeline = self.pipeline.map(|old| {
            let mut pipeline = Pipeline::new(Arc::clone(old.schema()), None, options);
            pipeline.source = options.is_reply.then_some(ReplySource::Unknown);
            pipeline.interrupt = old.interrupt.clone();
            pipeline.push(old.text());
            if let Some(defect) = old.failure() {
                pipeline.fail(defect.clone());
            }
            pipeline
        });
        Self { pipeline, options, ..self }
    }

    /// Takes the next bytes, which may end anywhere, even inside a character.
    ///
    /// # Errors
    ///
    /// As soon as the text cannot be JSON, or passes a limit. [`finish`](Self::finish) then fails too. With
    /// [`extract`](Self::extract), broken JSON may yet turn out to be part of the reasoning, so only `finish` refuses it.
    #[inline]
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let pipeline = self.pipeline.as_mut().map_err(|error| error.clone())?;
        self.checkpoint = Checkpoint::of(pipeline.value(), pipeline.discarded());
        match std::str::from_utf8(bytes) {
            Ok(text) if self.carry.is_empty() => pipeline.push(text),
            _ => push_split(pipeline, &mut self.carry, bytes),
        }
        if pipeline.discarded() != self.checkpoint.generation {
            self.checkpoint = Checkpoint { generation: pipeline.discarded(), ..Checkpoint::default() };
        }
        let certain_failure = if self.options.early_abort {
            pipeline.certain_failure()
        } else {
            pipeline.failure().map(|defect| vec![defect.clone()])
        };
        certain_failure.map_or(Ok(()), |defects| Err(Error::invalid(defects)))
    }

    fn end(self) -> Result<Pipeline, Error> {
        let mut pipeline = self.pipeline?;
        if !self.carry.is_empty() {
            pipeline.fail(not_utf8(&pipeline));
        }
        Ok(pipeline)
    }

    /// The value so far. It has not been checked.
    pub fn partial(&self) -> Partial<'_, T> {
        self.pipeline
            .as_ref()
            .map_or_else(|_| Partial::nothing(), |pipeline| Partial::new(pipeline.value(), self.checkpoint))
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

fn push_split(pipeline: &mut Pipeline, carry: &mut Vec<u8>, bytes: &[u8]) {
    if pipeline.failure().is_some() {
        return;
    }
    carry.extend_from_slice(bytes);
    let Some(chunk) = carry.utf8_chunks().next() else { return };
    let valid = chunk.valid();
    let rest = chunk.valid().len();
    pipeline.push(valid);
    carry.drain(..rest);
    if std::str::from_utf8(carry).is_err_and(|error| error.error_len().is_some()) {
        pipeline.fail(not_utf8(pipeline));
    }
}

fn not_utf8(pipeline: &Pipeline) -> Defect {
    Defect::syntax("invalid_json", "the text is not valid UTF-8", Some(pipeline.text().len()))
}

impl<T, C: ?Sized> std::fmt::Debug for Reader<T, C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}
