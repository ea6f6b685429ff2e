//! Formats a conversation with the model's own chat template.

use llguidance::toktrie::TokenId;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde_json::{Map, Value, json};
use structured_core::Message;

use super::error::{Result, bad_request};
use super::source::Files;
use super::vocabulary::Vocabulary;
use crate::error::misconfigured;

const TEMPLATE: &str = "chat_template.jinja";

/// A template is a program from the model's author. This limit on its steps stops an endless loop.
const FUEL: u64 = 20_000_000;

pub(super) struct ChatTemplate {
    templates: Environment<'static>,
    /// What templates know as `bos_token`, `eos_token` and so on.
    named_tokens: Map<String, Value>,
}

impl ChatTemplate {
    pub fn load(files: &Files) -> Result<Self> {
        let config: Map<String, Value> = files.json("tokenizer_config.json")?;
        let inline = match config.get("chat_template") {
            Some(Value::Array(named)) => named.iter().find(|one| one["name"] == "default").map(|one| &one["template"]),
            other => other,
        };
        let source = match inline.and_then(Value::as_str) {
            Some(inline) if !files.has(TEMPLATE) => inline.to_owned(),
            _ => files.optional_text(TEMPLATE)?.ok_or_else(|| {
                misconfigured(
                    "the model has no chat template; pick its instruction-tuned version, often named -Instruct",
                )
            })?,
        };
        let templates = compile(source).map_err(|error| {
            let line = error.line().unwrap_or(1);
            misconfigured(format!("the model's chat template has a mistake in line {line}"))
                .with_detail(error.to_string())
        })?;
        let named_tokens = config
            .iter()
            .filter(|(name, _)| name.ends_with("_token"))
            .filter_map(|(name, token)| Some((name.clone(), token.get("content").unwrap_or(token).as_str()?.into())))
            .collect();
        Ok(Self { templates, named_tokens })
    }

    pub fn end_of_turn(&self) -> Option<&str> {
        self.named_tokens.get("eos_token")?.as_str()
    }

    /// The tokens of `messages`, up to where the model's reply starts.
    ///
    /// A message that contains the text of a control token must not end its turn or forge another. A random separator
    /// is inserted into such text, and the two sides are tokenized separately, so they stay ordinary text.
    pub fn prompt(&self, messages: &[Message], vocabulary: &Vocabulary) -> Result<Vec<TokenId>> {
        let separator = fastrand::Rng::new().u128(1 << 127..).to_string();
        let turns = messages.iter().map(|message| {
            let mut content = message.content.clone();
            for control in vocabulary.controls() {
                if content.contains(control) {
                    let (first, rest) = control.split_at(control.ceil_char_boundary(1));
                    content = content.replace(control, &format!("{first}{separator}{rest}"));
                }
            }
            json!({ "role": message.role, "content": content })
        });
        let mut variables = self.named_tokens.clone();
        variables.insert("messages".into(), turns.collect());
        variables.insert("add_generation_prompt".into(), true.into());
        // A grammar leaves no room for reasoning before the value.
        variables.insert("enable_thinking".into(), false.into());

        let text = self.templates.get_template(TEMPLATE).and_then(|template| template.render(Serde(&variables)));
        let text = text.map_err(|error| {
            bad_request("the model's chat template refuses this conversation").with_detail(error.to_string())
        })?;
        let pieces = text.split(&separator).map(|piece| vocabulary.encode(piece)).collect::<Result<Vec<_>>>()?;
        Ok(pieces.concat())
    }
}

/// Templates are written for the Jinja settings and the Python string methods of `transformers`.
fn compile(source: String) -> std::result::Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.set_fuel(Some(FUEL));
    templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    templates.add_function("raise_exception", |message: String| {
        Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    templates.add_template_owned(TEMPLATE, source.replace("\r\n", "\n"))?;
    Ok(templates)
}
