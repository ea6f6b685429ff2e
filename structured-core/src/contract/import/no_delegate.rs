//! Stands in for the `jsonschema` crate while its feature is off.

use serde_json::Value;

use super::Gap;
use crate::reader::{Finding, View};

pub(crate) enum Delegate {}

impl Delegate {
    pub(super) fn new(_: &Value, gap: &Gap) -> Result<Self, String> {
        Err(match &gap.outward {
            Some(place) => format!(
                "at {place}: other documents are never fetched, and a reference by `$id` needs the `jsonschema` feature of structured-core"
            ),
            None => format!("{} needs the `jsonschema` feature of structured-core", gap.keyword),
        })
    }

    pub fn check(&self, _: View<'_>) -> Vec<Finding> {
        match *self {}
    }
}
