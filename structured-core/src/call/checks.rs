//! What a call checks, in the order in which it does.

use std::borrow::Borrow;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::decision::{Decision, PendingViolations};
use super::tools::Handler;
use crate::issue::Defect;
use crate::pipeline::{self, Pipeline};
use crate::rules::{self, Rules};

type Check<'a, T, R> = Box<dyn Fn(&T) -> R + Send + 'a>;

/// Everything about a call that depends on its type.
pub(super) struct Checks<'a, T> {
    /// Whether the call may be made at all.
    pub before_request: Vec<PendingViolations<'a>>,
    /// The syntax and schema stages.
    pub read: fn(&mut Pipeline) -> Result<T, Vec<Defect>>,
    pub on_value: Vec<ValueCheck<'a, T>>,
    /// What runs each tool, in the order of the settings' tools.
    pub tools: Vec<Handler<'a>>,
}

/// They run in this order. Authorization is first, so that no rule speaks about data that is not the caller's.
pub(super) enum ValueCheck<'a, T> {
    Authorization(Check<'a, T, PendingViolations<'a>>),
    /// That each grounded value stands in the user's text.
    Grounding,
    /// The type's own rules.
    Rules(Check<'a, T, Vec<Defect>>),
    /// A business check that the caller added.
    Business(Check<'a, T, PendingViolations<'a>>),
}

impl<'a, T> Checks<'a, T> {
    pub fn new<C: ?Sized>(context: impl Borrow<C> + Send + 'a) -> Self
    where
        T: DeserializeOwned + 'static + Rules<C>,
    {
        let rules = ValueCheck::Rules(Box::new(move |value: &T| rules::check(value, Some(context.borrow()))));
        Self {
            before_request: Vec::new(),
            read: Pipeline::finish,
            on_value: vec![ValueCheck::Grounding, rules],
            tools: Vec::new(),
        }
    }

    pub fn add_authorization(&mut self, check: Check<'a, T, PendingViolations<'a>>) {
        self.on_value.insert(self.authorizations(), ValueCheck::Authorization(check));
    }

    /// How many of the checks on the value are authorizations.
    pub fn authorizations(&self) -> usize {
        self.on_value.iter().take_while(|check| matches!(check, ValueCheck::Authorization(_))).count()
    }
}

impl<'a> Checks<'a, Value> {
    /// The same checks, for a value that is given as its text.
    pub fn raw(self) -> Checks<'a, Box<RawValue>> {
        let on_raw = |check: Check<'a, Value, PendingViolations<'a>>| -> Check<'a, Box<RawValue>, _> {
            Box::new(move |raw| match pipeline::any_json(raw.get()) {
                Ok(value) => check(&value),
                Err(_) => false.pending("rejected"),
            })
        };
        let on_value = self.on_value.into_iter().filter_map(|check| match check {
            ValueCheck::Authorization(check) => Some(ValueCheck::Authorization(on_raw(check))),
            ValueCheck::Grounding => Some(ValueCheck::Grounding),
            // A `Value` has none.
            ValueCheck::Rules(_) => None,
            ValueCheck::Business(check) => Some(ValueCheck::Business(on_raw(check))),
        });
        Checks {
            before_request: self.before_request,
            read: Pipeline::finish_as_written,
            on_value: on_value.collect(),
            tools: self.tools,
        }
    }
}
