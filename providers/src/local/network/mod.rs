//! The transformer that Llama, Qwen2, Qwen3 and Granite share.

mod config;
mod layer;
mod matrix;
mod weights;

use llguidance::toktrie::TokenId;
use rayon::prelude::*;

pub(super) use config::Config;
use config::Multipliers;
use layer::{Layer, Positions, RmsNorm};
use matrix::Matrix;
use weights::Weights;

use super::error::Result;
use super::source::Files;
use crate::error::misconfigured;

/// The network, with its key-value cache for the tokens processed so far.
pub(super) struct Network {
    embeddings: Matrix,
    layers: Vec<Layer>,
    norm: RmsNorm,
    /// `None` if the output projection is tied to the embeddings.
    head: Option<Matrix>,
    frequencies: Vec<f32>,
    multipliers: Multipliers,
    tokens: Vec<TokenId>,
    /// The last token's hidden state.
    state: Vec<f32>,
}

impl Network {
    pub fn load(files: &Files, config: Config) -> Result<Self> {
        let weights = Weights::open(files)?;
        if weights.has(&format!("model.layers.{}.input_layernorm.weight", config.num_hidden_layers)) {
            return Err(misconfigured("the model's weights have more layers than its config.json says"));
        }
        let table = |name| weights.matrix(name, config.vocab_size, config.hidden_size);
        let layers = (0..config.num_hidden_layers).into_par_iter().map(|index| Layer::load(&weights, &config, index));
        Ok(Self {
            embeddings: table("model.embed_tokens.weight")?,
            layers: layers.collect::<Result<_>>()?,
            norm: RmsNorm::load(&weights, &config, "model.norm", config.hidden_size)?,
            head: (!config.tie_word_embeddings).then(|| table("lm_head.weight")).transpose()?,
            frequencies: config.frequencies()?,
            multipliers: config.multipliers(),
            tokens: Vec::new(),
            state: Vec::new(),
        })
    }

    /// How many tokens are in the cache.
    pub fn position(&self) -> usize {
        self.tokens.len()
    }

    /// Keeps only the cached prefix that `prompt` shares, and returns its length. Calls with one contract share a
    /// system message, and a repair shares the whole first prompt.
    pub fn rewind(&mut self, prompt: &[TokenId]) -> usize {
        let shared = self.tokens.iter().zip(prompt).take_while(|(old, new)| old == new).count();
        // The last token is always processed again, because its hidden state is needed.
        self.tokens.truncate(shared.min(prompt.len().saturating_sub(1)));
        self.position()
    }

    /// Processes one or more tokens in a single forward pass.
    pub fn forward(&mut self, tokens: &[TokenId]) {
        let start = self.position();
        let rotations =
            |position| self.frequencies.iter().map(|frequency| (position as f32 * frequency).sin_cos()).collect();
        let positions = Positions { start, rotations: (start..start + tokens.len()).map(rotations).collect() };
        let mut states: Vec<f32> = tokens.iter().flat_map(|&token| self.embeddings.row(token as usize)).collect();
        scale(&mut states, self.multipliers.embedding);
        for layer in &mut self.layers {
            layer.apply(&mut states, &positions);
        }
        self.state = states.split_off(states.len() - states.len() / tokens.len());
        self.tokens.extend(tokens);
    }

    /// A score for each token of the vocabulary as the next one.
    pub fn logits(&self) -> Vec<f32> {
        let mut logits = self.head.as_ref().unwrap_or(&self.embeddings).multiply(&self.norm.apply(&self.state));
        scale(&mut logits, self.multipliers.logits);
        logits
    }
}

fn scale(values: &mut [f32], factor: f32) {
    for value in values {
        *value *= factor;
    }
}
