//! Keeps a number in a constrained reply from running on for ever.
//!
//! A model often wants to end a number with something that the grammar forbids there: a line break, a point, or a comma
//! after the last field. The likeliest token that is left is then one more digit. Or a zero is each time a little
//! likelier than the end, though the long number that this makes is far less likely than a short one.

use llguidance::toktrie::{SimpleVob, TokenId};

use super::vocabulary::Vocabulary;

/// More than any 64-bit integer has, or any float needs.
const MAX_DIGITS: usize = 24;

/// Follows the JSON of a reply far enough to know when it is in a number.
#[derive(Clone, Copy, Default)]
pub(super) struct Numbers {
    in_string: bool,
    is_escaped: bool,
    /// How many digits the text ends in, outside any string.
    pub digits: usize,
    /// They follow a decimal point.
    is_fraction: bool,
    /// The log of the chance that the number got this long.
    log_chance: f32,
    /// Where it was likeliest to end: the log of that chance, and how many tokens there were.
    likeliest_end: Option<(f32, usize)>,
    must_end: bool,
}

impl Numbers {
    pub fn read(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if byte.is_ascii_digit() && !self.in_string {
                self.digits += 1;
                continue;
            }
            *self = Self {
                is_fraction: byte == b'.',
                in_string: self.in_string ^ (byte == b'"' && !self.is_escaped),
                is_escaped: byte == b'\\' && !self.is_escaped,
                ..Self::default()
            };
        }
    }

    /// If a whole number has run away, how many of the tokens to keep. It then ends there.
    pub fn take_runaway(&mut self) -> Option<usize> {
        let (_, tokens) = self.likeliest_end.take_if(|_| self.digits >= MAX_DIGITS && !self.is_fraction)?;
        self.must_end = true;
        Some(tokens)
    }

    /// Takes the digits out of `allowed` if the number is to end after `tokens`, unless the grammar needs another.
    pub fn restrict(&mut self, allowed: &mut SimpleVob, logits: &[f32], tokens: usize, vocabulary: &Vocabulary) {
        if self.digits == 0 {
            return;
        }
        let is_digit = |token: TokenId| vocabulary.decode(&[token]).first().is_some_and(u8::is_ascii_digit);
        let (digits, others): (Vec<_>, Vec<_>) = allowed.iter().partition(|token| is_digit(*token));
        let Some((favourite, top)) = (0..).zip(logits).max_by(|(_, a), (_, b)| a.total_cmp(b)) else { return };
        if others.is_empty() {
            return;
        }

        let weight = |logit: &f32| (logit - top).exp();
        let digit_weight: f32 = digits.iter().filter_map(|token| logits.get(*token as usize)).map(weight).sum();
        let goes_on = (digit_weight / logits.iter().map(weight).sum::<f32>()).min(1.0);
        let ends_here = self.log_chance + (1.0 - goes_on).ln();
        if self.likeliest_end.is_none_or(|(best, _)| ends_here > best) {
            self.likeliest_end = Some((ends_here, tokens));
        }
        self.log_chance += goes_on.ln();

        let wants_to_end = !allowed.is_allowed(favourite) && !is_digit(favourite);
        if wants_to_end || self.must_end || self.digits >= MAX_DIGITS {
            for token in digits {
                allowed.disallow_token(token);
            }
        }
    }
}
