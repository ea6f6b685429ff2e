//! The codes and phrases that vendors use for each kind of error.

/// How to recognise a kind of error: by one of its codes, or by a lower-case phrase in its message.
pub(super) struct Pattern {
    pub codes: &'static [&'static str],
    pub phrases: &'static [&'static str],
}

pub(super) const REFUSED: Pattern = Pattern {
    codes: &[
        "content_filter",
        "content_policy_violation",
        "image_content_policy_violation",
        "misalignment_policy_violation",
        "bio_policy",
        "cyber_policy",
        "data_inspection_failed",
        "DataInspectionFailed",
    ],
    phrases: &["content exists risk", "blocked by content filtering policy", "flagged as potentially violating"],
};

pub(super) const MALFORMED: Pattern =
    Pattern { codes: &["tool_use_failed", "json_validate_failed", "output_parse_failed"], phrases: &[] };

pub(super) const OUT_OF_CREDIT: Pattern = Pattern {
    codes: &[
        "insufficient_quota",
        "credit_balance_exhausted",
        "billing_error",
        "billing_not_active",
        "billing_hard_limit_reached",
        "BILLING_DISABLED",
        "Arrearage",
        "AllocationQuota.FreeTierOnly",
        "enforced_spend_limit_reached",
        "contract_spend_limit_reached",
        "organization_spend_limit_exceeded",
        "organization_usage_limit_exceeded",
        "project_spend_limit_exceeded",
        "usage_limit_reached",
    ],
    phrases: &["your credit balance is too low", "you have reached your specified"],
};

pub(super) const BAD_KEY: Pattern = Pattern {
    codes: &["API_KEY_INVALID", "invalid_api_key", "authentication_error", "permission_error"],
    phrases: &["incorrect api key"],
};

pub(super) const RATE_LIMITED: Pattern = Pattern {
    codes: &["rate_limit_error", "rate_limit_exceeded", "too_many_requests", "RESOURCE_EXHAUSTED"],
    phrases: &[],
};

pub(super) const OVERLOADED: Pattern =
    Pattern { codes: &["overloaded_error", "server_is_overloaded", "capacity_exceeded"], phrases: &[] };

pub(super) const TOO_LONG: Pattern = Pattern {
    codes: &["context_length_exceeded", "exceed_context_size_error", "request_too_large", "string_above_max_length"],
    phrases: &[
        "context length",
        "context window",
        "context size",
        "context limit",
        "maximum model length",
        "maximum prompt length",
        "prompt is too long",
        "prompt too long",
        "input is too long",
        "input token count",
        "range of input length",
        "reduce the length of the messages",
    ],
};

/// The provider cannot compile the schema. Some servers report that as a failure of their own.
pub(super) const UNCOMPILABLE: Pattern = Pattern {
    codes: &["invalid_json_schema", "invalid_function_parameters"],
    phrases: &[
        "schema is too complex",
        "schemas contain",
        "invalid schema",
        "invalid json schema",
        "schema conversion failed",
        "grammar is too large",
        "parse grammar",
        "compile grammar",
        "too many states",
        "vocabulary required for format",
    ],
};

/// In the message of a bad request, these show that the server does not support the mode.
pub(super) const MODE_WORDS: &[&str] = &[
    "schema",
    "grammar",
    "response_format",
    "response format",
    "text.format",
    "output_config.format",
    "json mode",
    "json_object",
    "response mime type",
    "response_mime_type",
    "structured output",
    "tool",
    "function call",
    "function_declarations",
];
