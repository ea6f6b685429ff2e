//! The options that a call takes, and that a client takes as its calls' defaults.

use std::sync::Arc;
use std::time::Duration;

use super::{Call, Client};
use crate::message::{Message, Role};
use crate::provider::Mode;
use crate::reader::Limits;

/// Each of these only stores its argument.
macro_rules! options {
    ($($(#[$attribute:meta])* $name:ident($argument:ident: $type:ty) => $field:ident = $value:expr;)*) => {
        options!(@on [impl<T, E> Call<'_, T, E>] $($(#[$attribute])* $name($argument: $type) => $field = $value;)*);
        options!(@on [impl Client] $($(#[$attribute])* $name($argument: $type) => $field = $value;)*);
    };
    (@on [$($head:tt)*] $($(#[$attribute:meta])* $name:ident($argument:ident: $type:ty) => $field:ident = $value:expr;)*) => {
        $($head)* {
            $(
                $(#[$attribute])*
                pub fn $name(mut self, $argument: $type) -> Self {
                    self.settings.$field = $value;
                    self
                }
            )*

            /// Adds instructions, ahead of the messages.
            pub fn system(mut self, instructions: impl Into<String>) -> Self {
                let messages = Arc::make_mut(&mut self.settings.messages);
                let position = messages.iter().take_while(|message| message.role == Role::System).count();
                messages.insert(position, Message::system(instructions));
                self.settings.added_instructions += 1;
                self
            }
        }
    };
}

options! {
    /// How many replies each provider may give, the first included. 3 by default.
    max_attempts(attempts: u32) => max_attempts = attempts;
    /// How often in a row a request is sent again after an outage or a rate limit. 3 by default.
    max_retries(retries: u32) => max_retries = retries;
    /// The wait before the first retry, which then doubles, with jitter. Half a second by default.
    backoff(first_wait: Duration) => backoff = first_wait;
    /// The ceiling on requests of any kind, over all providers. By default, for each provider the largest of its
    /// attempts, its retries and 3, and then 9 more. A call with tools has its steps on top.
    max_calls(calls: u32) => max_calls = Some(calls);
    /// No further request is sent once this many tokens are spent. Unreported tokens are estimated.
    max_total_tokens(tokens: u64) => max_total_tokens = Some(tokens);
    /// The deadline for the whole call. 10 minutes by default.
    timeout(timeout: Duration) => timeout = timeout;
    /// The limit on each reply. None is sent by default, unless the provider demands one.
    max_output_tokens(tokens: u32) => max_output_tokens = Some(tokens);
    /// After a truncated reply, generates afresh, once, with this limit, if it is larger than the one that was hit.
    retry_truncated(max_output_tokens: u32) => max_output_tokens_on_truncation = Some(max_output_tokens);
    /// How many times the model may call tools before it answers. 8 by default.
    max_steps(steps: u32) => max_steps = steps;
    /// The sampling temperature. None is sent by default.
    temperature(temperature: f64) => temperature = Some(temperature);
    /// Puts each field's probability into [`Report::fields`](crate::Report::fields). Every provider must give log probabilities.
    confidence(confidence: bool) => confidence = confidence;
    /// Takes an answer only if each field's probability is at least this, and otherwise asks the next provider.
    /// After the last, the call ends as [`Uncertain`](crate::ErrorKind::Uncertain). It turns [`confidence`](Self::confidence) on.
    min_confidence(probability: f64) => min_confidence = Some(probability);
    /// Uses this mode, instead of the provider's best one that can carry the contract.
    mode(mode: Mode) => mode = Some(mode);
    /// Has the provider enforce upper bounds too. Off by default: it would cut a sentence, a list or a
    /// number into validity.
    enforce_upper_bounds(enforce: bool) => upper_bounds = enforce;
    /// The limits on a reply's size and nesting.
    limits(limits: Limits) => limits = limits;
    /// While streaming, drops a reply as soon as it is sure to be invalid. On by default.
    early_abort(abort: bool) => early_abort = abort;
    /// A label for your prompt, which goes into the call's trace.
    prompt_version(version: impl Into<String>) => prompt_version = Some(version.into());
    /// Puts prompts and replies into the trace. Off by default.
    trace_content(trace: bool) => trace_content = trace;
    /// Reads the user's last message in parts of at most this many characters, and joins the answers into one value.
    ///
    /// Every other message goes with each part, so put instructions in [`system`](Self::system). A request about parts
    /// that disagree can be twice as long as a part.
    #[cfg(feature = "parts")]
    in_parts(characters: usize) => part_size = Some(characters);
    /// While a text is read [`in_parts`](Self::in_parts), calls `show` with how many steps are done, and how many
    /// there are. A step is a part, or a further question about parts, so their number can grow.
    #[cfg(feature = "parts")]
    on_progress(show: impl Fn(usize, usize) + Send + Sync + 'static) => on_progress = Some(Arc::new(show));
}
