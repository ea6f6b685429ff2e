use serde_json::json;
use structured_core::provider::Fault;
use structured_providers::Local;

use super::tiny::Tiny;
use super::{assert_fails, free, reply};

#[track_caller]
fn assert_unusable(tiny: &Tiny, words: &str) {
    assert_fails(&tiny.provider(), free("Hello.", 1), Fault::Configuration, words);
}

#[test]
fn a_name_must_be_a_folder_or_owner_and_model() {
    for name in ["", "smollm2", "./no/such/folder", "/no/such/folder", "a/b/c", "../no-such", "a/b@../c", "a/b?c"] {
        let error = Local::new(name).unwrap_err();
        assert!(error.message.contains("neither a folder nor a Hugging Face name"), "{name}: {error}");
    }
}

#[test]
fn a_setting_that_is_not_supported_is_named() {
    for (change, words) in [
        (json!({ "model_type": "gpt2", "hidden_size": null }), r#"architecture "gpt2" (it runs llama, qwen2, qwen3, "#),
        (json!({ "quantization_config": { "bits": 4 } }), "quantized weights"),
        (json!({ "use_sliding_window": true }), "sliding-window"),
        (json!({ "hidden_act": "gelu" }), "gelu"),
        (json!({ "rope_scaling": { "type": "yarn", "factor": 4.0 } }), "yarn"),
        (json!({ "num_attention_heads": 0 }), "do not fit"),
        (json!({ "num_key_value_heads": 3 }), "do not fit"),
        (json!({ "hidden_size": u64::MAX }), "do not fit"),
        (json!({ "hidden_size": "48" }), "config.json is not as expected"),
        (json!({ "hidden_size": 64 }), "but config.json implies"),
        (json!({ "vocab_size": 50 }), "more tokens than"),
        (json!({ "num_hidden_layers": 3 }), "lack model.layers.2."),
        (json!({ "num_hidden_layers": 1 }), "more layers than"),
        (json!({ "tie_word_embeddings": false }), "lack lm_head.weight"),
    ] {
        let tiny = Tiny::llama();
        tiny.edit("config.json", change);
        assert_unusable(&tiny, words);
    }
}

#[test]
fn a_granite_setting_that_is_not_supported_is_named() {
    for (change, words) in [
        (json!({ "layer_types": ["attention", "mamba"] }), "Mamba layers"),
        (json!({ "layer_types": ["linear_attention", "full_attention"] }), "Mamba layers"),
        (json!({ "layer_types": null }), "Mamba layers"),
        (json!({ "num_local_experts": 64 }), "mixture of experts"),
        (json!({ "num_local_experts": null }), "mixture of experts"),
        (json!({ "model_type": "granitemoe", "num_local_experts": 32 }), "mixture of experts"),
        (json!({ "position_embedding_type": "nope" }), "without rotary positions"),
        (json!({ "position_embedding_type": null }), "without rotary positions"),
        (json!({ "logits_scaling": 0 }), "above zero"),
        (json!({ "attention_multiplier": -1 }), "above zero"),
        (json!({ "shared_intermediate_size": u64::MAX }), "do not fit"),
        (json!({ "shared_intermediate_size": 80 }), "but config.json implies"),
    ] {
        let tiny = Tiny::granite4();
        tiny.edit("config.json", change);
        assert_unusable(&tiny, words);
    }
}

#[test]
fn a_missing_or_cut_file_is_named_and_the_next_call_tries_again() {
    for file in ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"] {
        let tiny = Tiny::llama();
        let provider = tiny.provider();
        let content = tiny.read(file);
        std::fs::remove_file(tiny.path().join(file)).unwrap();
        assert_fails(&provider, free("Hello.", 1), Fault::Configuration, &format!("has no {file}"));
        for length in [0, 20, content.len() - 1] {
            tiny.write(file, &content[..length]);
            assert_fails(&provider, free("Hello.", 1), Fault::Configuration, file);
        }
        tiny.write(file, content);
        reply(&provider, free("Hello.", 1));
    }
}

#[test]
fn a_shard_cannot_lie_outside_the_model() {
    let tiny = Tiny::new(json!({ "model_type": "llama" }), "BF16", 2);
    tiny.edit("model.safetensors.index.json", json!({ "weight_map": { "lm_head.weight": "../other.safetensors" } }));
    assert_unusable(&tiny, "not a file beside its others");
}

#[test]
fn a_template_that_is_absent_broken_or_endless_is_an_error() {
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% for c in range(9999) %}\
                   {% endfor %}{% endfor %}{% endfor %}";
    for (template, fault, words) in [
        (json!(null), Fault::Configuration, "no chat template"),
        (json!("\n{% if %}"), Fault::Configuration, "mistake in line 2"),
        (json!("{{ raise_exception('Roles must alternate') }}"), Fault::BadRequest, "refuses this conversation"),
        (json!(endless), Fault::BadRequest, "refuses this conversation"),
    ] {
        let tiny = Tiny::llama();
        tiny.edit("tokenizer_config.json", json!({ "chat_template": template }));
        assert_fails(&tiny.provider(), free("Hello.", 1), fault, words);
    }
}
