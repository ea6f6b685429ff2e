//! Lines a provider's tokens up with the JSON of its answer.
//!
//! The tokens may also cover reasoning or an end marker. Providers spell a token that ends inside a character in many
//! ways, and some trim white space. So only visible ASCII is compared, and the bytes between two such share a position.

use std::ops::{Range, RangeInclusive};

use crate::provider::Token;

pub(super) struct Alignment {
    /// Where the answer starts in the reply.
    start: usize,
    /// The position of each byte of the answer.
    positions: Vec<usize>,
    tokens: Vec<(RangeInclusive<usize>, f64)>,
}

impl Alignment {
    /// `None` if the tokens do not spell the `answer` in `reply`, or one has no valid log probability.
    pub fn new(reply: &str, answer: Range<usize>, tokens: &[Token]) -> Option<Self> {
        let bytes = reply.as_bytes().get(answer.clone())?;
        let spelt = visible(tokens.iter().flat_map(|token| &token.bytes));
        let mut count = spelt.rfind(&visible(bytes))?;
        let positions = bytes.iter().map(|byte| position(*byte, &mut count)).collect();
        let mut count = 0;
        let mut extents = Vec::with_capacity(tokens.len());
        for token in tokens {
            if token.logprob.is_nan() {
                return None;
            }
            let mut positions = token.bytes.iter().map(|byte| position(*byte, &mut count));
            if let Some(first) = positions.next() {
                extents.push((first..=positions.last().unwrap_or(first), token.logprob.min(0.0)));
            }
        }
        Some(Self { start: answer.start, positions, tokens: extents })
    }

    /// The sum over the tokens that touch these bytes of the reply.
    pub fn logprob(&self, bytes: Range<usize>) -> f64 {
        self.touching(bytes).map(|(_, logprob)| logprob).sum()
    }

    /// Whether the token at the last of these bytes stays within them.
    pub fn ends_in_own_token(&self, bytes: Range<usize>) -> bool {
        let first = self.position(bytes.start);
        self.touching(bytes.end - 1..bytes.end).all(|(extent, _)| Some(*extent.start()) >= first)
    }

    fn touching(&self, bytes: Range<usize>) -> impl Iterator<Item = &(RangeInclusive<usize>, f64)> {
        let first = self.position(bytes.start).filter(|_| !bytes.is_empty());
        let last = self.position(bytes.end.saturating_sub(1));
        let skipped = self.tokens.partition_point(|(extent, _)| first.is_none_or(|first| *extent.end() < first));
        self.tokens[skipped..].iter().take_while(move |(extent, _)| Some(*extent.start()) <= last)
    }

    fn position(&self, offset: usize) -> Option<usize> {
        self.positions.get(offset.checked_sub(self.start)?).copied()
    }
}

fn visible<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> String {
    bytes.into_iter().filter(|byte| byte.is_ascii_graphic()).map(|byte| char::from(*byte)).collect()
}

/// Odd for a visible byte, and even for those between two. `count` is how many visible ones came before.
fn position(byte: u8, count: &mut usize) -> usize {
    let is_visible = usize::from(byte.is_ascii_graphic());
    *count += is_visible;
    2 * *count - is_visible
}
