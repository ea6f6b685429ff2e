//! Regular expressions with JSON Schema's meaning, matched in linear time.

use std::collections::VecDeque;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use jsonschema_regex::Sequence;
use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{NFA, WhichCaptures};
use regex_automata::util::pool::Pool;

use crate::work;

/// The most memory that one compiled pattern may take.
const MAX_BYTES: usize = 10 << 20;
/// The longest pattern.
const MAX_SOURCE_BYTES: usize = 32 << 10;
/// What even the shortest pattern takes.
const LEAST_BYTES: usize = 4 << 10;
/// The room for the states that a DFA builds as it meets them.
const FULL_CACHE_BYTES: usize = 2 << 20;
/// Building a state takes longer than its size alone would say.
const STATE_BYTES_PER_STEP: usize = 8;

/// The DFA states of the patterns that most recently needed many. They are bounded for the whole process.
static LARGE_CACHES: Mutex<VecDeque<(Weak<Engine>, Cache)>> = Mutex::new(VecDeque::new());
const MAX_LARGE_CACHES: usize = 12;

/// An ECMA-262 pattern: unanchored, with ASCII `\d` and `\w`.
#[derive(Clone)]
pub(crate) struct Pattern(Arc<Engine>);

/// We drive the lazy DFA ourselves, since the higher-level `Regex` cannot say how much work it does.
struct Engine {
    source: String,
    /// Most patterns are a row of character classes, which needs no engine for ASCII text.
    sequence: Option<Sequence>,
    /// It gives up when its cache is full, so it builds a bounded number of states in all its life.
    bounded: DFA,
    caches: Pool<Cache, Box<dyn Fn() -> Cache + Send + Sync + UnwindSafe + RefUnwindSafe>>,
    has_given_up: AtomicBool,
    /// It goes on however many states it needs, and pays for each.
    unbounded: OnceLock<Option<DFA>>,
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
    /// A pattern that the program's author wrote.
    pub fn new(source: &str) -> Result<Self, PatternError> {
        Self::with_cache(source, FULL_CACHE_BYTES)
    }

    /// A pattern that keeps at most `cache_bytes` of states for each thread that uses it.
    pub fn with_cache(source: &str, cache_bytes: usize) -> Result<Self, PatternError> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(PatternError::TooLarge);
        }
        let translated = jsonschema_regex::to_standard_regex(source).map_err(|()| PatternError::Invalid)?;
        let config = NFA::config().nfa_size_limit(Some(MAX_BYTES)).which_captures(WhichCaptures::None);
        let nfa = NFA::compiler().configure(config).build(&translated).map_err(|error| match error.size_limit() {
            Some(_) => PatternError::TooLarge,
            None if jsonschema_regex::is_valid_ecma_regex(source) => PatternError::Backtracks,
            None => PatternError::Invalid,
        })?;
        let bounded = dfa(nfa, cache_bytes, Some(0)).ok_or(PatternError::Invalid)?;
        let sequence = Sequence::compile(&translated);
        let template = bounded.clone();
        let caches = Pool::new(Box::new(move || template.create_cache()) as Box<_>);
        Ok(Self(Arc::new(Engine {
            source: source.into(),
            sequence,
            bounded,
            caches,
            has_given_up: AtomicBool::new(false),
            unbounded: OnceLock::new(),
        })))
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
        if self.0.has_given_up.load(Relaxed) {
            return None;
        }
        let found = self.0.bounded.try_search_fwd(&mut self.0.caches.get(), &Input::new(text).earliest(true));
        found.map(|found| found.is_some()).map_err(|_| self.0.has_given_up.store(true, Relaxed)).ok()
    }

    /// The verdict, paid for on the [`work`] meter. It means nothing if that has run out.
    pub fn is_match(&self, text: &str) -> bool {
        work::spend(1 + text.len() / 16) && self.quick_match(text).or_else(|| self.slow_match(text)).unwrap_or(false)
    }

    #[cold]
    fn slow_match(&self, text: &str) -> Option<bool> {
        let nfa = self.0.bounded.get_nfa();
        let dfa = self.0.unbounded.get_or_init(|| dfa(nfa.clone(), FULL_CACHE_BYTES, None)).as_ref()?;
        let caches = || LARGE_CACHES.lock().unwrap_or_else(PoisonError::into_inner);
        let known = {
            let mut caches = caches();
            let position = caches.iter().position(|(owner, _)| owner.as_ptr() == Arc::as_ptr(&self.0));
            position.and_then(|position| caches.remove(position))
        };
        let (owner, mut cache) = known.unwrap_or_else(|| {
            work::spend(nfa.states().len() / 16);
            (Arc::downgrade(&self.0), dfa.create_cache())
        });
        // Even a long text gets no more than a check of a short one, so that no one match takes seconds.
        let verdict = work::within(work::BASE, || search(dfa, &mut cache, text)).flatten();
        if verdict.is_none() {
            work::give_up();
        }
        let mut caches = caches();
        caches.truncate(MAX_LARGE_CACHES - 1);
        caches.push_front((owner, cache));
        verdict
    }

    /// What it takes once it has been used.
    pub fn memory_usage(&self) -> usize {
        self.compiled_bytes() + 2 * self.0.bounded.get_config().get_cache_capacity()
    }

    pub fn compiled_bytes(&self) -> usize {
        LEAST_BYTES + self.0.bounded.get_nfa().memory_usage()
    }
}

/// `clears` is how often it may empty a full cache.
fn dfa(nfa: NFA, cache_bytes: usize, clears: Option<usize>) -> Option<DFA> {
    // A cache also holds two sets of the NFA's states.
    let capacity = cache_bytes + 24 * nfa.states().len();
    let config = DFA::config().cache_capacity(capacity).skip_cache_capacity_check(true);
    DFA::builder().configure(config.minimum_cache_clear_count(clears)).build_from_nfa(nfa).ok()
}

/// Runs `dfa` a byte at a time, and pays for each state that it builds.
fn search(dfa: &DFA, cache: &mut Cache, text: &str) -> Option<bool> {
    let mut state = dfa.start_state_forward(cache, &Input::new(text)).ok()?;
    let mut size = cache.memory_usage();
    for (at, byte) in text.bytes().enumerate() {
        state = dfa.next_state(cache, state, byte).ok()?;
        // A match shows one byte late, and an empty one inside a character is none.
        if state.is_dead() || (state.is_match() && text.is_char_boundary(at)) {
            return Some(state.is_match());
        }
        let grown = cache.memory_usage().saturating_sub(size);
        size = cache.memory_usage();
        if !work::spend(grown / STATE_BYTES_PER_STEP) {
            return None;
        }
    }
    Some(dfa.next_eoi_state(cache, state).ok()?.is_match())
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
