//! Contracts as TypeScript, Zod and JSON Schema, for a frontend.

mod bundle;
mod emitter;
mod folder;
mod json_schema;
mod regex;
mod syntax;
mod typescript;
mod zod;

use std::fmt;

use serde::Serialize;

use crate::contract::Contract;
use crate::error::Error;
use crate::schema::Cost;
use crate::shape::Shape;
use bundle::Bundle;

/// One or more contracts, to be written out for a frontend. What they share is defined once.
///
/// ```
/// use structured_core::{Export, StructuredOutput};
///
/// #[derive(serde::Deserialize, StructuredOutput)]
/// struct Review {
///     #[structured(range(min = 1, max = 5))]
///     stars: u8,
/// }
///
/// let export = Export::new().with::<Review>();
/// assert!(export.typescript()?.text.contains("stars: number;"));
/// assert!(export.zod()?.text.contains("stars: z.int().min(1).max(5),"));
/// # Ok::<(), structured_core::Error>(())
/// ```
///
/// [`write`](Self::write) puts it all in a folder, and [`assert_exported`](crate::testing::assert_exported) keeps
/// that folder up to date.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Export {
    roots: Vec<Root>,
}

#[derive(Clone, Debug)]
struct Root {
    contract: Result<Contract, Error>,
    name: Option<String>,
}

impl Export {
    /// An export of nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a type that derives [`StructuredOutput`](crate::StructuredOutput), and the types in it.
    pub fn with<T: Shape>(mut self) -> Self {
        self.roots.push(Root { contract: T::compiled().clone(), name: None });
        self
    }

    /// Adds the contract of a run-time schema.
    pub fn with_contract(mut self, contract: &Contract) -> Self {
        self.roots.push(Root { contract: Ok(contract.clone()), name: None });
        self
    }

    /// Names what was added last. By default it has its type's name, or its schema's title.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        if let Some(root) = self.roots.last_mut() {
            root.name = Some(name.into());
        }
        self
    }

    /// A TypeScript module of types, which imports nothing.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Configuration`](crate::ErrorKind::Configuration) if nothing was added, or a name is not usable
    /// or stands for two things. [`ErrorKind::Contract`](crate::ErrorKind::Contract) if a type has no contract, or
    /// is too large to be written out.
    pub fn typescript(&self) -> Result<Exported, Error> {
        self.print(typescript::module)
    }

    /// A TypeScript module for Zod 4.5 or later, with `TicketSchema` and the type `Ticket` for each `Ticket`.
    ///
    /// # Errors
    ///
    /// As for [`typescript`](Self::typescript).
    pub fn zod(&self) -> Result<Exported, Error> {
        self.print(zod::module)
    }

    /// One JSON Schema, draft 2020-12, with each type under `$defs`. Its root allows any of those that were added.
    ///
    /// # Errors
    ///
    /// As for [`typescript`](Self::typescript).
    pub fn json_schema(&self) -> Result<Exported, Error> {
        self.print(json_schema::document)
    }

    fn print(&self, printer: fn(&Bundle) -> Result<Exported, Error>) -> Result<Exported, Error> {
        let contracts = self.roots.iter().filter_map(|root| root.contract.as_ref().ok());
        let costs = contracts.map(|contract| contract.0.schema.cost);
        Cost::write(costs, || printer(&Bundle::new(&self.roots)?)).map_err(Error::contract)?
    }
}

/// The text of one exported file. It prints as that text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The whole file.
    pub text: String,
    /// What only the server checks, and what it writes differently. The text names each of them too.
    pub omissions: Vec<Omission>,
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Where an export and the server differ: a check that only the server makes, or JSON that the server writes and
/// the export does not describe.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Omission {
    /// Where it applies, such as `Invoice.items[].sku`.
    pub place: String,
    /// What it is, such as ``the rule `in_stock` `` or ``the server also writes the field `id` ``.
    pub check: String,
    /// It is about what the server writes, so the export may refuse or misread a value from the server.
    pub is_about_output: bool,
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ending = if self.is_about_output { "" } else { " is only checked by the server" };
        write!(f, "{}: {}{ending}", self.place, self.check)
    }
}
