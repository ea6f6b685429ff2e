//! A two-layer model with seeded random weights, in the files of a real one.

use std::fs;
use std::path::Path;

use half::{bf16, f16};
use serde_json::{Map, Value, json};
use structured_providers::Local;
use tempfile::TempDir;

pub const TEMPLATE: &str = "{% for message in messages %}\n<|start|>{{ message.role }}\n{{ message.content.strip() }}\
    {{ eos_token }}\n  {% endfor %}\n{% if add_generation_prompt %}<|start|>assistant\n{% endif %}";
pub const CONTEXT: usize = 400;

const HIDDEN: usize = 48;
const INNER: usize = 72;
/// Three more than the tokenizer has, as real models pad their tables.
const VOCABULARY: usize = 104;

pub struct Tiny(TempDir);

impl Tiny {
    pub fn llama() -> Self {
        Self::new(json!({ "model_type": "llama", "tie_word_embeddings": true }), "BF16", 1)
    }

    pub fn granite4() -> Self {
        let settings = json!({
            "model_type": "granitemoehybrid", "layer_types": ["attention", "full_attention"], "num_local_experts": 0,
            "position_embedding_type": "rope", "shared_intermediate_size": 40, "tie_word_embeddings": true,
            "embedding_multiplier": 2, "attention_multiplier": 0.125, "residual_multiplier": 0.8, "logits_scaling": 4,
            // Unused, but `transformers` needs a divisor of twice the hidden size.
            "mamba_n_heads": 4,
        });
        Self::new(settings, "BF16", 1)
    }

    /// `settings` go into `config.json`. The weights are the same numbers in every `dtype`.
    pub fn new(settings: Value, dtype: &str, shards: usize) -> Self {
        let tiny = Self(tempfile::tempdir().unwrap());
        let config = json!({
            "vocab_size": VOCABULARY, "hidden_size": HIDDEN, "intermediate_size": INNER, "num_hidden_layers": 2,
            "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": CONTEXT,
            "rms_norm_eps": 1e-5, "rope_theta": 500.0, "tie_word_embeddings": false,
        });
        tiny.write("config.json", config.to_string());
        tiny.edit("config.json", settings.clone());
        tiny.write("tokenizer.json", tokenizer().to_string());
        tiny.write("tokenizer_config.json", json!({ "chat_template": TEMPLATE, "eos_token": "<|end|>" }).to_string());

        let mut index = Map::new();
        let tensors = tensors(&settings);
        for (shard, tensors) in tensors.chunks(tensors.len().div_ceil(shards)).enumerate() {
            let file = if shards == 1 { "model.safetensors".into() } else { format!("model-{shard}.safetensors") };
            index.extend(tensors.iter().map(|(name, ..)| (name.clone(), json!(file))));
            tiny.write(&file, safetensors(tensors, dtype));
        }
        if shards > 1 {
            tiny.write("model.safetensors.index.json", json!({ "weight_map": index }).to_string());
        }
        tiny
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn provider(&self) -> Local {
        Local::new(self.path().to_str().unwrap()).unwrap()
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path().join(file)).unwrap()
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path().join(file), content).unwrap();
    }

    /// Sets top-level keys of a JSON file.
    pub fn edit(&self, file: &str, changes: Value) {
        let mut content: Map<String, Value> = serde_json::from_slice(&self.read(file)).unwrap();
        content.extend(changes.as_object().unwrap().clone());
        self.write(file, Value::from(content).to_string());
    }
}

/// Printable ASCII, the line feed and the two bytes of `é`, split up as Qwen's tokenizer splits text.
fn tokenizer() -> Value {
    let letters = ('!'..='~').chain(['Ġ', 'Ċ', 'Ã', '©']).map(String::from).chain(["Ġa".into()]);
    let vocabulary: Map<_, _> = letters.zip(0..).map(|(word, id)| (word, json!(id))).collect();
    let control = |id, content| {
        json!({ "id": id, "content": content, "special": true,
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false })
    };
    let words = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
    let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false });
    json!({
        "version": "1.0",
        "truncation": { "direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0 },
        "added_tokens": [control(99, "<|start|>"), control(100, "<|end|>")],
        "normalizer": { "type": "NFC" },
        "pre_tokenizer": { "type": "Sequence", "pretokenizers": [
            { "type": "Split", "pattern": { "Regex": words }, "behavior": "Isolated", "invert": false }, bytes,
        ] },
        "decoder": bytes,
        "model": { "type": "BPE", "vocab": vocabulary, "merges": ["Ġ a"] },
    })
}

type Tensor = (String, Vec<usize>, Vec<f32>);

fn tensors(settings: &Value) -> Vec<Tensor> {
    let head = settings["head_dim"].as_u64().map_or(HIDDEN / 4, |size| size as usize);
    let mut shapes = vec![
        ("model.embed_tokens.weight".to_owned(), vec![VOCABULARY, HIDDEN]),
        ("model.norm.weight".to_owned(), vec![HIDDEN]),
    ];
    if settings["tie_word_embeddings"] != true {
        shapes.push(("lm_head.weight".into(), vec![VOCABULARY, HIDDEN]));
    }
    for layer in 0..2 {
        let mut add = |part: &str, shape: &[usize]| shapes.push((format!("model.layers.{layer}.{part}"), shape.into()));
        for (name, rows) in [("q", 4 * head), ("k", 2 * head), ("v", 2 * head)] {
            add(&format!("self_attn.{name}_proj.weight"), &[rows, HIDDEN]);
            match settings["model_type"].as_str() {
                Some("qwen2") => add(&format!("self_attn.{name}_proj.bias"), &[rows]),
                Some("qwen3") if name != "v" => add(&format!("self_attn.{name}_norm.weight"), &[head]),
                _ => {}
            }
        }
        add("self_attn.o_proj.weight", &[HIDDEN, 4 * head]);
        if let Some(inner) = settings["shared_intermediate_size"].as_u64() {
            add("shared_mlp.input_linear.weight", &[2 * inner as usize, HIDDEN]);
            add("shared_mlp.output_linear.weight", &[HIDDEN, inner as usize]);
        } else {
            add("mlp.gate_proj.weight", &[INNER, HIDDEN]);
            add("mlp.up_proj.weight", &[INNER, HIDDEN]);
            add("mlp.down_proj.weight", &[HIDDEN, INNER]);
        }
        add("input_layernorm.weight", &[HIDDEN]);
        add("post_attention_layernorm.weight", &[HIDDEN]);
    }
    // A generator of our own, so that no update of a crate changes the weights under the recorded replies.
    let mut state = 1_u64;
    let mut random = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        f32::from((state >> 56) as i8 / 2) / 128.0
    };
    let fill = |(name, shape): (String, Vec<usize>)| {
        let centre = if name.contains("norm") { 1.0 } else { 0.0 };
        let values = (0..shape.iter().product()).map(|_: usize| centre + random()).collect();
        (name, shape, values)
    };
    shapes.into_iter().map(fill).collect()
}

fn safetensors(tensors: &[Tensor], dtype: &str) -> Vec<u8> {
    let mut header = Map::new();
    let mut data = Vec::new();
    for (name, shape, values) in tensors {
        let start = data.len();
        for &value in values.iter() {
            match dtype {
                "BF16" => data.extend(bf16::from_f32(value).to_le_bytes()),
                "F16" => data.extend(f16::from_f32(value).to_le_bytes()),
                _ => data.extend(value.to_le_bytes()),
            }
        }
        header.insert(name.clone(), json!({ "dtype": dtype, "shape": shape, "data_offsets": [start, data.len()] }));
    }
    let header = Value::from(header).to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}
