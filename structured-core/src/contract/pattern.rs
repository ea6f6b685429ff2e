//! Regular expressions with JSON Schema's meaning, matched in linear time.

use std::fmt;
use std::sync::Arc;

use jsonschema_regex::Sequence;
use regex_automata::meta::Regex;

/// The most memory that one compiled pattern may take.
const MAX_BYTES: usize = 2 << 20;
/// The longest pattern.
const MAX_SOURCE_BYTES: usize = 32 << 10;

/// An ECMA-262 pattern: unanchored, with ASCII `\d` and `\w`.
#[derive(Clone)]
pub(crate) struct Pattern(Arc<Compiled>);

struct Compiled {
    source: String,
    regex: Regex,
    /// Most patterns are a row of character classes, which needs no engine for ASCII text.
    sequence: Option<Sequence>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum PatternError {
    #[error("the pattern is not a valid regular expression")]
    Invalid,
    #[error("the pattern needs look-around or a back-reference, which cannot be matched in linear time")]
    Backtracks,
    #[error("the pattern is too large")]
    TooLarge,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, PatternError> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(PatternError::TooLarge);
        }
        let translated = jsonschema_regex::to_standard_regex(source).map_err(|()| PatternError::Invalid)?;
        match Regex::builder().configure(Regex::config().nfa_size_limit(Some(MAX_BYTES))).build(&translated) {
            Ok(regex) => {
                Ok(Self(Arc::new(Compiled { source: source.into(), regex, sequence: Sequence::compile(&translated) })))
            }
            Err(error) if error.size_limit().is_some() => Err(PatternError::TooLarge),
            Err(_) if jsonschema_regex::is_valid_ecma_regex(source) => Err(PatternError::Backtracks),
            Err(_) => Err(PatternError::Invalid),
        }
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    #[inline(always)]
    pub fn is_match(&self, text: &str) -> bool {
        self.0
            .sequence
            .as_ref()
            .and_then(|sequence| sequence.is_match(text.as_bytes()))
            .unwrap_or_else(|| self.0.regex.is_match(text))
    }

    pub fn memory_usage(&self) -> usize {
        self.0.regex.memory_usage()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source() == other.source()
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/", self.source())
    }
}
