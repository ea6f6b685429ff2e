//! The trait that the derive implements, and that users call.

use std::borrow::Borrow;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::call::{Call, Models};
use crate::contract::Contract;
use crate::error::Error;
use crate::incremental::Reader;
use crate::issue::{Defect, Issue, Stage};
use crate::message::Messages;
use crate::pipeline::{self, Pipeline};
use crate::reader::ReadOptions;
use crate::rules::{self, NoContext, Rules};
use crate::shape::Shape;
use crate::version::{self, Loaded, Versioned};

/// A type that a model can fill in. Derive it, along with serde's `Deserialize`.
///
/// `C` is the trusted context that the type's rules need, named by `#[structured(context = ...)]`. A type that has
/// one offers only the `_with` forms. Lists, maps and options of such types, and plain strings and numbers,
/// have the trait too.
///
/// ```
/// use structured_core::StructuredOutput;
///
/// #[derive(Debug, serde::Deserialize, StructuredOutput)]
/// struct Review {
///     #[structured(range(min = 1, max = 5))]
///     stars: u8,
/// }
///
/// assert_eq!(Review::from_reply("Here you are: {\"stars\": 4}")?.stars, 4);
/// let error = Review::from_json(r#"{"stars": 9}"#).unwrap_err();
/// assert_eq!(error.issues()[0].to_string(), "stars: expected 1 to 5");
/// # Ok::<(), structured_core::Error>(())
/// ```
pub trait StructuredOutput<C: ?Sized = ()>: Shape + Rules<C> + DeserializeOwned {
    /// The compiled contract, which is built once.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Contract`](crate::ErrorKind::Contract), with the fix, for what the compiler cannot see: an
    /// untagged enum whose variants serde would confuse, or a constant that is not a valid pattern.
    #[inline]
    fn contract() -> Result<&'static Contract, Error> {
        Self::compiled().as_ref().map_err(Error::clone)
    }

    /// The JSON Schema, draft 2020-12.
    ///
    /// If the type has no usable [`contract`](Self::contract), the schema allows nothing and its description says why.
    fn schema() -> Value {
        Self::contract().map_or_else(|error| json!({ "description": error.to_string(), "not": {} }), Contract::schema)
    }

    /// Asks a model for a value. Await the call, or set its options first.
    ///
    /// `provider` is a reference to one provider or to a list to fail over through, or a [`Client`](crate::Client).
    /// `messages` is a string or a list of [`Message`](crate::Message).
    fn complete<'a>(provider: impl Models<'a>, messages: impl Into<Messages>) -> Call<'a, Self>
    where
        C: NoContext,
    {
        Self::complete_with(provider, messages, C::none())
    }

    /// [`complete`](Self::complete), with the context for the type's rules. The model never sees it.
    fn complete_with<'a>(provider: impl Models<'a>, messages: impl Into<Messages>, context: &'a C) -> Call<'a, Self>
    where
        C: Sync,
    {
        Self::complete_with_owned(provider, messages, context)
    }

    /// [`complete_with`](Self::complete_with), for a call that must own its context: the value itself, or an `Arc` of
    /// it, or a `String` for `str`.
    fn complete_with_owned<'a>(
        provider: impl Models<'a>,
        messages: impl Into<Messages>,
        context: impl Borrow<C> + Send + 'a,
    ) -> Call<'a, Self> {
        let compiled = Self::contract().map(|contract| Arc::clone(&contract.0));
        Call::new::<C>(compiled, provider, messages.into(), context)
    }

    /// Checks strict JSON.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid), with every issue of the first stage that fails.
    #[inline]
    fn from_json(text: &str) -> Result<Self, Error>
    where
        C: NoContext,
    {
        Self::from_json_with(text, C::none())
    }

    /// [`from_json`](Self::from_json), with the context for the type's rules.
    ///
    /// # Errors
    ///
    /// As for `from_json`.
    #[inline]
    fn from_json_with(text: &str, context: &C) -> Result<Self, Error> {
        rules::apply(pipeline::from_json(&Self::contract()?.0.schema, text), Some(context))
    }

    /// Checks a model's reply, which may have fences, prose or reasoning around the JSON.
    ///
    /// # Errors
    ///
    /// As for [`from_json`](Self::from_json), and if the reply holds no JSON, or two different values.
    fn from_reply(text: &str) -> Result<Self, Error>
    where
        C: NoContext,
    {
        Self::from_reply_with(text, C::none())
    }

    /// [`from_reply`](Self::from_reply), with the context for the type's rules.
    ///
    /// # Errors
    ///
    /// As for `from_reply`.
    fn from_reply_with(text: &str, context: &C) -> Result<Self, Error> {
        rules::apply(pipeline::from_reply(&Self::contract()?.0.schema, text), Some(context))
    }

    /// Checks a value that was built in code, against the schema and then the rules.
    ///
    /// The schema judges the JSON that serde writes for the value. In that, a float that is not finite is null.
    ///
    /// # Errors
    ///
    /// As for [`from_json`](Self::from_json).
    fn verify(&self) -> Result<(), Error>
    where
        Self: Serialize,
        C: NoContext,
    {
        self.verify_with(C::none())
    }

    /// [`verify`](Self::verify), with the context for the type's rules.
    ///
    /// # Errors
    ///
    /// As for `verify`.
    fn verify_with(&self, context: &C) -> Result<(), Error>
    where
        Self: Serialize,
    {
        let mut pipeline = Pipeline::new(Arc::clone(&Self::contract()?.0.schema), None, ReadOptions::default());
        pipeline.append(&version::serialise(self)?);
        let mut defects = pipeline.finish::<Self>().err().unwrap_or_default();
        defects.extend(pipeline.trimmed().into_iter().map(|path| {
            let issue = Issue::new(Stage::Schema, "invalid_value", path, "expected no white space at either end");
            Defect { issue, offset: None, wire_path: None, repairable: false }
        }));
        if defects.is_empty() {
            defects = rules::check(self, Some(context));
        }
        if defects.is_empty() { Ok(()) } else { Err(Error::invalid(defects)) }
    }

    /// The value as JSON to store, stamped with its version: `{"schemaVersion": 2, "data": ...}`.
    ///
    /// The type needs a `#[structured(version = ...)]`, and serde's `Serialize`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid) if the value breaks its schema, or a rule that needs no
    /// context, since it could not be loaded again.
    fn to_stored(&self) -> Result<String, Error>
    where
        Self: Versioned<C> + Serialize,
    {
        version::store(self)
    }

    /// Loads what [`to_stored`](Self::to_stored) wrote, under this version or an earlier one.
    ///
    /// The value is checked against its own version's contract, converted through each `previous` type in turn,
    /// and checked again.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`](crate::ErrorKind::Invalid), with the issues of either check, or with the code
    /// `newer_version`, `unknown_version` or `migration_failed`.
    fn from_stored(text: &str) -> Result<Loaded<Self>, Error>
    where
        Self: Versioned<C> + Serialize,
        C: NoContext,
    {
        version::load(text, C::none())
    }

    /// [`from_stored`](Self::from_stored), with the context for the type's rules.
    ///
    /// # Errors
    ///
    /// As for `from_stored`.
    fn from_stored_with(text: &str, context: &C) -> Result<Loaded<Self>, Error>
    where
        Self: Versioned<C> + Serialize,
    {
        version::load(text, context)
    }

    /// Checks JSON that arrives in pieces.
    fn reader() -> Reader<Self, C> {
        Reader::new(Self::contract().map(|contract| Arc::clone(&contract.0.schema)))
    }
}
