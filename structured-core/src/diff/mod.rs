//! What changed between two contracts, and whom each change breaks.
//!
//! The two graphs are walked side by side. A change that is not shown to be safe counts as breaking.

mod container;
mod differ;
mod scalar;
mod variants;

use std::fmt;

use serde::Serialize;

use crate::contract::Contract;

/// One difference between two contracts. It prints as `path: message (whom it breaks)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Where it is, such as `items[].quantity`. The root is `$`, and `*` stands for any key of a map.
    pub path: String,
    /// What changed.
    pub message: String,
    /// A value that the old contract allowed may not fit the new one.
    pub breaks_stored_data: bool,
    /// A value that the new contract allows may not fit the old one.
    pub breaks_old_clients: bool,
    /// The diff cannot tell what the change does, and so counts it as breaking.
    pub uncertain: bool,
}

impl Change {
    /// Whether it breaks anyone.
    pub fn is_breaking(&self) -> bool {
        self.breaks_stored_data || self.breaks_old_clients
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whom = match (self.breaks_stored_data, self.breaks_old_clients) {
            (true, true) => "stored data and old clients",
            (true, false) => "stored data",
            (false, true) => "old clients",
            (false, false) => "nobody",
        };
        let verb = if self.uncertain { "cannot tell, so counted as breaking" } else { "breaks" };
        write!(f, "{}: {} ({verb} {whom})", self.path, self.message)
    }
}

impl Contract {
    /// Each change from this contract to `new`, nearest the root first.
    ///
    /// If none [`breaks_stored_data`](Change::breaks_stored_data), every value that fits this contract fits `new`.
    /// A change inside an object that is used in several places is listed at the first of them.
    ///
    /// ```
    /// use serde_json::json;
    /// use structured_core::Contract;
    ///
    /// let old = Contract::from_schema(json!({ "enum": ["low", "high"] }))?;
    /// let new = Contract::from_schema(json!({ "enum": ["low", "high", "urgent"] }))?;
    /// assert_eq!(old.diff(&new)[0].to_string(), r#"$: now allows "urgent" (breaks old clients)"#);
    /// # Ok::<(), structured_core::Error>(())
    /// ```
    pub fn diff(&self, new: &Self) -> Vec<Change> {
        differ::Differ::new(self, new).run(self.0.schema.cost.budget.max(new.0.schema.cost.budget))
    }
}

/// One of the two contracts.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Old,
    New,
}

impl Side {
    const BOTH: [Self; 2] = [Self::Old, Self::New];

    /// Reorders an `[old, new]` pair, so that this side's half comes first.
    fn own_first<T>(self, [old, new]: [T; 2]) -> [T; 2] {
        if self == Self::Old { [old, new] } else { [new, old] }
    }

    /// How to say that only this side allows something.
    fn allows(self) -> &'static str {
        if self == Self::Old { "no longer allows" } else { "now allows" }
    }
}

/// Whom a change breaks.
#[derive(Clone, Copy, PartialEq)]
struct Breaks {
    stored_data: bool,
    old_clients: bool,
    uncertain: bool,
}

impl Breaks {
    const NOBODY: Self = Self::when(false, false);
    const UNKNOWN: Self = Self::when(true, true).uncertain();

    const fn when(stored_data: bool, old_clients: bool) -> Self {
        Self { stored_data, old_clients, uncertain: false }
    }

    /// `side` allows values that the other does not.
    fn wider(side: Side) -> Self {
        Self::when(side == Side::Old, side == Side::New)
    }

    /// `side` refuses values that the other allows.
    fn narrower(side: Side) -> Self {
        Self::when(side == Side::New, side == Side::Old)
    }

    const fn uncertain(self) -> Self {
        Self { uncertain: true, ..self }
    }
}
