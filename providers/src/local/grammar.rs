//! Which tokens keep the reply inside the schema.

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{SimpleVob, TokenId};
use llguidance::{Matcher, ParserFactory};
use structured_core::Dialect;
use structured_core::provider::{Fault, ProviderError, Request};

use super::error::{Result, bad_request};
use super::lark;
use super::vocabulary::Vocabulary;
use crate::error::misconfigured;

pub(super) const DIALECT: Dialect = Dialect {
    name: "local",
    keywords: &[
        "const",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minLength",
        "maxLength",
        "pattern",
        "minItems",
        "maxItems",
        "x-grounded",
    ],
    // An object that stays open invites a small model to invent keys, and to repeat them.
    maps: false,
    pattern_assertions: false,
    ..Dialect::JSON_SCHEMA
};

/// Compiles schemas for one vocabulary.
pub(super) struct GrammarCompiler(ParserFactory);

impl GrammarCompiler {
    pub fn new(vocabulary: &Vocabulary) -> Result<Self> {
        let mut factory = ParserFactory::new_simple(&vocabulary.for_grammars()).map_err(|error| {
            misconfigured("the model's vocabulary cannot be constrained").with_detail(error.to_string())
        })?;
        factory.quiet();
        factory.limits_mut().verbose_errors = false;
        Ok(Self(factory))
    }

    pub fn compile(&self, request: &Request) -> Result<Grammar> {
        let schema = &request.format.schema;
        let grammar = match lark::grammar(schema, request.source_words()) {
            Some(lark) => TopLevelGrammar::from_lark(lark),
            None => TopLevelGrammar::from_json_schema(lark::with_layout(schema)),
        };
        let parser = self.0.create_parser(grammar).map_err(|error| {
            too_complex(bad_request("the embedded model's grammar engine cannot compile this schema"), error)
        })?;
        Ok(Grammar(Some(Matcher::new(Ok(parser)))))
    }
}

/// The state of the grammar during one reply.
pub(super) struct Grammar(Option<Matcher>);

impl Grammar {
    pub const ANY_TEXT: Self = Self(None);

    /// Accepts and returns the tokens that must come next.
    pub fn take_forced(&mut self) -> Vec<TokenId> {
        self.0.as_mut().map(Matcher::consume_ff_tokens).unwrap_or_default()
    }

    /// The tokens that may come next, or `None` for all of them.
    pub fn allowed(&mut self) -> Result<Option<SimpleVob>> {
        self.0.as_mut().map(Matcher::compute_mask_or_eos).transpose().map_err(matcher_error)
    }

    pub fn accept(&mut self, token: TokenId) -> Result<()> {
        self.0.as_mut().map_or(Ok(()), |matcher| matcher.consume_token(token)).map_err(matcher_error)
    }

    /// Forgets the latest `tokens`.
    pub fn roll_back(&mut self, tokens: usize) -> Result<()> {
        self.0.as_mut().map_or(Ok(()), |matcher| matcher.rollback(tokens)).map_err(matcher_error)
    }

    /// Whether the value is whole and nothing can follow it.
    pub fn is_finished(&self) -> Result<bool> {
        let Some(matcher) = &self.0 else { return Ok(false) };
        // A matcher that failed also counts as stopped.
        matcher.get_error().map_or(Ok(matcher.is_stopped()), |error| Err(matcher_error(error)))
    }
}

fn matcher_error(error: impl ToString) -> ProviderError {
    too_complex(
        ProviderError::new(Fault::BadResponse, "the embedded model's grammar engine gave up on this schema"),
        error,
    )
}

/// Marks the error so that the call tries again in a mode without a grammar.
fn too_complex(mut error: ProviderError, cause: impl ToString) -> ProviderError {
    error.is_schema_too_complex = true;
    error.with_detail(cause.to_string())
}
