//! Each expected reply is what `transformers` 5.17 generated, greedily and in 32-bit floats, from the same files.

use serde_json::{Value, json};

use super::tiny::Tiny;
use super::{free, reply};

/// Long enough to be read in two steps.
const PROMPT: &str = "Name a town by a river, a café in it, and 3 things to eat there on a Sunday.";

fn continuation(settings: Value, dtype: &str, shards: usize) -> String {
    let tiny = Tiny::new(settings, dtype, shards);
    reply(&tiny.provider(), free(PROMPT, 20)).text
}

#[test]
fn llama_agrees_with_transformers() {
    let settings = json!({ "model_type": "llama", "tie_word_embeddings": true });
    assert_eq!(continuation(settings, "BF16", 1), "p., \nqXyWC)o\n\n>/\"s3u");
}

#[test]
fn llama3_position_scaling_agrees_with_transformers() {
    let scaling = json!({ "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
                          "original_max_position_embeddings": 64 });
    let settings = json!({ "model_type": "llama", "rope_scaling": scaling });
    assert_eq!(continuation(settings, "BF16", 1), "osp\u{fffd}W-T\u{fffd}(+|F=f1|FjZ`");
}

#[test]
fn qwen2_agrees_with_transformers() {
    assert_eq!(continuation(json!({ "model_type": "qwen2" }), "BF16", 1), "W=IZ99:7V=I=Zn=%5w|");
}

#[test]
fn qwen3_agrees_with_transformers() {
    let rope = json!({ "rope_type": "default", "rope_theta": 90.0 });
    let settings = json!({ "model_type": "qwen3", "head_dim": 16, "rope_theta": null, "rope_parameters": rope });
    assert_eq!(continuation(settings, "BF16", 1), "\u{fffd}P\u{fffd},ePT3vCYPK\u{fffd}1\\Y3v");
}

#[test]
fn granite_agrees_with_transformers() {
    let settings = json!({ "model_type": "granite", "embedding_multiplier": 3.0, "attention_multiplier": 0.125,
                           "residual_multiplier": 0.4, "logits_scaling": 8.0 });
    assert_eq!(continuation(settings, "BF16", 1), "lwHxCM9:KwI6F3?jy4vp");
}

#[test]
fn granite4_agrees_with_transformers() {
    assert_eq!(reply(&Tiny::granite4().provider(), free(PROMPT, 20)).text, "}gWWI\u{fffd}/wM).WI....}}+");
}

/// A greedy reply cannot show this setting, because it keeps the order of the scores.
#[test]
fn logits_scaling_divides_the_scores() {
    let tiny = Tiny::granite4();
    tiny.edit("config.json", json!({ "logits_scaling": 1e-12 }));
    let provider = tiny.provider();
    let mut sampled = free(PROMPT, 20);
    sampled.temperature = Some(100.0);
    assert_eq!(reply(&provider, sampled).text, reply(&provider, free(PROMPT, 20)).text);
}

#[test]
fn shards_and_wider_floats_give_the_same_reply() {
    let [plain, sharded, half, single] = [("BF16", 1), ("BF16", 3), ("F16", 1), ("F32", 2)]
        .map(|(dtype, shards)| continuation(json!({ "model_type": "qwen2" }), dtype, shards));
    assert_eq!([&sharded, &half, &single], [&plain; 3]);
}
