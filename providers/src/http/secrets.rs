//! Keeps credentials out of whatever a server sends back.

use serde_json::Value;
use structured_core::provider::ProviderError;

const MASK: &str = "[redacted]";

/// Shorter keys are stand-ins such as `ollama` or `EMPTY`. Masking those in a reply would change honest answers.
const SHORTEST_REAL_KEY: usize = 12;

const MAX_DETAIL_BYTES: usize = 2000;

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

    fn real(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|secret| secret.len() >= SHORTEST_REAL_KEY)
    }

    pub fn appear_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    pub fn mask_reply(&self, text: String) -> String {
        self.real().fold(text, mask)
    }

    pub fn mask_turn(&self, turn: &mut Value) {
        match turn {
            Value::String(text) => *text = self.mask_reply(std::mem::take(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_turn(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_turn(field)),
            _ => {}
        }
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

    /// How much of a growing text can be shown now: all but an ending that may turn out to start a key.
    pub fn safe_length(&self, text: &str) -> usize {
        let held_from = |secret: &str| {
            let after_last = text.rfind(secret).map_or(0, |start| start + secret.len());
            let earliest = after_last.max(text.len().saturating_sub(secret.len()));
            (earliest..text.len()).find(|&start| text.get(start..).is_some_and(|ending| secret.starts_with(ending)))
        };
        self.real().filter_map(held_from).min().unwrap_or(text.len())
    }
}

fn mask(text: String, secret: &str) -> String {
    if text.contains(secret) { text.replace(secret, MASK) } else { text }
}
