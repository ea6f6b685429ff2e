//! A loaded model, which turns a request into a prompt and a grammar.

use llguidance::toktrie::TokenId;
use structured_core::provider::{Fault, ProviderError, Reply, Request};
use structured_core::{Message, Mode};

use super::caller::Caller;
use super::chat_template::ChatTemplate;
use super::error::{Result, bad_request};
use super::generation::Generation;
use super::grammar::{Grammar, GrammarCompiler};
use super::network::{Config, Network};
use super::null_choice::Source;
use super::sampler::Sampler;
use super::source::Files;
use super::vocabulary::Vocabulary;
use super::votes::Votes;

/// The limit when the caller sets none. A small model can repeat itself until its context is full, which
/// would take minutes.
pub(super) const DEFAULT_OUTPUT_TOKENS: u32 = 2048;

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
        let sampler = Sampler::new(request.temperature)?;
        let tokens = self.prompt(&request.messages)?;
        let grammar = self.grammar(request)?;
        let limit = request.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS) as usize;
        let generation = Generation {
            network: &mut self.network,
            vocabulary: &self.vocabulary,
            caller,
            sampler,
            grammar,
            source: Source::new(request.original_messages()),
            votes: Votes::new(&request.format.schema, &request.nearest_answers),
            logprobs: request.logprobs.then(Vec::new),
            end: tokens.len().saturating_add(limit).min(self.context),
            tokens,
        };
        generation.run(skip_forced)
    }

    fn grammar(&self, request: &Request) -> Result<Grammar> {
        match request.format.mode {
            Mode::Native => self.compiler.compile(request),
            _ => Ok(Grammar::ANY_TEXT),
        }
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
