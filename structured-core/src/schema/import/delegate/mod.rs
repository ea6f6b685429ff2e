//! Lets the `jsonschema` crate judge a schema that uses keywords beyond the reader's own.

mod backtracking;
mod fan_out;
mod metered;
mod patterns;

use std::sync::Arc;

use jsonschema::error::ValidationErrorKind as ErrorKind;
use jsonschema::{PatternOptions, ReferencingError, ValidationError, Validator};
use serde_json::Value;

use metered::{Metered, MeteredJson, with_key_patterns};
use patterns::{Matcher, Matchers};

use super::index::SchemaIndex;
use super::keywords::Draft;
use crate::issue::MAX_ISSUES;
use crate::json::View;
use crate::schema::{Cost, Finding};
use crate::text::shorten;
use crate::work;

/// How far the crate may backtrack on a key. It is above what [`backtracking`] allows, which tries each key first.
const BACKTRACK_LIMIT: usize = 10_000_000;
/// The room for the states of each pattern of keys.
const KEY_CACHE_BYTES: usize = 32 << 10;
/// The memory of one of the crate's errors, in steps, apart from its path and the keyword that it quotes.
const ERROR_STEPS: usize = 16;

pub(crate) struct Delegate {
    validator: Validator<MeteredJson>,
    key_patterns: Arc<[Matcher]>,
    /// The weight of the largest keyword that an error would hold a copy of.
    quoted_steps: usize,
}

impl Delegate {
    pub(super) fn new(index: &SchemaIndex<'_>, _unsupported: &str) -> Result<Self, String> {
        let schema = index.root;
        let draft = match index.draft {
            Draft::Four => jsonschema::Draft::Draft4,
            Draft::Six => jsonschema::Draft::Draft6,
            Draft::Seven => jsonschema::Draft::Draft7,
            Draft::Of2019 => jsonschema::Draft::Draft201909,
            Draft::Of2020 => jsonschema::Draft::Draft202012,
        };
        let matchers = Matchers::new(index.patterns.values());
        let key_patterns = index.key_patterns.iter().map(|source| {
            let matcher = matchers.get(source).map_err(|error| format!("{error}: {}", shorten(source, 100)))?;
            let compiled = index.patterns.get(source).map_or(0, |pattern| pattern.compiled_bytes());
            work::spend((2 * compiled + KEY_CACHE_BYTES) / work::BYTES_PER_STEP);
            Ok(matcher)
        });
        let key_patterns = key_patterns.collect::<Result<_, String>>()?;
        // The crate keeps a copy of the schema, and the whole path of each keyword.
        if !work::spend(work::of_value(schema) + all_paths(schema, 0) / work::BYTES_PER_STEP) {
            return Err(Cost::OVER_BUDGET.into());
        }
        fan_out::check(schema, draft)?;
        // Another crate in the build may turn on fetching, so it is turned off here as well.
        let options =
            jsonschema::options_for::<MeteredJson>().offline().with_draft(draft).should_validate_formats(true);
        let patterns = PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT).dfa_size_limit(KEY_CACHE_BYTES);
        let options =
            options.with_pattern_options(patterns).with_keyword("pattern", move |_, source, _| {
                match matchers.get(source.as_str().unwrap_or_default()) {
                    Ok(matcher) => Ok(Box::new(matcher)),
                    Err(error) => Err(ValidationError::schema(error.to_string())),
                }
            });
        let validator = options.build(schema).map_err(|error| match (error.kind(), &index.outward) {
            (ErrorKind::Referencing(ReferencingError::Unretrievable { .. }), Some(place)) => {
                format!("at {place}: the reference leads to another document, and none is ever fetched; put it under `$defs`")
            }
            _ => format!("at #{}: {}", shorten(error.instance_path().as_str(), 300), shorten(&error.to_string(), 300)),
        })?;
        Ok(Self { validator, key_patterns, quoted_steps: index.quoted_steps })
    }

    /// The findings mean nothing if the meter has run out.
    pub fn check(&self, root: View<'_>) -> Vec<Finding> {
        let value = root.to_value();
        with_key_patterns(&self.key_patterns, || {
            if self.validator.is_valid(Metered(&value)) {
                return Vec::new();
            }
            // Every error is built before the first is seen, and any look may lead to one.
            let error_steps = ERROR_STEPS + (self.quoted_steps + longest_path(&value) / work::BYTES_PER_STEP) / 2;
            let explain = |errors: &mut dyn Iterator<Item = ValidationError<'_>>| {
                errors.flat_map(|error| findings(&error, root)).take(MAX_ISSUES).collect::<Vec<_>>()
            };
            let all = || explain(&mut self.validator.iter_errors(Metered(&value)));
            let first = || explain(&mut self.validator.validate(Metered(&value)).err().into_iter());
            let allowance = 2 * work::BASE / error_steps;
            let found = work::within(allowance, all).or_else(|| work::within(allowance, first));
            let unexplained = || vec![Finding::at(root, "invalid_value", "this does not fit the schema".into())];
            found.filter(|found| !found.is_empty()).unwrap_or_else(unexplained)
        })
    }
}

/// The length of the JSON pointers of all objects' members in `value`, whose own has `length` bytes.
fn all_paths(value: &Value, length: usize) -> usize {
    match value {
        Value::Array(items) => items.iter().map(|item| all_paths(item, length + 4)).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| length + key.len() + all_paths(member, length + 1 + key.len())).sum()
        }
        _ => 0,
    }
}

/// In bytes, as a JSON pointer.
fn longest_path(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(|item| 4 + longest_path(item)).max(),
        Value::Object(members) => members.iter().map(|(key, member)| 1 + key.len() + longest_path(member)).max(),
        _ => None,
    }
    .unwrap_or(0)
}

/// The error under the codes and paths that the reader would give it.
fn findings(error: &ValidationError<'_>, root: View<'_>) -> Vec<Finding> {
    let steps =
        error.instance_path().as_str().split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
    let view =
        steps.fold(root, |view, step| view.get(&step).or_else(|| view.items().nth(step.parse().ok()?)).unwrap_or(view));
    let code = match error.kind() {
        ErrorKind::Required { property } => {
            return vec![Finding::at_key(
                view,
                property.as_str().unwrap_or_default(),
                "required",
                "this field is required".into(),
            )];
        }
        ErrorKind::AdditionalProperties { unexpected } | ErrorKind::UnevaluatedProperties { unexpected } => {
            let unknown =
                |key: &String| Finding::at_key(view, key, "unknown_field", "this field is not allowed".into());
            return unexpected.iter().take(MAX_ISSUES).map(unknown).collect();
        }
        ErrorKind::Type { .. } => "invalid_type",
        ErrorKind::Enum { .. } | ErrorKind::Constant { .. } => "invalid_enum",
        ErrorKind::Minimum { .. }
        | ErrorKind::Maximum { .. }
        | ErrorKind::ExclusiveMinimum { .. }
        | ErrorKind::ExclusiveMaximum { .. } => "out_of_range",
        ErrorKind::MinLength { .. }
        | ErrorKind::MaxLength { .. }
        | ErrorKind::MinItems { .. }
        | ErrorKind::MaxItems { .. } => "invalid_length",
        ErrorKind::MinProperties { .. } | ErrorKind::MaxProperties { .. } => "invalid_length",
        ErrorKind::AdditionalItems { .. } | ErrorKind::UnevaluatedItems { .. } => "invalid_length",
        ErrorKind::MultipleOf { .. } => "not_multiple",
        ErrorKind::Custom { .. } => "invalid_pattern",
        ErrorKind::BacktrackLimitExceeded { .. } => return vec![Finding::too_complex(view)],
        ErrorKind::Format { .. } => "invalid_format",
        ErrorKind::UniqueItems => "duplicate_item",
        ErrorKind::PropertyNames { .. } => "invalid_key",
        ErrorKind::AnyOf { .. } | ErrorKind::OneOfNotValid { .. } => "no_matching_variant",
        ErrorKind::OneOfMultipleValid { .. } => "ambiguous_variant",
        _ => "invalid_value",
    };
    vec![Finding::at(view, code, shorten(&error.masked().to_string(), 300).into())]
}
