//! Keeps credentials out of whatever a server sends back.

use structured_core::provider::{ProviderError, Reply, Request};

const MASK: &str = "[redacted]";

/// Shorter keys are placeholders such as `ollama` or `EMPTY`.
const MIN_KEY_LENGTH: usize = 12;

const MAX_DETAIL_BYTES: usize = 2000;
const MAX_METADATA_BYTES: usize = 200;

#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub fn add(&mut self, secret: &str) {
        if !secret.is_empty() {
            self.0.push(secret.to_owned());
            // Longest first: masking one secret inside another would leave the rest of that one in view.
            self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    /// The secrets that a reply to `request` has no reason to contain: they look random, and are not in the prompt.
    pub fn guarded(&self, request: &Request) -> Vec<&str> {
        let is_shown = |secret: &str| request.messages.iter().any(|message| message.content.contains(secret));
        self.0.iter().map(String::as_str).filter(|secret| looks_random(secret) && !is_shown(secret)).collect()
    }

    pub fn appear_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    /// Masks the detail, and only then shortens it: a cut could leave half a key unrecognised.
    pub fn mask_error(&self, mut error: ProviderError) -> ProviderError {
        error.detail = error.detail.map(|detail| {
            let mut detail = self.0.iter().map(String::as_str).fold(detail, mask);
            if detail.len() > MAX_DETAIL_BYTES {
                detail = format!("{}…", &detail[..detail.floor_char_boundary(MAX_DETAIL_BYTES)]);
            }
            detail
        });
        error
    }
}

/// False for ordinary words, such as `sk-no-key-required` or `billing-team`.
fn looks_random(secret: &str) -> bool {
    let has = |kind: fn(&u8) -> bool| secret.as_bytes().iter().any(kind);
    secret.len() >= MIN_KEY_LENGTH
        && (has(u8::is_ascii_digit) || (has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase)))
}

/// Whether a `guarded` secret is in the reply's text, or in a turn that has to go back with a tool's result.
pub(super) fn is_in_answer(guarded: &[&str], reply: &Reply) -> bool {
    let turn = reply.turn.as_ref().filter(|_| !reply.tool_calls.is_empty()).map(ToString::to_string);
    turn.iter().chain([&reply.text]).any(|text| guarded.iter().any(|secret| text.contains(secret)))
}

/// Removes the `guarded` secrets from a reply. The caller must first reject a complete answer that holds one, because
/// masking would change the answer.
pub(super) fn mask_reply(guarded: &[&str], mut reply: Reply) -> Reply {
    let is_clean = |text: &str| !guarded.iter().any(|secret| text.contains(secret));
    reply.text = guarded.iter().copied().fold(reply.text, mask);
    // A turn may be signed, so it cannot be edited. A repair does without it.
    reply.turn.take_if(|turn| !guarded.is_empty() && !is_clean(&turn.to_string()));
    let spelt = Vec::from_iter(reply.tokens.iter().flat_map(|token| token.bytes.iter().copied()));
    if !is_clean(&String::from_utf8_lossy(&spelt)) {
        reply.tokens.clear();
    }
    let metadata = &mut reply.metadata;
    for field in [&mut metadata.id, &mut metadata.model, &mut metadata.finish_reason] {
        field.take_if(|field| field.len() > MAX_METADATA_BYTES || field.contains(char::is_control) || !is_clean(field));
    }
    reply
}

/// How many bytes of a growing text are safe to stream: all before the first secret, or before a suffix that may be the
/// start of one.
pub(super) fn safe_length(guarded: &[&str], text: &str) -> usize {
    let held_from = |secret: &&str| {
        let mut suffixes = text.len().saturating_sub(secret.len())..text.len();
        text.find(secret)
            .or_else(|| suffixes.find(|&start| text.get(start..).is_some_and(|suffix| secret.starts_with(suffix))))
    };
    guarded.iter().filter_map(held_from).min().unwrap_or(text.len())
}

fn mask(text: String, secret: &str) -> String {
    if text.contains(secret) { text.replace(secret, MASK) } else { text }
}
