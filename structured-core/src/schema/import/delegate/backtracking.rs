//! Patterns with look-around or back-references, matched by `fancy-regex` and paid for on the work meter.
//!
//! That crate counts only how often it backtracks, and hands plain parts of a pattern to an engine that counts nothing.
//! `(?=.*\d)` would then read the rest of the text for free, at each position. So each repetition is rewritten to
//! backtrack once for each round. What that cannot make visible, a back-reference or the backward scan of a look-behind,
//! is charged as the most that it could take.

use std::cell::Cell;

use fancy_regex::{Expr, Input, LookAround, Regex, RegexBuilder};

use crate::work;

/// Matches the empty string, by backtracking once.
const TICK: &str = r"(?![^\s\S])";
/// The rounds of a match that is kept ready. A compiled pattern holds on to the stack of its longest match.
const FEW_ROUNDS: usize = 1000;
/// The most rounds of any match.
const MAX_ROUNDS: usize = 1_000_000;

pub(super) struct Backtracking {
    rewritten: String,
    has_back_reference: bool,
    /// The size of its look-behinds that repeat something, with the counted repetitions written out.
    behind: usize,
    ready: Regex,
}

impl Backtracking {
    /// `None` if it is no valid pattern.
    pub fn new(source: &str) -> Option<Self> {
        let tree = Expr::parse_tree(&jsonschema_regex::to_rust_regex(source).ok()?).ok()?.expr;
        let has_back_reference = tree.has_descendant_or_self(|part| matches!(part, Expr::Backref { .. }));
        let rewritten = rewrite(&tree)?;
        let behind = size_behind(&tree);
        let ready = work::spend(behind.saturating_mul(100)).then(|| compile(&rewritten, FEW_ROUNDS))??;
        Some(Self { rewritten, has_back_reference, behind, ready })
    }

    /// The verdict. It means nothing if the meter has run out.
    pub fn is_match(&self, text: &str) -> bool {
        // Between two rounds it may go through the whole pattern, or compare a long stretch of the text.
        let stretch =
            usize::from(self.has_back_reference) * text.len() / 4096 + self.behind.saturating_mul(text.len()) / 64;
        let rounds = MAX_ROUNDS / (1 + self.rewritten.len() / 256 + stretch);
        let text = Counted { text, looks: Cell::new(0) };
        let verdict = (!work::is_exhausted() && rounds >= FEW_ROUNDS)
            .then(|| self.ready.is_match(&text).ok())
            .flatten()
            .or_else(|| {
                let is_affordable = work::spend(1000 + 20 * self.rewritten.len() + 100 * self.behind);
                is_affordable.then(|| compile(&self.rewritten, rounds)?.is_match(&text).ok())?
            });
        work::spend(1 + text.looks.get() / 4 * (1 + stretch));
        verdict.unwrap_or_else(|| {
            work::give_up();
            false
        })
    }

    pub fn memory_usage(&self) -> usize {
        // Mostly the stack, and a table for each Unicode class.
        let scanner = if self.behind > 0 { 2 << 20 } else { 0 };
        scanner + 64 * FEW_ROUNDS + 64 * self.rewritten.len() + (16 << 10) * self.rewritten.matches(r"\p").count()
    }
}

fn size_behind(part: &Expr) -> usize {
    fn size(part: &Expr) -> usize {
        let inner = part.children_iter().map(size).fold(1, usize::saturating_add);
        if let Expr::Repeat { lo, hi, .. } = part {
            inner.saturating_mul(if *hi == usize::MAX { lo.saturating_add(1) } else { *hi })
        } else {
            inner
        }
    }
    match part {
        Expr::LookAround(inner, LookAround::LookBehind | LookAround::LookBehindNeg)
            if inner.has_descendant_or_self(|part| matches!(part, Expr::Repeat { lo, hi, .. } if lo != hi)) =>
        {
            size(inner).min(1 << 20)
        }
        _ => part.children_iter().map(size_behind).sum(),
    }
}

fn compile(pattern: &str, rounds: usize) -> Option<Regex> {
    RegexBuilder::new(pattern).optimize(false).backtrack_limit(rounds).build().ok()
}

/// `None` for what ECMA-262 does not have.
fn rewrite(part: &Expr) -> Option<String> {
    let each = |parts: &[Expr]| parts.iter().map(rewrite).collect::<Option<Vec<_>>>();
    Some(match part {
        Expr::Repeat { child, lo, hi, greedy } => {
            let hi = if *hi == usize::MAX { String::new() } else { hi.to_string() };
            format!("(?:{}{TICK}){{{lo},{hi}}}{}", rewrite(child)?, if *greedy { "" } else { "?" })
        }
        Expr::Concat(parts) => each(parts)?.concat(),
        Expr::Alt(parts) => format!("(?:{})", each(parts)?.join("|")),
        Expr::Group(inner) => format!("({})", rewrite(inner)?),
        Expr::LookAround(inner, kind) => {
            let sign = match kind {
                LookAround::LookAhead => "=",
                LookAround::LookAheadNeg => "!",
                LookAround::LookBehind => "<=",
                LookAround::LookBehindNeg => "<!",
            };
            format!("(?{sign}{})", rewrite(inner)?)
        }
        Expr::Backref { group, casei } => format!(r"(?{}:\k<{group}>)", if *casei { "i" } else { "" }),
        Expr::Conditional { condition, true_branch, false_branch } => {
            let Expr::BackrefExistsCondition { group, .. } = **condition else { return None };
            format!("(?({group}){}|{})", rewrite(true_branch)?, rewrite(false_branch)?)
        }
        Expr::Assertion(fancy_regex::Assertion::EndTextIgnoreTrailingNewlines { .. }) => return None,
        Expr::Empty | Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } | Expr::Assertion(_) => {
            let mut text = String::new();
            part.to_str(&mut text, 3);
            text
        }
        _ => return None,
    })
}

/// A text that counts how often it is looked at.
struct Counted<'a> {
    text: &'a str,
    looks: Cell<usize>,
}

impl Counted<'_> {
    fn look(&self) -> &str {
        self.looks.set(self.looks.get() + 1);
        self.text
    }
}

impl Input for Counted<'_> {
    type Match<'t>
        = ()
    where
        Self: 't;

    fn len(&self) -> usize {
        self.look().len()
    }

    fn as_bytes(&self) -> &[u8] {
        self.look().as_bytes()
    }

    fn is_char_boundary(&self, index: usize) -> bool {
        self.text.is_char_boundary(index)
    }

    fn is_ascii(&self) -> bool {
        false
    }

    fn prev_codepoint_ix(&self, index: usize) -> usize {
        Input::prev_codepoint_ix(self.look(), index)
    }

    fn make_match(&self, _start: usize, _end: usize) {}

    fn advance_position(&self, index: usize) -> usize {
        self.text.advance_position(index)
    }
}
