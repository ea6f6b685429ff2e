//! Text to tokens and back.

use std::sync::Arc;

use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenId, TokenizerEnv};
use serde::Deserialize;
use serde_json::Value;
use tokenizers::{EncodeOptions, Tokenizer};

use super::error::{Result, bad_request};
use super::network::Config;
use super::source::Files;
use crate::error::misconfigured;

const FILE: &str = "tokenizer.json";

#[derive(Clone)]
pub(super) struct Vocabulary(Arc<Tables>);

struct Tables {
    tokenizer: Tokenizer,
    trie: TokTrie,
    /// The texts of the control tokens, such as `<|im_end|>`.
    controls: Vec<String>,
    /// For each byte, whether it has a token. The tokenizer silently drops a byte that has none.
    has_token: [bool; 256],
}

/// The `eos_token_id` of `config.json` and `generation_config.json`.
#[derive(Default, Deserialize)]
struct EosConfig {
    #[serde(default)]
    eos_token_id: Value,
}

impl Vocabulary {
    pub fn load(files: &Files, config: &Config, end_of_turn: Option<&str>) -> Result<Self> {
        let unreadable =
            |detail: String| misconfigured(format!("the model's {FILE} is of an unknown kind")).with_detail(detail);
        let json: Value = files.json(FILE)?;
        let tokenizer = tokenizers::from_str(&json.to_string()).map_err(|error| unreadable(error.to_string()))?;
        let mut token_bytes =
            llguidance::token_bytes_from_tokenizer_json(&json).map_err(|error| unreadable(error.to_string()))?;
        if token_bytes.len() > config.vocab_size {
            return Err(misconfigured(format!("the model's {FILE} has more tokens than its config.json allows")));
        }

        let stops = stop_tokens(files, end_of_turn.and_then(|text| tokenizer.token_to_id(text)), token_bytes.len())?;
        let Some(&first_stop) = stops.first() else {
            return Err(misconfigured("the model names no token that ends a reply (eos_token_id in config.json)"));
        };

        // A stop token that the tokenizer takes for text would otherwise be allowed inside a string.
        for &stop in &stops {
            let bytes = &mut token_bytes[stop as usize];
            if bytes.first() != Some(&TokTrie::SPECIAL_TOKEN_MARKER) {
                bytes.insert(0, TokTrie::SPECIAL_TOKEN_MARKER);
            }
        }

        let mut controls = Vec::new();
        let mut has_token = [false; 256];
        for bytes in &token_bytes {
            match bytes.as_slice() {
                [byte] => has_token[usize::from(*byte)] = true,
                [TokTrie::SPECIAL_TOKEN_MARKER, name @ ..] => controls.extend(String::from_utf8(name.to_vec())),
                _ => {}
            }
        }
        // Models pad their tables beyond the tokens that they use.
        token_bytes.resize(config.vocab_size, Vec::new());
        let trie =
            TokTrie::from(&TokRxInfo::new(token_bytes.len() as u32, first_stop), &token_bytes).with_eos_tokens(&stops);
        Ok(Self(Arc::new(Tables { tokenizer, trie, controls, has_token })))
    }

    pub fn for_grammars(&self) -> TokEnv {
        self.0.clone()
    }

    pub fn controls(&self) -> &[String] {
        &self.0.controls
    }

    pub fn longest_token(&self) -> usize {
        self.0.trie.max_token_len().max(1)
    }

    pub fn is_stop(&self, token: TokenId) -> bool {
        self.0.trie.eos_tokens().contains(&token)
    }

    /// Tokenizes `text`. The text of a control token becomes that token.
    pub fn encode(&self, text: &str) -> Result<Vec<TokenId>> {
        let has_token =
            |letter: &char| letter.encode_utf8(&mut [0; 4]).bytes().all(|b| self.0.has_token[usize::from(b)]);
        if let Some(letter) = text.chars().find(|letter| !has_token(letter)) {
            let code = u32::from(letter);
            return Err(bad_request(format!("the model has no token for the prompt's character U+{code:04X}")));
        }
        self.0
            .encode(text)
            .map_err(|error| bad_request("the prompt cannot be tokenized").with_detail(error.to_string()))
    }

    /// The text of `tokens`, without control tokens.
    pub fn decode(&self, tokens: &[TokenId]) -> Vec<u8> {
        self.0.trie.decode_ext(tokens, false)
    }
}

/// The tokens that end a reply. An id outside the vocabulary is left out.
fn stop_tokens(files: &Files, end_of_turn: Option<TokenId>, token_count: usize) -> Result<Vec<TokenId>> {
    let mut stops: Vec<TokenId> = end_of_turn.into_iter().collect();
    for file in ["generation_config.json", "config.json"] {
        let ids = files.optional_json::<EosConfig>(file)?.unwrap_or_default().eos_token_id;
        let ids = ids.as_array().map_or(std::slice::from_ref(&ids), Vec::as_slice);
        stops.extend(ids.iter().filter_map(|id| TokenId::try_from(id.as_u64()?).ok()));
    }
    stops.retain(|&token| (token as usize) < token_count);
    Ok(stops)
}

impl Tables {
    fn encode(&self, text: &str) -> tokenizers::Result<Vec<TokenId>> {
        // A tokenizer.json may ask for truncation, which would shorten the prompt in silence.
        let options = EncodeOptions::no_specials().without_truncation().without_padding();
        let mut tokens = Vec::new();
        self.tokenizer.encode_into(text, &options, &mut tokens)?;
        Ok(tokens.iter().map(|token| token.id()).collect())
    }
}

impl TokenizerEnv for Tables {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    /// Tokenizes text that the grammar forces, which must decode to the same bytes. The tokenizer's result is
    /// preferred, because the model was trained on it. But it may add a space, normalise a letter or produce a control
    /// token, and greedy tokenization is used in that case.
    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<TokenId> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| match self.encode(text) {
            Ok(tokens) if self.trie.decode_ext(&tokens, false) == text.as_bytes() => tokens,
            _ => self.trie.greedy_tokenize(text.as_bytes()),
        })
    }
}
