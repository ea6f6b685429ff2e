//! Takes the matching of patterns over from the `jsonschema` crate, which cannot say what a match costs.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use jsonschema::json::Node;
use jsonschema::{Keyword, ValidationError};

use super::backtracking::Backtracking;
use super::metered::{Metered, MeteredJson};
use crate::schema::{Pattern, PatternError};
use crate::text::shorten;
use crate::work;

/// A pattern of either kind.
#[derive(Clone)]
pub(super) enum Matcher {
    Linear(Pattern),
    Backtracking(Arc<(String, Backtracking)>),
}

impl Matcher {
    pub fn is_match(&self, text: &str) -> bool {
        match self {
            Self::Linear(pattern) => pattern.is_match(text),
            Self::Backtracking(pattern) => pattern.1.is_match(text),
        }
    }

    fn source(&self) -> &str {
        match self {
            Self::Linear(pattern) => pattern.source(),
            Self::Backtracking(pattern) => &pattern.0,
        }
    }
}

impl<'i> Keyword<'i, MeteredJson> for Matcher {
    fn is_valid(&self, instance: Metered<'i, serde_json::Value>) -> bool {
        instance.as_string().is_none_or(|text| self.is_match(&text))
    }

    fn validate(&self, instance: Metered<'i, serde_json::Value>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) {
            return Ok(());
        }
        Err(ValidationError::custom(format!("expected a string that matches {}", shorten(self.source(), 250))))
    }
}

/// The patterns of one schema, each compiled once.
pub(super) struct Matchers(Mutex<HashMap<String, Matcher>>);

impl Matchers {
    pub fn new<'a>(compiled: impl Iterator<Item = &'a Pattern>) -> Self {
        Self(Mutex::new(compiled.map(|pattern| (pattern.source().into(), Matcher::Linear(pattern.clone()))).collect()))
    }

    pub fn get(&self, source: &str) -> Result<Matcher, PatternError> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(matcher) = known.get(source) {
            return Ok(matcher.clone());
        }
        let (bytes, matcher) = match Pattern::with_cache(source, 0) {
            Ok(pattern) => (pattern.memory_usage(), Matcher::Linear(pattern)),
            Err(PatternError::Backtracks) => {
                let pattern = Backtracking::new(source).ok_or(PatternError::Invalid)?;
                (pattern.memory_usage(), Matcher::Backtracking(Arc::new((source.into(), pattern))))
            }
            Err(error) => return Err(error),
        };
        if !work::spend(bytes / work::BYTES_PER_STEP) {
            return Err(PatternError::TooLarge);
        }
        Ok(known.entry(source.into()).or_insert(matcher).clone())
    }
}
