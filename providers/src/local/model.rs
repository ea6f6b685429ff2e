//! A loaded model, and the loop that generates a reply.

use llguidance::toktrie::TokenId;
use structured_core::provider::{Chunk, Fault, ProviderError, Reply, Request, Stop};
use structured_core::{Message, Mode, Usage};

use super::caller::Caller;
use super::chat_template::ChatTemplate;
use super::error::{Result, bad_request};
use super::grammar::{Grammar, GrammarCompiler};
use super::network::{Config, Network};
use super::number_guard::NumberGuard;
use super::sampler::Sampler;
use super::source::Files;
use super::vocabulary::Vocabulary;

/// The limit when the caller sets none. A small model can repeat itself until its context is full, which
/// would take minutes.
pub(super) const DEFAULT_OUTPUT_TOKENS: u32 = 2048;

/// How many prompt tokens are processed between two checks for cancellation.
const PROMPT_CHUNK_TOKENS: usize = 64;

pub(super) struct Model {
    chat: ChatTemplate,
    vocabulary: Vocabulary,
    compiler: GrammarCompiler,
    network: Network,
    context: usize,
}

impl Model {
    /// The small files come first, so that a model that cannot run is refused before its weights are downloaded.
    pub fn load(files: &Files) -> Result<Self> {
        let config = Config::load(files)?;
        let chat = ChatTemplate::load(files)?;
        let vocabulary = Vocabulary::load(files, &config, chat.end_of_turn())?;
        let compiler = GrammarCompiler::new(&vocabulary)?;
        let context = config.context();
        Ok(Self { chat, vocabulary, compiler, network: Network::load(files, config)?, context })
    }

    pub fn answer(&mut self, request: &Request, skip_forced: bool, caller: &Caller) -> Result<Reply> {
        let mut sampler = Sampler::new(request.temperature)?;
        let mut tokens = self.prompt(&request.messages)?;
        let mut grammar = self.grammar(request)?;
        let prompt_length = tokens.len();
        let limit = request.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS) as usize;
        let end = prompt_length.saturating_add(limit).min(self.context);
        let cached = self.network.rewind(&tokens);
        let mut text = ReplyText::default();

        let stop = loop {
            // Keys and punctuation need no choice, so they share the next pass through the network.
            if skip_forced {
                tokens.extend(grammar.take_forced());
            }
            let is_truncated = tokens.len() > end;
            tokens.truncate(end);
            text.extend(&self.vocabulary, &tokens[prompt_length..], caller);
            if !is_truncated && grammar.is_finished()? {
                break Stop::Complete;
            }
            if tokens.len() == end {
                break Stop::Truncated;
            }
            if let Some(kept) = text.numbers.take_rollback_point() {
                let digits = tokens.split_off(kept);
                grammar.roll_back(digits.len())?;
                text.roll_back(&self.vocabulary, &digits);
                self.network.rewind(&tokens);
            }
            let logits = self.logits_after(&tokens, caller)?;
            let mut allowed = grammar.allowed()?;
            if let Some(allowed) = &mut allowed {
                text.numbers.restrict(allowed, &logits, tokens.len(), &self.vocabulary);
            }
            let token = sampler.pick(&logits, allowed.as_ref())?;
            tokens.push(token);
            if self.vocabulary.is_stop(token) {
                break Stop::Complete;
            }
            grammar.accept(token)?;
        };

        let mut usage = Usage::new(prompt_length as u64, (tokens.len() - prompt_length) as u64);
        usage.cached_tokens = cached as u64;
        Ok(Reply::new(stop, String::from_utf8_lossy(&text.bytes)).with_usage(usage))
    }

    fn grammar(&self, request: &Request) -> Result<Grammar> {
        match request.format.mode {
            Mode::Native => self.compiler.compile(&request.format.schema),
            _ => Ok(Grammar::ANY_TEXT),
        }
    }

    /// Runs the network on the part of `tokens` that is new to it, and scores the next token.
    fn logits_after(&mut self, tokens: &[TokenId], caller: &Caller) -> Result<Vec<f32>> {
        for chunk in tokens[self.network.position()..].chunks(PROMPT_CHUNK_TOKENS) {
            caller.check_cancelled()?;
            self.network.forward(chunk);
        }
        Ok(self.network.logits())
    }

    fn prompt(&self, messages: &[Message]) -> Result<Vec<TokenId>> {
        let too_long = |size: String| {
            ProviderError::new(
                Fault::TooLong,
                format!(
                    "the prompt has {size}, and the model's context holds {} tokens with the reply; \
                 shorten the prompt or pick a model with a longer context",
                    self.context
                ),
            )
        };
        let bytes: usize = messages.iter().map(|message| message.content.len()).sum();
        if bytes / self.vocabulary.longest_token() > self.context {
            return Err(too_long(format!("{bytes} bytes")));
        }
        let tokens = self.chat.prompt(messages, &self.vocabulary)?;
        match tokens.len() {
            0 => Err(bad_request("the prompt is empty")),
            count if count >= self.context => Err(too_long(format!("{count} tokens"))),
            _ => Ok(tokens),
        }
    }
}

/// The reply so far. A token may end inside a character, and a number may be rolled back, so only complete characters
/// and numbers are streamed.
#[derive(Default)]
struct ReplyText {
    bytes: Vec<u8>,
    tokens: usize,
    streamed: usize,
    numbers: NumberGuard,
}

impl ReplyText {
    fn extend(&mut self, vocabulary: &Vocabulary, reply: &[TokenId], caller: &Caller) {
        let added = vocabulary.decode(&reply[self.tokens..]);
        self.numbers.read(&added);
        self.bytes.extend(added);
        self.tokens = reply.len();
        let stable = &self.bytes[self.streamed..self.bytes.len() - self.numbers.digits];
        let complete = stable.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        if !complete.is_empty() {
            self.streamed += complete.len();
            caller.send(Ok(Chunk::Text(complete.into())));
        }
    }

    fn roll_back(&mut self, vocabulary: &Vocabulary, digits: &[TokenId]) {
        let length = vocabulary.decode(digits).len();
        self.bytes.truncate(self.bytes.len() - length);
        self.tokens -= digits.len();
        self.numbers.digits -= length;
    }
}
