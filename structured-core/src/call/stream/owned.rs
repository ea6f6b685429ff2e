//! A stream's events as owned values, to send to a browser or another task.

use std::pin::Pin;

use futures_lite::stream;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Delta, Deltas, Event, Stream};
use crate::call::ending::{Cause, Ending, Outcome, WithReport};
use crate::error::Error;

/// What [`Stream::events`] gives. The last one is a `Result` or an `Error`.
///
/// Its [`name`](Self::name) and its JSON are those of the gateway's server-sent events. The report and the error's
/// message are left out of the JSON, since they hold rejected replies and say which providers there are.
#[derive(Debug)]
#[non_exhaustive]
pub enum OwnedEvent<T, F = T> {
    /// Changes to the value so far, which has not been checked. It serialises as their list.
    Delta(Vec<Delta>),
    /// Discard the value so far. It serialises as `{}`.
    Restart,
    /// It serialises as `{"data", "degraded": false}` with any `"fields"`, or as `{"data", "degraded": true, "error"}`.
    Result(Outcome<T, F>),
    /// It serialises as `{"error": {"kind", "issues"}}`.
    Error(Error),
}

impl<T, F> OwnedEvent<T, F> {
    /// `delta`, `restart`, `result` or `error`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Delta(_) => "delta",
            Self::Restart => "restart",
            Self::Result(_) => "result",
            Self::Error(_) => "error",
        }
    }
}

impl<T: Serialize, F: Serialize> Serialize for OwnedEvent<T, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Self::Delta(changes) = self {
            return changes.serialize(serializer);
        }
        let mut data = serializer.serialize_map(None)?;
        match self {
            Self::Delta(_) | Self::Restart => {}
            Self::Result(Outcome::Generated { value, report }) => {
                data.serialize_entry("data", value)?;
                data.serialize_entry("degraded", &false)?;
                if !report.fields().is_empty() {
                    data.serialize_entry("fields", report.fields())?;
                }
            }
            Self::Result(Outcome::Degraded { fallback, cause }) => {
                data.serialize_entry("data", fallback)?;
                data.serialize_entry("degraded", &true)?;
                data.serialize_entry("error", &Cause::of(cause))?;
            }
            Self::Error(error) => data.serialize_entry("error", &Cause::of(error))?,
        }
        data.end()
    }
}

impl<'a, T: Send + 'a, E: Ending<T> + 'a> Stream<'a, T, E> {
    /// The events as a `futures` stream of owned values. It is `'static` if the call came from a
    /// [`Client`](crate::Client).
    pub fn events(self) -> Pin<Box<dyn stream::Stream<Item = OwnedEvent<T, E::Fallback>> + Send + 'a>> {
        let Self { run, result, ending, feed } = self;
        let borrowed = Stream { run, result, ending: Some(WithReport), feed };
        let state = ending.map(|ending| (borrowed, Deltas::default(), ending));
        Box::pin(stream::unfold(state, |state| async move {
            let (mut borrowed, mut deltas, ending) = state?;
            let event = loop {
                match borrowed.next().await? {
                    Event::Progress(partial) => {
                        let changes = deltas.update(&partial);
                        if !changes.is_empty() {
                            break OwnedEvent::Delta(changes);
                        }
                    }
                    Event::Restart => break OwnedEvent::Restart,
                    Event::End(result) => {
                        return Some((ending.outcome(result).map_or_else(OwnedEvent::Error, OwnedEvent::Result), None));
                    }
                }
            };
            Some((event, Some((borrowed, deltas, ending))))
        }))
    }
}
