use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Throttle;
use super::model::Model;
use super::tools::DeclaredTool;
use crate::error::{Error, ErrorKind};
use crate::field::Span;
use crate::lowering::Compiled;
use crate::message::{Message, Role};
use crate::path::Path;
use crate::provider::{CallInput, Mode, Profile, ToolSupport};
use crate::reader::Limits;
use crate::schema::Schema;

/// The options of a call that do not depend on its type.
#[derive(Clone)]
pub(super) struct Settings {
    pub messages: Arc<Vec<Message>>,
    /// How many of them `system` has added.
    pub added_instructions: usize,
    pub examples: Arc<Vec<(String, Value)>>,
    /// Those that were chosen for being like the input, the nearest last.
    pub nearest_examples: Range<usize>,
    /// The contract before any choices narrowed it.
    pub unnarrowed: Option<Arc<Compiled>>,
    pub tools: Vec<DeclaredTool>,
    pub max_steps: u32,
    pub confidence: bool,
    pub min_confidence: Option<f64>,
    /// The most characters of a part, if a long text is read in parts.
    pub part_size: Option<usize>,
    #[cfg_attr(not(feature = "parts"), allow(dead_code))]
    pub on_progress: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
    /// Present when the call is one step in reading a long text.
    pub step: Option<Step>,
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

/// What a call asks about a long text.
#[derive(Clone)]
#[cfg_attr(not(feature = "parts"), allow(dead_code))]
pub(super) enum Step {
    Part(Span),
    /// Which answer is right, for each of these fields on which the parts disagree.
    Dispute(Vec<(Path, Vec<String>)>),
}

impl Settings {
    pub fn new(messages: Vec<Message>) -> Self {
        Self {
            messages: Arc::new(messages),
            added_instructions: 0,
            examples: Arc::default(),
            nearest_examples: 0..0,
            unnarrowed: None,
            tools: Vec::new(),
            max_steps: 8,
            confidence: false,
            min_confidence: None,
            part_size: None,
            on_progress: None,
            step: None,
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
        // Each provider may take one more request to say that it needs no further look-up.
        let steps = if self.tools.is_empty() { 0 } else { self.max_steps as usize + providers };
        self.max_calls
            .map_or(each.saturating_mul(providers).saturating_add(SPARE_CALLS + steps), |calls| calls as usize)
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
            tools: self.tools.iter().map(|tool| (tool.name.clone(), Arc::clone(&tool.arguments.schema))).collect(),
        }
    }

    pub fn needs_logprobs(&self) -> bool {
        self.confidence || self.min_confidence.is_some()
    }

    /// Refuses, before any request, what could not work.
    pub fn check(&self, schema: &Schema, providers: &[Model<'_>]) -> Result<(), Error> {
        self.check_tools(schema, providers)?;
        let mut profiles = providers.iter().map(Model::profile);
        if self.needs_logprobs()
            && let Some(Profile { provider, model, .. }) = profiles.find(|profile| !profile.has_logprobs)
        {
            let problem = format!("{provider}:{model} gives no log probabilities, which confidence is worked out from");
            return Err(Error::new(ErrorKind::Configuration, problem));
        }
        let is_source = |message: &Message| message.role == Role::User && !message.content.trim().is_empty();
        let has_attachments = |message: &Message| !message.attachments.is_empty();
        let problem = if self.messages.is_empty() {
            "there are no messages to send"
        } else if self.max_attempts == 0 || self.max_calls == Some(0) {
            "`max_attempts` and `max_calls` must be at least 1"
        } else if self.max_output_tokens == Some(0) {
            "`max_output_tokens` must be at least 1"
        } else if self.temperature.is_some_and(|temperature| !(0.0..f64::INFINITY).contains(&temperature)) {
            "`temperature` must be a number of 0 or more"
        } else if self.min_confidence.is_some_and(|least| !(0.0..=1.0).contains(&least)) {
            "`min_confidence` must be from 0 to 1"
        } else if self.needs_logprobs() && self.mode == Some(Mode::Tool) {
            "a tool call has no log probabilities, which confidence is worked out from; use another mode"
        } else if schema.graph.has_grounded_value && !self.messages.iter().any(is_source) {
            "grounded fields cannot be checked: the user's messages have no text, and an attachment cannot be searched"
        } else if self.part_size == Some(0) {
            "a part must have at least 1 character"
        } else if self.part_size.is_some() && self.messages.iter().any(has_attachments) {
            "an attachment cannot be read in parts; send its text instead"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Configuration, problem))
    }

    fn check_tools(&self, schema: &Schema, providers: &[Model<'_>]) -> Result<(), Error> {
        let lacking = providers.iter().map(Model::profile).find(|profile| profile.tools == ToolSupport::None);
        for (position, DeclaredTool { name, .. }) in self.tools.iter().enumerate() {
            let is_plain = name.len() <= 64
                && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            let mut taken = self.tools[..position].iter().map(|tool| &tool.name).chain([&schema.name]);
            let problem = if !is_plain {
                "its name must be up to 64 letters, digits, `_` and `-`, and start with a letter or `_`".into()
            } else if taken.any(|other| other.eq_ignore_ascii_case(name)) {
                "another tool, or the answer's type, has that name".into()
            } else if self.part_size.is_some() {
                "a text that is read in parts takes no tools".into()
            } else if let Some(Profile { provider, model, .. }) = lacking {
                format!("{provider}:{model} takes no tools")
            } else {
                continue;
            };
            return Err(Error::new(
                ErrorKind::Configuration,
                format!("the tool {name:?} cannot be offered: {problem}"),
            ));
        }
        Ok(())
    }
}
