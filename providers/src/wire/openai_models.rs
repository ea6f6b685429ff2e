//! What OpenAI's two APIs share: its models, and the breakdown of usage.

use serde_json::Value;
use structured_core::provider::{Profile, ToolSupport};
use structured_core::{Dialect, Mode, Usage};

use super::model_name::version;
use super::response_json::ResponseJson;
use super::service::Target;
use super::usage::usage;

pub(super) struct OpenAiModel {
    /// False for another maker's model on a compatible server.
    pub is_vendor_model: bool,
    /// While it reasons, it takes no temperature and gives no log probabilities.
    pub reasons: bool,
    /// The generation of a GPT model.
    pub generation: Option<(u8, u8)>,
}

impl OpenAiModel {
    /// Also says in `profile` what the model can do. `effort` is the reasoning effort that the user set.
    pub fn describe(target: &Target, effort: Option<&Value>, profile: &mut Profile) -> Self {
        let fine_tuned = target.model.strip_prefix("ft:");
        let name = fine_tuned.and_then(|name| name.split(':').next()).unwrap_or(target.model).to_ascii_lowercase();
        let o_series = matches!(name.as_bytes(), [b'o', b'1'..=b'9', ..]);
        let gpt = name.starts_with("gpt-") && !name.starts_with("gpt-oss");
        // Azure writes 3.5 as 35, and `4o` is no plain number.
        let generation = version(&name.replace("gpt-35", "gpt-3.5").replace("gpt-4o", "gpt-4.1-o")).filter(|_| gpt);
        let is_reasoning_family = match generation {
            Some((5, 1..=4)) => name.contains("-codex") || name.contains("-pro"),
            Some((major, _)) => major >= 5,
            None => o_series,
        };
        let reasons_by_default = is_reasoning_family && !name.contains("-chat");
        let is_vendor_model = target.is_at_vendor || gpt || o_series;

        profile.modes = vec![Mode::Native, Mode::Tool, Mode::Json, Mode::Prompt];
        profile.dialect = if fine_tuned.is_some() { Dialect::OPENAI_BASIC } else { Dialect::OPENAI };
        profile.shows_schema = is_vendor_model;
        profile.tools = if is_vendor_model { ToolSupport::Together } else { ToolSupport::Separate };
        if generation.is_some_and(|generation| generation < (4, 1)) || name == "gpt-4o-2024-05-13" {
            profile.modes.retain(|&mode| mode != Mode::Native);
        }
        let reasons = effort.map_or(reasons_by_default, |effort| effort != "none");
        profile.has_logprobs = !reasons;
        Self { is_vendor_model, reasons, generation }
    }
}

/// The usage in `counts`, whose API has these names for the `input` and the `output`.
pub(super) fn read_usage(counts: &ResponseJson, input: &str, output: &str) -> Option<Usage> {
    let detail = |of: &str, name: &str| counts[&format!("{of}_details")][name].count();
    let sent = counts[input].count();
    let written = counts[output].count();
    sent.or(written)?;
    // Some servers leave reasoning out of the output, but not out of the total.
    let rest = counts["total_tokens"].count().zip(sent).map(|(total, sent)| total.saturating_sub(sent));
    let left_out = rest.zip(written).map(|(rest, written)| rest.saturating_sub(written));
    let reasoning = detail(output, "reasoning_tokens").max(left_out);
    usage(sent, written.max(rest), detail(input, "cached_tokens"), reasoning)
}
