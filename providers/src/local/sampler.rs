//! Chooses the next token from the network's scores.

use llguidance::toktrie::{SimpleVob, TokenId};

use super::error::{Result, bad_request};
use crate::error::misconfigured;

pub(super) struct Sampler {
    temperature: f64,
    random: fastrand::Rng,
}

impl Sampler {
    /// Without a temperature the likeliest token wins, so a request always gets the same reply.
    pub fn new(temperature: Option<f64>) -> Result<Self> {
        let temperature = temperature.unwrap_or(0.0);
        if !(temperature.is_finite() && temperature >= 0.0) {
            return Err(bad_request("the temperature must be zero or more"));
        }
        Ok(Self { temperature, random: fastrand::Rng::new() })
    }

    pub fn is_greedy(&self) -> bool {
        self.temperature == 0.0
    }

    pub fn pick(&mut self, logits: &[f32], allowed: Option<&SimpleVob>) -> Result<TokenId> {
        let mut best_score = f64::NEG_INFINITY;
        let mut best_token = None;
        for (token, &logit) in (0..).zip(logits) {
            if allowed.is_none_or(|allowed| allowed.is_allowed(token)) {
                let score = f64::from(logit) + self.noise();
                if score > best_score {
                    best_score = score;
                    best_token = Some(token);
                }
            }
        }
        best_token.ok_or_else(|| misconfigured("the model gave no token a score; its weights may be damaged"))
    }

    /// The Gumbel-max trick: the largest score after this noise is a sample from the softmax, which need not be
    /// computed.
    fn noise(&mut self) -> f64 {
        if self.is_greedy() {
            return 0.0;
        }
        -self.temperature * (-self.random.f64().max(f64::MIN_POSITIVE).ln()).ln()
    }
}

/// The log probability of `token` among those that are `allowed`, or among all.
pub(super) fn logprob(logits: &[f32], allowed: Option<&SimpleVob>, token: TokenId) -> f32 {
    let own = logits.get(token as usize).copied().unwrap_or(f32::NEG_INFINITY);
    let rivals = (0..).zip(logits).filter(|(token, _)| allowed.is_none_or(|allowed| allowed.is_allowed(*token)));
    -rivals.map(|(_, logit)| f64::from(logit - own).exp()).sum::<f64>().ln() as f32
}
