//! A look at a value that is still arriving.

use std::fmt;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::deserialize;
use crate::json::{Progress, Tag, Tape, View};

/// How much of a value there was at some moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Checkpoint {
    /// How many restarts came before it.
    pub generation: usize,
    /// How many tokens there were.
    pub tokens: usize,
    /// How many bytes of the last one were visible, if it was an unfinished string.
    pub open_string: Option<usize>,
    pub is_done: bool,
}

impl Checkpoint {
    #[inline]
    pub fn of(root: View<'_>, generation: usize) -> Self {
        let tokens = root.tape.tokens.get(root.index..).unwrap_or_default();
        let (tokens, open_string) = match tokens.last() {
            Some(last) if last.progress == Progress::Held => (tokens.len() - 1, None),
            Some(last) if last.progress == Progress::Open && !last.is_container() => {
                (tokens.len(), Some(last.high() - last.low()))
            }
            _ => (tokens.len(), None),
        };
        Self { generation, tokens, open_string, is_done: root.is_done() }
    }
}

/// A value, or a part of one, as far as it has arrived. **It has not been checked**, and may yet be discarded.
///
/// It is a cheap view that copies nothing. Unfinished numbers, enum values, keys and escapes are held back.
pub struct Partial<'a, T = Value> {
    pub(crate) view: View<'a>,
    /// The value before the latest piece of text.
    pub(crate) since: Checkpoint,
    target: PhantomData<fn() -> T>,
}

impl<'a, T> Partial<'a, T> {
    #[inline]
    pub(crate) fn new(view: View<'a>, since: Checkpoint) -> Self {
        Self { view, since, target: PhantomData }
    }

    pub(crate) fn nothing() -> Self {
        static EMPTY: Tape = Tape::EMPTY;
        Self::new(EMPTY.root(""), Checkpoint::default())
    }

    #[inline]
    pub(crate) fn part(&self, view: View<'a>) -> Option<Partial<'a>> {
        view.is_visible().then(|| Partial::new(view, self.since))
    }

    /// A field of an object, by its JSON name, once its value has begun.
    #[inline]
    pub fn get(&self, key: &str) -> Option<Partial<'a>> {
        self.part(self.view.get(key)?)
    }

    /// The fields of an object that have begun.
    pub fn entries(&self) -> impl Iterator<Item = (&'a str, Partial<'a>)> + use<'a, T> {
        let this = *self;
        self.view.members().filter_map(move |(key, value)| Some((key, this.part(value)?)))
    }

    /// The items of a list that have begun.
    pub fn items(&self) -> impl Iterator<Item = Partial<'a>> + use<'a, T> {
        let this = *self;
        self.view.items().filter_map(move |item| this.part(item))
    }

    /// How many [`items`](Self::items) there are, in constant time.
    pub fn item_count(&self) -> usize {
        if self.is_list() { self.view.count() } else { 0 }
    }

    /// Whether all of it has arrived.
    pub fn is_finished(&self) -> bool {
        self.view.is_done()
    }

    /// A string, as far as it has arrived.
    pub fn as_str(&self) -> Option<&'a str> {
        self.view.string().filter(|_| self.view.is_visible())
    }

    /// What the latest piece of the reply added to this string. On a list or an object, to the unfinished string in it.
    #[inline]
    pub fn added_text(&self) -> &'a str {
        let last = self.view.to(self.view.end().saturating_sub(1));
        let is_in_open_container =
            self.view.token().is_container() && !self.view.is_done() && last.token().progress == Progress::Open;
        let string = if is_in_open_container { last } else { self.view };
        let text = string.string().filter(|_| string.is_visible()).unwrap_or_default();
        if string.index >= self.since.tokens {
            return text;
        }
        match self.since.open_string {
            Some(known) if string.index + 1 == self.since.tokens => text.get(known..).unwrap_or_default(),
            _ => "",
        }
    }

    /// A copy as JSON. It takes time in proportion to the value; to follow along cheaply, use [`Deltas`](crate::Deltas).
    pub fn to_value(&self) -> Value {
        if self.view.is_visible() { self.view.to_value() } else { Value::Null }
    }

    pub(crate) fn is_null(&self) -> bool {
        self.view.token().tag == Tag::Null
    }

    pub(crate) fn is_list(&self) -> bool {
        self.view.token().tag == Tag::Array
    }

    pub(crate) fn is_object(&self) -> bool {
        self.view.token().tag == Tag::Object
    }

    pub(crate) fn finished<U: DeserializeOwned + 'static>(&self) -> Option<U> {
        self.is_finished().then(|| deserialize(self.view).ok())?
    }
}

impl<T> Clone for Partial<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Partial<'_, T> {}

impl<T> fmt::Debug for Partial<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Partial({})", self.to_value())
    }
}

impl<T> Serialize for Partial<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}
