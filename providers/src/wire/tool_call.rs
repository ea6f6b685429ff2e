//! A model's tool calls, as they are read from a reply and sent back with their results.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::Json;
use super::response_json::ResponseJson;

/// A reply that called a tool, as `Reply::turn` carries it to the next request.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Turn {
    pub text: String,
    pub reasoning: String,
    /// What else it held, in the provider's own form and order. Any of it may be signed.
    pub blocks: Vec<Value>,
    pub calls: Vec<ToolCall>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text as the model wrote it, so that a repeated key or a huge number reaches the reader.
    pub arguments: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// How many of the turn's blocks come before it.
    pub position: usize,
    /// The arguments if no text comes for them.
    #[serde(skip)]
    pub default_arguments: Option<String>,
}

impl Turn {
    /// Its blocks and its calls, in the order in which the model wrote them.
    pub(super) fn in_order<'a>(self, write: impl Fn(ToolCall) -> Json<'a>) -> Vec<Json<'a>> {
        let blocks = self.blocks.into_iter().enumerate().map(|(position, block)| (position, Json::from(block)));
        let mut items = Vec::from_iter(self.calls.into_iter().map(|call| (call.position, write(call))).chain(blocks));
        items.sort_by_key(|(position, _)| *position);
        items.into_iter().map(|(_, item)| item).collect()
    }
}

impl ToolCall {
    /// A call with all of its `arguments`.
    pub fn complete(id: &ResponseJson, name: &ResponseJson, arguments: &ResponseJson) -> Self {
        let mut call = Self { id: id.identifier(), name: name.identifier(), ..Self::default() };
        call.add_arguments(arguments);
        call
    }

    /// Its name without the namespace or the rest of a header that some servers add.
    pub(super) fn plain_name(&self) -> &str {
        let name = self.name.split("<|").next().unwrap_or_default().trim();
        ["functions.", "default_api.", "default_api:"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix))
            .unwrap_or(name)
    }

    /// Adds a piece of JSON text in a string, or the arguments themselves.
    pub fn add_arguments(&mut self, arguments: &ResponseJson) {
        let Some(json) = arguments.raw() else { return };
        match serde_json::from_str::<String>(json) {
            Ok(piece) => {
                self.arguments.push_str(&piece);
                // That is all that some servers send for a call without arguments.
                self.default_arguments = Some("{}".into());
            }
            Err(_) => self.arguments.push_str(json),
        }
    }

    /// Call it once all the arguments have arrived.
    pub(super) fn finish(&mut self) {
        if self.arguments.is_empty() {
            // Null is never a tool's arguments, so the reader asks for a repair.
            self.arguments = self.default_arguments.take().unwrap_or_else(|| "null".into());
        }
        // Arguments are an object, so a string is one that was encoded twice.
        if let Ok(inner) = serde_json::from_str::<String>(&self.arguments) {
            self.arguments = inner;
        }
    }

    /// The arguments for an API that takes them as an object. Null if they are not JSON.
    pub(super) fn arguments_value(&self) -> Value {
        serde_json::from_str(&self.arguments).unwrap_or_default()
    }
}
