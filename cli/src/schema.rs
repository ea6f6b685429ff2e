//! How the commands and the gateway compile the schemas that people hand them.

use structured_core::{Contract, SchemaOptions};

const UNCHECKED_SHOWN: usize = 5;

#[derive(Clone, Copy, clap::Args)]
#[group(skip)]
pub struct CompileOptions {
    /// Take a schema with what looks like a slip, such as `maxlength`. That part of it then checks nothing
    #[arg(long)]
    allow_unknown_keywords: bool,
}

impl From<CompileOptions> for SchemaOptions {
    fn from(options: CompileOptions) -> Self {
        Self::default().allow_unknown_keywords(options.allow_unknown_keywords)
    }
}

/// A warning if `contract` checks less than its author may expect.
pub fn warning(contract: &Contract) -> Option<String> {
    if Contract::from_schema(true.into()).is_ok_and(|any| any.diff(contract).is_empty()) {
        return Some("accepts any JSON value".into());
    }
    let unchecked = contract.unchecked();
    let named =
        unchecked.iter().take(UNCHECKED_SHOWN).map(|each| format!("{} {} at {}", each.keyword, each.value, each.path));
    let more = if unchecked.len() > UNCHECKED_SHOWN { ", and more" } else { "" };
    (!unchecked.is_empty()).then(|| format!("has what nothing checks: {}{more}", Vec::from_iter(named).join(", ")))
}
