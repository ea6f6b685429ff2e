//! Compiles the schemas that people hand to a command or to the gateway.

use serde_json::Value;
use structured_core::Contract;

/// Where vendors' request formats and tool definitions keep a schema, and what they put beside it.
const HOLDERS: &[&str] = &["schema", "json_schema", "parameters", "input_schema", "inputSchema"];
const LABELS: &[&str] = &["name", "title", "description", "strict"];

/// JSON Schema passes over unknown keywords, so a vendor's wrapper would compile, and then accept anything.
pub fn compile(schema: Value) -> Result<Contract, String> {
    if let Some(key) = holder(&schema) {
        return Err(format!("this is a wrapper around a schema, and would check nothing: give only its `{key}`"));
    }
    Contract::from_schema(schema).map_err(|error| error.explain())
}

fn holder(schema: &Value) -> Option<&str> {
    let mut rest = schema.as_object()?.iter().filter(|(key, _)| !LABELS.contains(&key.as_str()));
    let (key, inner) = rest.next()?;
    (HOLDERS.contains(&key.as_str()) && inner.is_object() && rest.next().is_none()).then_some(key)
}

pub fn accepts_anything(contract: &Contract) -> bool {
    Contract::from_schema(Value::Bool(true)).is_ok_and(|any| any.diff(contract).is_empty())
}
