//! Values in storage: `{"schemaVersion": 2, "data": ...}`.

use std::fmt::Display;
use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::contract::Contract;
use crate::error::Error;
use crate::issue::{Defect, Issue, Stage};
use crate::path::Path;
use crate::pipeline;
use crate::rules::{self, Rules};
use crate::schema::Schema;
use crate::shape::Shape;

/// A stored value, brought up to date.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loaded<T> {
    /// The value, which fits the current version.
    pub value: T,
    /// The version that it was stored under, if that is an earlier one.
    pub migrated_from: Option<u32>,
}

/// A type that has a `version`. A type that needs no context has this for every `C`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no version",
    note = "give it one, such as `#[structured(version = 1)]`",
    note = "if an earlier version has a `context`, the later ones need the same"
)]
pub trait Versioned<C: ?Sized = ()>: Shape + Rules<C> + DeserializeOwned {
    /// Reads `json` under an earlier `version`, and converts it. `None` if there is no such version.
    #[doc(hidden)]
    fn migrate(_version: u32, _json: &str, _context: &C) -> Option<Result<Self, Error>> {
        None
    }
}

/// [`Versioned::migrate`] for a type whose `previous` is `P`.
pub fn migrate<P, T, C>(version: u32, json: &str, context: &C) -> Option<Result<T, Error>>
where
    P: Versioned<C>,
    T: Shape + TryFrom<P, Error: Display>,
    C: ?Sized,
{
    let previous = if version == P::VERSION { check(json, context) } else { P::migrate(version, json, context)? };
    Some(previous.and_then(|previous: P| {
        T::try_from(previous).map_err(|cause| {
            let message = format!("version {} could not become version {}: {cause}", P::VERSION, T::VERSION);
            refusal(Stage::Business, "migration_failed", Path::default(), message)
        })
    }))
}

pub(crate) fn store<T: Versioned<C> + Serialize, C: ?Sized>(value: &T) -> Result<String, Error> {
    let json = serialise(value)?;
    let text = format!(r#"{{"schemaVersion":{},"data":{json}}}"#, T::VERSION);
    // What cannot be loaded must not be stored.
    open(&text)?;
    rules::apply(pipeline::from_json::<T>(schema::<T>()?, &json), None::<&C>)?;
    Ok(text)
}

pub(crate) fn load<T: Versioned<C> + Serialize, C: ?Sized>(text: &str, context: &C) -> Result<Loaded<T>, Error> {
    let (version, json) = open(text)?;
    if version == T::VERSION {
        return Ok(Loaded { value: check(&json, context)?, migrated_from: None });
    }
    let Some(migrated) = T::migrate(version, &json, context) else {
        let (code, problem) = if version > T::VERSION {
            ("newer_version", "is newer than")
        } else {
            ("unknown_version", "has no migration to")
        };
        let message = format!("version {version} {problem} this program's version {}", T::VERSION);
        return Err(refusal(Stage::Schema, code, Path(vec!["schemaVersion".into()]), message));
    };
    // A conversion is ordinary code, which can build a value that breaks the contract.
    Ok(Loaded { value: check(&serialise(&migrated?)?, context)?, migrated_from: Some(version) })
}

/// The version and the JSON of the value.
fn open(text: &str) -> Result<(u32, String), Error> {
    static ENVELOPE: LazyLock<Result<Contract, Error>> = LazyLock::new(|| {
        Contract::from_schema(json!({
            "type": "object",
            "properties": { "schemaVersion": { "type": "integer", "minimum": 0, "maximum": u32::MAX }, "data": {} },
            "required": ["schemaVersion", "data"],
        }))
    });
    #[derive(serde::Deserialize)]
    struct Envelope {
        #[serde(rename = "schemaVersion")]
        version: u32,
        data: Value,
    }
    let Envelope { version, data } = pipeline::from_json(&ENVELOPE.as_ref().map_err(Error::clone)?.0.schema, text)?;
    Ok((version, data.to_string()))
}

fn schema<T: Shape>() -> Result<&'static Schema, Error> {
    Ok(&T::compiled().as_ref().map_err(Error::clone)?.0.schema)
}

fn check<T: Versioned<C>, C: ?Sized>(json: &str, context: &C) -> Result<T, Error> {
    // An offset in `json` is none in the stored text.
    let value = pipeline::from_json(schema::<T>()?, json).map_err(|error| invalid(error.issues().to_vec()));
    rules::apply(value, Some(context))
}

pub(crate) fn serialise(value: &impl Serialize) -> Result<String, Error> {
    serde_json::to_string(value)
        .map_err(|cause| refusal(Stage::Schema, "invalid_value", Path::default(), cause.to_string()))
}

fn refusal(stage: Stage, code: &'static str, path: Path, message: String) -> Error {
    invalid(vec![Issue { stage, code, path, message }])
}

fn invalid(issues: Vec<Issue>) -> Error {
    Error::invalid(
        issues.into_iter().map(|issue| Defect { issue, offset: None, wire_path: None, repairable: false }).collect(),
    )
}
