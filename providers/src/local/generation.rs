//! The loop that writes one reply, token by token.

use llguidance::toktrie::{SimpleVob, TokenId};
use structured_core::Usage;
use structured_core::provider::{Chunk, Reply, Stop, Token};

use super::caller::Caller;
use super::error::Result;
use super::grammar::Grammar;
use super::network::Network;
use super::null_choice::{NullChoice, Source, Winner};
use super::number_guard::NumberGuard;
use super::sampler::{Sampler, logprob};
use super::vocabulary::Vocabulary;
use super::votes::Votes;

/// How many prompt tokens are processed between two checks for cancellation.
const PROMPT_CHUNK_TOKENS: usize = 64;

pub(super) struct Generation<'a> {
    pub network: &'a mut Network,
    pub vocabulary: &'a Vocabulary,
    pub caller: &'a Caller,
    pub sampler: Sampler,
    pub grammar: Grammar,
    pub source: Source,
    pub votes: Votes<'a>,
    /// If they are wanted, the log probability of each token that the model chose, with its place in `tokens`.
    pub logprobs: Option<Vec<(usize, f32)>>,
    /// The prompt, and then the reply so far.
    pub tokens: Vec<TokenId>,
    /// The most `tokens` that there may be.
    pub end: usize,
}

impl Generation<'_> {
    pub fn run(mut self, skip_forced: bool) -> Result<Reply> {
        let prompt_length = self.tokens.len();
        let cached = self.network.rewind(&self.tokens);
        let mut text = ReplyText::default();

        let stop = loop {
            // Keys and punctuation need no choice, so they share the next pass through the network.
            if skip_forced {
                self.tokens.extend(self.grammar.take_forced());
            }
            let is_truncated = self.tokens.len() > self.end;
            self.tokens.truncate(self.end);
            text.extend(self.vocabulary, &self.tokens[prompt_length..], self.caller);
            if !is_truncated && self.grammar.is_finished()? {
                break Stop::Complete;
            }
            if self.tokens.len() == self.end {
                break Stop::Truncated;
            }
            if let Some(kept) = text.numbers.take_rollback_point() {
                text.roll_back(self.vocabulary, &self.tokens[kept..]);
                self.roll_back(kept)?;
            }
            let (logits, mut allowed) = self.next_choice(&text.bytes)?;
            if let Some(allowed) = &mut allowed {
                text.numbers.restrict(allowed, &logits, self.tokens.len(), self.vocabulary);
            }
            let token = self.sampler.pick(&logits, allowed.as_ref())?;
            if self.vocabulary.is_stop(token) {
                self.tokens.push(token);
                break Stop::Complete;
            }
            // With a temperature, the caller has asked for the model's own distribution.
            let between_values = allowed.as_ref().filter(|_| self.sampler.is_greedy() && !text.numbers.in_string);
            match between_values.and_then(|allowed| NullChoice::new(&logits, allowed, token, self.vocabulary)) {
                Some(choice) => self.null_or_string(choice, &text.bytes, &logits, allowed.as_ref())?,
                None => self.push(token, &logits, allowed.as_ref())?,
            }
        };

        let mut usage = Usage::new(prompt_length as u64, (self.tokens.len() - prompt_length) as u64);
        usage.cached_tokens = cached as u64;
        let mut reply = Reply::new(stop, String::from_utf8_lossy(&text.bytes)).with_usage(usage);
        reply.tokens = self.scored_tokens(prompt_length);
        Ok(reply)
    }

    /// The reply's tokens, if they are wanted.
    fn scored_tokens(&self, prompt_length: usize) -> Vec<Token> {
        let Some(logprobs) = &self.logprobs else { return Vec::new() };
        let forced = |token: &TokenId| Token::new(self.vocabulary.decode(&[*token]), 0.0);
        let mut tokens = Vec::from_iter(self.tokens[prompt_length..].iter().map(forced));
        for (place, logprob) in logprobs {
            if let Some(token) = tokens.get_mut(place - prompt_length) {
                token.logprob = f64::from(*logprob);
            }
        }
        tokens
    }

    /// Writes as much of the string as it takes to decide, and replaces it with null if that wins.
    fn null_or_string(
        &mut self,
        mut choice: NullChoice,
        reply: &[u8],
        logits: &[f32],
        allowed: Option<&SimpleVob>,
    ) -> Result<()> {
        let start = self.tokens.len();
        self.push(choice.string, logits, allowed)?;
        let winner = loop {
            let trial = self.vocabulary.decode(&self.tokens[start..]);
            if let Some(winner) = choice.decide(&trial, reply, &self.source) {
                break winner;
            }
            if self.tokens.len() == self.end {
                return Ok(());
            }
            let (logits, allowed) = self.next_choice(&[reply, &trial].concat())?;
            let token = self.sampler.pick(&logits, allowed.as_ref())?;
            self.push(token, &logits, allowed.as_ref())?;
            if let Some(allowed) = &allowed {
                choice.observe(&logits, allowed, token);
            }
        };
        if winner == Winner::Null {
            self.roll_back(start)?;
            self.push(choice.null, logits, allowed)?;
        }
        Ok(())
    }

    /// Adds a token that was chosen by these `logits`, among those `allowed`.
    fn push(&mut self, token: TokenId, logits: &[f32], allowed: Option<&SimpleVob>) -> Result<()> {
        if let Some(logprobs) = &mut self.logprobs {
            logprobs.push((self.tokens.len(), logprob(logits, allowed, token)));
        }
        self.tokens.push(token);
        self.grammar.accept(token)
    }

    /// Keeps only the first `kept` tokens.
    fn roll_back(&mut self, kept: usize) -> Result<()> {
        self.grammar.roll_back(self.tokens.len() - kept)?;
        self.tokens.truncate(kept);
        if let Some(logprobs) = &mut self.logprobs {
            logprobs.retain(|(place, _)| *place < kept);
        }
        self.network.rewind(&self.tokens);
        Ok(())
    }

    /// Runs the network on the tokens that are new to it, and gives the logits of the one after `reply`, with those
    /// that are allowed.
    fn next_choice(&mut self, reply: &[u8]) -> Result<(Vec<f32>, Option<SimpleVob>)> {
        for chunk in self.tokens[self.network.position()..].chunks(PROMPT_CHUNK_TOKENS) {
            self.caller.check_cancelled()?;
            self.network.forward(chunk);
        }
        let mut logits = self.network.logits();
        let allowed = self.grammar.allowed()?;
        if let Some(allowed) = &allowed {
            self.votes.apply(&mut logits, allowed, reply, self.vocabulary);
        }
        Ok((logits, allowed))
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
