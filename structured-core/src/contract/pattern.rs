//! Regular expressions with JSON Schema's meaning, matched in linear time.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use jsonschema_regex::Sequence;
use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{NFA, WhichCaptures};
use regex_automata::util::pool::Pool;

/// The most memory that one compiled pattern may take.
const MAX_BYTES: usize = 10 << 20;
/// The longest pattern.
const MAX_SOURCE_BYTES: usize = 32 << 10;

/// An ECMA-262 pattern: unanchored, with ASCII `\d` and `\w`.
#[derive(Clone)]
pub(crate) struct Pattern(Arc<Compiled>);

/// The engines are used by hand, since the one that hides them cannot say when it is about to be slow.
struct Compiled {
    source: String,
    /// Most patterns are a row of character classes, which needs no engine for ASCII text.
    sequence: Option<Sequence>,
    dfa: DFA,
    caches: Pool<Cache, Box<dyn Fn() -> Cache + Send + Sync + UnwindSafe + RefUnwindSafe>>,
    /// For the rare pattern and text that overwhelm the DFA. Its time is the product of their sizes.
    simulation: PikeVM,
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
        let config = NFA::config().nfa_size_limit(Some(MAX_BYTES)).which_captures(WhichCaptures::Implicit);
        let nfa = NFA::compiler().configure(config).build(&translated).map_err(|error| match error.size_limit() {
            Some(_) => PatternError::TooLarge,
            None if jsonschema_regex::is_valid_ecma_regex(source) => PatternError::Backtracks,
            None => PatternError::Invalid,
        })?;
        let config = DFA::config()
            .skip_cache_capacity_check(true)
            .minimum_cache_clear_count(Some(3))
            .minimum_bytes_per_state(Some(10));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa.clone()).map_err(|_| PatternError::Invalid)?;
        let simulation = PikeVM::new_from_nfa(nfa).map_err(|_| PatternError::Invalid)?;
        let (sequence, template) = (Sequence::compile(&translated), dfa.clone());
        let caches = Pool::new(Box::new(move || template.create_cache()) as Box<_>);
        Ok(Self(Arc::new(Compiled { source: source.into(), sequence, dfa, caches, simulation })))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// The verdict, unless it would be slow to reach.
    #[inline(always)]
    pub fn quick_match(&self, text: &str) -> Option<bool> {
        self.0
            .sequence
            .as_ref()
            .and_then(|sequence| sequence.is_match(text.as_bytes()))
            .or_else(|| self.dfa_match(text))
    }

    #[inline(never)]
    fn dfa_match(&self, text: &str) -> Option<bool> {
        let found = self.0.dfa.try_search_fwd(&mut self.0.caches.get(), &Input::new(text).earliest(true));
        found.ok().map(|found| found.is_some())
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.quick_match(text)
            .unwrap_or_else(|| self.0.simulation.is_match(&mut self.0.simulation.create_cache(), text))
    }

    /// The most steps that [`is_match`](Self::is_match) takes where there is no quick verdict.
    pub fn slow_steps(&self, text: &str) -> usize {
        self.0.dfa.get_nfa().states().len().saturating_mul(text.len() + 1)
    }

    pub fn memory_usage(&self) -> usize {
        self.0.dfa.get_nfa().memory_usage()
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
