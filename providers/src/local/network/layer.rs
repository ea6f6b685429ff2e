//! One layer of the network: attention, then a gated feed-forward step.

use half::bf16;
use rayon::prelude::*;

use super::config::{Config, Multipliers};
use super::matrix::Matrix;
use super::weights::Weights;
use crate::local::error::Result;

pub(super) struct Layer {
    attention_norm: RmsNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    /// For queries and for keys, in Qwen3.
    head_norms: Option<(RmsNorm, RmsNorm)>,
    feed_forward_norm: RmsNorm,
    feed_forward: FeedForward,
    multipliers: Multipliers,
    head_size: usize,
    /// One for each key head, which several query heads may share.
    caches: Vec<KvCache>,
}

/// The positions of the tokens in one forward pass: the first position, and the RoPE sines and cosines of each.
pub(super) struct Positions {
    pub start: usize,
    pub rotations: Vec<Vec<(f32, f32)>>,
}

impl Layer {
    pub fn load(weights: &Weights, config: &Config, index: usize) -> Result<Self> {
        let name = |part: &str| format!("model.layers.{index}.{part}");
        let linear = |part, rows, columns| Linear::load(weights, &name(part), rows, columns);
        let norm = |part, size| RmsNorm::load(weights, config, &name(part), size);
        let hidden = config.hidden_size;
        let head_size = config.head_size();
        let queries = config.num_attention_heads * head_size;
        let keys = config.key_value_heads() * head_size;
        let head_norms = || Ok((norm("self_attn.q_norm", head_size)?, norm("self_attn.k_norm", head_size)?));
        Ok(Self {
            attention_norm: norm("input_layernorm", hidden)?,
            query: linear("self_attn.q_proj", queries, hidden)?,
            key: linear("self_attn.k_proj", keys, hidden)?,
            value: linear("self_attn.v_proj", keys, hidden)?,
            output: linear("self_attn.o_proj", hidden, queries)?,
            head_norms: config.normalizes_heads().then(head_norms).transpose()?,
            feed_forward_norm: norm("post_attention_layernorm", hidden)?,
            feed_forward: FeedForward::load(weights, config, name)?,
            multipliers: config.multipliers(),
            head_size,
            caches: vec![KvCache { keys: Matrix::zeros(0, 0), values: Matrix::zeros(0, 0) }; keys / head_size],
        })
    }

    /// Updates `states`, which has one vector for each of `positions`.
    pub fn apply(&mut self, states: &mut [f32], positions: &Positions) {
        let attended = self.attend(&self.attention_norm.apply(states), positions);
        add(states, &self.output.apply(&attended), self.multipliers.residual);

        let input = self.feed_forward_norm.apply(states);
        add(states, &self.feed_forward.apply(&input), self.multipliers.residual);
    }

    fn attend(&mut self, input: &[f32], positions: &Positions) -> Vec<f32> {
        let (mut queries, (mut keys, values)) =
            rayon::join(|| self.query.apply(input), || (self.key.apply(input), self.value.apply(input)));
        if let Some((query_norm, key_norm)) = &self.head_norms {
            queries = query_norm.apply(&queries);
            keys = key_norm.apply(&keys);
        }
        rotate(&mut queries, positions);
        rotate(&mut keys, positions);

        let size = self.head_size;
        let heads = self.caches.len();
        let tokens = positions.rotations.len();
        let by_head = self.caches.par_iter_mut().enumerate().map(|(head, cache)| {
            let for_head = |all: &[f32]| -> Vec<f32> {
                all.chunks(all.len() / tokens / heads).skip(head).step_by(heads).flatten().copied().collect()
            };
            cache.store(&for_head(&keys), &for_head(&values), size, positions.start);
            cache.attend(&for_head(&queries), size, self.multipliers.attention, positions)
        });
        let by_head: Vec<_> = by_head.collect();
        let width = queries.len() / tokens / heads;
        (0..tokens)
            .flat_map(|token| by_head.iter().flat_map(move |head| &head[token * width..][..width]))
            .copied()
            .collect()
    }
}

/// The keys and values of the tokens read so far.
#[derive(Clone)]
struct KvCache {
    /// A row for each token.
    keys: Matrix,
    /// A column for each token.
    values: Matrix,
}

impl KvCache {
    /// Replaces whatever was stored from `start` on.
    fn store(&mut self, keys: &[f32], values: &[f32], size: usize, start: usize) {
        let end = start + keys.len() / size;
        self.keys.resize(end, size);
        self.values.resize(size, end);
        for (position, (key, value)) in (start..).zip(keys.chunks(size).zip(values.chunks(size))) {
            self.keys.set_row(position, key.iter().copied().map(bf16::from_f32));
            self.values.set_column(position, value.iter().copied().map(bf16::from_f32));
        }
    }

    fn attend(&self, queries: &[f32], size: usize, scale: f32, positions: &Positions) -> Vec<f32> {
        let tokens = positions.rotations.len();
        let heads = queries.len() / size / tokens;
        let mut scores = self.keys.multiply(queries);
        for (query, scores) in scores.chunks_mut(positions.start + tokens).enumerate() {
            let (past, future) = scores.split_at_mut(positions.start + query / heads + 1);
            softmax(past, scale);
            future.fill(0.0);
        }
        self.values.multiply(&scores)
    }
}

fn softmax(scores: &mut [f32], scale: f32) {
    let highest = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    // The lower bound avoids subnormal numbers, which are very slow to multiply.
    for score in scores.iter_mut() {
        *score = ((*score - highest) * scale).max(-50.0).exp();
    }
    let inverse_sum = scores.iter().sum::<f32>().recip();
    for score in scores {
        *score *= inverse_sum;
    }
}

/// Applies the rotary position embedding (RoPE), which pairs the first half of each head with the second.
fn rotate(vectors: &mut [f32], positions: &Positions) {
    for (heads, rotations) in vectors.chunks_mut(vectors.len() / positions.rotations.len()).zip(&positions.rotations) {
        for head in heads.chunks_mut(2 * rotations.len()) {
            let (first, second) = head.split_at_mut(rotations.len());
            for ((x, y), (sin, cos)) in first.iter_mut().zip(second).zip(rotations) {
                let rotated_x = *x * cos - *y * sin;
                *y = *y * cos + *x * sin;
                *x = rotated_x;
            }
        }
    }
}

fn add(sums: &mut [f32], terms: &[f32], factor: f32) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += term * factor;
    }
}

struct FeedForward {
    gate: Linear,
    up: Linear,
    down: Linear,
}

impl FeedForward {
    /// `name` gives the full name of a part of this layer.
    fn load(weights: &Weights, config: &Config, name: impl Fn(&str) -> String) -> Result<Self> {
        let linear = |part, rows, columns| Linear::load(weights, &name(part), rows, columns);
        let hidden = config.hidden_size;
        let inner = config.feed_forward_size();
        if config.has_shared_mlp() {
            let (gate, up) = weights.matrix_pair(&name("shared_mlp.input_linear.weight"), inner, hidden)?;
            return Ok(Self {
                gate: Linear { matrix: gate, bias: None },
                up: Linear { matrix: up, bias: None },
                down: linear("shared_mlp.output_linear", hidden, inner)?,
            });
        }
        Ok(Self {
            gate: linear("mlp.gate_proj", inner, hidden)?,
            up: linear("mlp.up_proj", inner, hidden)?,
            down: linear("mlp.down_proj", hidden, inner)?,
        })
    }

    fn apply(&self, input: &[f32]) -> Vec<f32> {
        let (mut gated, up) = rayon::join(|| self.gate.apply(input), || self.up.apply(input));
        for (gate, up) in gated.iter_mut().zip(up) {
            *gate *= up / (1.0 + (-*gate).exp());
        }
        self.down.apply(&gated)
    }
}

struct Linear {
    matrix: Matrix,
    bias: Option<Vec<f32>>,
}

impl Linear {
    fn load(weights: &Weights, name: &str, rows: usize, columns: usize) -> Result<Self> {
        let bias = format!("{name}.bias");
        Ok(Self {
            matrix: weights.matrix(&format!("{name}.weight"), rows, columns)?,
            bias: weights.has(&bias).then(|| weights.vector(&bias, rows)).transpose()?,
        })
    }

    fn apply(&self, vectors: &[f32]) -> Vec<f32> {
        let mut products = self.matrix.multiply(vectors);
        if let Some(bias) = &self.bias {
            for product in products.chunks_mut(bias.len()) {
                add(product, bias, 1.0);
            }
        }
        products
    }
}

/// RMSNorm: divides each vector by its root mean square, then scales it.
pub(super) struct RmsNorm {
    scales: Vec<f32>,
    epsilon: f32,
}

impl RmsNorm {
    pub fn load(weights: &Weights, config: &Config, name: &str, size: usize) -> Result<Self> {
        Ok(Self { scales: weights.vector(&format!("{name}.weight"), size)?, epsilon: config.rms_norm_eps })
    }

    pub fn apply(&self, vectors: &[f32]) -> Vec<f32> {
        let mut normalized = Vec::with_capacity(vectors.len());
        for vector in vectors.chunks(self.scales.len()) {
            let mean_square = vector.iter().map(|x| x * x).sum::<f32>() / vector.len() as f32;
            let factor = (mean_square + self.epsilon).sqrt().recip();
            normalized.extend(vector.iter().zip(&self.scales).map(|(x, scale)| x * factor * scale));
        }
        normalized
    }
}
