//! The steps in which a model calls tools.

use std::time::Duration;

use serde_json::Value;

use super::{Policy, Repair};
use crate::error::{Error, ErrorKind};
use crate::issue::Defect;
use crate::message::Message;
use crate::pipeline::Pipeline;
use crate::provider::{ToolCall, ToolResult, ToolStep};

/// A tool's run. It outlasts the provider that asked for it.
pub(crate) struct LookUp {
    pub tool: String,
    /// In the contract's own form.
    pub arguments: Value,
    pub result: String,
}

/// A reply's turn, and its calls of tools.
#[derive(Default)]
pub(super) struct Turn {
    pub native: Option<Value>,
    pub calls: Vec<ToolCall>,
}

impl Policy<'_> {
    /// Whether the current request is only for look-ups.
    pub fn is_looking_up(&self) -> bool {
        self.current.route.as_ref().is_some_and(|route| route.is_for_look_ups)
    }

    pub fn offers_tools(&self) -> bool {
        self.current.route.as_ref().is_some_and(|route| !route.tools.is_empty())
    }

    /// Whether a complete reply with these `calls` is a step, and not the answer.
    pub fn is_step(&self, calls: &[ToolCall]) -> bool {
        self.is_looking_up() || (self.offers_tools() && calls.iter().any(|call| call.name != self.contract.schema.name))
    }

    /// A pipeline for the arguments of the tool with this index.
    pub fn tool_pipeline(&self, tool: usize) -> Option<Pipeline> {
        let (_, lowered) = self.current.route.as_ref()?.tools.get(tool)?;
        Some(self.pipeline_for(lowered, false))
    }

    /// The look-ups that were made for an earlier provider or mode.
    pub fn inherited_look_ups(&self) -> &[LookUp] {
        &self.look_ups[..self.current.route.as_ref().map_or(0, |route| route.inherited_look_ups)]
    }

    /// Whether the tools of the latest step are to run.
    pub fn awaits_results(&self) -> bool {
        self.current.open_step.is_some()
    }

    /// `defects` are those of the calls that did not pass.
    pub(super) fn after_step(&mut self, turn: Turn, defects: Vec<Defect>) -> Result<Duration, Error> {
        if turn.calls.is_empty() {
            self.current.is_done_looking_up = true;
            self.current.route = None;
            self.current.repair = None;
            return Ok(Duration::ZERO);
        }
        self.failure = None;
        if !defects.is_empty() {
            if !defects.iter().all(|defect| defect.repairable) {
                return Err(Error::invalid(defects));
            }
            self.current.attempts += 1;
            if self.current.attempts >= self.settings.max_attempts {
                return self.next_provider(Error::invalid(defects));
            }
            self.failure = Some(Error::invalid(defects));
        }
        let max_steps = self.settings.max_steps;
        if self.steps >= max_steps {
            return Err(self.supersede(ErrorKind::Budget, format!("the ceiling of {max_steps} steps was reached")));
        }
        self.steps += 1;
        self.current.open_step = Some(turn);
        Ok(Duration::ZERO)
    }

    /// Adds the latest step to the conversation. Each result has its arguments if the tool ran.
    pub fn add_results(&mut self, results: Vec<(ToolResult, Option<Value>)>) {
        let Some((turn, route)) = self.current.open_step.take().zip(self.current.route.as_mut()) else { return };
        // Signed reasoning is tied to all the turns before it, so a repair that led to the step stays as it was sent.
        match self.current.repair.take() {
            Some(Repair { turn: Turn { native: native @ Some(_), calls }, feedback, .. }) => {
                let refuse = |call| (call, ToolResult { content: feedback.clone(), is_error: true });
                let calls = calls.into_iter().map(refuse).collect();
                route.steps.push(ToolStep { position: route.messages.len(), turn: native, calls });
            }
            Some(Repair { output, feedback, .. }) => {
                route.messages.extend((!output.is_empty()).then(|| Message::assistant(output)));
                route.messages.push(Message::user(feedback));
            }
            None => {}
        }
        let mut calls = Vec::new();
        for (call, (result, arguments)) in turn.calls.into_iter().zip(results) {
            let look_up = |arguments| LookUp { tool: call.name.clone(), arguments, result: result.content.clone() };
            self.look_ups.extend(arguments.map(look_up));
            calls.push((call, result));
        }
        route.steps.push(ToolStep { position: route.messages.len(), turn: turn.native, calls });
    }
}
