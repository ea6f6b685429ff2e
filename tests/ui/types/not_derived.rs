use serde::Deserialize;
use structured_core::StructuredOutput;

#[derive(Deserialize)]
struct Plain;

#[derive(Deserialize, StructuredOutput)]
struct Note {
    plain: Plain,
}

#[derive(Deserialize, StructuredOutput)]
enum Notes {
    Many(#[structured(length(min = 1))] Vec<Plain>),
}

fn main() {}
