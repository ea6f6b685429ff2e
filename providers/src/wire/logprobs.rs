//! Reads the tokens of a reply, with their log probabilities.

use structured_core::provider::Token;

use super::response_json::ResponseJson;

/// The tokens so far. If one comes without a number, the reply has none.
#[derive(Default)]
pub(crate) struct Logprobs {
    tokens: Vec<Token>,
    has_gap: bool,
}

impl Logprobs {
    /// Reads a `logprobs` field: a list of `{token, bytes, logprob}`, which Chat Completions puts under `content`.
    pub fn read(&mut self, logprobs: &ResponseJson) {
        let Some(logprobs) = logprobs.raw().and_then(|json| serde_json::from_str::<ResponseJson>(json).ok()) else {
            return;
        };
        let is_list = matches!(logprobs, ResponseJson::List(_));
        let entries = if is_list { &logprobs } else { &logprobs["content"] };
        for entry in entries.items() {
            self.add(entry, entry["logprob"].number());
        }
    }

    /// Adds the token in `entry`.
    pub fn add(&mut self, entry: &ResponseJson, logprob: Option<f64>) {
        // The bytes are exact where the text cannot be, because a token ends inside a character.
        let listed = entry["bytes"].items().iter().filter_map(|byte| u8::try_from(byte.count()?).ok());
        let mut bytes = Vec::from_iter(listed);
        if bytes.is_empty() {
            bytes = entry["token"].text().into();
        }
        self.has_gap |= logprob.is_none();
        self.tokens.extend(logprob.map(|logprob| Token::new(bytes, logprob)));
    }

    pub fn into_tokens(self) -> Vec<Token> {
        if self.has_gap { Vec::new() } else { self.tokens }
    }
}
