//! One thing that is wrong with a value.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize};

use crate::path::Path;

/// The most issues that one check reports.
pub(crate) const MAX_ISSUES: usize = 100;

/// Which check found an [`Issue`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stage {
    /// The text is not one JSON value.
    Syntax,
    /// The JSON breaks the contract.
    Schema,
    /// The value breaks a rule of the application.
    Business,
    /// The caller may not ask for this, or have this value.
    Authorization,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One thing that is wrong with a value. It prints as `path: message`.
///
/// The path and the message may hold the model's text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Issue {
    /// Which check found it.
    pub stage: Stage,
    /// A stable name for its kind, such as `required` or `out_of_range`.
    pub code: &'static str,
    /// Where it is.
    pub path: Path,
    /// What was expected.
    pub message: String,
}

impl Issue {
    /// An issue of your own, to show beside ours.
    pub fn new(stage: Stage, code: &'static str, path: Path, message: impl Into<String>) -> Self {
        Self { stage, code, path, message: message.into() }
    }
}

impl<'de> Deserialize<'de> for Issue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Stored {
            stage: Stage,
            code: String,
            path: Path,
            message: String,
        }
        let Stored { stage, code, path, message } = Stored::deserialize(deserializer)?;
        Ok(Self { stage, code: intern(code).map_err(serde::de::Error::custom)?, path, message })
    }
}

/// A code lasts as long as the program, so there is a limit on how many can be read.
fn intern(code: String) -> Result<&'static str, &'static str> {
    static CODES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut codes = CODES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = codes.get(&*code) {
        return Ok(known);
    }
    if code.len() > 200 || codes.len() >= 10_000 {
        return Err("an issue's code may have 200 bytes, and a program may read 10,000 different ones");
    }
    let code = Box::leak(code.into_boxed_str());
    codes.insert(code);
    Ok(code)
}

impl fmt::Display for Issue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// An issue, with what the call needs in order to have it repaired.
#[derive(Clone, Debug)]
pub(crate) struct Defect {
    pub issue: Issue,
    /// Where in the text it is, in bytes.
    pub offset: Option<usize>,
    /// Where the model wrote it, if lowering moved it.
    pub wire_path: Option<Path>,
    pub repairable: bool,
}

impl Defect {
    pub fn syntax(code: &'static str, message: impl Into<String>, offset: Option<usize>) -> Self {
        let issue = Issue { stage: Stage::Syntax, code, path: Path::default(), message: message.into() };
        Self { issue, offset, wire_path: None, repairable: true }
    }
}

/// The first few codes and masked paths, which is all that a log may hold.
pub(crate) fn summary(issues: &[Issue]) -> impl fmt::Display {
    const SHOWN: usize = 10;
    fmt::from_fn(move |f| {
        for (position, issue) in issues.iter().take(SHOWN).enumerate() {
            let comma = if position == 0 { "" } else { ", " };
            write!(f, "{comma}{} at {}", issue.code, issue.path.masked())?;
        }
        match issues.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    })
}
