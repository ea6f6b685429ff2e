//! A request's options for confidence and for reading in parts.

use structured_core::{Call, Message, Role};

use super::ceilings::Ceilings;
use super::memory::CALL_BYTES;
use super::rejection::Rejection;

/// Each part is a request to a model, so a text may be only this many times as long as a part.
const MAX_LENGTH_IN_PARTS: usize = 1000;
/// A cut at a boundary, and the overlap, make up to this many parts of a text as long as one.
const PARTS_PER_LENGTH: usize = 3;
/// How many of them the library asks about at once.
const PARTS_AT_ONCE: usize = 8;
/// What is kept of a part's answer until the call ends.
const BYTES_PER_PART: usize = 8 << 10;
/// The JSON in which a provider gives one token's log probability.
const BYTES_PER_TOKEN: usize = 256;

pub(super) struct EvidenceOptions {
    pub confidence: bool,
    pub min_confidence: Option<f64>,
    pub part_size: Option<usize>,
}

impl EvidenceOptions {
    /// The memory for the replies of a call with these options.
    pub fn reply_bytes(&self, messages: &[Message], ceilings: &Ceilings) -> Result<usize, Rejection> {
        let has_logprobs = self.confidence || self.min_confidence.is_some();
        let tokens = if has_logprobs { ceilings.max_output_tokens as usize } else { 0 };
        let one_reply = CALL_BYTES + BYTES_PER_TOKEN * tokens;
        let Some(size) = self.part_size else { return Ok(one_reply) };
        let text = messages.iter().rfind(|message| message.role == Role::User).map_or("", |message| &message.content);
        let length = text.chars().count();
        let least = length.div_ceil(MAX_LENGTH_IN_PARTS).max(1);
        if size < least {
            return Err(Rejection::bad_request(format_args!("`parts` must be at least {least} for this text")));
        }
        let parts = PARTS_PER_LENGTH * length.div_ceil(size).max(1);
        // Every other message goes with each part.
        let others = messages.iter().map(|message| message.content.len()).sum::<usize>() - text.len();
        Ok((one_reply + 4 * others) * parts.min(PARTS_AT_ONCE) + BYTES_PER_PART * parts)
    }

    pub fn apply<'a, T>(&self, call: Call<'a, T>) -> Call<'a, T> {
        let mut call = call.confidence(self.confidence);
        if let Some(probability) = self.min_confidence {
            call = call.min_confidence(probability);
        }
        if let Some(characters) = self.part_size {
            call = call.in_parts(characters);
        }
        call
    }
}
