//! Stands in for the `jsonschema` crate while its feature is off.

use super::index::SchemaIndex;
use crate::json::View;
use crate::schema::Finding;

pub(crate) enum Delegate {}

impl Delegate {
    pub(super) fn new(index: &SchemaIndex<'_>, unsupported: &str) -> Result<Self, String> {
        Err(match &index.outward {
            Some(place) => format!(
                "at {place}: other documents are never fetched, and a reference by `$id` needs the `jsonschema` feature of structured-core"
            ),
            None => format!("{unsupported} needs the `jsonschema` feature of structured-core"),
        })
    }

    pub fn check(&self, _: View<'_>) -> Vec<Finding> {
        match *self {}
    }
}
