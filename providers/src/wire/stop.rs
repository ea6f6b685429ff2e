//! What each stop reason means. All APIs share one table, because proxies forward the upstream API's reason.

use structured_core::provider::Stop;

/// `None` for a reason that is not known, or that gives no reply.
pub(super) fn meaning(reason: &str) -> Option<Stop> {
    Some(match reason.to_ascii_lowercase().trim_start_matches("image_") {
        "stop" | "completed" | "complete" | "end_turn" | "stop_sequence" | "eos" | "eos_token" => Stop::Complete,
        "tool_calls" | "tool_call" | "tool_use" | "function_call" => Stop::Complete,
        "length" | "max_tokens" | "max_output_tokens" | "model_length" | "model_context_window_exceeded" => {
            Stop::Truncated
        }
        // If Gemini also sends a continuation token, the rest is requested and this is not used.
        "continuation" => Stop::Truncated,
        "content_filter" | "content_filtered" | "refusal" | "sensitive" | "guardrail_intervened" => Stop::Refused,
        "safety" | "recitation" | "blocklist" | "prohibited_content" | "spii" | "model_armor" | "escalation" => {
            Stop::Refused
        }
        "malformed_function_call" | "malformed_response" | "unexpected_tool_call" | "schema_enforcement_failed" => {
            Stop::Malformed
        }
        _ => return None,
    })
}

/// Whether the server gave up for a reason of its own, so that asking again may work.
pub(crate) fn is_outage(reason: &str) -> bool {
    const OUTAGES: &[&str] = &["error", "failed", "abort", "aborted", "network_error", "insufficient_system_resource"];
    OUTAGES.iter().any(|outage| outage.eq_ignore_ascii_case(reason))
}
