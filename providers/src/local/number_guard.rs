//! Stops a number in a constrained reply from growing without end.
//!
//! This happens in two ways. The model may want to end the number with a token that the grammar forbids, such as a line
//! break or a comma after the last field, so the likeliest allowed token is one more digit. Or a zero may be slightly
//! likelier than the end at every step, although the resulting long number is very unlikely.

use llguidance::toktrie::{SimpleVob, TokenId};

use super::vocabulary::Vocabulary;

/// More than any 64-bit integer has, or any float needs.
const MAX_DIGITS: usize = 24;

/// Follows the JSON of a reply far enough to know when it is in a number.
#[derive(Clone, Copy, Default)]
pub(super) struct NumberGuard {
    pub in_string: bool,
    is_escaped: bool,
    /// How many digits the text ends in, outside any string.
    pub digits: usize,
    /// Those digits follow a decimal point.
    is_fraction: bool,
    /// The log probability that the number reached this length.
    log_probability: f32,
    /// The likeliest end of the number so far: its log probability, and the token count at that point.
    likeliest_end: Option<(f32, usize)>,
    must_end: bool,
}

impl NumberGuard {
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

    /// If an integer has reached [`MAX_DIGITS`], the token count to roll back to. The number must then end there.
    pub fn take_rollback_point(&mut self) -> Option<usize> {
        let (_, tokens) = self.likeliest_end.take_if(|_| self.digits >= MAX_DIGITS && !self.is_fraction)?;
        self.must_end = true;
        Some(tokens)
    }

    /// Removes the digits from `allowed` if the number should end now, unless the grammar requires another digit.
    /// `tokens` is the current token count.
    pub fn restrict(&mut self, allowed: &mut SimpleVob, logits: &[f32], tokens: usize, vocabulary: &Vocabulary) {
        if self.digits == 0 {
            return;
        }
        let is_digit = |token: TokenId| vocabulary.decode(&[token]).first().is_some_and(u8::is_ascii_digit);
        let (digits, others): (Vec<_>, Vec<_>) = allowed.iter().partition(|token| is_digit(*token));
        let Some((top_token, top_logit)) = (0..).zip(logits).max_by(|(_, a), (_, b)| a.total_cmp(b)) else { return };
        if others.is_empty() {
            return;
        }

        let weight = |logit: &f32| (logit - top_logit).exp();
        let digit_weight: f32 = digits.iter().filter_map(|token| logits.get(*token as usize)).map(weight).sum();
        let digit_probability = (digit_weight / logits.iter().map(weight).sum::<f32>()).min(1.0);
        let end_log_probability = self.log_probability + (1.0 - digit_probability).ln();
        if self.likeliest_end.is_none_or(|(best, _)| end_log_probability > best) {
            self.likeliest_end = Some((end_log_probability, tokens));
        }
        self.log_probability += digit_probability.ln();

        let wants_to_end = !allowed.is_allowed(top_token) && !is_digit(top_token);
        if wants_to_end || self.must_end || self.digits >= MAX_DIGITS {
            for token in digits {
                allowed.disallow_token(token);
            }
        }
    }
}
