//! A model's `config.json`. Every setting that affects the computation is either implemented or refused.

use std::f32::consts::TAU;

use serde::Deserialize;
use serde_json::Value;
use structured_core::provider::ProviderError;

use crate::error::misconfigured;
use crate::local::error::Result;
use crate::local::source::Files;

const FILE: &str = "config.json";
const ARCHITECTURES: [&str; 5] = ["llama", "qwen2", "qwen3", "granite", GRANITE_4];

/// Granite 4 has this type even where it has neither experts nor Mamba layers.
const GRANITE_4: &str = "granitemoehybrid";

/// No published model has a size near this, and two such sizes multiply without overflow.
const MAX_SIZE: usize = 1 << 24;

#[derive(Deserialize)]
pub(in crate::local) struct Config {
    pub vocab_size: usize,
    pub(super) hidden_size: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) num_attention_heads: usize,
    pub(super) rms_norm_eps: f32,
    #[serde(default)]
    pub(super) tie_word_embeddings: bool,
    model_type: String,
    intermediate_size: usize,
    shared_intermediate_size: Option<usize>,
    max_position_embeddings: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    hidden_act: Option<String>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Where `transformers` 5 keeps the two above.
    rope_parameters: Option<Rope>,
    #[serde(default)]
    use_sliding_window: bool,
    quantization_config: Option<Value>,
    position_embedding_type: Option<String>,
    embedding_multiplier: Option<f32>,
    attention_multiplier: Option<f32>,
    residual_multiplier: Option<f32>,
    logits_scaling: Option<f32>,
}

/// The constant factors in a forward pass. Only Granite lets a model choose them.
#[derive(Clone, Copy)]
pub(super) struct Multipliers {
    pub embedding: f32,
    /// For the product of a query and a key.
    pub attention: f32,
    /// For what each step of a layer adds to the hidden state.
    pub residual: f32,
    pub logits: f32,
}

/// The settings of the rotary position embedding.
#[derive(Deserialize)]
struct Rope {
    rope_type: Option<String>,
    #[serde(rename = "type")]
    older_type: Option<String>,
    rope_theta: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

impl Config {
    pub fn load(files: &Files) -> Result<Self> {
        // Checked first, because other architectures name their sizes differently and would fail to parse.
        check_architecture(&files.json(FILE)?)?;
        let config: Self = files.json(FILE)?;
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        if self.quantization_config.is_some() {
            return Err(unsupported("quantized weights"));
        }
        if self.use_sliding_window {
            return Err(unsupported("sliding-window attention"));
        }
        if let Some(activation) = self.hidden_act.as_ref().filter(|activation| *activation != "silu") {
            return Err(unsupported(&format!("the activation {activation:?}")));
        }
        if self.model_type == GRANITE_4 && self.position_embedding_type.as_deref() != Some("rope") {
            return Err(unsupported("attention without rotary positions (position_embedding_type)"));
        }
        let heads = self.num_attention_heads;
        let key_value_heads = self.key_value_heads();
        let tables = [self.vocab_size, self.hidden_size, self.feed_forward_size(), self.num_hidden_layers];
        let mut sizes = tables.into_iter().chain([heads, key_value_heads, self.head_size(), self.context()]);
        if !(sizes.all(|size| (1..=MAX_SIZE).contains(&size))
            && heads.is_multiple_of(key_value_heads)
            && self.head_size().is_multiple_of(2))
        {
            return Err(misconfigured(format!("the sizes in the model's {FILE} do not fit together")));
        }
        let Multipliers { embedding, attention, residual, logits } = self.multipliers();
        if ![embedding, attention, residual, logits].iter().all(|factor| factor.is_finite() && *factor > 0.0) {
            return Err(misconfigured(format!(
                "the multipliers and logits_scaling in the model's {FILE} must be finite and above zero"
            )));
        }
        self.frequencies().map(drop)
    }

    pub fn context(&self) -> usize {
        self.max_position_embeddings
    }

    pub(super) fn key_value_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub(super) fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    pub(super) fn normalizes_heads(&self) -> bool {
        self.model_type == "qwen3"
    }

    /// Whether the feed-forward step is Granite 4's `shared_mlp`, which has its own size and tensors.
    pub(super) fn has_shared_mlp(&self) -> bool {
        self.model_type == GRANITE_4
    }

    pub(super) fn feed_forward_size(&self) -> usize {
        if self.has_shared_mlp() { self.shared_intermediate_size.unwrap_or(1024) } else { self.intermediate_size }
    }

    pub(super) fn multipliers(&self) -> Multipliers {
        match self.model_type.as_str() {
            "granite" | GRANITE_4 => Multipliers {
                embedding: self.embedding_multiplier.unwrap_or(1.0),
                attention: self.attention_multiplier.unwrap_or(1.0),
                residual: self.residual_multiplier.unwrap_or(1.0),
                logits: self.logits_scaling.unwrap_or(1.0).recip(),
            },
            _ => Multipliers {
                embedding: 1.0,
                attention: (self.head_size() as f32).sqrt().recip(),
                residual: 1.0,
                logits: 1.0,
            },
        }
    }

    /// The RoPE frequency of each pair of a head's dimensions, in radians per position.
    pub(super) fn frequencies(&self) -> Result<Vec<f32>> {
        let rope = self.rope_scaling.as_ref().or(self.rope_parameters.as_ref());
        let theta = self.rope_parameters.as_ref().and_then(|rope| rope.rope_theta).or(self.rope_theta).unwrap_or(1e4);
        let pairs = self.head_size() / 2;
        let plain = (0..pairs).map(|pair| theta.powf(pair as f32 / pairs as f32).recip());
        plain.map(|frequency| rope.map_or(Ok(frequency), |rope| rope.scale(frequency))).collect()
    }
}

impl Rope {
    fn scale(&self, frequency: f32) -> Result<f32> {
        let kind = self.rope_type.as_deref().or(self.older_type.as_deref()).unwrap_or("default");
        match (kind, self.factor, self.low_freq_factor, self.high_freq_factor, self.original_max_position_embeddings) {
            ("default", ..) => Ok(frequency),
            // High frequencies are unchanged, low ones are divided by the factor, and those between are interpolated.
            ("llama3", Some(factor), Some(low), Some(high), Some(context)) => {
                let kept = ((context * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
                Ok(frequency * (kept + (1.0 - kept) / factor))
            }
            _ => Err(unsupported(&format!("this {kind:?} position scaling"))),
        }
    }
}

fn check_architecture(config: &Value) -> Result<()> {
    let architecture = &config["model_type"];
    let is_granite_4 = architecture == GRANITE_4;
    // In `transformers`, Granite 4 has experts and Mamba layers unless its config says otherwise.
    if config["num_local_experts"].as_u64().map_or(is_granite_4, |experts| experts > 0) {
        return Err(unsupported("a mixture of experts (num_local_experts)"));
    }
    let is_attention = |kind: &Value| kind == "attention" || kind == "full_attention";
    if is_granite_4 && !config["layer_types"].as_array().is_some_and(|kinds| kinds.iter().all(is_attention)) {
        return Err(unsupported("Mamba layers (layer_types must list only attention)"));
    }
    if !ARCHITECTURES.iter().any(|known| architecture == known) {
        let known = ARCHITECTURES.join(", ");
        return Err(unsupported(&format!("the architecture {architecture} (it runs {known})")));
    }
    Ok(())
}

fn unsupported(what: &str) -> ProviderError {
    misconfigured(format!(
        "the embedded model does not support {what}; serve this model with Ollama, llama.cpp or vLLM"
    ))
}
