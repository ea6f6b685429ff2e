//! A model's `config.json`. Every setting that affects the computation is either implemented or refused.

use std::f32::consts::TAU;

use serde::Deserialize;
use serde_json::Value;
use structured_core::provider::ProviderError;

use crate::error::misconfigured;
use crate::local::error::Result;
use crate::local::source::Files;

const FILE: &str = "config.json";
const ARCHITECTURES: [&str; 3] = ["llama", "qwen2", "qwen3"];

/// No published model has a size near this, and two such sizes multiply without overflow.
const MAX_SIZE: usize = 1 << 24;

#[derive(Deserialize)]
pub(in crate::local) struct Config {
    pub vocab_size: usize,
    pub(super) hidden_size: usize,
    pub(super) intermediate_size: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) num_attention_heads: usize,
    pub(super) rms_norm_eps: f32,
    #[serde(default)]
    pub(super) tie_word_embeddings: bool,
    model_type: String,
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
        let architecture = &files.json::<Value>(FILE)?["model_type"];
        if !ARCHITECTURES.iter().any(|known| architecture == known) {
            let known = ARCHITECTURES.join(", ");
            return Err(unsupported(&format!("the architecture {architecture} (it runs {known})")));
        }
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
        let heads = self.num_attention_heads;
        let key_value_heads = self.key_value_heads();
        let tables = [self.vocab_size, self.hidden_size, self.intermediate_size, self.num_hidden_layers];
        let mut sizes = tables.into_iter().chain([heads, key_value_heads, self.head_size(), self.context()]);
        if !(sizes.all(|size| (1..=MAX_SIZE).contains(&size))
            && heads.is_multiple_of(key_value_heads)
            && self.head_size().is_multiple_of(2))
        {
            return Err(misconfigured(format!("the sizes in the model's {FILE} do not fit together")));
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

fn unsupported(what: &str) -> ProviderError {
    misconfigured(format!(
        "the embedded model does not support {what}; serve this model with Ollama, llama.cpp or vLLM"
    ))
}
