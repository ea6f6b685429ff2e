//! Stands in for the `jsonschema` crate while its feature is off.

use super::survey::Survey;
use crate::json::View;
use crate::schema::Finding;

pub(crate) enum Delegate {}

impl Delegate {
    pub(super) fn new(survey: &Survey<'_>, gap: &str) -> Result<Self, String> {
        Err(match &survey.outward {
            Some(place) => format!(
                "at {place}: other documents are never fetched, and a reference by `$id` needs the `jsonschema` feature of structured-core"
            ),
            None => format!("{gap} needs the `jsonschema` feature of structured-core"),
        })
    }

    pub fn check(&self, _: View<'_>) -> Vec<Finding> {
        match *self {}
    }
}
