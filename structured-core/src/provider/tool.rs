//! The look-ups that a model may ask for before it answers.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reply;

/// Whether a provider can offer tools to its model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolSupport {
    /// It cannot.
    #[default]
    None,
    /// Not in native or JSON mode. A call then asks in two phases: for look-ups in prompt mode, and for the answer.
    Separate,
    /// In every mode.
    Together,
}

/// A tool that a request offers.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tool {
    /// It matches `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
    pub name: String,
    /// What it does. It may be empty.
    pub description: String,
    /// The wire schema of its arguments, which are an object.
    pub schema: Arc<Value>,
    /// Whether the schema is in the provider's dialect, so that the provider can enforce it.
    pub strict: bool,
}

impl Tool {
    /// A strict tool. Calls build their own; this is for testing a provider.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        Self { name: name.into(), description: description.into(), schema: Arc::new(schema), strict: true }
    }
}

/// A model's call of a tool.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool's name.
    pub name: String,
    /// JSON text as the model wrote it.
    pub arguments: String,
}

impl ToolCall {
    /// A call of the tool `name`.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { name: name.into(), arguments: arguments.into() }
    }
}

/// What a model is told about one of its calls.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The JSON that the tool gave, or why it was not run.
    pub content: String,
    /// It was not run.
    pub is_error: bool,
}

/// A turn in which the model called tools, and their results.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ToolStep {
    /// How many of the request's messages come before it.
    pub position: usize,
    /// The reply's [`turn`](Reply::turn).
    pub turn: Option<Value>,
    /// Each of the reply's calls, with its result.
    pub calls: Vec<(ToolCall, ToolResult)>,
}

impl ToolStep {
    /// The step in which each call of `reply` gave `result`. Calls build their own; this is for testing a provider.
    pub fn new(position: usize, reply: Reply, result: &str) -> Self {
        let calls =
            reply.tool_calls.into_iter().map(|call| (call, ToolResult { content: result.into(), is_error: false }));
        Self { position, turn: reply.turn, calls: calls.collect() }
    }
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ToolCall({} bytes)", self.arguments.len())
    }
}

impl fmt::Debug for ToolResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ToolResult({} bytes)", self.content.len())
    }
}
