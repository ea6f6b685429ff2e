//! What each model is said to take, and what is then sent to it.

use serde_json::json;
use structured_core::Dialect;
use structured_core::Mode::{Json, Native, Prompt, Tool};
use structured_providers::Builder;

use crate::asking::{request, send};
use crate::server::{Answer, Seen, Server};

fn sent(model: &str, adjust: impl FnOnce(Builder) -> Builder) -> Seen {
    let server = Server::always(Answer::json(500, json!({})));
    let mut request = request(Tool);
    request.temperature = Some(0.5);
    request.max_output_tokens = Some(5);
    send(&adjust(server.builder(model)).connect().unwrap(), request).unwrap_err();
    server.last()
}

#[test]
fn each_model_offers_the_modes_that_it_takes() {
    for (model, modes, dialect, shows_schema) in [
        ("openai:gpt-5.6", &[Native, Tool, Json, Prompt][..], "openai", true),
        ("openai:gpt-4o-mini", &[Native, Tool, Json, Prompt], "openai", true),
        ("openai:gpt-4-turbo", &[Tool, Json, Prompt], "openai", true),
        ("openai:ft:gpt-4.1-mini:acme::x1", &[Native, Tool, Json, Prompt], "openai-basic", true),
        ("openai:smollm2", &[Native, Tool, Json, Prompt], "openai", false),
        ("openai-chat:gpt-5.4", &[Native, Tool, Json, Prompt], "openai", true),
        ("openai-chat:gpt-6", &[Native, Json, Prompt], "openai", true),
        ("azure:gpt-35-turbo", &[Tool, Json, Prompt], "openai-basic", true),
        ("anthropic:claude-sonnet-4-20250514", &[Tool, Prompt], "anthropic", true),
        ("anthropic:claude-haiku-4-5-20251001", &[Native, Tool, Prompt], "anthropic", true),
        ("anthropic:claude-opus-5-5", &[Native, Prompt, Tool], "anthropic", true),
        ("anthropic:smollm2", &[Native, Prompt, Tool], "anthropic", false),
        ("gemini:gemini-3-pro", &[Native, Tool, Json, Prompt], "gemini", true),
        ("ollama:qwen3:4b", &[Native, Json, Prompt, Tool], "llamacpp", false),
        ("ollama:gpt-oss:120b-cloud", &[Prompt, Tool], "llamacpp", false),
        ("deepseek:deepseek-v4-flash", &[Json, Prompt, Tool], "openai-basic", false),
        ("groq:openai/gpt-oss-120b", &[Native, Tool, Json, Prompt], "openai-basic", false),
        ("groq:llama-3.3-70b-versatile", &[Tool, Json, Prompt, Native], "openai-basic", false),
        ("openrouter:anthropic/claude-opus-5", &[Native, Json, Prompt, Tool], "anthropic", false),
    ] {
        let server = Server::always(Answer::json(500, json!({})));
        let provider = server.provider(model);
        let profile = provider.profile();
        assert_eq!(
            (&*profile.modes, profile.dialect.name, profile.shows_schema),
            (modes, dialect, shows_schema),
            "{model}"
        );
        assert_eq!(format!("{}:{}", profile.provider, profile.model), model);
    }
}

#[test]
fn the_builder_overrides_the_profile() {
    let builder = Builder::new("vllm:m").modes([Json]).dialect(Dialect::JSON_SCHEMA).shows_schema(true);
    let provider = builder.clone().connect().unwrap();
    let profile = provider.profile();
    assert_eq!((&*profile.modes, profile.dialect, profile.shows_schema), (&[Json][..], Dialect::JSON_SCHEMA, true));
    assert!(builder.modes([]).connect().unwrap_err().message.contains("at least one mode"));
}

#[test]
fn a_temperature_goes_only_to_models_that_take_one() {
    for (model, takes) in [
        ("openai:gpt-4o", true),
        ("openai:gpt-5.2", true),
        ("openai:gpt-5-chat-latest", true),
        ("openai:gpt-5-mini", false),
        ("openai:gpt-5-2025-08-07", false),
        ("openai-chat:o3", false),
        ("openai-chat:gpt-6", false),
        ("anthropic:claude-3-5-haiku-latest", true),
        ("anthropic:claude-opus-4-6", true),
        ("anthropic:claude-opus-4-7", false),
        ("anthropic:claude-fable-5", false),
    ] {
        let seen = sent(model, |builder| builder);
        assert_eq!(seen.body.get("temperature").is_some(), takes, "{model}");
        if let Some(version) = seen.headers.get("anthropic-version") {
            assert_eq!(version, if takes { "2023-06-01" } else { "2026-10-21" });
        }
    }
    let reasoning = sent("openai:gpt-5.2", |builder| builder.body_field("reasoning", json!({ "effort": "low" })));
    assert_eq!(reasoning.body.get("temperature"), None);
}

#[test]
fn anthropics_version_and_temperature_follow_the_extra_fields() {
    for field in ["temperature", "top_p", "top_k"] {
        let seen = sent("anthropic:claude-opus-4-7", |builder| builder.body_field(field, 1));
        assert_eq!(seen.headers["anthropic-version"], "2023-06-01");
    }
    let seen =
        sent("anthropic:claude-opus-4-6", |builder| builder.body_field("thinking", json!({ "type": "adaptive" })));
    assert_eq!((seen.body.get("temperature"), &*seen.headers["anthropic-version"]), (None, "2026-10-21"));
}

#[test]
fn a_dialect_follows_the_model_behind_the_name() {
    let dialect = |model| Builder::new(model).key("k").connect().unwrap().profile().dialect;
    assert!(dialect("anthropic:claude-opus-5-5").max_unions < 100);
    for model in ["anthropic:claude-opus-5-6", "anthropic:claude-sonnet-5-6"] {
        assert_eq!((dialect(model).max_optional, dialect(model).max_unions), (usize::MAX, usize::MAX));
    }
    assert!(dialect("gemini:gemini-3-pro").references && !dialect("openrouter:google/gemini-3-pro").references);
}

#[test]
fn a_tool_is_forced_only_where_that_is_allowed() {
    let choice = |model| sent(model, |builder| builder).body["tool_choice"].clone();
    assert_eq!(choice("anthropic:claude-fable-5")["type"], "tool");
    assert_eq!(choice("anthropic:claude-fable-5-1")["type"], "auto");
    assert_eq!(choice("anthropic:claude-sonnet-5-5")["type"], "auto");
    assert_eq!(choice("anthropic:claude-haiku-5-5")["type"], "tool");
    assert_eq!(choice("deepseek:deepseek-v4-pro"), "auto");
    assert_eq!(choice("llamacpp:m"), "required");
    let thinking = json!({ "type": "enabled", "budget_tokens": 2000 });
    let seen = sent("anthropic:claude-opus-4-6", |builder| builder.body_field("thinking", thinking));
    assert_eq!(seen.body["tool_choice"]["type"], "auto");
}

#[test]
fn the_token_limit_goes_by_each_servers_name_for_it() {
    for (model, field, limit) in [
        ("openai:m", "/max_output_tokens", 16),
        ("openai-chat:m", "/max_completion_tokens", 5),
        ("deepseek:m", "/max_tokens", 5),
        ("anthropic:m", "/max_tokens", 5),
        ("gemini:m", "/generationConfig/maxOutputTokens", 5),
        ("ollama:m", "/options/num_predict", 5),
    ] {
        assert_eq!(sent(model, |builder| builder).body.pointer(field), Some(&json!(limit)), "{model}");
    }
}

#[test]
fn extra_fields_are_merged_and_extra_headers_sent() {
    let seen = sent("ollama:m", |builder| {
        (builder.body_field("options", json!({ "num_ctx": 8192, "temperature": null })))
            .body_field("think", false)
            .header("User-Agent", "mine")
    });
    assert_eq!(seen.body["options"], json!({ "num_predict": 5, "num_ctx": 8192 }));
    assert_eq!((&seen.body["think"], &*seen.headers["user-agent"]), (&json!(false), "mine"));
}
