//! The servers that speak Chat Completions.

use structured_core::Dialect;
use structured_core::Mode::{self, Json, Native, Prompt, Tool};
use structured_core::provider::{Profile, ToolSupport};

use super::adapter::Adapter;
use super::chat::{Chat, Quirks, ToolChoice};
use super::conversation::Media;
use super::openai_models::OpenAiModel;
use super::service::{Auth, Hosting, Service, Target};

const OPENAI: Service = Service {
    name: "openai-chat",
    hosting: Hosting::Vendor("https://api.openai.com/v1"),
    url_variable: "OPENAI_BASE_URL",
    version_path: "",
    key_variables: &["OPENAI_API_KEY"],
    auth: Auth::Bearer,
    adapter: |target, profile| Box::new(Chat { model: target.model.into(), quirks: openai(target, profile) }),
};

// A mode listed after `Prompt` is never chosen by default, since a prompt carries any contract.
pub(super) const SERVICES: &[Service] = &[
    OPENAI,
    Service {
        name: "azure",
        hosting: Hosting::PerCustomer,
        url_variable: "AZURE_OPENAI_ENDPOINT",
        version_path: "/openai/v1",
        key_variables: &["AZURE_OPENAI_API_KEY"],
        auth: Auth::HeaderOrBearer("api-key"),
        // It documents no constraints, and takes PDFs only on its Responses API.
        adapter: |target, profile| {
            let quirks = Quirks { media: Media::Images, stores_by_default: false, ..openai(target, profile) };
            profile.dialect = Dialect::OPENAI_BASIC;
            Box::new(Chat { model: target.model.into(), quirks })
        },
    },
    Service {
        name: "deepseek",
        hosting: Hosting::Vendor("https://api.deepseek.com"),
        url_variable: "DEEPSEEK_BASE_URL",
        key_variables: &["DEEPSEEK_API_KEY"],
        // It refuses `json_schema`, and a forced tool while it thinks.
        adapter: |target, profile| {
            let media = if target.model == "deepseek-flash" { Media::Images } else { Media::None };
            let quirks = Quirks { tool_choice: ToolChoice::Auto, media, demands_reasoning: true, ..COMPATIBLE };
            chat(target, profile, &[Json, Prompt, Tool], Dialect::OPENAI_BASIC, quirks)
        },
        ..OPENAI
    },
    Service {
        name: "qwen",
        hosting: Hosting::Vendor("https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
        url_variable: "DASHSCOPE_BASE_URL",
        key_variables: &["DASHSCOPE_API_KEY"],
        // Only some models take `json_schema` or a forced tool, and only with thinking off.
        adapter: |target, profile| {
            let dialect = Dialect { name: "qwen", references: false, ..Dialect::OPENAI_BASIC };
            let quirks = Quirks { tool_choice: ToolChoice::Auto, ..COMPATIBLE };
            chat(target, profile, &[Json, Prompt, Native, Tool], dialect, quirks)
        },
        ..OPENAI
    },
    Service {
        name: "groq",
        hosting: Hosting::Vendor("https://api.groq.com"),
        url_variable: "GROQ_BASE_URL",
        version_path: "/openai/v1",
        key_variables: &["GROQ_API_KEY"],
        // Only the gpt-oss models have a strict `json_schema`.
        adapter: |target, profile| {
            let strict = target.model.contains("gpt-oss");
            let modes = if strict { [Native, Tool, Json, Prompt] } else { [Tool, Json, Prompt, Native] };
            let quirks = Quirks { limit_field: "max_completion_tokens", streams_native: false, ..COMPATIBLE };
            chat(target, profile, &modes, Dialect::OPENAI_BASIC, quirks)
        },
        ..OPENAI
    },
    Service {
        name: "openrouter",
        hosting: Hosting::Vendor("https://openrouter.ai/api/v1"),
        url_variable: "OPENROUTER_BASE_URL",
        key_variables: &["OPENROUTER_API_KEY"],
        // The schema goes on to the model's maker, so it must be in the maker's dialect.
        adapter: |target, profile| {
            let dialect = match target.model.split_once('/') {
                Some(("anthropic", _)) => Dialect::ANTHROPIC,
                // OpenRouter corrupts `$ref` when it forwards a schema to Gemini.
                Some(("google", model)) if model.starts_with("gemini") => {
                    Dialect { references: false, ..Dialect::GEMINI }
                }
                Some(("openai", model)) if !model.starts_with("gpt-oss") => Dialect::OPENAI,
                _ => Dialect::OPENAI_BASIC,
            };
            let quirks = Quirks { media: Media::ImagesAndPdfs, ..COMPATIBLE };
            chat(target, profile, &[Native, Json, Prompt, Tool], dialect, quirks)
        },
        ..OPENAI
    },
    Service {
        name: "llamacpp",
        hosting: Hosting::SelfHosted {
            port: 8080,
            command: "llama-server -m MODEL.gguf",
            context_setting: "`--ctx-size`",
        },
        url_variable: "LLAMACPP_BASE_URL",
        version_path: "/v1",
        key_variables: &["LLAMACPP_API_KEY"],
        auth: Auth::Bearer,
        adapter: |target, profile| {
            let quirks = Quirks { tool_choice: ToolChoice::Required, has_one_system_message: true, ..COMPATIBLE };
            profile.has_logprobs = true;
            chat(target, profile, &[Native, Json, Prompt, Tool], Dialect::LLAMA_CPP, quirks)
        },
    },
    Service {
        name: "vllm",
        hosting: Hosting::SelfHosted { port: 8000, command: "vllm serve MODEL", context_setting: "`--max-model-len`" },
        url_variable: "VLLM_BASE_URL",
        version_path: "/v1",
        key_variables: &["VLLM_API_KEY"],
        auth: Auth::Bearer,
        adapter: |target, profile| {
            let quirks = Quirks { has_one_system_message: true, ..COMPATIBLE };
            profile.has_logprobs = true;
            chat(target, profile, &[Native, Json, Prompt, Tool], Dialect::OPENAI_BASIC, quirks)
        },
    },
];

/// What most servers take.
const COMPATIBLE: Quirks = Quirks {
    limit_field: "max_tokens",
    tool_choice: ToolChoice::Named,
    strict_tools: false,
    takes_temperature: true,
    media: Media::Images,
    streams_native: true,
    has_one_system_message: false,
    stores_by_default: false,
    demands_reasoning: false,
};

fn chat(target: &Target, profile: &mut Profile, modes: &[Mode], dialect: Dialect, quirks: Quirks) -> Box<dyn Adapter> {
    profile.modes = modes.to_vec();
    profile.dialect = dialect;
    // A server that enforces a format by a grammar leaves the model no way to call a tool.
    profile.tools = ToolSupport::Separate;
    Box::new(Chat { model: target.model.into(), quirks })
}

fn openai(target: &Target, profile: &mut Profile) -> Quirks {
    let model = OpenAiModel::describe(target, target.extra_fields.get("reasoning_effort"), profile);
    // From GPT-5.4 on, this API refuses tools while the model reasons.
    if model.reasons && model.generation >= Some((5, 4)) {
        profile.modes.retain(|&mode| mode != Tool);
        profile.tools = ToolSupport::None;
    }
    Quirks {
        limit_field: "max_completion_tokens",
        strict_tools: true,
        takes_temperature: !model.reasons,
        media: Media::ImagesAndPdfs,
        // A compatible server may refuse a field that it does not know.
        stores_by_default: model.is_vendor_model,
        ..COMPATIBLE
    }
}
