//! Lets the `jsonschema` crate judge a schema that uses keywords beyond the reader's own.

mod fan_out;
mod metered;

use jsonschema::error::ValidationErrorKind as Why;
use jsonschema::{PatternOptions, ReferencingError, ValidationError, Validator};
use serde_json::Value;

use metered::{Metered, MeteredJson, with_fuel};

use super::Gap;
use super::keywords::Draft;
use crate::issue::{MAX_ISSUES, shorten};
use crate::reader::{Finding, View};

/// How far a pattern with look-around may backtrack on one string.
const BACKTRACK_LIMIT: usize = 100_000;

/// How many looks at the value any check may take, and how many more for each token of it.
const BASE_FUEL: usize = 1_000_000;
const FUEL_PER_TOKEN: usize = 200;

pub(crate) struct Delegate(Validator<MeteredJson>);

impl Delegate {
    pub(super) fn new(schema: &Value, gap: &Gap) -> Result<Self, String> {
        let draft = match gap.draft {
            Draft::Four => jsonschema::Draft::Draft4,
            Draft::Six => jsonschema::Draft::Draft6,
            Draft::Seven => jsonschema::Draft::Draft7,
            Draft::Of2019 => jsonschema::Draft::Draft201909,
            Draft::Of2020 => jsonschema::Draft::Draft202012,
        };
        fan_out::check(schema, draft)?;
        // Another crate in the build may turn on fetching, so it is turned off here as well.
        let options =
            jsonschema::options_for::<MeteredJson>().offline().with_draft(draft).should_validate_formats(true);
        let patterns = PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT);
        options.with_pattern_options(patterns).build(schema).map(Self).map_err(|error| match (error.kind(), &gap.outward) {
            (Why::Referencing(ReferencingError::Unretrievable { .. }), Some(place)) => {
                format!("at {place}: the reference leads to another document, and none is ever fetched; put it under `$defs`")
            }
            _ => format!("at #{}: {}", error.instance_path(), shorten(&error.to_string(), 300)),
        })
    }

    pub fn check(&self, root: View<'_>) -> Vec<Finding> {
        let value = root.to_value();
        match with_fuel(BASE_FUEL + FUEL_PER_TOKEN * root.end(), || self.0.is_valid(Metered(&value))) {
            Some(true) => Vec::new(),
            None => vec![Finding::too_complex(root)],
            Some(false) => {
                // Every error is built before the first is seen, so this run gets no more fuel for a larger value.
                let errors = || {
                    self.0
                        .iter_errors(Metered(&value))
                        .flat_map(|error| findings(&error, root))
                        .take(MAX_ISSUES)
                        .collect()
                };
                let unexplained = || vec![Finding::at(root, "invalid_value", "this does not fit the schema".into())];
                with_fuel(BASE_FUEL, errors).filter(|found: &Vec<_>| !found.is_empty()).unwrap_or_else(unexplained)
            }
        }
    }
}

/// The error under the codes and paths that the reader would give it.
fn findings(error: &ValidationError<'_>, root: View<'_>) -> Vec<Finding> {
    let steps =
        error.instance_path().as_str().split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
    let view =
        steps.fold(root, |view, step| view.get(&step).or_else(|| view.items().nth(step.parse().ok()?)).unwrap_or(view));
    let code = match error.kind() {
        Why::Required { property } => {
            return vec![Finding::at_key(
                view,
                property.as_str().unwrap_or_default(),
                "required",
                "this field is required".into(),
            )];
        }
        Why::AdditionalProperties { unexpected } | Why::UnevaluatedProperties { unexpected } => {
            let unknown =
                |key: &String| Finding::at_key(view, key, "unknown_field", "this field is not allowed".into());
            return unexpected.iter().take(MAX_ISSUES).map(unknown).collect();
        }
        Why::Type { .. } => "invalid_type",
        Why::Enum { .. } | Why::Constant { .. } => "invalid_enum",
        Why::Minimum { .. } | Why::Maximum { .. } | Why::ExclusiveMinimum { .. } | Why::ExclusiveMaximum { .. } => {
            "out_of_range"
        }
        Why::MinLength { .. } | Why::MaxLength { .. } | Why::MinItems { .. } | Why::MaxItems { .. } => "invalid_length",
        Why::MinProperties { .. } | Why::MaxProperties { .. } => "invalid_length",
        Why::AdditionalItems { .. } | Why::UnevaluatedItems { .. } => "invalid_length",
        Why::MultipleOf { .. } => "not_multiple",
        Why::Pattern { .. } | Why::BacktrackLimitExceeded { .. } => "invalid_pattern",
        Why::Format { .. } => "invalid_format",
        Why::UniqueItems => "duplicate_item",
        Why::PropertyNames { .. } => "invalid_key",
        Why::AnyOf { .. } | Why::OneOfNotValid { .. } => "no_matching_variant",
        Why::OneOfMultipleValid { .. } => "ambiguous_variant",
        _ => "invalid_value",
    };
    vec![Finding::at(view, code, shorten(&error.masked().to_string(), 300).into())]
}
