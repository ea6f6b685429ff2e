use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize)]
struct Plain;

#[derive(Deserialize, StructuredOutput)]
struct Note {
    plain: Plain,
}

fn main() {}
