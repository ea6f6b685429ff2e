#![allow(unreachable_patterns)]

use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize, StructuredOutput)]
enum Size {
    #[serde(alias = "Large")]
    Small,
    Large,
}

fn main() {}
