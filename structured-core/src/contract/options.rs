//! How a JSON Schema becomes a contract.

use std::str::FromStr;

use serde_json::Value;

use super::Contract;
use crate::error::Error;
use crate::pipeline;
use crate::schema::import;

/// Compiles a JSON Schema with other options than [`Contract::from_schema`] has.
///
/// ```
/// use structured_core::{Contract, SchemaOptions};
///
/// let theirs = r#"{"type": "string", "maxlength": 3}"#;
/// assert!(theirs.parse::<Contract>().unwrap_err().to_string().contains("did you mean `maxLength`"));
/// assert!(SchemaOptions::default().allow_unknown_keywords(true).parse(theirs).is_ok());
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct SchemaOptions {
    allows_unknown_keywords: bool,
}

impl SchemaOptions {
    /// Lets through what looks like a mistake, such as `maxlength`. It then checks nothing, as JSON Schema says. This is
    /// for someone else's schema, which you cannot correct.
    pub fn allow_unknown_keywords(mut self, allow: bool) -> Self {
        self.allows_unknown_keywords = allow;
        self
    }

    /// The contract of `schema`.
    ///
    /// # Errors
    ///
    /// As for [`Contract::from_schema`].
    pub fn compile(self, schema: Value) -> Result<Contract, Error> {
        import::schema(schema, !self.allows_unknown_keywords).map(Contract::new).map_err(Error::contract)
    }

    /// The contract of a schema's text.
    ///
    /// # Errors
    ///
    /// As for [`compile`](Self::compile), and if the text is not strict JSON: `serde_json` would drop a repeated key.
    pub fn parse(self, text: &str) -> Result<Contract, Error> {
        let schema = pipeline::any_json(text).map_err(|error| match error.issues().first() {
            Some(issue) => Error::contract(format_args!("its schema cannot be read: {issue}")),
            None => error,
        })?;
        self.compile(schema)
    }
}

/// [`SchemaOptions::parse`] with the default options.
impl FromStr for Contract {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        SchemaOptions::default().parse(text)
    }
}
