use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Throttle;
use crate::error::{Error, ErrorKind};
use crate::message::Message;
use crate::provider::{CallInput, Mode};
use crate::reader::Limits;
use crate::schema::Schema;

/// The options of a call that do not depend on its type.
pub(super) struct Settings {
    pub messages: Arc<Vec<Message>>,
    pub examples: Arc<Vec<(String, Value)>>,
    pub mode: Option<Mode>,
    pub upper_bounds: bool,
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    pub max_output_tokens_on_truncation: Option<u32>,
    pub max_attempts: u32,
    pub max_retries: u32,
    pub max_calls: Option<u32>,
    pub max_total_tokens: Option<u64>,
    pub timeout: Duration,
    pub backoff: Duration,
    pub limits: Limits,
    pub early_abort: bool,
    pub prompt_version: Option<String>,
    pub trace_content: bool,
    /// Present in a batch.
    pub throttle: Option<Arc<Throttle>>,
}

impl Settings {
    pub fn new(messages: Vec<Message>) -> Self {
        Self {
            messages: Arc::new(messages),
            examples: Arc::default(),
            mode: None,
            upper_bounds: false,
            temperature: None,
            max_output_tokens: None,
            max_output_tokens_on_truncation: None,
            max_attempts: 3,
            max_retries: 3,
            max_calls: None,
            max_total_tokens: None,
            timeout: Duration::from_secs(600),
            backoff: Duration::from_millis(500),
            limits: Limits::default(),
            early_abort: true,
            prompt_version: None,
            trace_content: false,
            throttle: None,
        }
    }

    /// The ceiling on requests. The default never cuts short the attempts or the retries that were asked for.
    pub fn call_ceiling(&self, providers: usize) -> usize {
        /// For retries along the way, and for modes that are turned down.
        const SPARE_CALLS: usize = 9;
        let each = self.max_attempts.max(self.max_retries).max(3) as usize;
        self.max_calls.map_or(each.saturating_mul(providers).saturating_add(SPARE_CALLS), |calls| calls as usize)
    }

    pub fn input(&self, schema: &Arc<Schema>) -> CallInput {
        CallInput {
            messages: Arc::clone(&self.messages),
            schema: Arc::clone(schema),
            examples: Arc::clone(&self.examples),
            temperature: self.temperature,
            max_output_tokens: self.max_output_tokens,
            mode: self.mode,
            upper_bounds: self.upper_bounds,
        }
    }

    pub fn check(&self) -> Result<(), Error> {
        let problem = if self.messages.is_empty() {
            "there are no messages to send"
        } else if self.max_attempts == 0 || self.max_calls == Some(0) {
            "`max_attempts` and `max_calls` must be at least 1"
        } else if self.max_output_tokens == Some(0) {
            "`max_output_tokens` must be at least 1"
        } else if self.temperature.is_some_and(|temperature| !(0.0..f64::INFINITY).contains(&temperature)) {
            "`temperature` must be a number of 0 or more"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Configuration, problem))
    }
}
