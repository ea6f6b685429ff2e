//! The outside test data, in the folder that `STRUCTURED_CORPUS` names.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use structured_core::{Contract, Error, SchemaOptions};

/// A schema with instances.
#[derive(Deserialize)]
pub struct Case {
    /// Its name or description.
    #[serde(alias = "description")]
    pub name: String,
    /// The schema.
    pub schema: Value,
    /// The instances.
    pub tests: Vec<Instance>,
}

impl Case {
    /// The schema's contract. Nobody can correct the slips in these schemas, so they are let through.
    pub fn contract(&self) -> Result<Contract, Error> {
        SchemaOptions::default().allow_unknown_keywords(true).compile(self.schema.clone())
    }
}

/// A value, with the verdict that its authors gave it.
#[derive(Deserialize)]
pub struct Instance {
    /// The value.
    pub data: Value,
    /// Whether it fits.
    pub valid: bool,
}

/// The corpus folder.
pub fn folder() -> PathBuf {
    std::env::var_os("STRUCTURED_CORPUS").expect("set STRUCTURED_CORPUS to the corpus folder").into()
}

/// The sample of JSONSchemaBench.
pub fn real_schemas() -> Vec<Case> {
    let lines = std::fs::read_to_string(folder().join("real-schemas.jsonl")).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
