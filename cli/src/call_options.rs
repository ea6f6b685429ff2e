//! The options that `run` and `batch` share, and the calls made from them.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::value_parser;
use structured_core::{Contract, Examples, Message, Provider, WithFallback};

use crate::exit::CommandError;
use crate::files;
use crate::json::Json;
use crate::models::Models;
use crate::rows::labels::{self, Purpose};

/// A call that ends in a [`CallResult`](crate::result_body::CallResult).
pub type Call<'a> = structured_core::Call<'a, Json, WithFallback<'a, Option<Json>>>;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    schema: files::Schema,
    #[command(flatten)]
    models: Models,
    /// Instructions that go ahead of the prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// Labelled rows, such as {"prompt": "...", "expected": {...}}. The model is shown those nearest to each prompt
    #[arg(long, value_name = "FILE")]
    examples: Option<PathBuf>,
    /// How many examples it is shown [default: 8]
    #[arg(long, value_name = "N", requires = "examples")]
    shots: Option<usize>,
    /// Give each field's probability. Every model must have log probabilities
    #[arg(long)]
    confidence: bool,
    /// Take an answer only if each field's probability is at least this, from 0 to 1, and otherwise ask the next model
    #[arg(long, value_name = "P", value_parser = share)]
    min_confidence: Option<f64>,
    /// Read a long text in parts of at most this many characters, and join the answers into one value
    #[arg(long, value_name = "CHARACTERS")]
    parts: Option<NonZeroUsize>,
    /// How many replies each model may give, the first included
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    max_attempts: u32,
    /// A JSON file whose value stands in, marked as degraded, if the call fails
    #[arg(long, value_name = "FILE")]
    fallback: Option<PathBuf>,
    /// The limit on each reply
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_output_tokens: Option<u32>,
    /// The sampling temperature
    #[arg(long, value_name = "T")]
    temperature: Option<f64>,
    /// The deadline for a call, with all its attempts
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u64).range(1..))]
    timeout: u64,
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("write a number from 0 to 1, such as 0.8")
}

impl Options {
    fn examples(&self, contract: &Contract) -> Result<Option<Examples>, CommandError> {
        let Some(path) = &self.examples else { return Ok(None) };
        let examples = Examples::new(&labels::read(path, contract, Purpose::Examples)?);
        Ok(Some(match self.shots {
            Some(shots) => examples.shots(shots),
            None => examples,
        }))
    }
}

/// The options, with their files read and their models connected.
pub struct CallFactory {
    pub contract: Contract,
    providers: Vec<Arc<dyn Provider>>,
    fallback: Option<Json>,
    examples: Option<Examples>,
    options: Options,
}

impl CallFactory {
    pub fn new(options: Options) -> Result<Self, CommandError> {
        let contract = options.schema.contract()?;
        let fallback = options.fallback.as_deref().map(files::json).transpose()?;
        let examples = options.examples(&contract)?;
        Ok(Self { contract, providers: options.models.connect()?, fallback, examples, options })
    }

    pub fn system(&self) -> Option<&str> {
        self.options.system.as_deref()
    }

    pub fn has_parts(&self) -> bool {
        self.options.parts.is_some()
    }

    /// Whether the call reads or searches the user's text, so that an instruction must be kept apart from it.
    pub fn needs_bare_text(&self) -> bool {
        self.has_parts() || self.contract.schema().to_string().contains(r#""x-grounded":true"#)
    }

    /// The least confidence that an answer must have. `None` if it need have none.
    pub fn min_confidence(&self) -> Option<f64> {
        self.options.min_confidence.or(self.options.confidence.then_some(0.0))
    }

    pub fn has_fallback(&self) -> bool {
        self.fallback.is_some()
    }

    pub fn call(&self, messages: Vec<Message>) -> Call<'_> {
        self.without_fallback(messages).fallback_with(|_| self.fallback.clone())
    }

    pub fn without_fallback(&self, messages: Vec<Message>) -> structured_core::Call<'_, Json> {
        let Options {
            max_attempts, max_output_tokens, temperature, timeout, confidence, min_confidence, parts, ..
        } = self.options;
        let mut call = self.contract.complete(&self.providers, messages).raw();
        call = call.timeout(Duration::from_secs(timeout)).max_attempts(max_attempts).confidence(confidence);
        if let Some(instructions) = self.system() {
            call = call.system(instructions);
        }
        if let Some(examples) = &self.examples {
            call = call.examples(examples);
        }
        if let Some(probability) = min_confidence {
            call = call.min_confidence(probability);
        }
        if let Some(characters) = parts {
            call = call.in_parts(characters.get());
        }
        if let Some(tokens) = max_output_tokens {
            call = call.max_output_tokens(tokens);
        }
        if let Some(temperature) = temperature {
            call = call.temperature(temperature);
        }
        call
    }
}
